// Reads the model "gpt2": byte-level BPE. The file does not hold its splits, but names them.
#include "common/names.h"
#include "common/numbers.h"
#include "text/gguf/models.h"

// Qwen 2 and Llama 3 differ in how many digits make a word.
#define PATTERN_WITH(digits)                                                                       \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\r\\n\\p{L}\\p{N}]?\\p{L}+|" digits                           \
    "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

// Mistral's Tekken starts a word at a capital that follows a small letter.
#define BEFORE_WORD "[^\\r\\n\\p{L}\\p{N}]?"
#define CAPITAL "[\\p{Lu}\\p{Lt}\\p{Lm}\\p{Lo}\\p{M}]"
#define SMALL "[\\p{Ll}\\p{Lm}\\p{Lo}\\p{M}]"
#define TEKKEN_PATTERN                                                                             \
    BEFORE_WORD CAPITAL "*" SMALL "+|" BEFORE_WORD CAPITAL "+" SMALL "*|\\p{N}"                    \
                        "| ?[^\\s\\p{L}\\p{N}]+[\\r\\n/]*|\\s*[\\r\\n]+|\\s+(?!\\S)|\\s+"

// What the tokenizer.json of a family of models has.
typedef struct recipe {
    const char *pattern;
    bool nfc;
    bool each_digit; // is split off before the pattern is tried
    bool ignore_merges;
    bool adds_start;
} recipe;

static const recipe qwen2 = {PATTERN_WITH("\\p{N}"), .nfc = true};
static const recipe llama3 = {PATTERN_WITH("\\p{N}{1,3}"), .ignore_merges = true,
                              .adds_start = true};
static const recipe tekken = {TEKKEN_PATTERN, .ignore_merges = true, .adds_start = true};
static const recipe smollm = {TRD_GPT2_PATTERN, .each_digit = true};
static const recipe gpt2 = {.pattern = TRD_GPT2_PATTERN};

static const recipe *find_recipe(trd_fields *fields)
{
    static const char key[] = TRD_TOKENIZER_KEY("pre");
    static const struct {
        const char *name;
        const recipe *recipe;
    } known[] = {{"qwen2", &qwen2},     {"llama-bpe", &llama3}, {"llama3", &llama3},
                 {"llama-v3", &llama3}, {"smollm", &smollm},    {"gpt-2", &gpt2},
                 {"tekken", &tekken}};
    const char *name = trd_field_text(fields, key, "default");
    trd_names names = {0};
    for (size_t i = 0; i < TRD_COUNT(known); i++) {
        if (strcmp(name, known[i].name) == 0)
            return known[i].recipe;
        trd_names_add(&names, known[i].name);
    }
    trd_fields_fail(fields, TRD_UNSUPPORTED,
                    "\"%s\" is \"%s\", which Treadle lacks; choose a model with one of %s", key,
                    name, names.text);
    return NULL;
}

trd_status trd_gguf_add_bpe_token(trd_tokenizer *tokenizer, trd_gguf_token token, void *context,
                                  trd_error *error)
{
    (void)context;
    trd_added_token added = {.id = token.id, .special = trd_token_is_special(token)};
    if ((added.special || token.type == TRD_TOKEN_USER) &&
        !trd_added_insert(&tokenizer->raw_tokens, token.text, added))
        return TRD_NO_MEMORY(error);
    return trd_gguf_add_token(tokenizer, token, error);
}

static trd_status add_splits(trd_pretokenizer *splits, const recipe *how, trd_error *error)
{
    if (!TRD_RESERVE(*splits, 2))
        return TRD_NO_MEMORY(error);
    if (how->each_digit)
        splits->items[splits->count++] = (trd_split){.kind = TRD_SPLIT_EACH_DIGIT};
    trd_split split = {.kind = TRD_SPLIT_REGEX};
    TRD_TRY(trd_regex_create(trd_span_of_string(how->pattern), false, &split.regex, error));
    splits->items[splits->count++] = split;
    return TRD_OK;
}

// A merge is "left right".
static trd_status add_merges(trd_bpe *model, trd_gguf_list merges, trd_error *error)
{
    for (size_t i = 0; i < merges.count; i++) {
        size_t length;
        const char *text = trd_cursor_string(&merges.values, &length);
        const char *space = memchr(text, ' ', length);
        if (!space)
            return TRD_FAIL(error, TRD_BAD_FILE, "merge %zu is not a pair of tokens" TRD_DAMAGED,
                            i);
        TRD_TRY(trd_bpe_add_merge(model, (trd_span){text, space},
                                  (trd_span){space + 1, text + length}, error));
    }
    return TRD_OK;
}

static trd_status build(trd_tokenizer *tokenizer, const recipe *how, trd_gguf_list merges,
                        trd_error *error)
{
    tokenizer->byte_level = true;
    tokenizer->decoder.kind = TRD_DECODE_BYTE_LEVEL;
    tokenizer->model = TRD_WORD_MODEL_BPE;
    tokenizer->bpe.unknown = TRD_NO_TOKEN;
    tokenizer->bpe.ignore_merges = how->ignore_merges;
    TRD_TRY(add_splits(&tokenizer->pretokenizer, how, error));
    TRD_TRY(trd_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, error));
    return add_merges(&tokenizer->bpe, merges, error);
}

// Qwen3-Embedding ends a text with <|endoftext|>, though its files may call <|im_end|> the end.
static int32_t find_end(trd_gguf_tokens *tokens)
{
    const char *architecture = trd_field_text(&tokens->fields, "general.architecture", "");
    int32_t id =
        trd_vocabulary_find(&tokens->tokenizer->vocabulary, trd_span_of_string("<|endoftext|>"));
    if (id != TRD_NO_TOKEN && strcmp(architecture, "qwen3") == 0)
        return id;
    return trd_gguf_tokens_id(tokens, TRD_TOKENIZER_KEY("eos_token_id"), NULL);
}

void trd_gguf_read_bpe_frame(trd_gguf_tokens *tokens, bool adds_start)
{
    trd_frame *frame = &tokens->tokenizer->frame;
    if (trd_field_flag(&tokens->fields, TRD_TOKENIZER_KEY("add_bos_token"), adds_start))
        trd_gguf_tokens_frame(tokens, &frame->before,
                              trd_gguf_tokens_id(tokens, TRD_TOKENIZER_KEY("bos_token_id"), NULL));
    if (trd_field_flag(&tokens->fields, TRD_TOKENIZER_KEY("add_eos_token"), false))
        trd_gguf_tokens_frame(tokens, &frame->after, find_end(tokens));
}

void trd_gguf_read_bpe(trd_gguf_tokens *tokens)
{
    trd_fields *fields = &tokens->fields;
    const recipe *how = find_recipe(fields);
    if (!how)
        return;
    if (trd_field_flag(fields, TRD_TOKENIZER_KEY("normalizer.nfc"), how->nfc))
        trd_gguf_tokens_rewrite(tokens, TRD_REWRITE_NFC);
    trd_gguf_list merges =
        trd_gguf_field_list(tokens->file, fields, TRD_TOKENIZER_KEY("merges"), TRD_GGUF_STRING);
    if (trd_gguf_tokens_visit(tokens, trd_gguf_add_bpe_token, NULL) &&
        trd_gguf_tokens_note(tokens, build(tokens->tokenizer, how, merges, fields->error)))
        trd_gguf_read_bpe_frame(tokens, how->adds_start);
}
