// Writing dispatches into a command buffer.
#include "common/numbers.h"
#include "drivers/vulkan/gpu.h"

static void barrier(const trd_vk_gpu *gpu, VkCommandBuffer commands, VkPipelineStageFlags before,
                    VkAccessFlags written, VkPipelineStageFlags after, VkAccessFlags accessed)
{
    VkMemoryBarrier memory = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, written, accessed};
    gpu->vk.CmdPipelineBarrier(commands, before, after, 0, 1, &memory, 0, NULL, 0, NULL);
}

void trd_vk_full_barrier(const trd_vk_gpu *gpu, VkCommandBuffer commands)
{
    barrier(gpu, commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_ACCESS_MEMORY_WRITE_BIT,
            VK_PIPELINE_STAGE_ALL_COMMANDS_BIT | VK_PIPELINE_STAGE_HOST_BIT,
            VK_ACCESS_MEMORY_READ_BIT | VK_ACCESS_MEMORY_WRITE_BIT | VK_ACCESS_HOST_READ_BIT);
}

// The blocks travel inside the command buffer and are copied to device memory when it runs, so that
// kernels read them at full speed and recording touches no memory in use. A kernel may also count
// in its block, which is fresh for each run.
static void upload_params(const trd_vk_encoder *encoder, const trd_dispatch *dispatches,
                          size_t count)
{
    const trd_vk_gpu *gpu = encoder->gpu;
    uint64_t offset = trd_vk_offset_of(encoder->params) + encoder->params_offset;
    for (size_t i = 0; i < count;) {
        unsigned char gathered[16384];
        size_t size = 0;
        for (; i < count && size + TRD_MAX_PARAMS <= sizeof gathered; i++) {
            if (trd_is_pushed(&dispatches[i]))
                continue;
            memcpy(gathered + size, dispatches[i].params, dispatches[i].params_size);
            size += dispatches[i].params_size;
        }
        if (size)
            gpu->vk.CmdUpdateBuffer(encoder->commands, trd_vk_buffer_of(encoder->params), offset,
                                    size, gathered);
        offset += size;
    }
    barrier(gpu, encoder->commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_ACCESS_TRANSFER_WRITE_BIT,
            VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT,
            VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
}

static void encode_one(trd_vk_encoder *encoder, const trd_dispatch *dispatch)
{
    const trd_vk_gpu *gpu = encoder->gpu;
    unsigned char push[TRD_PUSH_BYTES] = {0};
    if (trd_is_pushed(dispatch)) {
        memcpy(push + TRD_PUSH_PARAMS_AT, dispatch->params, dispatch->params_size);
    } else {
        uint64_t address = encoder->params->address + encoder->params_offset;
        memcpy(push + TRD_PUSH_PARAMS_AT, &address, sizeof address);
        encoder->params_offset += dispatch->params_size;
    }
    gpu->vk.CmdBindPipeline(encoder->commands, VK_PIPELINE_BIND_POINT_COMPUTE,
                            dispatch->pipeline->handle);

    uint32_t most = gpu->survey.properties.limits.maxComputeWorkGroupCount[0]; // may be 65,535
    for (uint32_t done = 0, groups; done < dispatch->groups; done += groups) {
        uint32_t first = dispatch->first_group + done;
        groups = (uint32_t)trd_min(dispatch->groups - done, most);
        memcpy(push, &first, sizeof first);
        gpu->vk.CmdPushConstants(encoder->commands, gpu->layout, VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                 sizeof push, push);
        gpu->vk.CmdDispatch(encoder->commands, groups, 1, 1);
    }
}

void trd_vk_encode(trd_vk_encoder *encoder, const trd_dispatch *dispatches, size_t count)
{
    const VkPipelineStageFlags compute = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    if (trd_stored_size(dispatches, count))
        upload_params(encoder, dispatches, count);
    for (size_t i = 0; i < count; i++) {
        if (i > 0 && dispatches[i].barrier)
            barrier(encoder->gpu, encoder->commands, compute, VK_ACCESS_SHADER_WRITE_BIT, compute,
                    VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT);
        encode_one(encoder, &dispatches[i]);
        if (encoder->times)
            encoder->gpu->vk.CmdWriteTimestamp(encoder->commands,
                                               VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, encoder->times,
                                               encoder->next_time++);
    }
}
