// Starting a draft from a case.
#include "fuzz/descriptors/draft.h"

#include <string.h>

#include "check/suite.h"

#define SUITE(name) &trd_##name##_suite,
static const trd_suite *const suites[] = {TRD_OPERATORS(SUITE)};

// A case asks for memory once its descriptor is complete. The linker brings that call here, where
// it fails, so a case of any size is had without its values or the reference's results.
bool refuse_memory(trd_case *c) __asm__("__wrap_trd_case_allocate");
bool refuse_memory(trd_case *c)
{
    (void)c;
    return false;
}

size_t count_operators(void)
{
    return TRD_COUNT(suites);
}

// NULL past the last.
static const void *spec_at(const trd_suite *suite, size_t number)
{
    for (; suite; suite = suite->more) {
        const trd_specs *tables[] = {&suite->quick, &suite->full, &suite->large};
        for (size_t i = 0; i < TRD_COUNT(tables); number -= tables[i++]->count)
            if (number < tables[i]->count)
                return (const char *)tables[i]->rows + number * tables[i]->row_size;
    }
    return NULL;
}

size_t count_cases(size_t operator_index)
{
    size_t count = 0;
    while (spec_at(suites[operator_index], count))
        count++;
    return count;
}

static void declare(trd_case *c, const trd_suite *suite, size_t number)
{
    *c = (trd_case){.random = {number}};
    trd_op_init(&c->desc.op, suite->kind, suite->desc_size);
    const void *spec = spec_at(suite, number);
    if (spec)
        suite->build(c, spec);
    else
        suite->build_random(c);
}

static size_t place_of(const trd_case *c, const trd_operand *operand)
{
    const void *member = operand->handle ? (const void *)operand->handle : operand->field;
    return (size_t)((const char *)member - (const char *)&c->desc);
}

// These two add it if it is new.
static field *field_at(draft *d, size_t at)
{
    size_t i = 0;
    while (i < d->field_count && d->fields[i].at != at)
        i++;
    if (i == d->field_count)
        d->fields[d->field_count++] = (field){.at = at, .home = i};
    return &d->fields[i];
}

static matrix *matrix_at(draft *d, size_t at)
{
    size_t i = 0;
    while (i < d->matrix_count && d->matrices[i].at != at)
        i++;
    if (i == d->matrix_count)
        d->matrices[d->matrix_count++] = (matrix){.at = at};
    return &d->matrices[i];
}

// A draft with every field that one of the operator's cases uses.
static const draft *blank_for(size_t operator_index)
{
    static draft blanks[TRD_COUNT(suites)];
    draft *blank = &blanks[operator_index];
    if (blank->size)
        return blank;
    blank->size = suites[operator_index]->desc_size;
    for (size_t number = count_cases(operator_index); number-- > 0;) {
        trd_case c;
        declare(&c, suites[operator_index], number);
        for (const trd_operand *o = c.operands; o < c.operands + c.operand_count; o++) {
            if (o->handle)
                matrix_at(blank, place_of(&c, o))->desc = o->weights;
            else if (o->field)
                field_at(blank, place_of(&c, o))->is_output |= o->is_output;
        }
    }
    return blank;
}

uint64_t end_of(const trd_tensor *tensor)
{
    double elements = 1;
    for (int32_t axis = 0; axis < axes_of(tensor); axis++) {
        if (tensor->shape[axis] == 0)
            return 0;
        elements += ((double)tensor->shape[axis] - 1) * (double)tensor->strides[axis];
    }
    double end = (double)tensor->offset + elements * (double)trd_type_size(tensor->type);
    return end >= 0 && end < 0x1p52 ? (uint64_t)end : UINT64_MAX;
}

// In a case's image, only tensors that belong together have no guard between them. Each such group
// moves to the start of a buffer of its own.
static void find_homes(draft *d)
{
    uint64_t starts[MOST_FIELDS];
    for (size_t i = 0; i < d->field_count; i++) {
        const trd_tensor *own = tensor_at(d, i);
        starts[i] = own->offset;
        for (size_t j = 0; own->type && j < d->field_count; j++) {
            const trd_tensor *other = tensor_at(d, j);
            if (other->type && other->offset <= starts[i] &&
                (own->offset == other->offset || own->offset <= end_of(other))) {
                starts[i] = other->offset;
                d->fields[i].home = j;
            }
        }
    }
    for (size_t i = 0; i < d->field_count; i++)
        tensor_at(d, i)->offset -= starts[i] / 256 * 256;
}

static void take_weights(matrix *m, const trd_operand *operand)
{
    static const char given;
    trd_weights_desc *desc = &m->desc;
    m->given = true;
    *desc = operand->weights;
    desc->data = &given;
    desc->scales = desc->format >= TRD_FORMAT_NF4 ? &given : NULL;
    desc->code_book = desc->format == TRD_FORMAT_BLOCKWISE8 ? &given : NULL;
    desc->nested_scales = desc->nested_code_book = operand->form & NESTED ? &given : NULL;
}

void draft_start(draft *d, size_t operator_index, size_t number)
{
    trd_case c;
    declare(&c, suites[operator_index], number);
    *d = *blank_for(operator_index);
    memcpy(d->bytes, &c.desc, d->size);
    for (const trd_operand *o = c.operands; o < c.operands + c.operand_count; o++)
        if (o->handle)
            take_weights(matrix_at(d, place_of(&c, o)), o);
    find_homes(d);
}
