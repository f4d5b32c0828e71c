// Drawing a token from each row of logits.
#include "kernels/sample/params.h"
#include "kernels/tables.h"
#include "ops/operator.h"
#include "ops/views.h"

enum {
    MAX_VOCABULARY = TRD_BINS * TRD_CHUNK,
    SETTINGS_WORDS = sizeof(trd_sample_settings) / sizeof(int32_t),
    MOST_SWEEPS = 10, // over a row, in a draw
};

_Static_assert(sizeof(trd_sample_rules) == sizeof(trd_sample_settings), "they lie alike");

static trd_status check(const trd_sample_desc *desc, trd_door *door)
{
    TRD_TRY(trd_door_tensor(door, "logits", &desc->logits, 2, TRD_ONLY_F32 | TRD_DENSE_ROWS));
    int64_t rows = desc->logits.shape[0], vocabulary = desc->logits.shape[1];
    if (vocabulary < 1 || vocabulary > MAX_VOCABULARY)
        return TRD_FAIL(door->error, vocabulary ? TRD_UNSUPPORTED : TRD_INVALID,
                        "logits is %s, and a vocabulary must have 1 to %d tokens",
                        TRD_SHAPE(&desc->logits), MAX_VOCABULARY);
    TRD_TRY(trd_door_shaped(door, "settings", &desc->settings, 2, (int64_t[]){rows, SETTINGS_WORDS},
                            TRD_INDICES));
    if (rows > 1 && desc->settings.strides[0] != SETTINGS_WORDS)
        return TRD_REFUSE(door,
                          "settings has a stride of %" PRId64 " between rows, which must be %d",
                          desc->settings.strides[0], SETTINGS_WORDS);
    TRD_TRY(trd_door_shaped(door, "seen", &desc->seen, 2,
                            (int64_t[]){desc->seen.shape[0], trd_ceil_div(vocabulary, 32)},
                            TRD_INDICES | TRD_WRITES | TRD_OPTIONAL));
    return trd_door_vector(door, "tokens", &desc->tokens, rows, TRD_INTEGERS | TRD_WRITES);
}

static trd_status describe(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_sample_desc *desc = descriptor;
    TRD_TRY(check(desc, door));
    trd_sample_params params = {
        .logits = trd_address(&desc->logits),
        .settings = trd_address(&desc->settings),
        .seen = trd_address(&desc->seen),
        .tokens = trd_address(&desc->tokens),
        .logits_stride = trd_byte_stride(&desc->logits, 0),
        .seen_stride = trd_byte_stride(&desc->seen, 0),
        .vocabulary = (uint32_t)desc->logits.shape[1],
        .chunks = (uint32_t)trd_ceil_div(desc->logits.shape[1], TRD_CHUNK),
        .slots = desc->seen.type == TRD_NONE ? 0 : (uint32_t)desc->seen.shape[0],
    };
    job->m = desc->logits.shape[0];
    job->n = params.vocabulary;
    job->k = MOST_SWEEPS;
    memcpy(job->arguments.params, &params, sizeof params);
    job->arguments.params_size = sizeof params;
    return TRD_OK;
}

// Puts the scan before the draw, with the scratch between them.
static void lower(const trd_job *job, const trd_caps *caps, uint64_t scratch, trd_passes *passes)
{
    (void)caps;
    trd_sample_params params;
    memcpy(&params, job->arguments.params, sizeof params);
    uint64_t chunks = (uint64_t)job->m * params.chunks;
    params.scores = scratch;
    params.summaries = scratch + chunks * TRD_CHUNK * sizeof(float);
    passes->scratch_size = params.summaries - scratch + chunks * sizeof(trd_chunk_summary);
    passes->uses_scratch = chunks > 0;

    trd_pass *scan = &passes->items[0], *draw = &passes->items[1];
    *draw = *scan;
    memcpy(draw->arguments.params, &params, sizeof params);
    const trd_variant *prelude = draw->variant->prelude;
    *scan = trd_pass_of(prelude, job->m * trd_ceil_div(job->n, prelude->tile.n),
                        (double)(job->m * job->n));
    scan->arguments = draw->arguments;
    passes->count = 2;
}

const trd_operator trd_sample_operator = {
    .kind = TRD_OP_SAMPLE,
    .name = "sample",
    .defaults = &(const trd_sample_desc){.op = {0}},
    .size = sizeof(trd_sample_desc),
    .first_size = sizeof(trd_sample_desc),
    .tables = trd_sample_tables,
    .describe = describe,
    .lower = lower,
};
