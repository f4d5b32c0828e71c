// Returning failures. Like all of src/common, this is a header alone, for every layer to use.
#ifndef TRD_COMMON_FAIL_H
#define TRD_COMMON_FAIL_H

#include "treadle/status.h"

// Sets the message and yields the status: `return TRD_FAIL(error, TRD_INVALID, "...", ...);`
#define TRD_FAIL(error, status, ...) (trd_error_set(error, status, __VA_ARGS__), (status))

#define TRD_NO_MEMORY(error) TRD_FAIL(error, TRD_OUT_OF_MEMORY, "out of host memory")

// Returns from the calling function if `call` fails.
#define TRD_TRY(call)                                                                              \
    do {                                                                                           \
        trd_status tried_ = (call);                                                                \
        if (tried_ != TRD_OK)                                                                      \
            return tried_;                                                                         \
    } while (0)

// Returns from the calling function if an argument is NULL.
#define TRD_REQUIRE(argument, error)                                                               \
    do {                                                                                           \
        if (!(argument))                                                                           \
            return TRD_FAIL(error, TRD_INVALID, "%s: %s is NULL", __func__, #argument);            \
    } while (0)

// Passes `status` on. If it is a failure, its message becomes "where: message".
static inline trd_status trd_within(const char *where, trd_status status, trd_error *error)
{
    if (status != TRD_OK && error)
        trd_error_set(error, status, "%s: %s", where, error->message);
    return status;
}

#endif
