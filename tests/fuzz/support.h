// What the fuzzers share. Each defines the two functions that come first.
#ifndef TRD_TESTS_FUZZ_SUPPORT_H
#define TRD_TESTS_FUZZ_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "treadle/device.h"

// Runs once, before the first input: it gives the seeds, and may open what all inputs need.
void fuzz_prepare(void);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

// For fuzz_prepare. A seed is an input to start from. Words, which spaces divide, are what
// mutations may put in. A flag is a default for libFuzzer, such as "-max_len=8192".
void fuzz_seed(const void *bytes, size_t size);
void fuzz_words(const char *words);
void fuzz_flag(const char *flag);

// A temporary folder for the inputs' files. Names may have one subfolder.
const char *fuzz_folder(void);
void fuzz_write(const char *name, const void *bytes, size_t size);
void fuzz_empty_folder(void);

// The CPU, with one thread.
trd_device *fuzz_device(void);

#define FUZZ_ASSERT(condition)                                                                     \
    ((condition) ? (void)0 : fuzz_fail("%s:%d: %s is false", __FILE__, __LINE__, #condition))

_Noreturn void fuzz_fail(const char *format, ...) TRD_PRINTF(1, 2);

// Whether a call went well. If not, it must blame its input, in one line of UTF-8 that is safe to
// print. Set FUZZ_MESSAGES to see these.
bool fuzz_ok(trd_status status, const trd_error *error);

// For a call that must go well.
void fuzz_must(trd_status status, const trd_error *error);

#endif
