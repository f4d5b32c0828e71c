// The back-end boundary. A driver opens devices, holds memory, and loads and runs kernels; it knows
// no operator. Arguments are checked before they get here.
#ifndef TRD_DRIVERS_DRIVER_H
#define TRD_DRIVERS_DRIVER_H

#include "drivers/kernel.h"
#include "treadle/tensor.h"

typedef struct trd_driver trd_driver;

// What a driver tells of a device, open or not.
typedef struct trd_facts {
    char name[24];
    char description[256];
    char driver[256];
    uint64_t memory, max_buffer;
    bool is_gpu;
    int index; // among the driver's devices
    int rank;  // "auto" takes the highest; 0 is the CPU's, and a negative one is never taken
    trd_caps caps;
} trd_facts;

typedef void trd_facts_visitor(const trd_facts *facts, void *context);

// An open device.
typedef struct trd_backend {
    const trd_driver *driver;
    trd_facts facts;
    uint64_t memory_used;
    void *state; // the driver's
} trd_backend;

enum { TRD_BEST_DEVICE = -1, TRD_BEST_REAL_DEVICE = -2 };

typedef struct trd_open_request {
    int index;                // from 0, or one of the two above
    uint64_t shunned;         // a bit for each index that a driver must not take as the best
    uint32_t threads;         // 0: as many as the process may run on
    uint32_t without;         // feature bits
    const char *cache_folder; // NULL for none
    const void *adopt; // NULL, or the driver's own account of a device that the caller has opened
} trd_open_request;

static inline bool trd_shuns(const trd_open_request *request, int index)
{
    return request->shunned >> index % 64 & 1;
}

struct trd_buffer {
    trd_backend *backend;
    uint64_t size;
    trd_memory memory;
    bool adopted;   // the memory is the caller's
    bool unwatched; // and so is waiting for the work that uses it
    bool sparse;    // as for trd_buffer_create_sparse
    // The driver fills in the rest.
    uint64_t address; // as kernels see it; a multiple of 16 unless adopted
    void *host;       // where the host reaches the bytes, if it can
    void *handle;
};

// A driver's replayable form of a run of dispatches.
typedef struct trd_list trd_list;

// Work takes effect in the order given: each launch, submission and copy follows the last.
struct trd_driver {
    const char *name;
    const char *absent; // why this build lacks the driver, which then has none of the functions

    // A machine with no such devices is no failure.
    trd_status (*visit)(trd_facts_visitor *visit, void *context, trd_error *error);
    // Fills in `facts` and `state`. After a failure, `close` is still called.
    trd_status (*open)(trd_backend *backend, const trd_open_request *request, trd_error *error);
    void (*close)(trd_backend *backend);
    trd_status (*wait)(trd_backend *backend, trd_error *error);

    trd_status (*allocate)(trd_buffer *buffer, trd_error *error);
    void (*release)(trd_buffer *buffer); // adopted ones too
    trd_status (*write)(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                        trd_error *error);
    trd_status (*read)(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                       trd_error *error);

    // Several threads may load at once. Both are NULL where kernels need no compiling.
    trd_status (*load)(trd_backend *backend, trd_pipeline *pipeline, trd_error *error);
    void (*unload)(trd_backend *backend, trd_pipeline *pipeline);

    // Starts one dispatch without allocating.
    trd_status (*launch)(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error);

    // The dispatches stay valid and unchanged until the list is destroyed. The list takes a time
    // before the first and after the last of them, and after each one with `time_each`.
    trd_status (*list_create)(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error);
    void (*list_destroy)(trd_list *list);
    // A list is waited for before it is submitted again or destroyed.
    trd_status (*list_submit)(trd_list *list, trd_error *error);
    trd_status (*list_wait)(trd_list *list, trd_error *error);
    // After a wait: the seconds of the whole list, or with `time_each` those of each dispatch.
    trd_status (*list_seconds)(trd_list *list, double *seconds, trd_error *error);
};

extern const trd_driver trd_cpu_driver;
extern const trd_driver trd_vulkan_driver;
extern const trd_driver trd_cuda_driver;
extern const trd_driver trd_metal_driver;

// The number of processors that this process may run on, or has the time of if that is fewer.
uint32_t trd_processor_count(void);

// The processors' worth of time, rounded up, that Linux's control groups allow this process, or
// UINT32_MAX. `root` is put before the paths in /proc and /sys.
uint32_t trd_processor_quota(const char *root);

#endif
