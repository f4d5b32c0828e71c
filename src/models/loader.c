// Reading, stacking, converting and uploading a model's tensors.
#include "models/loader.h"

#include <stdio.h>

#include "common/fail.h"

enum { MOST_PARTS = 3 };

typedef struct name {
    char text[160];
} name;

// Tensors that lie one after another in a matrix or a vector.
typedef struct stack {
    size_t count;
    const char *modules[MOST_PARTS];
    int64_t rows[MOST_PARTS];
    trd_stored parts[MOST_PARTS];
} stack;

static name name_of(const trd_loader *loader, const char *module, const char *field)
{
    name full;
    snprintf(full.text, sizeof full.text, "%s%s%s.%s", loader->prefix ? loader->prefix : "",
             loader->scope, module, field);
    return full;
}

static bool has(const trd_loader *loader, const char *module, const char *field)
{
    return loader->checkpoint->methods->has(loader->checkpoint,
                                            name_of(loader, module, field).text);
}

static trd_status read_part(trd_loader *loader, const char *module, const char *field,
                            trd_extent extent, trd_stored *stored)
{
    return loader->checkpoint->methods->read(
        loader->checkpoint, name_of(loader, module, field).text, extent, stored, loader->error);
}

static void release(const trd_loader *loader, const stack *tensors)
{
    for (size_t i = 0; loader->checkpoint->methods->release && i < tensors->count; i++)
        loader->checkpoint->methods->release(&tensors->parts[i]);
}

// Joins the parts, as `type`, in the staging memory.
static trd_status join(trd_loader *loader, const stack *tensors, trd_type type, trd_stored *joined)
{
    loader->staging.count = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        const trd_stored *part = &tensors->parts[i];
        size_t count = part->size / trd_type_size(part->type);
        if (!TRD_RESERVE(loader->staging, count * trd_type_size(type)))
            return TRD_NO_MEMORY(loader->error);
        TRD_TRY(trd_convert(loader->staging.items + loader->staging.count, type, part->data,
                            part->type, count, loader->error));
        loader->staging.count += count * trd_type_size(type);
    }
    *joined = (trd_stored){loader->staging.items, loader->staging.count, type};
    return TRD_OK;
}

static trd_status upload_vector(trd_loader *loader, const stack *tensors, trd_tensor *vector)
{
    trd_stored joined;
    TRD_TRY(join(loader, tensors, TRD_F32, &joined));
    trd_model *model = loader->model;
    if (!TRD_RESERVE(model->vectors, 1))
        return TRD_NO_MEMORY(loader->error);
    trd_buffer *buffer;
    TRD_TRY(
        trd_buffer_create(loader->device, joined.size, TRD_MEMORY_DEVICE, &buffer, loader->error));
    model->vectors.items[model->vectors.count++] = buffer;
    int64_t count = (int64_t)(joined.size / sizeof(float));
    *vector = trd_tensor_of(buffer, 0, TRD_F32, 1, &count);
    return trd_buffer_write(buffer, 0, joined.data, joined.size, loader->error);
}

static trd_status load_vector(trd_loader *loader, stack *tensors, const char *field,
                              trd_tensor *vector)
{
    for (size_t i = 0; i < tensors->count; i++)
        TRD_TRY(read_part(loader, tensors->modules[i], field, (trd_extent){0, tensors->rows[i]},
                          &tensors->parts[i]));
    return upload_vector(loader, tensors, vector);
}

static trd_status load_matrix(trd_loader *loader, stack *tensors, int64_t columns, bool is_table,
                              const trd_weights **matrix)
{
    trd_weights_desc desc;
    trd_weights_desc_init(&desc, sizeof desc);
    desc.inputs = columns;
    desc.outputs = 0;
    for (size_t i = 0; i < tensors->count; i++) {
        trd_stored *part = &tensors->parts[i];
        TRD_TRY(read_part(loader, tensors->modules[i], "weight",
                          (trd_extent){tensors->rows[i], columns}, part));
        desc.type = i == 0 || part->type == desc.type ? part->type : TRD_F32;
        desc.outputs += tensors->rows[i];
    }
    trd_stored whole = tensors->parts[0];
    if (tensors->count > 1)
        TRD_TRY(join(loader, tensors, desc.type, &whole));
    desc.data = whole.data;
    desc.lookup_table = desc.borrow = is_table;
    // A product rounds f32 weights to the activations' type anyway; a table feeds the f32 stream.
    if (desc.type == TRD_F32 && !is_table)
        desc.stored_type = loader->model->precision;

    trd_model *model = loader->model;
    if (!TRD_RESERVE(model->matrices, 1))
        return TRD_NO_MEMORY(loader->error);
    trd_weights *weights;
    TRD_TRY(trd_within(name_of(loader, tensors->modules[0], "weight").text,
                       trd_weights_create(loader->device, &desc, &weights, loader->error),
                       loader->error));
    *matrix = model->matrices.items[model->matrices.count++] = weights;
    release(loader, tensors);
    return TRD_OK;
}

static trd_linear load_linear(trd_loader *loader, stack tensors, int64_t columns, bool biased)
{
    trd_linear linear = {0};
    if (loader->status == TRD_OK)
        loader->status = load_matrix(loader, &tensors, columns, false, &linear.weights);
    if (loader->status == TRD_OK && biased)
        loader->status = load_vector(loader, &tensors, "bias", &linear.bias);
    return linear;
}

static stack stack_of(const char *module, int64_t rows)
{
    return (stack){.count = 1, .modules = {module}, .rows = {rows}};
}

trd_status trd_loader_finish(trd_loader *loader)
{
    free(loader->staging.items);
    return loader->status;
}

void trd_loader_find_prefix(trd_loader *loader, const char *prefix, const char *module)
{
    loader->prefix = prefix;
    if (!has(loader, module, "weight"))
        loader->prefix = NULL;
}

void trd_loader_enter_layer(trd_loader *loader, const char *layers, int64_t index)
{
    snprintf(loader->scope, sizeof loader->scope, "%s.%lld.", layers, (long long)index);
}

const trd_weights *trd_load_table(trd_loader *loader, const char *module, trd_extent extent)
{
    const trd_weights *table = NULL;
    stack tensors = stack_of(module, extent.rows);
    if (loader->status == TRD_OK)
        loader->status = load_matrix(loader, &tensors, extent.columns, true, &table);
    return table;
}

trd_tensor trd_load_first_row(trd_loader *loader, const char *module, trd_extent extent)
{
    trd_tensor row = {0};
    stack tensors = stack_of(module, extent.rows);
    if (loader->status == TRD_OK)
        loader->status = read_part(loader, module, "weight", extent, &tensors.parts[0]);
    tensors.parts[0].size /= (size_t)extent.rows;
    if (loader->status == TRD_OK)
        loader->status = upload_vector(loader, &tensors, &row);
    return row;
}

trd_scale trd_load_scale(trd_loader *loader, const char *module, int64_t width, bool biased)
{
    // Checkpoints that came from TensorFlow keep its names.
    bool greek = !has(loader, module, "weight") && has(loader, module, "gamma");
    trd_scale scale = {0};
    stack tensors = stack_of(module, width);
    if (loader->status == TRD_OK)
        loader->status = load_vector(loader, &tensors, greek ? "gamma" : "weight", &scale.weight);
    if (loader->status == TRD_OK && biased)
        loader->status = load_vector(loader, &tensors, greek ? "beta" : "bias", &scale.bias);
    return scale;
}

trd_linear trd_load_linear(trd_loader *loader, const char *module, trd_extent extent, bool biased)
{
    return load_linear(loader, stack_of(module, extent.rows), extent.columns, biased);
}

trd_linear trd_load_qkv(trd_loader *loader, const char *q, const char *k, const char *v)
{
    const trd_config *config = &loader->model->config;
    int64_t kv_width = config->kv_heads * config->head_width;
    stack tensors = {
        .count = 3, .modules = {q, k, v}, .rows = {trd_query_width(config), kv_width, kv_width}};
    return load_linear(loader, tensors, config->hidden, config->attention_bias);
}
