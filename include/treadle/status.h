// Status codes and error messages.
//
//     trd_error error;
//     if (trd_device_open(NULL, &device, &error) != TRD_OK)
//         fprintf(stderr, "%s\n", error.message);
//
// Every call that can fail returns a status and takes a last argument, which may be NULL, for the
// message. A call that fails sets the handle it would have made to NULL. The library never prints,
// exits or aborts. The functions in this header may be called from any thread.
#ifndef TREADLE_STATUS_H
#define TREADLE_STATUS_H

#if defined(__GNUC__)
#define TRD_API __attribute__((visibility("default")))
#define TRD_PRINTF(string, first) __attribute__((format(printf, string, first)))
#else
#define TRD_API
#define TRD_PRINTF(string, first)
#endif

#define TRD_VERSION "0.1.0"

#ifdef __cplusplus
extern "C" {
#endif

// Later releases may add codes: treat any that you do not know as a failure.
typedef enum trd_status {
    TRD_OK = 0,
    TRD_INVALID = 1,       // the arguments are wrong on every device
    TRD_UNSUPPORTED = 2,   // the request makes sense, but this device or build cannot serve it
    TRD_OUT_OF_MEMORY = 3, // of the host or of the device
    TRD_DEVICE_LOST = 4,   // the device failed; all that is left to do with it is to close it
    TRD_BAD_FILE = 5,      // a file was read, and its content is wrong
    TRD_IO = 6,            // a file could not be read or written
} trd_status;

// Written only by a call that fails.
typedef struct trd_error {
    trd_status status;
    char message[1020]; // one line that names the cause and the values
} trd_error;

// The version of the library in use, which may be newer than the TRD_VERSION compiled against.
TRD_API const char *trd_version(void);

// A few words for a status, such as "out of memory".
TRD_API const char *trd_status_name(trd_status status);

// Fills in `error` unless it is NULL. The arguments may point into its old message.
TRD_API void trd_error_set(trd_error *error, trd_status status, const char *format, ...)
    TRD_PRINTF(3, 4);

#ifdef __cplusplus
}
#endif
#endif
