// What the tests of the Vulkan driver share: a device of a test's own, to bend or to break.
#ifndef TRD_TESTS_DRIVERS_SUPPORT_H
#define TRD_TESTS_DRIVERS_SUPPORT_H

#include "drivers/vulkan/gpu.h"
#include "kernels/support.h"
#include "runtime/commands.h"

// Opens the device of `f` again. `without` may be NULL, and `cache_folder` is "" for no cache.
fixture open_again(fixture *f, const char *without, const char *cache_folder);

// Destroys the device and all that was made through the fixture.
void close_own(fixture *own);

static inline trd_vk_gpu *gpu_of(const fixture *f)
{
    return trd_vk_gpu_of(&f->device->backend);
}

// Launches one small operator, and asserts on its result.
void assert_computes(fixture *f);

#endif
