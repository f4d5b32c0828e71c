#include "drivers/module.h"

#include <stdlib.h>

#include "common/numbers.h"

// clang-format off
enum {
    OP_CAPABILITY = 17, OP_TYPE_BOOL = 20, OP_TYPE_INT = 21, OP_TYPE_FLOAT = 22,
    OP_TYPE_VECTOR = 23, OP_TYPE_ARRAY = 28, OP_TYPE_STRUCT = 30, OP_TYPE_POINTER = 32,
    OP_TRUE = 41, OP_CONSTANT = 43, OP_SPEC_CONSTANT = 50, OP_SPEC_OPERATION = 52,
    OP_FUNCTION = 54, OP_VARIABLE = 59, OP_DECORATE = 71, OP_CONVERT = 113, OP_ADD = 128,
    OP_SUBTRACT = 130, OP_MULTIPLY = 132, OP_DIVIDE = 134, OP_REMAINDER = 137, OP_EITHER = 166,
    OP_BOTH = 167, OP_IS_FALSE = 168, OP_SELECT = 169, OP_EQUAL = 170, OP_UNEQUAL = 171,
    OP_ABOVE = 172, OP_AT_LEAST = 174, OP_BELOW = 176, OP_AT_MOST = 178, OP_SHIFT_RIGHT = 194,
    OP_SHIFT_LEFT = 196, OP_OR = 197, OP_AND = 199, OP_NOT = 200,
    OP_EXTENDED = 12, OP_FLOAT_ADD = 129, OP_FLOAT_SUBTRACT = 131, OP_FLOAT_MULTIPLY = 133,
    OP_SCALE = 142,
};
// clang-format on
enum { HEADER_WORDS = 5, SPEC_ID = 1, NO_CONTRACTION = 42, WORKGROUP = 4, EXP = 27, EXP2 = 29 };

// What an id stands for: a constant, or a type, laid out by the rules of std430.
typedef struct meaning {
    uint32_t value;
    bool given; // by the driver
    int64_t size, alignment;
} meaning;

static uint32_t combine(module *m, uint32_t opcode, uint32_t a, uint32_t b)
{
    if (((opcode == OP_DIVIDE || opcode == OP_REMAINDER) && b == 0) ||
        ((opcode == OP_SHIFT_LEFT || opcode == OP_SHIFT_RIGHT) && b >= 32)) {
        m->fault = "a constant is divided by 0 or shifted too far";
        return 0;
    }
    switch (opcode) {
    case OP_ADD: return a + b;
    case OP_SUBTRACT: return a - b;
    case OP_MULTIPLY: return a * b;
    case OP_DIVIDE: return a / b;
    case OP_REMAINDER: return a % b;
    case OP_EQUAL: return a == b;
    case OP_UNEQUAL: return a != b;
    case OP_ABOVE: return a > b;
    case OP_AT_LEAST: return a >= b;
    case OP_BELOW: return a < b;
    case OP_AT_MOST: return a <= b;
    case OP_SHIFT_RIGHT: return a >> b;
    case OP_SHIFT_LEFT: return a << b;
    case OP_EITHER:
    case OP_OR: return a | b;
    case OP_BOTH:
    case OP_AND: return a & b;
    default: m->fault = "a constant takes an operation that module.c lacks"; return 0;
    }
}

// `operation` is an opcode and its operands.
static uint32_t evaluate(module *m, const meaning *ids, const uint32_t *operation)
{
    uint32_t first = ids[operation[1]].value;
    switch (operation[0]) {
    case OP_CONVERT: return first;
    case OP_IS_FALSE: return !first;
    case OP_NOT: return ~first;
    case OP_SELECT: return ids[operation[first ? 2 : 3]].value;
    default: return combine(m, operation[0], first, ids[operation[2]].value);
    }
}

static meaning type_of(int64_t size, int64_t alignment)
{
    alignment = trd_max(alignment, 1);
    return (meaning){.size = trd_round_up(size, alignment), .alignment = alignment};
}

static meaning struct_of(const meaning *ids, const uint32_t *members, size_t count)
{
    int64_t size = 0, alignment = 1;
    for (size_t i = 0; i < count; i++) {
        size = type_of(size, ids[members[i]].alignment).size + ids[members[i]].size;
        alignment = trd_max(alignment, ids[members[i]].alignment);
    }
    return type_of(size, alignment);
}

static void read_type(module *m, meaning *ids, const uint32_t *at)
{
    switch (*at & 0xFFFF) {
    case OP_TYPE_BOOL: ids[at[1]] = type_of(4, 4); break;
    case OP_TYPE_INT:
    case OP_TYPE_FLOAT: ids[at[1]] = type_of(at[2] / 8, at[2] / 8); break;
    case OP_TYPE_VECTOR: ids[at[1]] = type_of(1, ids[at[2]].size * (at[3] == 2 ? 2 : 4)); break;
    case OP_TYPE_ARRAY:
        ids[at[1]] = type_of(ids[at[2]].size * ids[at[3]].value, ids[at[2]].alignment);
        m->fault = ids[at[3]].value == 0 ? "an array is empty" : m->fault;
        break;
    case OP_TYPE_STRUCT: ids[at[1]] = struct_of(ids, at + 2, (*at >> 16) - 2); break;
    case OP_TYPE_POINTER: ids[at[1]] = ids[at[3]]; break; // as a variable's type
    default: break;
    }
}

module module_of(const trd_code *code, const trd_glsl_constants *constants)
{
    uint32_t given[TRD_GLSL_CONSTANTS];
    memcpy(given, constants, sizeof given);
    const uint32_t *at = code->data;
    module m = {.minor_version = at[1] >> 8 & 0xFF};
    meaning *ids = calloc(at[3], sizeof *ids);
    if (!ids)
        return (module){.fault = "there is no memory to read it"};
    for (at += HEADER_WORDS; (*at & 0xFFFF) != OP_FUNCTION; at += *at >> 16) {
        switch (*at & 0xFFFF) {
        case OP_CAPABILITY: m.capabilities[m.capability_count++] = at[1]; break;
        case OP_DECORATE:
            if (at[2] == SPEC_ID)
                ids[at[1]] = (meaning){given[at[3]], .given = true};
            break;
        case OP_TRUE: ids[at[2]].value = 1; break;
        case OP_CONSTANT:
        case OP_SPEC_CONSTANT:
            ids[at[2]].value = ids[at[2]].given ? ids[at[2]].value : at[3];
            break;
        case OP_SPEC_OPERATION: ids[at[2]].value = evaluate(&m, ids, at + 3); break;
        case OP_VARIABLE:
            m.shared_bytes += at[3] == WORKGROUP ? (uint64_t)type_of(ids[at[1]].size, 16).size : 0;
            break;
        default: read_type(&m, ids, at);
        }
    }
    free(ids);
    return m;
}

bool raises_a_loose_difference(const trd_code *code)
{
    const uint32_t *at = code->data, *end = at + code->size / sizeof *at;
    struct {
        bool precise, loose;
    } *ids = calloc(at[3], sizeof *ids);
    bool found = !ids;
    for (at += HEADER_WORDS; at < end && !found; at += *at >> 16) {
        switch (*at & 0xFFFF) {
        case OP_DECORATE: ids[at[1]].precise |= at[2] == NO_CONTRACTION; break;
        case OP_FLOAT_SUBTRACT: ids[at[2]].loose = !ids[at[2]].precise; break;
        case OP_FLOAT_ADD:
        case OP_FLOAT_MULTIPLY:
        case OP_SCALE: ids[at[2]].loose = ids[at[3]].loose || ids[at[4]].loose; break;
        case OP_EXTENDED: found = (at[4] == EXP || at[4] == EXP2) && ids[at[5]].loose; break;
        default: break;
        }
    }
    free(ids);
    return found;
}
