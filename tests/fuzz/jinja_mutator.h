// Mutations that leave a template well-formed, where most of libFuzzer's own would break it.
#ifndef TRD_TESTS_FUZZ_JINJA_MUTATOR_H
#define TRD_TESTS_FUZZ_JINJA_MUTATOR_H

#include "common/random.h"
#include "text/utf8.h"

// Puts in a statement, or makes a value part of a larger one. The values are in brackets, and use
// the variables `messages`, `tools`, `a` and `b`, and the namespace `ns`.
void fuzz_mutate_jinja(trd_bytes *template, trd_random *random);

#endif
