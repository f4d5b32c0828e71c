// What must hold for any answer.
#ifndef TRD_TESTS_FUZZ_REQUESTS_ANSWERS_H
#define TRD_TESTS_FUZZ_REQUESTS_ANSWERS_H

#include "fuzz/requests/client.h"

// It is JSON in UTF-8, or a stream of such, and its status is not the server's fault. Generated
// text keeps to the request's limit and has none of its stop strings.
void check_answer(const call *c);

#endif
