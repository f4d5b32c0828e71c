// The CPU, made to act as a GPU that fails. A list runs only once it is waited for, and never if
// the device is lost first, so a caller that misses a failure reads the results of earlier work.
#include "common/fail.h"
#include "drivers/driver.h"
#include "strike.h"

enum { MOST_WAITING = 16 };

extern const trd_driver __real_trd_cpu_driver;
trd_driver __wrap_trd_cpu_driver;

static const trd_driver *const cpu = &__real_trd_cpu_driver;

// There is one device at a time.
static struct {
    bool lost;
    trd_list *waiting[MOST_WAITING];
    size_t first, end;
} queue;

static trd_status may_fail(trd_error *error)
{
    if ((queue.lost |= strikes(FAULT_LOSS)))
        return TRD_FAIL(error, TRD_DEVICE_LOST, "the device was lost");
    if (strikes(FAULT_REFUSAL))
        return TRD_FAIL(error, TRD_OUT_OF_MEMORY, "out of device memory");
    return TRD_OK;
}

// Runs the lists that wait, up to `last`. With NULL, all of them.
static void run_through(const trd_list *last)
{
    size_t end = queue.end;
    while (last && end > queue.first && queue.waiting[(end - 1) % MOST_WAITING] != last)
        end--;
    for (; queue.first < end; queue.first++)
        if (!queue.lost)
            cpu->list_submit(queue.waiting[queue.first % MOST_WAITING], NULL);
}

static trd_status open_device(trd_backend *backend, const trd_open_request *request,
                              trd_error *error)
{
    queue.lost = false;
    TRD_TRY(cpu->open(backend, request, error));
    backend->facts.is_gpu = true; // so a generator starts each step before the last has ended
    return may_fail(error);
}

static trd_status wait_for_all(trd_backend *backend, trd_error *error)
{
    (void)backend;
    TRD_TRY(may_fail(error));
    run_through(NULL);
    return TRD_OK;
}

static trd_status allocate(trd_buffer *buffer, trd_error *error)
{
    TRD_TRY(may_fail(error));
    return cpu->allocate(buffer, error);
}

static void release(trd_buffer *buffer)
{
    run_through(NULL);
    cpu->release(buffer);
}

static trd_status write_buffer(trd_buffer *buffer, uint64_t offset, const void *data, uint64_t size,
                               trd_error *error)
{
    TRD_TRY(wait_for_all(buffer->backend, error));
    return cpu->write(buffer, offset, data, size, error);
}

static trd_status read_buffer(const trd_buffer *buffer, uint64_t offset, void *data, uint64_t size,
                              trd_error *error)
{
    TRD_TRY(wait_for_all(buffer->backend, error));
    return cpu->read(buffer, offset, data, size, error);
}

static trd_status launch(trd_backend *backend, const trd_dispatch *dispatch, trd_error *error)
{
    TRD_TRY(wait_for_all(backend, error));
    return cpu->launch(backend, dispatch, error);
}

static trd_status list_create(trd_backend *backend, const trd_dispatch *dispatches, size_t count,
                              bool time_each, trd_list **list, trd_error *error)
{
    TRD_TRY(may_fail(error));
    return cpu->list_create(backend, dispatches, count, time_each, list, error);
}

static void list_destroy(trd_list *list)
{
    run_through(list);
    cpu->list_destroy(list);
}

static trd_status list_submit(trd_list *list, trd_error *error)
{
    TRD_TRY(may_fail(error));
    if (queue.end - queue.first == MOST_WAITING)
        run_through(NULL);
    queue.waiting[queue.end++ % MOST_WAITING] = list;
    return TRD_OK;
}

static trd_status list_wait(trd_list *list, trd_error *error)
{
    TRD_TRY(may_fail(error));
    run_through(list);
    return TRD_OK;
}

static trd_status list_seconds(trd_list *list, double *seconds, trd_error *error)
{
    TRD_TRY(may_fail(error));
    return cpu->list_seconds(list, seconds, error);
}

void device_install(void)
{
    trd_driver *driver = &__wrap_trd_cpu_driver;
    *driver = *cpu;
    if (!sweep_is(FAULT_REFUSAL) && !sweep_is(FAULT_LOSS))
        return;
    driver->open = open_device;
    driver->wait = wait_for_all;
    driver->allocate = allocate;
    driver->release = release;
    driver->write = write_buffer;
    driver->read = read_buffer;
    driver->launch = launch;
    driver->list_create = list_create;
    driver->list_destroy = list_destroy;
    driver->list_submit = list_submit;
    driver->list_wait = list_wait;
    driver->list_seconds = list_seconds;
}
