// The kernel library in one page: a tiny classifier, softmax(x W'), on the fastest device there is.
//
//     $ build/examples/classify
//     point 0: 0.665 0.245 0.090
//     point 1: 0.016 0.117 0.867
#include <stdio.h>
#include <stdlib.h>

#include <treadle/treadle.h>

enum { POINTS = 2, FEATURES = 4, CLASSES = 3 };

static const float points[POINTS][FEATURES] = {{2, 1, 0, 0}, {0, 2, 1, 3}};
static const float layer[CLASSES][FEATURES] = {{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 1}};

static trd_error error;

static void must(trd_status status)
{
    if (status != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

int main(void)
{
    trd_device *device;
    must(trd_device_open(NULL, &device, &error));

    // Weights are handed over once, and the device lays them out as it likes.
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.type = TRD_F32;
    desc.data = layer;
    desc.outputs = CLASSES;
    desc.inputs = FEATURES;
    trd_weights *weights;
    must(trd_weights_create(device, &desc, &weights, &error));

    // Tensors are views of a buffer. This one holds the points, and after them their scores.
    float result[POINTS][CLASSES];
    trd_buffer *buffer;
    must(trd_buffer_create(device, sizeof points + sizeof result, TRD_MEMORY_DEVICE, &buffer,
                           &error));
    must(trd_buffer_write(buffer, 0, points, sizeof points, &error));
    trd_tensor x = trd_tensor_of(buffer, 0, TRD_F32, 2, (int64_t[]){POINTS, FEATURES});
    trd_tensor scores =
        trd_tensor_of(buffer, sizeof points, TRD_F32, 2, (int64_t[]){POINTS, CLASSES});

    // An operator is a descriptor: start from its defaults, set what you need, and launch it.
    trd_matmul_desc matmul;
    trd_op_init(&matmul.op, TRD_OP_MATMUL, sizeof matmul);
    matmul.x = x;
    matmul.weights = weights;
    matmul.out = scores;
    must(trd_launch(device, NULL, &matmul.op, &error));

    trd_softmax_desc softmax;
    trd_op_init(&softmax.op, TRD_OP_SOFTMAX, sizeof softmax);
    softmax.x = softmax.out = scores;
    must(trd_launch(device, NULL, &softmax.op, &error));

    // Reading waits for the work before it.
    must(trd_buffer_read(buffer, scores.offset, result, sizeof result, &error));
    for (int i = 0; i < POINTS; i++)
        printf("point %d: %.3f %.3f %.3f\n", i, result[i][0], result[i][1], result[i][2]);

    trd_buffer_destroy(buffer);
    trd_weights_destroy(weights);
    trd_device_close(device);
    return EXIT_SUCCESS;
}
