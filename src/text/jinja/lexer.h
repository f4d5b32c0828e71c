// Cutting a template into lexemes, with jinja2's trim_blocks and lstrip_blocks both on.
#ifndef TRD_TEXT_JINJA_LEXER_H
#define TRD_TEXT_JINJA_LEXER_H

#include "text/jinja/value.h"

typedef enum trd_lexeme_kind {
    TRD_LEXEME_END,
    TRD_LEXEME_TEXT, // outside the tags
    TRD_LEXEME_NAME,
    TRD_LEXEME_LITERAL, // a number or a string
    TRD_LEXEME_SYMBOL,  // an operator, a bracket, or one of {{ }} {% %}
} trd_lexeme_kind;

typedef struct trd_lexeme {
    trd_lexeme_kind kind;
    int line;
    trd_str text;
    trd_value value; // of a literal
} trd_lexeme;

// A copy can look ahead.
typedef struct trd_lexer {
    trd_jinja *run;
    trd_str source;
    size_t at;
    int line;
    const char *closing; // "}}" or "%}" within a tag, and NULL outside
    int brackets;        // that are open, and keep "}}" from closing the tag
} trd_lexer;

// `source` is valid UTF-8.
trd_lexer trd_lexer_begin(trd_jinja *run, trd_span source);

trd_lexeme trd_lexer_next(trd_lexer *lexer);

#endif
