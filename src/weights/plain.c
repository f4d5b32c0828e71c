// Weights that are plain numbers: converting them, and laying them out in the device's panels.
#include <math.h>

#include "common/numbers.h"
#include "core/half.h"
#include "kernels/cpu_levels.h"
#include "kernels/matmul/params.h"
#include "weights/store.h"

// What is kept while a matrix is packed.
typedef struct packer {
    const trd_weights_desc *desc;
    const trd_weights *weights;
    char *gathered;  // one row of a transposed source
    char *converted; // one row in the stored type
    float largest;   // finite magnitude
} packer;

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

static void pack_panel(void *context, int64_t panel, char *to)
{
    packer *self = context;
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
    size_t row_bytes = (size_t)self->desc->inputs * sizeof(float);
    self->gathered = malloc(2 * row_bytes);
    if (!self->gathered)
        return TRD_NO_MEMORY(error);
    self->converted = self->gathered + row_bytes;
    trd_status status =
        trd_upload_panels(buffer, panels, (int64_t)buffer->size / panels, pack_panel, self, error);
    free(self->gathered);
    return status;
}

trd_status trd_store_plain(trd_device *device, const trd_weights_desc *desc, trd_weights *weights,
                           trd_error *error)
{
    // The CPU's products read panels, and those of every GPU read padded rows.
    bool on_cpu = device->backend.facts.caps.features & TRD_ON_CPU;
    uint32_t panel = on_cpu && !desc->lookup_table ? TRD_CPU_PANEL : 1;
    int64_t inputs = on_cpu ? desc->inputs : trd_round_up(desc->inputs, TRD_PADDED_INPUTS);
    weights->padded = !on_cpu || !desc->lookup_table;
    weights->matrix.step = weights->matrix.panel = panel;
    weights->matrix.stride = (uint32_t)inputs * panel;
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
    weights->matrix.f16_scale = weights->type == TRD_F16 ? 1 : trd_f16_scale_for(packing.largest);
    return TRD_OK;
}
