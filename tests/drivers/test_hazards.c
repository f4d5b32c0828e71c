// Where barriers go: the tracker against a model that marks every byte, and recorded lists.
#include <string.h>

#include "common/random.h"
#include "kernels/support.h"
#include "runtime/commands.h"

enum { BYTES = 2048, MOST_ACCESSES = 4 };

// What has been done to each byte since the last barrier.
typedef struct model {
    bool read[BYTES], written[BYTES];
    size_t ranges;
} model;

static bool has_hazard(const model *seen, const trd_access *accesses, size_t count)
{
    for (const trd_access *access = accesses; access < accesses + count; access++)
        for (uint64_t byte = access->begin; byte < access->end; byte++)
            if (seen->written[byte] || (seen->read[byte] && access->use & TRD_WRITES))
                return true;
    return false;
}

static void mark(model *seen, const trd_access *accesses, size_t count)
{
    for (const trd_access *access = accesses; access < accesses + count; access++)
        for (uint64_t byte = access->begin; byte < access->end; byte++)
            (access->use & TRD_WRITES ? seen->written : seen->read)[byte] = true;
    seen->ranges += count;
}

static trd_access random_access(trd_random *random, int64_t longest, int64_t writes_in_100)
{
    static const unsigned others[] = {TRD_READS, TRD_IN_PLACE, TRD_OPTIONAL, TRD_INDICES};
    int64_t size = trd_random_between(random, 1, longest);
    int64_t begin = trd_random_between(random, 0, BYTES - size);
    unsigned use = others[trd_random_between(random, 0, TRD_COUNT(others) - 1)];
    if (trd_random_between(random, 1, 100) <= writes_in_100)
        use |= TRD_WRITES;
    return (trd_access){.use = use, .begin = (uint64_t)begin, .end = (uint64_t)(begin + size)};
}

static void a_barrier_comes_exactly_at_a_hazard_or_a_full_table(void **state)
{
    (void)state;
    size_t hazards = 0, fills = 0, overlaps = 0;
    for (uint64_t seed = 0; seed < 200; seed++) {
        trd_random random = {seed};
        int64_t longest = INT64_C(1) << trd_random_between(&random, 0, 8);
        int64_t writes = trd_random_between(&random, 0, 60);
        trd_hazards tracker = {0};
        model seen = {0};
        for (int step = 0; step < 300; step++) {
            trd_access accesses[MOST_ACCESSES];
            size_t count = (size_t)trd_random_between(&random, 0, MOST_ACCESSES);
            for (size_t i = 0; i < count; i++)
                accesses[i] = random_access(&random, longest, writes);
            bool hazard = has_hazard(&seen, accesses, count);
            bool full = seen.ranges + count > TRD_TRACKED_RANGES;
            if (trd_hazards_add(&tracker, accesses, count) != (hazard || full))
                fail_msg("seed %d, step %d: hazard %d, full %d", (int)seed, step, hazard, full);
            if (hazard || full)
                seen = (model){0};
            mark(&seen, accesses, count);
            hazards += hazard;
            fills += full && !hazard;
            overlaps += !full && !hazard;
        }
    }
    assert_true(hazards > 100 && fills > 100 && overlaps > 100);
}

// The list's dispatches, as in "..|.": a dot for each, and a bar for a barrier.
static void assert_barriers(const trd_commands *commands, const char *expected)
{
    char drawing[64] = "";
    size_t used = 0;
    for (size_t i = 0; i < commands->dispatches.count && used + 2 < sizeof drawing; i++) {
        if (commands->dispatches.items[i].barrier)
            drawing[used++] = '|';
        drawing[used++] = '.';
    }
    assert_string_equal(drawing, expected);
}

static void only_dependent_operators_are_kept_apart(void **state)
{
    fixture *f = *state;
    trd_tensor all = TENSOR_OF(f, TRD_F32, 5, 16);
    static const int64_t copies[][2] = {
        // to, from
        {1, 0}, {2, 0}, // both read one row
        {3, 1},         // reads what was written
        {1, 4},         // writes what was read
        {1, 0},         // writes what was written
        {2, 0},
    };
    trd_commands *commands;
    assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
    for (size_t i = 0; i < TRD_COUNT(copies); i++) {
        trd_elementwise_desc desc =
            elementwise(TRD_FUNCTION_COPY, trd_tensor_slice(all, 0, copies[i][0], 1),
                        trd_tensor_slice(all, 0, copies[i][1], 1), NO_TENSOR);
        assert_ok(f, trd_record(commands, NULL, &desc.op, &f->error));
    }
    assert_barriers(commands, "..|.|.|..");
    trd_commands_destroy(commands);
}

// A product whose f32 input a first pass rounds to f16, in scratch.
static trd_matmul_desc staged_product(fixture *f)
{
    if (!(f->device->backend.facts.caps.features & TRD_HAS_COOPMAT)) {
        print_message("only products on matrix units have two passes\n");
        skip();
    }
    trd_matmul_desc desc;
    trd_op_init(&desc.op, TRD_OP_MATMUL, sizeof desc);
    desc.x = TENSOR_OF(f, TRD_F32, 256, 256);
    desc.weights = new_weights(f, TRD_F16, 256, 256, 1);
    desc.out = TENSOR_OF(f, TRD_F32, 256, 256);
    desc.precision = TRD_F16;
    return desc;
}

static void passes_and_shared_scratch_are_kept_apart(void **state)
{
    fixture *f = *state;
    enum { ROOM = 1 << 20 };
    trd_matmul_desc first = staged_product(f), second = staged_product(f);
    trd_buffer *scratch = new_buffer(f, 2 * ROOM, TRD_MEMORY_DEVICE);
    const struct {
        trd_buffer *scratch;
        uint64_t second_offset;
        const char *barriers;
    } cases[] = {{NULL, 0, ".|.|.|."}, {scratch, 256, ".|.|.|."}, {scratch, ROOM, ".|..|."}};
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        first.op.scratch = second.op.scratch = cases[i].scratch;
        second.op.scratch_offset = cases[i].second_offset;
        trd_commands *commands;
        assert_ok(f, trd_commands_create(f->device, &commands, &f->error));
        assert_ok(f, trd_record(commands, NULL, &first.op, &f->error));
        assert_ok(f, trd_record(commands, NULL, &second.op, &f->error));
        assert_barriers(commands, cases[i].barriers);
        trd_commands_destroy(commands);
    }
}

static void scratch_on_a_tensor_is_refused(void **state)
{
    fixture *f = *state;
    trd_matmul_desc desc = staged_product(f);
    desc.op.scratch = desc.out.buffer;
    assert_fails(f, trd_launch(f->device, NULL, &desc.op, &f->error), TRD_INVALID,
                 "scratch overlaps out");
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_barrier_comes_exactly_at_a_hazard_or_a_full_table),
        cmocka_unit_test(only_dependent_operators_are_kept_apart),
        cmocka_unit_test(passes_and_shared_scratch_are_kept_apart),
        cmocka_unit_test(scratch_on_a_tensor_is_refused),
    };
    return run_on_device(argc, argv, tests, TRD_COUNT(tests));
}
