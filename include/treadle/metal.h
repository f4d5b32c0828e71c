// Running on an engine's own Metal device, buffers and encoder.
//
//     trd_metal_device_adopt((__bridge void *)queue, NULL, &device, &error);
//     trd_metal_buffer_adopt(device, (__bridge void *)mtl_buffer, &buffer, &error);
//     ...                                                    // record operators into `commands`
//     trd_metal_encode(commands, (__bridge void *)encoder, &error);
//
// Metal needs Apple's M1 or later and macOS 13. Its objects travel as `void *`, which metal-cpp's
// pointers convert to. A build without the Metal back end has these functions as well, and they are
// TRD_UNSUPPORTED there.
//
// This back end has run only in a simulation, and never on a Mac: see docs/devices.md.
#ifndef TREADLE_METAL_H
#define TREADLE_METAL_H

#include "treadle/launch.h"

#ifdef __cplusplus
extern "C" {
#endif

// Opens the MTLDevice of `queue`, an MTLCommandQueue, which is retained and takes all launches and
// submissions. `options` may be NULL, and its `name` is not used.
TRD_API trd_status trd_metal_device_adopt(void *queue, const trd_device_desc *options,
                                          trd_device **device, trd_error *error);

// A buffer over the whole of an MTLBuffer, which is retained. Its storage must be shared for
// trd_buffer_read and trd_buffer_write, which wait for Treadle's work alone. Operators are ordered
// by the addresses that they touch, so two MTLBuffers must not share memory. If Metal does not
// track the buffer's hazards, ordering the caller's command buffers with Treadle's is the caller's.
TRD_API trd_status trd_metal_buffer_adopt(trd_device *device, void *mtl_buffer, trd_buffer **buffer,
                                          trd_error *error);

// Writes a command list into an MTLComputeCommandEncoder, serial or concurrent, after the
// encoder's earlier dispatches and before its later ones. It declares all of the device's buffers
// as read and written, and changes the pipeline state and the binding of buffer 0.
//
// Committing and waiting are then the caller's, as is staying under the system's watchdog. Until
// the command buffer has finished, do not submit the list, record into it, or destroy it or what it
// uses.
TRD_API trd_status trd_metal_encode(trd_commands *commands, void *encoder, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
