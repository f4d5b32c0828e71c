// Most text is normal already and is copied. What is not is handled a cluster at a time: one stable
// character and the unstable ones after it are decomposed, put in order and, for NFC, composed.
#include "text/normal_forms.h"

#include <utf8proc.h>

#include "text/tables.h"

enum { LONGEST_DECOMPOSITION = 4, FIRST_DECOMPOSING = 0xC0 };

typedef struct part {
    uint32_t code;
    int combining_class;
    size_t position; // keeps the sort stable
} part;

typedef TRD_ARRAY(part) cluster;

static int combining_class(uint32_t code)
{
    bool combining = code >= FIRST_DECOMPOSING && trd_char_traits(code) & TRD_CHAR_COMBINING;
    return combining ? utf8proc_get_property((int32_t)code)->combining_class : 0;
}

static bool decompose(trd_span text, cluster *parts)
{
    parts->count = 0;
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        int32_t codes[LONGEST_DECOMPOSITION] = {(int32_t)code};
        utf8proc_ssize_t count = 1;
        if (trd_char_traits(code) & TRD_CHAR_DECOMPOSES)
            count = utf8proc_decompose_char((int32_t)code, codes, LONGEST_DECOMPOSITION,
                                            UTF8PROC_DECOMPOSE, NULL);
        for (utf8proc_ssize_t i = 0; i < count; i++) {
            part next = {(uint32_t)codes[i], combining_class((uint32_t)codes[i]), parts->count};
            if (!TRD_PUSH(*parts, next))
                return false;
        }
    }
    return true;
}

static int compare_marks(const void *left, const void *right)
{
    const part *a = left, *b = right;
    if (a->combining_class != b->combining_class)
        return a->combining_class - b->combining_class;
    return a->position < b->position ? -1 : 1;
}

static void order_marks(cluster *parts)
{
    for (size_t first = 0, end; first < parts->count; first = end + 1) {
        for (end = first; end < parts->count && parts->items[end].combining_class;)
            end++;
        if (end - first > 1)
            qsort(parts->items + first, end - first, sizeof(part), compare_marks);
    }
}

// Replaces `*starter` with the one character that stands for it and `next`, if there is one.
static bool join(uint32_t *starter, uint32_t next)
{
    int32_t pair[] = {(int32_t)*starter, (int32_t)next};
    if (utf8proc_normalize_utf32(pair, 2, UTF8PROC_COMPOSE | UTF8PROC_STABLE) != 1 ||
        !(trd_char_traits((uint32_t)pair[0]) & TRD_CHAR_DECOMPOSES))
        return false;
    *starter = (uint32_t)pair[0];
    return true;
}

static void compose(cluster *parts)
{
    part *starter = NULL;
    size_t kept = 0;
    for (size_t i = 0; i < parts->count; i++) {
        part next = parts->items[i];
        if (starter) {
            const part *last = &parts->items[kept - 1];
            bool blocked = last != starter && last->combining_class >= next.combining_class;
            if (!blocked && join(&starter->code, next.code))
                continue;
        }
        if (next.combining_class == 0)
            starter = &parts->items[kept];
        parts->items[kept++] = next;
    }
    parts->count = kept;
}

// Steps over the characters that have one of `traits`, or over those that have none.
static const char *skip(const char *at, const char *end, unsigned traits, bool having)
{
    for (const char *next = at; at < end; at = next) {
        uint32_t code = trd_utf8_next(&next);
        if ((code >= FIRST_DECOMPOSING && trd_char_traits(code) & traits) != having)
            break;
    }
    return at;
}

static char *put_normal_form(char *out, trd_span text, bool composed)
{
    unsigned unstable = composed ? TRD_CHAR_UNSTABLE : TRD_CHAR_DECOMPOSES | TRD_CHAR_COMBINING;
    cluster parts = {0};
    while (text.start < text.end) {
        const char *start = skip(text.start, text.end, unstable, false);
        const char *end = skip(start, text.end, unstable, true);
        if (composed && start < end && start > text.start)
            start = trd_utf8_back(start);
        out = trd_span_copy(out, (trd_span){text.start, start});
        if (!decompose((trd_span){start, end}, &parts)) {
            out = NULL;
            break;
        }
        order_marks(&parts);
        if (composed)
            compose(&parts);
        for (size_t i = 0; i < parts.count; i++)
            out = trd_utf8_put(out, parts.items[i].code);
        text.start = end;
    }
    free(parts.items);
    return out;
}

char *trd_put_nfc(char *out, trd_span text)
{
    return put_normal_form(out, text, true);
}

char *trd_put_nfd(char *out, trd_span text)
{
    return put_normal_form(out, text, false);
}
