// Quantized weights: their descriptors, their sizes, and the random ones that tests are made of.
// `treadle check` tests their kernels.
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/sized.h"
#include "ops/matrix.h"
#include "reference/reference.h"
#include "refusals.h"
#include "weights/formats.h"

static trd_weights_desc describe(trd_format format, int64_t outputs, int64_t inputs)
{
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.format = format;
    desc.outputs = outputs;
    desc.inputs = inputs;
    return desc;
}

static trd_status create(fixture *f, const trd_weights_desc *desc)
{
    trd_weights *weights;
    trd_status status = trd_weights_create(f->device, desc, &weights, &f->error);
    assert_int_equal(weights != NULL, status == TRD_OK);
    trd_weights_destroy(weights);
    return status;
}

// They last until the test ends.
static trd_weights *random_weights(fixture *f, trd_weights_desc desc, bool nested)
{
    trd_weights **weights = &f->weights[f->weights_count++];
    assert_ok(f, trd_random_weights(&desc, nested, 1, 0, &f->error));
    assert_ok(f, trd_weights_create(f->device, &desc, weights, &f->error));
    trd_random_weights_release(&desc);
    return *weights;
}

static void formats_have_names_and_sizes(void **state)
{
    fixture *f = *state;
    assert_string_equal(trd_format_name(TRD_FORMAT_PLAIN), "plain");
    assert_string_equal(trd_format_name(TRD_FORMAT_Q4_K), "q4_k");
    assert_null(trd_format_name((trd_format)-1));
    assert_null(trd_format_name((trd_format)1000));

    uint64_t size;
    assert_ok(f, trd_format_size(TRD_FORMAT_Q6_K, 3, 512, &size, &f->error));
    assert_int_equal(size, 3 * 2 * 210);
    assert_ok(f, trd_format_size(TRD_FORMAT_NF4, 3, 33, &size, &f->error));
    assert_int_equal(size, 50);
    assert_ok(f, trd_format_size(TRD_FORMAT_INT8, INT32_MAX, 1 << 26, &size, &f->error));
    assert_int_equal(size, (uint64_t)INT32_MAX << 26);
    assert_fails(f, trd_format_size(TRD_FORMAT_Q4_K, 8, 96, &size, &f->error), TRD_INVALID,
                 "q4_k 96 256");
    assert_fails(f, trd_format_size(TRD_FORMAT_Q8_0, INT64_MAX, 32, &size, &f->error), TRD_INVALID,
                 "9223372036854775807");
    assert_fails(f, trd_format_size(TRD_FORMAT_PLAIN, 1, 32, &size, &f->error), TRD_INVALID,
                 "format");
    assert_fails(f, trd_format_size(TRD_FORMAT_Q8_0, 1, 32, NULL, &f->error), TRD_INVALID, "size");
}

#define assert_spoils(field, value, words)                                                         \
    do {                                                                                           \
        trd_weights_desc spoiled = desc;                                                           \
        spoiled.field = value;                                                                     \
        assert_fails(f, create(f, &spoiled), TRD_INVALID, words);                                  \
    } while (0)

static void wrong_descriptors_are_refused(void **state)
{
    fixture *f = *state;
    static const float zeros[256];
    trd_weights_desc desc = describe(TRD_FORMAT_Q4_0, 2, 64);
    desc.data = zeros;
    assert_ok(f, create(f, &desc));
    assert_spoils(format, (trd_format)99, "format 99");
    assert_spoils(inputs, 48, "q4_0 48 32");
    assert_spoils(outputs, -1, "-1");
    assert_spoils(data, NULL, "data");
    assert_spoils(transposed, true, "q4_0 transposed");
    assert_spoils(scales, zeros, "q4_0 scales");
    assert_spoils(code_book, zeros, "q4_0 code_book");

    desc.format = TRD_FORMAT_INT8;
    desc.scales = zeros;
    assert_ok(f, create(f, &desc));
    assert_spoils(scales, NULL, "int8 scales");
    assert_spoils(nested_scales, zeros, "int8 nested_scales");

    desc.format = TRD_FORMAT_NF4;
    assert_ok(f, create(f, &desc));
    assert_spoils(format, TRD_FORMAT_BLOCKWISE8, "blockwise8 code_book");
    assert_spoils(block_size, 16, "block_size 16");
    assert_spoils(block_size, 96, "block_size 96");
    assert_spoils(block_size, 8192, "block_size 8192");
    assert_spoils(nested_scales, zeros, "nested_code_book");
    assert_spoils(nested_offset, 0.5F, "nested_offset 0.5");

    desc.nested_scales = desc.nested_code_book = zeros;
    assert_ok(f, create(f, &desc));
    assert_spoils(nested_block_size, 0, "nested_block_size 0");
    assert_spoils(nested_offset, NAN, "nested_offset");
}

static void a_descriptor_from_before_formats_is_plain(void **state)
{
    fixture *f = *state;
    trd_weights_desc desc;
    memset(&desc, 0xFF, sizeof desc);
    trd_weights_desc_init(&desc,
                          TRD_SIZE_THROUGH(trd_weights_desc, borrow) + 1); // with its padding
    desc.type = TRD_F32;
    desc.data = (float[]){1, 2};
    desc.outputs = 1;
    desc.inputs = 2;
    assert_ok(f, create(f, &desc));
}

static void operators_refuse_weights_that_do_not_fit(void **state)
{
    fixture *f = *state;
    trd_gated_matmul_desc desc;
    trd_op_init(&desc.matmul.op, TRD_OP_GATED_MATMUL, sizeof desc);
    desc.matmul.x = FLOATS(2, 256);
    desc.matmul.out = FLOATS(2, 8);
    trd_weights_desc nf4 = describe(TRD_FORMAT_NF4, 8, 256);
    desc.up = desc.matmul.weights = random_weights(f, nf4, false);
    assert_refuses(matmul.x, FLOATS(2, 512), "512 256");
    assert_refuses(up, new_weights(f, TRD_F16, 8, 256, 1), "nf4 f16");
    assert_refuses(up, random_weights(f, describe(TRD_FORMAT_Q4_0, 8, 256), false), "nf4 q4_0");
    nf4.block_size = 128;
    assert_refuses(up, random_weights(f, nf4, false), "alike");
}

static void dequantizing_refuses_what_does_not_fit(void **state)
{
    fixture *f = *state;
    trd_dequantize_desc desc;
    trd_op_init(&desc.op, TRD_OP_DEQUANTIZE, sizeof desc);
    desc.weights = random_weights(f, describe(TRD_FORMAT_Q8_0, 8, 64), false);
    desc.out = FLOATS(8, 64);
    assert_refuses(weights, NULL, "weights");
    assert_refuses(out, FLOATS(64, 8), "out 64 8");
    assert_refuses(out, INTEGERS(8, 64), "out i32");
}

static uint64_t bytes_in_file(fixture *f, const trd_weights_desc *desc, bool nested)
{
    uint64_t size;
    assert_ok(f, trd_format_size(desc->format, desc->outputs, desc->inputs, &size, &f->error));
    if (desc->format == TRD_FORMAT_INT8)
        return size + 4 * (uint64_t)desc->outputs;
    if (!trd_has_block_size(desc->format))
        return size;
    uint64_t blocks = (uint64_t)(desc->outputs * desc->inputs / desc->block_size);
    return size + (nested ? blocks + blocks / 256 * 4 : blocks * 4);
}

static void weights_take_at_most_a_tenth_more_than_their_file(void **state)
{
    fixture *f = *state;
    for (trd_format format = 1; trd_format_name(format); format++) {
        int ways = trd_has_block_size(format) ? 16 : 1; // each block size, plain and nested
        for (int way = 0; way < ways; way++) {
            trd_weights_desc desc = describe(format, 256, 1536);
            desc.block_size = 32 << way / 2;
            uint64_t file = bytes_in_file(f, &desc, way % 2);
            assert_in_range(random_weights(f, desc, way % 2)->buffer->size, file, file * 11 / 10);
            release_memory(f);
        }
    }
}

static void assert_statistics(fixture *f, trd_format format, bool nested, float deviation)
{
    trd_weights_desc desc = describe(format, 256, 512);
    desc.nested_block_size = 32;
    assert_ok(f, trd_random_weights(&desc, nested, deviation, 7, &f->error));
    int64_t count = desc.outputs * desc.inputs;
    double sum = 0, squares = 0, largest = 0;
    for (int64_t i = 0; i < count; i++) {
        double weight = trd_reference_weight(&desc, i);
        sum += weight;
        squares += weight * weight;
        largest = fmax(largest, fabs(weight));
    }
    assert_float_equal(sum / (double)count / deviation, 0, 0.05);
    assert_float_equal(sqrt(squares / (double)count) / deviation, 1, 0.25);

    trd_weights *weights;
    assert_ok(f, trd_weights_create(f->device, &desc, &weights, &f->error));
    assert_in_range((uint64_t)(largest * weights->matrix.f16_scale), 1 << 11, 1 << 14);
    trd_weights_destroy(weights);
    trd_random_weights_release(&desc);
}

static void random_weights_have_their_deviation_and_a_scale_that_fits_f16(void **state)
{
    for (trd_format format = 1; trd_format_name(format); format++) {
        assert_statistics(*state, format, false, 0.02F);
        assert_statistics(*state, format, trd_has_block_size(format), 3000);
    }
}

// Q2_K is the smallest format: these are 0.7 GB, nearly all of it pages of zeros on the host.
static void the_last_of_2_to_the_31_weights_is_right(void **state)
{
    fixture *f = *state;
    enum { INPUTS = 4096, OUTPUTS = (1 << 19) + 1 };
    if (strcmp(f->device_name, "cpu") != 0 && !trd_device_get_info(f->device)->is_gpu)
        skip(); // the product would take minutes
    trd_weights_desc row = describe(TRD_FORMAT_Q2_K, 1, INPUTS), all = row;
    assert_ok(f, trd_random_weights(&row, false, 1, 0, &f->error));
    uint64_t row_bytes = bytes_in_file(f, &row, false);
    char *data = calloc(OUTPUTS, row_bytes);
    assert_non_null(data);
    memcpy(data + (OUTPUTS - 1) * row_bytes, row.data, row_bytes);
    all.data = data;
    all.outputs = OUTPUTS;
    trd_weights **weights = &f->weights[f->weights_count++];
    assert_ok(f, trd_weights_create(f->device, &all, weights, &f->error));
    free(data);

    static float expected[INPUTS], got[INPUTS];
    for (int64_t i = 0; i < INPUTS; i++)
        expected[i] = trd_reference_weight(&row, i);
    trd_random_weights_release(&row);
    trd_gather_desc gather;
    trd_op_init(&gather.op, TRD_OP_GATHER, sizeof gather);
    gather.weights = *weights;
    gather.ids = INTEGERS(1);
    gather.out = FLOATS(1, INPUTS);
    write_bytes(f, gather.ids, &(int32_t){OUTPUTS - 1});
    assert_ok(f, trd_launch(f->device, NULL, &gather.op, &f->error));
    read_tensor(f, gather.out, got);
    assert_memory_equal(got, expected, sizeof got);

    trd_matmul_desc product;
    trd_op_init(&product.op, TRD_OP_MATMUL, sizeof product);
    product.weights = *weights;
    product.x = FLOATS(INPUTS);
    product.out = FLOATS(OUTPUTS);
    fill_tensor(f, trd_tensor_slice(product.x, 0, INPUTS - 1, 1), 2);
    assert_ok(f, trd_launch(f->device, NULL, &product.op, &f->error));
    assert_holds(f, trd_tensor_slice(product.out, 0, OUTPUTS - 2, 2), 0, 2 * expected[INPUTS - 1]);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(formats_have_names_and_sizes),
        cmocka_unit_test(wrong_descriptors_are_refused),
        cmocka_unit_test(a_descriptor_from_before_formats_is_plain),
        cmocka_unit_test(operators_refuse_weights_that_do_not_fit),
        cmocka_unit_test(dequantizing_refuses_what_does_not_fit),
        cmocka_unit_test(weights_take_at_most_a_tenth_more_than_their_file),
        cmocka_unit_test(random_weights_have_their_deviation_and_a_scale_that_fits_f16),
        cmocka_unit_test(the_last_of_2_to_the_31_weights_is_right),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
