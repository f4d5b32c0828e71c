// A token's spelling becomes bytes by the decoder's rule, and bytes become characters in put_byte.
// The functions that put write to room that was reserved for the whole token.
#include "text/detokenizer.h"

#include "common/fail.h"
#include "common/numbers.h"
#include "text/pipeline.h"

// A byte of a spelling gives at most 4 bytes of text. What is held, and a space, add under 16.
enum { MOST_GROWTH = 4, MOST_EXTRA = 16 };

static void put_text(trd_detokenizer *stream, trd_span span, trd_bytes *text)
{
    for (; span.start < span.end && stream->strippable > 0; span.start++) {
        stream->strippable = *span.start == ' ' ? stream->strippable - 1 : 0;
        if (*span.start != ' ')
            break;
    }
    trd_span_copy(text->items + text->count, span);
    text->count += trd_span_length(span);
}

// The package replaces the start of a character as a whole, but byte tokens one by one.
static void give_up_held(trd_detokenizer *stream, trd_bytes *text)
{
    int count =
        stream->tokenizer->decoder.byte_tokens ? stream->held_count : stream->held_count > 0;
    for (int i = 0; i < count; i++)
        put_text(stream, trd_span_of_string(TRD_REPLACEMENT), text);
    stream->held_count = 0;
}

// The bytes in the character that `first` starts, or 0 if it starts none.
static int character_size(unsigned char first)
{
    return first < 0x80   ? 1
           : first < 0xC2 ? 0
           : first < 0xE0 ? 2
           : first < 0xF0 ? 3
                          : 4 * (first < 0xF5);
}

// A second byte's range rules out overlong forms, surrogates and what is past U+10FFFF.
static bool continues_held(const trd_detokenizer *stream, unsigned char byte)
{
    unsigned char first = stream->held_count == 1 ? stream->held[0] : 0;
    return byte >= (first == 0xE0   ? 0xA0
                    : first == 0xF0 ? 0x90
                                    : 0x80) &&
           byte <= (first == 0xED   ? 0x9F
                    : first == 0xF4 ? 0x8F
                                    : 0xBF);
}

static void put_byte(trd_detokenizer *stream, unsigned char byte, trd_bytes *text)
{
    if (!continues_held(stream, byte))
        give_up_held(stream, text);
    stream->held[stream->held_count++] = byte;
    int size = character_size(stream->held[0]);
    if (size == 0) {
        give_up_held(stream, text);
    } else if (size == stream->held_count) {
        put_text(stream, trd_span_of((const char *)stream->held, (size_t)size), text);
        stream->held_count = 0;
    }
}

// A spelling with a character that stands for no byte, as an added token's may have, is plain text.
static void put_byte_level(trd_detokenizer *stream, trd_span token, trd_bytes *text)
{
    bool spelled = true;
    for (const char *at = token.start; at < token.end;)
        spelled &= trd_byte_of_character(trd_utf8_next(&at)) != TRD_NO_BYTE;
    while (token.start < token.end) {
        int byte = spelled ? trd_byte_of_character(trd_utf8_next(&token.start)) : *token.start++;
        put_byte(stream, (unsigned char)byte, text);
    }
}

static void put_piece(trd_detokenizer *stream, trd_span token, trd_bytes *text)
{
    const trd_decoder *decoder = &stream->tokenizer->decoder;
    int byte = trd_decoder_byte(decoder, token);
    if (byte != TRD_NO_BYTE) {
        put_byte(stream, (unsigned char)byte, text);
        return;
    }
    give_up_held(stream, text);
    while (token.start < token.end) {
        uint32_t code = trd_utf8_next(&token.start);
        if (code == decoder->mark && decoder->drop_first_marks && !stream->started)
            continue;
        char bytes[TRD_LONGEST_CHARACTER];
        const char *end = trd_utf8_put(bytes, code == decoder->mark ? decoder->unmarked : code);
        put_text(stream, (trd_span){bytes, end}, text);
    }
}

// Replaces each `from` in the text past `start`. `to` is no longer.
static void shorten(trd_bytes *text, size_t start, const char *from, const char *to)
{
    char *out = text->items + start;
    for (trd_span rest = {out, text->items + text->count}; rest.start < rest.end;) {
        bool found = trd_span_take(&rest, trd_span_of_string(from));
        if (found)
            out = trd_span_copy(out, trd_span_of_string(to));
        else
            *out++ = *rest.start++;
    }
    text->count = (size_t)(out - text->items);
}

static void put_word(trd_detokenizer *stream, trd_span token, trd_bytes *text)
{
    static const char *const clean_ups[][2] = {
        {" .", "."},   {" ?", "?"},     {" !", "!"},    {" ,", ","},
        {" ' ", "'"},  {" n't", "n't"}, {" 'm", "'m"},  {" do not", " don't"},
        {" 's", "'s"}, {" 've", "'ve"}, {" 're", "'re"}};
    const trd_decoder *decoder = &stream->tokenizer->decoder;
    trd_span prefix = trd_span_of(decoder->continuation.items, decoder->continuation.count);
    size_t start = text->count;
    if (stream->started && !trd_span_take(&token, prefix))
        put_text(stream, trd_span_of_string(" "), text);
    put_text(stream, token, text);
    for (size_t i = 0; decoder->clean_up && i < TRD_COUNT(clean_ups); i++)
        shorten(text, start, clean_ups[i][0], clean_ups[i][1]);
}

bool trd_detokenizer_feed(trd_detokenizer *stream, int32_t id, trd_bytes *text)
{
    trd_span token;
    if (!trd_decoder_find(&stream->tokenizer->decoder, id, stream->keep_special, &token))
        return true;
    if (!TRD_RESERVE(*text, MOST_GROWTH * trd_span_length(token) + MOST_EXTRA) || !text->items)
        return false;
    switch (stream->tokenizer->decoder.kind) {
    case TRD_DECODE_BYTE_LEVEL: put_byte_level(stream, token, text); break;
    case TRD_DECODE_WORDPIECE: put_word(stream, token, text); break;
    case TRD_DECODE_PIECES: put_piece(stream, token, text); break;
    case TRD_DECODE_SPACED:
        put_text(stream, trd_span_of(" ", stream->started), text);
        put_text(stream, token, text);
    }
    stream->started = true;
    return true;
}

bool trd_detokenizer_finish(trd_detokenizer *stream, trd_bytes *text)
{
    if (!TRD_RESERVE(*text, MOST_EXTRA) || !text->items)
        return false;
    give_up_held(stream, text);
    return true;
}

trd_status trd_detokenizer_begin(trd_detokenizer *stream, const trd_tokenizer *tokenizer,
                                 const int32_t *prompt, size_t count, trd_error *error)
{
    const trd_decoder *decoder = &tokenizer->decoder;
    *stream = (trd_detokenizer){.tokenizer = tokenizer, .strippable = decoder->leading_spaces};
    if (decoder->status != TRD_OK)
        return TRD_FAIL(error, decoder->status, "the tokenizer cannot turn ids into text: %s",
                        decoder->failure.message);
    trd_bytes unwanted = {0};
    bool fed = true;
    for (size_t i = 0; fed && i < count; i++, unwanted.count = 0)
        fed = trd_detokenizer_feed(stream, prompt[i], &unwanted);
    free(unwanted.items);
    return fed ? TRD_OK : TRD_NO_MEMORY(error);
}
