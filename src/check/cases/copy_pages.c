// The cases of copying pages: within a pool and between two, and pairs that name a missing page.
#include <math.h>
#include <stdlib.h>

#include "check/cases/planted.h"
#include "check/suite.h"

typedef struct spec {
    int64_t from_pages, to_pages, count;
    trd_shape page; // with several axes, PADDED or ODD would put gaps in it
    trd_form from, to, pairs;
} spec;

// clang-format off
static const spec quick[] = {
    // pages of `from` and of `to`, pairs
    {30,  30,  26,    {3, {16, 5, 120}},   F16,             IN_PLACE,       I64},
    {9,   25,  22,    {1, {1531}},         E4M3 | ASKEW,    E4M3 | PADDED,  I32},
};

static const spec full[] = {
    {12,  7,   7,     {4, {4, 32, 16, 4}}, F32,             F32,            I32},
    {5,   9,   9,     {1, {40008}},        BF16 | PADDED,   BF16,           I64},
    {5,   9,   9,     {1, {40001}},        F16,             F16,            I64},
    {20,  20,  18,    {2, {8, 8}},         E5M2 | SHIFTED,  IN_PLACE,       I32},
    {20,  30,  25,    {1, {6}},            I64 | PADDED,    I64 | SHIFTED,  I64},
    {20,  30,  25,    {1, {16}},           BOOL | REPEATED, BOOL,           I32},
    {20,  30,  25,    {0, {0}},            I32 | SPREAD,    I32,            I64},
    {900, 70000, 70000, {1, {8}},          F16,             F16,            I32},
    {0,   5,   5,     {1, {8}},            F16,             F16,            I32},
    {5,   5,   5,     {1, {0}},            F16,             F16,            I32},
    {5,   5,   0,     {1, {8}},            F16,             F16,            I64},
};

static const spec large[] = {
    {3,   3,   3,     {2, {16, 128}},      F16 | FAR,       F16 | FAR,      I64},
    {3,   3,   3,     {2, {16, 128}},      E4M3 | FAR,      E4M3 | FAR,     I32},
};
// clang-format on

static trd_shape pool_shape(int64_t pages, trd_shape page)
{
    trd_shape shape = {page.rank + 1, {pages}};
    for (int axis = 0; axis < page.rank; axis++)
        shape.axes[axis + 1] = page.axes[axis];
    return shape;
}

// Random bits, but no NaN: the judge could not tell one that was copied from one that was there.
static void plant_bits(trd_case *c, trd_operand *from)
{
    for (int64_t i = 0; i < from->count; i++) {
        double value = trd_reference_decode(from->view.type, trd_random_bits(&c->random) >> 11);
        from->values[i] = isnan(value) ? 0 : value;
    }
}

// Each pair has a target of its own. The first reads the last page, or in place, its own target;
// there, the others read pages that are no target. From the fourth on, every other pair names a
// missing page.
static bool plant_pairs(trd_case *c, const spec *s, trd_operand *pairs)
{
    int64_t *order = trd_shuffled(c, s->to_pages), last = s->from_pages - 1;
    if (!order)
        return false;
    for (int64_t i = 0; i < s->count; i++) {
        int64_t pages[] = {i == 0 || last < 0 ? last : trd_case_pick(c, 0, last), order[i]};
        if (s->to & IN_PLACE)
            pages[0] = i == 0 ? order[i] : order[trd_case_pick(c, s->count, last)];
        double *pair = pairs->values + 2 * i;
        pair[0] = (double)pages[0];
        pair[1] = (double)pages[1];
        if (i >= 3 && i % 2) {
            int64_t side = i / 2 % 2, count = side ? s->to_pages : s->from_pages;
            pair[side] = trd_missing_index((i - 3) / 4, pairs->view.type, count, pages[side]);
        }
    }
    free(order);
    return true;
}

static bool build(trd_case *c, const void *row)
{
    const spec *s = row;
    trd_copy_pages_desc *desc = &c->desc.copy_pages;
    trd_operand *from =
        trd_case_input(c, "from", &desc->from, s->from, pool_shape(s->from_pages, s->page));
    trd_operand *pairs =
        trd_case_constant(c, "pairs", &desc->pairs, s->pairs | SHIFTED, trd_matrix(s->count, 2));
    trd_operand *to =
        trd_case_output(c, "to", &desc->to, s->to, pool_shape(s->to_pages, s->page), from);
    c->exact = true;
    if (!trd_case_allocate(c) || !plant_pairs(c, s, pairs))
        return false;

    plant_bits(c, from);
    trd_case_store(c);
    trd_reference_copy_pages(desc, from->values, pairs->values, to->values);
    return true;
}

static bool build_random(trd_case *c)
{
    const trd_form layouts = PADDED | ASKEW;
    trd_form type = (trd_form)trd_case_pick(c, F32, E5M2);
    spec s = {.from_pages = trd_case_pick(c, 2, 20)};
    s.page = trd_vector(trd_case_pick(c, 1, 400) * (trd_case_pick(c, 0, 1) ? 16 : 1));
    s.from = type | (trd_case_pick_form(c, layouts) & layouts);
    s.to = trd_case_pick(c, 0, 2) ? type | (trd_case_pick_form(c, layouts) & layouts) : IN_PLACE;
    s.to_pages = s.to & IN_PLACE ? s.from_pages : trd_case_pick(c, 2, 20);
    s.count = trd_case_pick(c, 1, s.to_pages - 1);
    s.pairs = trd_case_pick(c, 0, 1) ? I32 : I64;
    return build(c, &s);
}

const trd_suite trd_copy_pages_suite = {
    .kind = TRD_OP_COPY_PAGES,
    .desc_size = sizeof(trd_copy_pages_desc),
    .quick = TRD_SPECS(quick),
    .full = TRD_SPECS(full),
    .large = TRD_SPECS(large),
    .build = build,
    .build_random = build_random,
};
