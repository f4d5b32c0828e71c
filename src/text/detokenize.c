// The public functions that turn a whole list of ids into text.
#include "common/sized.h"
#include "common/utf8_check.h"
#include "text/detokenizer.h"
#include "text/pipeline.h"

// Collects the bytes of the byte tokens from `*at` on, and steps past them.
static bool take_run(const trd_detokenizer *stream, const int32_t *ids, size_t count, size_t *at,
                     trd_bytes *run)
{
    const trd_decoder *decoder = &stream->tokenizer->decoder;
    for (run->count = 0; *at < count; ++*at) {
        trd_span token;
        if (!trd_decoder_find(decoder, ids[*at], stream->keep_special, &token))
            continue;
        int byte = trd_decoder_byte(decoder, token);
        if (byte == TRD_NO_BYTE)
            break;
        if (!TRD_PUSH(*run, (char)byte))
            return false;
    }
    return true;
}

// In the package, one bad byte turns a whole run of byte tokens into U+FFFD. A stream cannot know
// that in time, so the runs are looked at here.
static bool decode(trd_detokenizer *stream, const int32_t *ids, size_t count, trd_bytes *text)
{
    trd_bytes run = {0};
    bool fine = true;
    for (size_t at = 0, end = 0; fine && at < count; at = end) {
        fine = take_run(stream, ids, count, &end, &run);
        if (trd_utf8_valid_length(run.items, run.count) < run.count) {
            for (size_t i = 0; i < run.count; i++)
                fine &= trd_bytes_append(text, trd_span_of_string(TRD_REPLACEMENT));
            stream->started = true;
            stream->strippable = 0;
            continue;
        }
        for (end += end < count; at < end; at++)
            fine &= trd_detokenizer_feed(stream, ids[at], text);
    }
    free(run.items);
    return fine && trd_detokenizer_finish(stream, text) && TRD_PUSH(*text, '\0');
}

void trd_detokenize_desc_init(trd_detokenize_desc *desc, size_t size)
{
    static const trd_detokenize_desc defaults = {.skip_special_tokens = true};
    trd_sized_init(desc, size, &defaults, sizeof defaults);
}

trd_status trd_detokenize(const trd_tokenizer *tokenizer, const int32_t *ids, size_t count,
                          const trd_detokenize_desc *desc, trd_text *text, trd_error *error)
{
    TRD_REQUIRE(text, error);
    *text = (trd_text){0};
    TRD_REQUIRE(tokenizer, error);
    if (count > 0)
        TRD_REQUIRE(ids, error);
    trd_detokenize_desc ours;
    trd_detokenize_desc_init(&ours, sizeof ours);
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours,
                               TRD_SIZE_THROUGH(trd_detokenize_desc, skip_special_tokens), desc,
                               error));
    trd_detokenizer stream;
    TRD_TRY(trd_detokenizer_begin(&stream, tokenizer, NULL, 0, error));
    stream.keep_special = !ours.skip_special_tokens;
    trd_bytes bytes = {0};
    if (!decode(&stream, ids, count, &bytes)) {
        free(bytes.items);
        return TRD_NO_MEMORY(error);
    }
    *text = (trd_text){bytes.items, bytes.count - 1};
    return TRD_OK;
}

void trd_text_free(trd_text *text)
{
    if (!text)
        return;
    free(text->bytes);
    *text = (trd_text){0};
}
