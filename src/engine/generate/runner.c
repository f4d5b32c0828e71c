// The buffers of steps, and recording their command lists.
#include "engine/generate/runner.h"

#include "common/fail.h"
#include "engine/generate/seen.h"
#include "engine/lists.h"

struct trd_runner {
    trd_device *device;
    const trd_model *model;
    const trd_cache *cache;
    trd_step_shape most;
    trd_buffer *inputs, *areas[TRD_AREAS], *logits;
    trd_seen seen;
    trd_lists lists;

    // For each lane.
    trd_buffer *blocks[TRD_STEPS_IN_FLIGHT];
    trd_commands *running[TRD_STEPS_IN_FLIGHT];
    size_t oldest; // the lane that finishes next
};

static size_t other(size_t lane)
{
    return 1 - lane;
}

static trd_tensor vector_at(trd_buffer *buffer, int64_t first, int64_t count)
{
    return trd_tensor_of(buffer, (uint64_t)first * sizeof(int32_t), TRD_I32, 1, &count);
}

static trd_tensor matrix_at(trd_buffer *buffer, int64_t first, int64_t rows, int64_t columns)
{
    return trd_tensor_of(buffer, (uint64_t)first * sizeof(int32_t), TRD_I32, 2,
                         (int64_t[]){rows, columns});
}

static trd_paged_forward forward_of(const trd_runner *runner, trd_step_shape shape)
{
    trd_block_layout at = trd_block_layout_of(shape);
    trd_buffer *inputs = runner->inputs;
    trd_paged_forward forward = {
        .cache = runner->cache,
        .tokens = shape.tokens,
        .ids = vector_at(inputs, 0, shape.tokens),
        .positions = vector_at(inputs, at.positions, shape.tokens),
        .slots = vector_at(inputs, at.slots, shape.tokens),
        .page_tables =
            matrix_at(inputs, at.tables, shape.sequences, shape.max_length / TRD_PAGE_SIZE),
        .kv_lengths = vector_at(inputs, at.lengths, shape.sequences),
        .max_length = shape.max_length,
        .logits = trd_tensor_of(runner->logits, 0, TRD_F32, 2,
                                (int64_t[]){shape.sequences, runner->model->config.vocabulary}),
    };
    memcpy(forward.areas, runner->areas, sizeof forward.areas);
    if (!shape.decodes) {
        forward.q_starts = vector_at(inputs, at.starts, shape.sequences + 1);
        forward.rows = vector_at(inputs, at.rows, shape.sequences);
    }
    return forward;
}

static trd_status record(const trd_runner *runner, trd_step_shape shape, size_t lane,
                         trd_commands *commands, trd_error *error)
{
    // Every layer reads the block, and should not reach across the bus for it.
    trd_block_layout at = trd_block_layout_of(shape);
    trd_elementwise_desc copy;
    trd_op_init(&copy.op, TRD_OP_ELEMENTWISE, sizeof copy);
    copy.a = vector_at(runner->blocks[lane], 0, at.count);
    copy.out = vector_at(runner->inputs, 0, at.count);
    TRD_TRY(trd_record(commands, NULL, &copy.op, error));

    trd_paged_forward forward = forward_of(runner, shape);
    TRD_TRY(trd_model_record_paged(runner->model, &forward, commands, error));

    trd_sample_desc sample;
    trd_op_init(&sample.op, TRD_OP_SAMPLE, sizeof sample);
    sample.logits = forward.logits;
    sample.settings = matrix_at(runner->inputs, at.settings, shape.sequences, TRD_SETTINGS_INTS);
    sample.seen = runner->seen.rows;
    sample.tokens = vector_at(runner->blocks[other(lane)], 0, shape.sequences);
    return trd_record(commands, NULL, &sample.op, error);
}

static trd_status find_list(trd_runner *runner, trd_step_shape shape, size_t lane,
                            trd_commands **commands, trd_error *error)
{
    trd_list_key key = {
        {shape.tokens, shape.sequences, shape.max_length, shape.decodes, (int64_t)lane}};
    if ((*commands = trd_lists_find(&runner->lists, key)))
        return TRD_OK;
    TRD_TRY(trd_commands_create(runner->device, commands, error));
    return trd_lists_keep(&runner->lists, key, *commands,
                          record(runner, shape, lane, *commands, error),
                          runner->running[other(lane)]);
}

// A row whose token is not wanted is greedy, which costs least, and marks nothing as seen.
static void write_settings(const trd_step *step, trd_step_shape shape, int32_t *block)
{
    int32_t *rows = block + trd_block_layout_of(shape).settings;
    for (int64_t i = 0; i < shape.sequences; i++) {
        trd_sample_settings settings = {.top_p = 1, .penalty = 1, .slot = -1};
        if (i < step->count && step->turns[i].samples) {
            const trd_turn *turn = &step->turns[i];
            const trd_completion *completion = trd_completion_of(turn->stream);
            settings = trd_completion_draw(completion, turn->first + turn->count);
        }
        memcpy(rows + i * TRD_SETTINGS_INTS, &settings, sizeof settings);
    }
}

trd_status trd_runner_start(trd_runner *runner, const trd_step *step, trd_error *error)
{
    if (!step->chained)
        runner->oldest = 0; // so only the shapes that decode are recorded for both lanes
    size_t lane = step->chained ? other(runner->oldest) : runner->oldest;
    trd_step_shape shape = trd_step_shape_of(step, trd_lists_granule(runner->device), runner->most);
    trd_commands *commands;
    TRD_TRY(find_list(runner, shape, lane, &commands, error));

    int32_t *block = trd_buffer_host(runner->blocks[lane]);
    trd_block_write(step, shape, block);
    TRD_TRY(trd_seen_assign(&runner->seen, step, error));
    write_settings(step, shape, block);
    TRD_TRY(trd_commands_submit(commands, error));
    runner->running[lane] = commands;
    return TRD_OK;
}

trd_status trd_runner_finish(trd_runner *runner, const int32_t **tokens, trd_error *error)
{
    size_t lane = runner->oldest;
    trd_commands *commands = runner->running[lane];
    runner->running[lane] = NULL;
    runner->oldest = other(lane);
    *tokens = trd_buffer_host(runner->blocks[other(lane)]);
    return trd_commands_wait(commands, error);
}

void trd_runner_abandon(trd_runner *runner)
{
    trd_device_wait(runner->device, NULL);
    memset(runner->running, 0, sizeof runner->running);
}

static uint64_t block_size(trd_step_shape most)
{
    return (uint64_t)trd_block_layout_of(most).count * sizeof(int32_t);
}

static uint64_t logits_size(const trd_config *config, trd_step_shape most)
{
    return (uint64_t)(most.sequences * config->vocabulary) * sizeof(float);
}

uint64_t trd_runner_size(const trd_config *config, trd_type precision, trd_step_shape most)
{
    trd_model bare = {.config = *config, .precision = precision};
    uint64_t size = block_size(most) + logits_size(config, most);
    for (trd_area area = 0; area < TRD_AREAS; area++)
        size += (uint64_t)most.tokens * trd_model_area_size(&bare, area);
    return size;
}

static trd_status allocate(trd_runner *runner, trd_error *error)
{
    trd_device *device = runner->device;
    trd_step_shape most = runner->most;
    const trd_config *config = &runner->model->config;
    for (size_t lane = 0; lane < TRD_STEPS_IN_FLIGHT; lane++)
        TRD_TRY(trd_buffer_create(device, block_size(most), TRD_MEMORY_HOST, &runner->blocks[lane],
                                  error));
    TRD_TRY(trd_buffer_create(device, block_size(most), TRD_MEMORY_DEVICE, &runner->inputs, error));
    for (trd_area area = 0; area < TRD_AREAS; area++)
        TRD_TRY(trd_buffer_create(device,
                                  (uint64_t)most.tokens * trd_model_area_size(runner->model, area),
                                  TRD_MEMORY_DEVICE, &runner->areas[area], error));
    TRD_TRY(trd_buffer_create(device, logits_size(config, most), TRD_MEMORY_DEVICE, &runner->logits,
                              error));
    return trd_seen_init(&runner->seen, device, most.sequences, config->vocabulary, error);
}

trd_status trd_runner_create(trd_device *device, const trd_model *model, const trd_cache *cache,
                             trd_step_shape most, trd_runner **runner, trd_error *error)
{
    trd_runner *made = *runner = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    made->device = device;
    made->model = model;
    made->cache = cache;
    made->most = most;
    trd_status status = allocate(made, error);
    if (status != TRD_OK) {
        trd_runner_destroy(made);
        *runner = NULL;
    }
    return status;
}

void trd_runner_destroy(trd_runner *runner)
{
    if (!runner)
        return;
    trd_lists_clear(&runner->lists);
    for (size_t lane = 0; lane < TRD_STEPS_IN_FLIGHT; lane++)
        trd_buffer_destroy(runner->blocks[lane]);
    for (trd_area area = 0; area < TRD_AREAS; area++)
        trd_buffer_destroy(runner->areas[area]);
    trd_buffer_destroy(runner->inputs);
    trd_buffer_destroy(runner->logits);
    trd_seen_release(&runner->seen);
    free(runner);
}
