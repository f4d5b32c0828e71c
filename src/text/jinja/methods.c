// The methods of strings.
#include <utf8proc.h>

#include "text/jinja/builtins.h"
#include "text/jinja/convert.h"

// The variant is the ends.
trd_value trd_call_strip(trd_jinja *run, const trd_call *call)
{
    bool has_set = trd_is_given(call->at[0]);
    trd_str set = has_set ? trd_need_string(run, call->at[0]) : (trd_str){0};
    trd_str text = trd_text_of(run, call->subject);
    return trd_string(trd_str_strip(run, text, has_set ? &set : NULL, call->variant));
}

// How many times to split or replace. A negative number is no limit.
static uint64_t most_times(trd_jinja *run, trd_value count)
{
    return trd_is_given(count) ? (uint64_t)trd_need_integer(run, count) : UINT64_MAX;
}

trd_value trd_call_replace(trd_jinja *run, const trd_call *call)
{
    trd_str text = trd_text_of(run, call->subject);
    trd_str from = trd_text_of(run, call->at[0]), to = trd_text_of(run, call->at[1]);
    trd_builder out = {.run = run};
    size_t done = 0, searched = 0;
    for (uint64_t left = most_times(run, call->at[2]); left > 0; left--) {
        size_t place = trd_str_find(run, text, from, searched);
        if (place == TRD_NOWHERE)
            break;
        trd_build_str(&out, trd_str_part(text, done, place));
        trd_build_str(&out, to);
        done = place + from.length;
        searched = done + (from.length == 0);
    }
    trd_build_str(&out, trd_str_part(text, done, text.length));
    return trd_string(trd_built(&out));
}

static bool wants_capital(int variant, trd_str str, size_t index)
{
    uint32_t previous = trd_str_code(str, index - 1);
    utf8proc_category_t category = utf8proc_category((int32_t)previous);
    switch (variant) {
    case TRD_CAPITALIZE: return index == 0;
    case TRD_TITLE_METHOD:
        return category < UTF8PROC_CATEGORY_LU || category > UTF8PROC_CATEGORY_LT;
    case TRD_TITLE_FILTER:
        return index == 0 || trd_python_is_space(previous) ||
               (previous > 0 && previous < 0x80 && strchr("-({[<", (int)previous));
    default: return variant == TRD_UPPER;
    }
}

trd_str trd_str_recase(trd_jinja *run, trd_str str, int variant)
{
    trd_builder out = {.run = run};
    for (size_t i = 0; i < str.length; i++) {
        int32_t code = (int32_t)trd_str_code(str, i);
        code = wants_capital(variant, str, i) ? utf8proc_toupper(code) : utf8proc_tolower(code);
        trd_build_char(&out, (trd_char)code | (str.chars[i] & TRD_QUOTED));
    }
    return trd_built(&out);
}

trd_value trd_call_recase(trd_jinja *run, const trd_call *call)
{
    return trd_string(trd_str_recase(run, trd_text_of(run, call->subject), call->variant));
}

// Where `part` would be if it were at that end of `text`.
static size_t place_at(int end, trd_str text, trd_str part)
{
    return end == TRD_LEFT_END ? 0 : text.length - part.length;
}

// For these three, the variant is the end to look at or to start from.
static trd_value call_has_end(trd_jinja *run, const trd_call *call)
{
    trd_value wanted = call->at[0];
    trd_list parts =
        wanted.kind == TRD_VALUE_TUPLE ? *wanted.list : (trd_list){&wanted, .count = 1};
    trd_str text = call->subject.str;
    trd_jinja_spend(run, parts.count);
    for (size_t i = 0; i < parts.count; i++) {
        trd_str part = trd_need_string(run, parts.items[i]);
        if (trd_str_matches_at(run, text, place_at(call->variant, text, part), part))
            return trd_boolean(true);
    }
    return trd_boolean(false);
}

static trd_value call_remove_end(trd_jinja *run, const trd_call *call)
{
    trd_str text = call->subject.str, part = trd_need_string(run, call->at[0]);
    if (!trd_is_true(call_has_end(run, call)))
        return call->subject;
    size_t start = call->variant == TRD_LEFT_END ? part.length : 0;
    return trd_string(trd_str_part(text, start, start + text.length - part.length));
}

// The place of `part` that is nearest to that end, or TRD_NOWHERE. NULL stands for white space.
static size_t find_from(trd_jinja *run, int end, trd_str text, const trd_str *part)
{
    size_t length = part ? part->length : 1;
    for (size_t i = 0; i + length <= text.length; i++) {
        size_t at = end == TRD_LEFT_END ? i : text.length - length - i;
        trd_jinja_spend(run, part ? 0 : 1);
        if (part ? trd_str_matches_at(run, text, at, *part)
                 : trd_python_is_space(trd_str_code(text, at)))
            return at;
    }
    return TRD_NOWHERE;
}

static trd_value call_find(trd_jinja *run, const trd_call *call)
{
    trd_str part = trd_need_string(run, call->at[0]);
    size_t place = find_from(run, call->variant, call->subject.str, &part);
    return trd_integer(place == TRD_NOWHERE ? -1 : (int64_t)place);
}

static trd_value call_split(trd_jinja *run, const trd_call *call)
{
    bool by_space = !trd_is_given(call->at[0]), from_left = call->variant == TRD_LEFT_END;
    trd_str rest = call->subject.str;
    trd_str separator = by_space ? trd_str_of(run, " ") : trd_need_string(run, call->at[0]);
    if (separator.length == 0)
        TRD_JINJA_WRONG(run, "the separator is empty");
    trd_list parts = {0};
    for (uint64_t left = most_times(run, call->at[1]);; left--) {
        rest = by_space ? trd_str_strip(run, rest, NULL, call->variant) : rest;
        size_t place =
            left ? find_from(run, call->variant, rest, by_space ? NULL : &separator) : TRD_NOWHERE;
        if (place == TRD_NOWHERE)
            break;
        trd_str before = trd_str_part(rest, 0, place);
        trd_str after = trd_str_part(rest, place + separator.length, rest.length);
        trd_list_push(run, &parts, trd_string(from_left ? before : after));
        rest = from_left ? after : before;
    }
    if (!by_space || rest.length > 0)
        trd_list_push(run, &parts, trd_string(rest));
    return trd_sequence(run, TRD_VALUE_LIST, from_left ? parts : trd_list_reversed(run, parts));
}

static trd_value call_count(trd_jinja *run, const trd_call *call)
{
    trd_str part = trd_need_string(run, call->at[0]);
    int64_t count = 0;
    for (size_t at = 0; (at = trd_str_find(run, call->subject.str, part, at)) != TRD_NOWHERE;
         count++)
        at += part.length + (part.length == 0);
    return trd_integer(count);
}

trd_list trd_split_lines(trd_jinja *run, trd_str str)
{
    trd_jinja_spend(run, str.length);
    trd_list lines = {0};
    size_t start = 0;
    for (size_t i = 0; i < str.length; i++) {
        uint32_t code = trd_str_code(str, i);
        if ((code >= '\n' && code <= '\r') || (code >= 0x1C && code <= 0x1E) || code == 0x85 ||
            code == 0x2028 || code == 0x2029) {
            trd_list_push(run, &lines, trd_string(trd_str_part(str, start, i)));
            i += trd_str_has_at(str, i, "\r\n");
            start = i + 1;
        }
    }
    if (start < str.length)
        trd_list_push(run, &lines, trd_string(trd_str_part(str, start, str.length)));
    return lines;
}

static trd_value call_splitlines(trd_jinja *run, const trd_call *call)
{
    return trd_sequence(run, TRD_VALUE_LIST, trd_split_lines(run, call->subject.str));
}

trd_value trd_join(trd_jinja *run, trd_list items, trd_str separator)
{
    trd_jinja_spend(run, items.count);
    trd_builder out = {.run = run};
    for (size_t i = 0; i < items.count; i++) {
        if (i > 0)
            trd_build_str(&out, separator);
        trd_build_value(&out, items.items[i]);
    }
    return trd_string(trd_built(&out));
}

static trd_value call_join(trd_jinja *run, const trd_call *call)
{
    trd_list items = trd_items(run, call->at[0]);
    for (size_t i = 0; i < items.count; i++)
        trd_need_string(run, items.items[i]);
    return trd_join(run, items, call->subject.str);
}

// The method takes only strings, where the filter takes anything.
static trd_value call_replace(trd_jinja *run, const trd_call *call)
{
    trd_need_string(run, call->at[0]);
    trd_need_string(run, call->at[1]);
    return trd_call_replace(run, call);
}

const trd_builtin trd_string_methods[] = {
    {"capitalize", trd_call_recase, .variant = TRD_CAPITALIZE},
    {"count", call_count, 0, 1, {"sub"}},
    {"endswith", call_has_end, TRD_RIGHT_END, 1, {"suffix"}},
    {"find", call_find, TRD_LEFT_END, 1, {"sub"}},
    {"join", call_join, 0, 1, {"iterable"}},
    {"lower", trd_call_recase, .variant = TRD_LOWER},
    {"lstrip", trd_call_strip, TRD_LEFT_END, 0, {"chars"}},
    {"removeprefix", call_remove_end, TRD_LEFT_END, 1, {"prefix"}},
    {"removesuffix", call_remove_end, TRD_RIGHT_END, 1, {"suffix"}},
    {"replace", call_replace, 0, 2, {"old", "new", "count"}},
    {"rfind", call_find, TRD_RIGHT_END, 1, {"sub"}},
    {"rsplit", call_split, TRD_RIGHT_END, 0, {"sep", "maxsplit"}},
    {"rstrip", trd_call_strip, TRD_RIGHT_END, 0, {"chars"}},
    {"split", call_split, TRD_LEFT_END, 0, {"sep", "maxsplit"}},
    {"splitlines", .function = call_splitlines},
    {"startswith", call_has_end, TRD_LEFT_END, 1, {"prefix"}},
    {"strip", trd_call_strip, TRD_BOTH_ENDS, 0, {"chars"}},
    {"title", trd_call_recase, .variant = TRD_TITLE_METHOD},
    {"upper", trd_call_recase, .variant = TRD_UPPER},
    {0},
};
