#include "calls.h"

#include <string.h>

#include "strike.h"

static const struct {
    const char *name;
    trd_status (*run)(scene *s);
} uses[] = {
    {"lists", use_lists},         {"weights", use_weights}, {"check", use_check},
    {"tokenizer", use_tokenizer}, {"chat", use_chat},       {"embedder", use_embedder},
    {"generator", use_generator},
};

bool may_try_again(scene *s, trd_status status)
{
    relent();
    fprintf(stderr, "%s: %s\n", trd_status_name(status),
            s->error.status == status ? s->error.message : "");
    s->error = (trd_error){0};
    bool first = !s->has_failed;
    s->has_failed = true;
    return first;
}

trd_status open_device(scene *s)
{
    trd_device_desc desc;
    trd_device_desc_init(&desc, sizeof desc);
    desc.name = s->device_name;
    desc.threads = 2;
    PERSIST(s, trd_device_open(&desc, &s->device, &s->error));
    return TRD_OK;
}

void print_values(const char *name, size_t index, const float *values, size_t count)
{
    printf("%s %zu:", name, index);
    for (size_t i = 0; i < count; i++)
        printf(" %f", values[i]);
    putchar('\n');
}

static void release(scene *s)
{
    trd_generator_close(s->generator);
    trd_embedder_close(s->embedder);
    trd_text_free(&s->text);
    trd_tokens_free(&s->tokens);
    trd_chat_close(s->chat);
    trd_tokenizer_close(s->tokenizer);
    trd_commands_destroy(s->commands);
    trd_plan_destroy(s->plan);
    trd_weights_destroy(s->weights);
    for (size_t i = 0; i < TRD_COUNT(s->buffers); i++)
        trd_buffer_destroy(s->buffers[i]);
    trd_device_close(s->device);
}

int run_calls(char **words)
{
    scene s = {.device_name = words[1], .subject = words[2]};
    trd_status status = TRD_INVALID;
    for (size_t i = 0; i < TRD_COUNT(uses); i++)
        if (strcmp(words[0], uses[i].name) == 0)
            status = uses[i].run(&s);
    release(&s);
    return status != TRD_OK;
}
