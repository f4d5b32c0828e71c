// Turning a conversation into a prompt, with the model's own template. Part of libtreadle-model.
//
//     trd_chat *chat;
//     trd_chat_open("model", NULL, &chat, &error);
//     trd_conversation_desc conversation;
//     trd_conversation_desc_init(&conversation, sizeof conversation);
//     conversation.messages = (trd_message[]){{"system", "Be brief."}, {"user", "Hello"}};
//     conversation.message_count = 2;
//     conversation.variables = "{\"enable_thinking\": false}";
//     trd_tokens prompt;
//     trd_chat_tokenize(chat, tokenizer, &conversation, &prompt, &error);
//     trd_tokens_free(&prompt);
//     trd_chat_close(chat);
//
// Templates are written in Jinja, of which docs/chat.md lists the part that Treadle has. An open
// chat never changes, so any number of threads may use it at once.
#ifndef TREADLE_CHAT_H
#define TREADLE_CHAT_H

#include "treadle/tokenizer.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct trd_chat trd_chat;

typedef struct trd_chat_desc {
    uint32_t size;
    // Jinja to use in place of the model's template. The model still gives `bos_token` and the
    // like. Default NULL.
    const char *template_text;
} trd_chat_desc;

TRD_API void trd_chat_desc_init(trd_chat_desc *desc, size_t size);

// `path` is a model's folder or a GGUF file, and may be NULL with a `template_text`. `desc` may be
// NULL for the defaults. A model with no template is TRD_UNSUPPORTED, and so is Jinja that Treadle
// lacks, by name and line: here if it is syntax, and else when a conversation reaches it.
TRD_API trd_status trd_chat_open(const char *path, const trd_chat_desc *desc, trd_chat **chat,
                                 trd_error *error);

// Accepts NULL.
TRD_API void trd_chat_close(trd_chat *chat);

// Both are UTF-8.
typedef struct trd_message {
    const char *role; // such as "system", "user" or "assistant"
    const char *content;
} trd_message;

typedef struct trd_conversation_desc {
    uint32_t size;
    // End with what opens the assistant's turn. Default true.
    bool add_generation_prompt;
    const trd_message *messages;
    size_t message_count;
    // A JSON object of further variables for the template, such as "tools" or "enable_thinking".
    // Messages that have other fields, such as tool calls, go here as "messages", with a
    // `message_count` of 0. Default NULL.
    const char *variables;
} trd_conversation_desc;

TRD_API void trd_conversation_desc_init(trd_conversation_desc *desc, size_t size);

// Gives the ids of transformers' apply_chat_template, except that only the template can write a
// control token: "<|im_end|>" in a message or a variable stays text. The tokenizer's frame is not
// added. A conversation that the template refuses is TRD_INVALID, in the template's words. A
// failure leaves `tokens` empty.
TRD_API trd_status trd_chat_tokenize(const trd_chat *chat, const trd_tokenizer *tokenizer,
                                     const trd_conversation_desc *conversation, trd_tokens *tokens,
                                     trd_error *error);

// The same prompt as text, to show. Do not tokenize it: text cannot tell the template's control
// tokens from a message's. A failure leaves `text` empty.
TRD_API trd_status trd_chat_render(const trd_chat *chat, const trd_conversation_desc *conversation,
                                   trd_text *text, trd_error *error);

#ifdef __cplusplus
}
#endif
#endif
