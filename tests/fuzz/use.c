#include "fuzz/use.h"

#include <math.h>

#include "common/numbers.h"
#include "common/utf8_check.h"
#include "fuzz/support.h"
#include "text/detokenizer.h"
#include "text/pipeline.h"
#include "treadle/experimental_model.h"

// The default sizes take tens of megabytes, whatever the model.
enum { BATCH_TOKENS = 16, CACHE_TOKENS = 48, LONGEST_TEXT = 256, STEPS = 3 };

static bool is_utf8(const char *text, size_t length)
{
    return trd_utf8_valid_length(text, length) == length;
}

bool fuzz_opened(trd_status status, const trd_error *error)
{
    // The caller does choose the part of a split file, and the precision.
    if (status == TRD_INVALID && !strstr(error->message, "give the first part") &&
        !strstr(error->message, "does not fit f16"))
        fuzz_fail("the caller is blamed for a file: %s", error->message);
    return fuzz_ok(status, error);
}

static void detokenize(const trd_tokenizer *tokenizer, const int32_t *ids, size_t count)
{
    trd_error error;
    trd_detokenize_desc desc;
    trd_detokenize_desc_init(&desc, sizeof desc);
    desc.skip_special_tokens = count % 2;
    trd_text text;
    if (!fuzz_ok(trd_detokenize(tokenizer, ids, count, &desc, &text, &error), &error))
        return;
    FUZZ_ASSERT(is_utf8(text.bytes, text.length) && text.bytes[text.length] == '\0');
    trd_text_free(&text);

    trd_detokenizer stream;
    fuzz_must(trd_detokenizer_begin(&stream, tokenizer, ids, count / 2, &error), &error);
    trd_bytes piece = {0};
    for (size_t i = count / 2; i <= count; i++, piece.count = 0) {
        FUZZ_ASSERT(i < count ? trd_detokenizer_feed(&stream, ids[i], &piece)
                              : trd_detokenizer_finish(&stream, &piece));
        FUZZ_ASSERT(is_utf8(piece.items, piece.count));
    }
    free(piece.items);
}

// As a chat does, where every other word is a user's.
static void tokenize_quoted(const trd_tokenizer *tokenizer, trd_span text)
{
    size_t length = trd_span_length(text);
    bool *quoted = calloc(length + 1, sizeof *quoted);
    FUZZ_ASSERT(quoted);
    for (size_t i = 1; i < length; i++)
        quoted[i] = quoted[i - 1] != (text.start[i] == ' ');
    trd_error error;
    trd_tokens tokens = {0};
    fuzz_ok(trd_tokenize_quoted(tokenizer, text, quoted, &tokens, &error), &error);
    trd_tokens_free(&tokens);
    free(quoted);
}

void fuzz_use_tokenizer(const trd_tokenizer *tokenizer, trd_span text)
{
    size_t length = trd_span_length(text);
    trd_error error;
    trd_tokens whole, cut;
    if (!fuzz_ok(trd_tokenize(tokenizer, text.start, length, NULL, &whole, &error), &error))
        return;
    for (size_t i = 0; i < whole.count; i++)
        FUZZ_ASSERT(whole.ids[i] >= 0);
    detokenize(tokenizer, whole.ids, whole.count);

    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    desc.max_tokens = 1 + length % 8;
    desc.parse_special_tokens = false;
    if (fuzz_ok(trd_tokenize(tokenizer, text.start, length, &desc, &cut, &error), &error))
        FUZZ_ASSERT(cut.count == (size_t)trd_min((int64_t)cut.uncut_count, 1 + length % 8));
    trd_tokens_free(&cut);
    trd_tokens_free(&whole);
    tokenize_quoted(tokenizer, text);

    // A model may draw any ids, in any order.
    int32_t ids[LONGEST_TEXT];
    size_t count = (size_t)trd_min((int64_t)length, LONGEST_TEXT);
    for (size_t i = 0; i < count; i++)
        ids[i] = (unsigned char)text.start[i] % (int32_t)(tokenizer->vocabulary.entries.count + 4);
    detokenize(tokenizer, ids, count);
}

static trd_type precision_of(const json_t *recipe)
{
    static const trd_type types[] = {TRD_NONE, TRD_F32, TRD_F16, TRD_BF16};
    return types[(size_t)json_integer_value(json_object_get(recipe, "precision")) %
                 TRD_COUNT(types)];
}

static trd_input text_of(const json_t *recipe)
{
    const json_t *text = json_object_get(recipe, "text");
    if (!json_is_string(text) || json_string_length(text) > LONGEST_TEXT)
        return trd_input_text("ab a", 4);
    return trd_input_text(json_string_value(text), json_string_length(text));
}

// Good ids may fail only by the model's limit, or by what its weights make of them.
static void embed(trd_embedder *embedder, const trd_input *input)
{
    size_t dimensions = trd_embedder_get_info(embedder)->dimensions;
    float *vector = malloc(dimensions * sizeof *vector);
    FUZZ_ASSERT(vector);
    trd_embed_desc desc;
    trd_embed_desc_init(&desc, sizeof desc);
    desc.truncate = input->kind == TRD_INPUT_TEXT;
    trd_error error;
    trd_status status = trd_embed(embedder, &desc, input, 1, vector, &error);
    if (fuzz_ok(status, &error)) {
        for (size_t i = 0; i < dimensions; i++)
            FUZZ_ASSERT(isfinite(vector[i]));
    } else if (input->kind == TRD_INPUT_IDS && status != TRD_BAD_FILE &&
               trd_embedder_get_report(embedder)->fault <= TRD_FAULT_MALFORMED) {
        fuzz_must(status, &error);
    }
    free(vector);
}

static void use_embedder(trd_embedder *embedder, const json_t *recipe)
{
    trd_input text = text_of(recipe);
    int32_t ids[] = {(int32_t)trd_embedder_get_info(embedder)->vocabulary - 1, 0};
    embed(embedder, &text);
    embed(embedder, &(trd_input){TRD_INPUT_IDS, ids, TRD_COUNT(ids)});
    trd_embedder_close(embedder);
}

static void use_generator(trd_generator *generator, const json_t *recipe)
{
    const trd_generator_info *info = trd_generator_get_info(generator);
    trd_generate_desc desc;
    trd_generate_desc_init(&desc, sizeof desc);
    desc.seed = 1;
    int32_t last = (int32_t)info->vocabulary - 1;
    trd_input prompts[] = {trd_input_ids(&last, 1), text_of(recipe)};
    trd_error error;
    for (size_t i = 0; i < TRD_COUNT(prompts); i++)
        fuzz_ok(trd_generator_submit(generator, &desc, &prompts[i], NULL, &error), &error);
    for (int step = 0; step < STEPS; step++) {
        const trd_generator_event *event;
        fuzz_must(trd_generator_step(generator, &event, &error), &error);
        for (; event; event = event->next) {
            FUZZ_ASSERT(event->token <= last && (event->token < 0) == (event->error != NULL));
            FUZZ_ASSERT(is_utf8(event->text, event->text_length));
        }
    }
    trd_generator_close(generator);
}

static trd_embedder_desc embedder_desc(const char *path, const json_t *recipe)
{
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = path;
    desc.precision = precision_of(recipe);
    desc.batch_tokens = BATCH_TOKENS;
    return desc;
}

static trd_generator_desc generator_desc(const char *path, const json_t *recipe)
{
    trd_generator_desc desc;
    trd_generator_desc_init(&desc, sizeof desc);
    desc.path = path;
    desc.precision = precision_of(recipe);
    desc.batch_tokens = BATCH_TOKENS;
    desc.batch_requests = 2;
    desc.cache_tokens = CACHE_TOKENS;
    return desc;
}

void fuzz_use_model(const char *path, const json_t *recipe)
{
    trd_error error;
    trd_model_facts facts = {0};
    bool inspected = fuzz_opened(trd_model_inspect(path, &facts, &error), &error);

    trd_embedder_desc embedding = embedder_desc(path, recipe);
    trd_embedder *embedder;
    if (fuzz_opened(trd_embedder_open(fuzz_device(), &embedding, &embedder, &error), &error)) {
        FUZZ_ASSERT(inspected);
        use_embedder(embedder, recipe);
    }

    trd_generator_desc generation = generator_desc(path, recipe);
    trd_generator *generator;
    if (fuzz_opened(trd_generator_open(fuzz_device(), &generation, &generator, &error), &error)) {
        FUZZ_ASSERT(!inspected || facts.can_generate);
        use_generator(generator, recipe);
    }
}

void fuzz_use_random_model(const char *config, const json_t *recipe)
{
    trd_generator_desc desc = generator_desc(NULL, recipe);
    trd_generator *generator;
    trd_error error;
    if (fuzz_ok(trd_generator_open_random(fuzz_device(), &desc, config, 1, &generator, &error),
                &error))
        use_generator(generator, recipe);
}
