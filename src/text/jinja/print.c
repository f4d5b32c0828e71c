// Python's str() and repr().
#include <utf8proc.h>

#include "text/jinja/convert.h"

static void build_repr(trd_builder *out, trd_value value);

char trd_escape_letter(uint32_t code)
{
    switch (code) {
    case '\b': return 'b';
    case '\f': return 'f';
    case '\n': return 'n';
    case '\r': return 'r';
    case '\t': return 't';
    case '\\': return '\\';
    default: return 0;
    }
}

static bool is_printable(uint32_t code)
{
    char category = utf8proc_category_string((int32_t)code)[0];
    return code == ' ' || (category != 'C' && category != 'Z');
}

static void build_literal(trd_builder *out, trd_str str)
{
    bool has_single = false, has_double = false;
    for (size_t i = 0; i < str.length; i++) {
        has_single |= trd_str_code(str, i) == '\'';
        has_double |= trd_str_code(str, i) == '"';
    }
    uint32_t quote = has_single && !has_double ? '"' : '\'';
    trd_build_char(out, quote);
    for (size_t i = 0; i < str.length; i++) {
        uint32_t code = trd_str_code(str, i);
        int letter = code == quote ? (int)quote : trd_escape_letter(code);
        if (letter && letter != 'b' && letter != 'f')
            trd_build_format(out, str.chars[i], "\\%c", letter);
        else if (is_printable(code))
            trd_build_char(out, str.chars[i]);
        else
            trd_build_format(out, str.chars[i],
                             code < 0x100     ? "\\x%02x"
                             : code < 0x10000 ? "\\u%04x"
                                              : "\\U%08x",
                             code);
    }
    trd_build_char(out, quote);
}

// `keys` is NULL but for a dict.
static void build_items(trd_builder *out, const char *opening, const trd_list *keys,
                        const trd_list *items, const char *closing)
{
    trd_jinja_enter(out->run);
    trd_build_ascii(out, opening);
    for (size_t i = 0; i < items->count; i++) {
        trd_build_ascii(out, i > 0 ? ", " : "");
        if (keys) {
            build_repr(out, keys->items[i]);
            trd_build_ascii(out, ": ");
        }
        build_repr(out, items->items[i]);
    }
    trd_build_ascii(out, closing);
    trd_jinja_leave(out->run);
}

static void build_repr(trd_builder *out, trd_value value)
{
    switch (value.kind) {
    case TRD_VALUE_UNDEFINED: trd_build_ascii(out, "Undefined"); break;
    case TRD_VALUE_NONE: trd_build_ascii(out, "None"); break;
    case TRD_VALUE_BOOLEAN: trd_build_ascii(out, value.integer ? "True" : "False"); break;
    case TRD_VALUE_INTEGER:
    case TRD_VALUE_FLOAT: trd_build_number(out, value); break;
    case TRD_VALUE_STRING: build_literal(out, value.str); break;
    case TRD_VALUE_LIST: build_items(out, "[", NULL, value.list, "]"); break;
    case TRD_VALUE_TUPLE:
        build_items(out, "(", NULL, value.list, value.list->count == 1 ? ",)" : ")");
        break;
    case TRD_VALUE_DICT: build_items(out, "{", &value.dict->keys, &value.dict->values, "}"); break;
    default: TRD_JINJA_LACKS(out->run, "the printing of %s", trd_kind_name(value));
    }
}

void trd_build_value(trd_builder *out, trd_value value)
{
    if (value.kind == TRD_VALUE_STRING)
        trd_build_str(out, value.str);
    else if (value.kind > TRD_VALUE_UNDEFINED)
        build_repr(out, value);
}

trd_str trd_text_of(trd_jinja *run, trd_value value)
{
    if (value.kind == TRD_VALUE_STRING)
        return value.str;
    trd_builder out = {.run = run};
    trd_build_value(&out, value);
    return trd_built(&out);
}
