// Buffers.
#include <inttypes.h>

#include "common/fail.h"
#include "runtime/device.h"
#include "treadle/experimental.h"

static trd_status create(trd_device *device, trd_buffer wanted, trd_buffer **buffer,
                         trd_error *error)
{
    const trd_facts *facts = &device->backend.facts;
    if (wanted.size > facts->max_buffer)
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY,
                        "a buffer of %" PRIu64 " bytes is past the limit of %" PRIu64 " on %s",
                        wanted.size, facts->max_buffer, facts->name);

    trd_buffer *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    *made = wanted;
    made->backend = &device->backend;
    trd_status status = device->backend.driver->allocate(made, error);
    if (status == TRD_OK)
        *buffer = made;
    else
        free(made);
    return status;
}

trd_status trd_buffer_create(trd_device *device, uint64_t size, trd_memory memory,
                             trd_buffer **buffer, trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    if (memory != TRD_MEMORY_DEVICE && memory != TRD_MEMORY_HOST)
        return TRD_FAIL(error, TRD_INVALID, "there is no kind of memory %d", (int)memory);
    return create(device, (trd_buffer){.size = size, .memory = memory}, buffer, error);
}

trd_status trd_buffer_create_sparse(trd_device *device, uint64_t size, trd_buffer **buffer,
                                    trd_error *error)
{
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    TRD_REQUIRE(device, error);
    trd_buffer wanted = {.size = size, .memory = TRD_MEMORY_DEVICE, .sparse = true};
    return create(device, wanted, buffer, error);
}

void trd_buffer_destroy(trd_buffer *buffer)
{
    if (!buffer)
        return;
    if (!buffer->unwatched)
        buffer->backend->driver->wait(buffer->backend, NULL); // a lost device has stopped too
    buffer->backend->driver->release(buffer);
    free(buffer);
}

static trd_status check_copy(const trd_buffer *buffer, uint64_t offset, const void *data,
                             uint64_t size, trd_error *error)
{
    if (!buffer || (size && !data))
        return TRD_FAIL(error, TRD_INVALID, "cannot copy: the %s is NULL",
                        buffer ? "data" : "buffer");
    if (offset > buffer->size || size > buffer->size - offset)
        return TRD_FAIL(error, TRD_INVALID,
                        "cannot copy %" PRIu64 " bytes at offset %" PRIu64
                        " of a buffer of %" PRIu64,
                        size, offset, buffer->size);
    return TRD_OK;
}

trd_status trd_buffer_write(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                            trd_error *error)
{
    TRD_TRY(check_copy(buffer, offset, data, size, error));
    return size ? buffer->backend->driver->write(buffer, offset, data, size, error) : TRD_OK;
}

trd_status trd_buffer_read(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                           trd_error *error)
{
    TRD_TRY(check_copy(buffer, offset, data, size, error));
    return size ? buffer->backend->driver->read(buffer, offset, data, size, error) : TRD_OK;
}

void *trd_buffer_host(const trd_buffer *buffer)
{
    return buffer && buffer->memory == TRD_MEMORY_HOST ? buffer->host : NULL;
}
