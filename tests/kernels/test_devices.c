// Finding and opening devices, descriptors of other releases, and the CPU's use of host memory.
#include <stdio.h>
#include <string.h>

#include "support.h"
#include "treadle/cpu.h"
#include "treadle/metal.h"

static trd_device_desc named(const char *name)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = name;
    return desc;
}

typedef struct listing {
    char names[32][32];
    size_t count;
} listing;

static void list(const trd_device_info *info, void *context)
{
    listing *seen = context;
    if (seen->count < TRD_COUNT(seen->names))
        snprintf(seen->names[seen->count++], sizeof seen->names[0], "%s", info->name);
}

static void every_listed_device_opens_by_its_name(void **state)
{
    fixture *f = *state;
    listing seen = {0};
    assert_ok(f, trd_devices_visit(list, &seen, &f->error));
    assert_string_equal(seen.names[0], "cpu");
    for (size_t i = 0; i < seen.count; i++) {
        trd_device_desc desc = named(seen.names[i]);
        trd_device *device;
        assert_ok(f, trd_device_open(&desc, &device, &f->error));
        const trd_device_info *info = trd_device_get_info(device);
        assert_string_equal(info->name, seen.names[i]);
        assert_true(info->description[0] && info->memory > 0 && info->max_buffer > 0);
        trd_device_close(device);
    }
}

static void the_default_is_never_an_emulated_gpu(void **state)
{
    fixture *f = *state;
    trd_device *device;
    assert_ok(f, trd_device_open(NULL, &device, &f->error));
    const trd_device_info *info = trd_device_get_info(device);
    assert_true(info->is_gpu || strcmp(info->name, "cpu") == 0);
    trd_device_close(device);
}

static void a_missing_device_is_an_error(void **state)
{
    fixture *f = *state;
    trd_device *device = f->device;
    trd_device_desc desc = named("vulkan:99");
    assert_fails(f, trd_device_open(&desc, &device, &f->error), TRD_UNSUPPORTED, "vulkan");
    assert_null(device);
    assert_int_equal(trd_device_open(&desc, &device, NULL), TRD_UNSUPPORTED);
    desc = named("abacus");
    assert_fails(f, trd_device_open(&desc, &device, &f->error), TRD_UNSUPPORTED,
                 "abacus cpu vulkan");
#ifndef __APPLE__
    desc = named("metal");
    assert_fails(f, trd_device_open(&desc, &device, &f->error), TRD_UNSUPPORTED, "Metal macOS");
    assert_fails(f, trd_metal_device_adopt(&desc, NULL, &device, &f->error), TRD_UNSUPPORTED,
                 "Metal macOS");
#endif
}

static void features_can_be_left_out(void **state)
{
    fixture *f = *state;
    trd_device_desc desc = named("cpu");
    desc.without = trd_device_get_info(f->device)->features;
    trd_device *device;
    assert_ok(f, trd_device_open(&desc, &device, &f->error));
    assert_string_equal(trd_device_get_info(device)->features, "");
    trd_device_close(device);
}

static void a_newer_descriptor_works_until_it_sets_a_new_field(void **state)
{
    fixture *f = *state;
    struct {
        trd_device_desc desc;
        uint64_t added;
    } newer = {.added = 7};
    trd_device_desc_init(&newer.desc, sizeof newer);
    assert_int_equal(newer.added, 0);
    newer.desc.name = "cpu";
    trd_device *device;
    assert_ok(f, trd_device_open(&newer.desc, &device, &f->error));
    trd_device_close(device);
    newer.added = 1;
    assert_fails(f, trd_device_open(&newer.desc, &device, &f->error), TRD_UNSUPPORTED, "newer");
    newer.desc.size = 0;
    assert_fails(f, trd_device_open(&newer.desc, &device, &f->error), TRD_INVALID, "size 0 init");
}

static void destroying_nothing_leaves_the_device_as_it_was(void **state)
{
    fixture *f = *state;
    uint64_t used = trd_device_memory_used(f->device);
    trd_device_close(NULL);
    trd_buffer_destroy(NULL);
    trd_weights_destroy(NULL);
    trd_plan_destroy(NULL);
    trd_commands_destroy(NULL);
    assert_int_equal(trd_device_memory_used(f->device), used);
}

static void the_cpu_computes_in_the_callers_memory(void **state)
{
    fixture *f = *state;
    float values[] = {1, 2, 3, 4};
    trd_buffer *buffer;
    assert_ok(f, trd_cpu_buffer_adopt(f->device, values, sizeof values, &buffer, &f->error));
    assert_ptr_equal(trd_buffer_host(buffer), values);
    trd_tensor middle = trd_tensor_of(buffer, sizeof(float), TRD_F32, 1, (int64_t[]){2});
    trd_elementwise_desc square = elementwise(TRD_FUNCTION_MUL, middle, middle, middle);
    assert_ok(f, trd_launch(f->device, NULL, &square.op, &f->error));
    assert_ok(f, trd_device_wait(f->device, &f->error));
    trd_buffer_destroy(buffer);
    assert_memory_equal(values, ((float[]){1, 4, 9, 4}), sizeof values);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_listed_device_opens_by_its_name),
        cmocka_unit_test(the_default_is_never_an_emulated_gpu),
        cmocka_unit_test(a_missing_device_is_an_error),
        cmocka_unit_test(features_can_be_left_out),
        cmocka_unit_test(a_newer_descriptor_works_until_it_sets_a_new_field),
        cmocka_unit_test(destroying_nothing_leaves_the_device_as_it_was),
        cmocka_unit_test(the_cpu_computes_in_the_callers_memory),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
