// Uses of an embedder and a generator. A subject that opens with a brace is the config of a model
// with random weights, which takes only ids.
#include <string.h>

#include "calls.h"

enum { INPUTS = 5, WIDEST = 256, SHOWN = 4, BATCH_TOKENS = 24 };

static bool is_random(const scene *s)
{
    return s->subject[0] == '{';
}

// The first two share a page of the cache, and all of them take several batches.
static trd_input input_at(const scene *s, size_t index)
{
    static const char *const texts[INPUTS] = {"The cat sat on a mat.", "The cat sat on a hat", "a",
                                              "Dvo\xC5\x99\xC3\xA1k", "b c"};
    static const int32_t ids[] = {5, 3, 9, 1, 7, 7, 2, 8, 4};
    return is_random(s) ? trd_input_ids(ids + index, INPUTS - index)
                        : trd_input_text(texts[index], strlen(texts[index]));
}

typedef struct stream {
    const scene *scene;
    size_t given, taken;
} stream;

static trd_status give(void *context, trd_input *input, bool *end, trd_error *error)
{
    (void)error;
    stream *flow = context;
    if (!(*end = flow->given == INPUTS)) // backwards, so that the last call's rows would be wrong
        *input = input_at(flow->scene, INPUTS - 1 - flow->given++);
    return TRD_OK;
}

static trd_status take(void *context, const float *vectors, size_t count, size_t dimensions,
                       trd_error *error)
{
    (void)error;
    stream *flow = context;
    for (size_t i = 0; i < count; i++)
        print_values("streamed", flow->taken++, vectors + i * dimensions, SHOWN);
    return TRD_OK;
}

// Prints the rows that the report counts, also after a failure.
static trd_status embed(scene *s)
{
    trd_input inputs[INPUTS];
    for (size_t i = 0; i < INPUTS; i++)
        inputs[i] = input_at(s, i);
    float vectors[INPUTS * WIDEST] = {0};
    trd_status status = trd_embed(s->embedder, NULL, inputs, INPUTS, vectors, &s->error);
    const trd_embed_report *report = trd_embedder_get_report(s->embedder);
    for (size_t i = 0; i < report->inputs; i++)
        print_values("vector", i, vectors + i * trd_embedder_get_info(s->embedder)->dimensions,
                     SHOWN);
    printf("the input at fault: %d\n", report->fault);
    return status;
}

trd_status use_embedder(scene *s)
{
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = s->subject;
    desc.precision = TRD_F32;
    desc.batch_tokens = BATCH_TOKENS;
    TRD_TRY(open_device(s));
    PERSIST(s, is_random(s) ? trd_embedder_open_random(s->device, &desc, s->subject, 1,
                                                       &s->embedder, &s->error)
                            : __real_trd_embedder_open(s->device, &desc, &s->embedder, &s->error));
    PERSIST(s, embed(s));
    PERSIST(s, trd_embed_stream(s->embedder, NULL, give, take, &(stream){.scene = s}, &s->error));
    trd_input input = input_at(s, 0);
    const float *states;
    size_t tokens;
    PERSIST(s, trd_embed_tokens(s->embedder, NULL, &input, &states, &tokens, &s->error));
    print_values("states", tokens, states, SHOWN);
    return TRD_OK;
}

static trd_status submit(scene *s, size_t index, int *ends)
{
    trd_generate_desc desc;
    trd_generate_desc_init(&desc, sizeof desc);
    desc.user = ends;
    desc.max_tokens = 3 + index;
    desc.ignore_end_tokens = true;
    desc.temperature = (float)(index % 2);
    desc.seed = index;
    desc.repetition_penalty = index == 1 ? 1.5F : 1;
    desc.stops = (const char *const[]){"never", "either"};
    desc.stop_count = index == 2 && !is_random(s) ? 2 : 0;
    trd_input prompt = input_at(s, index);
    return trd_generator_submit(s->generator, &desc, &prompt, NULL, &s->error);
}

// Runs until all requests have ended, and returns the last failure.
static trd_status drain(scene *s, const int *ends)
{
    trd_status status = TRD_OK;
    while (trd_generator_get_report(s->generator)->requests > 0) {
        const trd_generator_event *event;
        trd_generator_step(s->generator, &event, NULL);
        for (; event; event = event->next) {
            int *count = event->user;
            *count += event->finish != TRD_FINISH_NONE;
            if (event->error)
                status = (s->error = *event->error).status;
            else
                printf("request %td, token %d: %d, with %zu bytes\n", count - ends,
                       (int)event->generated_tokens, event->token, event->text_length);
        }
    }
    return status;
}

static trd_status generate(scene *s)
{
    int ends[INPUTS] = {0};
    size_t submitted = 0;
    trd_status refusal = TRD_OK;
    while (submitted < INPUTS && (refusal = submit(s, submitted, &ends[submitted])) == TRD_OK)
        submitted++;
    trd_status status = drain(s, ends);
    for (size_t i = 0; i < submitted; i++)
        printf("request %zu ended: %d times\n", i, ends[i]);
    printf("tokens held: %d\n", (int)trd_generator_get_report(s->generator)->held_tokens);
    return refusal != TRD_OK ? refusal : status;
}

trd_status use_generator(scene *s)
{
    trd_generator_desc desc;
    trd_generator_desc_init(&desc, sizeof desc);
    desc.path = s->subject;
    desc.precision = TRD_F32;
    desc.batch_tokens = BATCH_TOKENS;
    desc.batch_requests = 3;
    desc.cache_tokens = 96;
    TRD_TRY(open_device(s));
    PERSIST(s, is_random(s)
                   ? trd_generator_open_random(s->device, &desc, s->subject, 1, &s->generator,
                                               &s->error)
                   : __real_trd_generator_open(s->device, &desc, &s->generator, &s->error));
    PERSIST(s, generate(s));
    return TRD_OK;
}
