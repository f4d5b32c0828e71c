// A device's pipelines. Each is compiled once, on first use, and kept until the device closes.
#ifndef TRD_RUNTIME_PIPELINES_H
#define TRD_RUNTIME_PIPELINES_H

#include "runtime/device.h"

// The pipeline for `kernel`, which may not be loaded yet.
trd_status trd_pipeline_find(trd_device *device, const trd_kernel *kernel, const char *name,
                             trd_pipeline **pipeline, trd_error *error);

// Loads those of `wanted` that are not loaded, in parallel. It may hold repeats, and is reordered.
trd_status trd_pipelines_load(trd_device *device, trd_pipeline **wanted, size_t count,
                              trd_error *error);

void trd_pipelines_destroy(trd_device *device);

#endif
