// Creating weights: the descriptor is checked here, and its matrix stored by plain.c or packed.c.
#include "common/sized.h"
#include "core/half.h"
#include "weights/bitsandbytes.h"
#include "weights/store.h"

static const trd_weights_desc default_desc = {.block_size = 64, .nested_block_size = 256};

void trd_weights_desc_init(trd_weights_desc *desc, size_t size)
{
    trd_sized_init(desc, size, &default_desc, sizeof default_desc);
}

static trd_status check_plain(trd_weights_desc *desc, trd_error *error)
{
    if (desc->stored_type == TRD_NONE)
        desc->stored_type = desc->type;
    if (!trd_is_float(desc->type) || !trd_is_float(desc->stored_type))
        return TRD_FAIL(error, TRD_INVALID,
                        "the type is %s and the stored type %s, and each must be f32, f16 or bf16",
                        trd_type_name(desc->type), trd_type_name(desc->stored_type));
    return trd_check_weights_shape(desc->outputs, desc->inputs, error);
}

static trd_status check_quantized(trd_weights_desc *desc, trd_error *error)
{
    desc->stored_type = TRD_NONE;
    uint64_t size;
    TRD_TRY(trd_format_size(desc->format, desc->outputs, desc->inputs, &size, error));
    if (desc->transposed)
        return TRD_FAIL(error, TRD_INVALID, "a matrix of %s cannot be transposed",
                        trd_format_name(desc->format));
    return TRD_OK;
}

static trd_status read_desc(const trd_weights_desc *given, trd_weights_desc *desc, trd_error *error)
{
    *desc = default_desc;
    TRD_TRY(trd_sized_read(desc, sizeof *desc, TRD_SIZE_THROUGH(trd_weights_desc, borrow), given,
                           error));
    TRD_TRY(desc->format == TRD_FORMAT_PLAIN ? check_plain(desc, error)
                                             : check_quantized(desc, error));
    if (!desc->data && desc->outputs && desc->inputs)
        return TRD_FAIL(error, TRD_INVALID, "data is NULL");
    return trd_bnb_check(desc, error);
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
        .format = options.format,
        .outputs = options.outputs,
        .inputs = options.inputs,
        .matrix = {(uintptr_t)options.data, (uint32_t)options.inputs, .step = 1, .panel = 1},
    };
    trd_status status = TRD_OK;
    if (options.format != TRD_FORMAT_PLAIN)
        status = trd_store_packed(device, &options, made, error);
    else if (!can_borrow(device, &options))
        status = trd_store_plain(device, &options, made, error);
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
