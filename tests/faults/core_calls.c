// Uses of libtreadle: buffers, plans, command lists, weights and the check.
#include <string.h>

#include "calls.h"
#include "treadle/check.h"
#include "treadle/cpu.h"
#include "treadle/operators.h"

enum { ROWS = 3, INPUTS = 256, OUTPUTS = 8, SHARED_BYTES = 256 << 10 };

static trd_tensor matrix(trd_buffer *buffer, int64_t columns)
{
    return trd_tensor_of(buffer, 0, TRD_F32, 2, (int64_t[]){ROWS, columns});
}

// Makes buffers[0], with numbers in it, and buffers[1], for results.
static trd_status make_buffers(scene *s)
{
    float x[ROWS * INPUTS];
    for (size_t i = 0; i < TRD_COUNT(x); i++)
        x[i] = (float)(i % 13) / 8;
    TRD_TRY(open_device(s));
    PERSIST(s, trd_buffer_create(s->device, SHARED_BYTES, TRD_MEMORY_DEVICE, &s->buffers[0],
                                 &s->error));
    PERSIST(s, trd_buffer_create(s->device, sizeof x, TRD_MEMORY_HOST, &s->buffers[1], &s->error));
    PERSIST(s, trd_buffer_write(s->buffers[0], 0, x, sizeof x, &s->error));
    return TRD_OK;
}

static trd_status print_buffer(scene *s, const char *name, size_t index, trd_buffer *buffer)
{
    float values[ROWS * OUTPUTS];
    PERSIST(s, trd_buffer_read(buffer, 0, values, sizeof values, &s->error));
    print_values(name, index, values, TRD_COUNT(values));
    return TRD_OK;
}

// Each run doubles the numbers, so one too many or too few shows.
static trd_status run_list(scene *s, const trd_op *doubling, size_t round)
{
    double seconds;
    PERSIST(s, trd_record(s->commands, round ? NULL : s->plan, doubling, &s->error));
    PERSIST(s, trd_commands_submit(s->commands, &s->error));
    PERSIST(s, trd_commands_seconds(s->commands, &seconds, &s->error));
    return print_buffer(s, "list", round, s->buffers[0]);
}

trd_status use_lists(scene *s)
{
    TRD_TRY(make_buffers(s));
    trd_elementwise_desc add;
    trd_op_init(&add.op, TRD_OP_ELEMENTWISE, sizeof add);
    add.function = TRD_FUNCTION_ADD;
    add.a = add.b = add.out = matrix(s->buffers[0], INPUTS);
    PERSIST(s, trd_plan_create(s->device, &add.op, &s->plan, &s->error));
    PERSIST(s, trd_launch(s->device, s->plan, &add.op, &s->error));
    PERSIST(s, trd_device_wait(s->device, &s->error));

    trd_profile_start(s->device);
    PERSIST(s, trd_commands_create(s->device, &s->commands, &s->error));
    for (size_t round = 0; round < 2; round++)
        TRD_TRY(run_list(s, &add.op, round));

    static float own[4];
    if (strcmp(s->device_name, "cpu") == 0)
        PERSIST(s, trd_cpu_buffer_adopt(s->device, own, sizeof own, &s->buffers[2], &s->error));
    return TRD_OK;
}

static trd_status create_weights(scene *s, trd_format format)
{
    static const float plain[OUTPUTS * INPUTS] = {1, 2, 3, [INPUTS] = 4};
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.outputs = OUTPUTS;
    desc.inputs = INPUTS;
    desc.format = format;
    if (format == TRD_FORMAT_PLAIN) {
        desc.type = TRD_F32;
        desc.stored_type = TRD_F16;
        desc.data = plain;
        return trd_weights_create(s->device, &desc, &s->weights, &s->error);
    }
    TRD_TRY(trd_random_weights(&desc, format == TRD_FORMAT_NF4, 1, format, &s->error));
    trd_status status = trd_weights_create(s->device, &desc, &s->weights, &s->error);
    trd_random_weights_release(&desc);
    return status;
}

// The subject is the name of a format.
trd_status use_weights(scene *s)
{
    TRD_TRY(make_buffers(s));
    trd_format format = 0;
    while (trd_format_name(format) && strcmp(trd_format_name(format), s->subject) != 0)
        format++;
    PERSIST(s, create_weights(s, format));
    trd_matmul_desc product;
    trd_op_init(&product.op, TRD_OP_MATMUL, sizeof product);
    product.x = matrix(s->buffers[0], INPUTS);
    product.weights = s->weights;
    product.out = matrix(s->buffers[1], OUTPUTS);
    product.quantize_x = true;
    PERSIST(s, trd_launch(s->device, NULL, &product.op, &s->error));
    return print_buffer(s, s->subject, 0, s->buffers[1]);
}

static void print_report(const trd_check_report *report, void *context)
{
    (void)context;
    printf("%s %s: %u passed, %u failed\n", report->op, report->variant, report->passed,
           report->failed);
}

// The subject is an operator.
trd_status use_check(scene *s)
{
    TRD_TRY(open_device(s));
    trd_check_desc desc;
    trd_check_desc_init(&desc, sizeof desc);
    desc.quick = true;
    desc.op = s->subject;
    desc.variant = "default";
    desc.limit = 1;
    PERSIST(s, trd_check(s->device, &desc, print_report, NULL, &s->error));
    return TRD_OK;
}
