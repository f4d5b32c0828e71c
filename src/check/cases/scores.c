// The options of attention's cases, turned into numbers.
#include "check/cases/scores.h"

#include <inttypes.h>
#include <math.h>

trd_scoring trd_case_scoring(trd_case *c, unsigned options, int64_t width)
{
    static const char *const methods[] = {"auto", "tiled", "one-pass", "split"};
    trd_scoring scoring = {.scale = NAN, .method = options & METHOD_BITS};
    trd_case_note(c, "method %s", methods[scoring.method]);
    if (options & (SHARP | FLAT | NEGATIVE)) {
        float size = options & FLAT ? 0.0F : options & SHARP ? 3.0F : 1.0F;
        scoring.scale = (options & NEGATIVE ? -size : size) / sqrtf((float)width);
        trd_case_note(c, "scale %g", scoring.scale);
    }
    if (options & (CAPPED | HIGH_CAP)) {
        scoring.softcap = options & CAPPED ? 2.5F : 50;
        trd_case_note(c, "softcap %g", scoring.softcap);
    }
    if (options & RISING)
        trd_case_note(c, "rising scores");
    if (options & JUNK_STARTS)
        trd_case_note(c, "junk starts");
    if (options & JUNK_LENGTHS)
        trd_case_note(c, "junk lengths");
    return scoring;
}

unsigned trd_case_pick_scoring(trd_case *c)
{
    static const unsigned kinds[] = {0, 0, SHARP, NEGATIVE, RISING, CAPPED, CAPPED | SHARP};
    unsigned options = kinds[trd_case_pick(c, 0, TRD_COUNT(kinds) - 1)];
    return trd_case_pick(c, 0, 2) ? options : options | ALIBI;
}

void trd_case_note_lengths(trd_case *c, const char *name, const trd_packing *packing)
{
    for (int64_t s = 0; s < trd_min(packing->count, TRD_COUNT(packing->lengths)); s++)
        trd_case_note(c, "%s%s%" PRId64, s ? "" : name, s ? "" : " ", packing->lengths[s]);
}

// The bias stays small, since f32 cannot hold a large score to the tolerance.
void trd_plant_slopes(trd_operand *slopes, int64_t longest)
{
    for (int64_t head = 0; head < slopes->count; head++)
        slopes->values[head] = 8.0 * (double)(head + 1) / (double)(slopes->count * (longest + 1));
}

void trd_plant_junk(trd_operand *integers, int64_t first)
{
    for (int64_t i = 0; i < integers->count; i++)
        integers->values[i] = trd_junk(first + i);
}

void trd_plant_rising_queries(trd_operand *q)
{
    int64_t width = trd_reference_width(&q->view);
    for (int64_t i = width - 1; i < q->count; i += width)
        q->values[i] *= sqrt((double)width);
}

// Where the tolerance allows, the climb is enough to overflow f32 if a kernel never rescales.
double trd_rising_entry(const trd_operand *q, double along)
{
    return (q->view.type == TRD_F32 ? 4 : 60) * along;
}
