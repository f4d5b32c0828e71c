// The variables that a template is given, as in transformers' apply_chat_template.
#include <stdio.h>

#include "common/json_problem.h"
#include "common/json_text.h"
#include "common/numbers.h"
#include "common/utf8_check.h"
#include "text/chat/chat.h"

// Takes over `value`, which is NULL if memory ran out.
static trd_status set(json_t *object, const char *key, json_t *value, trd_error *error)
{
    return json_object_set_new(object, key, value) == 0 ? TRD_OK : TRD_NO_MEMORY(error);
}

static trd_status set_default(json_t *object, const char *key, json_t *value, trd_error *error)
{
    if (!json_object_get(object, key))
        return set(object, key, value, error);
    json_decref(value);
    return TRD_OK;
}

static trd_status set_text(json_t *message, size_t index, const char *key, const char *text,
                           trd_error *error)
{
    char where[48];
    snprintf(where, sizeof where, "messages[%zu].%s", index, key);
    if (!text)
        return TRD_FAIL(error, TRD_INVALID, "%s is NULL", where);
    TRD_TRY(trd_within(where, trd_utf8_check(text, strlen(text), error), error));
    return set(message, key, json_string_nocheck(text), error);
}

static trd_status add_messages(json_t *variables, const trd_conversation_desc *conversation,
                               trd_error *error)
{
    if (!conversation->messages)
        return TRD_FAIL(error, TRD_INVALID, "`messages` is NULL, with a `message_count` of %zu",
                        conversation->message_count);
    if (json_object_get(variables, "messages"))
        return TRD_FAIL(error, TRD_INVALID,
                        "the variables have \"messages\", so `message_count` must be 0, not %zu",
                        conversation->message_count);
    json_t *list = json_array();
    TRD_TRY(set(variables, "messages", list, error));
    for (size_t i = 0; i < conversation->message_count; i++) {
        json_t *message = json_object();
        if (json_array_append_new(list, message) != 0)
            return TRD_NO_MEMORY(error);
        TRD_TRY(set_text(message, i, "role", conversation->messages[i].role, error));
        TRD_TRY(set_text(message, i, "content", conversation->messages[i].content, error));
    }
    return TRD_OK;
}

// A field that is null counts as absent, where a template would write "None".
static trd_status tidy_messages(const json_t *list, trd_error *error)
{
    if (json_array_size(list) == 0)
        return TRD_FAIL(error, TRD_INVALID,
                        "the conversation needs a list of at least one message");
    for (size_t i = 0; i < json_array_size(list); i++) {
        json_t *message = json_array_get(list, i);
        if (!json_is_object(message))
            return TRD_FAIL(error, TRD_INVALID, "messages[%zu] is not a JSON object", i);
        for (void *at = json_object_iter(message), *next; at; at = next) {
            next = json_object_iter_next(message, at);
            if (json_is_null(json_object_iter_value(at)))
                json_object_del(message, json_object_iter_key(at));
        }
    }
    return TRD_OK;
}

static trd_status parse(const char *text, json_t **variables, trd_error *error)
{
    json_error_t problem;
    TRD_TRY(trd_json_parse(text, strlen(text), JSON_ALLOW_NUL | JSON_DECODE_ANY, variables,
                           &problem, error));
    if (!*variables)
        return TRD_FAIL(error, TRD_INVALID, "the template's variables, line %d: invalid JSON (%s)",
                        problem.line, trd_json_problem(&problem));
    if (!json_is_object(*variables))
        return TRD_FAIL(error, TRD_INVALID, "the template's variables are not a JSON object");
    return TRD_OK;
}

trd_status trd_chat_variables(const trd_chat *chat, const trd_conversation_desc *conversation,
                              json_t **variables, trd_error *error)
{
    TRD_TRY(parse(conversation->variables ? conversation->variables : "{}", variables, error));
    json_t *all = *variables;
    if (conversation->message_count > 0)
        TRD_TRY(add_messages(all, conversation, error));
    TRD_TRY(tidy_messages(json_object_get(all, "messages"), error));
    TRD_TRY(set_default(all, "add_generation_prompt",
                        json_boolean(conversation->add_generation_prompt), error));
    TRD_TRY(set_default(all, "tools", json_null(), error));
    TRD_TRY(set_default(all, "documents", json_null(), error));
    // These are copied because other threads read the chat's.
    for (void *at = json_object_iter(chat->tokens); at;
         at = json_object_iter_next(chat->tokens, at))
        TRD_TRY(set_default(all, json_object_iter_key(at), json_copy(json_object_iter_value(at)),
                            error));
    return TRD_OK;
}

// The model's tokens are trusted. So are the usual roles, of which some templates make control
// tokens: '<|' + role + '|>'.
bool trd_chat_trusts(const char *key, int depth, trd_span text, const void *context)
{
    static const char *const roles[] = {"system", "developer", "user", "assistant", "tool"};
    const trd_chat *chat = context;
    const char *token = depth == 0 ? json_string_value(json_object_get(chat->tokens, key)) : NULL;
    bool trusted = token && trd_span_is(text, token);
    for (size_t i = 0; i < TRD_COUNT(roles); i++)
        trusted |= strcmp(key, "role") == 0 && trd_span_is(text, roles[i]);
    return trusted;
}
