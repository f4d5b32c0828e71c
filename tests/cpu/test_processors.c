// The default number of threads: affinity, and the quotas of control groups, in mock file trees.
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>
#include <ftw.h>
#include <sched.h>
#include <sys/stat.h>

#include "drivers/driver.h"

#define GROUPS "proc/self/cgroup"
#define V1(name) ("sys/fs/cgroup/cpu/" name)
#define V2(name) ("sys/fs/cgroup/" name)

static void write_file(const char *root, const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path + strlen(root); (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    fputs(text, file);
    fclose(file);
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status;
    (void)kind;
    (void)walk;
    return remove(path);
}

// Takes the name and the text of each file.
#define QUOTA(...) quota_with((const char *[]){__VA_ARGS__, NULL})

static uint32_t quota_with(const char **files)
{
    char root[] = "/tmp/treadle-groups-XXXXXX";
    assert_non_null(mkdtemp(root));
    for (; *files; files += 2)
        write_file(root, files[0], files[1]);
    uint32_t quota = trd_processor_quota(root);
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return quota;
}

static void version_2_takes_the_least_on_the_way_up(void **state)
{
    (void)state;
    assert_int_equal(QUOTA(GROUPS, "0::/\n", V2("cpu.max"), "400000 100000\n"), 4);
    assert_int_equal(QUOTA(GROUPS, "0::/\n", V2("cpu.max"), "1000 100000\n"), 1);
    assert_int_equal(QUOTA(GROUPS, "0::/pod/app\n", V2("pod/app/cpu.max"), "max 100000\n",
                           V2("pod/cpu.max"), "125000 50000\n", V2("cpu.max"), "800000 100000\n",
                           V2("other/cpu.max"), "1 100000\n"),
                     3);
}

static void version_1_follows_the_cpu_controller(void **state)
{
    (void)state;
    assert_int_equal(QUOTA(GROUPS, "5:cpuset:/b\n4:cpuacct,cpu:/a\n0::/\n",
                           V1("a/cpu.cfs_quota_us"), "600000\n", V1("a/cpu.cfs_period_us"),
                           "100000\n", V1("b/cpu.cfs_quota_us"), "1\n", V1("b/cpu.cfs_period_us"),
                           "100000\n"),
                     6);
    // Docker mounts the container's own group as the top.
    assert_int_equal(QUOTA(GROUPS, "4:cpu,cpuacct:/docker/f00d\n", V1("cpu.cfs_quota_us"),
                           "150000\n", V1("cpu.cfs_period_us"), "100000\n"),
                     2);
}

static void what_is_missing_or_malformed_is_no_limit(void **state)
{
    (void)state;
    assert_int_equal(QUOTA("empty", ""), UINT32_MAX);
    assert_int_equal(QUOTA(GROUPS, "\n0\n0:\n", V2("cpu.max"), "1 1\n"), UINT32_MAX);
    assert_int_equal(QUOTA(GROUPS, "0::/\n", V2("cpu.max"), "max 100000\n"), UINT32_MAX);
    assert_int_equal(QUOTA(GROUPS, "0::/\n", V2("cpu.max"), "100000 0\n"), UINT32_MAX);
    assert_int_equal(QUOTA(GROUPS, "1:cpu:/\n", V1("cpu.cfs_quota_us"), "-1\n",
                           V1("cpu.cfs_period_us"), "100\n"),
                     UINT32_MAX);
}

static void affinity_limits_the_count(void **state)
{
    (void)state;
#ifdef CPU_COUNT
    cpu_set_t before, one;
    assert_int_equal(sched_getaffinity(0, sizeof before, &before), 0);
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    assert_int_equal(trd_processor_count(), 1);
    assert_int_equal(sched_setaffinity(0, sizeof before, &before), 0);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(version_2_takes_the_least_on_the_way_up),
        cmocka_unit_test(version_1_follows_the_cpu_controller),
        cmocka_unit_test(what_is_missing_or_malformed_is_no_limit),
        cmocka_unit_test(affinity_limits_the_count),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
