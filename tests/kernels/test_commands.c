// Command lists: replayed on changed contents, kept in order, and timed.
#include <string.h>

#include "common/clock.h"
#include "common/random.h"
#include "support.h"

static trd_commands *new_commands(fixture *f)
{
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    return commands;
}

static void record_sum(fixture *f, trd_commands *commands, trd_tensor out, trd_tensor a,
                       trd_tensor b)
{
    trd_elementwise_desc desc = elementwise(TRD_FUNCTION_ADD, out, a, b);
    assert_ok(f, trd_record(commands, NULL, &desc.op, &f->error));
}

static void a_replay_reads_new_values_and_lengths(void **state)
{
    fixture *f = *state;
    trd_pool_desc desc;
    trd_op_init(&desc.op, TRD_OP_POOL, sizeof desc);
    desc.x = TENSOR_OF(f, TRD_F32, 4, 1);
    desc.starts = TENSOR_OF(f, TRD_I32, 3);
    desc.out = TENSOR_OF(f, TRD_F32, 2, 1);
    trd_plan *plan;
    assert_ok(f, trd_plan_create(f->device, &desc.op, &plan, &f->error));
    trd_commands *commands = new_commands(f);
    assert_ok(f, trd_record(commands, plan, &desc.op, &f->error));
    trd_plan_destroy(plan);

    write_tensor(f, desc.x, (float[]){1, 3, 5, 7});
    write_tensor(f, desc.starts, (float[]){0, 2, 4});
    assert_all(f, desc.out, 0); // recording runs nothing
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_holds(f, desc.out, 2, 6);

    write_tensor(f, desc.x, (float[]){10, 20, 30, 40});
    write_tensor(f, desc.starts, (float[]){0, 1, 4});
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_holds(f, desc.out, 10, 30);
    trd_commands_destroy(commands);
}

static void lists_launches_and_copies_take_effect_in_order(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 50000), one = TENSOR_OF(f, TRD_F32, 1);
    fill_tensor(f, one, 1);
    trd_commands *doubling = new_commands(f);
    record_sum(f, doubling, x, x, x);
    trd_elementwise_desc increment = elementwise(TRD_FUNCTION_ADD, x, x, one);
    for (int i = 0; i < 10; i++) {
        assert_ok(f, trd_commands_submit(doubling, &f->error));
        assert_ok(f, trd_launch(f->device, NULL, &increment.op, &f->error));
    }
    fill_tensor(f, one, 1000); // too late for the launches above
    assert_all(f, x, 1023);
    for (int i = 0; i < 3000; i++)
        assert_ok(f, trd_launch(f->device, NULL, &increment.op, &f->error));
    assert_all(f, x, 3001023);
    trd_commands_destroy(doubling);
}

// Random sums among the rows of one tensor make every kind of hazard, and chains of them.
static void dependent_operators_match_a_serial_model(void **state)
{
    fixture *f = *state;
    enum { ROWS = 12, WIDTH = 4096, STEPS = 100 };
    trd_tensor all = TENSOR_OF(f, TRD_F32, ROWS, WIDTH);
    trd_random random = {5};
    int64_t steps[STEPS][3];
    trd_commands *commands = new_commands(f);
    for (int step = 0; step < STEPS; step++) {
        trd_tensor rows[3];
        for (int i = 0; i < 3; i++) {
            steps[step][i] = trd_random_between(&random, 0, ROWS - 1);
            rows[i] = trd_tensor_slice(all, 0, steps[step][i], 1);
        }
        record_sum(f, commands, rows[0], rows[1], rows[2]);
    }
    float model[ROWS];
    for (int row = 0; row < ROWS; row++) {
        model[row] = trd_random_normal(&random);
        fill_tensor(f, trd_tensor_slice(all, 0, row, 1), model[row]);
    }
    for (int replay = 0; replay < 3; replay++) {
        assert_ok(f, trd_commands_submit(commands, &f->error));
        for (int step = 0; step < STEPS; step++)
            model[steps[step][0]] = model[steps[step][1]] + model[steps[step][2]];
    }
    for (int row = 0; row < ROWS; row++)
        assert_all(f, trd_tensor_slice(all, 0, row, 1), model[row]);
    trd_commands_destroy(commands);
}

static void a_refused_operator_leaves_the_list_as_it_was(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 4);
    fill_tensor(f, x, 1);
    trd_commands *commands = new_commands(f);
    record_sum(f, commands, x, x, x);
    trd_elementwise_desc wrong = elementwise(TRD_FUNCTION_ADD, x, x, TENSOR_OF(f, TRD_F32, 5));
    assert_fails(f, trd_record(commands, NULL, &wrong.op, &f->error), TRD_INVALID, "4 5");
    record_sum(f, commands, x, x, x);
    assert_ok(f, trd_commands_submit(commands, &f->error));
    trd_commands_destroy(commands); // waits
    assert_all(f, x, 4);
}

static void an_empty_list_runs(void **state)
{
    fixture *f = *state;
    trd_commands *commands = new_commands(f);
    assert_ok(f, trd_commands_wait(commands, &f->error));
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_ok(f, trd_commands_wait(commands, &f->error));
    trd_commands_destroy(commands);
}

static void the_device_times_a_submission(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 1 << 20);
    trd_commands *commands = new_commands(f);
    record_sum(f, commands, x, x, x);
    double seconds, start = trd_now();
    assert_ok(f, trd_commands_submit(commands, &f->error));
    assert_ok(f, trd_commands_seconds(commands, &seconds, &f->error));
    // However slow the device is, its time lies within the host's.
    assert_true(seconds > 0 && seconds <= trd_now() - start);
    trd_commands_destroy(commands);
}

static void count_calls(const char *label, uint64_t calls, double seconds, void *context)
{
    if (strstr(label, "elementwise") && seconds > 0)
        *(uint64_t *)context += calls;
}

static void a_profile_counts_each_operator_once(void **state)
{
    fixture *f = *state;
    trd_tensor x = TENSOR_OF(f, TRD_F32, 1 << 16);
    trd_profile_start(f->device);
    trd_commands *commands = new_commands(f);
    for (int i = 0; i < 3; i++)
        record_sum(f, commands, x, x, x);
    for (int i = 0; i < 2; i++) {
        assert_ok(f, trd_commands_submit(commands, &f->error));
        assert_ok(f, trd_commands_wait(commands, &f->error));
    }
    uint64_t calls = 0;
    trd_profile_visit(f->device, count_calls, &calls);
    trd_profile_visit(f->device, count_calls, &calls);
    assert_int_equal(calls, 6);
    trd_commands_destroy(commands);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_replay_reads_new_values_and_lengths),
        cmocka_unit_test(lists_launches_and_copies_take_effect_in_order),
        cmocka_unit_test(dependent_operators_match_a_serial_model),
        cmocka_unit_test(a_refused_operator_leaves_the_list_as_it_was),
        cmocka_unit_test(an_empty_list_runs),
        cmocka_unit_test(the_device_times_a_submission),
        cmocka_unit_test(a_profile_counts_each_operator_once), // last: profiling stays on
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
