// Asks the processor and the system about the host.
#include "drivers/cpu/host.h"

#include <math.h>
#include <stdio.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#ifdef __x86_64__
#include <cpuid.h>
#include <sys/syscall.h>

// Linux lets a process use the tiles only once it has asked, since they make signal frames larger.
static bool may_use_amx(void)
{
#ifdef __linux__
    enum { BF16_AND_TILES = 1 << 22 | 1 << 24, REQUEST_PERMISSION = 0x1023, TILE_DATA = 18 };
    unsigned a, b, c, d;
    return __get_cpuid_count(7, 0, &a, &b, &c, &d) && (d & BF16_AND_TILES) == BF16_AND_TILES &&
           syscall(SYS_arch_prctl, REQUEST_PERMISSION, TILE_DATA) == 0;
#else
    return false;
#endif
}

// Doing without a level also leaves out all that builds on it.
static uint32_t find_features(uint32_t without)
{
    unsigned a, b, c, d;
    bool has_f16c = __get_cpuid(1, &a, &b, &c, &d) && (c & bit_F16C);
    // The built-in also knows whether the system saves the wide registers.
    bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && has_f16c;
    bool has_avx512 = __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
                      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
    if (!has_avx2 || without & TRD_HAS_AVX2)
        return 0;
    if (!has_avx512 || without & TRD_HAS_AVX512)
        return TRD_HAS_AVX2;
    uint32_t further = __builtin_cpu_supports("avx512vnni") ? TRD_HAS_AVX512_VNNI : 0;
    if (__builtin_cpu_supports("avx512bf16"))
        further |= TRD_HAS_AVX512_BF16;
    if (further & TRD_HAS_AVX512_BF16 && !(without & (TRD_HAS_AVX512_BF16 | TRD_HAS_AMX)) &&
        may_use_amx())
        further |= TRD_HAS_AMX;
    return TRD_HAS_AVX2 | TRD_HAS_AVX512 | (further & ~without);
}

static bool find_brand(char *name, size_t size)
{
    unsigned words[13] = {0}; // the last ends the text
    for (unsigned leaf = 0; leaf < 3; leaf++) {
        unsigned *to = &words[4 * leaf];
        if (!__get_cpuid(0x80000002 + leaf, &to[0], &to[1], &to[2], &to[3]))
            return false;
    }
    const char *brand = (const char *)words;
    brand += strspn(brand, " ");
    int length = (int)strlen(brand);
    while (length > 0 && brand[length - 1] == ' ')
        length--;
    snprintf(name, size, "%.*s", length, brand);
    return length > 0;
}
#else
#ifdef __APPLE__
#include <sys/sysctl.h>
#elif defined(__linux__)
#include <sys/auxv.h>
#endif

static uint32_t find_features(uint32_t without)
{
    uint32_t found = 0;
#if defined(__aarch64__) && defined(__APPLE__)
    found = TRD_HAS_NEON | TRD_HAS_NEON_DOT; // every Mac with an Arm processor has both
#elif defined(__aarch64__) && defined(__linux__)
    found = TRD_HAS_NEON | (getauxval(AT_HWCAP) & HWCAP_ASIMDDP ? TRD_HAS_NEON_DOT : 0);
#elif defined(__aarch64__)
    found = TRD_HAS_NEON;
#endif
    return without & TRD_HAS_NEON ? 0 : found & ~without;
}

static bool find_brand(char *name, size_t size)
{
#ifdef __APPLE__
    return sysctlbyname("machdep.cpu.brand_string", name, &size, NULL, 0) == 0;
#else
    (void)name;
    (void)size;
    return false;
#endif
}
#endif

static void find_name(char *name, size_t size)
{
    struct utsname system;
    if (!find_brand(name, size))
        snprintf(name, size, "%.64s processor", uname(&system) == 0 ? system.machine : "unknown");
}

static uint64_t find_memory(void)
{
    long pages = sysconf(_SC_PHYS_PAGES), page_size = sysconf(_SC_PAGESIZE);
    return pages > 0 && page_size > 0 ? (uint64_t)pages * (uint64_t)page_size : 0;
}

trd_facts trd_host_facts(uint32_t threads, uint32_t without)
{
    trd_caps caps = {
        .features = TRD_ON_CPU | find_features(without),
        .units = threads ? threads : trd_processor_count(),
        .max_threads = 1,
        .shared_bytes = TRD_CPU_SHARED_BYTES,
        .subgroup_size = 1,
        .submission_work = INFINITY,
    };
    trd_facts facts = {.name = "cpu", .memory = find_memory(), .caps = caps};
    facts.max_buffer = facts.memory && facts.memory < PTRDIFF_MAX ? facts.memory : PTRDIFF_MAX;
    find_name(facts.description, sizeof facts.description);
    snprintf(facts.driver, sizeof facts.driver, "%u thread%s", caps.units,
             caps.units == 1 ? "" : "s");
    return facts;
}
