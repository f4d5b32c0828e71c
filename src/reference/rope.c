// Rotary position embedding, alone and after a norm.
#include <math.h>
#include <string.h>

#include "reference/reference.h"

// Turns one head in place.
static void rotate(const trd_rope_desc *desc, trd_reference_angles angles, int64_t token,
                   double *head)
{
    int64_t pairs = (desc->rotated ? desc->rotated : desc->x.shape[2]) / 2;
    double position = angles.positions ? angles.positions[token] : (double)token;
    for (int64_t i = 0; i < pairs; i++) {
        double c, s;
        if (angles.cos) {
            int64_t row = (int64_t)fmin(fmax(position, 0), (double)desc->cos.shape[0] - 1);
            c = angles.cos[row * pairs + i];
            s = angles.sin[row * pairs + i];
        } else {
            double frequency = desc->frequency_scale * pow(desc->base, -(double)i / (double)pairs);
            c = cos(position * frequency);
            s = sin(position * frequency);
        }
        int64_t first = desc->pairs == TRD_ROPE_HALVES ? i : 2 * i;
        int64_t second = desc->pairs == TRD_ROPE_HALVES ? i + pairs : 2 * i + 1;
        double a = head[first], b = head[second];
        head[first] = a * c - b * s;
        head[second] = a * s + b * c;
    }
}

static void rotate_all(const trd_rope_desc *desc, trd_reference_angles angles, int64_t heads,
                       double *x)
{
    for (int64_t token = 0; token < desc->x.shape[0]; token++)
        for (int64_t head = 0; head < heads; head++)
            rotate(desc, angles, token, x + (token * heads + head) * desc->x.shape[2]);
}

void trd_reference_rope(const trd_rope_desc *desc, const double *x, trd_reference_angles angles,
                        double *out)
{
    memcpy(out, x, (size_t)(trd_reference_rows(&desc->x) * desc->x.shape[2]) * sizeof *x);
    rotate_all(desc, angles, desc->x.shape[1], out);
}

void trd_reference_qk_norm_rope(const trd_qk_norm_rope_desc *desc, const double *q, const double *k,
                                const double *q_weight, const double *k_weight,
                                trd_reference_angles angles, double *q_out, double *k_out)
{
    trd_norm_desc norm = {.x = desc->rope.x, .norm = TRD_NORM_RMS, .epsilon = desc->epsilon};
    trd_reference_norm(&norm, q, q_weight, NULL, q_out);
    rotate_all(&desc->rope, angles, norm.x.shape[1], q_out);

    norm.x = desc->k;
    trd_reference_norm(&norm, k, k_weight, NULL, k_out);
    rotate_all(&desc->rope, angles, norm.x.shape[1], k_out);
}
