#include "runtime/commands.h"

#include "runtime/pipelines.h"
#include "runtime/plan.h"
#include "runtime/profile.h"

static const trd_driver *driver_of(const trd_commands *commands)
{
    return commands->device->backend.driver;
}

static size_t count_times(const trd_commands *commands)
{
    return commands->profiled ? commands->dispatches.count : 1;
}

trd_status trd_commands_create(trd_device *device, trd_commands **commands, trd_error *error)
{
    TRD_REQUIRE(commands, error);
    *commands = NULL;
    TRD_REQUIRE(device, error);
    if (!(*commands = calloc(1, sizeof **commands)))
        return TRD_NO_MEMORY(error);
    (*commands)->device = device;
    (*commands)->profiled = device->profiling;
    return TRD_OK;
}

static void drop_list(trd_commands *commands)
{
    if (commands->list)
        driver_of(commands)->list_destroy(commands->list);
    free(commands->seconds);
    commands->list = NULL;
    commands->seconds = NULL;
    commands->submitted = false;
}

void trd_commands_destroy(trd_commands *commands)
{
    if (!commands)
        return;
    trd_commands_wait(commands, NULL);
    drop_list(commands);
    free(commands->dispatches.items);
    free(commands->entries.items);
    free(commands);
}

// Appends a pass in as many dispatches as the watchdog calls for.
static trd_status append_pass(trd_commands *commands, const trd_call *call, size_t pass,
                              bool barrier, trd_error *error)
{
    trd_dispatch dispatch;
    for (int64_t first = 0; first < call->passes.items[pass].groups; first += dispatch.groups) {
        double share = trd_call_dispatch(call, pass, first, &dispatch);
        dispatch.barrier = (barrier && first == 0) || commands->profiled;
        dispatch.cut = commands->load > 0 && commands->load + share > 1;
        commands->load = share + (dispatch.cut ? 0 : commands->load);
        size_t entry;
        if (!TRD_PUSH(commands->dispatches, dispatch) ||
            (commands->profiled && !(trd_profile_find(commands->device, call, pass, &entry) &&
                                     TRD_PUSH(commands->entries, entry))))
            return TRD_NO_MEMORY(error);
    }
    return TRD_OK;
}

static trd_status append(trd_commands *commands, const trd_call *call, trd_error *error)
{
    bool first = true;
    for (size_t pass = 0; pass < call->passes.count; pass++) {
        if (call->passes.items[pass].groups == 0)
            continue;
        bool barrier =
            !first || trd_hazards_add(&commands->hazards, call->door.accesses, call->door.count);
        TRD_TRY(append_pass(commands, call, pass, barrier, error));
        first = false;
    }
    return TRD_OK;
}

trd_status trd_record(trd_commands *commands, const trd_plan *plan, const trd_op *op,
                      trd_error *error)
{
    TRD_REQUIRE(commands, error);
    trd_call call;
    TRD_TRY(trd_call_bind(commands->device, plan, op, &call, error));
    TRD_TRY(trd_commands_wait(commands, error));
    drop_list(commands);

    trd_commands before = *commands;
    trd_status status = append(commands, &call, error);
    if (status != TRD_OK) {
        commands->dispatches.count = before.dispatches.count;
        commands->entries.count = before.entries.count;
        commands->hazards = before.hazards;
        commands->load = before.load;
    }
    return status;
}

trd_status trd_commands_prepare(trd_commands *commands, trd_error *error)
{
    if (commands->list)
        return TRD_OK;
    size_t count = commands->dispatches.count;
    free(commands->seconds);
    commands->seconds = calloc(count_times(commands) + 1, sizeof *commands->seconds);
    trd_pipeline **wanted = calloc(count + 1, sizeof(trd_pipeline *));
    trd_status status = wanted && commands->seconds ? TRD_OK : TRD_NO_MEMORY(error);
    if (status == TRD_OK) {
        for (size_t i = 0; i < count; i++)
            wanted[i] = commands->dispatches.items[i].pipeline;
        status = trd_pipelines_load(commands->device, wanted, count, error);
    }
    free(wanted);
    TRD_TRY(status);
    return driver_of(commands)->list_create(&commands->device->backend, commands->dispatches.items,
                                            count, commands->profiled, &commands->list, error);
}

trd_status trd_commands_submit(trd_commands *commands, trd_error *error)
{
    TRD_REQUIRE(commands, error);
    TRD_TRY(trd_commands_wait(commands, error));
    TRD_TRY(trd_commands_prepare(commands, error));
    commands->submitted = false;
    TRD_TRY(driver_of(commands)->list_submit(commands->list, error));
    commands->running = commands->submitted = true;
    return TRD_OK;
}

trd_status trd_commands_wait(trd_commands *commands, trd_error *error)
{
    TRD_REQUIRE(commands, error);
    if (!commands->running)
        return TRD_OK;
    TRD_TRY(driver_of(commands)->list_wait(commands->list, error));
    commands->running = false;
    if (commands->profiled) {
        TRD_TRY(driver_of(commands)->list_seconds(commands->list, commands->seconds, error));
        trd_profile_add(commands->device, commands->entries.items, commands->seconds,
                        commands->entries.count);
    }
    return TRD_OK;
}

trd_status trd_commands_seconds(trd_commands *commands, double *seconds, trd_error *error)
{
    TRD_REQUIRE(seconds, error);
    TRD_TRY(trd_commands_wait(commands, error));
    if (!commands->submitted)
        return TRD_FAIL(error, TRD_INVALID, "the command list has not been submitted as it stands");
    TRD_TRY(driver_of(commands)->list_seconds(commands->list, commands->seconds, error));
    *seconds = 0;
    for (size_t i = 0; i < count_times(commands); i++)
        *seconds += commands->seconds[i];
    return TRD_OK;
}
