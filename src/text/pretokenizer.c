#include "text/pretokenizer.h"

#include "common/fail.h"
#include "text/growth.h"
#include "text/tables.h"

typedef enum role {
    PLAIN,   // joins its plain neighbours
    GROUPED, // joins its grouped neighbours
    ALONE,
    DROPPED,
} role;

static bool add_word(trd_words *words, const char *start, const char *end)
{
    return start == end || TRD_PUSH(*words, (trd_span){start, end});
}

static role role_of(trd_split_kind kind, uint32_t code)
{
    if ((code | 0x20) >= 'a' && (code | 0x20) <= 'z')
        return PLAIN;
    if (trd_char_is_space(code))
        return kind == TRD_SPLIT_BERT ? DROPPED : PLAIN;
    unsigned traits = trd_char_traits(code);
    if (kind == TRD_SPLIT_BERT)
        return traits & TRD_CHAR_PUNCTUATION ? ALONE : PLAIN;
    if (!(traits & TRD_CHAR_NUMBER))
        return PLAIN;
    return kind == TRD_SPLIT_NUMBERS ? GROUPED : ALONE;
}

static bool split_by_role(trd_split_kind kind, trd_span text, trd_words *words)
{
    const char *start = text.start;
    role previous = DROPPED;
    for (const char *at = text.start, *next = at; at < text.end; at = next) {
        role current = role_of(kind, trd_utf8_next(&next));
        if (current == previous && current != ALONE)
            continue;
        if (previous != DROPPED && !add_word(words, start, at))
            return false;
        start = at;
        previous = current;
    }
    return previous == DROPPED || add_word(words, start, text.end);
}

static bool split_before(uint32_t mark, trd_span text, trd_words *words)
{
    for (const char *at = text.start, *next = at; at < text.end; at = next) {
        if (trd_utf8_next(&next) != mark)
            continue;
        if (!add_word(words, text.start, at))
            return false;
        text.start = at;
    }
    return add_word(words, text.start, text.end);
}

static trd_status split_by_regex(const trd_split *split, trd_span text, trd_search *search,
                                 trd_words *words, trd_error *error)
{
    TRD_TRY(trd_search_begin(search, split->regex, text, error));
    for (;;) {
        trd_span match;
        TRD_TRY(trd_search_next(search, &match, error));
        if (!split->drop_gaps && !add_word(words, text.start, match.start ? match.start : text.end))
            return TRD_NO_MEMORY(error);
        if (!match.start)
            return TRD_OK;
        if (!split->drop_matches && !add_word(words, match.start, match.end))
            return TRD_NO_MEMORY(error);
        text.start = match.end;
    }
}

static trd_status split_words(const trd_split *split, trd_pretokenizer_scratch *scratch,
                              trd_error *error)
{
    trd_words *next = &scratch->next_words;
    next->count = 0;
    for (size_t i = 0; i < scratch->words.count; i++) {
        trd_span word = scratch->words.items[i];
        if (split->kind == TRD_SPLIT_REGEX)
            TRD_TRY(split_by_regex(split, word, &scratch->search, next, error));
        else if (split->kind == TRD_SPLIT_BEFORE_MARK ? !split_before(split->mark, word, next)
                                                      : !split_by_role(split->kind, word, next))
            return TRD_NO_MEMORY(error);
    }
    trd_words spent = scratch->words;
    scratch->words = *next;
    *next = spent;
    return TRD_OK;
}

static char *put_marked(char *out, trd_span word, uint32_t mark, bool prepend)
{
    if (prepend && *word.start != ' ' && trd_utf8_peek(word.start) != mark)
        out = trd_utf8_put(out, mark);
    if (mark == ' ')
        return trd_span_copy(out, word);
    for (const char *at = word.start; at < word.end; at++) {
        if (*at == ' ')
            out = trd_utf8_put(out, mark);
        else
            *out++ = *at;
    }
    return out;
}

static trd_status mark_spaces(const trd_split *split, bool first, trd_pretokenizer_scratch *scratch,
                              trd_error *error)
{
    size_t size = 0;
    for (size_t i = 0; i < scratch->words.count; i++)
        size += TRD_LONGEST_CHARACTER * (1 + trd_span_length(scratch->words.items[i]));
    if (!TRD_RESERVE(scratch->next_text, size))
        return TRD_NO_MEMORY(error);
    char *out = scratch->next_text.items;
    for (size_t i = 0; i < scratch->words.count; i++) {
        trd_span *word = &scratch->words.items[i];
        const char *start = out;
        bool prepend = split->prepend == TRD_PREPEND_ALWAYS ||
                       (split->prepend == TRD_PREPEND_FIRST && first && i == 0);
        out = put_marked(out, *word, split->mark, prepend);
        *word = (trd_span){start, out};
    }
    trd_bytes spent = scratch->text;
    scratch->text = scratch->next_text;
    scratch->next_text = spent;
    return TRD_OK;
}

trd_status trd_pretokenize(const trd_pretokenizer *pretokenizer, trd_span text, bool first,
                           trd_pretokenizer_scratch *scratch, trd_error *error)
{
    scratch->words.count = 0;
    if (!add_word(&scratch->words, text.start, text.end))
        return TRD_NO_MEMORY(error);
    for (size_t i = 0; i < pretokenizer->count && scratch->words.count > 0; i++) {
        const trd_split *split = &pretokenizer->items[i];
        if (split->kind == TRD_SPLIT_MARK_SPACES) {
            TRD_TRY(mark_spaces(split, first, scratch, error));
            const char *end = scratch->words.items[scratch->words.count - 1].end;
            TRD_TRY(trd_check_growth("pre_tokenizer", trd_span_length(text),
                                     (size_t)(end - scratch->text.items), error));
            continue;
        }
        const char *start = scratch->words.items[0].start;
        TRD_TRY(split_words(split, scratch, error));
        first &= scratch->words.count > 0 && scratch->words.items[0].start == start;
    }
    return TRD_OK;
}

void trd_pretokenizer_free(trd_pretokenizer *pretokenizer)
{
    for (size_t i = 0; i < pretokenizer->count; i++)
        trd_regex_destroy(pretokenizer->items[i].regex);
    free(pretokenizer->items);
}

void trd_pretokenizer_scratch_free(trd_pretokenizer_scratch *scratch)
{
    free(scratch->words.items);
    free(scratch->next_words.items);
    free(scratch->text.items);
    free(scratch->next_text.items);
    trd_search_free(&scratch->search);
}
