// Attributes, items and slices.
#include "text/jinja/builtins.h"
#include "text/jinja/evaluate.h"

// These two give an absent value for what is not there.
static trd_value find_attribute(trd_jinja *run, trd_value subject, trd_str name)
{
    if (subject.kind == TRD_VALUE_NAMESPACE)
        return trd_dict_get(run, subject.dict, trd_string(name));
    if (subject.kind == TRD_VALUE_LOOP)
        return trd_loop_attribute(run, subject.loop, name);
    return trd_find_method(run, subject, name);
}

static trd_value find_item(trd_jinja *run, trd_value subject, trd_value key)
{
    static const trd_value absent;
    if (subject.kind == TRD_VALUE_UNDEFINED)
        trd_refuse(run, subject, "something with parts");
    if (subject.kind == TRD_VALUE_DICT)
        return trd_dict_get(run, subject.dict, key);
    if (!trd_is_indexed(subject) || !trd_is_whole(key))
        return absent;
    size_t length = trd_length(run, subject);
    size_t index = (size_t)key.integer + (key.integer < 0 ? length : 0);
    if (index >= length)
        return absent;
    return subject.kind == TRD_VALUE_STRING
               ? trd_string(trd_str_part(subject.str, index, index + 1))
               : subject.list->items[index];
}

trd_value trd_get_attribute(trd_jinja *run, trd_value subject, trd_str name)
{
    trd_value found = find_attribute(run, subject, name);
    if (found.kind == TRD_VALUE_ABSENT)
        found = find_item(run, subject, trd_string(name));
    return found.kind == TRD_VALUE_ABSENT ? trd_undefined(name) : found;
}

trd_value trd_get_item(trd_jinja *run, trd_value subject, trd_value key)
{
    trd_value found = find_item(run, subject, key);
    if (found.kind != TRD_VALUE_ABSENT)
        return found;
    return key.kind == TRD_VALUE_STRING ? trd_get_attribute(run, subject, key.str)
                                        : trd_undefined((trd_str){0});
}

// A slice that steps backwards runs from length - 1 to -1 at most.
static int64_t resolve_bound(trd_jinja *run, trd_value bound, int64_t length, bool backwards,
                             bool at_right)
{
    int64_t least = backwards ? -1 : 0, most = least + length;
    if (!trd_is_given(bound))
        return at_right ? most : least;
    int64_t index = trd_need_integer(run, bound);
    index += index < 0 ? length : 0;
    return index < least ? least : index > most ? most : index;
}

trd_value trd_get_slice(trd_jinja *run, trd_value subject, const trd_value bounds[3])
{
    if (!trd_is_indexed(subject))
        trd_refuse(run, subject, "a string or a list");
    int64_t length = (int64_t)trd_length(run, subject);
    int64_t step = trd_is_given(bounds[2]) ? trd_need_integer(run, bounds[2]) : 1;
    if (step == 0)
        TRD_JINJA_WRONG(run, "a slice's step is zero");
    step = step > length ? length + 1 : step; // so that no index overflows
    int64_t start = resolve_bound(run, bounds[0], length, step < 0, step < 0);
    int64_t stop = resolve_bound(run, bounds[1], length, step<0, step> 0);
    bool is_string = subject.kind == TRD_VALUE_STRING;
    if (is_string && step == 1)
        return trd_string(trd_str_part(subject.str, (size_t)start, (size_t)stop));
    trd_builder out = {.run = run};
    trd_list items = {0};
    for (int64_t i = start; step > 0 ? i < stop : i > stop; i += step) {
        if (is_string)
            trd_build_char(&out, subject.str.chars[i]);
        else
            trd_list_push(run, &items, subject.list->items[i]);
    }
    return is_string ? trd_string(trd_built(&out)) : trd_sequence(run, subject.kind, items);
}
