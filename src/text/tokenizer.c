// The public functions, and the path of a text through the stages of pipeline.h.
#include "treadle/tokenizer.h"

#include <sys/stat.h>

#include "common/sized.h"
#include "common/utf8_check.h"
#include "formats/gguf/file.h"
#include "text/gguf/reader.h"
#include "text/json/reader.h"
#include "text/pipeline.h"

// All that one call changes.
typedef struct encoding {
    const trd_tokenizer *tokenizer;
    bool parse_special;
    trd_normalizer_scratch normalizer;
    trd_pretokenizer_scratch pretokenizer;
    trd_bpe_scratch bpe;
    trd_bytes normal; // this and the next are for normalize_runs
    TRD_ARRAY(bool) normal_quoted;
    trd_ids ids;
} encoding;

// A part of the text, on its way through the stages.
typedef struct passage {
    trd_span text;
    const bool *quoted; // NULL, or as for trd_tokenize_quoted
    bool first;         // nothing precedes it
} passage;

typedef trd_status encode_function(encoding *job, passage part, trd_error *error);

static trd_status read_file_or_folder(const char *path, trd_tokenizer *tokenizer, trd_error *error)
{
    if (trd_is_gguf(path))
        return trd_read_tokenizer_gguf(path, tokenizer, error);
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISDIR(about.st_mode))
        return trd_read_tokenizer_json(path, tokenizer, error);
    trd_path file;
    TRD_TRY(trd_path_join(path, "tokenizer.json", &file, error));
    return trd_read_tokenizer_json(file.text, tokenizer, error);
}

trd_status trd_tokenizer_open(const char *path, trd_tokenizer **tokenizer, trd_error *error)
{
    if (tokenizer)
        *tokenizer = NULL;
    if (!path || !tokenizer)
        return TRD_FAIL(error, TRD_INVALID, "trd_tokenizer_open: `%s` is NULL",
                        path ? "tokenizer" : "path");
    trd_tokenizer *made = calloc(1, sizeof *made);
    trd_status status = made ? read_file_or_folder(path, made, error) : TRD_NO_MEMORY(error);
    if (status == TRD_OK)
        *tokenizer = made;
    else
        trd_tokenizer_close(made);
    return status;
}

void trd_tokenizer_close(trd_tokenizer *tokenizer)
{
    if (!tokenizer)
        return;
    trd_added_free(&tokenizer->raw_tokens);
    free(tokenizer->normalizer.items);
    trd_added_free(&tokenizer->normalized_tokens);
    trd_pretokenizer_free(&tokenizer->pretokenizer);
    trd_vocabulary_free(&tokenizer->vocabulary);
    trd_bpe_free(&tokenizer->bpe);
    trd_wordpiece_free(&tokenizer->wordpiece);
    trd_frame_free(&tokenizer->frame);
    trd_decoder_free(&tokenizer->decoder);
    free(tokenizer);
}

trd_status trd_tokenizer_ignore_case(trd_tokenizer *tokenizer, trd_error *error)
{
    trd_normalizer *steps = &tokenizer->normalizer;
    if (!TRD_RESERVE(*steps, 1))
        return TRD_NO_MEMORY(error);
    memmove(steps->items + 1, steps->items, steps->count++ * sizeof *steps->items);
    steps->items[0] = (trd_rewrite){.kind = TRD_REWRITE_LOWERCASE};
    return TRD_OK;
}

static trd_status encode_words(encoding *job, passage part, trd_error *error)
{
    const trd_tokenizer *tokenizer = job->tokenizer;
    TRD_TRY(trd_pretokenize(&tokenizer->pretokenizer, part.text, part.first, &job->pretokenizer,
                            error));
    const trd_words *words = &job->pretokenizer.words;
    for (size_t i = 0; i < words->count; i++) {
        bool done = tokenizer->model == TRD_WORD_MODEL_BPE
                        ? trd_bpe_encode(&tokenizer->bpe, words->items[i], &job->bpe, &job->ids)
                        : trd_wordpiece_encode(&tokenizer->wordpiece, words->items[i], &job->ids);
        if (!done)
            return TRD_NO_MEMORY(error);
    }
    return TRD_OK;
}

// Picks `tokens` out of the text, and passes what lies between them to `encode_plain`.
static trd_status encode_around(encoding *job, const trd_added_tokens *tokens, passage whole,
                                encode_function *encode_plain, trd_error *error)
{
    trd_added_scan scan = trd_added_begin(tokens, whole.text, whole.quoted, job->parse_special);
    for (;;) {
        trd_span plain;
        int32_t id = trd_added_next(&scan, &plain);
        ptrdiff_t offset = plain.start - whole.text.start;
        passage part = {plain, whole.quoted ? whole.quoted + offset : NULL,
                        whole.first && offset == 0};
        TRD_TRY(encode_plain(job, part, error));
        if (id == TRD_NO_TOKEN)
            return TRD_OK;
        if (!TRD_PUSH(job->ids, id))
            return TRD_NO_MEMORY(error);
    }
}

// Normalizes each run of bytes that are alike in being quoted, so that the flags carry over.
static trd_status normalize_runs(encoding *job, passage *part, trd_error *error)
{
    job->normal.count = job->normal_quoted.count = 0;
    size_t length = trd_span_length(part->text);
    for (size_t start = 0, end = 0; start < length; start = end) {
        while (end < length && part->quoted[end] == part->quoted[start])
            end++;
        trd_span run = trd_span_of(part->text.start + start, end - start);
        TRD_TRY(
            trd_normalize(&job->tokenizer->normalizer, &run, start > 0, &job->normalizer, error));
        if (!trd_bytes_append(&job->normal, run) ||
            !TRD_RESERVE(job->normal_quoted, trd_span_length(run)))
            return TRD_NO_MEMORY(error);
        while (job->normal_quoted.count < job->normal.count)
            job->normal_quoted.items[job->normal_quoted.count++] = part->quoted[start];
    }
    part->text = trd_span_of(job->normal.items, job->normal.count);
    part->quoted = job->normal_quoted.items;
    return TRD_OK;
}

static trd_status normalize_and_encode(encoding *job, passage part, trd_error *error)
{
    const trd_tokenizer *tokenizer = job->tokenizer;
    if (part.text.start == part.text.end)
        return TRD_OK;
    if (part.quoted && tokenizer->normalized_tokens.any_special) {
        TRD_TRY(normalize_runs(job, &part, error));
    } else {
        TRD_TRY(trd_normalize(&tokenizer->normalizer, &part.text, false, &job->normalizer, error));
        part.quoted = NULL;
    }
    return encode_around(job, &tokenizer->normalized_tokens, part, encode_words, error);
}

static trd_status encode(const trd_tokenizer *tokenizer, trd_span text, const bool *quoted,
                         const trd_tokenize_desc *desc, trd_tokens *tokens, trd_error *error)
{
    static const trd_frame no_frame;
    encoding job = {.tokenizer = tokenizer,
                    .parse_special = desc->parse_special_tokens,
                    .bpe.barred = quoted ? &tokenizer->decoder : NULL};
    passage whole = {text, quoted, .first = true};
    trd_status status =
        encode_around(&job, &tokenizer->raw_tokens, whole, normalize_and_encode, error);
    if (status == TRD_OK)
        status = trd_frame_apply(desc->add_special_tokens ? &tokenizer->frame : &no_frame, &job.ids,
                                 desc->max_tokens, tokens, error);
    trd_normalizer_scratch_free(&job.normalizer);
    trd_pretokenizer_scratch_free(&job.pretokenizer);
    trd_bpe_scratch_free(&job.bpe);
    free(job.normal.items);
    free(job.normal_quoted.items);
    free(job.ids.items);
    return status;
}

trd_status trd_tokenize_quoted(const trd_tokenizer *tokenizer, trd_span text, const bool *quoted,
                               trd_tokens *tokens, trd_error *error)
{
    static const trd_tokenize_desc unframed = {.parse_special_tokens = true};
    return encode(tokenizer, text, quoted, &unframed, tokens, error);
}

void trd_tokenize_desc_init(trd_tokenize_desc *desc, size_t size)
{
    static const trd_tokenize_desc defaults = {.add_special_tokens = true,
                                               .parse_special_tokens = true};
    trd_sized_init(desc, size, &defaults, sizeof defaults);
}

trd_status trd_tokenize(const trd_tokenizer *tokenizer, const char *text, size_t length,
                        const trd_tokenize_desc *desc, trd_tokens *tokens, trd_error *error)
{
    if (tokens)
        *tokens = (trd_tokens){0};
    if (!tokenizer || !tokens || (!text && length > 0))
        return TRD_FAIL(error, TRD_INVALID, "trd_tokenize: `%s` is NULL",
                        !tokenizer ? "tokenizer"
                        : !tokens  ? "tokens"
                                   : "text");
    trd_tokenize_desc ours;
    trd_tokenize_desc_init(&ours, sizeof ours);
    if (desc)
        TRD_TRY(trd_sized_read(&ours, sizeof ours, TRD_SIZE_THROUGH(trd_tokenize_desc, max_tokens),
                               desc, error));
    TRD_TRY(trd_utf8_check(text, length, error));
    return encode(tokenizer, trd_span_of(text ? text : "", length), NULL, &ours, tokens, error);
}

void trd_tokens_free(trd_tokens *tokens)
{
    if (!tokens)
        return;
    free(tokens->ids);
    *tokens = (trd_tokens){0};
}
