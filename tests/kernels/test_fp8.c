// FP8 through the element-wise operator, byte by byte, and the operators that do not take it.
#include <math.h>

#include "common/random.h"
#include "core/half.h"
#include "reference/reference.h"
#include "refusals.h"

enum { BYTES = 256, STORED_NAN = 0x7F };

static const trd_type formats[] = {TRD_E4M3, TRD_E5M2};

static void run(fixture *f, trd_function function, trd_tensor out, trd_tensor a, float scale)
{
    trd_elementwise_desc desc = elementwise(function, out, a, NO_TENSOR);
    desc.scale = scale;
    assert_ok(f, trd_launch(f->device, NULL, &desc.op, &f->error));
}

static trd_tensor every_byte(fixture *f, trd_type type)
{
    uint8_t bytes[BYTES];
    for (int i = 0; i < BYTES; i++)
        bytes[i] = (uint8_t)i;
    trd_tensor tensor = TENSOR_OF(f, type, BYTES);
    write_bytes(f, tensor, bytes);
    return tensor;
}

static uint64_t stored_as(trd_type type, double value)
{
    return isnan(value) ? STORED_NAN : trd_reference_encode(type, value);
}

// On the way back, only NaNs and E5M2's infinities change.
static void every_byte_widens_and_narrows(void **state)
{
    fixture *f = *state;
    for (size_t t = 0; t < TRD_COUNT(formats); t++) {
        trd_tensor wide = FLOATS(BYTES), narrow = TENSOR_OF(f, formats[t], BYTES);
        run(f, TRD_FUNCTION_COPY, wide, every_byte(f, formats[t]), 1);
        run(f, TRD_FUNCTION_UNSCALE, narrow, wide, 1);
        float values[BYTES];
        uint8_t bytes[BYTES];
        read_bytes(f, wide, values);
        read_bytes(f, narrow, bytes);
        for (uint32_t i = 0; i < BYTES; i++) {
            float value = (float)trd_reference_decode(formats[t], i);
            if (isnan(value))
                assert_true(isnan(values[i]));
            else
                assert_int_equal(trd_bits_of(values[i]), trd_bits_of(value));
            assert_int_equal(bytes[i], isfinite(value) ? i : stored_as(formats[t], value));
        }
    }
}

static void a_copy_within_a_format_keeps_every_byte(void **state)
{
    fixture *f = *state;
    trd_tensor copy = TENSOR_OF(f, TRD_E5M2, BYTES);
    run(f, TRD_FUNCTION_COPY, copy, every_byte(f, TRD_E5M2), 1);
    uint8_t bytes[BYTES];
    read_bytes(f, copy, bytes);
    for (int i = 0; i < BYTES; i++)
        assert_int_equal(bytes[i], i);
}

// Of either sign and any size, subnormal too. One in four is a power of two.
static float random_scale(trd_random *random)
{
    uint32_t mask = trd_random_between(random, 0, 3) ? UINT32_MAX : 0xFF800000;
    float scale = trd_float_of((uint32_t)trd_random_bits(random) & mask);
    return isfinite(scale) && scale != 0 ? scale : 0x1.8p-140F;
}

enum { REACH = 3, COUNT = BYTES * (2 * REACH + 1) };

// Each tie of `type` times `scale`, and the f32 numbers within REACH steps of that.
static void plant_ties(float *values, trd_type type, float scale)
{
    for (uint32_t i = 0; i < COUNT; i++) {
        double tie = (trd_reference_decode(type, i) + trd_reference_decode(type, i + 1)) / 2;
        values[i] = trd_float_of(trd_bits_of((float)(tie * scale)) + i / BYTES - REACH);
    }
}

static void quotients_beside_ties_round_as_on_the_host(void **state)
{
    fixture *f = *state;
    trd_random random = {1};
    for (size_t t = 0; t < TRD_COUNT(formats); t++) {
        trd_tensor a = FLOATS(COUNT), out = TENSOR_OF(f, formats[t], COUNT);
        for (int round = 0; round < 500; round++) {
            float scale = random_scale(&random), values[COUNT];
            uint8_t bytes[COUNT];
            plant_ties(values, formats[t], scale);
            write_bytes(f, a, values);
            run(f, TRD_FUNCTION_UNSCALE, out, a, scale);
            read_bytes(f, out, bytes);
            for (size_t i = 0; i < COUNT; i++)
                if (bytes[i] != stored_as(formats[t], values[i] / scale))
                    fail_msg("%a / %a became %s %#x", values[i], scale, trd_type_name(formats[t]),
                             bytes[i]);
        }
    }
}

// A GPU has no usable reciprocal for these, and divides on integers.
static void extreme_scales_give_exact_quotients(void **state)
{
    fixture *f = *state;
    static const float scales[] = {0x1p-149F, -3e-42F, 0x1p-126F, 7e-33F, -5e31F, 0x1p127F, 3e38F};
    trd_random random = {2};
    trd_tensor a = FLOATS(COUNT), out = FLOATS(COUNT);
    for (size_t s = 0; s < TRD_COUNT(scales); s++) {
        float values[COUNT], quotients[COUNT];
        for (size_t i = 0; i < COUNT; i++) // short mantissas make ties among the subnormals
            values[i] = trd_float_of(trd_bits_of(random_scale(&random)) & UINT32_MAX << i % 24);
        write_bytes(f, a, values);
        run(f, TRD_FUNCTION_UNSCALE, out, a, scales[s]);
        read_bytes(f, out, quotients);
        for (size_t i = 0; i < COUNT; i++)
            if (trd_bits_of(quotients[i]) != trd_bits_of(values[i] / scales[s]))
                fail_msg("%a / %a became %a", values[i], scales[s], quotients[i]);
    }
}

static void only_copying_and_scaling_take_fp8(void **state)
{
    fixture *f = *state;
    trd_elementwise_desc desc =
        elementwise(TRD_FUNCTION_UNSCALE, TENSOR_OF(f, TRD_E4M3, 4), FLOATS(4), NO_TENSOR);
    assert_ok(f, plan(f, &desc));
    assert_refuses(scale, 0, "scale 0");
    assert_refuses(scale, -INFINITY, "scale -inf");
    assert_refuses(scale, NAN, "scale nan");
    assert_refuses(b, FLOATS(4), "b given");
    assert_refuses(function, TRD_FUNCTION_SILU, "out e4m3");
    assert_refuses(a, INTEGERS(4), "i32");
    assert_refuses(a, TENSOR_OF(f, TRD_I64, 4), "i64 e5m2");
    assert_refuses(out, TENSOR_OF(f, TRD_BOOL, 4), "out bool");
    desc = elementwise(TRD_FUNCTION_ADD, FLOATS(4), FLOATS(4), FLOATS(4));
    assert_refuses(a, TENSOR_OF(f, TRD_E4M3, 4), "e4m3");
    assert_refuses(b, TENSOR_OF(f, TRD_E5M2, 4), "e5m2");
}

// An operator whose descriptor has nothing but `field`, which it looks at first, refuses its type.
#define assert_refuses_type(desc_type, kind, field, type)                                          \
    do {                                                                                           \
        desc_type desc;                                                                            \
        trd_op_init(&desc.op, kind, sizeof desc);                                                  \
        assert_refuses(field, TENSOR_OF(f, type, 2, 2), trd_type_name(type));                      \
    } while (0)

static void other_operators_name_the_types_they_lack(void **state)
{
    fixture *f = *state;
    for (trd_type type = TRD_I64; type <= TRD_E5M2; type++) {
        assert_refuses_type(trd_softmax_desc, TRD_OP_SOFTMAX, x, type);
        assert_refuses_type(trd_norm_desc, TRD_OP_NORM, x, type);
        assert_refuses_type(trd_rope_desc, TRD_OP_ROPE, x, type);
        assert_refuses_type(trd_gather_desc, TRD_OP_GATHER, table, type);
        assert_refuses_type(trd_pool_desc, TRD_OP_POOL, x, type);
        assert_refuses_type(trd_matmul_desc, TRD_OP_MATMUL, x, type);
        assert_refuses_type(trd_attention_desc, TRD_OP_ATTENTION, q, type);
    }
}

static void conversions_and_weights_name_them_too(void **state)
{
    fixture *f = *state;
    for (trd_type type = TRD_I64; type <= TRD_E5M2; type++) {
        const char *name = trd_type_name(type);
        uint64_t from = 0, to = 0;
        assert_fails(f, trd_convert(&to, type, &from, TRD_F32, 1, &f->error), TRD_INVALID, name);
        assert_fails(f, trd_convert(&to, TRD_F32, &from, type, 1, &f->error), TRD_INVALID, name);

        trd_weights *weights;
        trd_weights_desc desc;
        trd_weights_desc_init(&desc, sizeof desc);
        desc.data = &from;
        desc.outputs = desc.inputs = 1;
        desc.type = type;
        assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID,
                     name);
        desc.type = TRD_F32;
        desc.stored_type = type;
        assert_fails(f, trd_weights_create(f->device, &desc, &weights, &f->error), TRD_INVALID,
                     name);
    }
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_byte_widens_and_narrows),
        cmocka_unit_test(a_copy_within_a_format_keeps_every_byte),
        cmocka_unit_test(quotients_beside_ties_round_as_on_the_host),
        cmocka_unit_test(extreme_scales_give_exact_quotients),
        cmocka_unit_test(only_copying_and_scaling_take_fp8),
        cmocka_unit_test(other_operators_name_the_types_they_lack),
        cmocka_unit_test(conversions_and_weights_name_them_too),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
