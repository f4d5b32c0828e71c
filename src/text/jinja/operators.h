// What the operators of an expression do.
#ifndef TRD_TEXT_JINJA_OPERATORS_H
#define TRD_TEXT_JINJA_OPERATORS_H

#include "text/jinja/value.h"

typedef enum trd_binary {
    TRD_BINARY_OR, // this and the next are the evaluator's, which may skip their right side
    TRD_BINARY_AND,
    TRD_BINARY_EQUAL,
    TRD_BINARY_UNEQUAL,
    TRD_BINARY_LESS,
    TRD_BINARY_AT_MOST,
    TRD_BINARY_GREATER,
    TRD_BINARY_AT_LEAST,
    TRD_BINARY_IN,
    TRD_BINARY_NOT_IN,
    TRD_BINARY_ADD,
    TRD_BINARY_SUBTRACT,
    TRD_BINARY_JOIN, // ~
    TRD_BINARY_MULTIPLY,
    TRD_BINARY_DIVIDE,
    TRD_BINARY_FLOOR_DIVIDE,
    TRD_BINARY_REMAINDER,
    TRD_BINARY_POWER,
} trd_binary;

trd_value trd_operate(trd_jinja *run, trd_binary operation, trd_value a, trd_value b);

// -number or +number, for a `sign` of -1 or 1.
trd_value trd_with_sign(trd_jinja *run, trd_value number, int sign);

// subject.name and subject[key]. Each falls back on the other, and then is undefined.
trd_value trd_get_attribute(trd_jinja *run, trd_value subject, trd_str name);
trd_value trd_get_item(trd_jinja *run, trd_value subject, trd_value key);

// subject[start:stop:step], where any of the three may be absent.
trd_value trd_get_slice(trd_jinja *run, trd_value subject, const trd_value bounds[3]);

#endif
