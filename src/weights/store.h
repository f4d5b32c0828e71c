// Laying a host matrix out as the device's kernels read it.
#ifndef TRD_WEIGHTS_STORE_H
#define TRD_WEIGHTS_STORE_H

#include "ops/matrix.h"
#include "runtime/device.h"

// Both take a checked descriptor, and give `weights` its buffer and its matrix.
trd_status trd_store_plain(trd_device *device, const trd_weights_desc *desc, trd_weights *weights,
                           trd_error *error);
trd_status trd_store_packed(trd_device *device, const trd_weights_desc *desc, trd_weights *weights,
                            trd_error *error);

typedef void trd_panel_packer(void *context, int64_t panel, char *to);

// Fills the start of `buffer` with panels, holding only a few of them on the host at a time.
trd_status trd_upload_panels(trd_buffer *buffer, int64_t panels, int64_t panel_bytes,
                             trd_panel_packer *pack, void *context, trd_error *error);

// Brings `largest` to between 2^13 and 2^14, or as near as a scale that f32 can undo allows.
float trd_f16_scale_for(float largest);

#endif
