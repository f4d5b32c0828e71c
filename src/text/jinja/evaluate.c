// Expressions.
#include "text/jinja/evaluate.h"

static trd_value look_up(trd_jinja *run, const trd_scope *scope, trd_str name)
{
    for (; scope; scope = scope->outer) {
        trd_jinja_spend(run, 1);
        trd_value found = trd_dict_get(run, &scope->variables, trd_string(name));
        if (found.kind != TRD_VALUE_ABSENT)
            return found;
    }
    return trd_find_global(run, name);
}

static trd_arguments evaluate_items(trd_jinja *run, const trd_node *item, const trd_scope *scope)
{
    trd_arguments all = {0};
    for (; item; item = item->next) {
        if (item->kind == TRD_NODE_KEYWORD)
            trd_dict_set(run, &all.named, trd_string(item->name),
                         trd_evaluate(run, item->subject, scope));
        else
            trd_list_push(run, &all.listed, trd_evaluate(run, item, scope));
    }
    return all;
}

static trd_value call(trd_jinja *run, trd_value callee, const trd_arguments *arguments)
{
    if (callee.kind != TRD_VALUE_FUNCTION)
        trd_refuse(run, callee, "something to call");
    const trd_function *function = callee.function;
    if (function->macro)
        return trd_call_macro(run, function, arguments);
    if (!function->builtin)
        TRD_JINJA_LACKS(run, "the function '%s'", trd_str_show(run, function->name));
    return trd_call_builtin(run, function->builtin, function->subject, arguments);
}

static trd_value make_dict(trd_jinja *run, trd_list by_turns)
{
    trd_dict dict = {0};
    for (size_t i = 0; i + 1 < by_turns.count; i += 2)
        trd_dict_set(run, &dict, by_turns.items[i], by_turns.items[i + 1]);
    return trd_mapping_value(run, TRD_VALUE_DICT, dict);
}

static trd_value subscript(trd_jinja *run, trd_value subject, trd_list items, bool is_slice)
{
    trd_value bounds[3] = {0};
    for (size_t i = 0; i < items.count; i++)
        bounds[i] = items.items[i];
    return is_slice ? trd_get_slice(run, subject, bounds) : trd_get_item(run, subject, bounds[0]);
}

// For the nodes that need their subject and all of their items.
static trd_value evaluate_whole(trd_jinja *run, const trd_node *node, const trd_scope *scope)
{
    trd_value subject = node->subject ? trd_evaluate(run, node->subject, scope) : trd_none();
    trd_arguments items = evaluate_items(run, node->items, scope);
    run->line = node->line;
    switch (node->kind) {
    case TRD_NODE_LIST: return trd_sequence(run, TRD_VALUE_LIST, items.listed);
    case TRD_NODE_TUPLE: return trd_sequence(run, TRD_VALUE_TUPLE, items.listed);
    case TRD_NODE_DICT: return make_dict(run, items.listed);
    case TRD_NODE_ATTRIBUTE: return trd_get_attribute(run, subject, node->name);
    case TRD_NODE_CALL: return call(run, subject, &items);
    case TRD_NODE_FILTER: return trd_apply_filter(run, node->name, subject, &items);
    case TRD_NODE_TEST: return trd_boolean(trd_apply_test(run, node->name, subject, &items));
    case TRD_NODE_NOT: return trd_boolean(!trd_is_true(subject));
    case TRD_NODE_SIGN: return trd_with_sign(run, subject, (int)node->value.integer);
    default: return subscript(run, subject, items.listed, node->kind == TRD_NODE_SLICE);
    }
}

// As in Python, "a < b < c" is "a < b and b < c".
static trd_value evaluate_chain(trd_jinja *run, const trd_node *node, const trd_scope *scope)
{
    trd_value left = trd_evaluate(run, node->subject, scope), result = left;
    for (const trd_node *operand = node->items; operand; operand = operand->next) {
        trd_binary operation = operand->operation;
        bool logical = operation <= TRD_BINARY_AND;
        bool compares = !logical && operation <= TRD_BINARY_NOT_IN;
        if (logical && trd_is_true(left) == (operation == TRD_BINARY_OR))
            break;
        trd_value right = trd_evaluate(run, operand->subject, scope);
        run->line = operand->line;
        result = logical ? right : trd_operate(run, operation, left, right);
        if (compares && !trd_is_true(result))
            break;
        left = compares ? right : result;
    }
    return result;
}

static trd_value evaluate_choice(trd_jinja *run, const trd_node *node, const trd_scope *scope)
{
    bool holds = trd_is_true(trd_evaluate(run, node->test, scope));
    const trd_node *chosen = holds ? node->subject : node->otherwise;
    return chosen ? trd_evaluate(run, chosen, scope) : trd_undefined((trd_str){0});
}

trd_value trd_evaluate(trd_jinja *run, const trd_node *expression, const trd_scope *scope)
{
    run->line = expression->line;
    trd_jinja_enter(run);
    trd_value value;
    switch (expression->kind) {
    case TRD_NODE_LITERAL: value = expression->value; break;
    case TRD_NODE_VARIABLE: value = look_up(run, scope, expression->name); break;
    case TRD_NODE_CHAIN: value = evaluate_chain(run, expression, scope); break;
    case TRD_NODE_CHOICE: value = evaluate_choice(run, expression, scope); break;
    case TRD_NODE_CAPTURE:
        value = trd_capture(run, expression->body, trd_scope_within(run, scope));
        break;
    default: value = evaluate_whole(run, expression, scope);
    }
    trd_jinja_leave(run);
    return value;
}
