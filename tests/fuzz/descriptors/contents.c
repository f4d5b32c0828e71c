#include "fuzz/descriptors/contents.h"

#include <string.h>

#include "check/case.h"
#include "core/half.h"
#include "fuzz/descriptors/draft.h"

enum { PERIOD = 251 }; // elements, after which the contents repeat

// As lengths, starts, ids and the words of sampling's settings.
static int64_t integer_for(uint8_t filler, int64_t index, trd_random *random)
{
    int64_t scale = filler / 8;
    uint8_t any = (uint8_t)trd_random_bits(random);
    switch (filler % 8) {
    case 0: return index * (scale + 1);
    case 1: return trd_random_between(random, -1, scale + 1);
    case 2: return trd_random_between(random, -scale, 16 * scale);
    case 3: return (scale + 1) * (8 - index);
    case 4: return edge_number(any);
    case 5: return any % 2 ? trd_bits_of(edge_float(any / 2)) : any / 2 % (scale + 1);
    case 6: return edge_number((uint8_t)(scale * 8));
    default: return index % 2 ? INT32_MAX : 0;
    }
}

static float float_for(uint8_t filler, trd_random *random)
{
    uint32_t any = (uint32_t)trd_random_bits(random);
    switch (filler % 4) {
    case 0: return trd_random_normal(random);
    case 1: return edge_float(filler / 4);
    case 2: return any % 64 > filler / 4 ? trd_random_normal(random) : edge_float(any >> 8 & 255);
    default: return trd_float_of(any);
    }
}

void fill(void *memory, size_t size, trd_type type, uint8_t filler)
{
    unsigned char *bytes = memory;
    type = trd_type_size(type) ? type : TRD_BOOL;
    size_t step = trd_type_size(type), done = 0;
    trd_random random = {filler};
    for (int64_t i = 0; i < PERIOD && done + step <= size; i++, done += step) {
        if (trd_is_float(type))
            trd_store_number(bytes + done, type, float_for(filler, &random));
        else if (step == 1)
            bytes[done] = (uint8_t)(filler % 2 ? filler / 2 : trd_random_bits(&random));
        else
            trd_element_store(bytes + done, type, (uint64_t)integer_for(filler, i, &random));
    }
    if (done == 0)
        memset(bytes, 0, size);
    for (size_t more; done > 0 && done < size; done += more) {
        more = done < size - done ? done : size - done;
        memcpy(bytes + done, bytes, more);
    }
}

void poke_element(void *memory, size_t size, trd_type type, size_t index, int64_t bits)
{
    size_t step = trd_type_size(type);
    if (step && size >= step)
        trd_element_store((unsigned char *)memory + index % (size / step) * step, type,
                          (uint64_t)bits);
}
