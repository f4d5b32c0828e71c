// Rotary position embedding, alone and after a norm.
#include <math.h>
#include <string.h>

#include "reference/reference.h"

// Turns one head in place.
static void rotate(const trd_rope_desc *desc, trd_reference_angles angles, double magnitude,
                   int64_t token, double *head)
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
            double angle = angles.frequencies
                               ? 2 * M_PI * fmod(position * ldexp(angles.frequencies[i], -64), 1)
                               : position * frequency;
            c = cos(angle);
            s = sin(angle);
        }
        int64_t first = desc->pairs == TRD_ROPE_HALVES ? i : 2 * i;
        int64_t second = desc->pairs == TRD_ROPE_HALVES ? i + pairs : 2 * i + 1;
        double a = head[first], b = head[second];
        head[first] = magnitude * (a * c - b * s);
        head[second] = magnitude * (a * s + b * c);
    }
}

static void rotate_all(const trd_rope_desc *desc, trd_reference_angles angles, double magnitude,
                       int64_t heads, double *x)
{
    for (int64_t token = 0; token < desc->x.shape[0]; token++)
        for (int64_t head = 0; head < heads; head++)
            rotate(desc, angles, magnitude, token, x + (token * heads + head) * desc->x.shape[2]);
}

void trd_reference_rope(const trd_rope_desc *desc, const double *x, trd_reference_angles angles,
                        double *out)
{
    memcpy(out, x, (size_t)(trd_reference_rows(&desc->x) * desc->x.shape[2]) * sizeof *x);
    rotate_all(desc, angles, 1, desc->x.shape[1], out);
}

// `x` has the shape of `heads`.
static void norm_and_rotate(const trd_qk_norm_rope_desc *desc, const trd_tensor *heads,
                            const double *x, const double *weight, trd_reference_angles angles,
                            double *out)
{
    trd_norm_desc norm = {.x = *heads, .norm = TRD_NORM_RMS, .epsilon = desc->epsilon};
    if (weight)
        trd_reference_norm(&norm, x, weight, NULL, out);
    else
        memcpy(out, x, (size_t)(trd_reference_rows(heads) * heads->shape[2]) * sizeof *x);
    rotate_all(&desc->rope, angles, desc->magnitude, heads->shape[1], out);
}

void trd_reference_qk_norm_rope(const trd_qk_norm_rope_desc *desc, const double *q, const double *k,
                                const double *q_weight, const double *k_weight,
                                trd_reference_angles angles, double *q_out, double *k_out)
{
    norm_and_rotate(desc, &desc->rope.x, q, q_weight, angles, q_out);
    norm_and_rotate(desc, &desc->k, k, k_weight, angles, k_out);
}
