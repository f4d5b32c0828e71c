// Reads the model "llama": SentencePiece's BPE. It has no list of merges. Any two neighbours that
// spell a token may merge, and the token with the highest score goes first.
#include <math.h>

#include "text/gguf/models.h"

// Finding a token's merges takes time in the square of its length. Real ones stay under 100 bytes.
enum { LONGEST_PIECE = 256 };

typedef struct piece {
    trd_gguf_token token;
    float score;
} piece;

// The tokens that merges can make.
typedef struct pieces {
    trd_cursor scores; // of all the tokens
    TRD_ARRAY(piece) list;
} pieces;

static float score_of(trd_cursor scores, int32_t id)
{
    trd_cursor_skip(&scores, (uint64_t)id, sizeof(float));
    uint32_t bits = (uint32_t)trd_cursor_number(&scores, sizeof bits);
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

static trd_status add_piece(trd_tokenizer *tokenizer, trd_gguf_token token, void *context,
                            trd_error *error)
{
    TRD_TRY(trd_gguf_add_bpe_token(tokenizer, token, NULL, error));
    if (token.type != TRD_TOKEN_NORMAL)
        return TRD_OK;
    pieces *all = context;
    piece found = {token, score_of(all->scores, token.id)};
    if (isnan(found.score))
        return TRD_FAIL(error, TRD_BAD_FILE, "the score of token %d is NaN" TRD_DAMAGED, token.id);
    if (trd_span_length(token.text) > LONGEST_PIECE)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "token %d has %zu bytes, and the most is %d",
                        token.id, trd_span_length(token.text), LONGEST_PIECE);
    return TRD_PUSH(all->list, found) ? TRD_OK : TRD_NO_MEMORY(error);
}

static int by_falling_score(const void *left, const void *right)
{
    const piece *a = left;
    const piece *b = right;
    return (a->score < b->score) - (a->score > b->score);
}

// Equal scores share a rank, so that of those the leftmost pair goes first.
static trd_status add_merges(trd_tokenizer *tokenizer, pieces *all, trd_error *error)
{
    TRD_TRY(trd_bpe_init(&tokenizer->bpe, &tokenizer->vocabulary, error));
    piece *list = all->list.items;
    if (list)
        qsort(list, all->list.count, sizeof *list, by_falling_score);
    uint32_t rank = 0;
    for (size_t i = 0; list && i < all->list.count; i++) {
        rank += i == 0 || list[i].score != list[i - 1].score;
        TRD_TRY(trd_bpe_add_merges_into(&tokenizer->bpe, list[i].token.text, rank, error));
    }
    return TRD_OK;
}

static trd_cursor find_scores(trd_gguf_tokens *tokens)
{
    static const char key[] = TRD_TOKENIZER_KEY("scores");
    trd_gguf_list scores = trd_gguf_field_list(tokens->file, &tokens->fields, key, TRD_GGUF_F32);
    if (scores.count != tokens->count)
        trd_fields_fail(&tokens->fields, TRD_BAD_FILE,
                        "\"%s\" has %zu items, for %zu tokens" TRD_DAMAGED, key, scores.count,
                        tokens->count);
    return scores.values;
}

// Sets up both directions. False if memory ran out.
static bool mark_spaces(trd_tokenizer *tokenizer, bool prefix)
{
    tokenizer->decoder = (trd_decoder){.kind = TRD_DECODE_PIECES,
                                       .mark = TRD_SPACE_MARK,
                                       .unmarked = ' ',
                                       .byte_tokens = true,
                                       .leading_spaces = prefix};
    trd_rewrite prepend = {TRD_REWRITE_PREPEND, .to = ' '};
    trd_rewrite replace = {TRD_REWRITE_REPLACE, ' ', TRD_SPACE_MARK};
    return (!prefix || TRD_PUSH(tokenizer->normalizer, prepend)) &&
           TRD_PUSH(tokenizer->normalizer, replace);
}

void trd_gguf_read_sentencepiece(trd_gguf_tokens *tokens)
{
    trd_tokenizer *tokenizer = tokens->tokenizer;
    tokenizer->model = TRD_WORD_MODEL_BPE;
    tokenizer->bpe.by_character = tokenizer->bpe.byte_fallback = tokenizer->bpe.fuse_unknown = true;
    bool prefix = trd_field_flag(&tokens->fields, TRD_TOKENIZER_KEY("add_space_prefix"), true);
    if (!mark_spaces(tokenizer, prefix))
        trd_fields_fail(&tokens->fields, TRD_OUT_OF_MEMORY, "out of host memory");

    pieces all = {.scores = find_scores(tokens)};
    if (trd_gguf_tokens_visit(tokens, add_piece, &all))
        trd_gguf_tokens_note(tokens, add_merges(tokenizer, &all, tokens->fields.error));
    free(all.list.items);
    tokenizer->bpe.unknown =
        trd_gguf_tokens_id(tokens, TRD_TOKENIZER_KEY("unknown_token_id"), "<unk>");
    trd_gguf_read_bpe_frame(tokens, true);
}
