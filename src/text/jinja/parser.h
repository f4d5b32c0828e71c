// What the parsers of statements and of expressions share.
#ifndef TRD_TEXT_JINJA_PARSER_H
#define TRD_TEXT_JINJA_PARSER_H

#include "text/jinja/lexer.h"
#include "text/jinja/tree.h"

typedef struct trd_parser {
    trd_jinja *run;
    trd_lexer lexer;
    trd_lexeme current;
    bool in_loop, in_macro;
    bool in_capture; // one that lies within the innermost loop
} trd_parser;

// Returns the lexeme that it steps past.
trd_lexeme trd_parser_skip(trd_parser *parser);

// Each looks for a name or a symbol: here, after this one, or here to step past it.
bool trd_parser_sees(const trd_parser *parser, const char *word);
bool trd_parser_foresees(const trd_parser *parser, const char *word);
bool trd_parser_take(trd_parser *parser, const char *word);
void trd_parser_expect(trd_parser *parser, const char *word);

trd_str trd_parser_name(trd_parser *parser);

_Noreturn void trd_parser_refuse(trd_parser *parser, const char *wanted);

// A node on the current line.
trd_node *trd_parser_node(trd_parser *parser, trd_node_kind kind, trd_node *subject);

// Links `node` at `*end`, and returns the new end of the list.
static inline trd_node **trd_node_append(trd_node **end, trd_node *node)
{
    *end = node;
    return &node->next;
}

typedef trd_node *trd_parse_function(trd_parser *parser);

// An expression, and one that ends before an "if".
trd_parse_function trd_parse_expression, trd_parse_unconditional;

// One item, or a tuple of several between commas.
trd_node *trd_parse_tuple(trd_parser *parser, trd_parse_function *parse_item);

// Items between commas, up to and past `closing`.
trd_node *trd_parse_items(trd_parser *parser, trd_parse_function *parse_item, const char *closing);

// From after a "|".
trd_node *trd_parse_filter(trd_parser *parser, trd_node *subject);

#endif
