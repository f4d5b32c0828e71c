// Buffers over the caller's own memory.
#include <inttypes.h>
#include <stdlib.h>

#include "common/fail.h"
#include "runtime/device.h"
#include "treadle/cpu.h"

trd_status trd_cpu_buffer_adopt(trd_device *device, void *data, uint64_t size, trd_buffer **buffer,
                                trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    if (device->backend.driver != &trd_cpu_driver)
        return TRD_FAIL(error, TRD_INVALID,
                        "%s cannot adopt host memory; open \"cpu\", or copy it into a buffer",
                        device->backend.facts.name);
    if (size > 0)
        TRD_REQUIRE(data, error);
    if (size > PTRDIFF_MAX)
        return TRD_FAIL(error, TRD_INVALID, "%" PRIu64 " bytes is more than any object holds",
                        size);

    *buffer = malloc(sizeof **buffer);
    if (!*buffer)
        return TRD_NO_MEMORY(error);
    **buffer = (trd_buffer){
        .backend = &device->backend,
        .size = size,
        .memory = TRD_MEMORY_HOST,
        .adopted = true,
        .address = (uintptr_t)data,
        .host = data,
    };
    return TRD_OK;
}
