// The filters of single values.
#include <math.h>

#include "text/jinja/builtins.h"
#include "text/jinja/convert.h"
#include "text/jinja/operators.h"

static trd_value call_abs(trd_jinja *run, const trd_call *call)
{
    bool negative = trd_is_number(call->subject) && signbit(trd_real_of(call->subject));
    return trd_with_sign(run, call->subject, negative ? -1 : 1);
}

static trd_value call_default(trd_jinja *run, const trd_call *call)
{
    (void)run;
    bool lacking = trd_is_true(call->at[1]) ? !trd_is_true(call->subject)
                                            : call->subject.kind == TRD_VALUE_UNDEFINED;
    if (!lacking)
        return call->subject;
    return call->at[0].kind == TRD_VALUE_ABSENT ? trd_string((trd_str){0}) : call->at[0];
}

// The variant is the kind to make.
static trd_value call_number(trd_jinja *run, const trd_call *call)
{
    trd_value number = call->subject;
    if (number.kind == TRD_VALUE_UNDEFINED)
        trd_refuse(run, number, "a number");
    if (number.kind == TRD_VALUE_STRING)
        number = trd_parse_number(run, trd_str_strip(run, number.str, NULL, TRD_BOTH_ENDS));
    if (!trd_is_number(number) && call->at[0].kind != TRD_VALUE_ABSENT)
        return call->at[0];
    if (!trd_is_number(number))
        number = trd_integer(0);
    if (call->variant == TRD_VALUE_FLOAT)
        return trd_float(run, trd_real_of(number));
    if (number.kind == TRD_VALUE_FLOAT && fabs(number.real) >= 0x1p63)
        TRD_JINJA_LACKS(run, "integers of more than 64 bits");
    return trd_integer(number.kind == TRD_VALUE_FLOAT ? (int64_t)number.real : number.integer);
}

// A string, or a number of spaces.
static trd_str indentation(trd_jinja *run, trd_value width)
{
    if (width.kind == TRD_VALUE_STRING)
        return width.str;
    return trd_operate(run, TRD_BINARY_MULTIPLY, trd_string(trd_str_of(run, " ")), width).str;
}

static trd_value call_indent(trd_jinja *run, const trd_call *call)
{
    trd_str indent =
        indentation(run, call->at[0].kind == TRD_VALUE_ABSENT ? trd_integer(4) : call->at[0]);
    trd_builder whole = {.run = run}, out = {.run = run};
    trd_build_str(&whole, trd_need_string(run, call->subject));
    trd_build_char(&whole, '\n');
    trd_list lines = trd_split_lines(run, trd_built(&whole));
    for (size_t i = 0; i < lines.count; i++) {
        trd_str line = lines.items[i].str;
        trd_build_ascii(&out, i > 0 ? "\n" : "");
        if (i == 0 ? trd_is_true(call->at[1]) : line.length > 0 || trd_is_true(call->at[2]))
            trd_build_str(&out, indent);
        trd_build_str(&out, line);
    }
    return trd_string(trd_built(&out));
}

// The variant is whether to mark it as safe.
static trd_value call_string(trd_jinja *run, const trd_call *call)
{
    bool markup = call->variant || call->subject.markup;
    return (trd_value){TRD_VALUE_STRING, markup, .str = trd_text_of(run, call->subject)};
}

// transformers' own, which unlike jinja2's escapes no HTML and keeps the order of keys.
static trd_value call_tojson(trd_jinja *run, const trd_call *call)
{
    trd_json_style style = {.ascii = trd_is_true(call->at[0]),
                            .indented = trd_is_given(call->at[1]),
                            .sorted = trd_is_true(call->at[3])};
    if (style.indented)
        style.indent = indentation(run, call->at[1]);
    style.after_item = trd_str_of(run, style.indented ? "," : ", ");
    style.after_key = trd_str_of(run, ": ");
    if (trd_is_given(call->at[2])) {
        trd_list separators = trd_items(run, call->at[2]);
        if (separators.count != 2)
            TRD_JINJA_WRONG(run, "'tojson' needs 2 separators, not %zu", separators.count);
        style.after_item = trd_need_string(run, separators.items[0]);
        style.after_key = trd_need_string(run, separators.items[1]);
    }
    trd_builder out = {.run = run};
    trd_build_json(&out, call->subject, &style);
    return trd_string(trd_built(&out));
}

static const trd_builtin filters[] = {
    {"abs", .function = call_abs},
    {"capitalize", trd_call_recase, .variant = TRD_CAPITALIZE},
    {"d", call_default, 0, 0, {"default_value", "boolean"}},
    {"default", call_default, 0, 0, {"default_value", "boolean"}},
    {"float", call_number, TRD_VALUE_FLOAT, 0, {"default"}},
    {"indent", call_indent, 0, 0, {"width", "first", "blank"}},
    {"int", call_number, TRD_VALUE_INTEGER, 0, {"default"}},
    {"lower", trd_call_recase, .variant = TRD_LOWER},
    {"replace", trd_call_replace, 0, 2, {"old", "new", "count"}},
    {"safe", call_string, .variant = true},
    {"string", call_string, .variant = false},
    {"title", trd_call_recase, .variant = TRD_TITLE_FILTER},
    {"tojson", call_tojson, 0, 0, {"ensure_ascii", "indent", "separators", "sort_keys"}},
    {"trim", trd_call_strip, TRD_BOTH_ENDS, 0, {"chars"}},
    {"upper", trd_call_recase, .variant = TRD_UPPER},
    {0},
};

trd_value trd_apply_filter(trd_jinja *run, trd_str name, trd_value subject,
                           const trd_arguments *arguments)
{
    const trd_builtin *filter = trd_find_builtin(filters, name);
    if (!filter)
        filter = trd_find_builtin(trd_sequence_filters, name);
    if (!filter)
        TRD_JINJA_LACKS(run, "the filter '%s'", trd_str_show(run, name));
    return trd_call_builtin(run, filter, subject, arguments);
}
