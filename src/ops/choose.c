#include "ops/choose.h"

const trd_variant *trd_variant_for(const trd_operator *operation, const trd_caps *caps,
                                   size_t index)
{
    for (const trd_variant_table *const *table = operation->tables; *table; table++) {
        if (!((*table)->rows[0].needs & caps->features & TRD_BACK_ENDS))
            continue;
        if (index < (*table)->count)
            return &(*table)->rows[index];
        index -= (*table)->count;
    }
    return NULL;
}

trd_tile trd_tile_on(const trd_variant *variant, const trd_caps *caps)
{
    trd_tile tile = variant->tile;
    if (tile.parts_m) {
        tile.m = tile.m * caps->matrix_size / 16;
        tile.n = tile.n * caps->matrix_size / 16;
        tile.k = tile.k * caps->matrix_size / 16;
        tile.threads = tile.parts_m * tile.parts_n * tile.parts_k * caps->subgroup_size;
    }
    return tile;
}

const char *trd_variant_missing(const trd_variant *variant, const trd_caps *caps)
{
    if (variant->code && variant->code->size == 0)
        return "this build left it out, as its shader compiler was too old";
    if (variant->needs & ~caps->features)
        return "the device lacks a feature that it needs";
    if (trd_tile_on(variant, caps).threads > caps->max_threads)
        return "the device's groups are too small for it";
    return NULL;
}

const char *trd_variant_declines(const trd_operator *operation, const trd_variant *variant,
                                 const trd_job *job, const trd_caps *caps)
{
    const char *missing = trd_variant_missing(variant, caps);
    if (missing)
        return missing;
    uint32_t unmet = variant->expects & ~job->properties;
    if (unmet & TRD_QUADS)
        return "it needs rows of whole, aligned groups of four elements";
    if (unmet)
        return operation->properties[__builtin_ctz(unmet) - 1];
    trd_tile tile = trd_tile_on(variant, caps);
    if (variant->shared_bytes &&
        variant->shared_bytes(&tile, job->arguments.constants, caps) > caps->shared_bytes)
        return "it needs more shared memory than the device has";
    return NULL;
}

static int64_t count_tiles(const trd_job *job, const trd_tile *tile)
{
    int64_t across = tile->n ? trd_ceil_div(job->n, tile->n) : job->n > 0;
    return job->repeats * trd_ceil_div(job->m, tile->m) * across;
}

// Measured on an H100: joining the shares of a tile takes this long, so each needs a few steps.
enum { JOINING_NANOSECONDS = 2000, LEAST_STEPS = 6 };

// The groups that are to share each tile, unless the operator splits its sums itself. Clusters of
// more than two groups cannot fill every unit.
static int64_t count_shares(const trd_variant *variant, const trd_job *job, const trd_caps *caps)
{
    if (!variant->cluster || variant->groups_per_unit || !variant->tile.k ||
        !(caps->features & TRD_HAS_SM90))
        return 1;
    int64_t tiles = trd_max(count_tiles(job, &variant->tile), 1);
    int64_t room = trd_max(trd_min(caps->units / tiles, 2), caps->units * 7 / 8 / tiles);
    int64_t most = trd_min(variant->cluster, job->k / variant->tile.k / LEAST_STEPS);
    return trd_max(trd_min(room, most), 1);
}

// Nanoseconds, roughly. The units take groups in waves, so a tile too large for the job leaves some
// idle, and one group's steps follow each other however idle the device is.
static double estimate(const trd_variant *variant, const trd_job *job, const trd_caps *caps)
{
    trd_tile tile = trd_tile_on(variant, caps);
    int64_t rows = tile.m, columns = tile.n ? tile.n : job->n;
    if (variant->host) { // a GPU pays for the whole of a tile at the edge, but a CPU does not
        rows = trd_min(rows, trd_round_up(job->m, trd_max(variant->least_rows, 1)));
        columns = trd_min(columns, job->n);
    }
    int64_t tiles = count_tiles(job, &tile);
    double waves =
        job->divisible ? (double)tiles / caps->units : (double)trd_ceil_div(tiles, caps->units);
    // A CPU's threads do not keep pace, so the last to finish holds the others up for part of a
    // tile.
    if (variant->host && caps->units > 1 && job->m > tile.m)
        waves += 0.5;
    int64_t steps = tile.k ? trd_ceil_div(job->k, tile.k) : 1;
    double work = (double)rows * (double)columns * (double)trd_max(job->k, 1);
    double time = waves * work / variant->speed + (double)steps * variant->delay;
    int64_t shares = count_shares(variant, job, caps);
    if (shares > 1)
        time = time / (double)shares + JOINING_NANOSECONDS;
    return variant->edge_cost && job->m % tile.m ? time * variant->edge_cost : time;
}

static trd_status find_forced(const trd_operator *operation, const trd_job *job,
                              const trd_caps *caps, const char *name, const trd_variant **chosen,
                              trd_error *error)
{
    for (size_t i = 0; (*chosen = trd_variant_for(operation, caps, i)); i++) {
        if (strcmp((*chosen)->name, name) != 0)
            continue;
        const char *reason = trd_variant_declines(operation, *chosen, job, caps);
        return reason ? TRD_FAIL(error, TRD_UNSUPPORTED, "variant %s declines: %s", name, reason)
                      : TRD_OK;
    }
    return TRD_FAIL(error, TRD_INVALID, "there is no variant \"%s\" on this back end", name);
}

trd_status trd_choose(const trd_operator *operation, const trd_job *job, const trd_caps *caps,
                      const char *forced, const trd_variant **chosen, trd_error *error)
{
    if (forced)
        return find_forced(operation, job, caps, forced, chosen, error);

    *chosen = NULL;
    double best = 0;
    const char *reason = "it has none";
    const trd_variant *variant;
    for (size_t i = 0; (variant = trd_variant_for(operation, caps, i)); i++) {
        if ((reason = trd_variant_declines(operation, variant, job, caps)))
            continue;
        double time = estimate(variant, job, caps);
        if (!*chosen || time < best) {
            *chosen = variant;
            best = time;
        }
    }
    if (!*chosen)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "no kernel variant serves this call on this device; of the last, %s",
                        reason);
    return TRD_OK;
}

void trd_lower(const trd_operator *operation, const trd_variant *variant, const trd_job *job,
               const trd_caps *caps, uint64_t scratch, trd_passes *passes)
{
    trd_tile tile = trd_tile_on(variant, caps);
    passes->count = 1;
    passes->scratch_size = 0;
    passes->uses_scratch = false;
    passes->items[0] = (trd_pass){
        .variant = variant,
        .tile = tile,
        .groups = count_tiles(job, &tile),
        .work = (double)job->repeats * (double)job->m * (double)job->n * (double)job->k,
        .shares = (uint32_t)count_shares(variant, job, caps),
        .arguments = job->arguments,
    };
    if (operation->lower)
        operation->lower(job, caps, scratch, passes);
    for (trd_pass *pass = passes->items; pass < passes->items + passes->count; pass++) {
        const trd_variant *own = pass->variant;
        if (own->adjust)
            own->adjust(pass, caps);
        if (own->shared_bytes)
            pass->shared_bytes = own->shared_bytes(&pass->tile, pass->arguments.constants, caps);
    }
}
