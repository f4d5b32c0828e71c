// After a module's header, each instruction opens with its length in words and its opcode, in 16
// bits each. Capabilities come first, then extensions, and modes follow the entry point.
#include "drivers/vulkan/spirv.h"

#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"

enum { HEADER_WORDS = 5, MOST_ADDED_WORDS = 32 };
enum { OP_EXTENSION = 10, OP_ENTRY_POINT = 15, OP_MODE = 16, OP_CAPABILITY = 17, OP_LOOP = 246 };
enum { LOOP_CONTROL = 3, UNROLL = 1, DONT_UNROLL = 2 };
enum { SUBGROUP_UNIFORM_CONTROL_FLOW = 4421 };

// SignedZeroInfNanPreserve and RoundingModeRTE.
static const struct {
    uint32_t change, capability, mode;
} float_controls[] = {{TRD_SPV_KEEP_INFINITIES, 4466, 4461}, {TRD_SPV_ROUND_TO_EVEN, 4467, 4462}};

static uint32_t *put(uint32_t *to, uint32_t opcode, const void *operands, size_t size)
{
    uint32_t length = 1 + (uint32_t)(size / sizeof *to);
    *to = length << 16 | opcode;
    memcpy(to + 1, operands, size);
    return to + length;
}

static uint32_t *put_needs(uint32_t *to, uint32_t changes)
{
    static const char extension[40] = "SPV_KHR_subgroup_uniform_control_flow"; // whole words
    for (size_t i = 0; i < TRD_COUNT(float_controls); i++)
        if (changes & float_controls[i].change)
            to = put(to, OP_CAPABILITY, &float_controls[i].capability, sizeof *to);
    return changes & TRD_SPV_RECONVERGE ? put(to, OP_EXTENSION, extension, sizeof extension) : to;
}

static uint32_t *put_modes(uint32_t *to, uint32_t entry, uint32_t changes)
{
    for (size_t i = 0; i < TRD_COUNT(float_controls); i++)
        if (changes & float_controls[i].change)
            to = put(to, OP_MODE, (uint32_t[]){entry, float_controls[i].mode, 32}, 3 * sizeof *to);
    if (changes & TRD_SPV_RECONVERGE)
        to = put(to, OP_MODE, (uint32_t[]){entry, SUBGROUP_UNIFORM_CONTROL_FLOW}, 2 * sizeof *to);
    return to;
}

trd_code trd_spv_changed(const trd_code *code, uint32_t changes)
{
    const uint32_t *from = code->data, *end = from + code->size / sizeof *from;
    uint32_t *words = malloc(code->size + MOST_ADDED_WORDS * sizeof *words);
    if (!words)
        return (trd_code){0};
    memcpy(words, from, HEADER_WORDS * sizeof *from);
    uint32_t *to = words + HEADER_WORDS;
    for (from += HEADER_WORDS; from < end; from += *from >> 16) {
        uint32_t opcode = *from & 0xFFFF, length = *from >> 16;
        memcpy(to, from, length * sizeof *from);
        if (changes & TRD_SPV_KEEP_LOOPS && opcode == OP_LOOP && to[LOOP_CONTROL] == UNROLL)
            to[LOOP_CONTROL] = DONT_UNROLL;
        to += length;
        if (opcode == OP_CAPABILITY && (from[length] & 0xFFFF) != OP_CAPABILITY)
            to = put_needs(to, changes);
        if (opcode == OP_ENTRY_POINT)
            to = put_modes(to, from[2], changes);
    }
    return (trd_code){words, (size_t)(to - words) * sizeof *words};
}
