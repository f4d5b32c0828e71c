// Weights: converting a host matrix and laying it out as the device's kernels read it.
#include <math.h>

#include "common/numbers.h"
#include "common/sized.h"
#include "core/half.h"
#include "ops/matrix.h"
#include "runtime/device.h"

enum { CHUNK_BYTES = 4 << 20 }; // laid out on the host and uploaded at a time

// What is kept while a matrix is packed.
typedef struct packer {
    const trd_weights_desc *desc;
    const trd_weights *weights;
    char *gathered;  // one row of a transposed source
    char *converted; // one row in the stored type
    float largest;   // finite magnitude
} packer;

static const trd_weights_desc default_desc = {.stored_type = TRD_NONE};

void trd_weights_desc_init(trd_weights_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &default_desc, sizeof default_desc);
}

static trd_status read_desc(const trd_weights_desc *given, trd_weights_desc *desc, trd_error *error)
{
    *desc = default_desc;
    TRD_TRY(trd_sized_read(desc, sizeof *desc, TRD_SIZE_THROUGH(trd_weights_desc, borrow), given,
                           error));
    if (desc->stored_type == TRD_NONE)
        desc->stored_type = desc->type;
    if (!trd_is_float(desc->type) || !trd_is_float(desc->stored_type))
        return TRD_FAIL(error, TRD_INVALID,
                        "the type is %s and the stored type %s, and each must be f32, f16 or bf16",
                        trd_type_name(desc->type), trd_type_name(desc->stored_type));
    enum { MAX_INPUTS = 1 << 26 }; // keeps a panel's stride in 32 bits
    if (desc->outputs < 0 || desc->outputs > INT32_MAX || desc->inputs < 0 ||
        desc->inputs > MAX_INPUTS)
        return TRD_FAIL(error, TRD_INVALID,
                        "the shape is [%" PRId64 ", %" PRId64
                        "], and there may be 0 to 2^31 - 1 outputs and 0 to 2^26 inputs",
                        desc->outputs, desc->inputs);
    if (!desc->data && desc->outputs && desc->inputs)
        return TRD_FAIL(error, TRD_INVALID, "data is NULL");
    return TRD_OK;
}

// Magnitudes are ordered like their bits, and comparing integers lets the loops be vectorized.
static float largest_finite(const char *row, trd_type type, int64_t count)
{
    int32_t largest = 0;
    if (type == TRD_F32) {
        for (int64_t i = 0; i < count; i++) {
            int32_t size =
                (int32_t)(trd_bits_of(trd_load_number(row + 4 * i, TRD_F32)) & INT32_MAX);
            size = size < 0x7F800000 ? size : 0;
            largest = size > largest ? size : largest;
        }
        return trd_float_of((uint32_t)largest);
    }
    int16_t infinity = type == TRD_F16 ? 0x7C00 : 0x7F80, most = 0;
    for (int64_t i = 0; i < count; i++) {
        int16_t size;
        memcpy(&size, row + 2 * i, sizeof size);
        size = (int16_t)((size & INT16_MAX) < infinity ? size & INT16_MAX : 0);
        most = (int16_t)(size > most ? size : most);
    }
    return trd_load_number(&most, type);
}

// Copies `count` elements of `size` bytes, `from_step` and `to_step` elements apart.
static inline void copy_spaced(char *to, int64_t to_step, const char *from, int64_t from_step,
                               int64_t count, int64_t size)
{
    for (int64_t i = 0; i < count; i++)
        if (size == 4)
            memcpy(to + 4 * i * to_step, from + 4 * i * from_step, 4);
        else
            memcpy(to + 2 * i * to_step, from + 2 * i * from_step, 2);
}

// Writes one output's row, in the stored type and with no gaps.
static void convert_row(packer *self, int64_t output, char *to)
{
    const trd_weights_desc *desc = self->desc;
    int64_t size = (int64_t)trd_type_size(desc->type);
    const char *from = (const char *)desc->data + output * desc->inputs * size;
    if (desc->transposed) {
        copy_spaced(self->gathered, 1, (const char *)desc->data + output * size, desc->outputs,
                    desc->inputs, size);
        from = self->gathered;
    }
    self->largest = fmaxf(self->largest, largest_finite(from, desc->type, desc->inputs));
    trd_convert(to, desc->stored_type, from, desc->type, (size_t)desc->inputs, NULL);
}

static void pack_panel(packer *self, int64_t panel, char *to)
{
    const trd_matrix *matrix = &self->weights->matrix;
    int64_t size = (int64_t)trd_type_size(self->weights->type), inputs = self->desc->inputs;
    int64_t first = panel * matrix->panel;
    int64_t rows = trd_clamp(self->desc->outputs - first, 0, matrix->panel);
    if (rows < matrix->panel || matrix->stride > inputs * matrix->panel)
        memset(to, 0, (size_t)(matrix->stride * size));
    for (int64_t row = 0; row < rows; row++) {
        convert_row(self, first + row, matrix->panel == 1 ? to : self->converted);
        if (matrix->panel > 1)
            copy_spaced(to + row * size, matrix->panel, self->converted, 1, inputs, size);
    }
}

static trd_status pack(packer *self, int64_t panels, trd_error *error)
{
    trd_buffer *buffer = self->weights->buffer;
    int64_t panel_bytes = (int64_t)buffer->size / panels;
    int64_t at_once = buffer->host ? panels : trd_clamp(CHUNK_BYTES / panel_bytes, 1, panels);
    size_t row_bytes = (size_t)self->desc->inputs * sizeof(float);
    char *memory = malloc(2 * row_bytes + (buffer->host ? 0 : (size_t)(at_once * panel_bytes)));
    if (!memory)
        return TRD_NO_MEMORY(error);
    self->gathered = memory;
    self->converted = memory + row_bytes;
    char *chunk = buffer->host ? buffer->host : memory + 2 * row_bytes;

    trd_status status = TRD_OK;
    for (int64_t first = 0; first < panels && status == TRD_OK; first += at_once) {
        int64_t count = trd_min(at_once, panels - first);
        for (int64_t i = 0; i < count; i++)
            pack_panel(self, first + i, chunk + i * panel_bytes);
        if (!buffer->host)
            status = trd_buffer_write(buffer, (uint64_t)(first * panel_bytes), chunk,
                                      (uint64_t)(count * panel_bytes), error);
    }
    free(memory);
    return status;
}

// Brings `largest` to between 2^13 and 2^14, or as near as a scale that f32 can undo allows.
static float f16_scale_for(float largest)
{
    int exponent;
    frexpf(largest, &exponent);
    return ldexpf(1, (int)trd_min(14 - exponent, 100));
}

static trd_status store(trd_device *device, const trd_weights_desc *desc, trd_weights *weights,
                        trd_error *error)
{
    const trd_caps *caps = &device->backend.facts.caps;
    uint32_t panel = desc->lookup_table ? 1 : caps->weight_panel;
    weights->padded = panel == caps->weight_panel;
    weights->matrix.step = weights->matrix.panel = panel;
    weights->matrix.stride = (uint32_t)trd_round_up(desc->inputs, caps->weight_inputs) * panel;
    int64_t panels = trd_ceil_div(desc->outputs, panel);
    uint64_t size = (uint64_t)panels * weights->matrix.stride * trd_type_size(weights->type);
    TRD_TRY(trd_buffer_create(device, size, TRD_MEMORY_DEVICE, &weights->buffer, error));
    weights->matrix.address = weights->buffer->address;

    packer packing = {.desc = desc, .weights = weights};
    if (desc->outputs > 0 && desc->inputs > 0)
        TRD_TRY(pack(&packing, panels, error));
    float rounded;
    trd_store_number(&rounded, weights->type, packing.largest);
    if (isinf(trd_load_number(&rounded, weights->type)))
        return TRD_FAIL(error, TRD_INVALID, "a value of size %g does not fit %s: store them wider",
                        packing.largest, trd_type_name(weights->type));
    weights->matrix.f16_scale = weights->type == TRD_F16 ? 1 : f16_scale_for(packing.largest);
    return TRD_OK;
}

static bool can_borrow(const trd_device *device, const trd_weights_desc *desc)
{
    return device->backend.facts.caps.features & TRD_ON_CPU && desc->borrow && desc->lookup_table &&
           !desc->transposed && desc->stored_type == desc->type &&
           (uintptr_t)desc->data % trd_type_size(desc->type) == 0;
}

trd_status trd_weights_create(trd_device *device, const trd_weights_desc *desc,
                              trd_weights **weights, trd_error *error)
{
    TRD_REQUIRE(weights, error);
    *weights = NULL;
    TRD_REQUIRE(device, error);
    trd_weights_desc options;
    TRD_TRY(trd_within("weights", read_desc(desc, &options, error), error));
    trd_weights *made = malloc(sizeof *made);
    if (!made)
        return TRD_NO_MEMORY(error);
    *made = (trd_weights){
        .backend = &device->backend,
        .type = options.stored_type,
        .outputs = options.outputs,
        .inputs = options.inputs,
        .matrix = {(uintptr_t)options.data, (uint32_t)options.inputs, .step = 1, .panel = 1},
    };
    trd_status status =
        can_borrow(device, &options) ? TRD_OK : store(device, &options, made, error);
    if (status == TRD_OK)
        *weights = made;
    else
        trd_weights_destroy(made);
    return trd_within("weights", status, error);
}

void trd_weights_destroy(trd_weights *weights)
{
    if (weights)
        trd_buffer_destroy(weights->buffer);
    free(weights);
}
