// Starts a fuzzer with its seeds, words and flags, which it keeps in a temporary folder.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "formats/files.h"
#include "fuzz/support.h"

enum { MOST_ARGUMENTS = 4096 };

static trd_path root, seeds, files;
static FILE *dictionary;
static const char *arguments[MOST_ARGUMENTS + 1];
static int argument_count;

static trd_path join(const char *folder, const char *name)
{
    trd_path path;
    trd_error error;
    fuzz_must(trd_path_join(folder, name, &path, &error), &error);
    return path;
}

static void write_file(const trd_path *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path->text, "wb");
    FUZZ_ASSERT(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
}

static int remove_below(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    (void)about;
    (void)kind;
    return place->level ? remove(path) : 0;
}

static void empty(const trd_path *folder)
{
    FUZZ_ASSERT(nftw(folder->text, remove_below, 8, FTW_DEPTH | FTW_PHYS) == 0);
}

static void remove_root(void)
{
    empty(&root);
    remove(root.text);
}

const char *fuzz_folder(void)
{
    return files.text;
}

void fuzz_write(const char *name, const void *bytes, size_t size)
{
    trd_path path = join(files.text, name);
    if (strchr(name, '/')) {
        trd_path parent = path;
        *strrchr(parent.text, '/') = '\0';
        mkdir(parent.text, 0700);
    }
    write_file(&path, bytes, size);
}

void fuzz_empty_folder(void)
{
    empty(&files);
}

void fuzz_seed(const void *bytes, size_t size)
{
    static int count;
    char name[16];
    snprintf(name, sizeof name, "%d", count++);
    trd_path path = join(seeds.text, name);
    write_file(&path, bytes, size);
}

void fuzz_words(const char *words)
{
    for (words += strspn(words, " "); *words; words += strspn(words, " ")) {
        fputc('"', dictionary);
        for (; *words && *words != ' '; words++)
            fprintf(dictionary, "\\x%02X", (unsigned char)*words);
        fputs("\"\n", dictionary);
    }
}

void fuzz_flag(const char *flag)
{
    FUZZ_ASSERT(argument_count < MOST_ARGUMENTS);
    arguments[argument_count++] = flag;
}

static void make_folders(void)
{
    const char *parent = getenv("TMPDIR");
    root = join(parent ? parent : "/tmp", "treadle-fuzz-XXXXXX");
    FUZZ_ASSERT(mkdtemp(root.text) && atexit(remove_root) == 0);
    seeds = join(root.text, "seeds");
    files = join(root.text, "files");
    FUZZ_ASSERT(mkdir(seeds.text, 0700) == 0 && mkdir(files.text, 0700) == 0);
}

static void prepare(void)
{
    static char flag[sizeof(trd_path) + sizeof "-dict="];
    trd_path path = join(root.text, "words");
    dictionary = fopen(path.text, "w");
    FUZZ_ASSERT(dictionary);
    fuzz_prepare();
    snprintf(flag, sizeof flag, "-dict=%s", path.text);
    if (ftell(dictionary) > 0)
        fuzz_flag(flag);
    FUZZ_ASSERT(fclose(dictionary) == 0);
}

int LLVMFuzzerInitialize(int *count, char ***given);

// A later flag overrides an earlier one, and new inputs are kept in the first folder.
int LLVMFuzzerInitialize(int *count, char ***given)
{
    make_folders();
    fuzz_flag((*given)[0]);
    fuzz_flag("-malloc_limit_mb=128");
    fuzz_flag("-timeout=60");
    fuzz_flag("-reload=0");
    prepare();
    bool replays = false;
    for (int i = 1; i < *count; i++) {
        struct stat about;
        replays |= stat((*given)[i], &about) == 0 && S_ISREG(about.st_mode);
        fuzz_flag((*given)[i]);
    }
    if (!replays)
        fuzz_flag(seeds.text);
    *count = argument_count;
    *given = (char **)arguments;
    return 0;
}
