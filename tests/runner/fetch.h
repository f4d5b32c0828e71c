// Reading one tensor of a checkpoint, with the assertions that hold for every file format.
#ifndef TRD_TESTS_RUNNER_FETCH_H
#define TRD_TESTS_RUNNER_FETCH_H

#include "formats/checkpoint.h"

typedef trd_status checkpoint_opener(const char *path, trd_checkpoint **checkpoint,
                                     trd_error *error);

typedef struct fetched {
    trd_stored stored;       // its pointers lead into a file that is closed
    unsigned char start[32]; // of the data
    int sum;                 // of all its bytes, those of scales and code books too
} fetched;

// `tensor` may be NULL.
trd_status fetch_tensor(checkpoint_opener *opener, const char *path, const char *name,
                        trd_extent extent, fetched *tensor, trd_error *error);

#endif
