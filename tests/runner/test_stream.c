// Streams: their order, their bounded reading ahead, slow sources, and failures on either side.
#include <pthread.h>
#include <string.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "runner/tiny_model.h"

enum { COUNT = 150, BUDGET = 100 };

// Plays both ends of a stream.
typedef struct script {
    tiny_text texts[COUNT];
    trd_input inputs[COUNT];
    size_t count;
    size_t lockstep;        // if set, the source blocks after this many until it has their vectors
    size_t source_fails_at; // or else COUNT + 1
    size_t sink_fails_at;

    pthread_mutex_t lock;
    pthread_cond_t progress;
    size_t given, taken;
    size_t most_ahead; // of `given` over `taken`
    float vectors[COUNT][TINY_WIDTH];
} script;

static script *new_script(void)
{
    static script play;
    play = (script){.count = COUNT,
                    .source_fails_at = COUNT + 1,
                    .sink_fails_at = COUNT + 1,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .progress = PTHREAD_COND_INITIALIZER};
    trd_random random = {4};
    for (size_t i = 0; i < COUNT; i++)
        play.inputs[i] = tiny_random_text(&random, &play.texts[i]);
    return &play;
}

static trd_status give(void *context, trd_input *input, bool *end, trd_error *error)
{
    script *play = context;
    if (play->given == play->source_fails_at)
        return TRD_FAIL(error, TRD_IO, "the disk is gone");
    pthread_mutex_lock(&play->lock);
    while (play->lockstep && play->given % play->lockstep == 0 && play->taken < play->given)
        pthread_cond_wait(&play->progress, &play->lock);
    if (play->given == play->count)
        *end = true;
    else
        *input = play->inputs[play->given++];
    if (play->given - play->taken > play->most_ahead)
        play->most_ahead = play->given - play->taken;
    pthread_mutex_unlock(&play->lock);
    return TRD_OK;
}

static trd_status take(void *context, const float *vectors, size_t count, size_t dimensions,
                       trd_error *error)
{
    script *play = context;
    if (play->taken + count > play->sink_fails_at)
        return TRD_FAIL(error, TRD_IO, "the disk is full");
    memcpy(play->vectors[play->taken], vectors, count * dimensions * sizeof *vectors);
    pthread_mutex_lock(&play->lock);
    play->taken += count;
    pthread_cond_signal(&play->progress);
    pthread_mutex_unlock(&play->lock);
    return TRD_OK;
}

static void assert_took(trd_embedder *embedder, const script *play, size_t count)
{
    static float expected[COUNT][TINY_WIDTH];
    trd_error error;
    assert_int_equal(play->taken, count);
    assert_int_equal(trd_embedder_get_report(embedder)->inputs, count);
    ASSERT_OK(trd_embed(embedder, NULL, play->inputs, count, expected[0], &error));
    for (size_t i = 0; i < count; i++)
        assert_rows_agree(play->vectors[i], expected[i], TINY_WIDTH);
}

static void vectors_come_in_order_with_little_read_ahead(void **state)
{
    static const size_t counts[] = {0, 1, 5, COUNT};
    trd_error error;
    trd_embedder *embedder = tiny_open(state, BUDGET);
    for (size_t i = 0; i < TRD_COUNT(counts); i++) {
        script *play = new_script();
        play->count = counts[i];
        ASSERT_OK(trd_embed_stream(embedder, NULL, give, take, play, &error));
        assert_took(embedder, play, counts[i]);
        assert_in_range(play->most_ahead, 0, COUNT / 4); // a batch holds about four texts
    }
    trd_embedder_close(embedder);
}

// As when the other end of a pipe writes more only once it has its answers.
static void results_do_not_wait_for_a_blocked_source(void **state)
{
    static const size_t steps[] = {1, 3, 20};
    trd_error error;
    trd_embedder *embedder = tiny_open(state, BUDGET);
    for (size_t i = 0; i < TRD_COUNT(steps); i++) {
        script *play = new_script();
        play->lockstep = steps[i];
        play->count = 4 * steps[i];
        ASSERT_OK(trd_embed_stream(embedder, NULL, give, take, play, &error));
        assert_took(embedder, play, play->count);
    }
    trd_embedder_close(embedder);
}

static void all_before_a_failure_are_delivered(void **state)
{
    static const size_t places[] = {0, 1, 57, COUNT - 2};
    trd_error error;
    trd_embedder *embedder = tiny_open(state, BUDGET);
    const trd_embed_report *report = trd_embedder_get_report(embedder);
    for (size_t i = 0; i < TRD_COUNT(places); i++) {
        size_t at = places[i];
        script *play = new_script();
        play->source_fails_at = at;
        ASSERT_FAILS(trd_embed_stream(embedder, NULL, give, take, play, &error), TRD_IO, "gone");
        assert_int_equal(report->fault, TRD_FAULT_NONE);
        assert_took(embedder, play, at);

        play = new_script();
        play->inputs[at] = trd_input_text("\xc0", 1);
        ASSERT_FAILS(trd_embed_stream(embedder, NULL, give, take, play, &error), TRD_INVALID,
                     "UTF-8");
        assert_int_equal(report->fault, TRD_FAULT_MALFORMED);
        assert_int_equal(play->given, at + 1);
        assert_took(embedder, play, at);

        // The later fault is found first, and the earlier one must be reported.
        play = new_script();
        play->inputs[at] = trd_input_text("z", 1);
        play->inputs[at + 1] = trd_input_text("\xc0", 1);
        ASSERT_FAILS(trd_embed_stream(embedder, NULL, give, take, play, &error), TRD_UNSUPPORTED,
                     "not finite");
        assert_int_equal(report->fault, TRD_FAULT_NOT_FINITE);
        assert_took(embedder, play, at);
    }
    trd_embedder_close(embedder);
}

static void a_failing_sink_stops_the_source(void **state)
{
    trd_error error;
    trd_embedder *embedder = tiny_open(state, BUDGET);
    script *play = new_script();
    play->sink_fails_at = 20;
    ASSERT_FAILS(trd_embed_stream(embedder, NULL, give, take, play, &error), TRD_IO, "full");
    assert_in_range(play->given, 21, COUNT / 2);

    play = new_script(); // while the device may still hold a batch of the failed call
    ASSERT_OK(trd_embed_stream(embedder, NULL, give, take, play, &error));
    assert_took(embedder, play, COUNT);

    play = new_script();
    play->sink_fails_at = 0;
    assert_int_equal(trd_embed_stream(embedder, NULL, give, take, play, NULL), TRD_IO);
    trd_embedder_close(embedder);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(vectors_come_in_order_with_little_read_ahead),
        cmocka_unit_test(results_do_not_wait_for_a_blocked_source),
        cmocka_unit_test(all_before_a_failure_are_delivered),
        cmocka_unit_test(a_failing_sink_stops_the_source),
    };
    return tiny_run_tests(tests, TRD_COUNT(tests)) != 0;
}
