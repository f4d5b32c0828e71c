// Runs cases on a device and judges them, through the public API alone.
//
// A case is built once, and each variant gets a copy of its image in the case's buffer. Many cases
// are recorded into one command list, so that their pipelines compile in parallel. The list is
// submitted twice from the same memory, and the two rounds must give the same bits.
#ifndef TRD_CHECK_BATCH_H
#define TRD_CHECK_BATCH_H

#include "check/suite.h"
#include "common/array.h"

enum { TRD_FAILURES_KEPT = 8 };

// How one variant has fared.
typedef struct trd_tally {
    trd_check_report report;
    const char *forced; // NULL for the library's own choice
    char failures[TRD_FAILURES_KEPT][1800];
    trd_error declined; // the last reason given
} trd_tally;

typedef struct trd_case_batch {
    // Set these before the first case.
    trd_device *device;
    TRD_ARRAY(trd_tally) variants;
    int64_t runnable; // variants that are not skipped

    // What is recorded and has not yet run.
    trd_commands *commands;
    TRD_ARRAY(struct trd_trial *) trials;
    TRD_ARRAY(struct trd_run) runs;
    int64_t bytes;
} trd_case_batch;

// Builds a case, at random if `spec` is NULL, and records it for each variant. Its values follow
// from `seed` and `number`. A batch that is then full is run.
trd_status trd_case_batch_add(trd_case_batch *batch, const trd_suite *suite, const void *spec,
                              uint64_t seed, size_t number, trd_error *error);

// Runs what is recorded, adds the verdicts to the tallies, and leaves the batch empty.
trd_status trd_case_batch_run(trd_case_batch *batch, trd_error *error);

void trd_case_batch_release(trd_case_batch *batch);

// Visits the variant's report. To have declined every case is a failure.
void trd_tally_report(trd_tally *v, trd_check_visitor *visit, void *context);

#endif
