// Editing a draft. A change to one field mostly tests the door, so some edits change all the
// tensors alike: those get odd and enormous calls through it.
#include <float.h>
#include <math.h>
#include <string.h>

#include "fuzz/descriptors/draft.h"

enum { SMALL = 72, POWERS = 3 * 42 };

int64_t edge_number(uint8_t index)
{
    static const int64_t others[] = {-1,
                                     -2,
                                     -256,
                                     INT32_MIN,
                                     INT64_MIN,
                                     INT64_MAX,
                                     INT64_MAX / 2 + 1,
                                     80,
                                     96,
                                     192,
                                     320,
                                     768,
                                     INT64_MAX / 8,
                                     INT32_MAX - 7,
                                     1000000,
                                     151936,
                                     3 << 29,
                                     INT32_MAX - 1,
                                     INT32_MAX - 63,
                                     INT32_MAX - 255,
                                     46341};
    if (index < SMALL)
        return index;
    if (index < SMALL + POWERS)
        return (INT64_C(128) << (index - SMALL) / 3) + (index - SMALL) % 3 - 1;
    return others[(size_t)(index - SMALL - POWERS) % TRD_COUNT(others)];
}

edit extreme_edit(edit e)
{
    uint8_t longest = SMALL + 3 * 24; // 2^31 - 1
    uint8_t values[] = {0, 1, 1, 2, longest, longest - 2, longest - 8, longest - e.value / 8 * 2};
    return (edit){.kind = e.kind % 3, e.target, e.part, values[e.value % TRD_COUNT(values)]};
}

float edge_float(uint8_t index)
{
    static const float floats[] = {0,       -0.0F,    1,      -1,     0.5F,      0.999999F,
                                   2,       1e-3F,    1024,   65520,  NAN,       INFINITY,
                                   FLT_MAX, -FLT_MAX, 1e-45F, -1e30F, -INFINITY, FLT_MIN};
    return floats[index % TRD_COUNT(floats)];
}

// Gives the tensor a new shape. Its axes keep their order in memory, and the gaps between them.
static void reshape(trd_tensor *tensor, const int64_t *shape)
{
    trd_tensor old = *tensor;
    uint64_t old_extent = 0, extent = 0;
    for (unsigned done = 0;;) {
        int32_t inner = -1;
        for (int32_t axis = axes_of(&old) - 1; axis >= 0; axis--)
            if (!(done >> axis & 1) && (inner < 0 || old.strides[axis] < old.strides[inner]))
                inner = axis;
        if (inner < 0)
            return;
        done |= 1U << inner;
        tensor->shape[inner] = shape[inner];
        if (old.strides[inner] == 0)
            continue;
        uint64_t stride = extent + ((uint64_t)old.strides[inner] - old_extent);
        tensor->strides[inner] = (int64_t)stride;
        old_extent = (uint64_t)old.strides[inner] * (uint64_t)trd_max(old.shape[inner], 1);
        extent = stride * (uint64_t)trd_max(shape[inner], 1);
    }
}

// A vector of starts has one entry more than there are sequences.
static int64_t resized(const trd_tensor *tensor, int32_t axis, int64_t from, int64_t to)
{
    bool starts = tensor->type == TRD_I32 && tensor->rank == 1 && trd_max(from, to) < INT64_MAX;
    int64_t length = tensor->shape[axis];
    return length == from ? to : starts && length == from + 1 ? to + 1 : length;
}

// Changes each axis of one length to another. `only` is the axis to look at, or -1 for all.
static void resize(draft *d, int32_t only, int64_t from, int64_t to)
{
    for (size_t i = 0; i < d->field_count; i++) {
        trd_tensor *tensor = tensor_at(d, i);
        int64_t shape[TRD_MAX_RANK];
        for (int32_t axis = 0; axis < axes_of(tensor); axis++)
            shape[axis] =
                only < 0 || axis == only ? resized(tensor, axis, from, to) : tensor->shape[axis];
        reshape(tensor, shape);
    }
    for (matrix *m = d->matrices; only != 0 && m < d->matrices + d->matrix_count; m++) {
        m->desc.outputs = m->desc.outputs == from ? to : m->desc.outputs;
        m->desc.inputs = m->desc.inputs == from ? to : m->desc.inputs;
    }
}

bool draft_shorten(draft *d, uint8_t how)
{
    const trd_tensor *first = tensor_at(d, 0);
    int64_t rows = first->shape[0];
    if (first->type == TRD_NONE || first->rank < 2 || rows < 2)
        return false;
    int64_t fewer = (int64_t)((uint64_t)edge_number(how) % (uint64_t)rows);
    for (size_t i = 0; i < d->field_count; i++)
        tensor_at(d, i)->shape[0] = resized(tensor_at(d, i), 0, rows, fewer);
    return true;
}

static void retype(draft *d, trd_type from, trd_type to)
{
    for (size_t i = 0; i < d->field_count; i++) {
        trd_tensor *tensor = tensor_at(d, i);
        if (tensor->type != from || from == TRD_NONE)
            continue;
        tensor->type = to;
        tensor->offset =
            tensor->offset / trd_max((int64_t)trd_type_size(from), 1) * trd_type_size(to);
    }
    for (matrix *m = d->matrices; m < d->matrices + d->matrix_count; m++)
        m->desc.type = m->desc.type == from ? to : m->desc.type;
}

static void edit_tensor(draft *d, edit e)
{
    size_t index = e.target % d->field_count, other = e.value % d->field_count;
    trd_tensor *tensor = tensor_at(d, index);
    field *own = &d->fields[index];
    int32_t axis = e.part % (int32_t)trd_max(axes_of(tensor), 1);
    int64_t number = edge_number(e.value);
    trd_type type = (trd_type)(e.value % (TRD_E5M2 + 2));
    trd_tensor changed = *tensor;
    changed.shape[axis] = number;
    switch (e.kind % 16) {
    case 0:
    case 1: resize(d, -1, tensor->shape[axis], number); break;
    case 2: resize(d, axis, tensor->shape[axis], number); break;
    case 3: reshape(tensor, changed.shape); break;
    case 4: *tensor = changed; break;
    case 5: tensor->strides[axis] = number; break;
    case 6: tensor->offset = (uint64_t)number; break;
    case 7: tensor->rank = e.value % (TRD_MAX_RANK + 3) - 1; break;
    case 8: tensor->type = type; break;
    case 9: retype(d, tensor->type, type); break;
    case 10:
        *tensor = *tensor_at(d, other);
        own->home = e.part & 1 ? other : index;
        break;
    case 11: own->home = other; break;
    case 12:
        own->spare = e.part & 1 ? -1 : e.value;
        own->homeless = e.part == 2;
        break;
    case 13: own->filler = e.value; break;
    case 14: *tensor = trd_tensor_transpose(*tensor, axis, e.value % TRD_MAX_RANK); break;
    default:
        if (d->poke_count < MOST_POKES)
            d->pokes[d->poke_count++] = (poke){index, e.part, number};
    }
}

static void toggle(const void **array)
{
    static const char given;
    *array = *array ? NULL : &given;
}

static void edit_matrix(matrix *m, edit e)
{
    trd_weights_desc *desc = &m->desc;
    const void **arrays[] = {&desc->data, &desc->scales, &desc->code_book, &desc->nested_scales,
                             &desc->nested_code_book};
    int64_t *sizes[] = {&desc->outputs, &desc->inputs, &desc->block_size, &desc->nested_block_size};
    bool *flags[] = {&m->given, &desc->transposed, &desc->lookup_table, &desc->borrow};
    switch (e.part % 14) {
    case 0: desc->format = (trd_format)(e.value % (TRD_FORMAT_INT8 + 2)); break;
    case 1: desc->type = (trd_type)(e.value % (TRD_I32 + 1)); break;
    case 2: desc->stored_type = (trd_type)(e.value % (TRD_I32 + 1)); break;
    case 3: toggle(arrays[e.value % TRD_COUNT(arrays)]); break;
    case 4:
        toggle(arrays[3]);
        toggle(arrays[4]);
        break;
    case 5: *flags[e.value % TRD_COUNT(flags)] ^= true; break;
    case 6: desc->size = (uint32_t)trd_min(e.value % 16 * 8, sizeof *desc); break;
    case 7: desc->nested_offset = edge_float(e.value); break;
    case 8: m->filler = e.value; break;
    case 9: m->misalignment = e.value % 8; break;
    default: *sizes[e.part % 14 - 10] = edge_number(e.value);
    }
}

static bool is_scalar(const draft *d, size_t at)
{
    for (size_t i = 0; i < d->field_count; i++)
        if (at - d->fields[i].at < sizeof(trd_tensor))
            return false;
    for (size_t i = 0; i < d->matrix_count; i++)
        if (at - d->matrices[i].at < sizeof(trd_weights *))
            return false;
    return true;
}

// No C program can put another value than 0 or 1 in a bool.
static void mend_bools(draft *d)
{
    uint32_t kind = d->op.kind;
    if (kind == TRD_OP_ATTENTION)
        d->bytes[offsetof(trd_attention_desc, causal)] &= 1;
    if (kind == TRD_OP_MATMUL || kind == TRD_OP_GATED_MATMUL || kind == TRD_OP_NORMED_MATMUL)
        d->bytes[offsetof(trd_matmul_desc, quantize_x)] &= 1;
}

// Whatever is no tensor and no weights is an option, and takes a number of any type.
static void edit_scalar(draft *d, edit e)
{
    size_t words[DESC_ROOM / 4], count = 0;
    for (size_t at = sizeof d->op; at < d->size; at += 4)
        if (is_scalar(d, at))
            words[count++] = at;
    if (count == 0)
        return;
    size_t at = words[e.target % count];
    switch (e.part % (at % 8 ? 2 : 4)) {
    case 0: memcpy(d->bytes + at, &(int32_t){(int32_t)edge_number(e.value)}, 4); break;
    case 1: memcpy(d->bytes + at, &(float){edge_float(e.value)}, 4); break;
    case 2: memcpy(d->bytes + at, &(int64_t){edge_number(e.value)}, 8); break;
    default: memcpy(d->bytes + at, &(double){edge_float(e.value)}, 8);
    }
    mend_bools(d);
}

static void edit_head(draft *d, edit e)
{
    switch (e.part % 4) {
    case 0: d->op.size = (uint32_t)trd_max((int64_t)d->size + (int8_t)e.value, 0); break;
    case 1: d->bytes[d->size + e.target] = e.value; break; // a field of a later release
    case 2: d->op.flags = (uint64_t)edge_number(e.value); break;
    default: d->op.scratch_offset = (uint64_t)edge_number(e.value);
    }
}

void draft_edit(draft *d, edit e)
{
    unsigned part = e.kind / 16;
    if (part < 10)
        edit_tensor(d, e);
    else if (part < 13 || (part < 15 && d->matrix_count == 0))
        edit_scalar(d, e);
    else if (part == 15)
        edit_head(d, e);
    else // one matrix, or both alike
        for (size_t i = 0; i < d->matrix_count; i++)
            if (e.target % 4 == i || e.target % 4 >= d->matrix_count)
                edit_matrix(&d->matrices[i], e);
}
