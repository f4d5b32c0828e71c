// The tests that follow "is".
#include "text/jinja/builtins.h"
#include "text/jinja/operators.h"

#define KIND(name) (1 << TRD_VALUE_##name)

enum {
    NUMBERS = KIND(BOOLEAN) | KIND(INTEGER) | KIND(FLOAT),
    SEQUENCES =
        KIND(UNDEFINED) | KIND(STRING) | KIND(LIST) | KIND(TUPLE) | KIND(RANGE) | KIND(DICT),
    ITERABLES = SEQUENCES | KIND(VIEW) | KIND(ITERATOR) | KIND(LOOP),
    CALLABLES = KIND(UNDEFINED) | KIND(LOOP) | KIND(FUNCTION),
};

// The variant has a bit for each kind that passes.
static trd_value is_of_kind(trd_jinja *run, const trd_call *call)
{
    (void)run;
    return trd_boolean((unsigned)call->variant >> call->subject.kind & 1);
}

// The variant is the truth.
static trd_value is_boolean(trd_jinja *run, const trd_call *call)
{
    (void)run;
    return trd_boolean(call->subject.kind == TRD_VALUE_BOOLEAN &&
                       call->subject.integer == call->variant);
}

static trd_value is_same(trd_jinja *run, const trd_call *call)
{
    trd_value other = call->at[0];
    if (other.kind != TRD_VALUE_NONE && other.kind != TRD_VALUE_BOOLEAN)
        TRD_JINJA_LACKS(run, "'sameas' for anything but true, false and none");
    return trd_boolean(call->subject.kind == other.kind && trd_equal(run, call->subject, other));
}

// The variant is the operation.
static trd_value compares(trd_jinja *run, const trd_call *call)
{
    return trd_operate(run, (trd_binary)call->variant, call->subject, call->at[0]);
}

// The variant is the remainder. The divisor is 2 unless one is given.
static trd_value leaves(trd_jinja *run, const trd_call *call)
{
    trd_value divisor = call->at[0].kind == TRD_VALUE_ABSENT ? trd_integer(2) : call->at[0];
    trd_value remainder = trd_operate(run, TRD_BINARY_REMAINDER, call->subject, divisor);
    return trd_boolean(trd_equal(run, remainder, trd_integer(call->variant)));
}

static const trd_builtin tests[] = {
    {"defined", is_of_kind, .variant = ~KIND(UNDEFINED)},
    {"undefined", is_of_kind, .variant = KIND(UNDEFINED)},
    {"none", is_of_kind, .variant = KIND(NONE)},
    {"boolean", is_of_kind, .variant = KIND(BOOLEAN)},
    {"integer", is_of_kind, .variant = KIND(INTEGER)},
    {"float", is_of_kind, .variant = KIND(FLOAT)},
    {"number", is_of_kind, .variant = NUMBERS},
    {"string", is_of_kind, .variant = KIND(STRING)},
    {"mapping", is_of_kind, .variant = KIND(DICT)},
    {"sequence", is_of_kind, .variant = SEQUENCES},
    {"iterable", is_of_kind, .variant = ITERABLES},
    {"callable", is_of_kind, .variant = CALLABLES},
    {"true", is_boolean, .variant = true},
    {"false", is_boolean, .variant = false},
    {"sameas", is_same, 0, 1, {"other"}},
    {"even", leaves, .variant = 0},
    {"odd", leaves, .variant = 1},
    {"divisibleby", leaves, 0, 1, {"num"}},
    {"in", compares, TRD_BINARY_IN, 1, {"seq"}},
    {"==", compares, TRD_BINARY_EQUAL, 1, {"other"}},
    {"eq", compares, TRD_BINARY_EQUAL, 1, {"other"}},
    {"equalto", compares, TRD_BINARY_EQUAL, 1, {"other"}},
    {"!=", compares, TRD_BINARY_UNEQUAL, 1, {"other"}},
    {"ne", compares, TRD_BINARY_UNEQUAL, 1, {"other"}},
    {"<", compares, TRD_BINARY_LESS, 1, {"other"}},
    {"lt", compares, TRD_BINARY_LESS, 1, {"other"}},
    {"lessthan", compares, TRD_BINARY_LESS, 1, {"other"}},
    {"<=", compares, TRD_BINARY_AT_MOST, 1, {"other"}},
    {"le", compares, TRD_BINARY_AT_MOST, 1, {"other"}},
    {">", compares, TRD_BINARY_GREATER, 1, {"other"}},
    {"gt", compares, TRD_BINARY_GREATER, 1, {"other"}},
    {"greaterthan", compares, TRD_BINARY_GREATER, 1, {"other"}},
    {">=", compares, TRD_BINARY_AT_LEAST, 1, {"other"}},
    {"ge", compares, TRD_BINARY_AT_LEAST, 1, {"other"}},
    {0},
};

bool trd_apply_test(trd_jinja *run, trd_str name, trd_value subject, const trd_arguments *arguments)
{
    const trd_builtin *test = trd_find_builtin(tests, name);
    if (!test)
        TRD_JINJA_LACKS(run, "the test '%s'", trd_str_show(run, name));
    return trd_is_true(trd_call_builtin(run, test, subject, arguments));
}
