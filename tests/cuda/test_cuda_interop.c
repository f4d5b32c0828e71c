// An engine's own memory, stream and graph, on a real card.
#include "drivers/cuda/gpu.h"
#include "kernels/support.h"
#include "runtime/device.h"
#include "treadle/cuda.h"

#define assert_cuda(call) assert_int_equal(call, CUDA_SUCCESS)

static void launches_and_lists_are_captured_in_order(void **state)
{
    fixture *f = *state;
    const trd_cu_gpu *gpu = trd_cu_gpu_of(&f->device->backend);
    const trd_cu_api *cu = &gpu->cu;
    enum { COUNT = 1 << 20, DOUBLINGS = 4 };
    CUdeviceptr memory;
    CUstream stream;
    assert_cuda(cu->CtxPushCurrent(gpu->context));
    assert_cuda(cu->MemAlloc(&memory, COUNT * sizeof(float)));
    assert_cuda(cu->StreamCreate(&stream, CU_STREAM_NON_BLOCKING));

    trd_buffer *buffer;
    void *pointer = (void *)memory;
    assert_ok(f,
              trd_cuda_buffer_adopt(f->device, pointer, COUNT * sizeof(float), &buffer, &f->error));
    assert_ok(f, trd_cuda_set_stream(f->device, stream, &f->error));
    trd_tensor x = trd_tensor_of(buffer, 0, TRD_F32, 1, (int64_t[]){COUNT});
    fill_tensor(f, x, 1);

    // Even compiling goes on within the capture, in CUDA's strictest mode.
    assert_cuda(cu->StreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    trd_elementwise_desc square = elementwise(TRD_FUNCTION_MUL, x, x, x);
    trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, x, x, x);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (int i = 0; i < DOUBLINGS; i++)
        assert_ok(f, trd_record(commands, NULL, &doubling.op, &f->error));
    assert_ok(f, trd_launch(f->device, NULL, &square.op, &f->error));
    assert_ok(f, trd_cuda_encode(commands, &f->error));
    assert_fails(f, trd_device_wait(f->device, &f->error), TRD_INVALID, "capturing");
    CUgraph graph;
    CUgraphExec ready;
    assert_cuda(cu->StreamEndCapture(stream, &graph));
    trd_commands_destroy(commands);
    assert_all(f, x, 1);

    assert_cuda(cu->GraphInstantiateWithFlags(&ready, graph, 0));
    assert_cuda(cu->GraphLaunch(ready, stream));
    assert_cuda(cu->GraphLaunch(ready, stream));
    assert_all(f, x, 16 * 16 * 16);

    assert_ok(f, trd_cuda_set_stream(f->device, NULL, &f->error));
    trd_buffer_destroy(buffer);
    assert_cuda(cu->GraphExecDestroy(ready));
    assert_cuda(cu->GraphDestroy(graph));
    assert_cuda(cu->StreamDestroy(stream));
    assert_cuda(cu->MemFree(memory));
    CUcontext current;
    assert_cuda(cu->CtxPopCurrent(&current));
    assert_ptr_equal(current, gpu->context);
}

static void host_memory_is_not_adopted(void **state)
{
    fixture *f = *state;
    float values[4];
    trd_buffer *buffer;
    assert_fails(f, trd_cuda_buffer_adopt(f->device, values, sizeof values, &buffer, &f->error),
                 TRD_INVALID, "16 reach");
    assert_null(buffer);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(launches_and_lists_are_captured_in_order),
        cmocka_unit_test(host_memory_is_not_adopted),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
