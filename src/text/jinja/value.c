// Making values, and asking what they are.
#include "text/jinja/value.h"

#include <math.h>

trd_value trd_float(trd_jinja *run, double real)
{
    if (!isfinite(real))
        TRD_JINJA_LACKS(run, "numbers that are not finite");
    return (trd_value){TRD_VALUE_FLOAT, .real = real};
}

trd_value trd_sequence(trd_jinja *run, trd_value_kind kind, trd_list list)
{
    trd_value value = {kind, .list = TRD_JINJA_NEW(run, trd_list)};
    *value.list = list;
    return value;
}

trd_value trd_mapping_value(trd_jinja *run, trd_value_kind kind, trd_dict dict)
{
    trd_value value = {kind, .dict = TRD_JINJA_NEW(run, trd_dict)};
    *value.dict = dict;
    return value;
}

const char *trd_kind_name(trd_value value)
{
    static const char *const names[] = {
        [TRD_VALUE_ABSENT] = "nothing",
        [TRD_VALUE_UNDEFINED] = "an undefined value",
        [TRD_VALUE_NONE] = "none",
        [TRD_VALUE_BOOLEAN] = "a boolean",
        [TRD_VALUE_INTEGER] = "an integer",
        [TRD_VALUE_FLOAT] = "a float",
        [TRD_VALUE_STRING] = "a string",
        [TRD_VALUE_LIST] = "a list",
        [TRD_VALUE_TUPLE] = "a tuple",
        [TRD_VALUE_RANGE] = "a range",
        [TRD_VALUE_VIEW] = "a view of a dict",
        [TRD_VALUE_ITERATOR] = "an iterator",
        [TRD_VALUE_DICT] = "a dict",
        [TRD_VALUE_NAMESPACE] = "a namespace",
        [TRD_VALUE_LOOP] = "a loop",
        [TRD_VALUE_FUNCTION] = "a function",
    };
    return names[value.kind];
}

void trd_refuse(trd_jinja *run, trd_value value, const char *wanted)
{
    if (value.kind == TRD_VALUE_UNDEFINED && value.str.length > 0)
        TRD_JINJA_WRONG(run, "'%s' is undefined", trd_str_show(run, value.str));
    TRD_JINJA_WRONG(run, "expected %s, not %s", wanted, trd_kind_name(value));
}

trd_str trd_need_string(trd_jinja *run, trd_value value)
{
    if (value.kind != TRD_VALUE_STRING)
        trd_refuse(run, value, "a string");
    return value.str;
}

int64_t trd_need_integer(trd_jinja *run, trd_value value)
{
    if (!trd_is_whole(value))
        trd_refuse(run, value, "an integer");
    return value.integer;
}

bool trd_is_true(trd_value value)
{
    if (trd_is_number(value))
        return trd_real_of(value) != 0;
    if (value.kind == TRD_VALUE_STRING)
        return value.str.length > 0;
    if (trd_has_list(value))
        return value.kind == TRD_VALUE_ITERATOR || value.list->count > 0;
    if (value.kind == TRD_VALUE_DICT)
        return value.dict->keys.count > 0;
    return value.kind > TRD_VALUE_NONE;
}

size_t trd_length(trd_jinja *run, trd_value value)
{
    if (value.kind == TRD_VALUE_ITERATOR)
        trd_refuse(run, value, "something with a length");
    return value.kind == TRD_VALUE_STRING ? value.str.length : trd_items(run, value).count;
}

trd_list trd_items(trd_jinja *run, trd_value value)
{
    trd_list items = {0};
    if (trd_has_list(value)) {
        items = *value.list;
        if (value.kind == TRD_VALUE_ITERATOR)
            value.list->count = 0;
    } else if (value.kind == TRD_VALUE_DICT) {
        items = value.dict->keys;
    } else if (value.kind == TRD_VALUE_STRING) {
        for (size_t i = 0; i < value.str.length; i++)
            trd_list_push(run, &items, trd_string(trd_str_part(value.str, i, i + 1)));
    } else if (value.kind != TRD_VALUE_UNDEFINED) {
        trd_refuse(run, value, "something with items");
    }
    return items;
}

static int order_numbers(trd_value a, trd_value b)
{
    if (trd_is_whole(a) && trd_is_whole(b))
        return (a.integer > b.integer) - (a.integer < b.integer);
    return (trd_real_of(a) > trd_real_of(b)) - (trd_real_of(a) < trd_real_of(b));
}

// How many items the two start alike with.
static size_t count_alike(trd_jinja *run, const trd_list *a, const trd_list *b)
{
    size_t same = 0;
    while (same < a->count && same < b->count && trd_equal(run, a->items[same], b->items[same]))
        same++;
    return same;
}

static bool equal_dicts(trd_jinja *run, const trd_dict *a, const trd_dict *b)
{
    bool equal = a->keys.count == b->keys.count;
    for (size_t i = 0; equal && i < a->keys.count; i++)
        equal = trd_equal(run, a->values.items[i], trd_dict_get(run, b, a->keys.items[i]));
    return equal;
}

static bool equal_in_kind(trd_jinja *run, trd_value a, trd_value b)
{
    switch (a.kind) {
    case TRD_VALUE_STRING:
        return a.str.length == b.str.length && trd_str_compare(run, a.str, b.str) == 0;
    case TRD_VALUE_LIST:
    case TRD_VALUE_TUPLE:
    case TRD_VALUE_RANGE:
        return a.list->count == b.list->count && count_alike(run, a.list, b.list) == a.list->count;
    case TRD_VALUE_VIEW: TRD_JINJA_LACKS(run, "the comparison of a dict's views");
    case TRD_VALUE_ITERATOR: return a.list == b.list;
    case TRD_VALUE_DICT: return equal_dicts(run, a.dict, b.dict);
    case TRD_VALUE_NAMESPACE: return a.dict == b.dict;
    case TRD_VALUE_LOOP: return a.loop == b.loop;
    case TRD_VALUE_FUNCTION: return a.function == b.function;
    default: return true;
    }
}

bool trd_equal(trd_jinja *run, trd_value a, trd_value b)
{
    trd_jinja_enter(run);
    bool equal = trd_is_number(a) && trd_is_number(b)
                     ? order_numbers(a, b) == 0
                     : a.kind == b.kind && equal_in_kind(run, a, b);
    trd_jinja_leave(run);
    return equal;
}

int trd_order(trd_jinja *run, trd_value a, trd_value b)
{
    trd_jinja_spend(run, 1);
    if (trd_is_number(a) && trd_is_number(b))
        return order_numbers(a, b);
    if (a.kind != b.kind || !trd_is_indexed(a) || a.kind == TRD_VALUE_RANGE)
        TRD_JINJA_WRONG(run, "%s and %s have no order", trd_kind_name(a), trd_kind_name(b));
    if (a.kind == TRD_VALUE_STRING)
        return trd_str_compare(run, a.str, b.str);
    size_t same = count_alike(run, a.list, b.list);
    if (same == a.list->count || same == b.list->count)
        return (a.list->count > same) - (b.list->count > same);
    trd_jinja_enter(run);
    int order = trd_order(run, a.list->items[same], b.list->items[same]);
    trd_jinja_leave(run);
    return order;
}
