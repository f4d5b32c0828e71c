// Building a case: its operands, their values, its image and its description.
#include "check/case.h"

#include <assert.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "weights/formats.h"

static trd_operand *add_operand(trd_case *c, const char *name, trd_tensor view)
{
    assert(c->operand_count < TRD_MAX_OPERANDS);
    trd_operand *operand = &c->operands[c->operand_count++];
    *operand = (trd_operand){.name = name, .view = view, .deviation = 1};
    if (view.type != TRD_NONE)
        operand->count = trd_reference_rows(&view) * trd_reference_width(&view);
    return operand;
}

trd_operand *trd_case_part(trd_case *c, const char *name, trd_tensor *field, trd_tensor view)
{
    trd_operand *operand = add_operand(c, name, view);
    if (view.type != TRD_NONE) {
        operand->is_activation = true;
        operand->field = field;
        *field = view;
    }
    return operand;
}

trd_operand *trd_case_input(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                            trd_shape shape)
{
    return trd_case_part(c, name, field, form ? trd_case_place(c, form, shape) : (trd_tensor){0});
}

trd_operand *trd_case_constant(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                               trd_shape shape)
{
    trd_operand *operand = trd_case_input(c, name, field, form, shape);
    operand->is_activation = false;
    return operand;
}

trd_operand *trd_case_weights(trd_case *c, const char *name, const trd_weights **handle,
                              trd_tensor *field, trd_form form, trd_shape shape)
{
    if (!form || form & TENSOR)
        return trd_case_constant(c, name, field, form, shape);
    trd_type stored = form & TYPE_BITS;
    trd_operand *operand = add_operand(c, name, trd_tensor_of(NULL, 0, stored, 2, shape.axes));
    operand->handle = handle;

    trd_weights_desc *desc = &operand->weights;
    trd_weights_desc_init(desc, sizeof *desc);
    desc->type = stored;
    if (form & CONVERTED) { // to one of the two other float types
        desc->type = (trd_type)(TRD_F32 + (stored - TRD_F32 + trd_case_pick(c, 1, 2)) % 3);
        desc->stored_type = stored;
    }
    desc->outputs = shape.axes[0];
    desc->inputs = shape.axes[1];
    desc->transposed = form & TRANSPOSED;
    desc->lookup_table = form & LOOKUP;
    desc->borrow = form & BORROWED;
    operand->view.offset = form & SHIFTED ? 1 : 0; // in `weights_memory`
    if (form >= QUANTIZED)
        trd_quantized_declare(operand, form);
    return operand;
}

trd_operand *trd_case_output(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                             trd_shape shape, const trd_operand *input)
{
    trd_operand *operand = form & IN_PLACE ? trd_case_part(c, name, field, input->view)
                                           : trd_case_input(c, name, field, form, shape);
    operand->is_output = true;
    return operand;
}

trd_operand *trd_case_statistic(trd_case *c, const char *name, trd_tensor *field, trd_form form,
                                trd_shape shape)
{
    trd_operand *operand = trd_case_input(c, name, field, form, shape);
    operand->is_output = operand->is_statistic = true;
    return operand;
}

static void append_list(char *text, size_t size, const char *format, va_list arguments)
    TRD_PRINTF(3, 0);
static void append_list(char *text, size_t size, const char *format, va_list arguments)
{
    size_t used = strlen(text);
    vsnprintf(text + used, size - used, format, arguments);
}

static void append(char *text, size_t size, const char *format, ...) TRD_PRINTF(3, 4);
static void append(char *text, size_t size, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_list(text, size, format, arguments);
    va_end(arguments);
}

void trd_case_note(trd_case *c, const char *format, ...)
{
    if (c->options[0])
        append(c->options, sizeof c->options, ", ");
    va_list arguments;
    va_start(arguments, format);
    append_list(c->options, sizeof c->options, format, arguments);
    va_end(arguments);
}

void trd_fill(double *values, int64_t count, double value)
{
    for (int64_t i = 0; i < count; i++)
        values[i] = value;
}

static bool allocate_operand(trd_case *c, trd_operand *operand)
{
    // One more than is needed, since an allocation of nothing may be NULL.
    operand->values = calloc((size_t)operand->count + 1, sizeof *operand->values);
    if (!operand->values)
        return false;
    if (operand->weights.format)
        return trd_quantized_allocate(c, operand);
    if (operand->is_output)
        trd_fill(operand->values, operand->count, TRD_UNTOUCHED);
    else
        for (int64_t i = 0; i < operand->count; i++)
            operand->values[i] = operand->deviation * trd_random_normal(&c->random);
    if (!operand->handle)
        return true;
    operand->weights_memory =
        malloc((size_t)operand->count * trd_type_size(operand->weights.type) + 1);
    return operand->weights_memory;
}

bool trd_case_allocate(trd_case *c)
{
    if (c->pages > 1)
        c->page_size = TRD_PAGE;
    else
        c->pages = 1;
    c->image = malloc((size_t)(c->pages * c->page_size));
    if (!c->image)
        return false;
    for (size_t i = 0; i < c->operand_count; i++)
        if (c->operands[i].view.type != TRD_NONE && !allocate_operand(c, &c->operands[i]))
            return false;
    return true;
}

// Outputs and their guards hold another NaN than the gaps of inputs, so that copying one of those
// too many shows.
static void poison(trd_case *c, const trd_operand *output)
{
    const trd_tensor *view = &output->view;
    int64_t end = (int64_t)view->offset;
    if (output->count)
        end = trd_row_offset(view, trd_reference_rows(view) - 1) +
              (trd_reference_width(view) - 1) * trd_element_step(view);
    uint16_t pair = trd_type_size(view->type) == 1 ? TRD_BYTE_POISON * 0x101 : TRD_POISON;
    for (int64_t at = (int64_t)view->offset - TRD_GUARD; at < end + TRD_GUARD; at += 2)
        trd_element_store(c->image + at, TRD_F16, pair);
}

static void store_tensor(trd_case *c, trd_operand *input)
{
    const trd_tensor *view = &input->view;
    int64_t rows = trd_reference_rows(view), width = trd_reference_width(view);
    int64_t step = trd_element_step(view);
    for (int64_t row = 0; row < rows; row++) {
        unsigned char *at = c->image + trd_row_offset(view, row);
        for (int64_t i = 0; i < width; i++)
            trd_element_store(at + i * step, view->type,
                              trd_reference_encode(view->type, input->values[row * width + i]));
    }
    // Only now is it settled what the elements that share an address hold.
    for (int64_t row = 0; row < rows; row++) {
        const unsigned char *at = c->image + trd_row_offset(view, row);
        for (int64_t i = 0; i < width; i++)
            input->values[row * width + i] =
                trd_reference_decode(view->type, trd_element_load(at + i * step, view->type));
    }
}

static void store_weights(trd_operand *operand)
{
    trd_weights_desc *desc = &operand->weights;
    unsigned char *data = operand->weights_memory + operand->view.offset;
    int64_t size = (int64_t)trd_type_size(desc->type);
    for (int64_t o = 0; o < desc->outputs; o++) {
        for (int64_t i = 0; i < desc->inputs; i++) {
            double *value = &operand->values[o * desc->inputs + i];
            uint64_t bits = trd_reference_encode(desc->type, *value);
            int64_t index = desc->transposed ? i * desc->outputs + o : o * desc->inputs + i;
            trd_element_store(data + index * size, desc->type, bits);
            *value = trd_reference_decode(desc->type, bits);
            if (desc->stored_type != TRD_NONE)
                *value = trd_reference_round(desc->stored_type, *value);
        }
    }
    desc->data = data;
}

void trd_case_store(trd_case *c)
{
    memset(c->image, 0xFF, (size_t)(c->pages * c->page_size));
    for (size_t i = 0; i < c->operand_count; i++)
        if (c->operands[i].field && c->operands[i].is_output)
            poison(c, &c->operands[i]);
    for (size_t i = 0; i < c->operand_count; i++) {
        trd_operand *operand = &c->operands[i];
        if (operand->weights_memory)
            store_weights(operand);
        else if (operand->field && !operand->is_output)
            store_tensor(c, operand);
    }
}

void trd_case_release(trd_case *c)
{
    for (size_t i = 0; i < c->operand_count; i++) {
        free(c->operands[i].values);
        free(c->operands[i].weights_memory);
        if (c->operands[i].weights.format)
            trd_random_weights_release(&c->operands[i].weights);
    }
    free(c->image);
}

static void append_axes(char *text, size_t size, const int64_t *axes, int32_t rank)
{
    for (int axis = 0; axis < rank; axis++)
        append(text, size, "%c%" PRId64, axis ? ',' : '[', axes[axis]);
    append(text, size, "]");
}

static void describe_weights(const trd_weights_desc *desc, char *text, size_t size)
{
    append(text, size, " as weights%s%s%s", desc->transposed ? " transposed" : "",
           desc->lookup_table ? " lookup_table" : "", desc->borrow ? " borrowed" : "");
    if (desc->stored_type != TRD_NONE)
        append(text, size, " from %s", trd_type_name(desc->type));
    if (trd_has_block_size(desc->format))
        append(text, size, " in blocks of %" PRId64, desc->block_size);
    if (desc->nested_scales)
        append(text, size, " nested in %" PRId64, desc->nested_block_size);
}

static void describe_layout(const trd_case *c, const trd_operand *operand, char *text, size_t size)
{
    const trd_tensor *view = &operand->view;
    trd_tensor dense = trd_tensor_of(NULL, 0, view->type, view->rank, view->shape);
    if (memcmp(dense.strides, view->strides, (size_t)view->rank * sizeof *dense.strides) != 0) {
        append(text, size, " strides ");
        append_axes(text, size, view->strides, view->rank);
    }
    if (view->offset % 256)
        append(text, size, " at byte %" PRIu64, view->offset % 256);
    for (const trd_operand *other = c->operands; other < operand; other++)
        if (operand->is_output && other->field && other->view.offset == view->offset)
            append(text, size, " in place of %s", other->name);
}

void trd_case_describe(const trd_case *c, char *text, size_t size)
{
    text[0] = '\0';
    for (size_t i = 0; i < c->operand_count; i++) {
        const trd_operand *operand = &c->operands[i];
        if (operand->view.type == TRD_NONE)
            continue;
        append(text, size, "%s%s %s", text[0] ? ", " : "", operand->name,
               operand->weights.format ? trd_format_name(operand->weights.format)
                                       : trd_type_name(operand->view.type));
        append_axes(text, size, operand->view.shape, operand->view.rank);
        if (operand->handle)
            describe_weights(&operand->weights, text, size);
        else
            describe_layout(c, operand, text, size);
    }
    if (c->options[0])
        append(text, size, "; %s", c->options);
    if (c->pages > 1)
        append(text, size, "; strides of %d bytes widened to gigabytes", TRD_PAGE);
}

trd_form trd_case_pick_form(trd_case *c, trd_form layouts)
{
    trd_form type = (trd_form)trd_case_pick(c, F32, BF16);
    return trd_case_pick(c, 0, 1) ? type | (layouts & (trd_form)trd_random_bits(&c->random)) : type;
}

double trd_junk(int64_t index)
{
    static const double junk[] = {-7, 2, 1e6, INT32_MAX, 1, INT32_MIN, -1, 1 << 30, 0, -1e6};
    return junk[(size_t)index % TRD_COUNT(junk)];
}
