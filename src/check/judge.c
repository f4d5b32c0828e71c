// Every result must be within tolerance, and every other byte as it was.
#include "check/judge.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// The contract's absolute floor: a row's error is taken relative to at least this norm. The cases'
// inputs are of order 1, so it comes into play only where a whole row cancels or vanishes.
#define NORM_FLOOR 0.02

static double tolerance_of(trd_type type)
{
    return type == TRD_BF16 ? 1e-2 : type == TRD_F16 ? 2e-3 : 1e-5;
}

// A narrow second output is no excuse for the first, so other outputs do not count.
static double tolerance_for(const trd_case *c, const trd_operand *output)
{
    if (output->is_statistic)
        return tolerance_of(TRD_F32);
    if (c->quantizes_x)
        return 2e-2;
    double tolerance = fmax(tolerance_of(c->precision), tolerance_of(output->view.type));
    for (size_t i = 0; i < c->operand_count; i++)
        if (c->operands[i].is_activation && !c->operands[i].is_output)
            tolerance = fmax(tolerance, tolerance_of(c->operands[i].view.type));
    return tolerance;
}

typedef struct element {
    int64_t column;
    double got, expected;
    double miss;    // the distance between them; infinite for a fault that no tolerance excuses
    bool unchanged; // it has the bits that it started with
} element;

static double miss_of(const trd_case *c, trd_type type, uint64_t bits, const element *e)
{
    if (e->expected == TRD_UNTOUCHED)
        return e->unchanged ? 0 : INFINITY;
    if (!c->exact && isinf(e->expected))
        return e->got == e->expected ? 0 : INFINITY;
    if (!c->exact)
        return isfinite(e->got - e->expected) ? fabs(e->got - e->expected) : INFINITY;
    if (isnan(e->expected))
        return isnan(e->got) && !e->unchanged ? 0 : INFINITY;
    return bits == trd_reference_encode(type, e->expected) ? 0 : INFINITY;
}

// Returns the row's relative error and its worst element, and restores the row in `after`.
static double judge_row(const trd_case *c, const trd_operand *output, int64_t row,
                        unsigned char *after, uint64_t *digest, element *worst)
{
    const trd_tensor *view = &output->view;
    int64_t width = trd_reference_width(view), step = trd_element_step(view);
    int64_t at = trd_row_offset(view, row);
    double misses = 0, squares = 0, least_square = output->is_statistic ? 1 : 0;
    for (int64_t i = 0; i < width; i++, at += step) {
        uint64_t bits = trd_element_load(after + at, view->type);
        uint64_t before = trd_element_load(c->image + at, view->type);
        trd_element_store(after + at, view->type, before);
        element e = {i, trd_reference_decode(view->type, bits), output->values[row * width + i], 0,
                     bits == before};
        if (e.expected == TRD_ANYTHING)
            continue;
        *digest = (*digest ^ bits) * 0x100000001B3U;
        e.miss = miss_of(c, view->type, bits, &e);
        misses += e.miss * e.miss;
        if (!c->exact && e.expected != TRD_UNTOUCHED && isfinite(e.expected))
            squares += fmax(e.expected * e.expected, least_square);
        if (e.miss > worst->miss)
            *worst = e;
    }
    return sqrt(misses) / fmax(sqrt(squares), NORM_FLOOR);
}

static void describe_element(const trd_case *c, trd_type type, const element *e, char *text,
                             size_t size)
{
    if (e->expected == TRD_UNTOUCHED)
        snprintf(text, size, "is %.9g but should be left alone", e->got);
    else if (e->unchanged)
        snprintf(text, size, "was not written and should be %.9g", e->expected);
    else if (c->exact)
        snprintf(text, size, "is %.9g, not exactly %.9g (from %.9g)", e->got,
                 trd_reference_round(type, e->expected), e->expected);
    else
        snprintf(text, size, "is %.9g, not %.9g", e->got, e->expected);
}

static void judge_output(const trd_case *c, const trd_operand *output, unsigned char *after,
                         trd_verdict *verdict)
{
    double tolerance = tolerance_for(c, output), worst_error = 0;
    int64_t rows = trd_reference_rows(&output->view), worst_row = 0, wrong_rows = 0;
    element worst = {0};
    for (int64_t row = 0; row < rows; row++) {
        element e = {0};
        double error = judge_row(c, output, row, after, &verdict->digest, &e);
        wrong_rows += error > tolerance;
        if (error > worst_error) {
            worst_error = error;
            worst_row = row;
            worst = e;
        }
    }
    verdict->worst = fmax(verdict->worst, worst_error / tolerance);
    if (!wrong_rows || verdict->fault[0])
        return;
    char detail[100];
    describe_element(c, output->view.type, &worst, detail, sizeof detail);
    snprintf(verdict->fault, sizeof verdict->fault,
             "%" PRId64 " of %" PRId64 " rows of %s are wrong; row %" PRId64
             " is off by %.3g where %g is allowed: its entry %" PRId64 " %s",
             wrong_rows, rows, output->name, worst_row, worst_error, c->exact ? 0 : tolerance,
             worst.column, detail);
}

// The tensor in whose room or guards a byte of the image lies; in place, that is the output.
static const trd_operand *owner_of(const trd_case *c, int64_t byte)
{
    const trd_operand *owner = NULL;
    for (size_t i = 0; i < c->operand_count; i++) {
        const trd_operand *operand = &c->operands[i];
        int64_t guard = (int64_t)operand->view.offset / 256 * 256 - TRD_GUARD;
        if (operand->field && guard <= byte % c->page_size &&
            (!owner || operand->view.offset >= owner->view.offset))
            owner = operand;
    }
    return owner;
}

trd_verdict trd_judge(const trd_case *c, unsigned char *after)
{
    trd_verdict verdict = {0};
    for (size_t i = 0; i < c->operand_count; i++)
        if (c->operands[i].field && c->operands[i].is_output)
            judge_output(c, &c->operands[i], after, &verdict);
    if (verdict.fault[0] || memcmp(after, c->image, (size_t)(c->pages * c->page_size)) == 0)
        return verdict;

    int64_t byte = 0;
    while (after[byte] == c->image[byte])
        byte++;
    const trd_operand *owner = owner_of(c, byte);
    snprintf(verdict.fault, sizeof verdict.fault, "%s %s was overwritten at its byte %" PRId64,
             owner && owner->is_output ? "a guard of" : "the input", owner ? owner->name : "",
             byte - (owner ? (int64_t)owner->view.offset : 0));
    return verdict;
}
