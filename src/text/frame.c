#include "text/frame.h"

#include <inttypes.h>

#include "common/fail.h"

static int32_t *put_ids(int32_t *out, const int32_t *ids, size_t count)
{
    if (count > 0)
        memcpy(out, ids, count * sizeof *ids);
    return out + count;
}

trd_status trd_frame_apply(const trd_frame *frame, const trd_ids *text, uint64_t max_tokens,
                           trd_tokens *tokens, trd_error *error)
{
    size_t added = frame->before.count + frame->after.count;
    if (max_tokens && max_tokens < added)
        return TRD_FAIL(error, TRD_INVALID,
                        "a limit of %" PRIu64 " tokens leaves no room for the %zu special tokens "
                        "that frame every text",
                        max_tokens, added);
    size_t kept = max_tokens && max_tokens - added < text->count ? max_tokens - added : text->count;
    int32_t *ids = malloc((added + kept + 1) * sizeof *ids); // never 0 bytes, which may give NULL
    if (!ids)
        return TRD_NO_MEMORY(error);
    int32_t *out = put_ids(ids, frame->before.items, frame->before.count);
    out = put_ids(out, text->items, kept);
    put_ids(out, frame->after.items, frame->after.count);
    *tokens = (trd_tokens){.ids = ids, .count = added + kept, .uncut_count = added + text->count};
    return TRD_OK;
}

void trd_frame_free(trd_frame *frame)
{
    free(frame->before.items);
    free(frame->after.items);
}
