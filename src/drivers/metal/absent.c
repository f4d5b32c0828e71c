// What stands for the Metal driver in a build without it.
#include "common/fail.h"
#include "drivers/driver.h"
#include "treadle/metal.h"

const trd_driver trd_metal_driver = {
    .name = "metal",
    .absent = "this build of Treadle has no Metal back end, which is for macOS",
};

static trd_status refuse(trd_error *error)
{
    return TRD_FAIL(error, TRD_UNSUPPORTED, "%s", trd_metal_driver.absent);
}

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
