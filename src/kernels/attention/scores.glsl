// From products of queries and keys to scores.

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

#define weight_of(score, top) exp2(below(score, top) * LOG2_E)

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
    query.slope = p.slopes != 0 ? intBitsToFloat(trd_int_at(p.slopes, head_of(row), 0)) : 0;
    return query;
}

// With `whole`, the four entries exist and lie side by side.
vec4 mask_quad(uint64_t row, uint key, bool whole)
{
    if (mask_type == TRD_NONE)
        return vec4(0);
    uvec4 keys = min(key + uvec4(0, 1, 2, 3), p.mask.keys - 1), flags;
    vec4 quad;
    if (whole && mask_type == TRD_BOOL)
        flags = uvec4(Word(row + key).bits) & uvec4(0xFFu, 0xFF00u, 0xFF0000u, 0xFF000000u);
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

#define mask_is_whole(key) (p.mask_quads != 0 && (key) + 4 <= p.mask.keys)

bool pattern_shows(Query query, uint key)
{
    uint page_start = key >> p.paging.page_shift << p.paging.page_shift;
    return sparse == 0 || trd_pattern_sees(p.pattern, query.offset, query.position, page_start);
}

// For the four keys from `key` on, which is a multiple of 4. It is -inf for a hidden one.
vec4 bias_of(Query query, uint key)
{
    uvec4 keys = key + uvec4(0, 1, 2, 3);
    vec4 bias = -query.slope * abs(vec4(query.position - ivec4(keys)));
    if (mask_type != TRD_NONE)
        bias += mask_quad(query.mask, key, mask_is_whole(key));
    uint count = pattern_shows(query, key) ? query.count : 0;
    return mix(vec4(-INFINITY), bias, lessThan(keys - query.begin, uvec4(count)));
}

// A hidden key stays hidden whatever its score.
#define biased(score, bias) mix((score) + (bias), bias, isinf(bias))
