#include "check/cases/planted.h"

#include <math.h>
#include <stdlib.h>

// An odd step visits every pattern of a narrow type's bits.
static uint32_t pattern(uint32_t first, int64_t index)
{
    return first + (uint32_t)index * 0x9E3779B1U;
}

// The number halfway between the neighbours `bits` and `bits` + 1 of `type`, times `divisor`, and
// then moved by a few f32 steps.
static double near_tie(trd_type type, uint32_t bits, double divisor, int64_t steps)
{
    double middle = (trd_reference_decode(type, bits) + trd_reference_decode(type, bits + 1)) / 2;
    return trd_reference_decode(TRD_F32,
                                trd_reference_encode(TRD_F32, middle * divisor) + (uint64_t)steps);
}

void trd_plant_casts(trd_case *c, trd_operand *input, trd_type to, double divisor)
{
    static const double edges[] = {0,        NAN,        INFINITY,   448,       464,      465,
                                   480,      57344,      61440,      65504,     65519.99, 65520,
                                   1e5,      FLT_MAX,    0x1p-14,    0x1p-24,   0x1p-25,  0x1p-133,
                                   0x1p-134, 0x1.01p-25, 0x1.FFp127, 0x1.8p-24, 0x1p-149, FLT_MIN};
    trd_type from = input->view.type;
    uint32_t first = (uint32_t)trd_random_bits(&c->random);
    for (int64_t i = 0; i < input->count; i++) {
        if (from != TRD_F32)
            input->values[i] = trd_reference_decode(from, pattern(first, i));
        else if ((size_t)i < 2 * TRD_COUNT(edges))
            input->values[i] = copysign(edges[i / 2] * divisor, i % 2 ? -1 : 1);
        else // 5 and 256 have no common factor, so each byte meets each count of steps
            input->values[i] = near_tie(to, pattern(first, i), divisor, i % 5 - 2);
    }
}

int64_t *trd_shuffled(trd_case *c, int64_t count)
{
    int64_t *numbers = calloc((size_t)count + 1, sizeof *numbers);
    for (int64_t i = 0; numbers && i < count; i++) {
        int64_t other = trd_case_pick(c, 0, i);
        numbers[i] = numbers[other];
        numbers[other] = i;
    }
    return numbers;
}

double trd_missing_index(int64_t turn, trd_type type, int64_t count, int64_t lure)
{
    const int64_t wrap = INT64_C(1) << 32;
    const int64_t narrow[] = {-1, count, INT32_MIN, INT32_MAX, -count - 1};
    const int64_t wide[] = {-1, count, lure + wrap, lure - wrap, lure + (wrap << 16), INT64_MIN};
    return (double)(type == TRD_I64 ? wide[(size_t)turn % TRD_COUNT(wide)]
                                    : narrow[(size_t)turn % TRD_COUNT(narrow)]);
}

bool trd_plant_slots(trd_case *c, trd_operand *slots, int64_t capacity)
{
    int64_t *order = trd_shuffled(c, capacity), missing = 0;
    if (!order)
        return false;
    for (int64_t t = 0; t < slots->count; t++) {
        int64_t own = t < capacity ? order[t] : 0;
        slots->values[t] = t % 4 != 1 && t < capacity
                               ? (double)own
                               : trd_missing_index(missing++, slots->view.type, capacity, own);
    }
    free(order);
    return true;
}
