// Checking a device: every kernel variant that it can run, against a reference in double precision.
//
//     static void print(const trd_check_report *report, void *context)
//     {
//         printf("%s %s: %u failed\n", report->op, report->variant, report->failed);
//     }
//
//     trd_check_desc desc;
//     trd_check_desc_init(&desc, sizeof desc);
//     desc.op = "matmul";
//     trd_check(device, &desc, print, NULL, &error);
//
// UNSTABLE: like treadle/experimental.h, anything here may change or go in any release.
#ifndef TREADLE_CHECK_H
#define TREADLE_CHECK_H

#include "treadle/device.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_check_desc {
    uint32_t size;
    bool quick;          // fewer and smaller cases. Default false
    const char *op;      // one operator, by its name from trd_op_at. Default NULL: all
    const char *variant; // only the variants whose name contains this. Default NULL: all
    uint64_t seed;       // of the random shapes and values. Default 0
    uint32_t limit;      // only this many cases of each operator, the first. Default 0: all
} trd_check_desc;

// How one variant of one operator did. It and its strings are valid during the visit.
typedef struct trd_check_report {
    const char *op;
    const char *variant; // "default" stands for the library's own choice, which may decline nothing
    const char *skipped; // NULL, or why the device cannot run the variant; the rest is then zero
    uint32_t passed;     // cases
    uint32_t failed;     // also 1 for a variant that declined every case
    uint32_t declined;   // cases whose types, sizes or alignment the variant does not serve
    // The largest error of any row, as a share of its tolerance: above 1 fails. It is infinite if a
    // result was NaN.
    double worst;
    // One line for each of the first few failures: the case, and what was wrong. The same `seed`
    // and `quick` make the same cases again.
    const char *const *failures;
    size_t failure_count;
} trd_check_report;

typedef void trd_check_visitor(const trd_check_report *report, void *context);

TRD_API void trd_check_desc_init(trd_check_desc *desc, size_t size);

// Visits the reports of each operator when its cases have run. `desc` may be NULL for the defaults.
//
// A wrong result is reported to the visitor, and the status is still TRD_OK. An unknown operator,
// or a `variant` that matches none, is TRD_INVALID.
TRD_API trd_status trd_check(trd_device *device, const trd_check_desc *desc,
                             trd_check_visitor *visit, void *context, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
