#include "text/lowercase.h"

#include <utf8proc.h>

#include "common/numbers.h"
#include "text/utf8.h"

// The capitals of Unicode 16 and 17, which the `tokenizers` package knows and utf8proc may not.
static const struct {
    uint32_t first, last, lower;
} recent_capitals[] = {
    {0x1C89, 0x1C89, 0x1C8A},    {0xA7CB, 0xA7CB, 0x0264}, {0xA7CC, 0xA7CC, 0xA7CD},
    {0xA7CE, 0xA7CE, 0xA7CF},    {0xA7D2, 0xA7D2, 0xA7D3}, {0xA7D4, 0xA7D4, 0xA7D5},
    {0xA7DA, 0xA7DA, 0xA7DB},    {0xA7DC, 0xA7DC, 0x019B}, {0x10D50, 0x10D65, 0x10D70},
    {0x16EA0, 0x16EB8, 0x16EBB},
};

char *trd_put_lowercase(char *out, uint32_t code)
{
    if (code == 0x130) // the dotted capital I alone becomes two characters: i and the dot
        return trd_utf8_put(trd_utf8_put(out, 'i'), 0x307);
    for (size_t i = 0; i < TRD_COUNT(recent_capitals) && code >= recent_capitals[i].first; i++)
        if (code <= recent_capitals[i].last)
            return trd_utf8_put(out, recent_capitals[i].lower + code - recent_capitals[i].first);
    return trd_utf8_put(out, (uint32_t)utf8proc_tolower((int32_t)code));
}
