// The buffers of forward passes, and recording their command lists.
#include "engine/passes.h"

#include "common/fail.h"
#include "common/numbers.h"
#include "engine/lists.h"

typedef enum route { IDS_TO_ROWS, IDS_TO_STATES, EMBEDDINGS_TO_STATES } route;

// All that a command list fixes.
typedef struct key {
    trd_shape shape;
    size_t lane;
    route route;
} key;

// A buffer that is replaced by a larger one on demand.
typedef struct room {
    trd_buffer *buffer;
    uint64_t size;
} room;

typedef struct lane_state {
    room inputs, rows;
    trd_commands *running; // NULL once it is known to have finished
} lane_state;

struct trd_passes {
    trd_device *device;
    const trd_model *model;
    trd_poolings poolings;
    int64_t granule;
    room inputs, areas[TRD_AREAS];
    lane_state lanes[TRD_LANES];
    trd_lists lists;
};

static trd_status settle(lane_state *lane, trd_error *error)
{
    trd_commands *running = lane->running;
    lane->running = NULL;
    return running ? trd_commands_wait(running, error) : TRD_OK;
}

// Makes room for `count` items. Lists hold the old buffer's address, so growing forgets them all;
// to make that rare, the count is rounded up to a power of two while that wastes little.
static trd_status reserve(trd_passes *passes, room *place, trd_memory memory, int64_t count,
                          uint64_t item_size, trd_error *error)
{
    enum { LEAST = 128, LARGEST_STEP = 2048 };
    if ((uint64_t)count * item_size <= place->size)
        return TRD_OK;
    for (size_t i = 0; i < TRD_LANES; i++)
        TRD_TRY(settle(&passes->lanes[i], error));
    trd_lists_clear(&passes->lists);
    trd_buffer_destroy(place->buffer);
    *place = (room){0};

    int64_t step = LEAST;
    while (step < trd_min(count, LARGEST_STEP))
        step *= 2;
    uint64_t size = (uint64_t)trd_round_up(count, step) * item_size;
    TRD_TRY(trd_buffer_create(passes->device, size, memory, &place->buffer, error));
    place->size = size;
    return TRD_OK;
}

static int64_t row_width(const trd_passes *passes)
{
    return passes->poolings.count * passes->model->config.hidden;
}

static trd_status reserve_all(trd_passes *passes, key pass, trd_error *error)
{
    lane_state *lane = &passes->lanes[pass.lane];
    int64_t inputs = trd_input_layout_of(pass.shape).count;
    for (trd_area area = 0; area < TRD_AREAS; area++)
        TRD_TRY(reserve(passes, &passes->areas[area], TRD_MEMORY_DEVICE, pass.shape.tokens,
                        trd_model_area_size(passes->model, area), error));
    TRD_TRY(reserve(passes, &passes->inputs, TRD_MEMORY_DEVICE, inputs, sizeof(int32_t), error));
    TRD_TRY(reserve(passes, &lane->inputs, TRD_MEMORY_HOST, inputs, sizeof(int32_t), error));
    return reserve(passes, &lane->rows, TRD_MEMORY_HOST, pass.shape.sequences,
                   (uint64_t)row_width(passes) * sizeof(float), error);
}

static trd_status record(const trd_passes *passes, key pass, trd_commands *commands,
                         trd_error *error)
{
    const lane_state *lane = &passes->lanes[pass.lane];
    trd_shape shape = pass.shape;
    trd_input_layout layout = trd_input_layout_of(shape);

    // Every layer reads the positions and starts, and should not reach across the bus for them.
    trd_elementwise_desc copy;
    trd_op_init(&copy.op, TRD_OP_ELEMENTWISE, sizeof copy);
    copy.a = trd_tensor_of(lane->inputs.buffer, 0, TRD_I32, 1, &layout.count);
    copy.out = trd_tensor_of(passes->inputs.buffer, 0, TRD_I32, 1, &layout.count);
    TRD_TRY(trd_record(commands, NULL, &copy.op, error));

    trd_forward forward = {
        .tokens = shape.tokens,
        .positions = trd_tensor_slice(copy.out, 0, layout.positions, shape.tokens),
        .starts = trd_tensor_slice(copy.out, 0, layout.starts, shape.sequences + 1),
        .skip = trd_tensor_slice(copy.out, 0, layout.skip, shape.sequences),
        .poolings = passes->poolings,
    };
    for (trd_area area = 0; area < TRD_AREAS; area++)
        forward.areas[area] = passes->areas[area].buffer;
    if (pass.route != EMBEDDINGS_TO_STATES)
        forward.ids = trd_tensor_slice(copy.out, 0, layout.ids, shape.tokens);
    if (pass.route == IDS_TO_ROWS)
        forward.pooled = trd_tensor_of(lane->rows.buffer, 0, TRD_F32, 2,
                                       (int64_t[]){shape.sequences, row_width(passes)});
    return trd_model_record(passes->model, &forward, commands, error);
}

static trd_status find_list(trd_passes *passes, key pass, trd_commands **commands, trd_error *error)
{
    trd_list_key name = {{pass.shape.tokens, pass.shape.sequences, (int64_t)pass.lane, pass.route}};
    if ((*commands = trd_lists_find(&passes->lists, name)))
        return TRD_OK;
    TRD_TRY(trd_commands_create(passes->device, commands, error));
    return trd_lists_keep(&passes->lists, name, *commands, record(passes, pass, *commands, error),
                          passes->lanes[1 - pass.lane].running);
}

static uint64_t states_size(const trd_passes *passes, const trd_batch *batch)
{
    return batch->ids.count * trd_model_area_size(passes->model, TRD_AREA_HIDDEN);
}

static trd_status start(trd_passes *passes, size_t index, route way, const trd_batch *batch,
                        const float *embeddings, trd_error *error)
{
    lane_state *lane = &passes->lanes[index];
    key pass = {trd_batch_bucket(batch, passes->granule), index, way};
    TRD_TRY(settle(lane, error)); // a call that failed may have left it running
    trd_status status = reserve_all(passes, pass, error);
    if (status != TRD_OK && error)
        trd_error_set(error, status, "working memory for %zu tokens: %s", batch->ids.count,
                      error->message);
    TRD_TRY(status);

    trd_commands *commands;
    TRD_TRY(find_list(passes, pass, &commands, error));
    trd_batch_write(batch, pass.shape, trd_buffer_host(lane->inputs.buffer));
    if (embeddings)
        TRD_TRY(trd_buffer_write(passes->areas[TRD_AREA_HIDDEN].buffer, 0, embeddings,
                                 states_size(passes, batch), error));
    TRD_TRY(trd_commands_submit(commands, error));
    lane->running = commands;
    return TRD_OK;
}

trd_status trd_passes_create(trd_device *device, const trd_model *model, trd_poolings poolings,
                             trd_passes **passes, trd_error *error)
{
    trd_passes *made = *passes = calloc(1, sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    made->device = device;
    made->model = model;
    made->poolings = poolings;
    made->granule = trd_lists_granule(device);
    return TRD_OK;
}

void trd_passes_destroy(trd_passes *passes)
{
    if (!passes)
        return;
    trd_lists_clear(&passes->lists);
    for (size_t i = 0; i < TRD_LANES; i++) {
        trd_buffer_destroy(passes->lanes[i].inputs.buffer);
        trd_buffer_destroy(passes->lanes[i].rows.buffer);
    }
    for (trd_area area = 0; area < TRD_AREAS; area++)
        trd_buffer_destroy(passes->areas[area].buffer);
    trd_buffer_destroy(passes->inputs.buffer);
    free(passes);
}

trd_status trd_passes_start(trd_passes *passes, size_t lane, const trd_batch *batch,
                            trd_error *error)
{
    return start(passes, lane, IDS_TO_ROWS, batch, NULL, error);
}

trd_status trd_passes_finish(trd_passes *passes, size_t lane, const float **rows, trd_error *error)
{
    *rows = trd_buffer_host(passes->lanes[lane].rows.buffer);
    return settle(&passes->lanes[lane], error);
}

trd_status trd_passes_states(trd_passes *passes, const trd_batch *batch, const float *embeddings,
                             float *states, trd_error *error)
{
    route way = embeddings ? EMBEDDINGS_TO_STATES : IDS_TO_STATES;
    TRD_TRY(start(passes, 0, way, batch, embeddings, error));
    TRD_TRY(settle(&passes->lanes[0], error));
    return trd_buffer_read(passes->areas[TRD_AREA_HIDDEN].buffer, 0, states,
                           states_size(passes, batch), error);
}
