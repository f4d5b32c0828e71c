// The parser of each tag starts after the tag's name, and stops before the last "%}".
#include "common/numbers.h"
#include "text/jinja/parser.h"

static trd_node *parse_statements(trd_parser *parser);

// From the "%}" that opens a block to the name of the tag that ends it.
static trd_node *parse_block(trd_parser *parser)
{
    trd_parser_take(parser, ":");
    trd_parser_expect(parser, "%}");
    return parse_statements(parser);
}

static trd_node *parse_if(trd_parser *parser)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_IF, NULL), **end = &node->items;
    for (bool tested = true;;) {
        trd_node *branch = trd_parser_node(parser, TRD_NODE_BRANCH, NULL);
        branch->test = tested ? trd_parse_tuple(parser, trd_parse_unconditional) : NULL;
        branch->body = parse_block(parser);
        end = trd_node_append(end, branch);
        if (tested && trd_parser_take(parser, "else"))
            tested = false;
        else if (!tested || !trd_parser_take(parser, "elif"))
            break;
    }
    trd_parser_expect(parser, "endif");
    return node;
}

// What can be assigned to: a name, a namespace's attribute, or a tuple of those.
static trd_node *parse_target(trd_parser *parser)
{
    if (trd_parser_take(parser, "(")) {
        trd_jinja_enter(parser->run);
        trd_node *tuple = trd_parse_tuple(parser, parse_target);
        trd_jinja_leave(parser->run);
        trd_parser_expect(parser, ")");
        return tuple;
    }
    trd_node *node = trd_parser_node(parser, TRD_NODE_VARIABLE, NULL);
    node->name = trd_parser_name(parser);
    if (trd_parser_take(parser, ".")) {
        node = trd_parser_node(parser, TRD_NODE_ATTRIBUTE, node);
        node->name = trd_parser_name(parser);
    }
    return node;
}

static trd_node *parse_for(trd_parser *parser)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_FOR, NULL);
    node->items = trd_parse_tuple(parser, parse_target);
    trd_parser_expect(parser, "in");
    node->subject = trd_parse_tuple(parser, trd_parse_unconditional);
    if (trd_parser_take(parser, "if"))
        node->test = trd_parse_expression(parser);
    if (trd_parser_sees(parser, "recursive"))
        TRD_JINJA_LACKS(parser->run, "recursive loops");
    bool in_loop = parser->in_loop, in_capture = parser->in_capture;
    parser->in_loop = true;
    parser->in_capture = false;
    node->body = parse_block(parser);
    parser->in_loop = in_loop;
    parser->in_capture = in_capture;
    if (trd_parser_take(parser, "else"))
        node->otherwise = parse_block(parser);
    trd_parser_expect(parser, "endfor");
    return node;
}

// Parses any filters, and then the block whose text goes through them. The first filter of a
// {% filter %} is `bare`: it has no "|".
static trd_node *parse_capture(trd_parser *parser, bool bare, const char *ending)
{
    trd_node *capture = trd_parser_node(parser, TRD_NODE_CAPTURE, NULL), *node = capture;
    for (; bare || trd_parser_take(parser, "|"); bare = false)
        node = trd_parse_filter(parser, node);
    bool in_capture = parser->in_capture;
    parser->in_capture = true;
    capture->body = parse_block(parser);
    parser->in_capture = in_capture;
    trd_parser_expect(parser, ending);
    return node;
}

static trd_node *parse_set(trd_parser *parser)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_SET, NULL);
    node->items = trd_parse_tuple(parser, parse_target);
    node->subject = trd_parser_take(parser, "=") ? trd_parse_tuple(parser, trd_parse_expression)
                                                 : parse_capture(parser, false, "endset");
    return node;
}

static trd_node *parse_filter(trd_parser *parser)
{
    return trd_parser_node(parser, TRD_NODE_WRITE, parse_capture(parser, true, "endfilter"));
}

// transformers marks the assistant's text with this, for training.
static trd_node *parse_generation(trd_parser *parser)
{
    return trd_parser_node(parser, TRD_NODE_WRITE, parse_capture(parser, false, "endgeneration"));
}

static trd_node *parse_parameter(trd_parser *parser)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_KEYWORD, NULL);
    node->name = trd_parser_name(parser);
    if (trd_parser_take(parser, "="))
        node->subject = trd_parse_expression(parser);
    return node;
}

static trd_node *parse_macro(trd_parser *parser)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_MACRO, NULL);
    node->name = trd_parser_name(parser);
    trd_parser_expect(parser, "(");
    node->items = trd_parse_items(parser, parse_parameter, ")");
    bool in_loop = parser->in_loop, in_macro = parser->in_macro;
    parser->in_loop = false;
    parser->in_macro = true;
    node->body = parse_block(parser);
    parser->in_loop = in_loop;
    parser->in_macro = in_macro;
    trd_parser_expect(parser, "endmacro");
    return node;
}

static trd_node *loop_control(trd_parser *parser, trd_node_kind kind)
{
    if (!parser->in_loop)
        TRD_JINJA_WRONG(parser->run, "'break' or 'continue' is outside a loop");
    if (parser->in_capture)
        TRD_JINJA_LACKS(parser->run,
                        "'break' and 'continue' out of a set, filter or generation block");
    return trd_parser_node(parser, kind, NULL);
}

static trd_node *parse_break(trd_parser *parser)
{
    return loop_control(parser, TRD_NODE_BREAK);
}

static trd_node *parse_continue(trd_parser *parser)
{
    return loop_control(parser, TRD_NODE_CONTINUE);
}

static trd_node *parse_tag(trd_parser *parser)
{
    static const struct {
        const char *name;
        trd_parse_function *parse;
    } tags[] = {{"break", parse_break},           {"continue", parse_continue},
                {"filter", parse_filter},         {"for", parse_for},
                {"generation", parse_generation}, {"if", parse_if},
                {"macro", parse_macro},           {"set", parse_set}};
    for (size_t i = 0; i < TRD_COUNT(tags); i++)
        if (trd_parser_take(parser, tags[i].name))
            return tags[i].parse(parser);
    TRD_JINJA_LACKS(parser->run, "the tag '%s'",
                    trd_str_show(parser->run, trd_parser_name(parser)));
}

// NULL at the end of the template, or at the name of a tag that ends a block.
static trd_node *parse_statement(trd_parser *parser)
{
    if (parser->current.kind == TRD_LEXEME_END)
        return NULL;
    if (trd_parser_take(parser, "{%")) {
        if (trd_str_has_at(parser->current.text, 0, "end") || trd_parser_sees(parser, "else") ||
            trd_parser_sees(parser, "elif"))
            return NULL;
        trd_node *tag = parse_tag(parser);
        trd_parser_expect(parser, "%}");
        return tag;
    }
    trd_node *node = trd_parser_node(parser, TRD_NODE_WRITE, NULL);
    if (trd_parser_take(parser, "{{")) {
        node->subject = trd_parse_tuple(parser, trd_parse_expression);
        trd_parser_expect(parser, "}}");
    } else {
        node->subject = trd_parser_node(parser, TRD_NODE_LITERAL, NULL);
        node->subject->value = trd_string(trd_parser_skip(parser).text);
    }
    return node;
}

static trd_node *parse_statements(trd_parser *parser)
{
    trd_jinja_enter(parser->run);
    trd_node *first = NULL, **end = &first;
    for (trd_node *node; (node = parse_statement(parser));)
        end = trd_node_append(end, node);
    trd_jinja_leave(parser->run);
    return first;
}

const trd_node *trd_jinja_parse(trd_jinja *run, trd_span source)
{
    trd_parser parser = {.run = run, .lexer = trd_lexer_begin(run, source)};
    trd_parser_skip(&parser);
    const trd_node *first = parse_statements(&parser);
    if (parser.current.kind != TRD_LEXEME_END)
        TRD_JINJA_WRONG(run, "'%s' ends no block", trd_str_show(run, parser.current.text));
    return first;
}
