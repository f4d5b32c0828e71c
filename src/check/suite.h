// A suite: the cases of one operator. Each file in check/cases defines one from tables of specs,
// which are rows in a struct of its own.
//
// On a GPU, each new combination of variant, types and options compiles a pipeline. So a case
// should try several awkward things at once, and a quick one should earn its place.
#ifndef TRD_CHECK_SUITE_H
#define TRD_CHECK_SUITE_H

#include "check/case.h"
#include "kernels/operators.h"
#include "treadle/check.h"

typedef struct trd_specs {
    const void *rows;
    size_t count, row_size;
} trd_specs;

#define TRD_SPECS(table)                                                                           \
    {                                                                                              \
        table, TRD_COUNT(table), sizeof(table)[0]                                                  \
    }

typedef struct trd_suite {
    uint32_t kind;
    size_t desc_size;
    trd_specs quick; // between them, these must reach every variant
    trd_specs full;
    trd_specs large; // for the full check of a GPU with gigabytes to spare
    // Both fill in a case whose descriptor holds the defaults. False if memory ran out.
    bool (*build)(trd_case *c, const void *spec);
    bool (*build_random)(trd_case *c);
    // Optional: more specs from another file, with only its tables set.
    const struct trd_suite *more;
} trd_suite;

#define TRD_DECLARE_SUITE(name) extern const trd_suite trd_##name##_suite;
TRD_OPERATORS(TRD_DECLARE_SUITE)

// Runs a suite on the variants that `desc` selects and visits their reports, as those of `op`.
trd_status trd_suite_run(trd_device *device, const trd_suite *suite, const char *op,
                         const trd_check_desc *desc, trd_check_visitor *visit, void *context,
                         trd_error *error);

// The name of the library's own choice (index 0) or of a variant, if `desc` selects it, else "".
// NULL past the last.
const char *trd_suite_variant(const trd_device *device, uint32_t kind, const trd_check_desc *desc,
                              size_t index, const char **missing);

#endif
