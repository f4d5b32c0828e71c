// A draft on a device: its buffers and its weights.
#ifndef TRD_TESTS_FUZZ_DESCRIPTORS_SCENE_H
#define TRD_TESTS_FUZZ_DESCRIPTORS_SCENE_H

#include "fuzz/descriptors/draft.h"
#include "runtime/device.h"

typedef struct scene {
    trd_device *device;
    draft draft; // with its pointers set
    trd_buffer *buffers[MOST_FIELDS];
    unsigned char *before[MOST_FIELDS]; // what those on the CPU were filled with
    trd_weights *weights[MOST_MATRICES];
    unsigned char *borrowed[MOST_MATRICES];
} scene;

// Makes the weights. Any that are refused are left NULL.
void scene_open(scene *s, trd_device *device, const draft *d);

// Makes the buffers. A tensor that is too large for the device gets none.
void scene_add_buffers(scene *s);

// The second asserts that nothing has changed since the first but the elements of outputs.
void scene_fill(scene *s);
void scene_check_writes(scene *s);

void scene_close(scene *s);

// As fuzz_ok, but the device may also lack the memory.
bool is_served(trd_status status, const trd_error *error);

#endif
