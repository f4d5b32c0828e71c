// The rows of seen tokens: each request in a step has its own, and keeps it while it runs.
#include "engine/generate/seen.h"
#include "runner/folder.h"

// So many that looking through the step for each row that a newcomer might take would never end.
enum { SLOTS = 1 << 14, REQUESTS = SLOTS + SLOTS / 2 };

typedef struct request {
    trd_completion completion;
    int32_t token; // its whole prompt
} request;

// Makes a step of the requests from `first` on, and reads the rows after it.
static void assign(trd_seen *seen, request *requests, size_t first, uint32_t *rows)
{
    trd_step step = {.turns = calloc(SLOTS, sizeof(trd_turn)), .count = SLOTS};
    for (size_t i = 0; i < SLOTS; i++)
        step.turns[i] = (trd_turn){&requests[first + i].completion.stream, .samples = true};
    assert_int_equal(trd_seen_assign(seen, &step, NULL), TRD_OK);
    assert_int_equal(trd_buffer_read(seen->rows.buffer, 0, rows, SLOTS * sizeof *rows, NULL),
                     TRD_OK);
    for (const request *r = requests + first; r < requests + first + SLOTS; r++) {
        assert_int_equal(seen->owners[r->completion.settings.slot], r->completion.event.request);
        assert_int_equal(rows[r->completion.settings.slot], 1U << r->token);
    }
    free(step.turns);
}

static void newcomers_take_the_rows_of_those_that_left(void **state)
{
    (void)state;
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cpu";
    trd_device *device;
    assert_int_equal(trd_device_open(&desc, &device, NULL), TRD_OK);
    trd_seen seen;
    assert_int_equal(trd_seen_init(&seen, device, SLOTS, 31, NULL), TRD_OK);
    request *requests = calloc(REQUESTS, sizeof *requests);
    for (int32_t i = 0; i < REQUESTS; i++) {
        requests[i].token = i % 31;
        requests[i].completion = (trd_completion){.stream.tokens = {&requests[i].token, 1, 1},
                                                  .settings = {.penalty = 2, .slot = -1},
                                                  .event.request = (uint64_t)i + 1};
    }
    static uint32_t rows[SLOTS];
    const trd_sample_settings *stays = &requests[SLOTS - 1].completion.settings;
    assign(&seen, requests, 0, rows);
    int32_t slot = stays->slot;
    assign(&seen, requests, REQUESTS - SLOTS, rows);
    assign(&seen, requests, 0, rows); // those that come back have lost their rows
    assert_int_equal(stays->slot, slot);
    free(requests);
    trd_seen_release(&seen);
    trd_device_close(device);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(newcomers_take_the_rows_of_those_that_left),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
