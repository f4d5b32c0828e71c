// MTLDevice and MTLBuffer.
#include <sys/mman.h>

#include "common/numbers.h"
#include "objects.h"

enum { PAGE = 4096, MODE_SHARED = 0, MODE_PRIVATE = 2, MODE_SHIFT = 4 };
static const size_t GIB = (size_t)1 << 30;

static buffer *buffers; // all that are alive

static size_t allocated_size(const buffer *self, SEL)
{
    return (size_t)trd_round_up((int64_t)self->length, PAGE);
}

// The bytes end with the last page, where a page that nothing may touch follows.
static char *start_in(const buffer *self, char *pages)
{
    return pages + (allocated_size(self, NULL) - self->length) / 16 * 16;
}

static void *new_buffer(void *self, SEL, size_t length, size_t options)
{
    size_t mode = options >> MODE_SHIFT;
    REQUIRE(self && options == mode << MODE_SHIFT && (mode == MODE_SHARED || mode == MODE_PRIVATE),
            "the buffer options %zu are unknown", options);
    if (length == 0)
        return NULL;
    buffer *made = create(&buffer_class);
    made->length = length;
    made->mode = mode;
    size_t size = allocated_size(made, NULL);
    made->host_pages =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    made->gpu_pages = mmap(NULL, size + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(mremap(made->host_pages, 0, size, MREMAP_MAYMOVE | MREMAP_FIXED, made->gpu_pages) !=
                MAP_FAILED,
            "cannot map %zu bytes twice", size);
    made->access = PROT_READ | PROT_WRITE;
    pthread_mutex_lock(&gpu_lock);
    made->next = buffers;
    buffers = made;
    pthread_mutex_unlock(&gpu_lock);
    return made;
}

static void destroy_buffer(void *dying)
{
    buffer *self = dying, **link = &buffers;
    pthread_mutex_lock(&gpu_lock);
    while (*link != self)
        link = &(*link)->next;
    *link = self->next;
    pthread_mutex_unlock(&gpu_lock);
    munmap(self->host_pages, allocated_size(self, NULL));
    munmap(self->gpu_pages, allocated_size(self, NULL) + PAGE);
}

void make_resident(void)
{
    for (buffer *each = buffers; each; each = each->next) {
        if (each->access != each->wanted)
            mprotect(each->gpu_pages, allocated_size(each, NULL), each->wanted);
        each->access = each->wanted;
        each->wanted = PROT_NONE;
    }
}

static size_t length(const buffer *self, SEL)
{
    return self->length;
}

static size_t storage_mode(const buffer *self, SEL)
{
    return self->mode;
}

static void *contents(const buffer *self, SEL)
{
    REQUIRE(self->mode == MODE_SHARED, "a private buffer has no contents");
    return start_in(self, self->host_pages);
}

static uint64_t gpu_address(const buffer *self, SEL)
{
    return (uintptr_t)start_in(self, self->gpu_pages);
}

static const method buffer_methods[] = {
    METHOD("length", length),          METHOD("allocatedSize", allocated_size),
    METHOD("contents", contents),      METHOD("storageMode", storage_mode),
    METHOD("gpuAddress", gpu_address), {0},
};
const objc_class buffer_class = {"MTLBuffer", sizeof(buffer), buffer_methods, destroy_buffer};

static void *name(void)
{
    return string_of("Simulated Apple GPU");
}

static bool supports(void *self, SEL, long family)
{
    return self &&
           ((family >= 1001 && family <= 1007) || (family == 5001 && !stand_in.before_metal_3));
}

static uint64_t working_set(void)
{
    return 2 * GIB;
}

static size_t max_buffer(void)
{
    return GIB;
}

static size_t max_shared(void)
{
    return SHARED_BYTES;
}

void *the_device(void)
{
    static const method methods[] = {
        METHOD("name", name),
        METHOD("supportsFamily:", supports),
        METHOD("recommendedMaxWorkingSetSize", working_set),
        METHOD("maxBufferLength", max_buffer),
        METHOD("maxThreadgroupMemoryLength", max_shared),
        METHOD("newCommandQueue", new_queue),
        METHOD("newBufferWithLength:options:", new_buffer),
        METHOD("newLibraryWithSource:options:error:", new_library),
        METHOD("newComputePipelineStateWithDescriptor:options:reflection:error:", new_pipeline),
        {0},
    };
    static const objc_class device_class = {"MTLDevice", .methods = methods};
    static object device = {&device_class, 1};
    return &device;
}

static size_t one(void)
{
    return 1;
}

void *MTLCopyAllDevices(void)
{
    static const method methods[] = {
        METHOD("count", one), METHOD("objectAtIndex:", the_device), {0}};
    static const objc_class array_class = {"NSArray", sizeof(object), .methods = methods};
    return create(&array_class);
}
