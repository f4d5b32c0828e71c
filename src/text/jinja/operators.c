#include "text/jinja/operators.h"

#include <math.h>

#include "text/jinja/convert.h"

static bool contains(trd_jinja *run, trd_value whole, trd_value part)
{
    if (whole.kind == TRD_VALUE_STRING)
        return trd_str_find(run, whole.str, trd_need_string(run, part), 0) != TRD_NOWHERE;
    if (whole.kind == TRD_VALUE_DICT)
        trd_need_key(run, part);
    trd_list items = trd_items(run, whole);
    size_t place = trd_list_find(run, items, part);
    if (whole.kind == TRD_VALUE_ITERATOR && place != TRD_NOWHERE)
        *whole.list = (trd_list){items.items + place + 1, .count = items.count - place - 1};
    return place != TRD_NOWHERE;
}

static bool compare(trd_jinja *run, trd_binary operation, trd_value a, trd_value b)
{
    switch (operation) {
    case TRD_BINARY_EQUAL: return trd_equal(run, a, b);
    case TRD_BINARY_UNEQUAL: return !trd_equal(run, a, b);
    case TRD_BINARY_LESS: return trd_order(run, a, b) < 0;
    case TRD_BINARY_AT_MOST: return trd_order(run, a, b) <= 0;
    case TRD_BINARY_GREATER: return trd_order(run, a, b) > 0;
    case TRD_BINARY_AT_LEAST: return trd_order(run, a, b) >= 0;
    default: return contains(run, b, a) == (operation == TRD_BINARY_IN);
    }
}

static bool power_overflows(int64_t base, int64_t exponent, int64_t *result)
{
    for (*result = 1; exponent > 0; exponent /= 2)
        if ((exponent % 2 && __builtin_mul_overflow(*result, base, result)) ||
            (exponent > 1 && __builtin_mul_overflow(base, base, &base)))
            return true;
    return false;
}

// Python's quotients round down, so a remainder has the sign of the divisor.
static bool overflows(trd_binary operation, int64_t a, int64_t b, int64_t *result)
{
    switch (operation) {
    case TRD_BINARY_ADD: return __builtin_add_overflow(a, b, result);
    case TRD_BINARY_SUBTRACT: return __builtin_sub_overflow(a, b, result);
    case TRD_BINARY_MULTIPLY: return __builtin_mul_overflow(a, b, result);
    case TRD_BINARY_POWER: return power_overflows(a, b, result);
    default: break;
    }
    if (a == INT64_MIN && b == -1)
        return true;
    bool rounded_up = a % b != 0 && (a < 0) != (b < 0);
    *result = operation == TRD_BINARY_REMAINDER ? a % b + rounded_up * b : a / b - rounded_up;
    return false;
}

static double calculate_reals(trd_jinja *run, trd_binary operation, double a, double b)
{
    switch (operation) {
    case TRD_BINARY_ADD: return a + b;
    case TRD_BINARY_SUBTRACT: return a - b;
    case TRD_BINARY_MULTIPLY: return a * b;
    case TRD_BINARY_DIVIDE: return a / b;
    case TRD_BINARY_POWER: return pow(a, b);
    default: break;
    }
    // fmod goes a bit at a time through the quotient, which may have two thousand.
    trd_jinja_spend(run, (size_t)fmax((logb(a) - logb(b)) / 4, 0));
    double remainder = fmod(a, b);
    if (remainder != 0 && (remainder < 0) != (b < 0))
        remainder += b;
    return operation == TRD_BINARY_REMAINDER ? copysign(remainder, b)
                                             : copysign(round((a - remainder) / b), a / b);
}

static trd_value calculate(trd_jinja *run, trd_binary operation, trd_value a, trd_value b)
{
    if (!trd_is_number(a) || !trd_is_number(b))
        trd_refuse(run, trd_is_number(a) ? b : a, "a number");
    bool divides = operation >= TRD_BINARY_DIVIDE && operation <= TRD_BINARY_REMAINDER;
    bool inverts = operation == TRD_BINARY_POWER && trd_real_of(b) < 0;
    if ((divides && !trd_is_true(b)) || (inverts && !trd_is_true(a)))
        TRD_JINJA_WRONG(run, "division by zero");
    if (!trd_is_whole(a) || !trd_is_whole(b) || operation == TRD_BINARY_DIVIDE || inverts)
        return trd_float(run, calculate_reals(run, operation, trd_real_of(a), trd_real_of(b)));
    int64_t result;
    if (overflows(operation, a.integer, b.integer, &result))
        TRD_JINJA_LACKS(run, "integers of more than 64 bits");
    return trd_integer(result);
}

trd_value trd_with_sign(trd_jinja *run, trd_value number, int sign)
{
    return calculate(run, TRD_BINARY_MULTIPLY, number, trd_integer(sign));
}

// A plain string that is added to one that is `safe` is escaped as HTML, wanted or not.
static trd_str text_of_addend(trd_jinja *run, trd_value addend, bool markup)
{
    static const char *const entities[] = {
        ['"'] = "&#34;", ['&'] = "&amp;", ['\''] = "&#39;", ['<'] = "&lt;", ['>'] = "&gt;"};
    trd_str str = trd_need_string(run, addend);
    if (!markup || addend.markup)
        return str;
    trd_builder out = {.run = run};
    for (size_t i = 0; i < str.length; i++) {
        uint32_t code = trd_str_code(str, i);
        if (code <= '>' && entities[code])
            trd_build_format(&out, str.chars[i], "%s", entities[code]);
        else
            trd_build_char(&out, str.chars[i]);
    }
    return trd_built(&out);
}

static bool is_joinable(trd_value value)
{
    return trd_is_indexed(value) && value.kind != TRD_VALUE_RANGE;
}

static trd_value add_sequences(trd_jinja *run, trd_value a, trd_value b)
{
    if (a.kind == TRD_VALUE_STRING) {
        bool markup = a.markup || b.markup;
        trd_str first = text_of_addend(run, a, markup), second = text_of_addend(run, b, markup);
        return (trd_value){TRD_VALUE_STRING, markup, .str = trd_str_join(run, first, second)};
    }
    if (a.kind != b.kind)
        trd_refuse(run, b, trd_kind_name(a));
    trd_jinja_spend(run, b.list->count);
    size_t count = a.list->count + b.list->count;
    trd_value *items = trd_jinja_join(run, a.list->items, a.list->count * sizeof *items,
                                      b.list->items, b.list->count * sizeof *items);
    return trd_sequence(run, a.kind, (trd_list){items, count, count});
}

static trd_value repeat(trd_jinja *run, trd_value sequence, trd_value times)
{
    trd_builder out = {.run = run};
    trd_list items = {0};
    for (int64_t i = trd_need_integer(run, times); i > 0 && trd_is_true(sequence); i--) {
        if (sequence.kind == TRD_VALUE_STRING)
            trd_build_str(&out, sequence.str);
        else
            trd_list_extend(run, &items, *sequence.list);
    }
    return sequence.kind == TRD_VALUE_STRING ? trd_string(trd_built(&out))
                                             : trd_sequence(run, sequence.kind, items);
}

trd_value trd_operate(trd_jinja *run, trd_binary operation, trd_value a, trd_value b)
{
    if (operation <= TRD_BINARY_NOT_IN)
        return trd_boolean(compare(run, operation, a, b));
    if (operation == TRD_BINARY_JOIN)
        return add_sequences(run, trd_string(trd_text_of(run, a)), trd_string(trd_text_of(run, b)));
    if (operation == TRD_BINARY_ADD && is_joinable(a))
        return add_sequences(run, a, b);
    if (operation == TRD_BINARY_MULTIPLY && (is_joinable(a) || is_joinable(b)))
        return is_joinable(a) ? repeat(run, a, b) : repeat(run, b, a);
    if (operation == TRD_BINARY_REMAINDER && a.kind == TRD_VALUE_STRING)
        TRD_JINJA_LACKS(run, "formatting with '%%'");
    if (operation == TRD_BINARY_SUBTRACT && (a.kind == TRD_VALUE_VIEW || b.kind == TRD_VALUE_VIEW))
        TRD_JINJA_LACKS(run, "sets");
    return calculate(run, operation, a, b);
}
