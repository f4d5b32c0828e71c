#include "models/upload.h"

#include "common/fail.h"
#include "common/numbers.h"

static trd_weights_desc describe(const trd_stored *stored, trd_extent extent)
{
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.data = stored->data;
    desc.type = stored->type;
    desc.format = stored->format;
    desc.outputs = extent.rows;
    desc.inputs = extent.columns;

    const trd_bnb_state *state = &stored->state;
    desc.scales = state->scales.data;
    desc.code_book = state->code_book.data;
    desc.nested_scales = state->nested_scales.data;
    desc.nested_code_book = state->nested_code_book.data;
    desc.nested_offset = state->nested_offset;
    if (state->block_size)
        desc.block_size = state->block_size;
    if (state->nested_block_size)
        desc.nested_block_size = state->nested_block_size;
    return desc;
}

// Appends the first `size` bytes of a tensor to the staging memory; plain ones become `type`.
static trd_status stage(trd_loader *loader, const trd_stored *stored, size_t size, trd_type type)
{
    bool plain = stored->format == TRD_FORMAT_PLAIN;
    size_t count = plain ? size / trd_type_size(stored->type) : 0;
    size_t staged = plain ? count * trd_type_size(type) : size;
    if (!TRD_RESERVE(loader->staging, staged))
        return TRD_NO_MEMORY(loader->error);
    unsigned char *to = loader->staging.items + loader->staging.count;
    loader->staging.count += staged;
    if (plain)
        return trd_convert(to, type, stored->data, stored->type, count, loader->error);
    memcpy(to, stored->data, size);
    return TRD_OK;
}

// Makes `desc`, which is that of the first piece, describe them all.
static trd_status join(trd_loader *loader, const trd_piece *pieces, size_t count,
                       trd_weights_desc *desc)
{
    for (size_t i = 1; i < count; i++) {
        desc->outputs += pieces[i].extent.rows;
        if (pieces[i].stored.type != desc->type)
            desc->type = TRD_F32;
    }
    loader->staging.count = 0;
    for (size_t i = 0; i < count; i++)
        TRD_TRY(stage(loader, &pieces[i].stored, pieces[i].stored.size, desc->type));
    desc->data = loader->staging.items;
    return TRD_OK;
}

static uint64_t device_size(const trd_stored *stored, trd_use use, trd_type precision)
{
    if (stored->type == TRD_F32 && use == TRD_FOR_PRODUCTS)
        return stored->size / sizeof(float) * trd_type_size(precision);
    return stored->size + stored->state.scales.size + stored->state.nested_scales.size;
}

trd_status trd_upload_matrix(trd_loader *loader, const trd_piece *pieces, size_t count, trd_use use,
                             trd_part *part)
{
    trd_model *model = loader->model;
    for (size_t i = 0; i < count; i++)
        model->size += device_size(&pieces[i].stored, use, model->precision);
    if (!loader->device)
        return TRD_OK;
    trd_weights_desc desc = describe(&pieces[0].stored, pieces[0].extent);
    if (count > 1)
        TRD_TRY(join(loader, pieces, count, &desc));
    desc.lookup_table = desc.borrow = use == TRD_FOR_GATHERS;
    // A product rounds f32 weights to the activations' type anyway; a table feeds the f32 stream.
    if (desc.type == TRD_F32 && use == TRD_FOR_PRODUCTS)
        desc.stored_type = model->precision;

    if (!TRD_RESERVE(model->matrices, 1))
        return TRD_NO_MEMORY(loader->error);
    trd_weights *weights;
    TRD_TRY(trd_weights_create(loader->device, &desc, &weights, loader->error));
    part->weights = model->matrices.items[model->matrices.count++] = weights;
    part->outputs = desc.outputs;
    for (size_t i = 0; loader->checkpoint->methods->release && i < count; i++)
        loader->checkpoint->methods->release(&pieces[i].stored);
    return TRD_OK;
}

trd_status trd_upload_room(trd_loader *loader, trd_type type, trd_extent extent, trd_tensor *tensor)
{
    trd_model *model = loader->model;
    if (!TRD_RESERVE(model->vectors, 1))
        return TRD_NO_MEMORY(loader->error);
    uint64_t size = (uint64_t)(trd_max(extent.rows, 1) * extent.columns) * trd_type_size(type);
    model->size += size;
    trd_buffer *buffer = NULL;
    if (loader->device)
        TRD_TRY(trd_buffer_create(loader->device, size, TRD_MEMORY_DEVICE, &buffer, loader->error));
    model->vectors.items[model->vectors.count++] = buffer;
    *tensor = extent.rows
                  ? trd_tensor_of(buffer, 0, type, 2, (int64_t[]){extent.rows, extent.columns})
                  : trd_tensor_of(buffer, 0, type, 1, &extent.columns);
    return TRD_OK;
}

// In every format, a matrix's data and scales start with those of its first row.
static trd_status dequantize_row(trd_loader *loader, const trd_stored *stored, trd_tensor row)
{
    trd_weights_desc desc = describe(stored, (trd_extent){1, row.shape[1]});
    trd_weights *weights;
    TRD_TRY(trd_weights_create(loader->device, &desc, &weights, loader->error));
    trd_dequantize_desc dequantize;
    trd_op_init(&dequantize.op, TRD_OP_DEQUANTIZE, sizeof dequantize);
    dequantize.weights = weights;
    dequantize.out = row;
    trd_status status = trd_launch(loader->device, NULL, &dequantize.op, loader->error);
    trd_weights_destroy(weights);
    return status;
}

static trd_status write_row(trd_loader *loader, const trd_stored *stored, trd_tensor row)
{
    if (stored->format != TRD_FORMAT_PLAIN)
        return dequantize_row(loader, stored, row);
    loader->staging.count = 0;
    TRD_TRY(stage(loader, stored, (size_t)row.shape[1] * trd_type_size(stored->type), TRD_F32));
    return trd_buffer_write(row.buffer, row.offset, loader->staging.items, loader->staging.count,
                            loader->error);
}

trd_status trd_upload_vector(trd_loader *loader, const trd_piece *pieces, size_t count,
                             trd_tensor *vector)
{
    trd_extent whole = {0};
    for (size_t i = 0; i < count; i++)
        whole.columns += pieces[i].extent.columns;
    TRD_TRY(trd_upload_room(loader, TRD_F32, whole, vector));
    uint64_t offset = 0;
    for (size_t i = 0; loader->device && i < count; i++) {
        int64_t shape[] = {1, pieces[i].extent.columns};
        TRD_TRY(write_row(loader, &pieces[i].stored,
                          trd_tensor_of(vector->buffer, offset, TRD_F32, 2, shape)));
        offset += (uint64_t)shape[1] * sizeof(float);
    }
    return TRD_OK;
}
