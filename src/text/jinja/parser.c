#include "text/jinja/parser.h"

#include <stdio.h>

static bool is_word(const trd_lexeme *lexeme, const char *word)
{
    return (lexeme->kind == TRD_LEXEME_NAME || lexeme->kind == TRD_LEXEME_SYMBOL) &&
           trd_str_is(lexeme->text, word);
}

trd_lexeme trd_parser_skip(trd_parser *parser)
{
    trd_lexeme skipped = parser->current;
    parser->current = trd_lexer_next(&parser->lexer);
    parser->run->line = parser->current.line;
    return skipped;
}

bool trd_parser_sees(const trd_parser *parser, const char *word)
{
    return is_word(&parser->current, word);
}

bool trd_parser_foresees(const trd_parser *parser, const char *word)
{
    trd_lexer ahead = parser->lexer;
    trd_lexeme next = trd_lexer_next(&ahead);
    return is_word(&next, word);
}

bool trd_parser_take(trd_parser *parser, const char *word)
{
    bool seen = trd_parser_sees(parser, word);
    if (seen)
        trd_parser_skip(parser);
    return seen;
}

void trd_parser_refuse(trd_parser *parser, const char *wanted)
{
    if (parser->current.kind == TRD_LEXEME_END)
        TRD_JINJA_WRONG(parser->run, "expected %s, but the template ends", wanted);
    TRD_JINJA_WRONG(parser->run, "expected %s, not '%s'", wanted,
                    trd_str_show(parser->run, parser->current.text));
}

void trd_parser_expect(trd_parser *parser, const char *word)
{
    if (trd_parser_take(parser, word))
        return;
    char wanted[32];
    snprintf(wanted, sizeof wanted, "'%s'", word);
    trd_parser_refuse(parser, wanted);
}

trd_str trd_parser_name(trd_parser *parser)
{
    if (parser->current.kind != TRD_LEXEME_NAME)
        trd_parser_refuse(parser, "a name");
    return trd_parser_skip(parser).text;
}

trd_node *trd_parser_node(trd_parser *parser, trd_node_kind kind, trd_node *subject)
{
    trd_node *node = TRD_JINJA_NEW(parser->run, trd_node);
    *node = (trd_node){kind, parser->current.line, .subject = subject};
    return node;
}

trd_node *trd_parse_tuple(trd_parser *parser, trd_parse_function *parse_item)
{
    trd_node *first = parse_item(parser);
    if (!trd_parser_sees(parser, ","))
        return first;
    trd_node *tuple = trd_parser_node(parser, TRD_NODE_TUPLE, NULL);
    trd_node **end = trd_node_append(&tuple->items, first);
    while (trd_parser_take(parser, ",") && !trd_parser_sees(parser, ")") &&
           !trd_parser_sees(parser, "}}") && !trd_parser_sees(parser, "%}"))
        end = trd_node_append(end, parse_item(parser));
    return tuple;
}

trd_node *trd_parse_items(trd_parser *parser, trd_parse_function *parse_item, const char *closing)
{
    trd_node *first = NULL, **end = &first;
    while (!trd_parser_sees(parser, closing)) {
        for (*end = parse_item(parser); *end;) // a dict's item is two nodes
            end = &(*end)->next;
        if (!trd_parser_take(parser, ","))
            break;
    }
    trd_parser_expect(parser, closing);
    return first;
}
