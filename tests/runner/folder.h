// A temporary folder for a test's files, and the assertions that the runner's tests share.
#ifndef TRD_TESTS_RUNNER_FOLDER_H
#define TRD_TESTS_RUNNER_FOLDER_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "treadle/status.h"

// cmocka fixtures that make `*state` the path of a new folder, and remove it with all it holds.
int folder_create(void **state);
int folder_remove(void **state);

#define FOLDER_TEST(test) cmocka_unit_test_setup_teardown(test, folder_create, folder_remove)

// `name` may lie in a subfolder. Each ' in the text is written as ", to keep JSON readable in C.
void write_json(const char *folder, const char *name, const char *text);

// `header` is quoted in the same way. With `data` NULL, the data is zeros.
void write_safetensors(const char *folder, const char *name, const char *header, const void *data,
                       size_t size);

void write_bytes(const char *folder, const char *name, const void *data, size_t size);

// These expect a `trd_error error` in scope.
#define ASSERT_OK(call) check_status(call, TRD_OK, &error, "", __FILE__, __LINE__)
#define ASSERT_FAILS(call, status, words)                                                          \
    check_status(call, status, &error, words, __FILE__, __LINE__)

void check_status(trd_status got, trd_status wanted, const trd_error *error, const char *words,
                  const char *file, int line);

#endif
