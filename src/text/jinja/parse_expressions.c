// From the tightest binding to the loosest.
#include "common/numbers.h"
#include "text/jinja/parser.h"

typedef enum level { OR, AND, NOT, COMPARISON, SUM, JOIN, PRODUCT, POWER, UNARY } level;

static trd_node *literal(trd_parser *parser, trd_value value)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_LITERAL, NULL);
    node->value = value;
    return node;
}

static trd_node *parse_name(trd_parser *parser)
{
    if (trd_parser_take(parser, "true") || trd_parser_take(parser, "True"))
        return literal(parser, trd_boolean(true));
    if (trd_parser_take(parser, "false") || trd_parser_take(parser, "False"))
        return literal(parser, trd_boolean(false));
    if (trd_parser_take(parser, "none") || trd_parser_take(parser, "None"))
        return literal(parser, trd_none());
    if (parser->in_macro &&
        (trd_parser_sees(parser, "varargs") || trd_parser_sees(parser, "kwargs")))
        TRD_JINJA_LACKS(parser->run, "a macro's 'varargs' and 'kwargs'");
    trd_node *node = trd_parser_node(parser, TRD_NODE_VARIABLE, NULL);
    node->name = trd_parser_name(parser);
    return node;
}

// Strings in a row are one.
static trd_node *parse_literal(trd_parser *parser)
{
    trd_value value = trd_parser_skip(parser).value;
    while (value.kind == TRD_VALUE_STRING && parser->current.value.kind == TRD_VALUE_STRING)
        value = trd_operate(parser->run, TRD_BINARY_ADD, value, trd_parser_skip(parser).value);
    return literal(parser, value);
}

static trd_node *parse_pair(trd_parser *parser)
{
    trd_node *key = trd_parse_expression(parser);
    trd_parser_expect(parser, ":");
    key->next = trd_parse_expression(parser);
    return key;
}

static trd_node *parse_primary(trd_parser *parser)
{
    if (parser->current.kind == TRD_LEXEME_NAME)
        return parse_name(parser);
    if (parser->current.kind == TRD_LEXEME_LITERAL)
        return parse_literal(parser);
    trd_node *node = trd_parser_node(parser, TRD_NODE_TUPLE, NULL);
    if (trd_parser_take(parser, "[")) {
        node->kind = TRD_NODE_LIST;
        node->items = trd_parse_items(parser, trd_parse_expression, "]");
    } else if (trd_parser_take(parser, "{")) {
        node->kind = TRD_NODE_DICT;
        node->items = trd_parse_items(parser, parse_pair, "}");
    } else if (trd_parser_take(parser, "(")) {
        node = trd_parser_sees(parser, ")") ? node : trd_parse_tuple(parser, trd_parse_expression);
        trd_parser_expect(parser, ")");
    } else {
        trd_parser_refuse(parser, "an expression");
    }
    return node;
}

static trd_node *parse_argument(trd_parser *parser)
{
    if (trd_parser_sees(parser, "*") || trd_parser_sees(parser, "**"))
        TRD_JINJA_LACKS(parser->run, "arguments with '*' or '**'");
    if (parser->current.kind != TRD_LEXEME_NAME || !trd_parser_foresees(parser, "="))
        return trd_parse_expression(parser);
    trd_node *node = trd_parser_node(parser, TRD_NODE_KEYWORD, NULL);
    node->name = trd_parser_name(parser);
    trd_parser_skip(parser);
    node->subject = trd_parse_expression(parser);
    return node;
}

static trd_node *parse_dot(trd_parser *parser, trd_node *subject)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_ATTRIBUTE, subject);
    if (parser->current.value.kind == TRD_VALUE_INTEGER) {
        node->kind = TRD_NODE_ITEM;
        node->items = parse_literal(parser);
    } else {
        node->name = trd_parser_name(parser);
    }
    return node;
}

static trd_node *parse_subscript(trd_parser *parser, trd_node *subject)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_ITEM, subject), **end = &node->items;
    for (int count = 1;; count++) {
        bool left_out = trd_parser_sees(parser, ":") || (count > 1 && trd_parser_sees(parser, "]"));
        end = trd_node_append(end, left_out ? literal(parser, trd_none())
                                            : trd_parse_expression(parser));
        if (count == 3 || !trd_parser_take(parser, ":"))
            break;
        node->kind = TRD_NODE_SLICE;
    }
    trd_parser_expect(parser, "]");
    return node;
}

static trd_node *parse_postfixes(trd_parser *parser, trd_node *node)
{
    for (;;) {
        if (trd_parser_take(parser, ".")) {
            node = parse_dot(parser, node);
        } else if (trd_parser_take(parser, "[")) {
            node = parse_subscript(parser, node);
        } else if (trd_parser_take(parser, "(")) {
            node = trd_parser_node(parser, TRD_NODE_CALL, node);
            node->items = trd_parse_items(parser, parse_argument, ")");
        } else {
            return node;
        }
    }
}

static trd_node *parse_signed(trd_parser *parser)
{
    int sign = trd_parser_take(parser, "-") ? -1 : trd_parser_take(parser, "+");
    if (sign == 0)
        return parse_postfixes(parser, parse_primary(parser));
    trd_jinja_enter(parser->run);
    trd_node *node = trd_parser_node(parser, TRD_NODE_SIGN, parse_signed(parser));
    node->value = trd_integer(sign);
    trd_jinja_leave(parser->run);
    return node;
}

trd_node *trd_parse_filter(trd_parser *parser, trd_node *subject)
{
    trd_node *node = trd_parser_node(parser, TRD_NODE_FILTER, subject);
    node->name = trd_parser_name(parser);
    if (trd_parser_take(parser, "("))
        node->items = trd_parse_items(parser, parse_argument, ")");
    return node;
}

// A test's one argument needs no brackets, as in "x is divisibleby 3".
static bool sees_bare_argument(const trd_parser *parser)
{
    if (parser->current.kind == TRD_LEXEME_NAME)
        return !trd_parser_sees(parser, "else") && !trd_parser_sees(parser, "or") &&
               !trd_parser_sees(parser, "and");
    return parser->current.kind == TRD_LEXEME_LITERAL || trd_parser_sees(parser, "[") ||
           trd_parser_sees(parser, "{");
}

static trd_node *parse_test(trd_parser *parser, trd_node *subject)
{
    bool negated = trd_parser_take(parser, "not");
    trd_node *node = trd_parser_node(parser, TRD_NODE_TEST, subject);
    node->name = trd_parser_name(parser);
    if (trd_parser_take(parser, "("))
        node->items = trd_parse_items(parser, parse_argument, ")");
    else if (sees_bare_argument(parser))
        node->items = parse_postfixes(parser, parse_primary(parser));
    return negated ? trd_parser_node(parser, TRD_NODE_NOT, node) : node;
}

static trd_node *parse_filtered(trd_parser *parser)
{
    for (trd_node *node = parse_signed(parser);;) {
        if (trd_parser_take(parser, "|"))
            node = trd_parse_filter(parser, node);
        else if (trd_parser_take(parser, "is"))
            node = parse_test(parser, node);
        else
            return node;
    }
}

static bool take_operator(trd_parser *parser, level wanted, trd_binary *operation)
{
    static const struct {
        const char *word;
        level level;
    } operators[] = {
        [TRD_BINARY_OR] = {"or", OR},
        [TRD_BINARY_AND] = {"and", AND},
        [TRD_BINARY_EQUAL] = {"==", COMPARISON},
        [TRD_BINARY_UNEQUAL] = {"!=", COMPARISON},
        [TRD_BINARY_LESS] = {"<", COMPARISON},
        [TRD_BINARY_AT_MOST] = {"<=", COMPARISON},
        [TRD_BINARY_GREATER] = {">", COMPARISON},
        [TRD_BINARY_AT_LEAST] = {">=", COMPARISON},
        [TRD_BINARY_IN] = {"in", COMPARISON},
        [TRD_BINARY_NOT_IN] = {"not", COMPARISON},
        [TRD_BINARY_ADD] = {"+", SUM},
        [TRD_BINARY_SUBTRACT] = {"-", SUM},
        [TRD_BINARY_JOIN] = {"~", JOIN},
        [TRD_BINARY_MULTIPLY] = {"*", PRODUCT},
        [TRD_BINARY_DIVIDE] = {"/", PRODUCT},
        [TRD_BINARY_FLOOR_DIVIDE] = {"//", PRODUCT},
        [TRD_BINARY_REMAINDER] = {"%", PRODUCT},
        [TRD_BINARY_POWER] = {"**", POWER},
    };
    for (size_t i = 0; i < TRD_COUNT(operators); i++) {
        if (operators[i].level != wanted || !trd_parser_take(parser, operators[i].word))
            continue;
        *operation = (trd_binary)i;
        if (*operation == TRD_BINARY_NOT_IN)
            trd_parser_expect(parser, "in");
        return true;
    }
    return false;
}

static trd_node *parse_level(trd_parser *parser, level current)
{
    if (current == UNARY)
        return parse_filtered(parser);
    trd_jinja_enter(parser->run);
    trd_node *node = current == NOT && trd_parser_take(parser, "not")
                         ? trd_parser_node(parser, TRD_NODE_NOT, parse_level(parser, NOT))
                         : parse_level(parser, current + 1);
    trd_node *operands = NULL, **end = &operands;
    for (trd_binary operation; take_operator(parser, current, &operation);) {
        trd_node *operand = trd_parser_node(parser, TRD_NODE_OPERAND, NULL);
        operand->operation = operation;
        operand->subject = parse_level(parser, current + 1);
        end = trd_node_append(end, operand);
    }
    if (operands) {
        node = trd_parser_node(parser, TRD_NODE_CHAIN, node);
        node->items = operands;
    }
    trd_jinja_leave(parser->run);
    return node;
}

trd_node *trd_parse_unconditional(trd_parser *parser)
{
    return parse_level(parser, OR);
}

trd_node *trd_parse_expression(trd_parser *parser)
{
    trd_jinja_enter(parser->run);
    trd_node *node = trd_parse_unconditional(parser);
    while (trd_parser_take(parser, "if")) {
        node = trd_parser_node(parser, TRD_NODE_CHOICE, node);
        node->test = trd_parse_unconditional(parser);
        if (trd_parser_take(parser, "else"))
            node->otherwise = trd_parse_expression(parser);
    }
    trd_jinja_leave(parser->run);
    return node;
}
