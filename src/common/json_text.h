// JSON to and from text, safely when memory runs out. Only for layers that link jansson.
//
// jansson 2.14 does not check that its buffers grow. Its printer then leaves out a part of a key.
// Its parser drops a byte of a token, and if that was the last, aborts or writes past the buffer
// (its bug 362). So the parser is fed in pieces, and stopped before a quote if an allocation has
// failed. Where that would be too late, a longer string goes first, so that the buffer has grown.
#ifndef TRD_COMMON_JSON_TEXT_H
#define TRD_COMMON_JSON_TEXT_H

#include <errno.h>
#include <jansson.h>

#include "common/array.h"
#include "common/fail.h"

// The parser's buffer doubles as it takes this byte of a token, and each later power of two.
enum { TRD_JSON_FIRST_GROWTH = 16 };

static inline bool trd_json_is_bare(char byte)
{
    return byte > ' ' && byte != '"' && byte != ',' && byte != ':' && byte != '[' && byte != ']' &&
           byte != '{' && byte != '}';
}

// The place of the byte that ends the token at `start`: its closing quote, or what follows it.
static inline size_t trd_json_token_end(const char *text, size_t start, size_t length)
{
    size_t at = start;
    if (text[start] != '"') {
        while (at < length && trd_json_is_bare(text[at]))
            at++;
        return at;
    }
    for (const char *quote; (quote = memchr(text + at + 1, '"', length - at - 1));) {
        const char *slashes = quote;
        while (slashes[-1] == '\\')
            slashes--;
        at = (size_t)(quote - text);
        if ((quote - slashes) % 2 == 0)
            return at;
    }
    return length;
}

// The length of the string that must go first, or 0 if none need.
static inline size_t trd_json_lead(const char *text, size_t length)
{
    size_t lead = 0;
    for (size_t start = 0, at = 0; start < length; start = at) {
        bool quoted = text[start] == '"';
        at = trd_json_token_end(text, start, length);
        size_t taken = at - start + 1; // the byte that ends a token goes into the buffer too
        if (taken >= TRD_JSON_FIRST_GROWTH && (!quoted || (taken & (taken - 1)) == 0))
            while (lead < taken)
                lead = lead ? 2 * lead : TRD_JSON_FIRST_GROWTH;
        at += quoted || at == start;
    }
    return lead;
}

typedef struct trd_json_feed {
    const char *at, *end;
    bool starved;
} trd_json_feed;

static inline size_t trd_json_feed_next(void *to, size_t room, void *context)
{
    trd_json_feed *feed = context;
    size_t left = (size_t)(feed->end - feed->at), size = left < room ? left : room;
    feed->starved |= errno == ENOMEM;
    if (feed->starved || size == 0)
        return 0;
    const char *quote = memchr(feed->at + 1, '"', size - 1);
    size = quote ? (size_t)(quote - feed->at) : size;
    memcpy(to, feed->at, size);
    feed->at += size;
    return size;
}

// False if memory ran out. It tries twice, as malloc may also set errno on its way to success.
static inline bool trd_json_feed_all(const char *text, size_t length, size_t flags, json_t **value,
                                     json_error_t *problem)
{
    for (int tries = 0; tries < 2; tries++) {
        trd_json_feed feed = {text, text + length, false};
        errno = 0;
        *value = json_load_callback(trd_json_feed_next, &feed, flags, problem);
        if (!feed.starved && (*value || errno != ENOMEM))
            return true;
        json_decref(*value);
    }
    *value = NULL;
    return false;
}

// Parses ["LEAD",TEXT], and leaves `*value` NULL unless that gives what the text alone would.
static inline bool trd_json_feed_after(size_t lead, const char *text, size_t length, size_t flags,
                                       json_t **value, json_error_t *problem)
{
    size_t size = lead + length + strlen("[\"\",]");
    char *both = malloc(size);
    if (!both)
        return false;
    char *at = stpcpy((char *)memset(stpcpy(both, "[\""), ' ', lead) + lead, "\",");
    ((char *)memcpy(at, text, length))[length] = ']';
    json_t *pair;
    bool fed = trd_json_feed_all(both, size, flags, &pair, problem);
    json_t *last = json_array_size(pair) == 2 ? json_array_get(pair, 1) : NULL;
    if (flags & JSON_DECODE_ANY || json_is_object(last) || json_is_array(last))
        *value = json_incref(last);
    json_decref(pair);
    free(both);
    return fed;
}

// As json_loadb. It fails only for memory: text that is not JSON gives NULL and a `problem`.
static inline trd_status trd_json_parse(const char *text, size_t length, size_t flags,
                                        json_t **value, json_error_t *problem, trd_error *error)
{
    *value = NULL;
    text = length ? text : "";
    size_t lead = trd_json_lead(text, length);
    if (lead && !trd_json_feed_after(lead, text, length, flags, value, problem))
        return TRD_NO_MEMORY(error);
    return *value || trd_json_feed_all(text, length, flags, value, problem) ? TRD_OK
                                                                            : TRD_NO_MEMORY(error);
}

typedef struct trd_json_printout {
    TRD_ARRAY(char) text;
    bool starved;
} trd_json_printout;

static inline int trd_json_print_next(const char *piece, size_t length, void *context)
{
    trd_json_printout *out = context;
    if ((out->starved |= !TRD_RESERVE(out->text, length + 1)))
        return -1;
    ((char *)memcpy(out->text.items + out->text.count, piece, length))[length] = '\0';
    out->text.count += length;
    return 0;
}

// As json_dumps: a string to free, or NULL if `value` is NULL or memory ran out.
static inline char *trd_json_print(const json_t *value, size_t flags)
{
    trd_json_printout out = {0};
    if (json_dump_callback(value, trd_json_print_next, &out, flags) == 0 && !out.starved)
        return out.text.items;
    free(out.text.items);
    return NULL;
}

#endif
