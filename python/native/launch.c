#include "common/fail.h"
#include "native.h"
#include "treadle/cpu.h"
#include "treadle/cuda.h"

static trd_buffer **buffer_of(const trd_python_call *call, uint32_t operand)
{
    return &((trd_tensor *)((char *)call->op + call->places[operand]))->buffer;
}

static trd_status adopt(const trd_python_call *call, void *data, uint64_t size, trd_buffer **buffer,
                        trd_error *error)
{
    return call->on_cuda ? trd_cuda_buffer_adopt(call->device, data, size, buffer, error)
                         : trd_cpu_buffer_adopt(call->device, data, size, buffer, error);
}

static trd_status bind(const trd_python_call *call, const trd_python_memory *memory,
                       trd_error *error)
{
    for (uint32_t i = 0; i < call->count; i++)
        TRD_TRY(adopt(call, memory->operands[i], call->spans[i], buffer_of(call, i), error));
    if (!memory->scratch)
        return TRD_OK;
    return adopt(call, memory->scratch, trd_plan_scratch_size(call->plan), &call->op->scratch,
                 error);
}

static void release(trd_buffer **buffer)
{
    trd_buffer_destroy(*buffer);
    *buffer = NULL;
}

static void unbind(const trd_python_call *call)
{
    for (uint32_t i = 0; i < call->count; i++)
        release(buffer_of(call, i));
    release(&call->op->scratch);
}

trd_status trd_python_plan(trd_python_call *call, const trd_python_memory *memory, trd_error *error)
{
    trd_status status = bind(call, memory, error);
    if (status == TRD_OK)
        status = trd_plan_create(call->device, call->op, &call->plan, error);
    unbind(call);
    return status;
}

static trd_status launch(const trd_python_call *call, const trd_python_memory *memory,
                         trd_error *error)
{
    if (call->on_cuda)
        TRD_TRY(trd_cuda_set_stream(call->device, memory->stream, error));
    TRD_TRY(bind(call, memory, error));
    TRD_TRY(trd_launch(call->device, call->plan, call->op, error));
    return call->on_cuda ? TRD_OK : trd_device_wait(call->device, error);
}

trd_status trd_python_launch(const trd_python_call *call, const trd_python_memory *memory,
                             trd_error *error)
{
    trd_status status = launch(call, memory, error);
    unbind(call);
    return status;
}
