// Running a parsed template.
#ifndef TRD_TEXT_JINJA_EVALUATE_H
#define TRD_TEXT_JINJA_EVALUATE_H

#include "text/jinja/builtins.h"
#include "text/jinja/tree.h"

// Each pass of a loop, each call of a macro and each captured block has its own. An `if` has none.
typedef struct trd_scope {
    trd_dict variables;
    const struct trd_scope *outer;
} trd_scope;

trd_scope *trd_scope_within(trd_jinja *run, const trd_scope *outer);

trd_value trd_evaluate(trd_jinja *run, const trd_node *expression, const trd_scope *scope);

// How a run of statements ended.
typedef enum trd_flow { TRD_FLOW_ON, TRD_FLOW_BREAK, TRD_FLOW_CONTINUE } trd_flow;

// Runs `statement` and those that follow it.
trd_flow trd_execute(trd_builder *out, const trd_node *statement, trd_scope *scope);

// Returns what they write.
trd_value trd_capture(trd_jinja *run, const trd_node *statement, trd_scope *scope);

void trd_assign(trd_jinja *run, const trd_node *target, trd_value value, trd_scope *scope);

trd_value trd_call_macro(trd_jinja *run, const trd_function *macro, const trd_arguments *arguments);

trd_flow trd_execute_for(trd_builder *out, const trd_node *statement, const trd_scope *scope);

// Such as `loop.index`, or an absent value.
trd_value trd_loop_attribute(trd_jinja *run, struct trd_loop *loop, trd_str name);

#endif
