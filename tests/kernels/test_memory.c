// Buffers, the views of them that operators accept, and weights.
#include <math.h>
#include <string.h>

#include "common/random.h"
#include "support.h"

static trd_status copy(fixture *f, trd_tensor out, trd_tensor a)
{
    trd_elementwise_desc desc = elementwise(TRD_FUNCTION_COPY, out, a, NO_TENSOR);
    return trd_launch(f->device, NULL, &desc.op, &f->error);
}

static void buffers_keep_any_range_of_bytes(void **state)
{
    fixture *f = *state;
    enum { SIZE = 100003 };
    static unsigned char model[SIZE], got[SIZE];
    trd_random random = {1};
    for (trd_memory memory = TRD_MEMORY_DEVICE; memory <= TRD_MEMORY_HOST; memory++) {
        trd_buffer *buffer = new_buffer(f, SIZE, memory);
        assert_int_equal(trd_buffer_host(buffer) != NULL, memory == TRD_MEMORY_HOST);
        assert_ok(f, trd_buffer_write(buffer, 0, model, SIZE, &f->error));
        for (int round = 0; round < 20; round++) {
            int64_t first = trd_random_between(&random, 0, SIZE - 1);
            size_t size = (size_t)trd_random_between(&random, 0, SIZE - first);
            for (size_t i = 0; i < size; i++)
                model[first + i] = (unsigned char)trd_random_bits(&random);
            assert_ok(f, trd_buffer_write(buffer, first, model + first, size, &f->error));
            assert_ok(f, trd_buffer_read(buffer, round, got, SIZE - round, &f->error));
            assert_memory_equal(got, model + round, SIZE - round);
        }
    }
}

static void copies_stay_inside_their_buffer(void **state)
{
    fixture *f = *state;
    trd_buffer *buffer = new_buffer(f, 100, TRD_MEMORY_DEVICE);
    char bytes[16] = {0};
    assert_fails(f, trd_buffer_write(buffer, 90, bytes, 11, &f->error), TRD_INVALID, "90 11 100");
    assert_fails(f, trd_buffer_read(buffer, 90, bytes, 11, &f->error), TRD_INVALID, "90 11 100");
    assert_fails(f, trd_buffer_read(buffer, UINT64_MAX - 3, bytes, 8, &f->error), TRD_INVALID,
                 "100");
}

static void a_buffer_past_the_limit_is_refused(void **state)
{
    fixture *f = *state;
    trd_buffer *buffer = new_buffer(f, 1, TRD_MEMORY_DEVICE);
    assert_fails(f, trd_buffer_create(f->device, UINT64_MAX, TRD_MEMORY_DEVICE, &buffer, &f->error),
                 TRD_OUT_OF_MEMORY, "18446744073709551615");
    assert_null(buffer);
}

static void memory_in_use_is_counted(void **state)
{
    fixture *f = *state;
    enum { SIZE = 300 << 20 };
    trd_buffer *buffer;
    assert_ok(f, trd_buffer_create(f->device, SIZE, TRD_MEMORY_DEVICE, &buffer, &f->error));
    uint64_t held = trd_device_memory_used(f->device);
    trd_buffer_destroy(buffer);
    assert_true(held >= trd_device_memory_used(f->device) + SIZE);
}

static void host_buffers_need_no_copy(void **state)
{
    fixture *f = *state;
    trd_buffer *buffer = new_buffer(f, 4 * sizeof(float), TRD_MEMORY_HOST);
    float *values = trd_buffer_host(buffer);
    memcpy(values, (float[]){1, 2, 0, 0}, 4 * sizeof(float));
    trd_tensor all = trd_tensor_of(buffer, 0, TRD_F32, 1, (int64_t[]){4});
    assert_ok(f, copy(f, trd_tensor_slice(all, 0, 2, 2), trd_tensor_slice(all, 0, 0, 2)));
    assert_ok(f, trd_device_wait(f->device, &f->error));
    assert_memory_equal(values, ((float[]){1, 2, 1, 2}), 4 * sizeof(float));
}

static void views_slice_and_transpose(void **state)
{
    fixture *f = *state;
    trd_tensor matrix = TENSOR_OF(f, TRD_F16, 2, 3), out = TENSOR_OF(f, TRD_F32, 2, 2);
    write_tensor(f, matrix, (float[]){1, 2, 3, 4, 5, 6});
    assert_ok(f, copy(f, out, trd_tensor_transpose(trd_tensor_slice(matrix, 1, 1, 2), 0, 1)));
    assert_holds(f, out, 2, 5, 3, 6);

    const trd_tensor wrong[] = {
        trd_tensor_slice(matrix, 1, 2, 2),
        trd_tensor_slice(matrix, 1, -1, 2),
        trd_tensor_slice(out, 2, 0, 1),
        trd_tensor_transpose(out, 0, 2),
        trd_tensor_of(out.buffer, 0, TRD_F32, 0, NULL),
        trd_tensor_of(out.buffer, 0, TRD_F32, 7, (int64_t[]){1, 1, 1, 1, 1, 2, 2}),
    };
    for (size_t i = 0; i < TRD_COUNT(wrong); i++)
        assert_fails(f, copy(f, out, wrong[i]), TRD_INVALID, "");
}

static void views_stay_inside_their_buffer(void **state)
{
    fixture *f = *state;
    const trd_tensor sound = TENSOR_OF(f, TRD_F32, 3, 5), other = TENSOR_OF(f, TRD_F32, 3, 5);
    trd_tensor view = sound;
    view.offset = 4;
    assert_fails(f, copy(f, other, view), TRD_INVALID, "60");
    assert_fails(f, copy(f, view, other), TRD_INVALID, "out 60");
    view.offset = UINT64_MAX - 3;
    assert_fails(f, copy(f, other, view), TRD_INVALID, "");

    const int64_t strides[] = {6, -5, INT64_C(1) << 61, INT64_MAX};
    for (size_t i = 0; i < TRD_COUNT(strides); i++) {
        view = sound;
        view.strides[0] = strides[i];
        assert_fails(f, copy(f, other, view), TRD_INVALID, "");
    }
    view = trd_tensor_slice(sound, 0, 0, 1);
    view.offset = 2;
    assert_fails(f, copy(f, other, view), TRD_INVALID, "2");
    view = sound;
    view.buffer = NULL;
    assert_fails(f, copy(f, other, view), TRD_INVALID, "buffer");
}

static void outputs_overlap_only_exactly(void **state)
{
    fixture *f = *state;
    trd_tensor square = TENSOR_OF(f, TRD_F32, 4, 4);
    assert_ok(f, copy(f, square, square));
    assert_fails(f, copy(f, trd_tensor_slice(square, 0, 1, 3), trd_tensor_slice(square, 0, 0, 3)),
                 TRD_INVALID, "overlap");
    assert_fails(f, copy(f, square, trd_tensor_transpose(square, 0, 1)), TRD_INVALID, "overlap");
    assert_fails(f, copy(f, square, trd_tensor_slice(square, 0, 0, 1)), TRD_INVALID, "overlap");
    trd_tensor view = square;
    view.type = TRD_F16;
    assert_fails(f, copy(f, view, square), TRD_INVALID, "overlap");
    for (int64_t stride = 0; stride < 4; stride++) {
        view = square;
        view.strides[0] = stride;
        assert_fails(f, copy(f, view, TENSOR_OF(f, TRD_F32, 4, 4)), TRD_INVALID, "out");
    }
}

static void interleaved_views_do_not_overlap(void **state)
{
    fixture *f = *state;
    trd_tensor both = TENSOR_OF(f, TRD_F32, 2, 4);
    write_tensor(f, both, (float[]){1, 2, 0, 0, 3, 4, 0, 0});
    assert_ok(f, copy(f, trd_tensor_slice(both, 1, 2, 2), trd_tensor_slice(both, 1, 0, 2)));
    assert_holds(f, both, 1, 2, 1, 2, 3, 4, 3, 4);
}

static void memory_belongs_to_its_device(void **state)
{
    fixture *f = *state;
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = f->device_name;
    trd_device *second;
    assert_ok(f, trd_device_open(&desc, &second, &f->error));
    trd_tensor ours = TENSOR_OF(f, TRD_F32, 4);
    trd_elementwise_desc add = elementwise(TRD_FUNCTION_ADD, ours, ours, ours);
    assert_fails(f, trd_launch(second, NULL, &add.op, &f->error), TRD_INVALID, "device");
    trd_device_close(second);
}

static void weights_refuse_what_they_cannot_hold(void **state)
{
    fixture *f = *state;
    float values[] = {1, 2, 3, 70000, 5, 6};
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.type = TRD_F32;
    desc.data = values;
    desc.outputs = 2;
    desc.inputs = 3;
    desc.stored_type = TRD_F16;
    trd_weights *weights = new_weights(f, TRD_F32, 1, 1, 0);
    assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID,
                 "70000 f16");
    assert_null(weights);
    values[3] = INFINITY;
    assert_ok(f, trd_weights_create(f->device, &desc, &weights, &f->error));
    trd_weights_destroy(weights);

    desc.inputs = -3;
    assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID, "-3");
    desc.inputs = 3;
    desc.type = TRD_I32;
    assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID, "i32");
    desc.type = TRD_F32;
    desc.data = NULL;
    assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID, "data");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(buffers_keep_any_range_of_bytes),
        cmocka_unit_test(copies_stay_inside_their_buffer),
        cmocka_unit_test(a_buffer_past_the_limit_is_refused),
        cmocka_unit_test(memory_in_use_is_counted),
        cmocka_unit_test(host_buffers_need_no_copy),
        cmocka_unit_test(views_slice_and_transpose),
        cmocka_unit_test(views_stay_inside_their_buffer),
        cmocka_unit_test(outputs_overlap_only_exactly),
        cmocka_unit_test(interleaved_views_do_not_overlap),
        cmocka_unit_test(memory_belongs_to_its_device),
        cmocka_unit_test(weights_refuse_what_they_cannot_hold),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
