// The fixture and assertions of the kernel library's tests.
#include "support.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { SKIPPED = 77 };

void release_memory(fixture *f)
{
    while (f->buffer_count)
        trd_buffer_destroy(f->buffers[--f->buffer_count]);
    while (f->weights_count)
        trd_weights_destroy(f->weights[--f->weights_count]);
}

static int tear_down(void **state)
{
    release_memory(*state);
    return 0;
}

int run_on_device(int argc, char **argv, const struct CMUnitTest *tests, size_t count)
{
    fixture f = {.device_name = argc > 1 ? argv[1] : "cpu"};
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = f.device_name;
    if (trd_device_open(&desc, &f.device, &f.error) != TRD_OK) {
        fprintf(stderr, "%s\n", f.error.message);
        return argc > 1 && f.error.status == TRD_UNSUPPORTED ? SKIPPED : 1;
    }
    struct CMUnitTest *bound = test_calloc(count, sizeof *bound);
    for (size_t i = 0; i < count; i++) {
        bound[i] = tests[i];
        bound[i].initial_state = &f;
        bound[i].teardown_func = tear_down;
    }
    int failed = _cmocka_run_group_tests(f.device_name, bound, count, NULL, NULL);
    test_free(bound);
    trd_device_close(f.device);
    return failed != 0;
}

trd_buffer *new_buffer(fixture *f, uint64_t size, trd_memory memory)
{
    assert_true(f->buffer_count < TRD_COUNT(f->buffers));
    assert_ok(f,
              trd_buffer_create(f->device, size, memory, &f->buffers[f->buffer_count], &f->error));
    return f->buffers[f->buffer_count++];
}

static size_t count_of(trd_tensor tensor)
{
    size_t count = 1;
    for (int axis = 0; axis < tensor.rank; axis++)
        count *= (size_t)tensor.shape[axis];
    return count;
}

static size_t size_of(trd_tensor tensor)
{
    return count_of(tensor) * trd_type_size(tensor.type);
}

void write_bytes(fixture *f, trd_tensor tensor, const void *bytes)
{
    assert_ok(f, trd_buffer_write(tensor.buffer, tensor.offset, bytes, size_of(tensor), &f->error));
}

void read_bytes(fixture *f, trd_tensor tensor, void *bytes)
{
    assert_ok(f, trd_buffer_read(tensor.buffer, tensor.offset, bytes, size_of(tensor), &f->error));
}

static float *repeat(float value, size_t count)
{
    float *values = test_calloc(count, sizeof *values);
    for (size_t i = 0; i < count; i++)
        values[i] = value;
    return values;
}

trd_tensor new_tensor(fixture *f, trd_type type, int32_t rank, const int64_t *shape)
{
    trd_tensor tensor = trd_tensor_of(NULL, 0, type, rank, shape);
    tensor.buffer = new_buffer(f, size_of(tensor), TRD_MEMORY_DEVICE);
    void *zeros = test_calloc(size_of(tensor), 1);
    write_bytes(f, tensor, zeros);
    test_free(zeros);
    return tensor;
}

trd_weights *new_weights(fixture *f, trd_type type, int64_t outputs, int64_t inputs, float value)
{
    float *values = repeat(value, (size_t)(outputs * inputs));
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.type = TRD_F32;
    desc.data = values;
    desc.outputs = outputs;
    desc.inputs = inputs;
    desc.stored_type = type;
    assert_true(f->weights_count < TRD_COUNT(f->weights));
    assert_ok(f, trd_weights_create(f->device, &desc, &f->weights[f->weights_count], &f->error));
    test_free(values);
    return f->weights[f->weights_count++];
}

void write_tensor(fixture *f, trd_tensor tensor, const float *values)
{
    size_t count = count_of(tensor);
    void *bytes = test_malloc(size_of(tensor));
    if (tensor.type == TRD_I32)
        for (size_t i = 0; i < count; i++)
            ((int32_t *)bytes)[i] = (int32_t)values[i];
    else
        assert_ok(f, trd_convert(bytes, tensor.type, values, TRD_F32, count, &f->error));
    write_bytes(f, tensor, bytes);
    test_free(bytes);
}

void fill_tensor(fixture *f, trd_tensor tensor, float value)
{
    float *values = repeat(value, count_of(tensor));
    write_tensor(f, tensor, values);
    test_free(values);
}

void read_tensor(fixture *f, trd_tensor tensor, float *values)
{
    size_t count = count_of(tensor);
    void *bytes = test_malloc(size_of(tensor));
    read_bytes(f, tensor, bytes);
    assert_ok(f, trd_convert(values, TRD_F32, bytes, tensor.type, count, &f->error));
    test_free(bytes);
}

trd_elementwise_desc elementwise(trd_function function, trd_tensor out, trd_tensor a, trd_tensor b)
{
    trd_elementwise_desc desc;
    trd_op_init(&desc.op, TRD_OP_ELEMENTWISE, sizeof desc);
    desc.function = function;
    desc.out = out;
    desc.a = a;
    desc.b = b;
    return desc;
}

static bool mentions(const char *message, const char *word, size_t length)
{
    for (const char *at = message; *at; at++) {
        if (strncmp(at, word, length) != 0)
            continue;
        bool inside =
            (at > message && isdigit((unsigned char)at[-1])) || isdigit((unsigned char)at[length]);
        if (!isdigit((unsigned char)word[0]) || !inside)
            return true;
    }
    return false;
}

void assert_status_at(trd_status got, trd_error *error, trd_status status, const char *words,
                      const char *file, int line)
{
    if (got != status || (got != TRD_OK && (error->status != got || !error->message[0]))) {
        print_error("expected \"%s\" but got \"%s\": %s\n", trd_status_name(status),
                    trd_status_name(got), got == TRD_OK ? "" : error->message);
        _fail(file, line);
    }
    for (const char *word = words; *word; word += strspn(word, " ")) {
        size_t length = strcspn(word, " ");
        if (!mentions(error->message, word, length)) {
            print_error("\"%s\" does not mention %.*s\n", error->message, (int)length, word);
            _fail(file, line);
        }
        word += length;
    }
    *error = (trd_error){0}; // so that the next failure must write its own
}

void assert_holds_at(fixture *f, trd_tensor tensor, const float *values, size_t count,
                     const char *file, int line)
{
    assert_true(count == 1 || count == count_of(tensor));
    float *got = repeat(NAN, count_of(tensor));
    read_tensor(f, tensor, got);
    for (size_t i = 0; i < count_of(tensor); i++) {
        float expected = values[i % count];
        if (!(fabsf(got[i] - expected) <= 1e-5F * fabsf(expected))) {
            print_error("element %zu is %.9g, not %.9g\n", i, got[i], expected);
            _fail(file, line);
        }
    }
    test_free(got);
}
