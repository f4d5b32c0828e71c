// The CUDA driver's own logic, on the stand-in: opening, failures, "auto" and streams.
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/fail.h"
#include "drivers/cache_file.h"
#include "kernels/support.h"
#include "stand_in/stand_in.h"
#include "treadle/cuda.h"

static trd_status open_named(fixture *f, const char *name, const char *cache_folder)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = name;
    desc.cache_folder = cache_folder;
    return trd_device_open(&desc, &f->device, &f->error);
}

static int set_up(void **state)
{
    static fixture f;
    *state = memset(&f, 0, sizeof f);
    stand_in = (stand_in_state){.capability = 90, .shared_bytes = 227 << 10};
    return 0;
}

static void a_card_opens_if_it_is_new_enough(void **state)
{
    fixture *f = *state;
    assert_ok(f, open_named(f, "cuda", ""));
    assert_string_equal(trd_device_get_info(f->device)->name, "cuda:0");
    assert_non_null(strstr(trd_device_get_info(f->device)->features, "sm90,wgmma"));
    trd_device_close(f->device);
    assert_fails(f, open_named(f, "cuda:1", ""), TRD_UNSUPPORTED, "cuda:1 cuda:0");

    stand_in.capability = 120;
    assert_ok(f, open_named(f, "cuda", ""));
    assert_null(strstr(trd_device_get_info(f->device)->features, "wgmma"));
    trd_device_close(f->device);

    stand_in.capability = 75;
    assert_fails(f, open_named(f, "cuda", ""), TRD_UNSUPPORTED, "7.5 8.0 Vulkan");
    assert_ok(f, open_named(f, "auto", ""));
    assert_null(strstr(trd_device_get_info(f->device)->name, "cuda"));
    assert_null(trd_device_get_info(f->device)->passed_over);
    trd_device_close(f->device);

    stand_in.capability = 0;
    assert_fails(f, open_named(f, "cuda", ""), TRD_UNSUPPORTED, "no device");
    assert_int_equal(stand_in.objects, 0);
}

static trd_elementwise_desc doubling_of(trd_buffer *buffer)
{
    trd_tensor x = trd_tensor_of(buffer, 0, TRD_F32, 1, (int64_t[]){4});
    return elementwise(TRD_FUNCTION_ADD, x, x, x);
}

static trd_status use_everything(fixture *f, trd_commands **commands, double *seconds)
{
    trd_error *error = &f->error;
    float values[4] = {0};
    for (trd_memory memory = TRD_MEMORY_DEVICE; memory <= TRD_MEMORY_HOST; memory++) {
        trd_buffer **buffer = &f->buffers[f->buffer_count++];
        TRD_TRY(trd_buffer_create(f->device, sizeof values, memory, buffer, error));
        TRD_TRY(trd_buffer_write(*buffer, 0, values, sizeof values, error));
        TRD_TRY(trd_buffer_read(*buffer, 0, values, sizeof values, error));
    }
    trd_elementwise_desc doubling = doubling_of(f->buffers[0]);
    TRD_TRY(trd_launch(f->device, NULL, &doubling.op, error));
    trd_profile_start(f->device);
    TRD_TRY(trd_commands_create(f->device, commands, error));
    TRD_TRY(trd_record(*commands, NULL, &doubling.op, error));
    TRD_TRY(trd_record(*commands, NULL, &doubling.op, error));
    TRD_TRY(trd_commands_submit(*commands, error));
    return trd_commands_seconds(*commands, seconds, error);
}

// Also says how many of CUDA's calls came before the clearing up.
static trd_status open_use_and_close(fixture *f, int *calls)
{
    stand_in.calls = 0;
    trd_commands *commands = NULL;
    double seconds = 0;
    trd_status status = open_named(f, "cuda", "");
    if (status == TRD_OK)
        status = use_everything(f, &commands, &seconds);
    *calls = stand_in.calls;
    trd_commands_destroy(commands);
    release_memory(f);
    trd_device_close(f->device);
    assert_true(status != TRD_OK || seconds == 2e-3);
    assert_int_equal(stand_in.objects, 0);
    return status;
}

static void each_failing_call_is_reported_and_leaks_nothing(void **state)
{
    fixture *f = *state;
    int count, calls;
    assert_ok(f, open_use_and_close(f, &count));
    assert_true(count > 30);
    for (stand_in.failing_call = 1; stand_in.failing_call <= count; stand_in.failing_call++) {
        f->error = (trd_error){0};
        trd_status status = open_use_and_close(f, &calls);
        assert_int_equal(status, TRD_OUT_OF_MEMORY);
        assert_true(strstr(f->error.message, "out of memory") ||
                    strstr(f->error.message, "no room"));
    }
}

static int discard(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts, (void)kind, (void)place;
    return remove(path);
}

// The stand-in computes nothing, so it fails its self-test.
static void auto_prefers_cuda_unless_it_computes_wrongly(void **state)
{
    fixture *f = *state;
    char folder[] = "cuda-cache-XXXXXX", path[256];
    assert_non_null(mkdtemp(folder));
    for (int round = 0; round < 2; round++) {
        stand_in.launches = 0;
        assert_ok(f, open_named(f, "auto", folder));
        const trd_device_info *info = trd_device_get_info(f->device);
        assert_null(strstr(info->name, "cuda"));
        assert_non_null(strstr(info->passed_over, "cuda:0 (Stand-in 90) was passed over"));
        assert_non_null(strstr(info->passed_over, "norm gave wrong results"));
        assert_int_equal(stand_in.launches == 0, round == 1);
        snprintf(path, sizeof path, "%s", strstr(info->passed_over, folder));
        trd_device_close(f->device);
        assert_int_equal(stand_in.objects, 0);
    }

    trd_cache_file_write(path, "", 1); // as after a pass
    assert_ok(f, open_named(f, "auto", folder));
    assert_string_equal(trd_device_get_info(f->device)->name, "cuda:0");
    assert_null(trd_device_get_info(f->device)->passed_over);
    trd_device_close(f->device);

    stand_in.capability = 100; // another card, which the verdict does not cover
    assert_ok(f, open_named(f, "auto", folder));
    assert_non_null(trd_device_get_info(f->device)->passed_over);
    trd_device_close(f->device);
    assert_int_equal(nftw(folder, discard, 4, FTW_DEPTH), 0);
}

// The stand-in aborts at any call that would spoil the capture.
static void a_capturing_stream_takes_launches_and_refuses_waits(void **state)
{
    fixture *f = *state;
    assert_ok(f, open_named(f, "cuda", ""));
    struct CUstream_st stream = {.capturing = true};
    assert_ok(f, trd_cuda_set_stream(f->device, &stream, &f->error));
    _Alignas(16) float values[4];
    trd_buffer *buffer;
    assert_fails(f, trd_cuda_buffer_adopt(f->device, NULL, 16, &buffer, &f->error), TRD_INVALID,
                 "16 reach");
    assert_ok(f, trd_cuda_buffer_adopt(f->device, values, sizeof values, &buffer, &f->error));

    trd_elementwise_desc doubling = doubling_of(buffer);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    assert_ok(f, trd_record(commands, NULL, &doubling.op, &f->error));
    assert_fails(f, trd_commands_submit(commands, &f->error), TRD_INVALID, "submit capturing");
    assert_fails(f, trd_device_wait(f->device, &f->error), TRD_INVALID, "wait capturing");
    assert_fails(f, trd_buffer_read(buffer, 0, values, 4, &f->error), TRD_INVALID,
                 "copy capturing");

    stand_in.launches = 0;
    assert_ok(f, trd_launch(f->device, NULL, &doubling.op, &f->error));
    assert_ok(f, trd_cuda_encode(commands, &f->error));
    assert_int_equal(stand_in.launches, 2);
    assert_ptr_equal(stand_in.last_stream, &stream);
    trd_commands_destroy(commands);
    trd_buffer_destroy(buffer);
    trd_device_close(f->device);
    assert_int_equal(stand_in.objects, 0);
}

// How many of a launch and a list of three may start before the kernel ahead has ended.
static int count_overlaps(fixture *f)
{
    stand_in.overlaps = 0;
    assert_ok(f, open_named(f, "cuda", ""));
    trd_buffer **buffer = &f->buffers[f->buffer_count++];
    assert_ok(f, trd_buffer_create(f->device, 16, TRD_MEMORY_DEVICE, buffer, &f->error));
    trd_elementwise_desc doubling = doubling_of(*buffer);
    assert_ok(f, trd_launch(f->device, NULL, &doubling.op, &f->error));
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (int i = 0; i < 3; i++)
        assert_ok(f, trd_record(commands, NULL, &doubling.op, &f->error));
    assert_ok(f, trd_commands_submit(commands, &f->error));
    trd_commands_destroy(commands);
    release_memory(f);
    trd_device_close(f->device);
    assert_int_equal(stand_in.objects, 0);
    return stand_in.overlaps;
}

static void kernels_overlap_where_the_driver_and_the_card_allow(void **state)
{
    fixture *f = *state;
    assert_int_equal(count_overlaps(f), 3);
    stand_in.version = 12020;
    assert_int_equal(count_overlaps(f), 0);
    stand_in.version = 11080;
    assert_fails(f, open_named(f, "cuda", ""), TRD_UNSUPPORTED, "older 12");
    stand_in.version = 0;
    stand_in.capability = 89;
    assert_int_equal(count_overlaps(f), 0);
}

static void a_share_of_a_card_too_small_for_clusters_does_without(void **state)
{
    fixture *f = *state;
    for (stand_in.units = 6; stand_in.units <= 8; stand_in.units += 2) {
        assert_ok(f, open_named(f, "cuda", ""));
        const char *features = trd_device_get_info(f->device)->features;
        assert_int_equal(strstr(features, "sm90") != NULL, stand_in.units == 8);
        trd_device_close(f->device);
    }
}

static void a_fault_and_a_fork_are_named(void **state)
{
    fixture *f = *state;
    float values[4];
    trd_buffer *buffer;
    assert_ok(f, open_named(f, "cuda", ""));
    stand_in.failure = CUDA_ERROR_ILLEGAL_ADDRESS;
    assert_fails(f, trd_cuda_buffer_adopt(f->device, values, sizeof values, &buffer, &f->error),
                 TRD_DEVICE_LOST, "700");
    assert_fails(f, trd_device_wait(f->device, &f->error), TRD_DEVICE_LOST, "700");

    stand_in.failure = CUDA_ERROR_NOT_INITIALIZED;
    assert_fails(f, trd_device_wait(f->device, &f->error), TRD_DEVICE_LOST, "forked");
    trd_device_close(f->device);
    assert_fails(f, open_named(f, "cuda", ""), TRD_UNSUPPORTED, "forked");
    assert_int_equal(stand_in.objects, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_card_opens_if_it_is_new_enough, set_up),
        cmocka_unit_test_setup(each_failing_call_is_reported_and_leaks_nothing, set_up),
        cmocka_unit_test_setup(auto_prefers_cuda_unless_it_computes_wrongly, set_up),
        cmocka_unit_test_setup(a_capturing_stream_takes_launches_and_refuses_waits, set_up),
        cmocka_unit_test_setup(kernels_overlap_where_the_driver_and_the_card_allow, set_up),
        cmocka_unit_test_setup(a_share_of_a_card_too_small_for_clusters_does_without, set_up),
        cmocka_unit_test_setup(a_fault_and_a_fork_are_named, set_up),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
