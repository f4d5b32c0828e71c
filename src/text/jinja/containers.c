// Lists and dicts. Those of a template are short, so they are searched from end to end.
#include "text/jinja/value.h"

void trd_list_push(trd_jinja *run, trd_list *list, trd_value item)
{
    trd_list_extend(run, list, (trd_list){&item, .count = 1});
}

void trd_list_extend(trd_jinja *run, trd_list *list, trd_list more)
{
    trd_jinja_spend(run, more.count);
    list->items = trd_jinja_grow(run, list->items, list->count, more.count, &list->capacity,
                                 sizeof(trd_value));
    for (size_t i = 0; i < more.count; i++)
        list->items[list->count++] = more.items[i];
}

trd_list trd_list_reversed(trd_jinja *run, trd_list list)
{
    trd_list reversed = {0};
    for (size_t i = list.count; i-- > 0;)
        trd_list_push(run, &reversed, list.items[i]);
    return reversed;
}

size_t trd_list_find(trd_jinja *run, trd_list list, trd_value item)
{
    for (size_t i = 0; i < list.count; i++)
        if (trd_equal(run, list.items[i], item))
            return i;
    return TRD_NOWHERE;
}

void trd_need_key(trd_jinja *run, trd_value key)
{
    if (key.kind == TRD_VALUE_LIST || key.kind == TRD_VALUE_DICT || key.kind == TRD_VALUE_VIEW)
        trd_refuse(run, key, "a key");
    trd_jinja_enter(run);
    for (size_t i = 0; key.kind == TRD_VALUE_TUPLE && i < key.list->count; i++)
        trd_need_key(run, key.list->items[i]);
    trd_jinja_leave(run);
}

trd_value trd_dict_get(trd_jinja *run, const trd_dict *dict, trd_value key)
{
    size_t place = trd_list_find(run, dict->keys, key);
    return place < dict->values.count ? dict->values.items[place] : (trd_value){0};
}

void trd_dict_set(trd_jinja *run, trd_dict *dict, trd_value key, trd_value value)
{
    trd_need_key(run, key);
    size_t place = trd_list_find(run, dict->keys, key);
    if (place < dict->values.count) {
        dict->values.items[place] = value;
        return;
    }
    trd_list_push(run, &dict->keys, key);
    trd_list_push(run, &dict->values, value);
}

trd_list trd_dict_pairs(trd_jinja *run, const trd_dict *dict)
{
    trd_list pairs = {0};
    for (size_t i = 0; i < dict->keys.count; i++) {
        trd_list pair = {0};
        trd_list_push(run, &pair, dict->keys.items[i]);
        trd_list_push(run, &pair, dict->values.items[i]);
        trd_list_push(run, &pairs, trd_sequence(run, TRD_VALUE_TUPLE, pair));
    }
    return pairs;
}

size_t *trd_ranking(trd_jinja *run, trd_list keys, bool reverse)
{
    size_t *places = trd_jinja_allocate(run, keys.count, sizeof *places);
    int sign = reverse ? -1 : 1;
    for (size_t i = 0; i < keys.count; i++) {
        size_t at = i;
        for (; at > 0 && sign * trd_order(run, keys.items[i], keys.items[places[at - 1]]) < 0; at--)
            places[at] = places[at - 1];
        places[at] = i;
    }
    return places;
}
