// Finding a model's tensors by name, and deciding which of them become one matrix.
#include "models/loader.h"

#include <stdio.h>

#include "common/fail.h"
#include "models/upload.h"

enum { SPARE_ROWS = 512 }; // enough for a product to reach its full speed

typedef struct name {
    char text[160];
} name;

// Tensors that lie one after another in a matrix or a vector.
typedef struct stack {
    size_t count;
    const char *modules[TRD_MOST_PARTS];
    trd_piece pieces[TRD_MOST_PARTS];
} stack;

static name name_of(const trd_loader *loader, const char *module, const char *field)
{
    name full;
    snprintf(full.text, sizeof full.text, "%s%s%s.%s", loader->prefix ? loader->prefix : "",
             loader->scope, module, field);
    return full;
}

static stack stack_of(const char *module, trd_extent extent)
{
    return (stack){.count = 1, .modules = {module}, .pieces = {{.extent = extent}}};
}

static trd_status read_stack(trd_loader *loader, stack *tensors, const char *field)
{
    for (size_t i = 0; i < tensors->count; i++)
        TRD_TRY(loader->checkpoint->methods->read(
            loader->checkpoint, name_of(loader, tensors->modules[i], field).text,
            tensors->pieces[i].extent, &tensors->pieces[i].stored, loader->error));
    return TRD_OK;
}

static trd_status load_vector(trd_loader *loader, stack tensors, const char *field,
                              trd_tensor *vector)
{
    TRD_TRY(read_stack(loader, &tensors, field));
    return trd_upload_vector(loader, tensors.pieces, tensors.count, vector);
}

// Whether two tensors can be parts of one matrix. Those of bitsandbytes each have their own state.
static bool can_join(const trd_stored *a, const trd_stored *b)
{
    return a->format == b->format && !a->state.scales.data;
}

static trd_status load_matrices(trd_loader *loader, stack *tensors, trd_use use, trd_linear *linear)
{
    TRD_TRY(read_stack(loader, tensors, "weight"));
    const trd_piece *pieces = tensors->pieces;
    for (size_t first = 0, end = 1; first < tensors->count; first = end++) {
        while (end < tensors->count && can_join(&pieces[first].stored, &pieces[end].stored))
            end++;
        trd_part *part = &linear->parts[linear->count++];
        TRD_TRY(trd_within(name_of(loader, tensors->modules[first], "weight").text,
                           trd_upload_matrix(loader, pieces + first, end - first, use, part),
                           loader->error));
    }
    return TRD_OK;
}

static trd_status load_biases(trd_loader *loader, stack tensors, trd_linear *linear)
{
    for (size_t i = 0; i < tensors.count; i++)
        tensors.pieces[i].extent = (trd_extent){0, tensors.pieces[i].extent.rows};
    trd_tensor all;
    TRD_TRY(load_vector(loader, tensors, "bias", &all));
    int64_t first = 0;
    for (size_t i = 0; i < linear->count; i++) {
        linear->parts[i].bias = trd_tensor_slice(all, 0, first, linear->parts[i].outputs);
        first += linear->parts[i].outputs;
    }
    return TRD_OK;
}

static trd_linear load_linear(trd_loader *loader, stack *tensors, trd_use use, bool biased)
{
    trd_linear linear = {0};
    if (loader->status == TRD_OK)
        loader->status = load_matrices(loader, tensors, use, &linear);
    if (loader->status == TRD_OK && biased)
        loader->status = load_biases(loader, *tensors, &linear);
    return linear;
}

trd_status trd_loader_finish(trd_loader *loader)
{
    free(loader->staging.items);
    return loader->status;
}

void trd_loader_find_prefix(trd_loader *loader, const char *prefix, const char *module)
{
    loader->prefix = prefix;
    if (!trd_loader_has(loader, module, "weight"))
        loader->prefix = NULL;
}

void trd_loader_enter_layer(trd_loader *loader, const char *layers, int64_t index)
{
    snprintf(loader->scope, sizeof loader->scope, "%s.%lld.", layers, (long long)index);
}

void trd_loader_enter_head(trd_loader *loader)
{
    loader->prefix = NULL;
    loader->scope[0] = '\0';
}

bool trd_loader_has(const trd_loader *loader, const char *module, const char *field)
{
    return loader->checkpoint->methods->has(loader->checkpoint,
                                            name_of(loader, module, field).text);
}

const trd_weights *trd_load_table(trd_loader *loader, const char *module, trd_extent extent)
{
    stack tensors = stack_of(module, extent);
    return load_linear(loader, &tensors, TRD_FOR_GATHERS, false).parts[0].weights;
}

const trd_weights *trd_load_tied_table(trd_loader *loader, const char *module, trd_extent extent,
                                       trd_linear *output)
{
    *output = trd_load_linear(loader, module, extent, false);
    return output->parts[0].weights;
}

trd_tensor trd_load_first_row(trd_loader *loader, const char *module, trd_extent extent)
{
    trd_tensor row = {0};
    stack tensors = stack_of(module, extent);
    if (loader->status == TRD_OK)
        loader->status = read_stack(loader, &tensors, "weight");
    if (loader->status == TRD_OK)
        loader->status = trd_upload_vector(loader, tensors.pieces, 1, &row);
    return row;
}

trd_scale trd_load_scale(trd_loader *loader, const char *module, int64_t width, bool biased)
{
    // Checkpoints that came from TensorFlow keep its names.
    bool greek =
        !trd_loader_has(loader, module, "weight") && trd_loader_has(loader, module, "gamma");
    trd_scale scale = {0};
    stack tensors = stack_of(module, (trd_extent){0, width});
    if (loader->status == TRD_OK)
        loader->status = load_vector(loader, tensors, greek ? "gamma" : "weight", &scale.weight);
    if (loader->status == TRD_OK && biased)
        loader->status = load_vector(loader, tensors, greek ? "beta" : "bias", &scale.bias);
    return scale;
}

trd_linear trd_load_linear(trd_loader *loader, const char *module, trd_extent extent, bool biased)
{
    stack tensors = stack_of(module, extent);
    return load_linear(loader, &tensors, TRD_FOR_PRODUCTS, biased);
}

trd_linear trd_load_qkv(trd_loader *loader, const char *q, const char *k, const char *v)
{
    const trd_config *config = &loader->model->config;
    trd_piece queries = {.extent = {trd_query_width(config), config->hidden}};
    trd_piece keys = {.extent = {config->kv_heads * config->head_width, config->hidden}};
    stack tensors = {.count = 3, .modules = {q, k, v}, .pieces = {queries, keys, keys}};
    return load_linear(loader, &tensors, TRD_FOR_PRODUCTS, config->attention_bias);
}

static bool are_equal(trd_region a, trd_region b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

// Whether one kernel can read both.
static bool are_alike(const trd_stored *a, const trd_stored *b)
{
    return a->type == b->type && a->format == b->format &&
           a->state.block_size == b->state.block_size &&
           a->state.nested_block_size == b->state.nested_block_size &&
           are_equal(a->state.code_book, b->state.code_book) &&
           are_equal(a->state.nested_code_book, b->state.nested_code_book);
}

void trd_load_gate(trd_loader *loader, const char *gate, const char *up, bool biased,
                   trd_layer *layer)
{
    const trd_model *model = loader->model;
    trd_extent extent = {model->config.feed_forward, model->config.hidden};
    stack gates = stack_of(gate, extent), ups = stack_of(up, extent);
    layer->gate = load_linear(loader, &gates, TRD_FOR_PRODUCTS, biased);
    layer->up = load_linear(loader, &ups, TRD_FOR_PRODUCTS, biased);
    // The gated product adds no bias to up.
    if (loader->status != TRD_OK ||
        (!biased && are_alike(&gates.pieces[0].stored, &ups.pieces[0].stored)))
        return;
    if (loader->spare.type == TRD_NONE)
        loader->status = trd_upload_room(loader, model->precision,
                                         (trd_extent){SPARE_ROWS, extent.rows}, &loader->spare);
    layer->spare = loader->spare;
}
