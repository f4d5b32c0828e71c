// Gives the Python tests a way to detokenizing and to chat templates:
//
//     text_requests [MODEL] <requests >replies
//
//     {"ids": [...], "skip": true, "prompt": 0}    gives "text" and "streamed"
//     {"template": TEXT, "variables": JSON}        gives "text", and with a model "ids"
//
// Each is a line of JSON. A failure gives "error", and "unsupported" as true or false.
#include <jansson.h>
#include <stdio.h>

#include "common/fail.h"
#include "text/detokenizer.h"
#include "treadle/chat.h"

enum { MOST_IDS = 1 << 20 };

static const char *text_field(const json_t *request, const char *key)
{
    return json_string_value(json_object_get(request, key));
}

// A stream that continues the first `prompt` ids.
static json_t *streamed(const trd_tokenizer *tokenizer, const int32_t *ids, size_t count,
                        size_t prompt)
{
    trd_detokenizer stream;
    trd_bytes bytes = {0};
    bool fine = trd_detokenizer_begin(&stream, tokenizer, ids, prompt, NULL) == TRD_OK;
    for (size_t i = prompt; fine && i < count; i++)
        fine = trd_detokenizer_feed(&stream, ids[i], &bytes);
    fine = fine && trd_detokenizer_finish(&stream, &bytes);
    json_t *text = fine ? json_stringn(bytes.items, bytes.count) : NULL;
    free(bytes.items);
    return text;
}

static trd_status decode(const trd_tokenizer *tokenizer, const json_t *request, json_t *reply,
                         trd_error *error)
{
    static int32_t ids[MOST_IDS];
    const json_t *list = json_object_get(request, "ids");
    size_t count = 0;
    for (; count < json_array_size(list) && count < MOST_IDS; count++)
        ids[count] = (int32_t)json_integer_value(json_array_get(list, count));
    trd_detokenize_desc desc;
    trd_detokenize_desc_init(&desc, sizeof desc);
    desc.skip_special_tokens = !json_is_false(json_object_get(request, "skip"));
    trd_text text;
    TRD_TRY(trd_detokenize(tokenizer, ids, count, &desc, &text, error));
    json_object_set_new(reply, "text", json_stringn(text.bytes, text.length));
    trd_text_free(&text);
    size_t prompt = (size_t)json_integer_value(json_object_get(request, "prompt"));
    json_object_set_new(reply, "streamed", streamed(tokenizer, ids, count, prompt));
    return TRD_OK;
}

static trd_status converse(const trd_chat *chat, const trd_tokenizer *tokenizer,
                           const json_t *request, json_t *reply, trd_error *error)
{
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.variables = text_field(request, "variables");
    trd_text text;
    TRD_TRY(trd_chat_render(chat, &conversation, &text, error));
    json_object_set_new(reply, "text", json_stringn(text.bytes, text.length));
    trd_text_free(&text);
    if (!tokenizer)
        return TRD_OK;
    trd_tokens tokens;
    TRD_TRY(trd_chat_tokenize(chat, tokenizer, &conversation, &tokens, error));
    json_t *ids = json_array();
    for (size_t i = 0; i < tokens.count; i++)
        json_array_append_new(ids, json_integer(tokens.ids[i]));
    json_object_set_new(reply, "ids", ids);
    trd_tokens_free(&tokens);
    return TRD_OK;
}

static trd_status answer(const char *model, const trd_tokenizer *tokenizer, const json_t *request,
                         json_t *reply, trd_error *error)
{
    if (json_object_get(request, "ids"))
        return decode(tokenizer, request, reply, error);
    trd_chat_desc desc;
    trd_chat_desc_init(&desc, sizeof desc);
    desc.template_text = text_field(request, "template");
    trd_chat *chat;
    TRD_TRY(trd_chat_open(model, &desc, &chat, error));
    trd_status status = converse(chat, tokenizer, request, reply, error);
    trd_chat_close(chat);
    return status;
}

int main(int argc, char **argv)
{
    const char *model = argc > 1 ? argv[1] : NULL;
    trd_tokenizer *tokenizer = NULL;
    trd_error error;
    if (model && trd_tokenizer_open(model, &tokenizer, &error) != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        return 1;
    }
    for (json_t *request; (request = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        json_t *reply = json_object();
        trd_status status = answer(model, tokenizer, request, reply, &error);
        if (status != TRD_OK) {
            json_object_set_new(reply, "unsupported", json_boolean(status == TRD_UNSUPPORTED));
            json_object_set_new(reply, "error", json_string(error.message));
        }
        json_dumpf(reply, stdout, JSON_ENSURE_ASCII);
        putchar('\n');
        json_decref(reply);
        json_decref(request);
    }
    trd_tokenizer_close(tokenizer);
    return 0;
}
