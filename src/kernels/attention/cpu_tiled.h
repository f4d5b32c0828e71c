// What cpu_tiled.c shares with the code that does its two products.
#ifndef TRD_KERNELS_ATTENTION_CPU_TILED_H
#define TRD_KERNELS_ATTENTION_CPU_TILED_H

#include "kernels/attention/cpu.h"
#include "kernels/simd/panel.h"

// The running state of a panel of rows.
typedef struct trd_row_panel {
    trd_span rows;
    // A row sees the keys from its `begin` up to its `end`. Both rise with the rows.
    int32_t begin[TRD_CPU_PANEL], end[TRD_CPU_PANEL];
    float top[TRD_CPU_PANEL];   // the largest score so far
    float total[TRD_CPU_PANEL]; // of the weights, which are exp(score - top)
    float *queries;
    float *sums; // of the values by their weights
    trd_columns results;
    uint64_t result_addresses[TRD_CPU_PANEL];
} trd_row_panel;

// The panels of rows that are multiplied at once, and the keys that they may see.
typedef struct trd_row_strip {
    trd_row_panel *panels;
    int count;
    trd_span keys; // the first of a block
} trd_row_strip;

// Keys and values are copied here. In place, their strides would crowd them into few cache sets.
typedef struct trd_tiled_space {
    float scores[TRD_STRIP_PANELS][TRD_TILED_KEYS * TRD_CPU_PANEL];
    float bias[TRD_STRIP_PANELS][TRD_TILED_KEYS * TRD_CPU_PANEL];
    float keys[TRD_TILED_KEYS * TRD_HEAD_STRIDE], values[TRD_TILED_KEYS * TRD_HEAD_STRIDE];
    float panels[2 * TRD_TILED_ROWS * TRD_MAX_HEAD_WIDTH];
} trd_tiled_space;

// A way to multiply. It may change the form of the queries, keys, values and weights.
typedef struct trd_tiled_products {
    void (*prepare_queries)(const trd_task *t, float *panel);
    void (*read_heads)(const trd_task *t, trd_span block, trd_tiled_space *w);
    void (*find_scores)(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w); // scaled
    void (*add_values)(const trd_task *t, const trd_row_strip *s, trd_tiled_space *w);
} trd_tiled_products;

void TRD_AT_LEVEL(trd_attend_panels)(const trd_group *group, const trd_tiled_products *products);
#define trd_attend_panels TRD_AT_LEVEL(trd_attend_panels)

TRD_INLINE void trd_scale_columns(float *panel, int64_t rows, int column, trd_vec factors)
{
    for (int64_t i = 0; i < rows; i++) {
        float *at = panel + i * TRD_CPU_PANEL + column;
        trd_store(at, trd_load(at) * factors);
    }
}

#endif
