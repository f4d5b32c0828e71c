// Where a case's elements lie: forms turned into views of its image, and packed sequences.
#include <assert.h>
#include <math.h>
#include <string.h>

#include "check/case.h"

// The distance between entries of an axis, each of which needs `extent` elements.
static int64_t stride_over(int64_t extent, trd_form form)
{
    int64_t unit = trd_type_size(form & TYPE_BITS) == 1 ? 16 : 8;
    if (form & PADDED)
        return trd_round_up(extent, unit) + unit;
    return form & ODD ? (extent + 1) | 1 : extent;
}

trd_tensor trd_case_place(trd_case *c, trd_form form, trd_shape shape)
{
    trd_tensor view = {.type = form & TYPE_BITS, .rank = shape.rank};
    int64_t size = (int64_t)trd_type_size(view.type);
    int64_t extent = form & SPREAD ? 2 : 1;
    for (int inner = 0; inner < shape.rank; inner++) {
        int axis = form & TRANSPOSED ? inner : shape.rank - 1 - inner;
        view.shape[axis] = shape.axes[axis];
        if (axis == 0 && form & REPEATED)
            continue;
        if (axis == 0 && form & FAR) {
            view.strides[0] = TRD_PAGE / size;
            c->pages = trd_max(c->pages, shape.axes[0]);
            continue;
        }
        view.strides[axis] = inner == 0 ? extent : stride_over(extent, form);
        extent = view.strides[axis] * trd_max(shape.axes[axis], 1);
    }
    int64_t offset = c->page_size + TRD_GUARD + (form & SHIFTED ? size : 0);
    view.offset = (uint64_t)offset;
    c->page_size = trd_round_up(offset + extent * size + TRD_GUARD, 256);
    assert(c->pages <= 1 || c->page_size <= TRD_PAGE);
    return view;
}

int64_t trd_row_offset(const trd_tensor *view, int64_t row)
{
    int64_t elements = 0;
    for (int axis = view->rank - 2; axis >= 0; axis--) {
        elements += row % view->shape[axis] * view->strides[axis];
        row /= view->shape[axis];
    }
    return (int64_t)view->offset + elements * (int64_t)trd_type_size(view->type);
}

int64_t trd_element_step(const trd_tensor *view)
{
    return view->strides[view->rank - 1] * (int64_t)trd_type_size(view->type);
}

typedef union element {
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} element;

uint64_t trd_element_load(const unsigned char *at, trd_type type)
{
    element e;
    switch (trd_type_size(type)) {
    case 1: return *at;
    case 2: memcpy(&e, at, 2); return e.u16;
    case 4: memcpy(&e, at, 4); return e.u32;
    default: memcpy(&e, at, 8); return e.u64;
    }
}

void trd_element_store(unsigned char *at, trd_type type, uint64_t bits)
{
    switch (trd_type_size(type)) {
    case 1: *at = (uint8_t)bits; break;
    case 2: memcpy(at, &(uint16_t){(uint16_t)bits}, 2); break;
    case 4: memcpy(at, &(uint32_t){(uint32_t)bits}, 4); break;
    default: memcpy(at, &bits, 8);
    }
}

int64_t trd_packing_length(const trd_packing *packing, int64_t sequence)
{
    return packing->lengths[(size_t)sequence % TRD_COUNT(packing->lengths)];
}

int64_t trd_packing_longest(const trd_packing *packing)
{
    int64_t longest = 0;
    for (size_t s = 0; s < TRD_COUNT(packing->lengths); s++)
        longest = trd_max(longest, packing->lengths[s]);
    return longest;
}

int64_t trd_packing_tokens(const trd_packing *packing)
{
    int64_t tokens = packing->before + packing->after;
    for (int64_t s = 0; s < packing->count; s++)
        tokens += trd_packing_length(packing, s);
    return tokens;
}

void trd_packing_starts(const trd_packing *packing, double *starts)
{
    starts[0] = (double)packing->before;
    for (int64_t s = 0; s < packing->count; s++)
        starts[s + 1] = starts[s] + (double)trd_packing_length(packing, s);
}

void trd_packing_poison(const trd_packing *packing, trd_operand *operand)
{
    int64_t per_token = operand->count / trd_max(operand->view.shape[0], 1);
    int64_t after = packing->after * per_token;
    trd_fill(operand->values, packing->before * per_token, NAN);
    trd_fill(operand->values + operand->count - after, after, NAN);
}
