// How many threads are worth running: the affinity mask, and a container's quota.
#include <limits.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/numbers.h"
#include "drivers/driver.h"

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%s/%s", folder, name);
    return length > 0 && length < PATH_MAX ? fopen(path, "re") : NULL;
}

// The number at `index` in a file of one line, or 0 if there is none.
static int64_t number_in(const char *folder, const char *name, int index)
{
    char line[64], *at = line;
    FILE *file = open_in(folder, name);
    if (!file)
        return 0;
    int64_t number = 0;
    if (fgets(line, sizeof line, file))
        for (int i = 0; i <= index; i++)
            number = strtoll(at, &at, 10);
    fclose(file);
    return number;
}

// Version 2 writes "max" for no quota, and version 1 writes -1.
static int64_t quota_of(const char *group, bool version_2)
{
    int64_t time = number_in(group, version_2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
    int64_t period = number_in(group, version_2 ? "cpu.max" : "cpu.cfs_period_us", version_2);
    return time > 0 && period > 0 ? (time - 1) / period + 1 : UINT32_MAX;
}

// A group is bound by those above it too. Going up also finds a container's own group where that is
// mounted as the top, while /proc gives its path on the host.
static int64_t least_quota(const char *root, const char *path, bool version_2)
{
    char group[PATH_MAX];
    int length =
        snprintf(group, sizeof group, "%s/sys/fs/cgroup%s%s/", root, version_2 ? "" : "/cpu", path);
    int64_t least = UINT32_MAX;
    if (length < 0 || length >= PATH_MAX)
        return least;
    const char *top = group + length - strlen(path) - 1;
    for (char *slash; (slash = strrchr(top, '/'));) {
        *slash = '\0';
        least = trd_min(least, quota_of(group, version_2));
    }
    return least;
}

static bool lists_cpu(char *controllers)
{
    for (const char *name; (name = strsep(&controllers, ","));)
        if (strcmp(name, "cpu") == 0)
            return true;
    return false;
}

uint32_t trd_processor_quota(const char *root)
{
    FILE *groups = open_in(root, "proc/self/cgroup");
    if (!groups)
        return UINT32_MAX;
    int64_t least = UINT32_MAX;
    // A line is NUMBER:CONTROLLERS:PATH, with no controllers in version 2.
    for (char line[PATH_MAX]; fgets(line, sizeof line, groups);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":"), *path = strsep(&rest, "\n");
        bool version_2 = path && *controllers == '\0';
        if (version_2 || (path && lists_cpu(controllers)))
            least = trd_min(least, least_quota(root, path, version_2));
    }
    fclose(groups);
    return (uint32_t)least;
}

static int64_t count_allowed(void)
{
#ifdef CPU_COUNT
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof allowed, &allowed) == 0)
        return CPU_COUNT(&allowed);
#endif
    return trd_max(sysconf(_SC_NPROCESSORS_ONLN), 1);
}

uint32_t trd_processor_count(void)
{
    return (uint32_t)trd_min(count_allowed(), trd_processor_quota(""));
}
