// Text to ids, on tokenizers small enough to check by eye.
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"
#include "text/support.h"

#define UNCASED "{" BERT_NORMALIZER(null, true) "," BERT_SPLIT "," WORDPIECE "}"
#define FRAMED "{" BERT_SPLIT "," BERT_FRAME "," WORDPIECE "}"
#define GPT2 "{" BYTE_LEVEL "," BPE("") "}"
#define WITH_TOKEN(fields)                                                                         \
    "{`normalizer`: {`type`: `Lowercase`}, `added_tokens`: [{`content`: `<X>`, " fields            \
    "}]," BYTE_LEVEL "," BPE("") "}"
#define PLAIN_TOKEN "`normalized`: false, `special`: false"

// `text` is a literal, so that it may hold a NUL.
#define assert_ids(json, text, ids) check_ids(json, text, sizeof(text) - 1, NULL, ids)
#define assert_ids_with(desc, json, text, ids) check_ids(json, text, sizeof(text) - 1, desc, ids)

static void check_ids(const char *json, const char *text, size_t length,
                      const trd_tokenize_desc *desc, const char *expected)
{
    trd_tokenizer *tokenizer = must_open(json);
    trd_tokens tokens;
    assert_int_equal(trd_tokenize(tokenizer, text, length, desc, &tokens, NULL), TRD_OK);
    char ids[256] = "";
    for (size_t i = 0; i < tokens.count; i++)
        snprintf(ids + strlen(ids), sizeof ids - strlen(ids), i ? " %d" : "%d", tokens.ids[i]);
    assert_string_equal(ids, expected);
    trd_tokens_free(&tokens);
    trd_tokenizer_close(tokenizer);
}

static trd_tokenize_desc defaults(void)
{
    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    return desc;
}

static void wordpiece_takes_the_longest_token_or_gives_up_on_the_word(void **state)
{
    (void)state;
    assert_ids(UNCASED, "abab aab!a中a", "6 4 5 3 4 5 11 3 12 3");
    assert_ids(UNCASED, "abz a", "0 3");
    assert_ids(UNCASED, "aaaaaaaaaaaa aaaaaaaaaaaaa", "3 4 4 4 4 4 4 4 4 4 4 4 0");
}

static void case_and_accents_follow_the_file(void **state)
{
    (void)state;
    assert_ids(UNCASED, "Dvořák", "7");
    assert_ids("{" BERT_NORMALIZER(null, false) "," WORDPIECE "}", "Dvořák", "8");
    assert_ids("{" BERT_NORMALIZER(true, false) "," WORDPIECE "}", "Dvořák", "9");
    assert_ids("{" BERT_NORMALIZER(false, true) "," WORDPIECE "}", "Dvořák", "10");
}

static void merges_go_by_rank_and_then_from_the_left(void **state)
{
    (void)state;
    assert_ids(GPT2, "aab", "0 11");
    assert_ids(GPT2, "aaa", "10 0");
    assert_ids(GPT2, "b   a", "1 15 12");
    assert_ids(GPT2, "bee", "1 2 2");
    assert_ids("{" BYTE_LEVEL "," BPE("`ignore_merges`: true,") "}", "bee", "17");
}

static void qwen_composes_accents_and_ends_with_one_end_of_text(void **state)
{
    (void)state;
    assert_ids("{" QWEN "}", "\u00e9", "13 18");
    assert_ids("{" QWEN "}", "e\u0301", "13 18");
    assert_ids(GPT2, "e\u0301", "2 14");
    assert_ids("{" QWEN "}", "", "18");
}

static void a_nul_byte_is_text(void **state)
{
    (void)state;
    assert_ids("{" QWEN "}", "a\0b\0", "0 5 1 5 18");
    assert_ids(UNCASED, "a\0b a", "6 3");
}

static void added_tokens_obey_their_flags(void **state)
{
    (void)state;
    assert_ids(WITH_TOKEN(PLAIN_TOKEN), "a <X> b<x>", "0 3 18 3 1");
    assert_ids(WITH_TOKEN("`normalized`: true, `special`: false"), "<X>b<x>", "18 1 18");
    assert_ids(WITH_TOKEN(PLAIN_TOKEN ", `lstrip`: true"), "a \n<X> b", "0 18 3 1");
    assert_ids(WITH_TOKEN(PLAIN_TOKEN ", `rstrip`: true"), "a <X> \nb", "0 3 18 1");
    assert_ids(WITH_TOKEN(PLAIN_TOKEN ", `single_word`: true"), "é<X> <X> <X>b", "13 3 18 3 1");
}

static void special_tokens_can_stay_text(void **state)
{
    (void)state;
    trd_tokenize_desc desc = defaults();
    assert_ids_with(&desc, "{" QWEN "}", "a<|endoftext|>", "0 18 18");
    desc.parse_special_tokens = false;
    assert_ids_with(&desc, "{" QWEN "}", "a<|endoftext|>", "0 2 2 18");
    assert_ids_with(&desc, WITH_TOKEN(PLAIN_TOKEN), "<X>", "18");
}

// A chat template writes its own first token, so its output is tokenized with no frame.
static void the_frame_can_be_left_off(void **state)
{
    (void)state;
    trd_tokenize_desc desc = defaults();
    desc.add_special_tokens = false;
    assert_ids(FRAMED, "a", "1 3 2");
    assert_ids_with(&desc, FRAMED, "a", "3");
    assert_ids_with(&desc, FRAMED, "", "");
    assert_ids_with(&desc, "{" QWEN "}", "<|endoftext|>a", "18 0");
}

static void text_is_cut_before_it_is_framed(void **state)
{
    (void)state;
    trd_tokenize_desc desc = defaults();
    const char *expected[] = {"1 2", "1 3 2", "1 3 6 2", "1 3 6 11 2", "1 3 6 11 2"};
    for (size_t i = 0; i < TRD_COUNT(expected); i++) {
        desc.max_tokens = 2 + i;
        assert_ids_with(&desc, FRAMED, "a ab !", expected[i]);
    }
    desc.max_tokens = 3;
    assert_ids_with(&desc, "{" QWEN "}", "beeb", "1 2 18");

    trd_tokenizer *tokenizer = must_open(FRAMED);
    trd_tokens tokens;
    trd_error error;
    assert_int_equal(trd_tokenize(tokenizer, "a ab !", 6, &desc, &tokens, NULL), TRD_OK);
    assert_int_equal(tokens.uncut_count, 5);
    trd_tokens_free(&tokens);
    desc.max_tokens = 1;
    assert_int_equal(trd_tokenize(tokenizer, "a", 1, &desc, &tokens, &error), TRD_INVALID);
    assert_non_null(strstr(error.message, "the 2 special tokens"));
    trd_tokenizer_close(tokenizer);
}

static size_t count_for_run(const char *json, const char *unit)
{
    enum { REPEATS = 200000 };
    size_t size = strlen(unit);
    char *text = malloc(REPEATS * size);
    assert_non_null(text);
    for (size_t i = 0; i < REPEATS * size; i++)
        text[i] = unit[i % size];
    trd_tokenizer *tokenizer = must_open(json);
    trd_tokens tokens;
    assert_int_equal(trd_tokenize(tokenizer, text, REPEATS * size, NULL, &tokens, NULL), TRD_OK);
    size_t count = tokens.count;
    trd_tokens_free(&tokens);
    trd_tokenizer_close(tokenizer);
    free(text);
    return count;
}

static void long_runs_are_tokenized(void **state)
{
    (void)state;
    const struct {
        const char *unit;
        size_t bpe, wordpiece;
    } runs[] = {
        {"a", 100000, 1},  {" ", 100000, 0},
        {"\n", 100000, 0}, {"\u0301", 200000, 0},
        {"!", 0, 200000},  {"\u0301\u0323", 400000, 0}, // marks that have to be reordered
    };
    for (size_t i = 0; i < TRD_COUNT(runs); i++) {
        assert_int_equal(count_for_run("{" QWEN "}", runs[i].unit), runs[i].bpe + 1);
        assert_int_equal(count_for_run(GPT2, runs[i].unit), runs[i].bpe);
        assert_int_equal(count_for_run(UNCASED, runs[i].unit), runs[i].wordpiece);
    }
    // A repeated group outgrows the stack of PCRE2's compiled code.
    assert_int_equal(count_for_run("{" SPLIT_THEN_BYTES("(?:a|bb)+") "," BPE("") "}", "a"), 100000);
}

static void bad_arguments_leave_the_tokens_empty(void **state)
{
    (void)state;
    trd_tokenizer *tokenizer = must_open(FRAMED);
    trd_tokens tokens = {.count = 9};
    trd_error error;
    assert_int_equal(trd_tokenize(tokenizer, "ab \xFF", 4, NULL, &tokens, &error), TRD_INVALID);
    assert_non_null(strstr(error.message, "byte offset 3"));
    assert_int_equal(tokens.count, 0);
    assert_null(tokens.ids);
    trd_tokenize_desc unstamped = {0};
    assert_int_equal(trd_tokenize(tokenizer, "a", 1, &unstamped, &tokens, NULL), TRD_INVALID);
    assert_int_equal(trd_tokenize(NULL, "a", 1, NULL, &tokens, NULL), TRD_INVALID);
    assert_int_equal(trd_tokenize(tokenizer, "a", 1, NULL, NULL, NULL), TRD_INVALID);
    assert_int_equal(trd_tokenize(tokenizer, NULL, 1, NULL, &tokens, NULL), TRD_INVALID);
    assert_int_equal(trd_tokenize(tokenizer, NULL, 0, NULL, &tokens, NULL), TRD_OK);
    assert_int_equal(tokens.count, 2);
    trd_tokens_free(&tokens);
    trd_tokens_free(NULL);
    trd_tokenizer_close(tokenizer);
    trd_tokenizer_close(NULL);
}

// Returns NULL if a result was wrong.
static void *tokenize_many_times(void *tokenizer)
{
    static const char text[] = "aab e\u0301\n\n";
    static const int32_t expected[] = {0, 11, 3, 13, 16, 18};
    bool right = true;
    for (int i = 0; right && i < 5000; i++) {
        trd_tokens tokens;
        right = trd_tokenize(tokenizer, text, sizeof text - 1, NULL, &tokens, NULL) == TRD_OK &&
                tokens.count == TRD_COUNT(expected) &&
                memcmp(tokens.ids, expected, sizeof expected) == 0;
        trd_tokens_free(&tokens);
    }
    return right ? tokenizer : NULL;
}

static void threads_share_a_tokenizer(void **state)
{
    (void)state;
    trd_tokenizer *tokenizer = must_open("{" QWEN "}");
    pthread_t threads[4];
    for (size_t i = 0; i < TRD_COUNT(threads); i++)
        assert_int_equal(pthread_create(&threads[i], NULL, tokenize_many_times, tokenizer), 0);
    for (size_t i = 0; i < TRD_COUNT(threads); i++) {
        void *result;
        assert_int_equal(pthread_join(threads[i], &result), 0);
        assert_non_null(result);
    }
    trd_tokenizer_close(tokenizer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(wordpiece_takes_the_longest_token_or_gives_up_on_the_word),
        cmocka_unit_test(case_and_accents_follow_the_file),
        cmocka_unit_test(merges_go_by_rank_and_then_from_the_left),
        cmocka_unit_test(qwen_composes_accents_and_ends_with_one_end_of_text),
        cmocka_unit_test(a_nul_byte_is_text),
        cmocka_unit_test(added_tokens_obey_their_flags),
        cmocka_unit_test(special_tokens_can_stay_text),
        cmocka_unit_test(the_frame_can_be_left_off),
        cmocka_unit_test(text_is_cut_before_it_is_framed),
        cmocka_unit_test(long_runs_are_tokenized),
        cmocka_unit_test(bad_arguments_leave_the_tokens_empty),
        cmocka_unit_test(threads_share_a_tokenizer),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
