// Judging the memory that a run left behind against the numeric contract.
#ifndef TRD_CHECK_JUDGE_H
#define TRD_CHECK_JUDGE_H

#include "check/case.h"

typedef struct trd_verdict {
    double worst;    // the largest error of a row, over its tolerance
    uint64_t digest; // of the results' bits
    char fault[300]; // empty if the run passed
} trd_verdict;

// `after` is a copy of the case's image once the operator has run on it. It is overwritten.
trd_verdict trd_judge(const trd_case *c, unsigned char *after);

#endif
