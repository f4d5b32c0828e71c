#include "text/decoder.h"

#include <ctype.h>

#include "common/fail.h"

// Spellings are indexed by id, and one stray id must not cost gigabytes. Real ones end near 2^18.
enum { MOST_IDS = 1 << 22 };

typedef struct trd_spelling {
    uint32_t offset, length; // in the decoder's text
    bool known, special;
} trd_spelling;

trd_status trd_decoder_spell(trd_decoder *decoder, int32_t id, trd_span text, bool special,
                             trd_error *error)
{
    size_t length = trd_span_length(text), count = decoder->spellings.count;
    if (id >= MOST_IDS || decoder->text.count + length > INT32_MAX) {
        decoder->status =
            TRD_FAIL(&decoder->failure, TRD_UNSUPPORTED,
                     "token %d is past the %d ids or 2 GiB that can be decoded", id, MOST_IDS);
        return TRD_OK;
    }
    if ((size_t)id >= count) {
        size_t more = (size_t)id + 1 - count;
        if (!TRD_RESERVE(decoder->spellings, more))
            return TRD_NO_MEMORY(error);
        memset(decoder->spellings.items + count, 0, more * sizeof(trd_spelling));
        decoder->spellings.count += more;
    }
    trd_spelling spelling = {(uint32_t)decoder->text.count, (uint32_t)length, true, special};
    if (!trd_bytes_append(&decoder->text, text))
        return TRD_NO_MEMORY(error);
    decoder->spellings.items[id] = spelling;
    return TRD_OK;
}

bool trd_decoder_find(const trd_decoder *decoder, int32_t id, bool with_special, trd_span *token)
{
    if (id < 0 || (size_t)id >= decoder->spellings.count)
        return false;
    const trd_spelling *spelling = &decoder->spellings.items[id];
    *token = trd_span_of(decoder->text.items + spelling->offset, spelling->length);
    return spelling->known && (with_special || !spelling->special);
}

bool trd_decoder_is_special(const trd_decoder *decoder, int32_t id)
{
    return (size_t)id < decoder->spellings.count && decoder->spellings.items[id].special;
}

int trd_decoder_byte(const trd_decoder *decoder, trd_span token)
{
    const char *at = token.start;
    if (!decoder->byte_tokens || trd_span_length(token) != 6 || memcmp(at, "<0x", 3) != 0 ||
        !isxdigit((unsigned char)at[3]) || !isxdigit((unsigned char)at[4]) || at[5] != '>')
        return TRD_NO_BYTE;
    return (int)strtol(at + 3, NULL, 16);
}

void trd_decoder_free(trd_decoder *decoder)
{
    free(decoder->text.items);
    free(decoder->spellings.items);
    free(decoder->continuation.items);
}
