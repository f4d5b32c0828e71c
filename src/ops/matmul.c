// Matrix products, plain, gated and normed.
#include "common/sized.h"
#include "core/half.h"
#include "kernels/matmul/params.h"
#include "kernels/matmul/stage_params.h"
#include "kernels/tables.h"
#include "ops/matrix.h"
#include "ops/operator.h"
#include "ops/views.h"

_Static_assert(sizeof(trd_matmul_params) <= 120, "it must fit in Vulkan's push constants");

static const char *const properties[] = {
    "it needs weights in panels",
    "it needs weights that are not in panels",
    "it needs W with the outputs for each input side by side",
    "it needs weights, or a w with aligned rows of a multiple of 64 inputs",
    "it rounds to f16, which these types do not allow",
    "it rounds to bf16, which these types do not allow",
    "it needs f16 for x and W, and f16 or f32 for the rest",
    "it needs bf16 for x and W, and bf16 or f32 for the rest",
    "it needs bias, residual and out in rows of whole, aligned 16 bytes",
    "it needs quantized weights",
    "it needs weights of 8 bits",
    "it needs quantize_x, and quantized weights whose levels are integers",
    "it needs at most 4096 inputs",
    [15] = "it needs W in f16",
    "it needs W in bf16",
    [19] = "it needs quantized weights with inputs, in blocks that end with their rows",
    "it needs quantized weights with no code book",
    "it needs W in f16 or bf16",
};

static trd_status check(const trd_matmul_desc *desc, trd_door *door, trd_weights *w)
{
    const trd_tensor *x = &desc->x;
    TRD_TRY(trd_door_choice(door, "activation", (int)desc->activation, TRD_ACTIVATION_RELU));
    if (!trd_is_float(desc->precision))
        return TRD_REFUSE(door, "precision is %s, and must be f32, f16 or bf16",
                          trd_type_name(desc->precision));
    TRD_TRY(trd_door_tensor(door, "x", x, x->rank == 1 ? 1 : 2, TRD_READS));
    TRD_TRY(trd_door_matrix(door, desc->weights, "w", &desc->w, w));
    if (x->shape[x->rank - 1] != w->inputs)
        return TRD_REFUSE(door,
                          "x is %s, with %" PRId64 " inputs, and W is [%" PRId64 ", %" PRId64
                          "], with %" PRId64,
                          TRD_SHAPE(x), x->shape[x->rank - 1], w->outputs, w->inputs, w->inputs);
    int64_t shape[] = {x->rank == 1 ? w->outputs : x->shape[0], w->outputs};
    TRD_TRY(trd_door_vector(door, "bias", &desc->bias, w->outputs, TRD_OPTIONAL));
    TRD_TRY(trd_door_shaped(door, "residual", &desc->residual, x->rank, shape,
                            TRD_OPTIONAL | TRD_IN_PLACE));
    return trd_door_shaped(door, "out", &desc->out, x->rank, shape, TRD_WRITES);
}

static trd_status check_up(const trd_door *door, const trd_weights *w, const trd_weights *up)
{
    if (up->backend != w->backend || up->type != w->type || up->outputs != w->outputs ||
        up->inputs != w->inputs || up->matrix.panel != w->matrix.panel ||
        up->matrix.stride != w->matrix.stride || up->matrix.step != w->matrix.step ||
        up->coding != w->coding)
        return TRD_REFUSE(door,
                          "up is [%" PRId64 ", %" PRId64 "] of %s and W is [%" PRId64 ", %" PRId64
                          "] of %s, and they must be made alike on one device",
                          up->outputs, up->inputs, trd_weights_kind(up), w->outputs, w->inputs,
                          trd_weights_kind(w));
    return TRD_OK;
}

static uint32_t operand_properties(const trd_matmul_desc *desc, const trd_weights *w)
{
    if (w->coding)
        return TRD_W_PACKED | (TRD_CODE_BITS(w->coding) == 8 ? TRD_W_BYTES : 0) |
               (TRD_SCALES(w->coding) < TRD_SCALES_FLAT && w->inputs > 0 ? TRD_W_WHOLE_BLOCKS : 0) |
               (TRD_BOOK_ENTRIES(w->coding) ? 0 : TRD_W_LINEAR) |
               (trd_aligned_to(&desc->x, 4) ? TRD_QUADS : 0);
    uint32_t found = w->matrix.panel == 1 ? TRD_W_STRIDED : TRD_W_PANELS;
    if (w->type != TRD_F32)
        found |= TRD_W_NARROW;
    if (!desc->weights && w->matrix.stride == 1)
        found |= TRD_W_COLUMNS;
    if (trd_aligned_to(&desc->x, 4) && trd_matrix_aligned_to(w, 4))
        found |= TRD_QUADS;
    bool whole = w->inputs % TRD_PADDED_INPUTS == 0;
    if (trd_matrix_aligned_to(w, 8) && (w->padded || whole) && w->inputs > 0 &&
        (w->matrix.stride >= w->inputs || w->outputs == 1) &&
        w->matrix.stride <= TRD_MAX_PADDED_STRIDE)
        found |= TRD_W_PADDED;
    return found;
}

static uint32_t result_properties(const trd_matmul_desc *desc)
{
    bool aligned = trd_aligned_to_16_bytes(&desc->bias);
    const trd_tensor *rows[] = {&desc->residual, &desc->out};
    for (size_t i = 0; i < TRD_COUNT(rows); i++)
        aligned = aligned && trd_aligned_to_16_bytes(rows[i]) &&
                  trd_stride(rows[i], 0) <= TRD_MAX_PADDED_STRIDE;
    return aligned ? TRD_OUT_ALIGNED : 0;
}

static bool lacks_type(const trd_matmul_desc *desc, trd_type type)
{
    return desc->bias.type != type && desc->residual.type != type && desc->out.type != type;
}

static uint32_t type_properties(const trd_matmul_desc *desc, const trd_weights *w)
{
    trd_type allowed = desc->x.type == TRD_F32 ? desc->precision : desc->x.type;
    uint32_t found = w->type == TRD_F16 ? TRD_W_F16 : w->type == TRD_BF16 ? TRD_W_BF16 : 0;
    if (allowed != TRD_F32 && w->matrix.f16_scale != 0)
        found |= TRD_ALLOWS_F16;
    if (desc->quantize_x && w->coding && trd_has_integer_levels(w->coding))
        found |= TRD_ALLOWS_INT8 | (w->inputs <= TRD_MOST_FEW_INPUTS ? TRD_FEW_INPUTS : 0);
    if (allowed == TRD_BF16)
        found |= TRD_ALLOWS_BF16;
    if (desc->x.type == TRD_F16 && w->type == TRD_F16 && lacks_type(desc, TRD_BF16))
        found |= TRD_ALL_F16;
    if (allowed == TRD_BF16 && w->type == TRD_BF16 && lacks_type(desc, TRD_F16))
        found |= TRD_ALL_BF16;
    return found;
}

// The three operators differ in which parts of `whole` they have.
static trd_status fill_job(const trd_normed_matmul_desc *whole, const trd_weights *w,
                           const trd_door *door, trd_job *job)
{
    const trd_matmul_desc *desc = &whole->product.matmul;
    const trd_weights *up = whole->product.up;
    bool normed = whole->norm_weight.type != TRD_NONE;
    job->properties =
        operand_properties(desc, w) | result_properties(desc) | type_properties(desc, w);
    if (!trd_aligned_to(&whole->norm_weight, 4))
        job->properties &= ~TRD_QUADS;
    job->m = desc->x.rank == 1 ? 1 : desc->x.shape[0];
    job->n = up ? 2 * w->outputs : w->outputs;
    job->k = w->inputs;

    trd_matmul_constants constants = {
        .x_type = desc->x.type,
        .w_type = w->type,
        .bias_type = desc->bias.type,
        .residual_type = desc->residual.type,
        .out_type = desc->out.type,
        .activation = desc->activation,
        .gated = up != NULL,
        .x_form = normed ? TRD_X_NORMED : TRD_X_AS_IT_IS,
        .w_coding = w->coding,
    };
    trd_matmul_params params = {
        .w = w->matrix,
        .up = up ? up->matrix.address : 0,
        .x = trd_address(&desc->x),
        .bias = trd_address(&desc->bias),
        .residual = trd_address(&desc->residual),
        .result = trd_address(&desc->out),
        .x_factors = trd_address(&whole->norm_weight),
        .rows = (uint32_t)job->m,
        .outputs = (uint32_t)w->outputs,
        .inputs = (uint32_t)w->inputs,
        .up_f16_scale = up ? up->matrix.f16_scale : 1,
        .epsilon = whole->epsilon,
        .flags = (job->properties & TRD_OUT_ALIGNED) | (desc->weights ? TRD_W_FIXED : 0),
    };
    TRD_TRY(trd_door_strides(door, "x", &desc->x, &params.x_stride, &params.x_step));
    TRD_TRY(trd_door_strides(door, "residual", &desc->residual, &params.residual_stride,
                             &params.residual_step));
    TRD_TRY(trd_door_strides(door, "out", &desc->out, &params.result_stride, &params.result_step));
    TRD_SET_ARGUMENTS(job->arguments, constants, params);
    return TRD_OK;
}

static trd_status check_product(const trd_gated_matmul_desc *desc, trd_door *door, trd_weights *w)
{
    TRD_TRY(check(&desc->matmul, door, w));
    if (desc->up && !desc->matmul.weights)
        return TRD_REFUSE(door, "both matrices must be given, as weights and up");
    return desc->up ? check_up(door, w, desc->up) : TRD_OK;
}

static trd_status describe_plain(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_matmul_desc *desc = descriptor;
    trd_weights w;
    TRD_TRY(check(desc, door, &w));
    return fill_job(&(trd_normed_matmul_desc){.product.matmul = *desc}, &w, door, job);
}

static trd_status describe_gated(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_gated_matmul_desc *desc = descriptor;
    trd_weights w;
    TRD_TRY(check_product(desc, door, &w));
    if (!desc->up)
        return TRD_REFUSE(door, "both matrices must be given, as weights and up");
    return fill_job(&(trd_normed_matmul_desc){.product = *desc}, &w, door, job);
}

static trd_status describe_normed(const void *descriptor, trd_door *door, trd_job *job)
{
    const trd_normed_matmul_desc *desc = descriptor;
    trd_weights w;
    TRD_TRY(check_product(&desc->product, door, &w));
    TRD_TRY(trd_door_vector(door, "norm_weight", &desc->norm_weight, w.inputs, TRD_ONLY_F32));
    TRD_TRY(trd_door_epsilon(door, desc->epsilon));
    return fill_job(desc, &w, door, job);
}

// Puts the variant's prelude before the product, to bring x into the form that matrix units read.
// If x is in that form already, the prelude gets no groups.
static void lower(const trd_job *job, const trd_caps *caps, uint64_t scratch, trd_passes *passes)
{
    (void)caps;
    const trd_variant *variant = passes->items[0].variant;
    if (!variant->prelude)
        return;
    trd_matmul_constants constants;
    trd_matmul_params params;
    memcpy(&constants, job->arguments.constants, sizeof constants);
    memcpy(&params, job->arguments.params, sizeof params);

    trd_type type = variant->needs & TRD_HAS_BF16_MATRICES ? TRD_BF16 : TRD_F16;
    bool ready = constants.x_type == type && params.x % 16 == 0 && params.x_step == 1 &&
                 params.x_stride % 8 == 0 && params.x_stride <= TRD_MAX_PADDED_STRIDE &&
                 (params.x_stride >= params.inputs || params.rows == 1) &&
                 params.inputs % TRD_PADDED_INPUTS == 0;
    int64_t rows = ready ? 0 : params.rows;
    int64_t inputs = trd_round_up(params.inputs, TRD_PADDED_INPUTS);
    uint64_t staged_size = (uint64_t)(rows * inputs) * trd_type_size(type);

    trd_stage_constants stage_constants = {constants.x_type, type,
                                           type == TRD_F16 && constants.x_type != TRD_F16};
    trd_stage_params stage_params = {
        .x = params.x,
        .staged = scratch,
        .row_scales = scratch + staged_size,
        .x_stride = params.x_stride,
        .x_step = params.x_step,
        .rows = params.rows,
        .inputs = params.inputs,
        .padded_inputs = (uint32_t)inputs,
    };
    constants.x_type = type;
    constants.x_form = stage_constants.scaled ? TRD_X_SCALED : TRD_X_AS_IT_IS;
    if (!ready) {
        params.x = stage_params.staged;
        params.x_stride = stage_params.padded_inputs;
        params.x_factors = stage_params.row_scales;
    }

    trd_pass *stage = &passes->items[0], *product = &passes->items[1];
    *product = *stage;
    int64_t groups = product->groups ? trd_ceil_div(rows, variant->prelude->tile.m) : 0;
    *stage = trd_pass_of(variant->prelude, groups, (double)(rows * inputs));
    TRD_SET_ARGUMENTS(stage->arguments, stage_constants, stage_params);
    TRD_SET_ARGUMENTS(product->arguments, constants, params);
    passes->count = 2;
    passes->uses_scratch = groups > 0;
    passes->scratch_size = staged_size + (uint64_t)rows * sizeof(float);
}

const trd_operator trd_matmul_operator = {
    .kind = TRD_OP_MATMUL,
    .name = "matmul",
    .defaults = &(const trd_matmul_desc){.precision = TRD_F32},
    .size = sizeof(trd_matmul_desc),
    .first_size = TRD_SIZE_THROUGH(trd_matmul_desc, precision),
    .tables = trd_matmul_tables,
    .properties = properties,
    .describe = describe_plain,
    .lower = lower,
};

const trd_operator trd_gated_matmul_operator = {
    .kind = TRD_OP_GATED_MATMUL,
    .name = "gated-matmul",
    .defaults = &(const trd_gated_matmul_desc){.matmul.precision = TRD_F32},
    .size = sizeof(trd_gated_matmul_desc),
    .first_size = sizeof(trd_gated_matmul_desc),
    .tables = trd_gated_matmul_tables,
    .properties = properties,
    .describe = describe_gated,
    .lower = lower,
};

const trd_operator trd_normed_matmul_operator = {
    .kind = TRD_OP_NORMED_MATMUL,
    .name = "normed-matmul",
    .defaults =
        &(const trd_normed_matmul_desc){.product.matmul.precision = TRD_F32, .epsilon = 1e-6F},
    .size = sizeof(trd_normed_matmul_desc),
    .first_size = sizeof(trd_normed_matmul_desc),
    .tables = trd_normed_matmul_tables,
    .properties = properties,
    .describe = describe_normed,
};
