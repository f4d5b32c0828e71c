// What the kernels that attend share: the group's work, and where its heads and results lie. A tile
// has TILE_M rows, and takes TILE_K keys in a step.
#include "kernels/attention/params.h"

STORED_PARAMS(trd_attention_params);
#define p stored.block

#include "kernels/attention/batch.glsl"
#include "kernels/attention/partials.glsl"
#ifdef SELF_SUFFICIENT
#include "kernels/attention/own_schedule.glsl"
#endif

const bool SPLIT_CACHE = layout_kind == TRD_LAYOUT_SPLIT;

trd_work work;

// False for a group with nothing to do.
bool find_work()
{
    trd_batch batch = known_batch();
    batch.tile_rows = TILE_M;
    batch.step_keys = TILE_K;
#ifdef SELF_SUFFICIENT
    if (ragged != 0 && (batch.duties & TRD_SCHEDULES) != 0)
        work = schedule_own_work(batch);
    else
#endif
        work = trd_find_work(batch, group_index());
    return work.rows != 0;
}

#define query_of(row) trd_query_of(p.batch, work, row)
#define head_of(row) trd_head_of(p.batch, work, row)
#define row_address(tensor, row) trd_row_address(p.batch, work, tensor, row)

// Where a row's results go: among the partial ones, or straight to the caller.
uint64_t result_address(uint row)
{
    return work.is_partial ? trd_partial_address(p.partials, work.partial + row, value_width)
                           : row_address(p.result, row);
}

// What turns a row's weighted sums of values into its results.
float result_factor(float total, float scale)
{
    return total == 0 ? 0 : scale * p.v_scale / total;
}

void store_result(uint64_t address, uint column, vec4 quad)
{
    if (column < value_width && work.is_partial)
        partial_results(address, column) = quad;
    else if (column < value_width)
        store(dense_row(address, value_width, out_type, QUADS), column, quad);
}

// `total` is the sum of the row's weights, each of which is exp(score - top).
void store_totals(uint row, float top, float total)
{
    top = total == 0 ? -INFINITY : top;
    if (work.is_partial)
        partial_totals(result_address(row)) = vec2(top, total);
    else if (with_lse != 0)
        store_one(row_address(p.lse, row), TRD_F32, total == 0 ? top : top + log(total));
}
