// From source to a pipeline. The build has compiled each kernel once, with its constants as
// variables, so this only finds the kernel whose source it is given and collects their values.
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"
#include "objects.h"

enum { LANGUAGE_3_0 = 196608, TYPE_UINT = 33, COMPILE_FAILURE = 3 };

pthread_mutex_t gpu_lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static kernel *kernels;

void add_kernel(kernel *added)
{
    added->next = kernels;
    kernels = added;
}

typedef struct options {
    object object;
    bool exact_math;
    size_t language;
} options;

static void set_fast_math(options *self, SEL, bool enabled)
{
    self->exact_math = !enabled;
}

static void set_language(options *self, SEL, size_t language)
{
    self->language = language;
}

static const method options_methods[] = {
    METHOD("setFastMathEnabled:", set_fast_math), METHOD("setLanguageVersion:", set_language), {0}};
const objc_class options_class = {"MTLCompileOptions", sizeof(options), .methods = options_methods};

// All the rest are pipelines in the making, and each hands what it knows to the next.
static pipeline *copy_as(const objc_class *class, const pipeline *from)
{
    pipeline *made = create(class);
    made->kernel = from->kernel;
    made->constants = from->constants;
    return made;
}

static void give(constant_set *set, size_t id, uint32_t value)
{
    REQUIRE(id < CONSTANT_IDS, "there is no constant %zu", id);
    set->values[id] = value;
    set->given |= 1U << id;
}

static void set_constant(pipeline *self, SEL, const uint32_t *value, size_t type, size_t id)
{
    REQUIRE(type == TYPE_UINT, "constant %zu is a uint, and was given type %zu", id, type);
    give(&self->constants.functions, id, *value);
}

static const method constants_methods[] = {METHOD("setConstantValue:type:atIndex:", set_constant),
                                           {0}};
const objc_class constants_class = {"MTLFunctionConstantValues", sizeof(pipeline),
                                    .methods = constants_methods};
static const objc_class function_class = {"MTLFunction", .size = sizeof(pipeline)};

static void *new_function(const pipeline *self, SEL, void *name, void *values, void **error)
{
    const char *text = ((string *)expect(name, &string_class))->text;
    if (strcmp(text, "main0") != 0) {
        *error = error_of(COMPILE_FAILURE, "there is no function %s", text);
        return NULL;
    }
    pipeline *made = copy_as(&function_class, self);
    made->constants.functions = ((pipeline *)expect(values, &constants_class))->constants.functions;
    return made;
}

static const method library_methods[] = {
    METHOD("newFunctionWithName:constantValues:error:", new_function), {0}};
static const objc_class library_class = {"MTLLibrary", sizeof(pipeline),
                                         .methods = library_methods};

// Returns what follows them.
static const char *read_macros(const char *source, constant_set *macros)
{
    static const char start[] = "#define SPIRV_CROSS_CONSTANT_ID_";
    for (char *end; strncmp(source, start, sizeof start - 1) == 0; source = end + 2) {
        size_t id = strtoul(source + sizeof start - 1, &end, 10);
        give(macros, id, (uint32_t)strtoul(end, &end, 10));
        REQUIRE(strncmp(end, "u\n", 2) == 0, "the macro for constant %zu is no uint", id);
    }
    return source;
}

void *new_library(void *self, SEL, void *source, void *wishes, void **error)
{
    const options *given = expect(wishes, &options_class);
    pipeline found = {.kernel = kernels};
    const char *text =
        read_macros(((string *)expect(source, &string_class))->text, &found.constants.macros);
    while (found.kernel && strcmp(found.kernel->source, text) != 0)
        found.kernel = found.kernel->next;
    if (!found.kernel)
        *error = error_of(COMPILE_FAILURE, "the source is none that the build made");
    else if (given->language != LANGUAGE_3_0)
        *error = error_of(COMPILE_FAILURE, "the source is in Metal 3.0");
    else if (!given->exact_math)
        *error = error_of(COMPILE_FAILURE, "fast math would lose infinities and NaN");
    else
        return copy_as(&library_class, &found);
    return NULL;
}

static void set_function(pipeline *self, SEL, void *function)
{
    const pipeline *given = expect(function, &function_class);
    self->kernel = given->kernel;
    self->constants = given->constants;
}

static void set_max_threads(pipeline *self, SEL, size_t threads)
{
    self->max_threads = threads;
}

static const method descriptor_methods[] = {
    METHOD("setComputeFunction:", set_function),
    METHOD("setMaxTotalThreadsPerThreadgroup:", set_max_threads),
    {0}};
const objc_class descriptor_class = {"MTLComputePipelineDescriptor", sizeof(pipeline),
                                     .methods = descriptor_methods};

static size_t max_threads(const pipeline *self, SEL)
{
    return self->max_threads;
}

static size_t simd_width(void)
{
    return SIMD_WIDTH;
}

static const method pipeline_methods[] = {METHOD("maxTotalThreadsPerThreadgroup", max_threads),
                                          METHOD("threadExecutionWidth", simd_width),
                                          {0}};
const objc_class pipeline_class = {"MTLComputePipelineState", sizeof(pipeline),
                                   .methods = pipeline_methods};

void *new_pipeline(void *self, SEL, void *descriptor, size_t wishes, void **reflection,
                   void **error)
{
    const pipeline *given = expect(descriptor, &descriptor_class);
    REQUIRE(given->kernel && wishes == 0 && !reflection, "a pipeline takes just a function");
    pthread_mutex_lock(&gpu_lock);
    size_t shared = given->kernel->specialize(&given->constants), threads = given->max_threads;
    pthread_mutex_unlock(&gpu_lock);
    if (shared > SHARED_BYTES || threads > MAX_THREADS) {
        *error = error_of(COMPILE_FAILURE, "%zu threads with %zu bytes of threadgroup memory",
                          threads, shared);
        return NULL;
    }
    pipeline *made = copy_as(&pipeline_class, given);
    made->max_threads = threads ? threads : SIMD_WIDTH; // as if registers were scarce
    return made;
}
