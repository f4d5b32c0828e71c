// Element-wise functions on the CPU.
#include "kernels/elementwise/params.h"
#include "kernels/simd/functions.h"
#include "kernels/simd/line.h"

// `b` is read only by the functions that take it.
TRD_INLINE trd_vec apply(trd_function function, trd_vec a, trd_line b, int64_t i, float scale)
{
    switch (function) {
    case TRD_FUNCTION_ADD: return a + trd_read(b, i);
    case TRD_FUNCTION_MUL: return a * trd_read(b, i);
    case TRD_FUNCTION_SCALE: return a * scale;
    case TRD_FUNCTION_UNSCALE: return a / scale;
    case TRD_FUNCTION_SILU: return trd_silu(a);
    case TRD_FUNCTION_GELU: return trd_gelu(a);
    case TRD_FUNCTION_GELU_TANH: return trd_gelu_tanh(a);
    case TRD_FUNCTION_SILU_MUL: return trd_silu(a) * trd_read(b, i);
    default: return a;
    }
}

static void elementwise(const trd_group *group)
{
    const trd_elementwise_params *p = group->params;
    const trd_elementwise_constants *c = group->constants;
    const trd_row_space *space = &p->space;
    int64_t across = trd_ceil_div(space->width, group->tile->n);
    int64_t top = group->index / across * group->tile->m;
    int64_t left = group->index % across * group->tile->n;
    int64_t width = trd_min(group->tile->n, space->width - left);
    trd_function function = c->function;

    for (uint32_t row = top; row < trd_min(top + group->tile->m, space->count); row++) {
        trd_line a = trd_line_part(trd_row_line(&p->a, c->a_type, space, row), left, width);
        trd_line b = trd_line_part(trd_row_line(&p->b, c->b_type, space, row), left, width);
        trd_line out =
            trd_line_part(trd_row_line(&p->result, c->out_type, space, row), left, width);
        if (function == TRD_FUNCTION_COPY) {
            trd_copy_line(out, a);
            continue;
        }
        for (int64_t i = 0; i < width; i += TRD_LANES)
            trd_write(out, i, apply(function, trd_read(a, i), b, i, p->scale));
    }
}

static const trd_variant variants[] = {
    TRD_CPU_VARIANT("", elementwise, 0, 1, .m = 16, .n = 8192),
};

TRD_DEFINE_CPU_TABLE(trd_elementwise, variants);
