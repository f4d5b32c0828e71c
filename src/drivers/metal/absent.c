// What stands for the Metal driver in a build without it. No device of its own ever opens.
#include "common/fail.h"
#include "drivers/driver.h"
#include "treadle/metal.h"

static trd_status refuse(trd_error *error)
{
    return TRD_FAIL(error, TRD_UNSUPPORTED,
                    "this build of Treadle has no Metal back end, which is for macOS");
}

static trd_status visit(trd_facts_visitor *visitor, void *context, trd_error *error)
{
    (void)visitor, (void)context, (void)error;
    return TRD_OK;
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    (void)backend, (void)request;
    return refuse(error);
}

static void close_device(trd_backend *backend)
{
    (void)backend;
}

const trd_driver trd_metal_driver = {"metal", visit, open_device, .close = close_device};

trd_status trd_metal_device_adopt(void *queue, const trd_device_desc *options, trd_device **device,
                                  trd_error *error)
{
    (void)queue, (void)options;
    TRD_REQUIRE(device, error);
    *device = NULL;
    return refuse(error);
}

trd_status trd_metal_buffer_adopt(trd_device *device, void *mtl_buffer, trd_buffer **buffer,
                                  trd_error *error)
{
    (void)device, (void)mtl_buffer;
    TRD_REQUIRE(buffer, error);
    *buffer = NULL;
    return refuse(error);
}

trd_status trd_metal_encode(trd_commands *commands, void *encoder, trd_error *error)
{
    (void)commands, (void)encoder;
    return refuse(error);
}
