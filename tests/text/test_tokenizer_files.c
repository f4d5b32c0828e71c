// A tokenizer.json that is damaged, or has parts that Treadle lacks, is refused by name.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "common/random.h"
#include "text/support.h"

#define BPE_OF(vocab, merges)                                                                      \
    "{" BYTE_LEVEL ", `model`: {`vocab`: " vocab ", `merges`: " merges "}}"
#define WITH(stage, fields) "{`" stage "`: {" fields "}," WORDPIECE "}"
#define SPLITS(parts) WITH("pre_tokenizer", "`type`: `Sequence`, `pretokenizers`: [" parts "]")
#define TEMPLATE_OF(items)                                                                         \
    WITH("post_processor", "`type`: `TemplateProcessing`, `single`: [" items "]")

static void assert_refused(const char *json, trd_status status, const char *words)
{
    trd_tokenizer *tokenizer;
    trd_error error = {0};
    if (open_json(json, strlen(json), &tokenizer, &error) != status ||
        !strstr(error.message, words) || !strstr(error.message, "/tokenizer.json"))
        fail_msg("expected \"%s\" with status %d, got \"%s\" with %d", words, status, error.message,
                 error.status);
    assert_null(tokenizer);
}

static void a_missing_file_is_named(void **state)
{
    (void)state;
    trd_tokenizer *tokenizer;
    trd_error error;
    assert_int_equal(trd_tokenizer_open("no/such.json", &tokenizer, &error), TRD_IO);
    assert_non_null(strstr(error.message, "no/such.json"));
    assert_null(tokenizer);
    assert_int_equal(trd_tokenizer_open(".", &tokenizer, &error), TRD_IO);
    assert_non_null(strstr(error.message, "./tokenizer.json"));
    assert_int_equal(trd_tokenizer_open(NULL, &tokenizer, NULL), TRD_INVALID);
    assert_int_equal(trd_tokenizer_open(".", NULL, NULL), TRD_INVALID);
}

static void damage_is_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"", "download the file again"},
        {"{`model`: {`vocab`: {\n\n}},\n oops}", "line 4"},
        {"[]", "expected a JSON object"},
        {"{}", "\"model\" is missing"},
        {"{" WORDPIECE ", `model`: 7}", "\"model\" is not an object"},
        {"{`normalizer`: {}," WORDPIECE "}", "normalizer: a part has no \"type\""},
        {"{`normalizer`: 3," WORDPIECE "}", "\"normalizer\" is not an object"},
        {"{" BERT_NORMALIZER(null, 1) "," WORDPIECE "}", "\"lowercase\" is not true or false"},
        {"{`added_tokens`: [{`id`: 1}]," WORDPIECE "}", "added_tokens[0]: \"content\" is missing"},
        {"{" BYTE_LEVEL "," BPE("`unk_token`: `?`,") "}", "\"?\", is not in \"vocab\""},
        {"{" SPLIT_THEN_BYTES("(a") "," BPE("") "}", "the pattern does not compile"},
        {BPE_OF("{}", "[]"), "\"vocab\" is empty"},
        {BPE_OF("7", "[]"), "vocab: expected '{'"},
        {BPE_OF("{`a`: -1}", "[]"), "the id of \"a\""},
        {BPE_OF("{`a`: 2147483648}", "[]"), "the id of \"a\""},
        {BPE_OF("{`a`: 0.5}", "[]"), "vocab: expected ',' after item 0"},
        {BPE_OF("{`a`: 0} 1", "[]"), "vocab: expected nothing after '}'"},
        {BPE_OF("{`a`: 0, `\\ud800`: 1}", "[]"), "item 1 is not a token"},
        {BPE_OF("{`\xC3`: 0}", "[]"), "line 1"},
        {BPE_OF("{`a`: 0}", "[`a`]"), "merges: item 0 is not a pair"},
        {BPE_OF("{`a`: 0}", "[[`a`, `a`, `a`]]"), "merges: item 0 is not a pair"},
        {BPE_OF("{`a`: 0}", "[`a a`]"), "needs \"aa\""},
        {TEMPLATE_OF("{`SpecialToken`: {`id`: `end`}}"), "no ids for \"end\""},
        {TEMPLATE_OF("{`Sequence`: {`id`: `B`}}"), "item 0 of \"single\""},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++)
        assert_refused(cases[i][0], TRD_BAD_FILE, cases[i][1]);
}

static void unknown_parts_and_options_are_named(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {"{`version`: `2.0`," WORDPIECE "}", "version \"2.0\""},
        {"{`spell_checker`: {}," WORDPIECE "}", "\"spell_checker\""},
        {WITH("normalizer", "`type`: `Precompiled`"), "normalizer: the type \"Precompiled\""},
        {WITH("normalizer", "`type`: `NFC`, `fast`: true"), "NFC: the option \"fast\""},
        {SPLITS("{`type`: `Punctuation`}"), "pre_tokenizer: the type \"Punctuation\""},
        {SPLITS("{`type`: `Metaspace`, `replacement`: `_`, `prepend_scheme`: `last`}"), "\"last\""},
        {WITH("normalizer", "`type`: `Prepend`, `prepend`: `ab`"), "\"ab\", and only one"},
        {WITH("normalizer", "`type`: `Prepend`, `prepend`: ``"), "\"\", and only one"},
        {WITH("normalizer", "`type`: `Replace`, `pattern`: {`Regex`: ` +`}, `content`: ` `"),
         "Replace: the option \"Regex\""},
        {SPLITS("{`type`: `Split`, `pattern`: {`String`: ` `}, `behavior`: `Contiguous`}"),
         "\"Contiguous\""},
        {SPLITS("{`type`: `ByteLevel`, `add_prefix_space`: true}, {`type`: `BertPreTokenizer`}"),
         "after ByteLevel"},
        {WITH("post_processor", "`type`: `Novel`"), "post_processor: the type \"Novel\""},
        {TEMPLATE_OF(""), "the text 0 times"},
        {"{`model`: {`vocab`: [[`a`, -1.5]]}}", "model: the type \"Unigram\""},
        {"{" BYTE_LEVEL "," WORDPIECE "}", "with a ByteLevel"},
        {"{" BYTE_LEVEL "," BPE("`dropout`: 0.1,") "}", "\"dropout\""},
        {"{" BYTE_LEVEL "," BPE("`byte_fallback`: true,") "}", "\"byte_fallback\""},
        {"{" BYTE_LEVEL "," BPE("`end_of_word_suffix`: `</w>`,") "}", "\"end_of_word_suffix\""},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++)
        assert_refused(cases[i][0], TRD_UNSUPPORTED, cases[i][1]);
}

static void patterns_that_pcre2_might_read_differently_are_refused(void **state)
{
    (void)state;
    static const char *const patterns[] = {"\\\\w",   "\\\\h",   "\\\\p{Han}", "[\\\\S]", "[a&&b]",
                                           "[a[b]]",  "a{,2}",   "a{1,2}+",    "(?m:.)",  "(*UCP)",
                                           "(?i:ss)", "\\\\xe9", "\\\\u12",    "a\\\\"};
    for (size_t i = 0; i < TRD_COUNT(patterns); i++) {
        char json[1024];
        snprintf(json, sizeof json, "{" SPLIT_THEN_BYTES("%s") "," BPE("") "}", patterns[i]);
        assert_refused(json, TRD_UNSUPPORTED, "Split: the pattern's syntax at offset");
    }
}

// Puts `count` copies of `part`, with commas between, at `text`.
static void repeat(char *text, const char *part, int count)
{
    for (int i = 0; i < count; i++)
        text += sprintf(text, "%s%s", i ? "," : "", part);
}

static void a_small_file_cannot_make_a_huge_text(void **state)
{
    (void)state;
    // Each round at least doubles the text.
    static const char *const stages[][3] = {
        {"normalizer", "normalizers",
         "{`type`: `Replace`, `pattern`: {`String`: ` `}, `content`: `中`},"
         "{`type`: `BertNormalizer`, `clean_text`: false, `handle_chinese_chars`: true,"
         " `lowercase`: false}"},
        {"pre_tokenizer", "pretokenizers",
         "{`type`: `Metaspace`, `replacement`: `+`}, {`type`: `BertPreTokenizer`},"
         "{`type`: `Metaspace`, `replacement`: `-`}, {`type`: `BertPreTokenizer`}"},
    };
    for (size_t i = 0; i < TRD_COUNT(stages); i++) {
        char parts[2048], json[4096];
        repeat(parts, stages[i][2], 10);
        snprintf(json, sizeof json, "{`%s`: {`type`: `Sequence`, `%s`: [%s]}," WORDPIECE "}",
                 stages[i][0], stages[i][1], parts);
        trd_tokenizer *tokenizer = must_open(json);
        trd_tokens tokens;
        trd_error error;
        assert_int_equal(trd_tokenize(tokenizer, "a a", 3, NULL, &tokens, &error), TRD_UNSUPPORTED);
        assert_non_null(strstr(error.message, stages[i][0]));
        assert_non_null(strstr(error.message, "the limit is 16 times"));
        trd_tokenizer_close(tokenizer);
    }
}

static void a_small_file_cannot_make_a_huge_frame(void **state)
{
    (void)state;
    char ids[256], items[2048], json[4096];
    repeat(ids, "1", 65);
    repeat(items, "{`SpecialToken`: {`id`: `a`}}", 64);
    snprintf(json, sizeof json,
             WITH("post_processor", "`type`: `TemplateProcessing`, `single`: [%s],"
                                    "`special_tokens`: {`a`: {`ids`: [%s]}}"),
             items, ids);
    assert_refused(json, TRD_UNSUPPORTED, "more than 4096 tokens");
}

static void a_file_cut_anywhere_is_damaged(void **state)
{
    (void)state;
    static const char json[] = "{" QWEN "}";
    for (size_t length = 0; length < sizeof json - 1; length++) {
        trd_tokenizer *tokenizer;
        assert_int_equal(open_json(json, length, &tokenizer, NULL), TRD_BAD_FILE);
    }
}

static void a_file_with_a_wrong_byte_works_or_is_refused(void **state)
{
    (void)state;
    static const char bytes[] = "`\\{}[],:09a- \xC3", text[] = "aab  e\u0301<|endoftext|>\n";
    trd_random random = {1};
    for (int round = 0; round < 1000; round++) {
        char json[] = "{" QWEN "}";
        json[trd_random_between(&random, 0, sizeof json - 2)] =
            bytes[trd_random_between(&random, 0, sizeof bytes - 1)];
        trd_tokenizer *tokenizer;
        trd_status status = open_json(json, sizeof json - 1, &tokenizer, NULL);
        trd_tokens tokens = {0};
        if (status == TRD_OK)
            assert_int_equal(trd_tokenize(tokenizer, text, sizeof text - 1, NULL, &tokens, NULL),
                             TRD_OK);
        else
            assert_true(status == TRD_BAD_FILE || status == TRD_UNSUPPORTED);
        trd_tokens_free(&tokens);
        trd_tokenizer_close(tokenizer);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_missing_file_is_named),
        cmocka_unit_test(damage_is_named),
        cmocka_unit_test(unknown_parts_and_options_are_named),
        cmocka_unit_test(patterns_that_pcre2_might_read_differently_are_refused),
        cmocka_unit_test(a_small_file_cannot_make_a_huge_text),
        cmocka_unit_test(a_small_file_cannot_make_a_huge_frame),
        cmocka_unit_test(a_file_cut_anywhere_is_damaged),
        cmocka_unit_test(a_file_with_a_wrong_byte_works_or_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
