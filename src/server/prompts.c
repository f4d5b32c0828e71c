// Tokenizes texts, checks ids, and applies the chat template.
#include "server/prompts.h"

#include <inttypes.h>

#include "common/json_text.h"

bool trd_prompts_begin(trd_form *form, trd_task task)
{
    trd_served *model = trd_form_model(form, task);
    return model && trd_allocated(form->x, (form->x->job = trd_job_create(model)));
}

// NULL if memory ran out.
static trd_job_input *add_input(trd_exchange *x)
{
    trd_job *job = x->job;
    return trd_allocated(x, TRD_PUSH(job->inputs, (trd_job_input){0}))
               ? &job->inputs.items[job->inputs.count - 1]
               : NULL;
}

static void read_ids(const trd_form *form, const char *name, const json_t *array,
                     trd_job_input *input)
{
    const trd_served *model = form->x->job->model;
    uint64_t vocabulary = model->embedder ? trd_embedder_get_info(model->embedder)->vocabulary
                                          : trd_generator_get_info(model->generator)->vocabulary;
    size_t count = json_array_size(array);
    int32_t *ids = calloc(count + 1, sizeof *ids);
    input->tokens = (trd_tokens){ids, count, count};
    input->input = trd_input_ids(ids, count);
    trd_allocated(form->x, ids);
    for (size_t i = 0; ids && i < count && !trd_refused(form->x); i++) {
        const json_t *id = json_array_get(array, i);
        if (!json_is_integer(id) || (uint64_t)json_integer_value(id) >= vocabulary)
            trd_form_refuse(form, name,
                            "has no valid id at token %zu: the model's are 0 to %" PRIu64, i,
                            vocabulary - 1);
        ids[i] = (int32_t)json_integer_value(id);
    }
}

static void read_one(const trd_form *form, const char *name, const json_t *value,
                     const trd_tokenize_desc *desc)
{
    trd_job_input *input = add_input(form->x);
    if (!input)
        return;
    if (json_is_array(value)) {
        read_ids(form, name, value, input);
    } else if (json_is_string(value)) {
        trd_error error;
        input->input = trd_input_text(json_string_value(value), json_string_length(value));
        trd_status status = trd_tokenize(form->x->job->model->tokenizer, input->input.data,
                                         input->input.length, desc, &input->tokens, &error);
        trd_accepted(form->x, name, status, &error);
    } else {
        trd_form_refuse(form, name,
                        "must be a string, an array of token ids, or an array of those");
    }
}

void trd_prompts_read(trd_form *form, const char *name, const trd_tokenize_desc *desc)
{
    const json_t *value = trd_form_take(form, name);
    size_t count = json_array_size(value);
    int64_t most = form->x->server->limits.inputs;
    if (trd_refused(form->x))
        return;
    if (count == 0 || json_is_number(json_array_get(value, 0)))
        read_one(form, name, value, desc);
    else if (count > (size_t)most)
        trd_form_refuse(form, name, "has %zu items, and the limit is %" PRId64, count, most);
    else
        for (size_t i = 0; i < count && !trd_refused(form->x); i++)
            read_one(form, name, json_array_get(value, i), desc);
}

int64_t trd_prompts_read_cut(trd_form *form, uint64_t most)
{
    static const char name[] = "truncate_prompt_tokens";
    int64_t kept = trd_form_whole(form, name, -1, (int64_t)most, INT64_MIN);
    if (kept == 0)
        trd_form_refuse(form, name, "cannot be 0; give -1 for as many as fit");
    return kept == INT64_MIN ? 0 : kept;
}

// Text parts are joined by line ends.
static json_t *join_parts(const trd_form *message, const json_t *parts)
{
    trd_exchange *x = message->x;
    trd_bytes joined = {0};
    for (size_t i = 0; i < json_array_size(parts) && !trd_refused(x); i++) {
        trd_form part =
            trd_form_begin(x, json_array_get(parts, i), "%scontent[%zu]", message->prefix, i);
        const char *type = trd_form_text(&part, "type", "");
        const json_t *text = trd_form_take(&part, "text");
        if (strcmp(type, "text") != 0)
            trd_form_refuse(&part, "type", "is '%.40s', and only 'text' is supported", type);
        else if (!json_is_string(text))
            trd_form_refuse(&part, "text", "must be a string");
        else
            trd_allocated(x, (i == 0 || TRD_PUSH(joined, '\n')) &&
                                 trd_bytes_append(&joined, trd_span_of(json_string_value(text),
                                                                       json_string_length(text))));
        trd_form_end(&part, NULL);
    }
    json_t *content = json_stringn(joined.count ? joined.items : "", joined.count);
    free(joined.items);
    return content;
}

static json_t *read_message(trd_exchange *x, json_t *value, size_t index)
{
    static const trd_neutral neutrals[] = {{"tool_calls", "[]"}, {"annotations", NULL}, {0}};
    trd_form form = trd_form_begin(x, value, "messages[%zu]", index);
    const char *role = trd_form_text(&form, "role", "");
    if (strcmp(role, "developer") == 0)
        role = "system";
    if (strcmp(role, "system") != 0 && strcmp(role, "user") != 0 && strcmp(role, "assistant") != 0)
        trd_form_refuse(&form, "role", "is '%.40s', and not system, developer, user or assistant",
                        role);
    const char *name = trd_form_text(&form, "name", NULL);
    json_t *content = trd_form_take(&form, "content");
    trd_form_end(&form, neutrals);
    if (!json_is_string(content) && !json_is_array(content))
        trd_form_refuse(&form, "content", "must be a string or an array of text parts");
    content = json_is_array(content) ? join_parts(&form, content) : json_incref(content);
    return json_pack(name ? "{ss so ss}" : "{ss so}", "role", role, "content", content, "name",
                     name);
}

// Gives the template's variables, the messages among them, as the text of a JSON object.
static char *read_variables(trd_form *form)
{
    static const char kwargs[] = "chat_template_kwargs";
    trd_exchange *x = form->x;
    const json_t *given = trd_form_take(form, "messages");
    json_t *extra = trd_form_take(form, kwargs);
    if (json_array_size(given) == 0)
        trd_form_refuse(form, "messages", "must be an array of at least one message");
    if (extra && (!json_is_object(extra) || json_object_get(extra, "messages")))
        trd_form_refuse(form, kwargs, "must be an object, with no \"messages\"");
    json_t *messages = json_array();
    for (size_t i = 0; i < json_array_size(given) && !trd_refused(x); i++)
        trd_allocated(
            x, json_array_append_new(messages, read_message(x, json_array_get(given, i), i)) == 0);
    json_t *variables = json_pack("{so}", "messages", messages);
    trd_allocated(x, !extra || json_object_update(variables, extra) == 0);
    char *text = trd_json_print(variables, JSON_COMPACT);
    json_decref(variables);
    trd_allocated(x, text);
    return text;
}

void trd_prompts_read_chat(trd_form *form)
{
    const trd_served *model = form->x->job->model;
    if (!model->chat)
        trd_form_refuse(form, "model", "'%s' cannot chat: %s", model->name,
                        model->embedder ? "it is served to embed" : model->no_chat.message);
    char *variables = read_variables(form);
    trd_job_input *input = trd_refused(form->x) ? NULL : add_input(form->x);
    if (input) {
        trd_conversation_desc conversation;
        trd_conversation_desc_init(&conversation, sizeof conversation);
        conversation.variables = variables;
        trd_error error;
        trd_status status =
            trd_chat_tokenize(model->chat, model->tokenizer, &conversation, &input->tokens, &error);
        trd_accepted(form->x, "messages", status, &error);
    }
    free(variables);
}
