// Writes results to a file through a temporary one, or straight to a stream.
#include "cli/output.h"

#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/fail.h"
#include "common/numbers.h"

enum { MOST_LINKS = 40 };

struct trd_output {
    const char *name;         // for messages
    FILE *file;               // takes the writes
    FILE *stream;             // if `file` only holds them back for a stream: that stream
    char target[PATH_MAX];    // the file to replace, with links followed
    char temporary[PATH_MAX]; // the name of `file`, or "" if there is nothing to rename
    off_t written, flushed;   // bytes: so far, and by the last flush that succeeded
};

// The file that a fatal signal must remove. It is global because a handler takes no context.
static _Atomic(const char *) unfinished;

void trd_output_abandon(void)
{
    const char *path = unfinished;
    if (path)
        unlink(path);
}

static void remove_and_die(int number)
{
    trd_output_abandon();
    signal(number, SIG_DFL);
    raise(number);
}

static void catch_fatal_signals(void)
{
    static const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM};
    for (size_t i = 0; i < TRD_COUNT(numbers); i++) {
        struct sigaction old;
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler != SIG_IGN) // as under nohup
            sigaction(numbers[i], &(struct sigaction){.sa_handler = remove_and_die}, NULL);
    }
}

// Turns the result of a system call into a status.
static trd_status checked(bool ok, const trd_output *output, trd_error *error)
{
    if (!ok)
        return TRD_FAIL(error, TRD_IO, "cannot write to %s: %s", output->name, strerror(errno));
    return TRD_OK;
}

// Replaces all of `path` from byte `keep` on.
static bool set_tail(char path[PATH_MAX], size_t keep, const char *tail)
{
    if (keep + strlen(tail) >= PATH_MAX) {
        errno = ENAMETOOLONG;
        return false;
    }
    memcpy(path + keep, tail, strlen(tail) + 1);
    return true;
}

static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? (size_t)(slash - path) + 1 : 0;
}

// Unlike realpath, this also follows a link to a file that does not exist yet.
static bool follow_links(char path[PATH_MAX])
{
    for (int i = 0; i < MOST_LINKS; i++) {
        char link[PATH_MAX];
        ssize_t length = readlink(path, link, sizeof link - 1);
        if (length < 0)
            return errno == EINVAL || errno == ENOENT;
        link[length] = 0;
        if (!set_tail(path, link[0] == '/' ? 0 : folder_length(path), link))
            return false;
    }
    errno = ELOOP;
    return false;
}

static mode_t new_file_mode(void)
{
    mode_t mask = umask(0);
    umask(mask);
    return 0666 & ~mask;
}

// `old` describes the file to be replaced, if there is one.
static bool open_temporary(trd_output *output, const char *path, const struct stat *old)
{
    char name[PATH_MAX];
    if (!set_tail(output->target, 0, path) || !follow_links(output->target) ||
        (old && access(path, W_OK) != 0) || !set_tail(name, 0, output->target) ||
        !set_tail(name, folder_length(name), ".treadle-XXXXXX"))
        return false;
    catch_fatal_signals();
    int descriptor = mkstemp(name);
    if (descriptor < 0)
        return false;
    memcpy(output->temporary, name, sizeof name);
    unfinished = output->temporary;
    fchmod(descriptor, old ? old->st_mode & 0777 : new_file_mode()); // some file systems have none
    output->file = fdopen(descriptor, "wb");
    if (!output->file)
        close(descriptor);
    return output->file;
}

static bool is_open_as(const struct stat *file, int descriptor)
{
    struct stat other;
    return fstat(descriptor, &other) == 0 && file->st_dev == other.st_dev &&
           file->st_ino == other.st_ino;
}

// Such a name may lead to a regular file, but whoever opened that would not see a replacement.
static bool names_a_descriptor(const char *path)
{
    return strncmp(path, "/dev/fd/", 8) == 0 || strncmp(path, "/dev/std", 8) == 0 ||
           strncmp(path, "/proc/self/fd/", 14) == 0;
}

static trd_status open_file(trd_output *output, const char *path, int input, bool patchable,
                            trd_error *error)
{
    struct stat old;
    bool exists = (path ? stat(path, &old) : fstat(STDOUT_FILENO, &old)) == 0;
    if (exists && S_ISREG(old.st_mode) && is_open_as(&old, input))
        return TRD_FAIL(error, TRD_INVALID, "%s is also the input; write to another file",
                        output->name);
    if (!path || strcmp(path, "/dev/stdout") == 0)
        output->file = stdout;
    else if (names_a_descriptor(path) || (exists && !S_ISREG(old.st_mode)))
        output->file = fopen(path, "ab");
    else
        return checked(open_temporary(output, path, exists ? &old : NULL), output, error);

    if (output->file && patchable) {
        output->stream = output->file;
        output->file = tmpfile();
    }
    return checked(output->file, output, error);
}

trd_status trd_output_open(const char *path, int input, bool patchable, trd_output **output,
                           trd_error *error)
{
    *output = calloc(1, sizeof **output);
    if (!*output)
        return TRD_NO_MEMORY(error);
    if (path && strcmp(path, "-") == 0)
        path = NULL;
    (*output)->name = path ? path : "standard output";
    trd_status status = open_file(*output, path, input, patchable, error);
    if (status != TRD_OK) {
        trd_output_close(*output);
        *output = NULL;
    }
    return status;
}

void trd_output_close(trd_output *output)
{
    if (!output)
        return;
    if (output->file && output->file != stdout)
        fclose(output->file);
    if (output->stream && output->stream != stdout)
        fclose(output->stream);
    if (output->temporary[0])
        unlink(output->temporary);
    unfinished = NULL;
    free(output);
}

bool trd_output_is_terminal(const trd_output *output)
{
    return isatty(fileno(output->file));
}

trd_status trd_output_write(trd_output *output, const void *data, size_t size, trd_error *error)
{
    output->written += (off_t)size;
    return checked(fwrite(data, 1, size, output->file) == size, output, error);
}

trd_status trd_output_patch(trd_output *output, const void *data, size_t size, trd_error *error)
{
    TRD_TRY(checked(fseek(output->file, 0, SEEK_SET) == 0, output, error));
    TRD_TRY(checked(fwrite(data, 1, size, output->file) == size, output, error));
    return checked(fseek(output->file, 0, SEEK_END) == 0, output, error);
}

trd_status trd_output_flush(trd_output *output, trd_error *error)
{
    TRD_TRY(checked(fflush(output->file) == 0, output, error));
    output->flushed = output->written;
    return TRD_OK;
}

static bool copy(FILE *from, FILE *to)
{
    char block[1 << 16];
    rewind(from);
    for (size_t size; (size = fread(block, 1, sizeof block, from)) > 0;)
        if (fwrite(block, 1, size, to) != size)
            return false;
    return !ferror(from) && fflush(to) == 0;
}

trd_status trd_output_commit(trd_output *output, trd_error *error)
{
    TRD_TRY(trd_output_flush(output, error));
    if (output->stream)
        return checked(copy(output->file, output->stream), output, error);
    if (!output->temporary[0])
        return TRD_OK;
    // Some file systems tell of a full disk only now.
    TRD_TRY(checked(fsync(fileno(output->file)) == 0 || errno == EINVAL, output, error));
    TRD_TRY(checked(rename(output->temporary, output->target) == 0, output, error));
    unfinished = NULL;
    output->temporary[0] = 0;
    return TRD_OK;
}

bool trd_output_is_pending(const trd_output *output)
{
    return output->temporary[0];
}

const char *trd_output_salvage(trd_output *output)
{
    char *name = output->target;
    if (!trd_output_is_pending(output) || !set_tail(name, strlen(name), ".partial-XXXXXX"))
        return NULL;
    bool is_cut = ferror(output->file) || fflush(output->file) != 0; // perhaps within a line
    if (is_cut && (output->flushed == 0 || ftruncate(fileno(output->file), output->flushed) != 0))
        return NULL;
    int placeholder = mkstemp(name);
    if (placeholder < 0)
        return NULL;
    close(placeholder);
    if (trd_output_commit(output, NULL) == TRD_OK)
        return name;
    unlink(name);
    return NULL;
}
