// The Metal driver and treadle/metal.h, on the stand-in. The test plays the engine.
#include "drivers/metal/gpu.h"
#include "kernels/support.h"
#include "metal/stand_in/stand_in.h"
#include "treadle/metal.h"

enum { COUNT = 1000, STORAGE_PRIVATE = 32 };

static trd_status open_named(const char *name, fixture *f)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = name;
    desc.cache_folder = "";
    return trd_device_open(&desc, &f->device, &f->error);
}

static void close_all(fixture *f)
{
    release_memory(f);
    trd_device_close(f->device);
}

static trd_commands *doublings(fixture *f, trd_tensor x, int count)
{
    trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, x, x, x);
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (int i = 0; i < count; i++)
        assert_ok(f, trd_record(commands, NULL, &doubling.op, &f->error));
    return commands;
}

static void a_list_is_one_command_buffer(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, COUNT);
    fill_tensor(f, x, 1);
    trd_commands *commands = doublings(f, x, 5);
    size_t before = stand_in.commits;
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_int_equal(stand_in.commits - before, 2);
    assert_all(f, x, 1024);
    trd_commands_destroy(commands);
}

// Each has its own parameter block, which must last until it runs.
static void launches_go_round_the_ring(void **state)
{
    fixture *f = *state;
    enum { LAUNCHES = 2 * TRD_MTL_RUNS + 3 };
    trd_tensor all = TENSOR_OF(f, TRD_F32, LAUNCHES);
    fill_tensor(f, all, 1);
    for (uint64_t i = 0; i < LAUNCHES; i++) {
        trd_tensor one = trd_tensor_of(all.buffer, 4 * i, TRD_F32, 1, (int64_t[]){1});
        trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, one, one, one);
        assert_ok(f, trd_launch(f->device, NULL, &doubling.op, &f->error));
    }
    assert_all(f, all, 2);
}

static void fail_with(long code, trd_status status, const char *words)
{
    size_t objects = stand_in.objects;
    fixture f = {0};
    assert_ok(&f, open_named("metal", &f));
    trd_tensor x = TENSOR_OF(&f, TRD_F32, COUNT);
    trd_commands *commands = doublings(&f, x, 1);
    stand_in.next_error = code;
    assert_ok(&f, trd_commands_submit(commands, &f.error));
    assert_fails(&f, trd_commands_wait(commands, &f.error), status, words);

    float stale;
    trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, x, x, x);
    assert_fails(&f, trd_buffer_read(x.buffer, 0, &stale, sizeof stale, &f.error), status, words);
    assert_fails(&f, trd_launch(f.device, NULL, &doubling.op, &f.error), status, words);
    trd_commands_destroy(commands);
    close_all(&f);
    assert_int_equal(stand_in.objects, objects);
}

static void a_failed_command_buffer_fails_all_that_follows(void **state)
{
    (void)state;
    fail_with(2, TRD_DEVICE_LOST, "Metal 2 asked");
    fail_with(8, TRD_OUT_OF_MEMORY, "Metal 8 asked");
}

// Doubles a number by a launch and then by a list. What it makes is left for the caller to destroy.
static trd_status quadruple(fixture *f, trd_commands **commands, float *value)
{
    TRD_TRY(open_named("metal", f));
    trd_buffer **buffer = &f->buffers[f->buffer_count++];
    TRD_TRY(trd_buffer_create(f->device, sizeof *value, TRD_MEMORY_DEVICE, buffer, &f->error));
    TRD_TRY(trd_buffer_write(*buffer, 0, value, sizeof *value, &f->error));
    trd_tensor x = trd_tensor_of(*buffer, 0, TRD_F32, 1, (int64_t[]){1});
    trd_elementwise_desc doubling = elementwise(TRD_FUNCTION_ADD, x, x, x);
    TRD_TRY(trd_launch(f->device, NULL, &doubling.op, &f->error));
    TRD_TRY(trd_commands_create(f->device, commands, &f->error));
    TRD_TRY(trd_record(*commands, NULL, &doubling.op, &f->error));
    TRD_TRY(trd_commands_submit(*commands, &f->error));
    return trd_buffer_read(*buffer, 0, value, sizeof *value, &f->error);
}

static void each_request_is_refused_in_turn(void **state)
{
    (void)state;
    size_t objects = stand_in.objects;
    long turn = 0;
    for (bool refused = true; refused;) {
        fixture f = {0};
        trd_commands *commands = NULL;
        float value = 3;
        stand_in.refusal = ++turn;
        trd_status status = quadruple(&f, &commands, &value);
        refused = stand_in.refusal <= 0;
        stand_in.refusal = 0;
        assert_int_equal(status != TRD_OK, refused);
        assert_true(value == (refused ? 3 : 12));
        assert_true(!refused || strcasestr(f.error.message, "metal"));
        trd_commands_destroy(commands);
        close_all(&f);
        assert_int_equal(stand_in.objects, objects);
    }
    assert_true(turn > 10); // a queue, two buffers, three for the kernel, and two for each run
}

static void memory_ends_at_the_working_set(void **state)
{
    fixture *f = *state;
    uint64_t most = trd_device_get_info(f->device)->max_buffer;
    new_buffer(f, most, TRD_MEMORY_DEVICE);
    trd_buffer *second;
    assert_fails(f, trd_buffer_create(f->device, most, TRD_MEMORY_DEVICE, &second, &f->error),
                 TRD_OUT_OF_MEMORY, "metal room");
}

static void auto_takes_metal_unless_it_is_too_old(void **state)
{
    (void)state;
    fixture f = {0};
    assert_ok(&f, open_named("auto", &f));
    assert_string_equal(trd_device_get_info(f.device)->name, "metal");
    close_all(&f);
    assert_fails(&f, open_named("metal:1", &f), TRD_UNSUPPORTED, "metal:1");

    stand_in.before_metal_3 = true;
    assert_fails(&f, open_named("metal", &f), TRD_UNSUPPORTED, "M1 macOS 13 Simulated");
    assert_ok(&f, open_named("auto", &f));
    stand_in.before_metal_3 = false;
    assert_string_not_equal(trd_device_get_info(f.device)->name, "metal");
    close_all(&f);
}

static void an_engine_brings_its_queue_buffers_and_encoder(void **state)
{
    (void)state;
    size_t objects = stand_in.objects;
    fixture f = {0};
    trd_mtl_api api, *mtl = &api;
    assert_ok(&f, trd_mtl_api_open(mtl, &f.error));
    void *pool = mtl->push_pool();
    trd_id gpu = TRD_SEND(mtl, TRD_ASK(mtl, mtl->copy_devices(), autorelease), object_at, 0);
    trd_id queue = TRD_ASK(mtl, TRD_ASK(mtl, gpu, new_queue), autorelease);
    trd_id shared = TRD_SEND(mtl, gpu, new_buffer, 4 * COUNT, TRD_MTL_STORAGE_SHARED);
    trd_id hidden = TRD_SEND(mtl, gpu, new_buffer, 4 * COUNT, STORAGE_PRIVATE);
    assert_ok(&f, trd_metal_device_adopt(queue, NULL, &f.device, &f.error));
    uint64_t used = trd_device_memory_used(f.device);
    assert_ok(&f, trd_metal_buffer_adopt(f.device, shared, &f.buffers[0], &f.error));
    assert_ok(&f, trd_metal_buffer_adopt(f.device, hidden, &f.buffers[1], &f.error));
    f.buffer_count = 2;
    assert_int_equal(trd_device_memory_used(f.device), used);
    TRD_ASK(mtl, shared, release);
    TRD_ASK(mtl, hidden, release);

    trd_tensor x = trd_tensor_of(f.buffers[0], 0, TRD_F32, 1, (int64_t[]){COUNT});
    trd_tensor y = trd_tensor_of(f.buffers[1], 0, TRD_F32, 1, (int64_t[]){COUNT});
    fill_tensor(&f, x, 3);
    assert_fails(&f, trd_buffer_write(y.buffer, 0, "", 1, &f.error), TRD_INVALID, "shared");
    trd_elementwise_desc steps[] = {elementwise(TRD_FUNCTION_MUL, y, x, x),
                                    elementwise(TRD_FUNCTION_ADD, x, y, y)};
    trd_commands *lists[TRD_COUNT(steps)];
    trd_id commands = TRD_ASK(mtl, queue, command_buffer);
    trd_id encoder = TRD_SEND(mtl, commands, encoder, TRD_MTL_DISPATCH_CONCURRENT);
    size_t commits = stand_in.commits;
    for (size_t i = 0; i < TRD_COUNT(steps); i++) {
        assert_ok(&f, trd_commands_create(f.device, &lists[i], &f.error));
        assert_ok(&f, trd_record(lists[i], NULL, &steps[i].op, &f.error));
        assert_ok(&f, trd_metal_encode(lists[i], encoder, &f.error));
    }
    assert_int_equal(stand_in.commits, commits);
    TRD_ASK(mtl, encoder, end_encoding);
    TRD_ASK(mtl, commands, commit);
    TRD_ASK(mtl, commands, wait);
    assert_all(&f, x, 18);

    for (size_t i = 0; i < TRD_COUNT(lists); i++)
        trd_commands_destroy(lists[i]);
    close_all(&f);
    mtl->pop_pool(pool);
    assert_int_equal(stand_in.objects, objects);
}

static void another_kind_of_device_is_refused(void **state)
{
    fixture f = {0};
    trd_buffer *buffer;
    assert_fails(&f, trd_metal_device_adopt(NULL, NULL, &f.device, &f.error), TRD_INVALID, "queue");
    assert_ok(&f, open_named("cpu", &f));
    assert_fails(&f, trd_metal_buffer_adopt(f.device, state, &buffer, &f.error), TRD_INVALID,
                 "cpu Metal");
    assert_null(buffer);
    close_all(&f);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_list_is_one_command_buffer),
        cmocka_unit_test(launches_go_round_the_ring),
        cmocka_unit_test(a_failed_command_buffer_fails_all_that_follows),
        cmocka_unit_test(each_request_is_refused_in_turn),
        cmocka_unit_test(memory_ends_at_the_working_set),
        cmocka_unit_test(auto_takes_metal_unless_it_is_too_old),
        cmocka_unit_test(an_engine_brings_its_queue_buffers_and_encoder),
        cmocka_unit_test(another_kind_of_device_is_refused),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests)) || stand_in.objects != 0;
}
