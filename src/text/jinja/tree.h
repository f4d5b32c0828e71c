// A parsed template. Each kind of node is shown with the fields that it uses.
#ifndef TRD_TEXT_JINJA_TREE_H
#define TRD_TEXT_JINJA_TREE_H

#include "text/jinja/operators.h"

typedef enum trd_node_kind {
    // Expressions
    TRD_NODE_LITERAL,   // value
    TRD_NODE_VARIABLE,  // name
    TRD_NODE_LIST,      // [items]
    TRD_NODE_TUPLE,     // (items)
    TRD_NODE_DICT,      // {items}, with keys and values by turns
    TRD_NODE_ATTRIBUTE, // subject.name
    TRD_NODE_ITEM,      // subject[items]
    TRD_NODE_SLICE,     // subject[items], of which there are up to three
    TRD_NODE_CALL,      // subject(items)
    TRD_NODE_FILTER,    // subject | name(items)
    TRD_NODE_TEST,      // subject is name(items)
    TRD_NODE_KEYWORD,   // name=subject, as an argument or a macro's parameter
    TRD_NODE_NOT,       // not subject
    TRD_NODE_SIGN,      // -subject or +subject, where value is -1 or 1
    TRD_NODE_CHAIN,     // subject items, which are operands of one precedence
    TRD_NODE_OPERAND,   // operation subject
    TRD_NODE_CHOICE,    // subject if test else otherwise
    TRD_NODE_CAPTURE,   // what body writes, in a scope of its own

    // Statements
    TRD_NODE_WRITE,  // {{ subject }}
    TRD_NODE_IF,     // items, which are branches
    TRD_NODE_BRANCH, // {% if test %} body, with no test for {% else %}
    TRD_NODE_FOR,    // {% for items in subject if test %} body {% else %} otherwise
    TRD_NODE_SET,    // {% set items = subject %}
    TRD_NODE_MACRO,  // {% macro name(items) %} body
    TRD_NODE_BREAK,
    TRD_NODE_CONTINUE,
} trd_node_kind;

typedef struct trd_node {
    trd_node_kind kind;
    int line;
    trd_binary operation;
    trd_str name;
    trd_value value;
    struct trd_node *subject, *items, *test, *body, *otherwise;
    struct trd_node *next; // among items or statements
} trd_node;

// Returns the first statement. `source` is valid UTF-8.
const trd_node *trd_jinja_parse(trd_jinja *run, trd_span source);

#endif
