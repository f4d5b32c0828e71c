// The steps of a group: which can be skipped, and which need no bias.
#extension GL_KHR_memory_scope_semantics : require
#include "kernels/attention/scores.glsl"

struct Step {
    uint first; // key; at least work.end after the last step
    bool clear; // no mask or pattern touches it
};

// Only reading a mask or a pattern tells which steps it hides. So the group surveys 32 steps at a
// time, with a bit for each: in x if it shows some key, and in y if it is not all zeros.
const bool SURVEYS = mask_type != TRD_NONE || sparse != 0;
const uint SURVEY_KEYS = 32 * TILE_K;
const uint SURVEY_LANES = THREADS < 32 ? THREADS : 32; // share a row
const uint SURVEY_LOADS = EMULATED != 0 ? 1 : 8;       // that a lane has under way

shared uint survey_bits[2];
uvec2 survey;
uint surveyed = 1; // the first of its keys, once there is one

// The lane's share of the quads of keys from `first` to `last`.
uvec2 survey_row(Query query, uint first, uint last, bool whole)
{
    uvec2 found = uvec2(0);
    first += thread_index() % SURVEY_LANES * 4;
    for (; first <= last; first += 4 * SURVEY_LANES * SURVEY_LOADS) {
        vec4 quads[SURVEY_LOADS];
        [[unroll]] for (uint i = 0; i < SURVEY_LOADS; i++)
            quads[i] = mask_quad(query.mask, min(first + 4 * SURVEY_LANES * i, last), whole);
        [[unroll]] for (uint i = 0; i < SURVEY_LOADS; i++) {
            uint key = min(first + 4 * SURVEY_LANES * i, last);
            vec4 quad = pattern_shows(query, key) ? quads[i] : vec4(-INFINITY);
            found |= uvec2(quad != vec4(-INFINITY), quad != vec4(0)) << key / TILE_K % 32;
        }
    }
    return found;
}

void run_survey(uint origin)
{
    barrier(); // the last survey has been read
    if (thread_index() < 2)
        survey_bits[thread_index()] = 0;
    barrier();
    uint apart = sparse == 0 && p.mask.rows.head_stride == 0 ? p.batch.heads_per_kv : 1; // rows
    uint rows = ceil_div(work.rows - 1, apart) + 1;
    uint first = max(work.begin, origin) / 4 * 4;
    uint last = (min(work.end, origin + SURVEY_KEYS) - 1) / 4 * 4;
    uvec2 found = uvec2(0);
    for (uint i = thread_index() / SURVEY_LANES; i < rows; i += THREADS / SURVEY_LANES) {
        Query query = query_at(i * apart);
        if (mask_type != TRD_NONE && mask_is_whole(last))
            found |= survey_row(query, first, last, true);
        else
            found |= survey_row(query, first, last, false);
    }
    [[unroll]] for (uint i = 0; i < 2; i++)
        atomicOr(survey_bits[i], found[i], gl_ScopeWorkgroup, 0, 0);
    barrier(); // the survey is complete
    survey = uvec2(survey_bits[0], survey_bits[1]);
    surveyed = origin;
}

// The first step from the key `first` on that is not hidden. All threads call it together.
Step step_from(uint first)
{
    bool clear = true;
    while (SURVEYS && first < work.end) {
        uint origin = first / SURVEY_KEYS * SURVEY_KEYS;
        if (origin != surveyed)
            run_survey(origin);
        uint ahead = survey.x & ~0u << (first - origin) / TILE_K;
        first = origin + (ahead != 0 ? findLSB(ahead) : 32) * TILE_K;
        clear = (survey.y >> first / TILE_K % 32 & 1) == 0;
        if (ahead != 0)
            break;
    }
    return Step(first, clear);
}

Step first_step()
{
    return step_from(work.begin < work.end ? work.begin / TILE_K * TILE_K : work.end);
}

#define step_after(step) step_from((step).first + TILE_K)

// But for a mask or a pattern, every row sees the keys from x up to y with no bias.
uvec2 common_keys;

void find_common_keys()
{
    Query last = query_at(work.rows - 1), first = query_at(0);
    common_keys = uvec2(last.begin, p.slopes != 0 ? 0 : first.begin + first.count);
}

bool has_bias(Step step)
{
    return !step.clear || step.first < common_keys.x || step.first + TILE_K > common_keys.y;
}

// Lavapipe (26.2) runs a loop's body once even if no lane enters it, and then loads from addresses
// that were never set. A branch round the loop keeps it out.
#define while_in_part(step)                                                                        \
    if ((step).first < work.end)                                                                   \
        [[dont_unroll]] while ((step).first < work.end)
