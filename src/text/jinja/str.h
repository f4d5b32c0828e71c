// A template's strings. As in Python, they are arrays of characters that never change.
//
// A character also says whether it is quoted: whether it came from the caller, and not from the
// template. The flag goes wherever the character is copied, so that in the output the caller's
// "<|im_end|>" can still be told from the template's. Comparisons disregard it.
#ifndef TRD_TEXT_JINJA_STR_H
#define TRD_TEXT_JINJA_STR_H

#include "text/jinja/run.h"
#include "text/utf8.h"

typedef uint32_t trd_char; // a code point, and this flag
#define TRD_QUOTED 0x80000000U

typedef struct trd_str {
    const trd_char *chars;
    size_t length;
} trd_str;

// The code point at `index`, or 0 past the end.
static inline uint32_t trd_str_code(trd_str str, size_t index)
{
    return index < str.length ? str.chars[index] & ~TRD_QUOTED : 0;
}

static inline trd_str trd_str_part(trd_str str, size_t start, size_t end)
{
    return start < end ? (trd_str){str.chars + start, end - start} : (trd_str){0};
}

static inline bool trd_python_is_space(uint32_t code)
{
    return trd_char_is_space(code) || (code >= 0x1C && code <= 0x1F);
}

// From valid UTF-8. `flag` is TRD_QUOTED or 0.
trd_str trd_str_decode(trd_jinja *run, trd_span text, trd_char flag);
trd_str trd_str_of(trd_jinja *run, const char *text);

trd_str trd_str_join(trd_jinja *run, trd_str a, trd_str b);

// The start of the string as UTF-8, for a message.
const char *trd_str_show(trd_jinja *run, trd_str str);

bool trd_str_has_at(trd_str str, size_t index, const char *ascii);
bool trd_str_is(trd_str str, const char *ascii);

// Negative, zero or positive.
int trd_str_compare(trd_jinja *run, trd_str a, trd_str b);

bool trd_str_matches_at(trd_jinja *run, trd_str str, size_t index, trd_str part);

// The first place of `part` from `start` on, or TRD_NOWHERE.
#define TRD_NOWHERE SIZE_MAX
size_t trd_str_find(trd_jinja *run, trd_str str, trd_str part, size_t start);

// Drops the characters in `set` from the ends, or white space if it is NULL.
enum { TRD_LEFT_END = 1, TRD_RIGHT_END = 2, TRD_BOTH_ENDS = 3 };
trd_str trd_str_strip(trd_jinja *run, trd_str str, const trd_str *set, int ends);

// Makes a string piece by piece. Start with only `run` set.
typedef struct trd_builder {
    trd_jinja *run;
    trd_char *chars;
    size_t length, capacity;
} trd_builder;

void trd_build_str(trd_builder *out, trd_str str);
void trd_build_char(trd_builder *out, trd_char character);
void trd_build_ascii(trd_builder *out, const char *ascii);

// For a short ASCII text that stands for `source`, as an escape does, and is quoted if that is.
void trd_build_format(trd_builder *out, trd_char source, const char *format, ...) TRD_PRINTF(3, 4);

static inline trd_str trd_built(const trd_builder *out)
{
    return (trd_str){out->chars, out->length};
}

#endif
