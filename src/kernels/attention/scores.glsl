// From products of queries and keys to scores, and the steps that can be skipped or need no bias.
#extension GL_KHR_memory_scope_semantics : require

const float LOG2_E = 1.4426950408889634;
// A row's top score before it has seen a key. It is finite, so that a hidden key weighs 0.
#define LOWEST uintBitsToFloat(0xFF7FFFFFu)

// GLSL's own may lose all digits near 0, and be NaN far from it. This is within a relative 3e-7.
float exact_tanh(float x)
{
    float u = x * x;
    float series = -1382.0 / 155925;
    series = (((series * u + 62.0 / 2835) * u - 17.0 / 315) * u + 2.0 / 15) * u - 1.0 / 3;
    return abs(x) >= 0.4 ? sign(x) * (1 - 2 / (exp(min(2 * abs(x), 40)) + 1)) : x + x * u * series;
}

// `scale` is p.scale, times whatever the keys were divided by. The result is precise, because a
// top score must be just the same number where it is subtracted.
float score_of(float product, float scale)
{
    precise float score =
        capped != 0 ? p.softcap * exact_tanh(product * (scale / p.softcap)) : product * scale;
    return score;
}

vec4 score_of(vec4 products, float scale)
{
    return vec4(score_of(products.x, scale), score_of(products.y, scale),
                score_of(products.z, scale), score_of(products.w, scale));
}

#define weight_of(score, top) exp2(((score) - (top)) * LOG2_E)

// What a row's bias depends on.
struct Query {
    uint64_t mask;
    int position;
    uint begin, count; // of the keys that it may see
    uint offset;       // in a sparse pattern
    float slope;
};

// A row past the last stands for the last.
Query query_at(uint row)
{
    row = min(row, work.rows - 1);
    Query query;
    query.mask = trd_query_address(p.mask.rows, work.sequence,
                                   min(query_of(row), p.mask.queries - 1), head_of(row));
    query.position = trd_position_of(p.batch, work, row);
    query.begin = max(trd_first_seen(p.batch, query.position, work.end), work.begin);
    query.count = max(trd_end_seen(p.batch, query.position, work.end), query.begin) - query.begin;
    query.offset = sparse != 0 ? trd_pattern_offset(p.pattern, head_of(row), work.kv_head) : 0;
    query.slope = intBitsToFloat(trd_int_at(p.slopes, head_of(row), 0));
    return query;
}

vec4 mask_quad(uint64_t row, uint key)
{
    bool whole = p.mask_quads != 0 && key + 4 <= p.mask.keys;
    uvec4 keys = min(key + uvec4(0, 1, 2, 3), p.mask.keys - 1), flags;
    vec4 quad;
    if (whole && mask_type == TRD_BOOL)
        flags = uvec4(Word(row + key).bits) >> uvec4(0, 8, 16, 24) & 0xFF;
    else if (whole)
        quad = load_quad(element(row, mask_type, key), mask_type);
    else
        [[unroll]] for (uint i = 0; i < 4; i++)
            if (mask_type == TRD_BOOL)
                flags[i] = uint(Byte(row + p.mask.step * keys[i]).bits);
            else
                quad[i] = load_one(row + p.mask.step * keys[i], mask_type);
    return mask_type == TRD_BOOL ? mix(vec4(0), vec4(-INFINITY), equal(flags, uvec4(0))) : quad;
}

// For the four keys from `key` on, which is a multiple of 4. It is -inf for a hidden one.
vec4 bias_of(Query query, uint key)
{
    uvec4 keys = key + uvec4(0, 1, 2, 3);
    vec4 bias = -query.slope * abs(vec4(query.position - ivec4(keys)));
    if (mask_type != TRD_NONE)
        bias += mask_quad(query.mask, key);
    uint page_start = key >> p.paging.page_shift << p.paging.page_shift;
    bool shown =
        sparse == 0 || trd_pattern_sees(p.pattern, query.offset, query.position, page_start);
    return mix(vec4(-INFINITY), bias, lessThan(keys - query.begin, uvec4(shown ? query.count : 0)));
}

// A hidden key stays hidden whatever its score.
#define biased(score, bias) mix((score) + (bias), bias, isinf(bias))

struct Step {
    uint first; // key; at least work.end after the last step
    bool plain; // every bias is 0
};

// Only reading a mask or a pattern tells which steps it hides. So the group surveys 32 steps at a
// time, with a bit for each: in x if some key is seen, and in y if some bias is not 0.
const bool SURVEYS = mask_type != TRD_NONE || sparse != 0;
const uint SURVEY_KEYS = 32 * TILE_K;

shared uint survey_bits[2];
uvec2 survey;
uint surveyed = 1; // the first of its keys, once there is one

void run_survey(uint origin)
{
    barrier(); // the last survey has been read
    if (thread_index() < 2)
        survey_bits[thread_index()] = 0;
    barrier();
    uint apart = sparse == 0 && p.mask.rows.head_stride == 0 ? p.batch.heads_per_kv : 1; // rows
    uint rows = ceil_div(work.rows - 1, apart) + 1;
    uint begin = (max(work.begin, origin) - origin) / TILE_K / 4 * 4;
    uint end = ceil_div(min(work.end - origin, SURVEY_KEYS), TILE_K);
    uvec2 found = uvec2(0);
    for (uint i = thread_index(); i < rows * TILE_K / 4; i += THREADS) {
        Query query = query_at(i / (TILE_K / 4) * apart);
        for (uint first = begin; first < end; first += 4) {
            [[unroll]] for (uint j = 0; j < 4; j++) {
                vec4 bias = bias_of(query, origin + (first + j) * TILE_K + i % (TILE_K / 4) * 4);
                found |= uvec2(bias != vec4(-INFINITY), bias != vec4(0)) << first + j;
            }
        }
    }
    [[unroll]] for (uint i = 0; i < 2; i++)
        atomicOr(survey_bits[i], found[i], gl_ScopeWorkgroup, 0, 0);
    barrier(); // the survey is complete
    survey = uvec2(survey_bits[0], survey_bits[1]);
    surveyed = origin;
}

// Every row sees the keys from x up to y.
uvec2 common_keys;

// The first step from the key `first` on in which some row sees a key. All threads call it together.
Step step_from(uint first)
{
    while (SURVEYS && first < work.end) {
        uint origin = first / SURVEY_KEYS * SURVEY_KEYS;
        if (origin != surveyed)
            run_survey(origin);
        uint ahead = survey.x & ~0u << (first - origin) / TILE_K;
        if (ahead != 0)
            return Step(origin + findLSB(ahead) * TILE_K, (survey.y >> findLSB(ahead) & 1) == 0);
        first = origin + SURVEY_KEYS;
    }
    return Step(first, first >= common_keys.x && first + TILE_K <= common_keys.y);
}

Step first_step()
{
    Query last = query_at(work.rows - 1), first = query_at(0);
    common_keys = uvec2(last.begin, p.slopes != 0 ? 0 : first.begin + first.count);
    return step_from(work.begin < work.end ? work.begin / TILE_K * TILE_K : work.end);
}

#define step_after(step) step_from((step).first + TILE_K)
