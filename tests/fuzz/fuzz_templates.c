// Chat templates. An input is a template, a NUL, and the JSON of its variables.
#include "common/numbers.h"
#include "common/utf8_check.h"
#include "fuzz/chatting.h"
#include "fuzz/jinja_mutator.h"
#include "fuzz/json_mutator.h"
#include "fuzz/support.h"
#include "text/jinja/run.h"
#include "treadle/chat.h"

enum { SHARE = 512 }; // of the limits

static trd_tokenizer *tokenizer;

// The linker brings each run here, where most of its steps and memory are spent beforehand. So a
// template that runs away costs milliseconds, and one that takes long does work that is not
// counted.
trd_status attempt(trd_jinja *run, trd_jinja_work *work, void *context,
                   trd_error *error) __asm__("__real_trd_jinja_attempt");
trd_status attempt_briefly(trd_jinja *run, trd_jinja_work *work, void *context,
                           trd_error *error) __asm__("__wrap_trd_jinja_attempt");
trd_status attempt_briefly(trd_jinja *run, trd_jinja_work *work, void *context, trd_error *error)
{
    run->steps = TRD_JINJA_MOST_STEPS - TRD_JINJA_MOST_STEPS / SHARE;
    run->bytes = ((size_t)TRD_JINJA_MOST_MEBIBYTES << 20) / SHARE * (SHARE - 1);
    return attempt(run, work, context, error);
}

static void append(trd_bytes *bytes, const void *more, size_t size)
{
    FUZZ_ASSERT(TRD_RESERVE(*bytes, size + 1) && trd_bytes_append(bytes, trd_span_of(more, size)));
    bytes->items[bytes->count] = '\0';
}

static void seed(const trd_bytes *template, const char *variables)
{
    trd_bytes input = {0};
    append(&input, template->items, template->count);
    append(&input, "", 1);
    append(&input, variables, strlen(variables));
    fuzz_seed(input.items, input.count);
    free(input.items);
}

void fuzz_prepare(void)
{
    fuzz_write_chat_tokenizer();
    trd_error error;
    fuzz_must(trd_tokenizer_open(fuzz_folder(), &tokenizer, &error), &error);

    json_t *tree = fuzz_json(
        "{'messages':[{'role':'user','content':' Hi " CONTROL_TEXT "\\n\\u0000'},{'role':"
        "'assistant','content':null,'tool_calls':[{'arguments':{'" CONTROL_TEXT "':1.5}}]}],"
        "'tools':[{'function':{'name':'f'}},true],'a':'x,y " CONTROL_TEXT "','b':2}");
    char *variables = json_dumps(tree, JSON_COMPACT);
    trd_random random = {0};
    for (int i = 0; i < 1000; i++) {
        static const char opening[] = "{% set ns = namespace(v=1) %}";
        trd_bytes template = {0};
        append(&template, opening, i % 4 ? 0 : strlen(opening));
        for (int edits = i % 3; edits >= 0; edits--)
            fuzz_mutate_jinja(&template, &random);
        seed(&template, variables);
        free(template.items);
    }
    free(variables);
    json_decref(tree);
    fuzz_words("{{ }} {% %} {# #} {%- -%} {%+ +%} \r\n \\x41 \\u00e9 \\101 \\N 1_0 0x 1e9 .0 ** "
               "continue recursive varargs include cycle joiner zfill");
    fuzz_flag("-max_len=1024");
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    trd_random random = {seed};
    size_t length = strnlen((char *)data, size);
    if (length == size || seed % 8 < 2)
        return LLVMFuzzerMutate(data, size, most);
    if (seed % 8 == 2 && size > length + 1)
        return length + 1 +
               fuzz_mutate_json(data + length + 1, size - length - 1, most - length - 1, seed);
    trd_bytes input = {0};
    append(&input, data, length);
    fuzz_mutate_jinja(&input, &random);
    append(&input, data + length, size - length);
    if (input.count <= most)
        memcpy(data, input.items, size = input.count);
    free(input.items);
    return size;
}

static bool can_write_control(const char *template)
{
    return strstr(template, CONTROL_TEXT) || strstr(template, "2603");
}

// The ids spell the text, and only the template can write a control token.
static void check_tokens(const trd_chat *chat, const trd_conversation_desc *conversation,
                         const char *template, const trd_text *text)
{
    trd_tokens tokens;
    trd_error error;
    fuzz_must(trd_chat_tokenize(chat, tokenizer, conversation, &tokens, &error), &error);
    size_t length = 0;
    for (size_t i = 0; i < tokens.count; i++) {
        bool is_control = tokens.ids[i] == CONTROL_ID;
        FUZZ_ASSERT(!is_control || can_write_control(template));
        length += is_control ? strlen(CONTROL_TEXT) : tokens.ids[i] == CONTROL_ID - 1 ? 2 : 1;
    }
    FUZZ_ASSERT(length == text->length);
    trd_tokens_free(&tokens);
}

static void converse(const trd_chat *chat, const char *template, const char *variables)
{
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.variables = variables;
    conversation.messages = &(const trd_message){"user", CONTROL_TEXT};
    conversation.message_count = !variables || !strstr(variables, "\"messages\"");
    trd_text text;
    trd_error error;
    if (!fuzz_ok(trd_chat_render(chat, &conversation, &text, &error), &error))
        return;
    FUZZ_ASSERT(trd_utf8_valid_length(text.bytes, text.length) == text.length);
    FUZZ_ASSERT(text.bytes[text.length] == '\0');
    if (!strstr(template, "strftime_now")) // which may give another text each time
        check_tokens(chat, &conversation, template, &text);
    trd_text_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    trd_bytes input = {0};
    append(&input, data, size);
    trd_chat_desc desc;
    trd_chat_desc_init(&desc, sizeof desc);
    desc.template_text = input.items;
    size_t length = strlen(input.items);
    trd_chat *chat;
    trd_error error;
    if (fuzz_ok(trd_chat_open(NULL, &desc, &chat, &error), &error))
        converse(chat, input.items, length < size ? input.items + length + 1 : NULL);
    trd_chat_close(chat);
    free(input.items);
    return 0;
}
