// Work that is too long for one submission, or too wide for one dispatch, gives the same bits in
// pieces. The limits are lowered, and Vulkan's functions wrapped to count the pieces.
#include "common/random.h"
#include "drivers/support.h"

enum { TOKENS = 200, HEADS = 2, WIDTH = 16, VALUES = TOKENS * HEADS * WIDTH };

// Vulkan's functions take no context.
static struct {
    trd_vk_api real;
    uint32_t submissions, dispatches, widest;
} seen;

static VkResult count_submission(VkQueue queue, uint32_t count, const VkSubmitInfo *submits,
                                 VkFence fence)
{
    seen.submissions++;
    return seen.real.QueueSubmit(queue, count, submits, fence);
}

static void count_dispatch(VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z)
{
    seen.dispatches++;
    seen.widest = x > seen.widest ? x : seen.widest;
    seen.real.CmdDispatch(commands, x, y, z);
}

static fixture open_watched(fixture *f)
{
    fixture own = open_again(f, NULL, "");
    trd_vk_api *vk = &gpu_of(&own)->vk;
    seen.real = *vk;
    vk->QueueSubmit = count_submission;
    vk->CmdDispatch = count_dispatch;
    return own;
}

// Attention, and then a sum that depends on it and would show a group that ran twice.
typedef struct work {
    trd_attention_desc attention;
    trd_elementwise_desc sum;
} work;

static work new_work(fixture *f)
{
    float values[VALUES];
    trd_random random = {3};
    for (size_t i = 0; i < VALUES; i++)
        values[i] = trd_random_normal(&random);
    trd_tensor x = TENSOR_OF(f, TRD_F32, TOKENS, HEADS, WIDTH);
    trd_tensor out = TENSOR_OF(f, TRD_F32, TOKENS, HEADS, WIDTH);
    write_tensor(f, x, values);
    work made = {.sum = elementwise(TRD_FUNCTION_ADD, out, out, x)};
    trd_op_init(&made.attention.op, TRD_OP_ATTENTION, sizeof made.attention);
    made.attention.q = made.attention.k = made.attention.v = x;
    made.attention.out = out;
    made.attention.method = TRD_METHOD_ONE_PASS; // so one dispatch, however large the GPU
    return made;
}

typedef struct outcome {
    float values[VALUES];
    uint32_t submissions, dispatches, widest;
} outcome;

static outcome run(fixture *f, bool recorded)
{
    work w = new_work(f);
    seen.submissions = seen.dispatches = seen.widest = 0;
    const trd_op *ops[] = {&w.attention.op, &w.sum.op};
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (size_t i = 0; i < TRD_COUNT(ops); i++)
        assert_ok(f, recorded ? trd_record(commands, NULL, ops[i], &f->error)
                              : trd_launch(f->device, NULL, ops[i], &f->error));
    if (recorded) {
        double seconds;
        assert_ok(f, trd_commands_submit(commands, &f->error));
        assert_ok(f, trd_commands_seconds(commands, &seconds, &f->error));
        assert_true(seconds > 0);
    }
    trd_commands_destroy(commands);
    outcome result = {.submissions = seen.submissions, seen.dispatches, seen.widest};
    read_tensor(f, w.sum.out, result.values);
    return result;
}

static void one_long_call_is_sliced(void **state)
{
    fixture own = open_watched(*state);
    outcome whole = run(&own, true);
    assert_int_equal(whole.submissions, 1);
    assert_int_equal(whole.dispatches, 2);

    own.device->backend.facts.caps.submission_work = TOKENS * VALUES * 2 / 4.0; // of the attention
    for (int recorded = 0; recorded < 2; recorded++) {
        outcome sliced = run(&own, recorded);
        assert_in_range(sliced.submissions, 4, 9);
        assert_memory_equal(sliced.values, whole.values, sizeof whole.values);
    }

    own.device->backend.facts.caps.submission_work = 1; // less than any group
    outcome single = run(&own, true);
    assert_int_equal(single.widest, 1);
    assert_int_equal(single.submissions, single.dispatches);
    assert_memory_equal(single.values, whole.values, sizeof whole.values);
    close_own(&own);
}

// There are more parameter blocks than one vkCmdUpdateBuffer of ours carries.
static void a_long_list_is_cut_between_calls(void **state)
{
    enum { CALLS = 500, CALLS_AT_ONCE = 200, COUNT = 1024 };
    fixture own = open_watched(*state), *f = &own;
    f->device->backend.facts.caps.submission_work = (CALLS_AT_ONCE + 0.5) * COUNT;
    trd_tensor total = TENSOR_OF(f, TRD_F32, COUNT), terms = TENSOR_OF(f, TRD_F32, CALLS);
    float values[CALLS];
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (int i = 0; i < CALLS; i++) {
        values[i] = (float)i + 1;
        trd_elementwise_desc add =
            elementwise(TRD_FUNCTION_ADD, total, total, trd_tensor_slice(terms, 0, i, 1));
        assert_ok(f, trd_record(commands, NULL, &add.op, &f->error));
    }
    write_tensor(f, terms, values);
    for (int replay = 1; replay <= 2; replay++) {
        seen.submissions = 0;
        assert_ok(f, trd_commands_submit(commands, &f->error));
        assert_int_equal(seen.submissions, trd_ceil_div(CALLS, CALLS_AT_ONCE));
        assert_all(f, total, (float)replay * CALLS * (CALLS + 1) / 2);
    }
    trd_commands_destroy(commands);
    close_own(f);
}

static void a_dispatch_is_split_at_the_limit_on_groups(void **state)
{
    enum { LIMIT = 3 };
    fixture own = open_watched(*state);
    outcome whole = run(&own, true);
    assert_true(whole.widest > LIMIT);
    gpu_of(&own)->survey.properties.limits.maxComputeWorkGroupCount[0] = LIMIT;
    for (int recorded = 0; recorded < 2; recorded++) {
        outcome split = run(&own, recorded);
        assert_int_equal(split.widest, LIMIT);
        assert_memory_equal(split.values, whole.values, sizeof whole.values);
    }
    close_own(&own);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_long_call_is_sliced),
        cmocka_unit_test(a_long_list_is_cut_between_calls),
        cmocka_unit_test(a_dispatch_is_split_at_the_limit_on_groups),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
