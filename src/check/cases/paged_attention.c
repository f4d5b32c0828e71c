// Builds a case of paged attention from its spec. Pages are shuffled. Each slot that no query may
// read is NaN, and each table entry that none may follow is junk.
#include "check/cases/paged_attention.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "check/cases/pages.h"
#include "check/cases/planted.h"

enum { SPARE_PAGES = 3, SPARE_COLUMNS = 2, PARTITION = 512 };

typedef struct operands {
    trd_reference_cache cache;
    trd_operand *q, *k, *v, *tables, *lengths, *q_starts, *slopes;
    trd_operand *out, *lse, *partition_max, *partition_sums, *partition_out;
} operands;

static int64_t columns_of(const spec *s)
{
    return trd_ceil_div(trd_packing_longest(s->keys), s->page_size) + SPARE_COLUMNS;
}

static int64_t limit_of(const spec *s)
{
    return s->max_length ? s->max_length : columns_of(s) * s->page_size;
}

static int64_t given_length(const spec *s, int64_t sequence)
{
    return s->options & JUNK_LENGTHS ? (int64_t)trd_junk(sequence)
                                     : trd_packing_length(s->keys, sequence);
}

// The tokens of a sequence that some query may read.
typedef struct span {
    int64_t first, end;
} span;

static span live_tokens(const spec *s, int64_t sequence)
{
    int64_t length = trd_clamp(given_length(s, sequence), 0, limit_of(s));
    int64_t queries = s->queries ? trd_packing_length(s->queries, sequence) : 1;
    int64_t before = trd_max(length - queries + 1, 0); // the first query's position, plus 1
    return (span){s->window ? trd_max(before - s->window, 0) : 0, length};
}

static int64_t spare_pages(const spec *s)
{
    return s->options & TIGHT ? 0 : SPARE_PAGES;
}

static trd_reference_cache cache_of(const spec *s)
{
    int64_t pages = spare_pages(s);
    for (int64_t sequence = 0; sequence < s->keys->count; sequence++)
        pages += trd_ceil_div(live_tokens(s, sequence).end, s->page_size);
    return (trd_reference_cache){pages,    s->page_size,   s->kv_heads,
                                 s->width, s->value_width, trd_cache_x(s->cache)};
}

static void declare_inputs(trd_case *c, const spec *s, int64_t queries, operands *o)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    int64_t sequences = s->keys->count;
    o->cache = cache_of(s);
    o->q = trd_case_input(c, "q", &desc->q, s->q, trd_heads(queries, s->heads, s->width));
    o->k = trd_case_input(c, "k_cache", &desc->k_cache, s->cache, trd_key_pages(&o->cache));
    o->v = trd_case_input(c, "v_cache", &desc->v_cache, s->cache, trd_value_pages(&o->cache));
    o->tables = trd_case_constant(c, "page_tables", &desc->page_tables, I32 | ASKEW,
                                  trd_matrix(sequences, columns_of(s)));
    o->lengths =
        trd_case_constant(c, "kv_lengths", &desc->kv_lengths, I32 | SHIFTED, trd_vector(sequences));
    o->q_starts = trd_case_constant(c, "q_starts", &desc->q_starts, s->queries ? I32 | SHIFTED : 0,
                                    trd_vector(sequences + 1));
    o->slopes = trd_case_constant(c, "alibi_slopes", &desc->alibi_slopes,
                                  s->options & ALIBI ? F32 | SHIFTED : 0, trd_vector(s->heads));
}

static void declare_outputs(trd_case *c, const spec *s, int64_t queries, operands *o)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    o->out = trd_case_output(c, "out", &desc->out, s->out,
                             trd_heads(queries, s->heads, s->value_width), NULL);
    o->lse = trd_case_statistic(c, "lse", &desc->lse, s->lse, trd_matrix(queries, s->heads));

    // With `max_length`, there is one more partition than it needs.
    int64_t partitions = trd_ceil_div(limit_of(s), PARTITION) + (s->max_length > 0);
    trd_form form = s->options & PARTITIONS ? s->out : 0;
    trd_form statistics = form ? F32 | (form & ~TYPE_BITS) : 0;
    trd_shape shape = {3, {queries, s->heads, partitions, s->value_width}};
    o->partition_max =
        trd_case_statistic(c, "partition_max", &desc->partition_max, statistics, shape);
    o->partition_sums =
        trd_case_statistic(c, "partition_sums", &desc->partition_sums, statistics, shape);
    shape.rank = 4;
    o->partition_out = trd_case_output(c, "partition_out", &desc->partition_out, form, shape, NULL);
}

static void set_scales(trd_case *c, const spec *s)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    bool e4m3 = (s->cache & TYPE_BITS) == E4M3;
    if (!(s->options & (SCALED | TINY | VAST)))
        return;
    desc->k_scale = s->options & TINY   ? (e4m3 ? 150.0F : 40000.0F)
                    : s->options & VAST ? (e4m3 ? 0.005F : 0.00004F)
                                        : 0.25F;
    desc->v_scale = desc->k_scale * (s->options & SCALED ? 2 : 1.1F);
    trd_case_note(c, "k_scale %g, v_scale %g", desc->k_scale, desc->v_scale);
}

static void set_pattern(trd_case *c, const pattern *p)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    if (!p->stride)
        return;
    desc->sparse_stride = p->stride;
    desc->sparse_block = p->block;
    desc->sparse_local = p->local;
    desc->sparse_head_step = p->head_step;
    desc->sparse_rank = p->rank;
    trd_case_note(c, "sparse stride %d block %d local %d head_step %d rank %d", p->stride, p->block,
                  p->local, p->head_step, p->rank);
}

static void set_options(trd_case *c, const spec *s)
{
    trd_paged_attention_desc *desc = &c->desc.paged;
    trd_scoring scoring = trd_case_scoring(c, s->options, s->width);
    desc->scale = scoring.scale;
    desc->softcap = scoring.softcap;
    desc->method = scoring.method;
    desc->window = s->window;
    desc->max_length = s->max_length;
    set_scales(c, s);
    set_pattern(c, &s->sparse);
    if (s->window)
        trd_case_note(c, "window %" PRId64, s->window);
    if (s->max_length)
        trd_case_note(c, "max_length %" PRId64, s->max_length);
    if (s->options & BAD_PAGES)
        trd_case_note(c, "bad page ids");
    if (s->queries)
        trd_case_note_lengths(c, "queries", s->queries);
    if (!(s->options & JUNK_LENGTHS))
        trd_case_note_lengths(c, "keys", s->keys);
}

// What the entries stand for is of order 1, whatever the scales.
static void plant_token(trd_case *c, const spec *s, const operands *o, int64_t slot, double along)
{
    const trd_paged_attention_desc *desc = &c->desc.paged;
    for (int64_t head = 0; head < s->kv_heads; head++) {
        for (int64_t i = 0; i < s->width; i++) {
            bool rises = s->options & RISING && i == s->width - 1;
            double entry = rises ? trd_rising_entry(o->q, along) : trd_random_normal(&c->random);
            o->k->values[trd_reference_key_index(&o->cache, slot, head, i)] = entry / desc->k_scale;
        }
        for (int64_t i = 0; i < s->value_width; i++)
            o->v->values[trd_reference_value_index(&o->cache, slot, head, i)] =
                trd_random_normal(&c->random) / desc->v_scale;
    }
}

// The pages after the spare ones are handed out in `order`, and `used` counts them.
static void plant_sequence(trd_case *c, const spec *s, const operands *o, int64_t sequence,
                           const int64_t *order, int64_t *used)
{
    const double bad[] = {-1, (double)o->cache.pages, INT32_MAX, INT32_MIN, 1 << 30};
    double *table = o->tables->values + sequence * o->tables->view.shape[1];
    span live = live_tokens(s, sequence);
    o->lengths->values[sequence] = (double)given_length(s, sequence);
    for (int64_t column = live.first / s->page_size; column * s->page_size < live.end; column++) {
        int64_t n = (*used)++, page = spare_pages(s) + order[n], start = column * s->page_size;
        if (s->options & BAD_PAGES && n % 4 == 2) {
            table[column] = bad[(size_t)n % TRD_COUNT(bad)];
            continue;
        }
        table[column] = (double)page;
        for (int64_t t = trd_max(start, live.first); t < trd_min(start + s->page_size, live.end);
             t++)
            plant_token(c, s, o, page * s->page_size + t - start, (double)t / (double)live.end);
    }
}

static bool plant_pages(trd_case *c, const spec *s, const operands *o)
{
    int64_t *order = trd_shuffled(c, o->cache.pages - spare_pages(s)), used = 0;
    if (!order)
        return false;
    trd_fill(o->k->values, o->k->count, NAN);
    trd_fill(o->v->values, o->v->count, -NAN);
    trd_plant_junk(o->tables, 0);
    for (int64_t sequence = 0; sequence < s->keys->count; sequence++)
        plant_sequence(c, s, o, sequence, order, &used);
    free(order);
    return true;
}

static void plant_queries(const spec *s, const operands *o)
{
    if (s->options & RISING)
        trd_plant_rising_queries(o->q);
    if (s->queries) {
        trd_packing_starts(s->queries, o->q_starts->values);
        trd_packing_poison(s->queries, o->q);
    }
    if (s->options & JUNK_STARTS)
        trd_plant_junk(o->q_starts, 0);
    trd_plant_slopes(o->slopes, trd_packing_longest(s->keys));
}

static void expect(const trd_case *c, const spec *s, const operands *o)
{
    if (s->options & JUNK_STARTS) {
        trd_fill(o->out->values, o->out->count, TRD_ANYTHING);
        trd_fill(o->lse->values, o->lse->count, TRD_ANYTHING);
        return;
    }
    trd_reference_paged_data data = {
        .q = o->q->values,
        .k_cache = o->k->values,
        .v_cache = o->v->values,
        .page_tables = o->tables->values,
        .kv_lengths = o->lengths->values,
        .q_starts = o->q_starts->values,
        .alibi_slopes = o->slopes->values,
        .out = o->out->values,
        .lse = o->lse->values,
        .partition_max = o->partition_max->values,
        .partition_sums = o->partition_sums->values,
        .partition_out = o->partition_out->values,
    };
    trd_reference_paged_attention(&c->desc.paged, &data);
}

bool trd_build_paged_attention(trd_case *c, const void *row)
{
    const spec *s = row;
    int64_t queries = s->queries ? trd_packing_tokens(s->queries) : s->keys->count;
    operands o;
    set_options(c, s);
    declare_inputs(c, s, queries, &o);
    declare_outputs(c, s, queries, &o);
    if (!trd_case_allocate(c) || !plant_pages(c, s, &o))
        return false;
    plant_queries(s, &o);
    trd_case_store(c);
    expect(c, s, &o);
    return true;
}
