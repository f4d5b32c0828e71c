// Every way in which Treadle gets host memory. The linker sends only our own calls here, so the C
// library and Vulkan's drivers keep theirs. utf8proc allocates nothing for us.
#define PCRE2_CODE_UNIT_WIDTH 8

#include <errno.h>
#include <jansson.h>
#include <locale.h>
#include <pcre2.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "calls.h"
#include "strike.h"

static _Thread_local int sheltered;

static bool lacks_memory(void)
{
    bool fails = !sheltered && (strikes(FAULT_MEMORY) || strikes(FAULT_EXHAUSTION));
    if (fails)
        errno = ENOMEM;
    return fails;
}

// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP(type, name, failure, parameters, ...)                                                 \
    type __real_##name parameters;                                                                 \
    type __wrap_##name parameters                                                                  \
    {                                                                                              \
        return lacks_memory() ? failure : __real_##name(__VA_ARGS__);                              \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP(void *, malloc, NULL, (size_t size), size)
WRAP(void *, calloc, NULL, (size_t count, size_t size), count, size)
WRAP(void *, realloc, NULL, (void *old, size_t size), old, size)
WRAP(void *, aligned_alloc, NULL, (size_t alignment, size_t size), alignment, size)
WRAP(int, posix_memalign, ENOMEM, (void **to, size_t alignment, size_t size), to, alignment, size)
WRAP(char *, strdup, NULL, (const char *text), text)
WRAP(char *, strndup, NULL, (const char *text, size_t most), text, most)
WRAP(int, vasprintf, -1, (char **text, const char *format, va_list list), text, format, list)
WRAP(FILE *, fopen, NULL, (const char *path, const char *mode), path, mode)
WRAP(FILE *, fdopen, NULL, (int descriptor, const char *mode), descriptor, mode)
WRAP(FILE *, tmpfile, NULL, (void), )
WRAP(locale_t, newlocale, NULL, (int mask, const char *name, locale_t base), mask, name, base)
WRAP(int, pthread_create, EAGAIN,
     (pthread_t *thread, const pthread_attr_t *how, void *(*run)(void *), void *argument),
     thread, how, run, argument)
// clang-format on

int __wrap_asprintf(char **text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = __wrap_vasprintf(text, format, arguments);
    va_end(arguments);
    return length;
}

// Most allocations are in opening a model. The use that is about each of these calls the real one,
// and for all other callers it fails only as a whole.
// NOLINTBEGIN(bugprone-macro-parentheses)
#define WRAP_WHOLE(name, parameters, ...)                                                          \
    trd_status __wrap_##name parameters                                                            \
    {                                                                                              \
        *made = NULL;                                                                              \
        if (lacks_memory())                                                                        \
            return TRD_NO_MEMORY(error);                                                           \
        sheltered++;                                                                               \
        trd_status status = __real_##name(__VA_ARGS__, made, error);                               \
        sheltered--;                                                                               \
        return status;                                                                             \
    }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
WRAP_WHOLE(trd_tokenizer_open, (const char *path, trd_tokenizer **made, trd_error *error), path)
WRAP_WHOLE(trd_embedder_open, (trd_device *device, const trd_embedder_desc *desc,
                               trd_embedder **made, trd_error *error), device, desc)
WRAP_WHOLE(trd_generator_open, (trd_device *device, const trd_generator_desc *desc,
                                trd_generator **made, trd_error *error), device, desc)
// clang-format on

// LeakSanitizer does not see these.
static atomic_int mappings;

int mappings_open(void)
{
    return mappings;
}

void *__real_mmap(void *place, size_t size, int access, int flags, int file, off_t offset);
int __real_munmap(void *place, size_t size);

void *__wrap_mmap(void *place, size_t size, int access, int flags, int file, off_t offset)
{
    void *got = lacks_memory() ? MAP_FAILED : __real_mmap(place, size, access, flags, file, offset);
    mappings += got != MAP_FAILED;
    return got;
}

int __wrap_munmap(void *place, size_t size)
{
    mappings--;
    return __real_munmap(place, size);
}

// PCRE2 hands its allocator on from these two to all that is made with them.
static pcre2_general_context *allocator;

pcre2_compile_context *__real_pcre2_compile_context_create_8(pcre2_general_context *given);
pcre2_match_data *__real_pcre2_match_data_create_8(uint32_t pairs, pcre2_general_context *given);

pcre2_compile_context *__wrap_pcre2_compile_context_create_8(pcre2_general_context *given)
{
    return __real_pcre2_compile_context_create_8(given ? given : allocator);
}

pcre2_match_data *__wrap_pcre2_match_data_create_8(uint32_t pairs, pcre2_general_context *given)
{
    return __real_pcre2_match_data_create_8(pairs, given ? given : allocator);
}

static void *allocate_for_pcre2(size_t size, void *context)
{
    (void)context;
    return __wrap_malloc(size);
}

static void free_for_pcre2(void *memory, void *context)
{
    (void)context;
    free(memory);
}

void memory_install(void)
{
    json_set_alloc_funcs(__wrap_malloc, free);
    allocator = pcre2_general_context_create(allocate_for_pcre2, free_for_pcre2, NULL);
}
