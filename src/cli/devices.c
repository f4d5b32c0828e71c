// `treadle devices`: what this machine can compute on.
#include <stdio.h>
#include <string.h>

#include "cli/command.h"
#include "common/fail.h"

static void print_device(const trd_device_info *info, void *context)
{
    (void)context;
    printf("%-10s%s%s\n", info->name, info->description,
           info->is_gpu || strcmp(info->name, "cpu") == 0 ? "" : ", emulated by the CPU");
    printf("%-10sdriver:   %s\n", "", info->driver);
    printf("%-10smemory:   %.1f GiB\n", "", (double)info->memory / (1 << 30));
    printf("%-10sfeatures: %s\n", "", info->features[0] ? info->features : "none");
}

static json_t *split_features(const char *features)
{
    json_t *list = json_array();
    while (*features) {
        size_t length = strcspn(features, ",");
        trd_json_append(&list, json_stringn(features, length));
        features += length + (features[length] == ',');
    }
    return list;
}

// `context` points to a JSON array, which becomes NULL if memory runs out.
static void add_device(const trd_device_info *info, void *context)
{
    json_t *device = json_pack(
        "{ss ss ss sb sI sI so}", "name", info->name, "description", info->description, "driver",
        info->driver, "is_gpu", info->is_gpu, "memory", (json_int_t)info->memory, "max_buffer",
        (json_int_t)info->max_buffer, "features", split_features(info->features));
    trd_json_append(context, device);
}

static trd_status visit_chosen(const trd_call *call, trd_device_visitor *visit, void *context,
                               trd_error *error)
{
    if (!call->device.name)
        return trd_devices_visit(visit, context, error);
    trd_device *device;
    TRD_TRY(trd_device_open(&call->device, &device, error));
    visit(trd_device_get_info(device), context);
    trd_device_close(device);
    return TRD_OK;
}

static trd_status print_as_json(const trd_call *call, trd_error *error)
{
    json_t *list = json_array();
    trd_status status = visit_chosen(call, add_device, &list, error);
    if (status == TRD_OK)
        return trd_print_json(list, error);
    json_decref(list);
    return status;
}

static int run(trd_call *call)
{
    bool json = false;
    trd_parse(call, (trd_option[]){{"json", .flag = &json, .help = "print a JSON array"}, {0}});
    if (call->device.without && !call->device.name)
        trd_usage_error(call, "--without needs --device here");
    trd_error error;
    trd_status status =
        json ? print_as_json(call, &error) : visit_chosen(call, print_device, NULL, &error);
    return trd_exit_status(status, &error);
}

const trd_command trd_devices_command = {
    .name = "devices",
    .summary = "List the devices that Treadle can use",
    .details = "With --device, only that one is listed: --device auto shows the default.",
    .run = run,
};
