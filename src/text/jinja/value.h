// A template's values, which behave as Python's do. Only namespaces, loops and iterators change.
#ifndef TRD_TEXT_JINJA_VALUE_H
#define TRD_TEXT_JINJA_VALUE_H

#include "text/jinja/str.h"

typedef enum trd_value_kind {
    TRD_VALUE_ABSENT,    // an argument that was not given, or a key that was not found
    TRD_VALUE_UNDEFINED, // empty and false, and an error in most other uses; `str` is its name
    TRD_VALUE_NONE,
    TRD_VALUE_BOOLEAN, // this and the next are in `integer`
    TRD_VALUE_INTEGER,
    TRD_VALUE_FLOAT,
    TRD_VALUE_STRING,
    TRD_VALUE_LIST, // this and the next four are in `list`
    TRD_VALUE_TUPLE,
    TRD_VALUE_RANGE,
    TRD_VALUE_VIEW,     // a dict's keys, values or items
    TRD_VALUE_ITERATOR, // what `map` and the like give: true even if empty, and good for one pass
    TRD_VALUE_DICT,     // this and the next are in `dict`
    TRD_VALUE_NAMESPACE,
    TRD_VALUE_LOOP,
    TRD_VALUE_FUNCTION,
} trd_value_kind;

typedef struct trd_value {
    trd_value_kind kind;
    bool markup; // a string that went through `safe`
    union {
        trd_str str;
        int64_t integer;
        double real;
        struct trd_list *list;
        struct trd_dict *dict;
        struct trd_loop *loop;
        const struct trd_function *function;
    };
} trd_value;

// Zeroed ones of these two are empty.
typedef struct trd_list {
    trd_value *items;
    size_t count, capacity;
} trd_list;

typedef struct trd_dict {
    trd_list keys, values; // in the order in which they came
} trd_dict;

static inline trd_value trd_undefined(trd_str name)
{
    return (trd_value){TRD_VALUE_UNDEFINED, .str = name};
}

static inline trd_value trd_none(void)
{
    return (trd_value){.kind = TRD_VALUE_NONE};
}

static inline trd_value trd_boolean(bool truth)
{
    return (trd_value){TRD_VALUE_BOOLEAN, .integer = truth};
}

static inline trd_value trd_integer(int64_t integer)
{
    return (trd_value){TRD_VALUE_INTEGER, .integer = integer};
}

static inline trd_value trd_string(trd_str str)
{
    return (trd_value){TRD_VALUE_STRING, .str = str};
}

trd_value trd_float(trd_jinja *run, double real);
trd_value trd_sequence(trd_jinja *run, trd_value_kind kind, trd_list list);
trd_value trd_mapping_value(trd_jinja *run, trd_value_kind kind, trd_dict dict);

// Neither absent nor None.
static inline bool trd_is_given(trd_value value)
{
    return value.kind != TRD_VALUE_ABSENT && value.kind != TRD_VALUE_NONE;
}

static inline bool trd_is_whole(trd_value value)
{
    return value.kind == TRD_VALUE_BOOLEAN || value.kind == TRD_VALUE_INTEGER;
}

static inline bool trd_is_number(trd_value value)
{
    return trd_is_whole(value) || value.kind == TRD_VALUE_FLOAT;
}

static inline bool trd_has_list(trd_value value)
{
    return value.kind >= TRD_VALUE_LIST && value.kind <= TRD_VALUE_ITERATOR;
}

static inline bool trd_is_indexed(trd_value value)
{
    return value.kind >= TRD_VALUE_STRING && value.kind <= TRD_VALUE_RANGE;
}

static inline double trd_real_of(trd_value number)
{
    return number.kind == TRD_VALUE_FLOAT ? number.real : (double)number.integer;
}

// Such as "a list", for a message.
const char *trd_kind_name(trd_value value);

// Fails with "expected WANTED, not a list", or with the name of a value that is undefined.
_Noreturn void trd_refuse(trd_jinja *run, trd_value value, const char *wanted);

trd_str trd_need_string(trd_jinja *run, trd_value value);
int64_t trd_need_integer(trd_jinja *run, trd_value value);

bool trd_is_true(trd_value value);
bool trd_equal(trd_jinja *run, trd_value a, trd_value b);

// Negative, zero or positive.
int trd_order(trd_jinja *run, trd_value a, trd_value b);

size_t trd_length(trd_jinja *run, trd_value value);

// What a loop over the value would see. The list must not be changed.
trd_list trd_items(trd_jinja *run, trd_value value);

void trd_list_push(trd_jinja *run, trd_list *list, trd_value item);
void trd_list_extend(trd_jinja *run, trd_list *list, trd_list more);
trd_list trd_list_reversed(trd_jinja *run, trd_list list);

// The place of the first item that is equal, or TRD_NOWHERE.
size_t trd_list_find(trd_jinja *run, trd_list list, trd_value item);

// Fails for a value that Python cannot hash.
void trd_need_key(trd_jinja *run, trd_value key);

trd_value trd_dict_get(trd_jinja *run, const trd_dict *dict, trd_value key);
void trd_dict_set(trd_jinja *run, trd_dict *dict, trd_value key, trd_value value);

// Its (key, value) tuples.
trd_list trd_dict_pairs(trd_jinja *run, const trd_dict *dict);

// The positions of `keys` from the least to the greatest, or the reverse. Ties keep their order.
size_t *trd_ranking(trd_jinja *run, trd_list keys, bool reverse);

#endif
