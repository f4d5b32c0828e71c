// Bucketing and laying out a step's inputs.
#include "engine/generate/block.h"

#include "common/numbers.h"
#include "engine/batch.h"

enum {
    // Up to about this many rows, a product takes longer for each, so padding would cost.
    MOST_EXACT_ROWS = 8,
    // Attention divides its keys by max_length, so a short context must not be given a long one.
    LEAST_MAX_LENGTH = 256,
    // A cache line, so the device's writes to the ids share none with the host's to the rest.
    ALIGNMENT = 128 / sizeof(int32_t),
};

trd_step_shape trd_step_shape_of(const trd_step *step, int64_t granule, trd_step_shape most)
{
    int64_t max_length = LEAST_MAX_LENGTH;
    for (const trd_turn *turn = step->turns; turn < step->turns + step->count; turn++)
        while (max_length < turn->first + turn->count)
            max_length *= 2;
    bool decodes = step->tokens == step->count;
    trd_shape bucket = trd_shape_bucket((trd_shape){step->tokens, step->count},
                                        step->tokens <= MOST_EXACT_ROWS ? 1 : granule);
    int64_t tokens = trd_min(bucket.tokens, decodes ? most.sequences : most.tokens);
    return (trd_step_shape){
        .tokens = tokens,
        .sequences = decodes ? tokens : trd_min(trd_min(bucket.sequences, most.sequences), tokens),
        .max_length = trd_min(max_length, most.max_length),
        .decodes = decodes,
    };
}

trd_block_layout trd_block_layout_of(trd_step_shape shape)
{
    int64_t per_token = trd_round_up(shape.tokens, ALIGNMENT);
    int64_t per_sequence = trd_round_up(shape.sequences + 1, ALIGNMENT);
    trd_block_layout at = {.positions = per_token};
    at.slots = at.positions + per_token;
    at.lengths = at.slots + per_token;
    at.starts = at.lengths + per_sequence;
    at.rows = at.starts + per_sequence;
    at.settings = at.rows + per_sequence;
    at.tables = at.settings + trd_round_up(shape.sequences * TRD_SETTINGS_INTS, ALIGNMENT);
    at.count =
        at.tables + trd_round_up(shape.sequences * (shape.max_length / TRD_PAGE_SIZE), ALIGNMENT);
    return at;
}

void trd_block_write(const trd_step *step, trd_step_shape shape, int32_t *block)
{
    trd_block_layout at = trd_block_layout_of(shape);
    int32_t token = 0;
    block[at.starts] = 0;
    for (int64_t i = 0; i < shape.sequences; i++) {
        trd_turn turn = i < step->count ? step->turns[i] : (trd_turn){0};
        int32_t length = (int32_t)(turn.first + turn.count);
        for (int32_t position = (int32_t)turn.first; position < length; position++, token++) {
            int32_t page = turn.stream->pages.items[position / TRD_PAGE_SIZE];
            if (!step->chained)
                block[token] = turn.stream->tokens.items[position];
            block[at.positions + token] = position;
            block[at.slots + token] = page * TRD_PAGE_SIZE + position % TRD_PAGE_SIZE;
        }
        if (turn.stream)
            memcpy(block + at.tables + i * (shape.max_length / TRD_PAGE_SIZE),
                   turn.stream->pages.items,
                   (size_t)trd_ceil_div(length, TRD_PAGE_SIZE) * sizeof *block);
        block[at.lengths + i] = length;
        block[at.starts + i + 1] = token;
        block[at.rows + i] = token - 1;
    }
    for (; token < shape.tokens; token++) {
        if (!step->chained)
            block[token] = 0;
        block[at.positions + token] = 0;
        block[at.slots + token] = -1;
    }
}
