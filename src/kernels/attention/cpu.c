// Attention's variants on the CPU, and the passes that run before and after theirs.
#include "kernels/attention/cpu.h"

#include "kernels/merge/cpu.h"

static void schedule(const trd_group *group)
{
    trd_batch b = *(const trd_batch *)group->params;
    uint64_t steps = 0;
    for (uint32_t i = 0; i < b.sequences; i++) {
        trd_sequence s = trd_sequence_at(b, i);
        steps += (uint64_t)trd_tiles_of(b, s.queries) * trd_steps_in(b, s);
    }
    uint32_t part_steps = trd_part_steps(b, steps);
    trd_share *shares = (trd_share *)trd_pointer(b.schedule), next = {0};
    for (uint32_t i = 0; i < b.sequences; i++) {
        trd_sequence s = trd_sequence_at(b, i);
        next.parts = trd_parts_for(b, s, part_steps);
        shares[i] = next;
        uint32_t slots = trd_tiles_of(b, s.queries) * next.parts;
        next.first_slot += slots;
        next.first_partial += next.parts > 1 ? slots : 0;
    }
}

static void show_partitions(const trd_combine_params *shown, trd_type type, trd_combination row,
                            const trd_parts *parts)
{
    trd_line part = parts->first;
    for (uint32_t i = 0; i < row.parts; i++, part.address += parts->stride) {
        uint64_t results = trd_query_address(shown->results, row.sequence, i, row.head);
        trd_copy_line(trd_dense_line(results, type, part.count), part);
        memcpy(trd_pointer(trd_query_address(shown->tops, row.sequence, i, row.head)),
               trd_pointer(parts->tops + i * parts->tops_stride), sizeof(float));
        memcpy(trd_pointer(trd_query_address(shown->totals, row.sequence, i, row.head)),
               trd_pointer(parts->totals + i * parts->tops_stride), sizeof(float));
    }
}

static void combine_row(const trd_combine_params *shown, const trd_attention_constants *c,
                        trd_combination row)
{
    const trd_attention_params *p = &shown->call;
    uint64_t first = trd_partial_address(p->partials, row.partial, c->value_width);
    uint64_t stride = trd_partial_address(0, row.partial_step, c->value_width);
    uint64_t tops = first + trd_totals_offset(c->value_width);
    trd_parts parts = {
        .first = trd_dense_line(first, TRD_F32, c->value_width),
        .stride = stride,
        .tops = tops,
        .totals = tops + sizeof(float),
        .tops_stride = stride,
        .count = row.parts,
    };
    uint64_t result = trd_query_address(p->result, row.sequence, row.token, row.head);
    float lse = trd_merge_parts(&parts, trd_dense_line(result, c->out_type, c->value_width));
    if (c->with_lse)
        trd_store_number(trd_pointer(trd_query_address(p->lse, row.sequence, row.token, row.head)),
                         TRD_F32, lse);
    if (p->batch.partitions)
        show_partitions(shown, c->out_type, row, &parts);
}

static void combine(const trd_group *group)
{
    const trd_combine_params *shown = group->params;
    for (uint32_t i = 0; i < group->tile->m; i++) {
        trd_combination row =
            trd_find_combination(shown->call.batch, group->index * group->tile->m + i);
        if (row.wanted)
            combine_row(shown, group->constants, row);
    }
}

static const trd_variant scheduler = TRD_CPU_VARIANT("-schedule", schedule, 0, 1, .m = 1);
static const trd_variant combiner = TRD_CPU_VARIANT("-combine", combine, 0, 1, .m = 32);

#define ATTEND(label, feature, kernel, properties, relative_speed, rows, keys, least)              \
    {                                                                                              \
        .name = (label), .needs = TRD_LEVEL_NEEDS | (feature), .expects = (properties),            \
        .host = (kernel), .tile = {.m = (rows), .k = (keys)},                                      \
        .speed = TRD_LEVEL_SPEED * (relative_speed), .least_rows = (least), .groups_per_unit = 4,  \
        .prelude = &scheduler, .postlude = &combiner                                               \
    }

// A taller tile reads the keys fewer times; a shorter one gives more threads something to do.
static const trd_variant variants[] = {
#ifdef TRD_LEVEL_AVX512
    ATTEND("amx-tiled-128", TRD_HAS_AMX, trd_attend_amx, TRD_MAY_TILE | TRD_QKV_BF16, 20,
           TRD_TILED_ROWS, TRD_TILED_KEYS, 64),
#endif
    ATTEND(TRD_LEVEL_NAME "-tiled-128", 0, trd_attend_tiled, TRD_MAY_TILE, 7.0F, TRD_TILED_ROWS,
           TRD_TILED_KEYS, 16),
    ATTEND(TRD_LEVEL_NAME "-tiled-32", 0, trd_attend_tiled, TRD_MAY_TILE, 6.3F, 32, TRD_TILED_KEYS,
           16),
    ATTEND(TRD_LEVEL_NAME "-decode", 0, trd_attend_decode, TRD_MAY_DECODE, 3.6F, TRD_DECODE_ROWS,
           TRD_DECODE_KEYS, 1),
};

TRD_DEFINE_CPU_TABLE(trd_attention, variants);
