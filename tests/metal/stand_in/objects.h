// What the stand-in's parts share. Its numbers and prototypes are written apart from the driver's.
#ifndef TRD_TESTS_METAL_OBJECTS_H
#define TRD_TESTS_METAL_OBJECTS_H

#include <pthread.h>

#include "kernel.h"
#include "stand_in.h"

typedef struct method {
    const char *selector;
    void (*function)(void);
} method;

// A method's function takes its object, SEL and then its own parameters.
#define SEL const char *selector __attribute__((unused))
#define METHOD(selector, function)                                                                 \
    {                                                                                              \
        selector, (void (*)(void))(function)                                                       \
    }

typedef struct objc_class {
    const char *name;
    size_t size;
    const method *methods; // until one with no selector
    void (*destroy)(void *dying);
} objc_class;

// Every object begins with one.
typedef struct object {
    const objc_class *class;
    atomic_int references;
} object;

// Aborts with a message unless `condition` holds.
#define REQUIRE(condition, ...) ((condition) ? (void)0 : misuse(__VA_ARGS__))
_Noreturn void misuse(const char *format, ...) __attribute__((format(printf, 1, 2)));

void *create(const objc_class *class); // zeroed, with one reference
void *retain(void *self);
void release(void *self); // these three take NULL
void *autorelease(void *self);
void *expect(void *self, const objc_class *class);

// An NSString, or an NSError with its description.
typedef struct string {
    object object;
    char *text;
    long code;
} string;

extern const objc_class string_class, options_class, constants_class, descriptor_class;
void *string_of(const char *text); // autoreleased
void *error_of(long code, const char *format, ...)
    __attribute__((format(printf, 2, 3))); // likewise

typedef struct buffer {
    object object;
    size_t length, mode;
    char *host_pages, *gpu_pages;
    int access, wanted; // what the GPU's pages allow, and what the next encoder needs
    struct buffer *next;
} buffer;

extern const objc_class buffer_class;
void *the_device(void);
// Gives each buffer's GPU pages the access that is wanted, and clears that wish.
void make_resident(void);

typedef struct pipeline {
    object object;
    const kernel *kernel;
    constants constants;
    size_t max_threads;
} pipeline;

extern const objc_class pipeline_class;
void *new_library(void *self, SEL, void *source, void *options, void **error);
void *new_pipeline(void *self, SEL, void *descriptor, size_t options, void **reflection,
                   void **error);
void *new_queue(void *self, SEL);

// Held while a kernel's constants are set, since those are its globals.
extern pthread_mutex_t gpu_lock;

// Returns NULL, or what went wrong.
const char *run_dispatch(const pipeline *pipeline, const void *push, size_t groups, size_t threads);

#endif
