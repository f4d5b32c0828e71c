// Builds a case of dense attention from its spec. Tokens in no sequence are NaN.
#include "check/cases/attention.h"

#include <inttypes.h>
#include <math.h>

typedef struct operands {
    trd_operand *q, *k, *v, *out, *lse, *q_starts, *kv_starts, *kv_lengths, *mask, *slopes;
} operands;

static const trd_packing *keys_of(const spec *s)
{
    return s->keys ? s->keys : s->queries;
}

// The length of the token axis.
static int64_t tokens_of(const spec *s, const trd_packing *packing)
{
    if (s->options & BATCH)
        return trd_packing_longest(packing) + packing->after;
    return trd_packing_tokens(packing);
}

static trd_shape shape_of(const spec *s, int64_t tokens, int64_t heads, int64_t width)
{
    if (s->options & BATCH)
        return (trd_shape){4, {s->queries->count, tokens, heads, width}};
    return trd_heads(tokens, heads, width);
}

static trd_tensor place(trd_case *c, const spec *s, trd_form form, const trd_packing *packing,
                        int64_t heads, int64_t width)
{
    int64_t tokens = tokens_of(s, packing);
    if (!(s->options & HEAD_MAJOR))
        return trd_case_place(c, form, shape_of(s, tokens, heads, width));
    trd_tensor view = trd_case_place(c, form, shape_of(s, heads, tokens, width));
    return trd_tensor_transpose(view, view.rank - 3, view.rank - 2);
}

static void declare_heads(trd_case *c, const spec *s, operands *o)
{
    trd_attention_desc *desc = &c->desc.attention;
    int64_t heads = s->heads, kv_heads = s->kv_heads;
    trd_tensor q, k, v;
    if (s->options & FUSED) {
        trd_tensor all = place(c, s, s->q, s->queries, heads + 2 * kv_heads, s->width);
        q = trd_tensor_slice(all, all.rank - 2, 0, heads);
        k = trd_tensor_slice(all, all.rank - 2, heads, kv_heads);
        v = trd_tensor_slice(all, all.rank - 2, heads + kv_heads, kv_heads);
    } else {
        q = place(c, s, s->q, s->queries, heads, s->width);
        k = place(c, s, s->kv, keys_of(s), kv_heads, s->width);
        v = place(c, s, s->kv, keys_of(s), kv_heads, s->value_width);
    }
    o->q = trd_case_part(c, "q", &desc->q, q);
    o->k = trd_case_part(c, "k", &desc->k, k);
    o->v = trd_case_part(c, "v", &desc->v, v);
    o->out =
        trd_case_part(c, "out", &desc->out, place(c, s, s->out, s->queries, heads, s->value_width));
    o->out->is_output = true;

    trd_shape rows = shape_of(s, tokens_of(s, s->queries), heads, 1);
    rows.rank--;
    o->lse = trd_case_statistic(c, "lse", &desc->lse, s->lse, rows);
}

static void declare_options(trd_case *c, const spec *s, operands *o)
{
    trd_attention_desc *desc = &c->desc.attention;
    int64_t sequences = s->queries->count;
    trd_form starts = s->options & (BATCH | NO_STARTS) ? 0 : I32 | SHIFTED;
    trd_form lengths = s->options & (LENGTHS | JUNK_LENGTHS) ? I32 | SHIFTED : 0;
    o->q_starts =
        trd_case_constant(c, "q_starts", &desc->q_starts, starts, trd_vector(sequences + 1));
    o->kv_starts = trd_case_constant(c, "kv_starts", &desc->kv_starts, s->keys ? starts : 0,
                                     trd_vector(sequences + 1));
    o->kv_lengths =
        trd_case_constant(c, "kv_lengths", &desc->kv_lengths, lengths, trd_vector(sequences));
    o->slopes = trd_case_constant(c, "alibi_slopes", &desc->alibi_slopes,
                                  s->options & ALIBI ? F32 | SHIFTED : 0, trd_vector(s->heads));
    int64_t keys = s->options & BATCH ? tokens_of(s, keys_of(s)) : trd_packing_longest(keys_of(s));
    o->mask =
        trd_case_mask(c, &desc->mask, &s->mask,
                      (int64_t[]){sequences, s->heads, trd_packing_longest(s->queries), keys});
}

static void set_options(trd_case *c, const spec *s)
{
    trd_attention_desc *desc = &c->desc.attention;
    trd_scoring scoring = trd_case_scoring(c, s->options, s->width);
    desc->scale = scoring.scale;
    desc->softcap = scoring.softcap;
    desc->method = scoring.method;
    desc->causal = s->options & CAUSAL;
    desc->alignment = s->options & STARTS ? TRD_ALIGN_STARTS : TRD_ALIGN_ENDS;
    desc->window = s->window;
    trd_case_note(c, "%s%s aligned", desc->causal ? "causal, " : "",
                  s->options & STARTS ? "starts" : "ends");
    if (s->window)
        trd_case_note(c, "window %" PRId64, s->window);
    if (s->options & SPOILED)
        trd_case_note(c, "NaN in odd sequences");
    if (s->options & LARGE)
        trd_case_note(c, "q and k all 32, v near 100");
    if (s->options & SINK)
        trd_case_note(c, "a sink");
    if (!(s->options & BATCH)) {
        trd_case_note_lengths(c, "queries", s->queries);
        trd_case_note_lengths(c, "keys", keys_of(s));
    }
}

// Tokens are counted through the whole tensor, in a batch too.
typedef struct span {
    int64_t first, count;
} span;

static span span_of(const trd_operand *operand, const trd_operand *starts, int64_t sequence)
{
    int64_t tokens = operand->view.shape[operand->view.rank - 3];
    if (!starts->values)
        return (span){sequence * tokens, tokens};
    const double *start = starts->values + sequence;
    return (span){(int64_t)start[0], (int64_t)(start[1] - start[0])};
}

static void fill_tokens(const trd_operand *operand, span tokens, int64_t per_token, double value)
{
    if (operand->values)
        trd_fill(operand->values + tokens.first * per_token, tokens.count * per_token, value);
}

static void fill_keys(const spec *s, const operands *o, span keys, double value)
{
    fill_tokens(o->k, keys, s->kv_heads * s->width, value);
    fill_tokens(o->v, keys, s->kv_heads * s->value_width, -value);
}

static void plant_keys(trd_case *c, const spec *s, const operands *o, int64_t sequence)
{
    span keys = span_of(o->k, s->keys ? o->kv_starts : o->q_starts, sequence);
    for (int64_t row = 0; s->options & RISING && row < keys.count * s->kv_heads; row++)
        o->k->values[(keys.first * s->kv_heads + row + 1) * s->width - 1] =
            trd_rising_entry(o->q, (double)row / (double)(keys.count * s->kv_heads));
    if (s->options & SPOILED && sequence % 2)
        fill_keys(s, o, keys, sequence % 4 == 1 ? NAN : INFINITY);
    if (!o->kv_lengths->values)
        return;

    int64_t length = s->options & JUNK_LENGTHS ? (int64_t)trd_junk(sequence)
                     : s->options & BATCH      ? trd_packing_length(keys_of(s), sequence)
                                               : keys.count - keys.count / 4;
    o->kv_lengths->values[sequence] = (double)length;
    if (sequence < 8)
        trd_case_note(c, "%s%" PRId64, sequence ? "" : "live keys ", length);
    int64_t live = trd_clamp(length, 0, keys.count);
    fill_keys(s, o, (span){keys.first + live, keys.count - live}, NAN);
}

// The first column adds 18 to the first key's score, so the other weights are too small for f16.
static void plant_sink(const spec *s, const operands *o)
{
    for (int64_t i = 0; i < o->q->count; i += s->width)
        o->q->values[i] = sqrt((double)s->width);
    trd_fill(o->k->values, s->kv_heads * s->width, 0);
    for (int64_t i = 0; i < o->k->count; i += s->width)
        o->k->values[i] = i < s->kv_heads * s->width ? 18 : 0;
    for (int64_t i = 0; i < o->v->count; i++)
        o->v->values[i] = i < s->kv_heads * s->value_width ? 0 : o->v->values[i] + 100;
}

static void plant(trd_case *c, const spec *s, const operands *o)
{
    if (o->q_starts->values)
        trd_packing_starts(s->queries, o->q_starts->values);
    if (o->kv_starts->values)
        trd_packing_starts(s->keys, o->kv_starts->values);
    if (s->options & LARGE) {
        trd_fill(o->q->values, o->q->count, 32);
        trd_fill(o->k->values, o->k->count, 32);
        for (int64_t i = 0; i < o->v->count; i++)
            o->v->values[i] += 100;
    }
    if (s->options & SINK)
        plant_sink(s, o);
    if (s->options & RISING)
        trd_plant_rising_queries(o->q);
    for (int64_t sequence = 0; sequence < s->queries->count; sequence++)
        plant_keys(c, s, o, sequence);
    if (!(s->options & BATCH)) {
        trd_packing_poison(s->queries, o->q);
        trd_packing_poison(keys_of(s), o->k);
        trd_packing_poison(keys_of(s), o->v);
    }
    trd_plant_mask(c, o->mask, s->mask.pattern);
    trd_plant_slopes(o->slopes,
                     trd_max(trd_packing_longest(s->queries), trd_packing_longest(keys_of(s))));
    if (s->options & JUNK_STARTS) {
        trd_plant_junk(o->q_starts, 0);
        trd_plant_junk(o->kv_starts, 5);
    }
}

static void expect(const trd_case *c, const spec *s, const operands *o)
{
    if (s->options & JUNK_STARTS) {
        trd_fill(o->out->values, o->out->count, TRD_ANYTHING);
        trd_fill(o->lse->values, o->lse->count, TRD_ANYTHING);
        return;
    }
    trd_reference_attention_data data = {
        .q = o->q->values,
        .k = o->k->values,
        .v = o->v->values,
        .q_starts = o->q_starts->values,
        .kv_starts = o->kv_starts->values,
        .kv_lengths = o->kv_lengths->values,
        .mask = o->mask->values,
        .alibi_slopes = o->slopes->values,
        .out = o->out->values,
        .lse = o->lse->values,
    };
    trd_reference_attention(&c->desc.attention, &data);
    for (int64_t odd = 1; s->options & SPOILED && odd < s->queries->count; odd += 2) {
        span queries = span_of(o->q, o->q_starts, odd);
        fill_tokens(o->out, queries, s->heads * s->value_width, TRD_ANYTHING);
        fill_tokens(o->lse, queries, s->heads, TRD_ANYTHING);
    }
}

bool trd_build_attention(trd_case *c, const void *row)
{
    const spec *s = row;
    operands o;
    set_options(c, s);
    declare_heads(c, s, &o);
    declare_options(c, s, &o);
    if (!trd_case_allocate(c))
        return false;
    plant(c, s, &o);
    trd_case_store(c);
    expect(c, s, &o);
    return true;
}
