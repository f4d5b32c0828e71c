// Merging partial results of attention: each part weighs as a key whose score is its lse.
#include "reference/attend.h"
#include "reference/reference.h"

void trd_reference_merge(const trd_merge_desc *desc, const double *parts, const double *part_lse,
                         double *out, double *lse)
{
    int64_t rows = trd_reference_rows(&desc->out), width = trd_reference_width(&desc->out);
    for (int64_t row = 0; row < rows; row++) {
        trd_mean mean = trd_mean_start(out + row * width, width);
        for (int64_t part = 0; part < desc->parts.shape[0]; part++)
            trd_mean_add(&mean, part_lse[part * rows + row], parts + (part * rows + row) * width);
        if (lse)
            lse[row] = trd_mean_lse(&mean);
    }
}
