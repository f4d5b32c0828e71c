// An engine's own memory, stream and graph, on a real card.
#include <pthread.h>
#include <stdatomic.h>

#include "common/symbols.h"
#include "drivers/cuda/gpu.h"
#include "kernels/support.h"
#include "runtime/device.h"
#include "treadle/cuda.h"

#define assert_cuda(call) assert_int_equal(call, CUDA_SUCCESS)

// What an engine calls, and Treadle does not.
typedef struct engine_api {
    __typeof__(cuStreamBeginCapture) *begin_capture;
    __typeof__(cuStreamEndCapture) *end_capture;
    CUresult (*synchronize)(void);
} engine_api;

static engine_api open_engine_api(void)
{
    engine_api api;
    const trd_symbol symbols[] = {{"cuStreamBeginCapture_v2", &api.begin_capture},
                                  {"cuStreamEndCapture", &api.end_capture},
                                  {"cuCtxSynchronize", &api.synchronize}};
    assert_true(
        trd_load_symbols((const char *[]){"libcuda.so.1", NULL}, symbols, TRD_COUNT(symbols)));
    return api;
}

static void launches_and_lists_are_captured_in_order(void **state)
{
    fixture *f = *state;
    const trd_cu_gpu *gpu = trd_cu_gpu_of(&f->device->backend);
    const trd_cu_api *cu = &gpu->cu;
    engine_api engine = open_engine_api();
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
    assert_cuda(engine.begin_capture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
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
    assert_cuda(engine.end_capture(stream, &graph));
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

typedef struct bystander {
    const trd_cu_gpu *gpu;
    engine_api engine;
    atomic_bool done;
    CUresult result;
} bystander;

static void *keep_synchronizing(void *argument)
{
    bystander *other = argument;
    other->result = other->gpu->cu.CtxPushCurrent(other->gpu->context);
    while (other->result == CUDA_SUCCESS && !other->done)
        other->result = other->engine.synchronize();
    return NULL;
}

static void another_thread_may_synchronize_while_a_list_is_made(void **state)
{
    fixture *f = *state;
    trd_buffer **buffer = &f->buffers[f->buffer_count++];
    assert_ok(f, trd_buffer_create(f->device, 16, TRD_MEMORY_DEVICE, buffer, &f->error));
    trd_tensor x = trd_tensor_of(*buffer, 0, TRD_F32, 1, (int64_t[]){4});
    fill_tensor(f, x, 1);
    trd_elementwise_desc square = elementwise(TRD_FUNCTION_MUL, x, x, x);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (int i = 0; i < 1000; i++)
        assert_ok(f, trd_record(commands, NULL, &square.op, &f->error));

    bystander other = {trd_cu_gpu_of(&f->device->backend), .engine = open_engine_api()};
    pthread_t thread;
    assert_int_equal(pthread_create(&thread, NULL, keep_synchronizing, &other), 0);
    trd_status status = trd_commands_submit(commands, &f->error);
    other.done = true;
    pthread_join(thread, NULL);
    assert_ok(f, status);
    assert_cuda(other.result);
    trd_commands_destroy(commands);
    assert_all(f, x, 1);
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
        cmocka_unit_test(another_thread_may_synchronize_while_a_list_is_made),
        cmocka_unit_test(host_memory_is_not_adopted),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
