#include "drivers/support.h"

fixture open_again(fixture *f, const char *without, const char *cache_folder)
{
    fixture own = {.device_name = f->device_name};
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = f->device_name;
    desc.without = without;
    desc.cache_folder = cache_folder;
    assert_ok(f, trd_device_open(&desc, &own.device, &f->error));
    return own;
}

void close_own(fixture *own)
{
    release_memory(own);
    trd_device_close(own->device);
}

// A softmax, since its sums cross subgroups.
void assert_computes(fixture *f)
{
    trd_softmax_desc desc;
    trd_op_init(&desc.op, TRD_OP_SOFTMAX, sizeof desc);
    desc.x = desc.out = TENSOR_OF(f, TRD_F32, 2, 1000);
    assert_ok(f, trd_launch(f->device, NULL, &desc.op, &f->error));
    assert_all(f, desc.out, 0.001F);
}
