#include "fuzz/json_mutator.h"

#include <stdlib.h>
#include <string.h>

#include "common/array.h"
#include "common/numbers.h"
#include "fuzz/support.h"

// A value in an object, or with no key in an array.
typedef struct place {
    json_t *parent, *value;
    const char *key;
    size_t index;
} place;

typedef struct places {
    place *items;
    size_t count, capacity;
} places;

static places parts; // in trees that are never released
static unsigned state;

static size_t below(size_t count)
{
    return (size_t)rand_r(&state) % count;
}

static void add_place(places *list, place found)
{
    FUZZ_ASSERT(TRD_RESERVE(*list, 1));
    list->items[list->count++] = found;
}

static void add_children(places *list, json_t *parent)
{
    for (void *at = json_object_iter(parent); at; at = json_object_iter_next(parent, at))
        add_place(list, (place){parent, json_object_iter_value(at), json_object_iter_key(at), 0});
    for (size_t i = 0; i < json_array_size(parent); i++)
        add_place(list, (place){parent, json_array_get(parent, i), NULL, i});
}

static void add_places(places *list, json_t *tree)
{
    size_t next = list->count;
    add_children(list, tree);
    for (; next < list->count; next++)
        add_children(list, list->items[next].value);
}

json_t *fuzz_json(const char *text)
{
    char *quoted = strdup(text);
    FUZZ_ASSERT(quoted);
    for (char *at = quoted; (at = strchr(at, '\''));)
        *at = '"';
    json_error_t problem;
    json_t *tree = json_loads(quoted, JSON_ALLOW_NUL, &problem);
    if (!tree)
        fuzz_fail("%s: %s", problem.text, quoted);
    free(quoted);
    add_places(&parts, json_deep_copy(tree));
    return tree;
}

void fuzz_seed_json(json_t *tree)
{
    char *text = json_dumps(tree, JSON_COMPACT);
    FUZZ_ASSERT(text);
    fuzz_seed(text, strlen(text));
    free(text);
    json_decref(tree);
}

static json_t *other_integer(json_int_t old)
{
    uint64_t value = (uint64_t)old, power = 1ULL << below(64);
    const uint64_t choices[] = {value + 1, value - 1, value * 2, value / 2, -value,
                                below(4),  below(70), power,     power - 1, value + power};
    return json_integer((json_int_t)choices[below(TRD_COUNT(choices))]);
}

static json_t *other_real(void)
{
    static const double choices[] = {0, -1, 0.5, 1, 1.5, 1e-300, 1e-40, 3e9, 1e19, 1e39, 1e300};
    return json_real(choices[below(TRD_COUNT(choices))]);
}

// NULL if it is no longer UTF-8.
static json_t *other_string(const char *old, size_t length)
{
    enum { GROWTH = 64 };
    char *text = malloc(length + GROWTH);
    FUZZ_ASSERT(text);
    memcpy(text, old, length);
    json_t *string = json_stringn(text, LLVMFuzzerMutate((uint8_t *)text, length, length + GROWTH));
    free(text);
    return string;
}

static json_t *other_value(const json_t *old)
{
    if (json_is_string(old))
        return other_string(json_string_value(old), json_string_length(old));
    if (json_is_boolean(old))
        return json_boolean(json_is_false(old));
    if (json_is_integer(old) && below(8))
        return other_integer(json_integer_value(old));
    return json_is_number(old) ? other_real() : below(2) ? json_null() : other_integer(1);
}

static bool have_same_key(const place *a, const place *b)
{
    return a->key && b->key ? strcmp(a->key, b->key) == 0 : a->key == b->key;
}

// A part from the seeds, mostly one that has stood in such a place.
static json_t *part_for(const place *target)
{
    const place *part = &parts.items[below(parts.count)];
    for (size_t tries = below(4) ? parts.count : 0; tries && !have_same_key(part, target); tries--)
        part = &parts.items[below(parts.count)];
    return json_deep_copy(part->value);
}

static void replace(const place *target, json_t *value)
{
    if (target->key)
        json_object_set_new(target->parent, target->key, value);
    else
        json_array_set_new(target->parent, target->index, value);
}

static void erase(const place *target)
{
    if (target->key)
        json_object_del(target->parent, target->key);
    else
        json_array_remove(target->parent, target->index);
}

// Adds a neighbour: mostly one that a seed has beside such a key.
static void graft(const place *target)
{
    const place *part = &parts.items[below(parts.count)];
    if (!target->key) {
        json_array_insert_new(target->parent, target->index,
                              below(2) ? part_for(target) : json_deep_copy(target->value));
        return;
    }
    for (size_t tries = below(4) ? parts.count : 0;
         tries && !json_object_get(part->parent, target->key); tries--)
        part = &parts.items[below(parts.count)];
    json_object_set_new(target->parent, part->key, json_deep_copy(part->value));
}

static void rename_key(const place *target)
{
    json_t *key = target->key ? other_string(target->key, strlen(target->key)) : NULL;
    if (key &&
        json_object_set_new(target->parent, json_string_value(key),
                            json_deep_copy(target->value)) == 0 &&
        below(2))
        erase(target);
    json_decref(key);
}

// Half the time it walks down from the root, so that long lists do not draw every mutation.
static void mutate(json_t *tree)
{
    places all = {0};
    bool walks = below(2);
    (walks ? add_children : add_places)(&all, tree);
    place target = {0};
    while (all.count) {
        target = all.items[below(all.count)];
        all.count = 0;
        if (walks && below(8))
            add_children(&all, target.value);
    }
    free(all.items);
    if (!target.parent)
        return;
    switch (below(10)) {
    case 0: erase(&target); break;
    case 1: rename_key(&target); break;
    case 2:
    case 3: graft(&target); break;
    case 4:
    case 5: replace(&target, part_for(&target)); break;
    default: replace(&target, other_value(target.value));
    }
}

size_t fuzz_mutate_json(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    state = seed;
    json_t *tree = below(16) ? json_loadb((char *)data, size, JSON_ALLOW_NUL, NULL) : NULL;
    if (!tree)
        return LLVMFuzzerMutate(data, size, most);
    FUZZ_ASSERT(parts.count);
    mutate(tree);
    char *text = json_dumps(tree, JSON_COMPACT);
    if (text && strlen(text) <= most) {
        size = strlen(text);
        memcpy(data, text, size);
    }
    free(text);
    json_decref(tree);
    return size;
}
