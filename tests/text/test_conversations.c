// The arguments of treadle/chat.h. What templates do is tested from Python, against transformers.
#include <string.h>

#include "common/numbers.h"
#include "text/support.h"
#include "treadle/chat.h"

static const char listing[] = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
                              "{{ extra }}{{ '>' if add_generation_prompt }}";

static trd_status open_text(const char *text, trd_chat **chat)
{
    trd_chat_desc desc;
    trd_chat_desc_init(&desc, sizeof desc);
    desc.template_text = text;
    return trd_chat_open(NULL, &desc, chat, NULL);
}

static trd_conversation_desc conversation_of(const trd_message *messages, size_t count,
                                             const char *variables)
{
    trd_conversation_desc conversation;
    trd_conversation_desc_init(&conversation, sizeof conversation);
    conversation.messages = messages;
    conversation.message_count = count;
    conversation.variables = variables;
    return conversation;
}

static void assert_renders(const trd_chat *chat, const trd_conversation_desc *conversation,
                           const char *wanted)
{
    trd_text text;
    assert_int_equal(trd_chat_render(chat, conversation, &text, NULL), TRD_OK);
    assert_string_equal(text.bytes, wanted);
    assert_int_equal(text.length, strlen(wanted));
    trd_text_free(&text);
}

static void messages_and_variables_reach_the_template(void **state)
{
    (void)state;
    trd_chat *chat;
    assert_int_equal(open_text(listing, &chat), TRD_OK);
    const trd_message messages[] = {{"system", ""}, {"user", "é {{ 1 }}"}};
    trd_conversation_desc conversation = conversation_of(messages, 2, NULL);
    assert_renders(chat, &conversation, "system: \nuser: é {{ 1 }}\n>");
    conversation = conversation_of(messages, 1, "{\"extra\": [1, 2.0]}");
    conversation.add_generation_prompt = false;
    assert_renders(chat, &conversation, "system: \n[1, 2.0]");
    trd_chat_close(chat);
}

static void a_bad_conversation_is_refused_by_name(void **state)
{
    (void)state;
    const trd_message messages[] = {{"user", "a"}, {"user", "\xFF"}, {NULL, "a"}};
    const struct {
        trd_conversation_desc conversation;
        const char *words;
    } cases[] = {
        {conversation_of(messages, 2, NULL), "messages[1].content: invalid UTF-8"},
        {conversation_of(messages + 2, 1, NULL), "messages[0].role is NULL"},
        {conversation_of(NULL, 1, NULL), "`messages` is NULL"},
        {conversation_of(NULL, 0, NULL), "at least one message"},
        {conversation_of(NULL, 0, "{\"messages\": [1]}"), "messages[0] is not a JSON object"},
        {conversation_of(messages, 1, "{\"messages\": []}"), "must be 0, not 1"},
        {conversation_of(messages, 1, "[]"), "not a JSON object"},
        {conversation_of(messages, 1, "{\n,"), "line 2: invalid JSON"},
        {{0}, "init function"},
    };
    trd_chat *chat;
    assert_int_equal(open_text(listing, &chat), TRD_OK);
    trd_tokenizer *tokenizer = must_open("{" QWEN "}");
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        trd_tokens tokens;
        trd_error error;
        assert_int_equal(
            trd_chat_tokenize(chat, tokenizer, &cases[i].conversation, &tokens, &error),
            TRD_INVALID);
        assert_null(tokens.ids);
        if (!strstr(error.message, cases[i].words))
            fail_msg("%s", error.message);
    }
    trd_tokenizer_close(tokenizer);
    trd_chat_close(chat);
}

static void a_chat_needs_a_model_or_a_template(void **state)
{
    (void)state;
    trd_chat *chat;
    assert_int_equal(open_text(NULL, &chat), TRD_INVALID);
    assert_int_equal(trd_chat_open("no such model", NULL, &chat, NULL), TRD_IO);
    assert_null(chat);
    trd_chat_close(chat);
}

static void a_template_cut_anywhere_works_or_is_refused(void **state)
{
    (void)state;
    trd_conversation_desc conversation = conversation_of(&(trd_message){"user", "a"}, 1, NULL);
    for (size_t length = 0; length < sizeof listing; length++) {
        char cut[sizeof listing] = {0};
        memcpy(cut, listing, length);
        trd_chat *chat;
        trd_text text = {0};
        trd_status status = open_text(cut, &chat);
        if (status == TRD_OK)
            assert_int_equal(trd_chat_render(chat, &conversation, &text, NULL), TRD_OK);
        else
            assert_true(!chat && (status == TRD_INVALID || status == TRD_UNSUPPORTED));
        trd_text_free(&text);
        trd_chat_close(chat);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(messages_and_variables_reach_the_template),
        cmocka_unit_test(a_bad_conversation_is_refused_by_name),
        cmocka_unit_test(a_chat_needs_a_model_or_a_template),
        cmocka_unit_test(a_template_cut_anywhere_works_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
