#include "common/fail.h"
#include "native.h"
#include "runtime/device.h"
#include "treadle/cuda.h"

typedef struct buffers {
    trd_buffer operands[TRD_PYTHON_MAX_OPERANDS], scratch;
} buffers;

// The public functions that adopt memory ask the driver about it, which takes half a microsecond
// for each tensor. PyTorch has already said where this is.
static trd_buffer borrowed(const trd_python_call *call, void *data, uint64_t size)
{
    return (trd_buffer){
        .backend = &call->device->backend,
        .size = data ? size : 0, // so that a tensor with no memory is refused
        .memory = call->on_cuda ? TRD_MEMORY_DEVICE : TRD_MEMORY_HOST,
        .adopted = true,
        .address = (uintptr_t)data,
        .host = call->on_cuda ? NULL : data,
    };
}

// Points the descriptor into `held`, for one use.
static void bind(const trd_python_call *call, const trd_python_memory *memory, buffers *held)
{
    for (uint32_t i = 0; i < call->count; i++) {
        trd_tensor *tensor = (trd_tensor *)((char *)call->op + call->places[i]);
        // The array's own library has made sure that the view lies within its memory.
        held->operands[i] = borrowed(call, memory->operands[i], INT64_MAX);
        tensor->buffer = &held->operands[i];
    }
    held->scratch = borrowed(call, memory->scratch, trd_plan_scratch_size(call->plan));
    call->op->scratch = memory->scratch ? &held->scratch : NULL;
}

trd_status trd_python_plan(trd_python_call *call, const trd_python_memory *memory, trd_error *error)
{
    buffers held;
    bind(call, memory, &held);
    return trd_plan_create(call->device, call->op, &call->plan, error);
}

trd_status trd_python_launch(const trd_python_call *call, const trd_python_memory *memory,
                             trd_error *error)
{
    if (call->on_cuda)
        TRD_TRY(trd_cuda_set_stream(call->device, memory->stream, error));
    buffers held;
    bind(call, memory, &held);
    TRD_TRY(trd_launch(call->device, call->plan, call->op, error));
    return call->on_cuda ? TRD_OK : trd_device_wait(call->device, error);
}
