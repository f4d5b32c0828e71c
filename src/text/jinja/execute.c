// Statements, but for loops.
#include "text/jinja/convert.h"
#include "text/jinja/evaluate.h"

trd_scope *trd_scope_within(trd_jinja *run, const trd_scope *outer)
{
    trd_scope *scope = TRD_JINJA_NEW(run, trd_scope);
    scope->outer = outer;
    return scope;
}

static void unpack(trd_jinja *run, const trd_node *targets, trd_list items, trd_scope *scope)
{
    size_t count = 0;
    for (const trd_node *target = targets; target; target = target->next, count++)
        if (count < items.count)
            trd_assign(run, target, items.items[count], scope);
    if (count != items.count)
        TRD_JINJA_WRONG(run, "%zu values cannot be unpacked into %zu names", items.count, count);
}

void trd_assign(trd_jinja *run, const trd_node *target, trd_value value, trd_scope *scope)
{
    if (target->kind == TRD_NODE_TUPLE) {
        trd_jinja_enter(run);
        unpack(run, target->items, trd_items(run, value), scope);
        trd_jinja_leave(run);
    } else if (target->kind == TRD_NODE_ATTRIBUTE) {
        trd_value holder = trd_evaluate(run, target->subject, scope);
        if (holder.kind != TRD_VALUE_NAMESPACE)
            trd_refuse(run, holder, "a namespace");
        trd_dict_set(run, holder.dict, trd_string(target->name), value);
    } else {
        trd_dict_set(run, &scope->variables, trd_string(target->name), value);
    }
}

static void define_macro(trd_jinja *run, const trd_node *macro, trd_scope *scope)
{
    trd_function function = {macro->name, .macro = macro, .scope = scope};
    trd_assign(run, macro, trd_function_value(run, function), scope);
}

trd_value trd_call_macro(trd_jinja *run, const trd_function *macro, const trd_arguments *arguments)
{
    trd_scope *scope = trd_scope_within(run, macro->scope);
    size_t index = 0, used = 0;
    for (const trd_node *parameter = macro->macro->items; parameter; parameter = parameter->next) {
        trd_value value = trd_argument(run, arguments, index++, parameter->name);
        used += value.kind != TRD_VALUE_ABSENT;
        if (value.kind == TRD_VALUE_ABSENT)
            value = parameter->subject ? trd_evaluate(run, parameter->subject, scope)
                                       : trd_undefined(parameter->name);
        trd_assign(run, parameter, value, scope);
    }
    if (used < arguments->listed.count + arguments->named.keys.count)
        TRD_JINJA_WRONG(run, "the macro '%s' got an argument that it does not take",
                        trd_str_show(run, macro->name));
    return trd_capture(run, macro->macro->body, scope);
}

static trd_flow execute_if(trd_builder *out, const trd_node *branch, trd_scope *scope)
{
    for (; branch; branch = branch->next)
        if (!branch->test || trd_is_true(trd_evaluate(out->run, branch->test, scope)))
            return trd_execute(out, branch->body, scope);
    return TRD_FLOW_ON;
}

static trd_flow execute_one(trd_builder *out, const trd_node *node, trd_scope *scope)
{
    trd_jinja *run = out->run;
    switch (node->kind) {
    case TRD_NODE_IF: return execute_if(out, node->items, scope);
    case TRD_NODE_FOR: return trd_execute_for(out, node, scope);
    case TRD_NODE_BREAK: return TRD_FLOW_BREAK;
    case TRD_NODE_CONTINUE: return TRD_FLOW_CONTINUE;
    case TRD_NODE_MACRO: define_macro(run, node, scope); break;
    case TRD_NODE_SET:
        trd_assign(run, node->items, trd_evaluate(run, node->subject, scope), scope);
        break;
    default: trd_build_value(out, trd_evaluate(run, node->subject, scope));
    }
    return TRD_FLOW_ON;
}

trd_flow trd_execute(trd_builder *out, const trd_node *statement, trd_scope *scope)
{
    trd_jinja_enter(out->run);
    trd_flow flow = TRD_FLOW_ON;
    for (; statement && flow == TRD_FLOW_ON; statement = statement->next)
        flow = execute_one(out, statement, scope);
    trd_jinja_leave(out->run);
    return flow;
}

trd_value trd_capture(trd_jinja *run, const trd_node *statement, trd_scope *scope)
{
    trd_builder out = {.run = run};
    trd_execute(&out, statement, scope);
    return trd_string(trd_built(&out));
}
