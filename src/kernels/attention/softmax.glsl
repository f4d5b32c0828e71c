// The running softmax of the kernels for a few queries, in which a team takes each row.
const uint LANES = THREADS / TILE_M;
#include "kernels/glsl/teams.glsl"

const uint STEP_QUADS = TILE_K / 4, MY_QUADS = (STEP_QUADS + LANES - 1) / LANES; // side by side
#define my_quad(i) (lane_index() * MY_QUADS + (i))
#define has_quads() (STEP_QUADS % LANES == 0 || lane_index() < STEP_QUADS)

Query query; // the team's
float top;
float total; // the lane's share of the weights
vec4 weights[MY_QUADS];

void begin_softmax()
{
    find_common_keys();
    query = query_at(team_index());
    top = LOWEST;
    total = 0;
}

// The kernel defines this: the team's products of its query with a quad of the step's keys.
vec4 products_at(uint quad);

// Sets `weights`, and returns the factor that brings the row's earlier sums to its new top.
float weigh(Step step, float scale)
{
    float old_top = top;
    [[unroll]] for (uint i = 0; i < MY_QUADS; i++) {
        weights[i] = vec4(-INFINITY);
        if (has_quads()) {
            weights[i] = score_of(products_at(my_quad(i)), scale);
            if (has_bias(step)) {
                vec4 bias = bias_of(query, step.first + 4 * my_quad(i));
                weights[i] = biased(weights[i], bias);
            }
        }
        top = max(top, max_of(weights[i]));
    }
    top = team_max(top);

    float shrink = weight_of(old_top, top);
    total *= shrink;
    [[unroll]] for (uint i = 0; i < MY_QUADS; i++) {
        weights[i] = weight_of(weights[i], vec4(top));
        total += sum_of(weights[i]);
    }
    return shrink;
}

// Stores the totals of the team's row, and returns its result_factor.
float end_softmax(float scale)
{
    total = team_sum(total);
    if (team_index() < work.rows && lane_index() == 0)
        store_totals(team_index(), top, total);
    return result_factor(total, scale);
}
