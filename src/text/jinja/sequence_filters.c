// The filters of lists, and of whatever else has items.
#include "text/jinja/builtins.h"
#include "text/jinja/convert.h"
#include "text/jinja/operators.h"

// Follows a path such as "function.name" or "calls.0". With none given, it is the item itself.
static trd_value follow(trd_jinja *run, trd_value item, trd_value path, trd_value fallback)
{
    if (path.kind != TRD_VALUE_STRING)
        item = trd_is_given(path) ? trd_get_item(run, item, path) : item;
    for (size_t start = 0, end = 0; path.kind == TRD_VALUE_STRING && end <= path.str.length;
         end++) {
        trd_jinja_spend(run, 1);
        if (end < path.str.length && trd_str_code(path.str, end) != '.')
            continue;
        trd_str part = trd_str_part(path.str, start, end);
        trd_value index = trd_parse_number(run, part);
        item = trd_get_item(run, item, trd_is_whole(index) ? index : trd_string(part));
        if (item.kind == TRD_VALUE_UNDEFINED && trd_is_given(fallback))
            item = fallback;
        start = end + 1;
    }
    return item;
}

// What each item is compared by.
static trd_list keys_of(trd_jinja *run, trd_list items, trd_value path, trd_value case_sensitive)
{
    trd_list keys = {0};
    for (size_t i = 0; i < items.count; i++) {
        trd_value key = follow(run, items.items[i], path, trd_none());
        if (key.kind == TRD_VALUE_STRING && !trd_is_true(case_sensitive))
            key.str = trd_str_recase(run, key.str, TRD_LOWER);
        trd_list_push(run, &keys, key);
    }
    return keys;
}

static trd_value sorted(trd_jinja *run, trd_list items, trd_list keys, trd_value reverse)
{
    const size_t *places = trd_ranking(run, keys, trd_is_true(reverse));
    trd_list result = {0};
    for (size_t i = 0; i < items.count; i++)
        trd_list_push(run, &result, items.items[places[i]]);
    return trd_sequence(run, TRD_VALUE_LIST, result);
}

// Each key is in a list, as in jinja2, so that equal ones need have no order.
static trd_value call_sort(trd_jinja *run, const trd_call *call)
{
    if (call->at[2].kind == TRD_VALUE_STRING &&
        trd_str_find(run, call->at[2].str, trd_str_of(run, ","), 0) != TRD_NOWHERE)
        TRD_JINJA_LACKS(run, "sorting by several attributes");
    trd_list items = trd_items(run, call->subject), wrapped = {0};
    trd_list keys = keys_of(run, items, call->at[2], call->at[1]);
    for (size_t i = 0; i < keys.count; i++)
        trd_list_push(run, &wrapped,
                      trd_sequence(run, TRD_VALUE_LIST, (trd_list){&keys.items[i], .count = 1}));
    return sorted(run, items, wrapped, call->at[0]);
}

static trd_list pairs_of(trd_jinja *run, trd_value dict)
{
    if (dict.kind != TRD_VALUE_DICT)
        trd_refuse(run, dict, "a dict");
    return trd_dict_pairs(run, dict.dict);
}

static trd_value call_dictsort(trd_jinja *run, const trd_call *call)
{
    bool by_value =
        trd_is_given(call->at[1]) && trd_str_is(trd_need_string(run, call->at[1]), "value");
    trd_list pairs = pairs_of(run, call->subject);
    return sorted(run, pairs, keys_of(run, pairs, trd_integer(by_value), call->at[0]), call->at[2]);
}

static trd_value call_items(trd_jinja *run, const trd_call *call)
{
    bool undefined = call->subject.kind == TRD_VALUE_UNDEFINED;
    return trd_sequence(run, TRD_VALUE_ITERATOR,
                        undefined ? (trd_list){0} : pairs_of(run, call->subject));
}

// The variant is 1 for the greatest, and -1 for the least.
static trd_value call_extreme(trd_jinja *run, const trd_call *call)
{
    trd_list items = trd_items(run, call->subject);
    trd_list keys = keys_of(run, items, call->at[1], call->at[0]);
    size_t best = 0;
    for (size_t i = 1; i < keys.count; i++)
        best = call->variant * trd_order(run, keys.items[i], keys.items[best]) > 0 ? i : best;
    return items.count > 0 ? items.items[best] : trd_undefined((trd_str){0});
}

static trd_value call_unique(trd_jinja *run, const trd_call *call)
{
    trd_list items = trd_items(run, call->subject);
    trd_list keys = keys_of(run, items, call->at[1], call->at[0]);
    trd_dict seen = {0};
    for (size_t i = 0; i < keys.count; i++)
        if (trd_list_find(run, seen.keys, keys.items[i]) == TRD_NOWHERE)
            trd_dict_set(run, &seen, keys.items[i], items.items[i]);
    return trd_sequence(run, TRD_VALUE_ITERATOR, seen.values);
}

static trd_value call_first(trd_jinja *run, const trd_call *call)
{
    trd_list items = trd_items(run, call->subject);
    if (items.count == 0)
        return trd_undefined((trd_str){0});
    if (call->subject.kind == TRD_VALUE_ITERATOR)
        *call->subject.list = (trd_list){items.items + 1, .count = items.count - 1};
    return items.items[0];
}

static trd_value call_last(trd_jinja *run, const trd_call *call)
{
    size_t length = trd_length(run, call->subject);
    return length > 0 ? trd_items(run, call->subject).items[length - 1]
                      : trd_undefined((trd_str){0});
}

static trd_value call_join(trd_jinja *run, const trd_call *call)
{
    trd_list parts = keys_of(run, trd_items(run, call->subject), call->at[1], trd_boolean(true));
    return trd_join(run, parts, trd_text_of(run, call->at[0]));
}

static trd_value call_length(trd_jinja *run, const trd_call *call)
{
    return trd_integer((int64_t)trd_length(run, call->subject));
}

static trd_value call_list(trd_jinja *run, const trd_call *call)
{
    return trd_sequence(run, TRD_VALUE_LIST, trd_items(run, call->subject));
}

static trd_value call_reverse(trd_jinja *run, const trd_call *call)
{
    trd_value_kind kind = call->subject.kind;
    if (kind == TRD_VALUE_STRING)
        return trd_get_slice(run, call->subject,
                             (trd_value[]){trd_none(), trd_none(), trd_integer(-1)});
    return trd_sequence(run, kind == TRD_VALUE_ITERATOR ? TRD_VALUE_LIST : TRD_VALUE_ITERATOR,
                        trd_list_reversed(run, trd_items(run, call->subject)));
}

// To `map` and `select`, anything false has no items.
static trd_list items_if_any(trd_jinja *run, trd_value subject)
{
    return trd_is_true(subject) ? trd_items(run, subject) : (trd_list){0};
}

// The arguments without the first `count`, which are there.
static trd_arguments passed_on(const trd_arguments *all, size_t count)
{
    return (trd_arguments){{all->listed.items + count, .count = all->listed.count - count},
                           all->named};
}

static trd_value map_item(trd_jinja *run, trd_value item, const trd_arguments *arguments)
{
    if (arguments->listed.count > 0) {
        trd_arguments rest = passed_on(arguments, 1);
        return trd_apply_filter(run, trd_need_string(run, arguments->listed.items[0]), item, &rest);
    }
    trd_value path = trd_argument(run, arguments, 0, trd_str_of(run, "attribute"));
    if (path.kind == TRD_VALUE_ABSENT)
        TRD_JINJA_WRONG(run, "'map' needs a filter or an attribute");
    return follow(run, item, path, trd_argument(run, arguments, 0, trd_str_of(run, "default")));
}

static trd_value call_map(trd_jinja *run, const trd_call *call)
{
    trd_list items = items_if_any(run, call->subject), mapped = {0};
    for (size_t i = 0; i < items.count; i++)
        trd_list_push(run, &mapped, map_item(run, items.items[i], call->arguments));
    return trd_sequence(run, TRD_VALUE_ITERATOR, mapped);
}

enum { REJECTS = 1, BY_ATTRIBUTE = 2 };

static bool passes(trd_jinja *run, trd_value item, const trd_call *call)
{
    const trd_list *listed = &call->arguments->listed;
    size_t used = 0;
    if (call->variant & BY_ATTRIBUTE) {
        if (listed->count == 0)
            TRD_JINJA_WRONG(run, "'selectattr' and 'rejectattr' need an attribute");
        item = follow(run, item, listed->items[used++], trd_none());
    }
    if (used == listed->count)
        return trd_is_true(item);
    trd_arguments rest = passed_on(call->arguments, used + 1);
    return trd_apply_test(run, trd_need_string(run, listed->items[used]), item, &rest);
}

static trd_value call_select(trd_jinja *run, const trd_call *call)
{
    trd_list items = items_if_any(run, call->subject), kept = {0};
    trd_jinja_spend(run, items.count);
    for (size_t i = 0; i < items.count; i++)
        if (passes(run, items.items[i], call) != (call->variant & REJECTS))
            trd_list_push(run, &kept, items.items[i]);
    return trd_sequence(run, TRD_VALUE_ITERATOR, kept);
}

const trd_builtin trd_sequence_filters[] = {
    {"count", .function = call_length},
    {"dictsort", call_dictsort, 0, 0, {"case_sensitive", "by", "reverse"}},
    {"first", .function = call_first},
    {"items", .function = call_items},
    {"join", call_join, 0, 0, {"d", "attribute"}},
    {"last", .function = call_last},
    {"length", .function = call_length},
    {"list", .function = call_list},
    {"map", call_map, 0, 0, {"*"}},
    {"max", call_extreme, 1, 0, {"case_sensitive", "attribute"}},
    {"min", call_extreme, -1, 0, {"case_sensitive", "attribute"}},
    {"reject", call_select, REJECTS, 0, {"*"}},
    {"rejectattr", call_select, REJECTS | BY_ATTRIBUTE, 0, {"*"}},
    {"reverse", .function = call_reverse},
    {"select", call_select, 0, 0, {"*"}},
    {"selectattr", call_select, BY_ATTRIBUTE, 0, {"*"}},
    {"sort", call_sort, 0, 0, {"reverse", "case_sensitive", "attribute"}},
    {"unique", call_unique, 0, 0, {"case_sensitive", "attribute"}},
    {0},
};
