// The Objective-C runtime and Foundation: messages, reference counts, pools, strings and errors.
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"
#include "objects.h"

stand_in_state stand_in;

void misuse(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputs("\n", stderr);
    abort();
}

void *create(const objc_class *class)
{
    object *made = calloc(1, class->size);
    REQUIRE(made, "no memory for a %s", class->name);
    *made = (object){class, 1};
    stand_in.objects++;
    return made;
}

void *retain(void *self)
{
    if (self)
        ((object *)self)->references++;
    return self;
}

void release(void *self)
{
    object *held = self;
    if (!held || --held->references > 0)
        return;
    if (held->class->destroy)
        held->class->destroy(held);
    stand_in.objects--;
    explicit_bzero(held, held->class->size); // so that a later message is likely to be caught
    free(held);
}

void *expect(void *self, const objc_class *class)
{
    REQUIRE(self && ((object *)self)->class == class, "expected a %s", class->name);
    return self;
}

// A thread's pools are one stack, with a NULL at the bottom of each.
static _Thread_local void *pooled[256];
static _Thread_local size_t pooled_count;

void *objc_autoreleasePoolPush(void)
{
    REQUIRE(pooled_count < TRD_COUNT(pooled), "the pools are full");
    pooled[pooled_count] = NULL;
    return &pooled[pooled_count++];
}

void objc_autoreleasePoolPop(void *pool)
{
    REQUIRE((void **)pool < &pooled[pooled_count], "that pool is gone");
    while (&pooled[pooled_count] != pool)
        release(pooled[--pooled_count]);
}

void *autorelease(void *self)
{
    REQUIRE(pooled_count > 0, "an object would leak, as the thread has no pool");
    return *(void **)objc_autoreleasePoolPush() = self;
}

static const char *utf8(const string *self, SEL)
{
    return self->text;
}

static void destroy_string(void *self)
{
    free(((string *)self)->text);
}

const objc_class string_class = {"NSString", sizeof(string),
                                 (const method[]){METHOD("UTF8String", utf8), {0}}, destroy_string};

void *string_of(const char *text)
{
    string *made = create(&string_class);
    made->text = strdup(text);
    return autorelease(made);
}

static long code(const string *self, SEL)
{
    return self->code;
}

static void *description(const string *self, SEL)
{
    return string_of(self->text);
}

static const objc_class error_class = {
    "NSError", sizeof(string),
    (const method[]){METHOD("code", code), METHOD("localizedDescription", description), {0}},
    destroy_string};

void *error_of(long code, const char *format, ...)
{
    string *made = create(&error_class);
    made->code = code;
    va_list arguments;
    va_start(arguments, format);
    REQUIRE(vasprintf(&made->text, format, arguments) >= 0, "no memory for an error");
    va_end(arguments);
    return autorelease(made);
}

// A class as the receiver of messages.
typedef struct class_object {
    object object;
    const objc_class *instances;
} class_object;

static void *new_instance(const class_object *self, SEL)
{
    return create(self->instances);
}

static void *string_with(const class_object *self, SEL, const char *text)
{
    REQUIRE(self->instances == &string_class, "%s is for NSString", selector);
    return string_of(text);
}

void *objc_getClass(const char *name)
{
    static const method methods[] = {
        METHOD("new", new_instance), METHOD("stringWithUTF8String:", string_with), {0}};
    static const objc_class meta = {"class", .methods = methods};
    static class_object known[] = {{{&meta, 1}, &string_class},
                                   {{&meta, 1}, &options_class},
                                   {{&meta, 1}, &constants_class},
                                   {{&meta, 1}, &descriptor_class}};
    for (size_t i = 0; i < TRD_COUNT(known); i++)
        if (strcmp(known[i].instances->name, name) == 0)
            return &known[i];
    misuse("there is no class %s", name);
}

const char *sel_registerName(const char *name)
{
    return name; // the driver's are literals
}

static void *nothing(void)
{
    return NULL;
}

static bool refuses(const char *selector)
{
    static const char *const requests[] = {
        "newCommandQueue",    "newBuffer",     "newLibrary",           "newFunction",
        "newComputePipeline", "commandBuffer", "computeCommandEncoder"};
    for (size_t i = 0; i < TRD_COUNT(requests); i++)
        if (strncmp(selector, requests[i], strlen(requests[i])) == 0)
            return stand_in.refusal-- == 1;
    return false;
}

__attribute__((used, visibility("hidden"))) void (*find_method(const object *self,
                                                               const char *selector))(void)
{
    static const method common[] = {METHOD("retain", retain),
                                    METHOD("release", release),
                                    METHOD("autorelease", autorelease),
                                    {0}};
    if (!self || refuses(selector))
        return (void (*)(void))nothing;
    REQUIRE(self->references > 0, "%s was sent to an object that is gone", selector);
    const method *lists[] = {self->class->methods, common};
    for (size_t i = 0; i < TRD_COUNT(lists); i++)
        for (const method *known = lists[i]; known && known->selector; known++)
            if (strcmp(known->selector, selector) == 0)
                return known->function;
    misuse("a %s does not understand %s", self->class->name, selector);
}

// Like the real one, this jumps to the method with the caller's arguments in place. No method here
// takes a floating-point one.
__asm__(".text; .globl objc_msgSend; .type objc_msgSend, @function; objc_msgSend:"
        "push %rdi; push %rsi; push %rdx; push %rcx; push %r8; push %r9; push %rax;"
        "call find_method; mov %rax, %r11;"
        "pop %rax; pop %r9; pop %r8; pop %rcx; pop %rdx; pop %rsi; pop %rdi;"
        "jmp *%r11");
