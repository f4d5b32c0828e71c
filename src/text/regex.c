#include "text/regex.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "common/fail.h"
#include "text/regex_syntax.h"
#include "text/tables.h"

// Listing recent characters in a class slows down every test of it. So there are two programs, and
// the complete one runs only on text that may hold such a character.
struct trd_regex {
    pcre2_code *quick, *complete;
};

static trd_status compile(trd_span pattern, uint32_t options, pcre2_code **code, trd_error *error)
{
    pcre2_compile_context *context = pcre2_compile_context_create(NULL);
    if (!context)
        return TRD_NO_MEMORY(error);
    pcre2_set_newline(context, PCRE2_NEWLINE_LF);
    int problem;
    size_t offset;
    *code = pcre2_compile((PCRE2_SPTR)pattern.start, trd_span_length(pattern), options | PCRE2_UTF,
                          &problem, &offset, context);
    pcre2_compile_context_free(context);
    if (!*code && problem == PCRE2_ERROR_HEAP_FAILED)
        return TRD_NO_MEMORY(error);
    if (!*code) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(problem, reason, sizeof reason);
        return TRD_FAIL(error, TRD_BAD_FILE, "the pattern does not compile: %s", reason);
    }
    pcre2_jit_compile(*code, PCRE2_JIT_COMPLETE); // where this fails, PCRE2 interprets the pattern
    return TRD_OK;
}

static trd_status translate_and_compile(trd_span pattern, bool recent, pcre2_code **code,
                                        trd_error *error)
{
    trd_bytes translated = {0};
    trd_status status = trd_regex_translate(pattern, recent, &translated, error);
    if (status == TRD_OK) // each capture would enlarge every step that can be backtracked to
        status = compile(trd_span_of(translated.items, translated.count),
                         PCRE2_MULTILINE | PCRE2_NO_AUTO_CAPTURE, code, error);
    free(translated.items);
    return status;
}

trd_status trd_regex_create(trd_span pattern, bool literal, trd_regex **regex, trd_error *error)
{
    trd_regex *made = calloc(1, sizeof *made);
    trd_status status = !made     ? TRD_NO_MEMORY(error)
                        : literal ? compile(pattern, PCRE2_LITERAL, &made->quick, error)
                                  : translate_and_compile(pattern, false, &made->quick, error);
    if (status == TRD_OK && !literal)
        status = translate_and_compile(pattern, true, &made->complete, error);
    if (status != TRD_OK) {
        trd_regex_destroy(made);
        made = NULL;
    }
    *regex = made;
    return status;
}

void trd_regex_destroy(trd_regex *regex)
{
    if (!regex)
        return;
    pcre2_code_free(regex->quick);
    pcre2_code_free(regex->complete);
    free(regex);
}

static int compare_with_range(const void *key, const void *item)
{
    uint32_t code = *(const uint32_t *)key;
    const trd_category_range *range = item;
    return (code > range->last) - (code < range->first);
}

static bool has_recent_character(trd_span text)
{
    while (text.start < text.end) {
        uint32_t code = trd_utf8_next(&text.start);
        if (code >= trd_recent_ranges[0].first &&
            bsearch(&code, trd_recent_ranges, trd_recent_range_count, sizeof *trd_recent_ranges,
                    compare_with_range))
            return true;
    }
    return false;
}

trd_status trd_search_begin(trd_search *search, const trd_regex *regex, trd_span text,
                            trd_error *error)
{
    if (!search->match)
        search->match = pcre2_match_data_create(1, NULL);
    if (!search->match)
        return TRD_NO_MEMORY(error);
    search->code = regex->complete && has_recent_character(text) ? regex->complete : regex->quick;
    search->text = text;
    search->offset = 0;
    return TRD_OK;
}

trd_status trd_search_next(trd_search *search, trd_span *match, trd_error *error)
{
    *match = (trd_span){0};
    const char *text = search->text.start;
    size_t length = trd_span_length(search->text);
    if (search->offset >= length)
        return TRD_OK;
    // Without NO_UTF_CHECK, every call would read the text to its end.
    int result = pcre2_match(search->code, (PCRE2_SPTR)text, length, search->offset,
                             PCRE2_NO_UTF_CHECK, search->match, NULL);
    if (result == PCRE2_ERROR_JIT_STACKLIMIT) // the interpreter backtracks on the heap
        result = pcre2_match(search->code, (PCRE2_SPTR)text, length, search->offset,
                             PCRE2_NO_UTF_CHECK | PCRE2_NO_JIT, search->match, NULL);
    if (result == PCRE2_ERROR_NOMATCH)
        return TRD_OK;
    uint32_t steps;
    if (result == PCRE2_ERROR_MATCHLIMIT && pcre2_config(PCRE2_CONFIG_MATCHLIMIT, &steps) >= 0)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "the tokenizer's pattern gave up on %zu bytes, at the limit of %u steps: "
                        "split the text",
                        length, steps);
    if (result < 0) {
        PCRE2_UCHAR reason[128];
        pcre2_get_error_message(result, reason, sizeof reason);
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "the tokenizer's pattern gave up on %zu bytes (%s): split the text", length,
                        reason);
    }
    const size_t *offsets = pcre2_get_ovector_pointer(search->match);
    *match = (trd_span){text + offsets[0], text + offsets[1]};
    const char *resume = match->end;
    if (match->start == match->end && resume < search->text.end)
        trd_utf8_next(&resume);
    search->offset = (size_t)(resume - text);
    return TRD_OK;
}

void trd_search_free(trd_search *search)
{
    pcre2_match_data_free(search->match);
}
