// Generation in one page: continues several prompts at once, greedily.
//
//     $ build/examples/complete MODEL_FOLDER "Once upon a time" "The capital of France is"
//
// It prints each text when it ends, after the number of its prompt.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle/generator.h>

static trd_error error;

static void must(trd_status status)
{
    if (status != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

typedef struct text {
    char bytes[4096];
} text;

static void take(const trd_generator_event *event)
{
    text *so_far = event->user;
    strncat(so_far->bytes, event->text, sizeof so_far->bytes - strlen(so_far->bytes) - 1);
    if (event->finish != TRD_FINISH_NONE)
        printf("%d:%s\n", (int)event->request,
               event->error ? event->error->message : so_far->bytes);
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: complete MODEL_FOLDER PROMPT...\n");
        return 2;
    }
    trd_device *device;
    must(trd_device_open(NULL, &device, &error));
    trd_generator_desc desc;
    trd_generator_desc_init(&desc, sizeof desc);
    desc.path = argv[1];
    trd_generator *generator;
    must(trd_generator_open(device, &desc, &generator, &error));

    text *texts = calloc((size_t)argc, sizeof *texts);
    if (!texts)
        abort();
    for (int i = 2; i < argc; i++) {
        trd_generate_desc request;
        trd_generate_desc_init(&request, sizeof request);
        request.temperature = 0;
        request.max_tokens = 20;
        request.user = &texts[i];
        trd_input prompt = trd_input_text(argv[i], strlen(argv[i]));
        must(trd_generator_submit(generator, &request, &prompt, NULL, &error));
    }

    // Each step gives every running request its next token.
    while (trd_generator_get_report(generator)->requests > 0) {
        const trd_generator_event *event;
        must(trd_generator_step(generator, &event, &error));
        for (; event; event = event->next)
            take(event);
    }

    free(texts);
    trd_generator_close(generator);
    trd_device_close(device);
    return EXIT_SUCCESS;
}
