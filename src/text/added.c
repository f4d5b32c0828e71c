#include "text/added.h"

#include "text/tables.h"

// Nodes refer to each other by index. Node 0 is unused, so that 0 can mean none.
typedef struct trd_trie_node {
    uint32_t first_child, next_sibling;
    char byte;
    trd_added_token token; // the one that ends here, if its id is not TRD_NO_TOKEN
} node;

bool trd_added_insert(trd_added_tokens *tokens, trd_span text, trd_added_token token)
{
    if (!TRD_RESERVE(tokens->nodes, trd_span_length(text) + 1))
        return false;
    node *nodes = tokens->nodes.items;
    if (tokens->nodes.count == 0)
        tokens->nodes.count = 1;
    uint32_t last = 0;
    for (const char *at = text.start; at < text.end; at++) {
        uint32_t *link = last ? &nodes[last].first_child : &tokens->roots[(unsigned char)*at];
        while (*link && nodes[*link].byte != *at)
            link = &nodes[*link].next_sibling;
        if (!*link) {
            *link = (uint32_t)tokens->nodes.count++;
            nodes[*link] = (node){.byte = *at, .token.id = TRD_NO_TOKEN};
        }
        last = *link;
    }
    nodes[last].token = token;
    tokens->any_special |= token.special;
    return true;
}

void trd_added_free(trd_added_tokens *tokens)
{
    free(tokens->nodes.items);
}

// The longest token that starts the text, or NULL. Narrows `*text` to it.
static const trd_added_token *longest_at(const trd_added_scan *scan, trd_span *text)
{
    const trd_added_tokens *tokens = scan->tokens;
    bool quoted = false;
    const node *nodes = tokens->nodes.items;
    const trd_added_token *longest = NULL;
    const char *at = text->start, *end = text->end;
    for (uint32_t index = tokens->roots[(unsigned char)*at]; index && at < end;) {
        if (nodes[index].byte != *at) {
            index = nodes[index].next_sibling;
            continue;
        }
        quoted |= scan->quoted && scan->quoted[at - scan->text.start];
        at++;
        if (nodes[index].token.id != TRD_NO_TOKEN && !(quoted && nodes[index].token.special)) {
            longest = &nodes[index].token;
            text->end = at;
        }
        index = nodes[index].first_child;
    }
    return longest;
}

static const trd_added_token *find_next(trd_added_scan *scan, trd_span *match)
{
    for (const char *at = scan->searched; at < scan->text.end; at++) {
        if (!scan->tokens->roots[(unsigned char)*at])
            continue;
        *match = (trd_span){at, scan->text.end};
        const trd_added_token *token = longest_at(scan, match);
        if (token) {
            scan->searched = match->end;
            return token;
        }
    }
    return NULL;
}

static bool is_word_character(const char *at)
{
    return trd_char_traits(trd_utf8_peek(at)) & TRD_CHAR_WORD;
}

static bool touches_word(trd_span text, trd_span match)
{
    return (match.start > text.start && is_word_character(trd_utf8_back(match.start))) ||
           (match.end < text.end && is_word_character(match.end));
}

static trd_span widen(trd_added_scan *scan, const trd_added_token *token, trd_span match)
{
    if (token->lstrip) {
        while (match.start > scan->consumed &&
               trd_char_is_space(trd_utf8_peek(trd_utf8_back(match.start))))
            match.start = trd_utf8_back(match.start);
        if (match.start < scan->consumed)
            match.start = scan->consumed;
    }
    if (token->rstrip) {
        // Tokens that are white space themselves must not each walk the same run again.
        if (match.end < scan->stripped)
            match.end = scan->stripped;
        while (match.end < scan->text.end && trd_char_is_space(trd_utf8_peek(match.end)))
            trd_utf8_next(&match.end);
        scan->stripped = match.end;
    }
    return match;
}

trd_added_scan trd_added_begin(const trd_added_tokens *tokens, trd_span text, const bool *quoted,
                               bool parse_special)
{
    return (trd_added_scan){tokens,     parse_special, text,      quoted,
                            text.start, text.start,    text.start};
}

int32_t trd_added_next(trd_added_scan *scan, trd_span *plain)
{
    trd_span match;
    for (const trd_added_token *token; (token = find_next(scan, &match));) {
        if ((token->special && !scan->parse_special) ||
            (token->single_word && touches_word(scan->text, match)))
            continue;
        // A token can lie in white space that the one before it swallowed. As in the `tokenizers`
        // package, it counts all the same, unless its own `lstrip` leaves nothing of it.
        match = widen(scan, token, match);
        if (match.start >= match.end)
            continue;
        *plain =
            (trd_span){match.start < scan->consumed ? match.start : scan->consumed, match.start};
        scan->consumed = match.end;
        return token->id;
    }
    *plain = (trd_span){scan->consumed, scan->text.end};
    return TRD_NO_TOKEN;
}
