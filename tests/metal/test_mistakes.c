// The simulation is worth only what it catches. Each case here makes the driver get one thing
// wrong, by coming between it and Metal, and two operators in a row must then fail.
#include <math.h>

#include "drivers/metal/gpu.h"
#include "kernels/support.h"
#include "runtime/device.h"

static trd_mtl_api right;

// Whether a norm and a sum give the right result. If they fail outright, f->error says why.
static bool computes(fixture *f)
{
    enum { ROWS = 8, WIDTH = 64 };
    trd_tensor x = TENSOR_OF(f, TRD_F32, ROWS, WIDTH), y = TENSOR_OF(f, TRD_F32, ROWS, WIDTH);
    trd_tensor z = TENSOR_OF(f, TRD_F32, ROWS, WIDTH);
    fill_tensor(f, x, -3);
    trd_norm_desc norm;
    trd_op_init(&norm.op, TRD_OP_NORM, sizeof norm);
    norm.x = x;
    norm.out = y;
    trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, z, y, y);

    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_ok(f, trd_record(commands, NULL, &norm.op, &f->error));
    assert_ok(f, trd_record(commands, NULL, &doubling.op, &f->error));
    float got[ROWS * WIDTH];
    bool agrees = trd_commands_submit(commands, &f->error) == TRD_OK &&
                  trd_buffer_read(z.buffer, 0, got, sizeof got, &f->error) == TRD_OK;
    trd_commands_destroy(commands);
    for (size_t i = 0; agrees && i < TRD_COUNT(got); i++)
        agrees = fabsf(got[i] + 2) < 1e-4F;
    return agrees;
}

static void bind_at_1(trd_id self, trd_selector name, const void *bytes, size_t size, size_t index)
{
    right.set_bytes.call(self, name, bytes, size, index + 1);
}

static void bind_too_few(trd_id self, trd_selector name, const void *bytes, size_t size,
                         size_t index)
{
    right.set_bytes.call(self, name, bytes, size / 16, index);
}

static void halve_group(trd_id self, trd_selector name, trd_mtl_size groups, trd_mtl_size threads)
{
    threads.width /= 2;
    right.dispatch.call(self, name, groups, threads);
}

static void double_group(trd_id self, trd_selector name, trd_mtl_size groups, trd_mtl_size threads)
{
    threads.width *= 2;
    right.dispatch.call(self, name, groups, threads);
}

static void use_but_one(trd_id self, trd_selector name, const trd_id *all, size_t count, size_t how)
{
    right.use.call(self, name, all, count - 1, how);
}

static void use_to_read(trd_id self, trd_selector name, const trd_id *all, size_t count, size_t how)
{
    right.use.call(self, name, all, count, how & 1);
}

static void bar_textures(trd_id self, trd_selector name, size_t scope)
{
    right.barrier.call(self, name, scope << 1);
}

static void keep_fast_math(trd_id self, trd_selector name, bool enabled)
{
    right.set_fast_math.call(self, name, !enabled);
}

static void shift_constant(trd_id self, trd_selector name, const void *value, size_t type,
                           size_t id)
{
    right.set_constant.call(self, name, value, type, id + 1);
}

// A failure stays with its device, so each case opens one.
static trd_mtl_api *open_afresh(fixture *f)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "metal";
    release_memory(f);
    trd_device_close(f->device);
    assert_ok(f, trd_device_open(&desc, &f->device, &f->error));
    f->error = (trd_error){0};
    trd_mtl_api *mtl = &trd_mtl_gpu_of(&f->device->backend)->mtl;
    right = *mtl;
    return mtl;
}

// Where `why` is TRD_OK, nothing objects and the result is wrong.
#define assert_caught(f, method, mistake, why, words)                                              \
    do {                                                                                           \
        open_afresh(f)->method.call = mistake;                                                     \
        assert_false(computes(f));                                                                 \
        assert_fails(f, (f)->error.status, why, words);                                            \
    } while (0)

static void without_a_mistake_it_computes(void **state)
{
    open_afresh(*state);
    assert_true(computes(*state));
}

static void a_wrong_binding_is_caught(void **state)
{
    fixture *f = *state;
    assert_caught(f, set_bytes, bind_at_1, TRD_DEVICE_LOST, "not bound");
    assert_caught(f, set_bytes, bind_too_few, TRD_DEVICE_LOST, "too short");
}

static void a_wrong_group_size_is_caught(void **state)
{
    fixture *f = *state;
    assert_caught(f, dispatch, halve_group, TRD_OK, "");
    assert_caught(f, dispatch, double_group, TRD_DEVICE_LOST, "more threads");
}

static void a_buffer_that_is_not_declared_is_caught(void **state)
{
    fixture *f = *state;
    assert_caught(f, use, use_but_one, TRD_DEVICE_LOST, "not resident");
    assert_caught(f, use, use_to_read, TRD_DEVICE_LOST, "not resident");
}

static void a_missing_barrier_is_caught(void **state)
{
    fixture *f = *state;
    assert_caught(f, barrier, bar_textures, TRD_OK, "");
}

static void wrong_compiling_is_caught(void **state)
{
    fixture *f = *state;
    assert_caught(f, set_fast_math, keep_fast_math, TRD_UNSUPPORTED, "compile infinities");
    open_afresh(f)->set_constant.call = shift_constant;
    assert_false(computes(f));
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_mistake_it_computes),
        cmocka_unit_test(a_wrong_binding_is_caught),
        cmocka_unit_test(a_wrong_group_size_is_caught),
        cmocka_unit_test(a_buffer_that_is_not_declared_is_caught),
        cmocka_unit_test(a_missing_barrier_is_caught),
        cmocka_unit_test(wrong_compiling_is_caught),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
