// Handing out the rows of seen tokens.
#include "engine/generate/seen.h"

#include "common/fail.h"
#include "common/numbers.h"

enum { WORD_BITS = 32 };

trd_status trd_seen_init(trd_seen *seen, trd_device *device, int64_t slots, int64_t vocabulary,
                         trd_error *error)
{
    int64_t words = trd_ceil_div(vocabulary, WORD_BITS);
    *seen = (trd_seen){
        .rows = trd_tensor_of(NULL, 0, TRD_I32, 2, (int64_t[]){slots, words}),
        .owners = calloc((size_t)slots, sizeof *seen->owners),
        .in_step = calloc((size_t)slots, sizeof *seen->in_step),
        .bits = calloc((size_t)words, sizeof *seen->bits),
    };
    if (!seen->owners || !seen->in_step || !seen->bits)
        return TRD_NO_MEMORY(error);
    return trd_buffer_create(device, (uint64_t)(slots * words) * sizeof *seen->bits,
                             TRD_MEMORY_DEVICE, &seen->rows.buffer, error);
}

void trd_seen_release(trd_seen *seen)
{
    trd_buffer_destroy(seen->rows.buffer);
    free(seen->owners);
    free(seen->in_step);
    free(seen->bits);
}

static bool has_row(const trd_seen *seen, const trd_completion *completion)
{
    int32_t slot = completion->settings.slot;
    return slot >= 0 && seen->owners[slot] == completion->event.request;
}

static trd_status fill(trd_seen *seen, int32_t slot, const trd_stream *stream, trd_error *error)
{
    size_t size = (size_t)seen->rows.shape[1] * sizeof *seen->bits;
    memset(seen->bits, 0, size);
    for (size_t i = 0; i < stream->tokens.count; i++) {
        int32_t token = stream->tokens.items[i];
        seen->bits[token / WORD_BITS] |= 1U << token % WORD_BITS;
    }
    return trd_buffer_write(seen->rows.buffer, (uint64_t)slot * size, seen->bits, size, error);
}

trd_status trd_seen_assign(trd_seen *seen, const trd_step *step, trd_error *error)
{
    const trd_turn *end = step->turns + step->count;
    memset(seen->in_step, 0, (size_t)seen->rows.shape[0] * sizeof *seen->in_step);
    for (const trd_turn *turn = step->turns; turn < end; turn++)
        if (has_row(seen, trd_completion_of(turn->stream)))
            seen->in_step[trd_completion_of(turn->stream)->settings.slot] = true;
    int32_t slot = 0;
    for (const trd_turn *turn = step->turns; turn < end; turn++) {
        trd_completion *completion = trd_completion_of(turn->stream);
        if (!turn->samples || completion->settings.penalty == 1 || has_row(seen, completion))
            continue;
        while (seen->in_step[slot])
            slot++;
        completion->settings.slot = slot;
        seen->owners[slot] = completion->event.request;
        TRD_TRY(fill(seen, slot++, turn->stream, error));
    }
    return TRD_OK;
}
