// ASan cannot see a read past the end of a mapped file. So the linker sends the library's calls
// here, where it gets a copy on the heap.
#include <stdlib.h>

#include "formats/files.h"
#include "fuzz/support.h"

trd_status real_open(const char *path, trd_mapping *mapping,
                     trd_error *error) __asm__("__real_trd_mapping_open");
void real_close(trd_mapping *mapping) __asm__("__real_trd_mapping_close");
trd_status open_copy(const char *path, trd_mapping *copy,
                     trd_error *error) __asm__("__wrap_trd_mapping_open");
void close_copy(trd_mapping *copy) __asm__("__wrap_trd_mapping_close");
void release_copy(const void *bytes, size_t size) __asm__("__wrap_trd_mapping_release");

trd_status open_copy(const char *path, trd_mapping *copy, trd_error *error)
{
    size_t inside = strlen(fuzz_folder());
    if (strncmp(path, fuzz_folder(), inside) == 0 && strstr(path + inside, "/../"))
        fuzz_fail("a file has led out of its folder, to %s", path);
    TRD_TRY(real_open(path, copy, error));
    if (copy->size) {
        trd_mapping file = *copy;
        void *bytes = malloc(file.size);
        FUZZ_ASSERT(bytes);
        copy->bytes = memcpy(bytes, file.bytes, file.size);
        real_close(&file);
    }
    return TRD_OK;
}

void close_copy(trd_mapping *copy)
{
    free((void *)copy->bytes);
    *copy = (trd_mapping){0};
}

// The real one would zero the heap's pages. Reading both ends has ASan check the range.
void release_copy(const void *bytes, size_t size)
{
    const volatile char *range = bytes;
    if (size)
        (void)(range[0] + range[size - 1]);
}
