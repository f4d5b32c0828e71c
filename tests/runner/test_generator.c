// Generators with random weights: however requests are run, each gets what it would alone. The
// argument, if any, names the device.
#include <math.h>

#include "common/numbers.h"
#include "engine/generate/generator.h"
#include "runner/folder.h"
#include "runtime/device.h"
#include "treadle/experimental_model.h"

enum { VOCABULARY = 100, REQUESTS = 7, MOST_PROMPT = 70, NEW = 24, SHARED = 40 };

static const char config[] =
    "{\"model_type\": \"qwen3\", \"vocab_size\": 100, \"hidden_size\": 128,"
    " \"intermediate_size\": 64, \"num_hidden_layers\": 2, \"num_attention_heads\": 4,"
    " \"num_key_value_heads\": 2, \"head_dim\": 32, \"max_position_embeddings\": 600,"
    " \"tie_word_embeddings\": false}";

typedef struct request {
    int32_t prompt[MOST_PROMPT];
    size_t length;
    trd_generate_desc desc;
    uint64_t number;
    int32_t tokens[NEW];
    trd_generator_event last;
} request;

static trd_device *device;
static request alone[REQUESTS]; // each ran on the CPU, in one piece, in an empty cache

static const trd_driver *plain_driver;

// Fills new memory with NaN, so that a result which depends on padding or a blank slot shows it.
static trd_status allocate_poisoned(trd_buffer *buffer, trd_error *error)
{
    TRD_TRY(plain_driver->allocate(buffer, error));
    void *poison = test_malloc(buffer->size);
    trd_status status =
        trd_buffer_write(buffer, 0, memset(poison, 0xFF, buffer->size), buffer->size, error);
    test_free(poison);
    return status;
}

static int poison_new_memory(void **state)
{
    (void)state;
    static trd_driver poisoning;
    plain_driver = device->backend.driver;
    poisoning = *plain_driver;
    poisoning.allocate = allocate_poisoned;
    device->backend.driver = &poisoning;
    return 0;
}

static trd_generator_desc sizes(uint64_t cache_tokens, uint64_t batch_tokens, uint64_t requests)
{
    trd_generator_desc desc;
    trd_generator_desc_init(&desc, sizeof desc);
    desc.precision = TRD_F32;
    desc.cache_tokens = cache_tokens;
    desc.batch_tokens = batch_tokens;
    desc.batch_requests = requests;
    return desc;
}

static trd_generator *open_with(trd_generator_desc desc, bool chains)
{
    trd_generator *generator;
    trd_error error;
    ASSERT_OK(trd_generator_open_random(device, &desc, config, 1, &generator, &error));
    generator->chains_steps = chains;
    return generator;
}

// The first three share a prefix. They are greedy or sampled, with and without a penalty.
static request request_of(size_t index)
{
    static const size_t lengths[REQUESTS] = {48, 70, 41, 1, 16, 33, 5};
    request r = {.length = lengths[index]};
    trd_random shared = {0}, own = {index + 1};
    for (size_t i = 0; i < r.length; i++)
        r.prompt[i] = (int32_t)trd_random_between(index < 3 && i < SHARED ? &shared : &own, 0,
                                                  VOCABULARY - 1);
    trd_generate_desc_init(&r.desc, sizeof r.desc);
    r.desc.max_tokens = NEW - index;
    r.desc.seed = index;
    r.desc.temperature = index % 2 ? 0.2F : 0;
    r.desc.top_k = 20;
    r.desc.repetition_penalty = index % 3 ? 1.5F : 1;
    return r;
}

static void submit(trd_generator *generator, request *r)
{
    trd_input prompt = trd_input_ids(r->prompt, r->length);
    r->desc.user = r;
    r->last = (trd_generator_event){0};
    trd_error error;
    ASSERT_OK(trd_generator_submit(generator, &r->desc, &prompt, &r->number, &error));
}

static trd_status step(trd_generator *generator)
{
    const trd_generator_event *event;
    trd_status status = trd_generator_step(generator, &event, NULL);
    for (; event; event = event->next) {
        request *r = event->user;
        assert_int_equal(event->request, r->number);
        assert_int_equal(r->last.finish, TRD_FINISH_NONE);
        assert_int_equal(event->error ? event->error->status : TRD_OK, status);
        if (!event->error)
            r->tokens[r->last.generated_tokens] = event->token;
        assert_int_equal(event->generated_tokens, r->last.generated_tokens + !event->error);
        r->last = *event;
    }
    return status;
}

static void drain(trd_generator *generator)
{
    const trd_generator_report *report = trd_generator_get_report(generator);
    while (report->requests > 0)
        assert_int_equal(step(generator), TRD_OK);
    assert_int_equal(report->held_tokens, 0);
}

static void assert_as_alone(const request *r, size_t index)
{
    assert_int_equal(r->last.finish, TRD_FINISH_MAX_TOKENS);
    assert_int_equal(r->last.prompt_tokens, r->length);
    assert_int_equal(r->last.generated_tokens, r->desc.max_tokens);
    assert_memory_equal(r->tokens, alone[index].tokens, sizeof r->tokens);
}

// A request joins every `interval` steps.
static trd_generator_report run_all(trd_generator *generator, int interval)
{
    request requests[REQUESTS];
    for (size_t i = 0; i < REQUESTS; i++) {
        requests[i] = request_of(i);
        submit(generator, &requests[i]);
        for (int j = 0; j < interval; j++)
            assert_int_equal(step(generator), TRD_OK);
    }
    drain(generator);
    for (size_t i = 0; i < REQUESTS; i++)
        assert_as_alone(&requests[i], i);
    return *trd_generator_get_report(generator);
}

static void run_alone(void)
{
    for (size_t i = 0; i < REQUESTS; i++) {
        trd_generator *generator = open_with(sizes(128, 128, 1), false);
        alone[i] = request_of(i);
        submit(generator, &alone[i]);
        drain(generator);
        trd_generator_close(generator);
    }
}

static void chained_steps_agree_when_chunked_shared_and_preempted(void **state)
{
    (void)state;
    trd_generator *generator = open_with(sizes(160, 24, 4), true);
    trd_generator_report report = run_all(generator, 0);
    assert_true(report.preemptions > 0 && report.reused_tokens == 2 * 32);
    trd_generator_close(generator);
}

static void every_way_of_running_agrees(void **state)
{
    (void)state;
    static const uint64_t ways[][3] = {{1024, 256, 8}, {1024, 7, 3}, {1024, 1, 1}, {96, 64, 8}};
    for (size_t i = 0; i < 4 * TRD_COUNT(ways); i++) {
        const uint64_t *way = ways[i / 4];
        trd_generator *generator = open_with(sizes(way[0], way[1], way[2]), i % 2);
        uint64_t first = run_all(generator, i % 4 / 2 ? 3 : 0).reused_tokens;
        uint64_t again = run_all(generator, 0).reused_tokens - first;
        if (way[0] == 1024) // every full page is found again, but for that of a last token
            assert_int_equal(again, 32 + 64 + 32 + 32);
        trd_generator_close(generator);
    }
}

// Else the tests above would pass whatever pages and settings were read.
static void tokens_depend_on_the_context_the_seed_and_the_penalty(void **state)
{
    (void)state;
    request changed[] = {request_of(1), request_of(1), request_of(1)};
    memset(changed[0].prompt, 0, TRD_PAGE_SIZE * sizeof(int32_t));
    changed[1].desc.seed = TRD_ANY_SEED;
    changed[2].desc.repetition_penalty = 1;
    trd_generator *generator = open_with(sizes(0, 0, 0), true);
    for (size_t i = 0; i < TRD_COUNT(changed); i++) {
        submit(generator, &changed[i]);
        drain(generator);
        assert_memory_not_equal(changed[i].tokens, alone[1].tokens, sizeof alone[1].tokens);
    }
    request repeated = request_of(1);
    repeated.desc.seed = changed[1].last.seed;
    submit(generator, &repeated);
    drain(generator);
    assert_memory_equal(repeated.tokens, changed[1].tokens, sizeof repeated.tokens);
    trd_generator_close(generator);
}

// With 0 steps it is queued, with 1 to 4 in prefill, and then decoding.
static void cancelling_at_any_time_frees_the_pages(void **state)
{
    (void)state;
    for (int steps = 0; steps < 10; steps++) {
        trd_generator *generator = open_with(sizes(256, 16, 2), true);
        const trd_generator_report *report = trd_generator_get_report(generator);
        request leaving = request_of(1), staying = request_of(2);
        submit(generator, &leaving);
        for (int i = 0; i < steps; i++)
            assert_int_equal(step(generator), TRD_OK);
        assert_int_equal(report->held_tokens > 0, steps > 0);
        assert_true(trd_generator_cancel(generator, leaving.number));
        assert_false(trd_generator_cancel(generator, leaving.number));
        assert_true(report->requests == 0 && report->held_tokens == 0);

        submit(generator, &staying);
        drain(generator);
        assert_as_alone(&staying, 2);
        assert_int_equal(leaving.last.generated_tokens, trd_max(steps - 4, 0));
        trd_generator_close(generator);
    }
}

static void events_outlive_the_cancelling_of_their_requests(void **state)
{
    (void)state;
    trd_generator *generator = open_with(sizes(0, 0, 0), true);
    request requests[] = {request_of(3), request_of(6), request_of(0)};
    submit(generator, &requests[0]);
    submit(generator, &requests[1]);
    const trd_generator_event *event;
    assert_int_equal(trd_generator_step(generator, &event, NULL), TRD_OK);
    assert_true(trd_generator_cancel(generator, 1) && trd_generator_cancel(generator, 2));
    submit(generator, &requests[2]); // it is still open when the generator closes
    assert_true(event->token == alone[3].tokens[0] && event->next->token == alone[6].tokens[0]);
    trd_generator_close(generator);
}

static void a_request_ends_with_the_context(void **state)
{
    (void)state;
    trd_generator *generator = open_with(sizes(80, 0, 0), true);
    request r = request_of(1);
    submit(generator, &r);
    drain(generator);
    assert_true(r.last.finish == TRD_FINISH_CONTEXT && r.last.generated_tokens == 10);
    assert_memory_equal(r.tokens, alone[1].tokens, 10 * sizeof(int32_t));
    trd_generator_close(generator);
}

// Each ends while the next step is already in flight, and that one's token is dropped.
static void an_end_token_ends_only_its_own_request(void **state)
{
    (void)state;
    trd_generator *generator = open_with(sizes(0, 0, 0), true);
    for (size_t at = 2; at < 8; at++) {
        generator->generation.end_count = 1;
        generator->generation.ends[0] = alone[1].tokens[at];
        request ending = request_of(1), ignoring = request_of(1);
        ignoring.desc.ignore_end_tokens = true;
        submit(generator, &ending);
        submit(generator, &ignoring);
        drain(generator);
        assert_int_equal(ending.last.finish, TRD_FINISH_END_TOKEN);
        assert_int_equal(ending.last.token, alone[1].tokens[at]);
        assert_in_range(ending.last.generated_tokens, 1, at + 1);
        assert_as_alone(&ignoring, 1);
    }
    trd_generator_close(generator);
}

static trd_status fail_to_submit(trd_list *list, trd_error *error)
{
    (void)list;
    return TRD_FAIL(error, TRD_DEVICE_LOST, "the device was lost");
}

// The pages of the step that failed were published and never written, so they must not be found.
static void a_failing_device_ends_every_request(void **state)
{
    (void)state;
    const trd_driver *working = device->backend.driver;
    trd_driver failing = *working;
    failing.list_submit = fail_to_submit;
    for (int steps = 0; steps < 8; steps++) {
        trd_generator *generator = open_with(sizes(1024, 32, 2), true);
        request requests[REQUESTS];
        for (size_t i = 0; i < REQUESTS; i++) {
            requests[i] = request_of(i);
            submit(generator, &requests[i]);
        }
        for (int i = 0; i < steps; i++)
            assert_int_equal(step(generator), TRD_OK);
        device->backend.driver = &failing;
        assert_int_equal(step(generator), TRD_DEVICE_LOST);
        device->backend.driver = working;
        for (size_t i = 0; i < REQUESTS; i++)
            assert_true(requests[i].last.finish == TRD_FINISH_ERROR && requests[i].last.token < 0);
        assert_int_equal(trd_generator_get_report(generator)->requests, 0);
        run_all(generator, 0);
        trd_generator_close(generator);
    }
}

#define ASSERT_REFUSED(change, words)                                                              \
    do {                                                                                           \
        request r = request_of(1);                                                                 \
        trd_input prompt = trd_input_ids(r.prompt, r.length);                                      \
        change;                                                                                    \
        ASSERT_FAILS(trd_generator_submit(generator, &r.desc, &prompt, NULL, &error), TRD_INVALID, \
                     words);                                                                       \
    } while (0)

static void bad_requests_are_refused_by_name(void **state)
{
    (void)state;
    trd_generator *generator = open_with(sizes(96, 0, 0), true);
    static const int32_t long_prompt[200];
    trd_error error;
    ASSERT_REFUSED(r.prompt[3] = -1, "token 3 of the prompt has id -1");
    ASSERT_REFUSED(r.prompt[0] = VOCABULARY, "id 100, and the model's are 0 to 99");
    ASSERT_REFUSED(prompt.length = 0, "no tokens");
    ASSERT_REFUSED(prompt = trd_input_ids(long_prompt, 200),
                   "200 tokens, and the context holds 96");
    ASSERT_REFUSED(prompt = trd_input_ids(long_prompt, 96), "96 tokens, and the context holds 96");
    ASSERT_REFUSED(prompt.data = NULL, "NULL");
    ASSERT_REFUSED(prompt.kind = TRD_INPUT_EMBEDDINGS, "text or ids");
    ASSERT_REFUSED(prompt = trd_input_text("a", 1), "no tokenizer");
    ASSERT_REFUSED(r.desc.temperature = NAN, "temperature is nan");
    ASSERT_REFUSED(r.desc.temperature = -0.5F, "temperature is -0.5");
    ASSERT_REFUSED(r.desc.top_p = 1.5F, "top_p is 1.5");
    ASSERT_REFUSED(r.desc.min_p = 2, "min_p is 2");
    ASSERT_REFUSED(r.desc.top_k = -2, "top_k is -2");
    ASSERT_REFUSED(r.desc.repetition_penalty = 0, "repetition_penalty is 0");
    ASSERT_REFUSED(r.desc.size = 0, "init function");
    assert_int_equal(trd_generator_get_report(generator)->requests, 0);
    run_all(generator, 0);
    trd_generator_close(generator);
}

int main(int argc, char **argv)
{
    // Each shape is a new pipeline on a GPU, so that gets only the test that covers the most.
    const struct CMUnitTest anywhere[] = {
        cmocka_unit_test(chained_steps_agree_when_chunked_shared_and_preempted),
    };
    const struct CMUnitTest on_the_cpu[] = {
        cmocka_unit_test(chained_steps_agree_when_chunked_shared_and_preempted),
        cmocka_unit_test(every_way_of_running_agrees),
        cmocka_unit_test(tokens_depend_on_the_context_the_seed_and_the_penalty),
        cmocka_unit_test(cancelling_at_any_time_frees_the_pages),
        cmocka_unit_test(events_outlive_the_cancelling_of_their_requests),
        cmocka_unit_test(a_request_ends_with_the_context),
        cmocka_unit_test(an_end_token_ends_only_its_own_request),
        cmocka_unit_test(a_failing_device_ends_every_request),
        cmocka_unit_test(bad_requests_are_refused_by_name),
    };
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = "cpu";
    desc.threads = 1;
    if (trd_device_open(&desc, &device, NULL) != TRD_OK)
        return 1;
    run_alone();
    int failures = 0;
    if (argc > 1) {
        trd_device_close(device);
        desc.name = argv[1];
        bool must_open = strcmp(desc.name, "vulkan") == 0 && getenv("VK_DRIVER_FILES");
        if (trd_device_open(&desc, &device, NULL) != TRD_OK)
            return must_open ? 1 : 77;
        failures = cmocka_run_group_tests(anywhere, poison_new_memory, NULL);
    } else {
        failures = cmocka_run_group_tests(on_the_cpu, poison_new_memory, NULL);
    }
    trd_device_close(device);
    return failures;
}
