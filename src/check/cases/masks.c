// Declaring a mask, and drawing its pattern.
#include "check/cases/masks.h"

#include <math.h>
#include <string.h>

enum { BLOCK_QUERIES = 128, BLOCK_KEYS = 256 }; // each holds whole tiles of any kernel

trd_operand *trd_case_mask(trd_case *c, trd_tensor *field, const trd_masking *masking,
                           const int64_t sizes[4])
{
    static const char letters[] = "shqk";
    static const char *const patterns[] = {"scattered", "lowest-float", "block"};
    trd_shape shape = {0};
    for (const char *axis = masking->axes; axis && *axis; axis++) {
        const char *letter = strchr(letters, *axis);
        shape.axes[shape.rank++] = letter ? sizes[letter - letters] : *axis - '0';
    }
    if (masking->form)
        trd_case_note(c, "a %s mask", patterns[masking->pattern]);
    return trd_case_constant(c, "mask", field, masking->form, shape);
}

static bool blocks_hide(trd_case *c, const trd_tensor *mask, int64_t row, int64_t key)
{
    int64_t keys = trd_reference_width(mask);
    int64_t queries = mask->rank > 1 ? mask->shape[mask->rank - 2] : 1;
    if (key >= keys / 4 && key < keys * 2 / 3)
        return true;
    switch ((key / BLOCK_KEYS + row % queries / BLOCK_QUERIES + row / queries) % 4) {
    case 0: return false;
    case 1: return true;
    case 2: return trd_case_pick(c, 0, 3) == 0;
    default: return row % 37 > 1 || key % BLOCK_KEYS != (row * 89 + 255) % BLOCK_KEYS;
    }
}

void trd_plant_mask(trd_case *c, trd_operand *mask, trd_mask_pattern pattern)
{
    static const double truths[] = {1, 1, 2, 128, 255};
    for (int64_t i = 0; i < mask->count; i++) {
        int64_t keys = trd_reference_width(&mask->view), row = i / keys;
        bool hidden = pattern == BLOCKS ? blocks_hide(c, &mask->view, row, i % keys)
                                        : row % 7 == 2 || trd_case_pick(c, 0, 3) == 0;
        if (mask->view.type == TRD_BOOL)
            mask->values[i] = hidden ? 0 : truths[(size_t)i % TRD_COUNT(truths)];
        else if (hidden)
            mask->values[i] = pattern == LOWEST ? -FLT_MAX : -INFINITY;
    }
}
