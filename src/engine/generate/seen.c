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
        .bits = calloc((size_t)words, sizeof *seen->bits),
    };
    if (!seen->owners || !seen->bits)
        return TRD_NO_MEMORY(error);
    return trd_buffer_create(device, (uint64_t)(slots * words) * sizeof *seen->bits,
                             TRD_MEMORY_DEVICE, &seen->rows.buffer, error);
}

void trd_seen_release(trd_seen *seen)
{
    trd_buffer_destroy(seen->rows.buffer);
    free(seen->owners);
    free(seen->bits);
}

static bool has_turn(const trd_step *step, uint64_t request)
{
    for (int64_t i = 0; i < step->count; i++)
        if (trd_completion_of(step->turns[i].stream)->event.request == request)
            return true;
    return false;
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

trd_status trd_seen_slot(trd_seen *seen, const trd_step *step, const trd_completion *completion,
                         int32_t *slot, trd_error *error)
{
    for (*slot = 0; *slot < seen->rows.shape[0]; ++*slot)
        if (seen->owners[*slot] == completion->event.request)
            return TRD_OK;
    for (*slot = 0; has_turn(step, seen->owners[*slot]);)
        ++*slot;
    seen->owners[*slot] = completion->event.request;
    return fill(seen, *slot, &completion->stream, error);
}
