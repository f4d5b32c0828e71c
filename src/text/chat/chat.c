// The public functions.
#include "text/chat/chat.h"

#include "common/sized.h"
#include "text/pipeline.h"

#define SUBJECT "chat template"

void trd_chat_desc_init(trd_chat_desc *desc, size_t size)
{
    static const trd_chat_desc defaults;
    trd_sized_init(desc, size, &defaults, sizeof defaults);
}

static trd_status fill(trd_chat *chat, const char *path, const char *text, trd_error *error)
{
    chat->tokens = json_object();
    if (!chat->tokens)
        return TRD_NO_MEMORY(error);
    trd_template **template = &chat->templates[TRD_CHAT_DEFAULT];
    if (text)
        TRD_TRY(trd_within(SUBJECT, trd_template_create(trd_span_of_string(text), template, error),
                           error));
    if (path)
        TRD_TRY(trd_chat_read_model(chat, path, error));
    if (!*template)
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "%s: the model has no chat template; use an instruction-tuned model, give "
                        "a template, or give the prompt as raw text",
                        path);
    return TRD_OK;
}

trd_status trd_chat_open(const char *path, const trd_chat_desc *desc, trd_chat **chat,
                         trd_error *error)
{
    TRD_REQUIRE(chat, error);
    *chat = NULL;
    trd_chat_desc ours;
    trd_chat_desc_init(&ours, sizeof ours);
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_chat_desc, template_text),
                               desc, error));
    if (!ours.template_text)
        TRD_REQUIRE(path, error);
    trd_chat *made = calloc(1, sizeof *made);
    trd_status status = made ? fill(made, path, ours.template_text, error) : TRD_NO_MEMORY(error);
    if (status == TRD_OK)
        *chat = made;
    else
        trd_chat_close(made);
    return status;
}

void trd_chat_close(trd_chat *chat)
{
    if (!chat)
        return;
    for (int use = 0; use < TRD_CHAT_USES; use++)
        trd_template_destroy(chat->templates[use]);
    json_decref(chat->tokens);
    free(chat);
}

void trd_conversation_desc_init(trd_conversation_desc *desc, size_t size)
{
    static const trd_conversation_desc defaults = {.add_generation_prompt = true};
    trd_sized_init(desc, size, &defaults, sizeof defaults);
}

static const trd_template *choose_template(const trd_chat *chat, const json_t *variables)
{
    bool has_tools = !json_is_null(json_object_get(variables, "tools"));
    const trd_template *for_tools = chat->templates[TRD_CHAT_TOOLS];
    return has_tools && for_tools ? for_tools : chat->templates[TRD_CHAT_DEFAULT];
}

static trd_status render(const trd_chat *chat, const trd_conversation_desc *conversation,
                         trd_rendering *rendering, trd_error *error)
{
    trd_conversation_desc ours;
    trd_conversation_desc_init(&ours, sizeof ours);
    TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_conversation_desc, variables),
                           conversation, error));
    trd_template_input input = {.trusts = trd_chat_trusts, .context = chat};
    trd_status status = trd_chat_variables(chat, &ours, &input.variables, error);
    if (status == TRD_OK) {
        const trd_template *template = choose_template(chat, input.variables);
        status =
            trd_within(SUBJECT, trd_template_render(template, &input, rendering, error), error);
    }
    json_decref(input.variables);
    return status;
}

trd_status trd_chat_tokenize(const trd_chat *chat, const trd_tokenizer *tokenizer,
                             const trd_conversation_desc *conversation, trd_tokens *tokens,
                             trd_error *error)
{
    TRD_REQUIRE(tokens, error);
    *tokens = (trd_tokens){0};
    TRD_REQUIRE(chat, error);
    TRD_REQUIRE(tokenizer, error);
    trd_rendering prompt;
    TRD_TRY(render(chat, conversation, &prompt, error));
    trd_status status = trd_tokenize_quoted(tokenizer, trd_span_of(prompt.text, prompt.length),
                                            prompt.quoted, tokens, error);
    trd_rendering_free(&prompt);
    return status;
}

trd_status trd_chat_render(const trd_chat *chat, const trd_conversation_desc *conversation,
                           trd_text *text, trd_error *error)
{
    TRD_REQUIRE(text, error);
    *text = (trd_text){0};
    TRD_REQUIRE(chat, error);
    trd_rendering prompt;
    TRD_TRY(render(chat, conversation, &prompt, error));
    *text = (trd_text){prompt.text, prompt.length};
    free(prompt.quoted);
    return TRD_OK;
}
