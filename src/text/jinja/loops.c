// {% for %} and its variable `loop`. As in jinja2, an item meets the loop's `if` only when it is
// wanted, so that the test sees what earlier passes have put in a namespace.
#include "text/jinja/evaluate.h"

typedef struct trd_loop {
    const trd_node *statement;
    const trd_scope *scope; // around the loop
    trd_list items, kept;
    size_t tested, index;
} trd_loop;

static trd_scope *scope_with(trd_jinja *run, const trd_loop *loop, trd_value item)
{
    trd_scope *scope = trd_scope_within(run, loop->scope);
    trd_assign(run, loop->statement->items, item, scope);
    return scope;
}

// The item of that pass, or an absent value.
static trd_value reach(trd_jinja *run, trd_loop *loop, size_t index)
{
    const trd_node *test = loop->statement->test;
    while (loop->kept.count <= index && loop->tested < loop->items.count) {
        trd_value item = loop->items.items[loop->tested++];
        if (!test || trd_is_true(trd_evaluate(run, test, scope_with(run, loop, item))))
            trd_list_push(run, &loop->kept, item);
    }
    return index < loop->kept.count ? loop->kept.items[index] : (trd_value){0};
}

static int64_t count_passes(trd_jinja *run, trd_loop *loop)
{
    reach(run, loop, SIZE_MAX);
    return (int64_t)loop->kept.count;
}

trd_value trd_loop_attribute(trd_jinja *run, trd_loop *loop, trd_str name)
{
    int64_t index = (int64_t)loop->index;
    if (trd_str_is(name, "index") || trd_str_is(name, "index0"))
        return trd_integer(index + trd_str_is(name, "index"));
    if (trd_str_is(name, "revindex") || trd_str_is(name, "revindex0"))
        return trd_integer(count_passes(run, loop) - index - trd_str_is(name, "revindex0"));
    if (trd_str_is(name, "depth") || trd_str_is(name, "depth0"))
        return trd_integer(trd_str_is(name, "depth"));
    if (trd_str_is(name, "length"))
        return trd_integer(count_passes(run, loop));
    if (trd_str_is(name, "first"))
        return trd_boolean(index == 0);
    if (trd_str_is(name, "last"))
        return trd_boolean(reach(run, loop, loop->index + 1).kind == TRD_VALUE_ABSENT);
    if (trd_str_is(name, "nextitem"))
        return reach(run, loop, loop->index + 1);
    if (trd_str_is(name, "previtem") && index > 0)
        return reach(run, loop, loop->index - 1);
    if (trd_str_is(name, "cycle") || trd_str_is(name, "changed"))
        return trd_function_value(run, (trd_function){.name = name});
    return (trd_value){0};
}

trd_flow trd_execute_for(trd_builder *out, const trd_node *statement, const trd_scope *scope)
{
    trd_jinja *run = out->run;
    trd_loop *loop = TRD_JINJA_NEW(run, trd_loop);
    trd_value source = trd_evaluate(run, statement->subject, scope);
    *loop = (trd_loop){statement, scope, .items = trd_items(run, source)};
    trd_value name = trd_string(trd_str_of(run, "loop"));
    bool completed = false; // jinja2 runs the `else` unless a pass has reached its end
    for (trd_flow flow = TRD_FLOW_ON; flow != TRD_FLOW_BREAK; loop->index++) {
        trd_value item = reach(run, loop, loop->index);
        if (item.kind == TRD_VALUE_ABSENT)
            break;
        trd_scope *pass = scope_with(run, loop, item);
        trd_dict_set(run, &pass->variables, name, (trd_value){TRD_VALUE_LOOP, .loop = loop});
        flow = trd_execute(out, statement->body, pass);
        completed |= flow == TRD_FLOW_ON;
    }
    return completed ? TRD_FLOW_ON
                     : trd_execute(out, statement->otherwise, trd_scope_within(run, scope));
}
