// The file of compiled pipelines, alone and as a Vulkan device uses it.
#include <ftw.h>
#include <glob.h>
#include <limits.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "drivers/cache_file.h"
#include "drivers/support.h"

static const char data[] = "compiled\0kernels";

typedef struct path {
    char text[PATH_MAX];
} path;

static path new_folder(void)
{
    path folder = {"cache-test-XXXXXX"};
    assert_non_null(mkdtemp(folder.text));
    return folder;
}

static path inside(const path *folder, const char *name)
{
    path result;
    assert_in_range(snprintf(result.text, PATH_MAX, "%s/%s", folder->text, name), 1, PATH_MAX - 1);
    return result;
}

static int remove_entry(const char *name, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts;
    (void)kind;
    (void)place;
    return remove(name);
}

static void remove_folder(const path *folder)
{
    assert_int_equal(nftw(folder->text, remove_entry, 8, FTW_DEPTH | FTW_PHYS), 0);
}

static size_t count_entries(const path *folder)
{
    glob_t found = {0};
    glob(inside(folder, "*").text, 0, NULL, &found);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static off_t size_of(const path *file)
{
    struct stat facts;
    assert_int_equal(stat(file->text, &facts), 0);
    return facts.st_size;
}

static void flip_byte(const path *file, off_t offset)
{
    FILE *stream = fopen(file->text, "r+b");
    assert_non_null(stream);
    fseeko(stream, offset, SEEK_SET);
    int byte = fgetc(stream);
    fseeko(stream, offset, SEEK_SET);
    fputc(byte ^ 1, stream);
    assert_int_equal(fclose(stream), 0);
}

static void assert_reads(const path *file, const void *expected, size_t expected_size)
{
    size_t size = SIZE_MAX;
    void *read = trd_cache_file_read(file->text, &size);
    assert_int_equal(size, expected_size);
    if (expected)
        assert_memory_equal(read, expected, size);
    else
        assert_null(read);
    free(read);
}

static void a_file_gives_back_what_was_written_last(void **state)
{
    (void)state;
    path folder = new_folder(), deep = inside(&folder, "a/b"), file = inside(&deep, "file");
    assert_reads(&file, NULL, 0);
    for (size_t size = sizeof data; size > 0; size--) {
        trd_cache_file_write(file.text, data, size);
        assert_reads(&file, data, size);
    }
    assert_int_equal(count_entries(&deep), 1);
    remove_folder(&folder);
}

static void a_damaged_file_reads_as_empty(void **state)
{
    (void)state;
    path folder = new_folder(), file = inside(&folder, "file");
    trd_cache_file_write(file.text, data, sizeof data);
    off_t size = size_of(&file);
    for (off_t offset = 0; offset < size; offset++) {
        flip_byte(&file, offset);
        assert_reads(&file, NULL, 0);
        flip_byte(&file, offset);
    }
    for (off_t length = 0; length <= size + 1; length++) {
        trd_cache_file_write(file.text, data, sizeof data);
        assert_int_equal(truncate(file.text, length), 0);
        assert_reads(&file, length == size ? data : NULL, length == size ? sizeof data : 0);
    }
    remove_folder(&folder);
}

// Permissions do not stop root, but a file in the place of a folder does, and the reverse.
static void a_place_that_cannot_be_written_is_left_as_it_was(void **state)
{
    (void)state;
    path folder = new_folder(), file = inside(&folder, "taken/file"), under = inside(&file, "more");
    trd_cache_file_write(file.text, data, sizeof data);
    path blocked[] = {under, inside(&folder, "taken")};
    for (size_t i = 0; i < TRD_COUNT(blocked); i++) {
        trd_cache_file_write(blocked[i].text, data, 3);
        assert_reads(&blocked[i], NULL, 0);
    }
    assert_reads(&file, data, sizeof data);
    assert_int_equal(count_entries(&folder), 1);
    remove_folder(&folder);
}

static void assert_succeeds(pid_t child)
{
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void a_file_too_large_to_write_leaves_the_old_one(void **state)
{
    (void)state;
    path folder = new_folder(), file = inside(&folder, "file");
    trd_cache_file_write(file.text, data, sizeof data);
    pid_t child = fork();
    if (child == 0) {
        for (int most = 20; most >= 0; most -= 4) {
            setrlimit(RLIMIT_FSIZE, &(struct rlimit){(rlim_t)most, (rlim_t)most});
            trd_cache_file_write(file.text, data, 9);
        }
        _exit(0);
    }
    assert_succeeds(child);
    assert_reads(&file, data, sizeof data);
    assert_int_equal(count_entries(&folder), 1);
    remove_folder(&folder);
}

// Each writes a file of a size of its own, and must always read a whole one.
static void processes_share_a_file(void **state)
{
    (void)state;
    enum { PROCESSES = 3, ROUNDS = 100, UNIT = 20000 };
    static const char bytes[PROCESSES * UNIT];
    path folder = new_folder(), deep = inside(&folder, "a/b"), file = inside(&deep, "file");
    pid_t children[PROCESSES];
    for (size_t i = 0; i < PROCESSES; i++) {
        if ((children[i] = fork()) != 0)
            continue;
        size_t size = UNIT;
        for (int round = 0; round < ROUNDS && size > 0 && size % UNIT == 0; round++) {
            trd_cache_file_write(file.text, bytes, (i + 1) * UNIT);
            free(trd_cache_file_read(file.text, &size));
        }
        _exit(size == 0 || size % UNIT != 0);
    }
    for (size_t i = 0; i < PROCESSES; i++)
        assert_succeeds(children[i]);
    assert_int_equal(count_entries(&deep), 1);
    remove_folder(&folder);
}

// Opens a device and computes. Returns how many bytes of cache it began with, and their file.
static size_t run_with_cache(fixture *f, const path *folder, path *file)
{
    fixture own = open_again(f, NULL, folder->text);
    size_t size = gpu_of(&own)->cache_size;
    snprintf(file->text, sizeof file->text, "%s", gpu_of(&own)->cache_path);
    assert_computes(&own);
    close_own(&own);
    return size;
}

static void a_run_leaves_a_cache_for_the_next(void **state)
{
    fixture *f = *state;
    path folder = new_folder(), file;
    assert_int_equal(run_with_cache(f, &folder, &file), 0);
    assert_int_equal(count_entries(&folder), 1);
    assert_true(run_with_cache(f, &folder, &file) >= sizeof(VkPipelineCacheHeaderVersionOne));

    flip_byte(&file, size_of(&file) - 1);
    assert_int_equal(run_with_cache(f, &folder, &file), 0);
    assert_true(run_with_cache(f, &folder, &file) > 0); // it was written anew

    path blocked = inside(&file, "more");
    assert_int_equal(run_with_cache(f, &blocked, &file), 0);
    assert_int_equal(count_entries(&folder), 1);
    remove_folder(&folder);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_file_gives_back_what_was_written_last),
        cmocka_unit_test(a_damaged_file_reads_as_empty),
        cmocka_unit_test(a_place_that_cannot_be_written_is_left_as_it_was),
        cmocka_unit_test(a_file_too_large_to_write_leaves_the_old_one),
        cmocka_unit_test(processes_share_a_file),
        cmocka_unit_test(a_run_leaves_a_cache_for_the_next),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
