// What a chat is made of.
#ifndef TRD_TEXT_CHAT_CHAT_H
#define TRD_TEXT_CHAT_CHAT_H

#include "text/jinja/template.h"
#include "treadle/chat.h"

// A model may have a second template, for conversations that offer tools.
typedef enum trd_chat_use { TRD_CHAT_DEFAULT, TRD_CHAT_TOOLS, TRD_CHAT_USES } trd_chat_use;

struct trd_chat {
    trd_template *templates[TRD_CHAT_USES];
    json_t *tokens; // an object of strings: "bos_token" and the like
};

// Adds the model's tokens, and unless the chat has a template already, the model's.
trd_status trd_chat_read_model(trd_chat *chat, const char *path, trd_error *error);

// Makes an object of the template's variables. Release it with json_decref, even after a failure.
trd_status trd_chat_variables(const trd_chat *chat, const trd_conversation_desc *conversation,
                              json_t **variables, trd_error *error);

// Its context is the chat.
trd_template_trust trd_chat_trusts;

#endif
