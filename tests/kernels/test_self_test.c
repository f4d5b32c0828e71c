// The self-test of "auto" on a device that is sound. tests/cuda has one that is not.
#include <dirent.h>
#include <stdio.h>

#include "devices/self_test.h"
#include "support.h"

// Returns how many pipelines it took.
static size_t self_test(fixture *f, const char *folder)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = f->device_name;
    trd_device *device;
    assert_ok(f, trd_device_open(&desc, &device, &f->error));
    assert_ok(f, trd_self_test(device, folder, &f->error));
    size_t count = device->pipelines.count;
    trd_device_close(device);
    return count;
}

// Removes the folder, which must hold one verdict and nothing else.
static void remove_verdict(const char *folder)
{
    char verdicts[64], path[512];
    snprintf(verdicts, sizeof verdicts, "%s/self-tests", folder);
    DIR *listing = opendir(verdicts);
    int removed = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        snprintf(path, sizeof path, "%s/%s", verdicts, entry->d_name);
        removed += entry->d_name[0] != '.' && remove(path) == 0;
    }
    assert_true(listing && closedir(listing) == 0);
    assert_int_equal(removed, 1);
    assert_int_equal(remove(verdicts) || remove(folder), 0);
}

static void a_pass_is_remembered(void **state)
{
    char folder[] = "self-test-XXXXXX";
    assert_non_null(mkdtemp(folder));
    assert_true(self_test(*state, folder) > 0);
    assert_int_equal(self_test(*state, folder), 0);
    remove_verdict(folder);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_pass_is_remembered)};
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
