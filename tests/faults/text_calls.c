// Uses of a model's tokenizer and chat template.
#include <string.h>

#include "calls.h"

static const char text[] =
    "The cat <s> sat [SEP] on 12345 mats.  Dvor\xCC\x8C\xC3\xA1k, \xCE\xA3\xCE\x9F"
    "\xCE\xA3 \xE4\xB8\x96\xE7\x95\x8C \xF0\x9F\x99\x82\n"
    "thethethethethethethethethethethethethethethethethethethethethethethe";

static void print_tokens(const scene *s)
{
    printf("ids:");
    for (size_t i = 0; i < s->tokens.count; i++)
        printf(" %d", s->tokens.ids[i]);
    putchar('\n');
}

static void print_text(const scene *s)
{
    printf("text: ");
    for (size_t i = 0; i < s->text.length; i++)
        putchar(s->text.bytes[i] == '\n' ? '|' : s->text.bytes[i]);
    putchar('\n');
}

trd_status use_tokenizer(scene *s)
{
    PERSIST(s, __real_trd_tokenizer_open(s->subject, &s->tokenizer, &s->error));
    PERSIST(s, trd_tokenize(s->tokenizer, text, strlen(text), NULL, &s->tokens, &s->error));
    print_tokens(s);
    PERSIST(
        s, trd_detokenize(s->tokenizer, s->tokens.ids, s->tokens.count, NULL, &s->text, &s->error));
    print_text(s);
    return TRD_OK;
}

trd_status use_chat(scene *s)
{
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.messages = (trd_message[]){{"system", " Be brief. "}, {"user", text}};
    conversation.message_count = 2;
    conversation.variables = "{\"tools\": [{\"type\": \"function\", \"function\": {\"name\": "
                             "\"fourteen_bytes\", \"description\": \"It tells the time of day\", "
                             "\"least\": 0.1234567890123}}]}";
    PERSIST(s, trd_chat_open(s->subject, NULL, &s->chat, &s->error));
    PERSIST(s, trd_chat_render(s->chat, &conversation, &s->text, &s->error));
    print_text(s);
    PERSIST(s, trd_tokenizer_open(s->subject, &s->tokenizer, &s->error));
    PERSIST(s, trd_chat_tokenize(s->chat, s->tokenizer, &conversation, &s->tokens, &s->error));
    print_tokens(s);
    return TRD_OK;
}
