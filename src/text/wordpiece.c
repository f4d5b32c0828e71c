#include "text/wordpiece.h"

#include "common/fail.h"

trd_status trd_wordpiece_init(trd_wordpiece *model, const trd_vocabulary *vocabulary,
                              trd_span prefix, trd_error *error)
{
    model->vocabulary = vocabulary;
    size_t skipped = trd_span_length(prefix);
    for (size_t i = 0; i < vocabulary->entries.count; i++) {
        trd_span token = trd_vocabulary_text(vocabulary, i);
        if (trd_span_length(token) <= skipped || memcmp(token.start, prefix.start, skipped) != 0)
            continue;
        token.start += skipped;
        TRD_TRY(trd_vocabulary_add(&model->continuations, token, vocabulary->entries.items[i].id,
                                   error));
    }
    return TRD_OK;
}

void trd_wordpiece_free(trd_wordpiece *model)
{
    trd_vocabulary_free(&model->continuations);
}

static bool is_too_long(const trd_wordpiece *model, trd_span word)
{
    if (trd_span_length(word) <= model->longest_word)
        return false;
    size_t characters = 0;
    for (const char *at = word.start; at < word.end; at++)
        characters += !trd_utf8_continues(*at);
    return characters > model->longest_word;
}

// Steps past the longest token that starts `rest`, and returns its id.
static int32_t take_longest(const trd_vocabulary *tokens, trd_span *rest)
{
    const char *end = rest->end;
    if (trd_span_length(*rest) > tokens->longest)
        end = trd_utf8_back(rest->start + tokens->longest + 1);
    for (; end > rest->start; end = trd_utf8_back(end)) {
        int32_t id = trd_vocabulary_find(tokens, (trd_span){rest->start, end});
        if (id != TRD_NO_TOKEN) {
            rest->start = end;
            return id;
        }
    }
    return TRD_NO_TOKEN;
}

bool trd_wordpiece_encode(const trd_wordpiece *model, trd_span word, trd_ids *ids)
{
    if (is_too_long(model, word))
        return TRD_PUSH(*ids, model->unknown);
    size_t count_before = ids->count;
    for (const trd_vocabulary *tokens = model->vocabulary; word.start < word.end;
         tokens = &model->continuations) {
        int32_t id = take_longest(tokens, &word);
        if (id == TRD_NO_TOKEN) {
            ids->count = count_before;
            return TRD_PUSH(*ids, model->unknown);
        }
        if (!TRD_PUSH(*ids, id))
            return false;
    }
    return true;
}
