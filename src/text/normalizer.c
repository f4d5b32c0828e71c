#include "text/normalizer.h"

#include "common/fail.h"
#include "text/growth.h"
#include "text/lowercase.h"
#include "text/normal_forms.h"
#include "text/tables.h"

// No rewrite makes text longer by more than this factor, which one byte reaches when the
// longest character is put before it.
enum { MOST_GROWTH = 5 };

static char *put_lowercase(char *out, trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (code < 0x80)
            *out++ = (char)(code >= 'A' && code <= 'Z' ? code - 'A' + 'a' : code);
        else
            out = trd_put_lowercase(out, code);
    }
    return out;
}

static char *put_clean(char *out, trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (code >= ' ' && code <= '~')
            *out++ = (char)code;
        else if (!(trd_char_traits(code) & TRD_CHAR_CONTROL))
            out = trd_utf8_put(out, trd_char_is_space(code) ? ' ' : code);
    }
    return out;
}

// Extension E begins at U+2B820, but the `tokenizers` package begins it at U+2B920.
static bool is_chinese(uint32_t code)
{
    if (code < 0x3400)
        return false;
    return code <= 0x4DBF || (code >= 0x4E00 && code <= 0x9FFF) ||
           (code >= 0xF900 && code <= 0xFAFF) || (code >= 0x20000 && code <= 0x2A6DF) ||
           (code >= 0x2A700 && code <= 0x2B81F) || (code >= 0x2B920 && code <= 0x2CEAF) ||
           (code >= 0x2F800 && code <= 0x2FA1F);
}

static char *put_padded_chinese(char *out, trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (is_chinese(code)) {
            *out++ = ' ';
            out = trd_utf8_put(out, code);
            code = ' ';
        }
        out = trd_utf8_put(out, code);
    }
    return out;
}

static char *put_without_accents(char *out, trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (code < 0x80 || !(trd_char_traits(code) & TRD_CHAR_ACCENT))
            out = trd_utf8_put(out, code);
    }
    return out;
}

static char *put_replaced(char *out, trd_span text, const trd_rewrite *rewrite)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        out = trd_utf8_put(out, code == rewrite->from ? rewrite->to : code);
    }
    return out;
}

// Returns the end, or NULL if memory ran out.
static char *put_rewritten(char *out, trd_span text, const trd_rewrite *rewrite)
{
    switch (rewrite->kind) {
    case TRD_REWRITE_NFC: return trd_put_nfc(out, text);
    case TRD_REWRITE_NFD: return trd_put_nfd(out, text);
    case TRD_REWRITE_LOWERCASE: return put_lowercase(out, text);
    case TRD_REWRITE_CLEAN: return put_clean(out, text);
    case TRD_REWRITE_PAD_CHINESE: return put_padded_chinese(out, text);
    case TRD_REWRITE_DROP_ACCENTS: return put_without_accents(out, text);
    case TRD_REWRITE_PREPEND: return trd_span_copy(trd_utf8_put(out, rewrite->to), text);
    case TRD_REWRITE_REPLACE: break;
    }
    return put_replaced(out, text, rewrite);
}

static bool leaves_ascii(trd_rewrite_kind kind)
{
    return kind == TRD_REWRITE_NFC || kind == TRD_REWRITE_NFD || kind == TRD_REWRITE_PAD_CHINESE ||
           kind == TRD_REWRITE_DROP_ACCENTS;
}

static bool is_ascii(trd_span text)
{
    unsigned char all = 0;
    for (const char *at = text.start; at < text.end; at++)
        all |= (unsigned char)*at;
    return all < 0x80;
}

trd_status trd_normalize(const trd_normalizer *normalizer, trd_span *text, bool continues,
                         trd_normalizer_scratch *scratch, trd_error *error)
{
    size_t passes = 0, given = trd_span_length(*text);
    for (size_t i = 0; i < normalizer->count && text->start < text->end; i++) {
        const trd_rewrite *rewrite = &normalizer->items[i];
        if ((leaves_ascii(rewrite->kind) && is_ascii(*text)) ||
            (continues && rewrite->kind == TRD_REWRITE_PREPEND))
            continue;
        trd_bytes *buffer = &scratch->buffers[passes++ % 2];
        if (!TRD_RESERVE(*buffer, MOST_GROWTH * trd_span_length(*text)))
            return TRD_NO_MEMORY(error);
        const char *end = put_rewritten(buffer->items, *text, rewrite);
        if (!end)
            return TRD_NO_MEMORY(error);
        *text = (trd_span){buffer->items, end};
        TRD_TRY(trd_check_growth("normalizer", given, trd_span_length(*text), error));
    }
    return TRD_OK;
}

void trd_normalizer_scratch_free(trd_normalizer_scratch *scratch)
{
    free(scratch->buffers[0].items);
    free(scratch->buffers[1].items);
}
