// MTLCommandQueue, MTLCommandBuffer and MTLComputeCommandEncoder.
#include <sys/mman.h>

#include "common/array.h"
#include "common/clock.h"
#include "objects.h"

enum { USAGE_READ = 1, USAGE_WRITE = 2, CONCURRENT = 1, SCOPE_BUFFERS = 1 };
enum { NOT_ENQUEUED = 0, COMMITTED = 2, COMPLETED = 4, FAILED = 5 };
enum { ERROR_INTERNAL = 1, MOST_UNDER_WAY = 64, MOST_BYTES = 128 };

typedef struct size {
    size_t width, height, depth;
} size;

typedef struct dispatch {
    _Alignas(16) unsigned char bytes[MOST_BYTES];
    size_t length, binding;
    pipeline *pipeline;
    size groups, threads;
    bool after_barrier;
} dispatch;

typedef struct use {
    buffer *buffer;
    size_t usage;
} use;

// A command buffer, which here takes one encoder.
typedef struct commands {
    object object;
    TRD_ARRAY(dispatch) dispatches;
    TRD_ARRAY(use) uses;
    bool had_encoder, encoding;
    size_t status;
    void *error;
    double start, end;
    struct commands *next;
} commands;

typedef struct encoder {
    object object;
    commands *commands;
    bool concurrent;
    dispatch next;
} encoder;

static commands *waiting; // committed and not yet run, the oldest first

static commands *target_of(const encoder *self, const char *selector)
{
    REQUIRE(self->commands->encoding, "%s came after endEncoding", selector);
    return self->commands;
}

static void use_resources(encoder *self, SEL, void *const *resources, size_t count, size_t usage)
{
    commands *target = target_of(self, selector);
    REQUIRE(usage && usage <= (USAGE_READ | USAGE_WRITE), "the usage %zu is unknown", usage);
    for (size_t i = 0; i < count; i++)
        REQUIRE(TRD_PUSH(target->uses, (use){retain(expect(resources[i], &buffer_class)), usage}),
                "no memory");
}

static void set_pipeline(encoder *self, SEL, void *state)
{
    self->next.pipeline = expect(state, &pipeline_class);
}

static void set_bytes(encoder *self, SEL, const void *bytes, size_t length, size_t index)
{
    REQUIRE(length <= MOST_BYTES, "the stand-in takes at most %d bytes", MOST_BYTES);
    memcpy(self->next.bytes, bytes, length);
    self->next.length = length;
    self->next.binding = index;
}

static void add_dispatch(encoder *self, SEL, size groups, size threads)
{
    commands *target = target_of(self, selector);
    retain(expect(self->next.pipeline, &pipeline_class));
    self->next.groups = groups;
    self->next.threads = threads;
    self->next.after_barrier |= !self->concurrent;
    REQUIRE(TRD_PUSH(target->dispatches, self->next), "no memory");
    self->next.after_barrier = false;
}

static void add_barrier(encoder *self, SEL, size_t scope)
{
    self->next.after_barrier |= (scope & SCOPE_BUFFERS) != 0;
}

static void end_encoding(encoder *self, SEL)
{
    target_of(self, selector)->encoding = false;
}

static void destroy_encoder(void *dying)
{
    encoder *self = dying;
    REQUIRE(!self->commands->encoding, "an encoder was released without endEncoding");
    release(self->commands);
}

static void *new_encoder(commands *self, SEL, size_t type)
{
    static const method methods[] = {
        METHOD("useResources:count:usage:", use_resources),
        METHOD("setComputePipelineState:", set_pipeline),
        METHOD("setBytes:length:atIndex:", set_bytes),
        METHOD("dispatchThreadgroups:threadsPerThreadgroup:", add_dispatch),
        METHOD("memoryBarrierWithScope:", add_barrier),
        METHOD("endEncoding", end_encoding),
        {0},
    };
    static const objc_class class = {"MTLComputeCommandEncoder", sizeof(encoder), methods,
                                     destroy_encoder};
    REQUIRE(!self->had_encoder && type <= CONCURRENT, "no further encoder, of type %zu", type);
    self->had_encoder = self->encoding = true;
    encoder *made = create(&class);
    made->commands = retain(self);
    made->concurrent = type == CONCURRENT;
    return autorelease(made);
}

static const char *run_one(const dispatch *one)
{
    const kernel *code = one->pipeline->kernel;
    if (one->binding != code->binding || one->length < code->push_size)
        return "the kernel's argument is not bound, or too short";
    if (one->groups.height * one->groups.depth * one->threads.height * one->threads.depth != 1 ||
        one->groups.width == 0 || one->threads.width == 0 || one->threads.width % SIMD_WIDTH)
        return "the grid is not a row of groups, each a row of whole SIMD groups";
    if (one->threads.width > one->pipeline->max_threads)
        return "the group has more threads than the pipeline allows";
    return run_dispatch(one->pipeline, one->bytes, one->groups.width, one->threads.width);
}

static const char *run_all(const commands *self)
{
    for (const use *each = self->uses.items; each < self->uses.items + self->uses.count; each++)
        each->buffer->wanted |= PROT_READ | (each->usage & USAGE_WRITE ? PROT_WRITE : 0);
    make_resident();
    const dispatch *all = self->dispatches.items;
    const char *wrong = NULL;
    for (size_t first = 0, end = 1; end <= self->dispatches.count; end++) {
        if (end < self->dispatches.count && !all[end].after_barrier)
            continue;
        for (size_t i = end; i > first && !wrong; i--)
            wrong = run_one(&all[i - 1]);
        first = end;
    }
    return wrong;
}

static void run_oldest(void)
{
    commands *oldest = waiting;
    waiting = oldest->next;
    long code = stand_in.next_error;
    stand_in.next_error = 0;
    oldest->start = trd_now();
    const char *wrong = code ? "the test asked for it" : run_all(oldest);
    oldest->end = trd_now();
    oldest->status = wrong ? FAILED : COMPLETED;
    if (wrong)
        oldest->error = retain(error_of(code ? code : ERROR_INTERNAL, "%s", wrong));
    release(oldest);
}

static void commit(commands *self, SEL)
{
    REQUIRE(self->status == NOT_ENQUEUED && !self->encoding, "committed twice, or while encoding");
    pthread_mutex_lock(&gpu_lock);
    self->status = COMMITTED;
    commands **link = &waiting;
    size_t ahead = 0;
    for (; *link; ahead++)
        link = &(*link)->next;
    *link = retain(self);
    stand_in.commits++;
    if (ahead >= MOST_UNDER_WAY)
        run_oldest();
    pthread_mutex_unlock(&gpu_lock);
}

static void wait_for(const commands *self, SEL)
{
    REQUIRE(self->status != NOT_ENQUEUED, "waiting for what is not committed would never end");
    pthread_mutex_lock(&gpu_lock);
    while (self->status == COMMITTED)
        run_oldest();
    pthread_mutex_unlock(&gpu_lock);
}

static size_t status(const commands *self, SEL)
{
    return self->status;
}

static void *error(const commands *self, SEL)
{
    return self->error;
}

static double start_time(const commands *self, SEL)
{
    return self->start;
}

static double end_time(const commands *self, SEL)
{
    return self->end;
}

static void destroy_commands(void *dying)
{
    commands *self = dying;
    for (size_t i = 0; i < self->dispatches.count; i++)
        release(self->dispatches.items[i].pipeline);
    for (size_t i = 0; i < self->uses.count; i++)
        release(self->uses.items[i].buffer);
    free(self->dispatches.items);
    free(self->uses.items);
    release(self->error);
}

static void *new_commands(void)
{
    static const method methods[] = {
        METHOD("computeCommandEncoderWithDispatchType:", new_encoder),
        METHOD("commit", commit),
        METHOD("waitUntilCompleted", wait_for),
        METHOD("status", status),
        METHOD("error", error),
        METHOD("GPUStartTime", start_time),
        METHOD("GPUEndTime", end_time),
        {0},
    };
    static const objc_class class = {"MTLCommandBuffer", sizeof(commands), methods,
                                     destroy_commands};
    return autorelease(create(&class));
}

void *new_queue(void *self, SEL)
{
    static const method methods[] = {
        METHOD("commandBuffer", new_commands), METHOD("device", the_device), {0}};
    static const objc_class class = {"MTLCommandQueue", sizeof(object), .methods = methods};
    return create(&class);
}
