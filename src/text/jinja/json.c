// Python's json.dumps.
#include "text/jinja/convert.h"

static void build_json(trd_builder *out, trd_value value, const trd_json_style *style, int level);

static void build_string(trd_builder *out, trd_str str, bool ascii)
{
    trd_build_char(out, '"');
    for (size_t i = 0; i < str.length; i++) {
        uint32_t code = trd_str_code(str, i);
        int letter = code == '"' ? '"' : trd_escape_letter(code);
        if (letter)
            trd_build_format(out, str.chars[i], "\\%c", letter);
        else if (code >= ' ' && (code <= '~' || !ascii))
            trd_build_char(out, str.chars[i]);
        else if (code < 0x10000)
            trd_build_format(out, str.chars[i], "\\u%04x", code);
        else
            trd_build_format(out, str.chars[i], "\\u%04x\\u%04x", 0xD7C0 + (code >> 10),
                             0xDC00 + (code & 0x3FF));
    }
    trd_build_char(out, '"');
}

static void build_key(trd_builder *out, trd_value key, const trd_json_style *style)
{
    if (key.kind > TRD_VALUE_STRING)
        trd_refuse(out->run, key, "a key that JSON can hold");
    const char *quote = key.kind == TRD_VALUE_STRING ? "" : "\"";
    trd_build_ascii(out, quote);
    build_json(out, key, style, 0);
    trd_build_ascii(out, quote);
    trd_build_str(out, style->after_key);
}

static void start_line(trd_builder *out, const trd_json_style *style, int level)
{
    if (!style->indented)
        return;
    trd_build_char(out, '\n');
    trd_jinja_spend(out->run, (size_t)level);
    for (int i = 0; i < level; i++)
        trd_build_str(out, style->indent);
}

// `keys` is NULL for an array.
static void build_members(trd_builder *out, const trd_list *keys, trd_list items,
                          const trd_json_style *style, int level)
{
    const size_t *places = keys && style->sorted ? trd_ranking(out->run, *keys, false) : NULL;
    trd_build_char(out, keys ? '{' : '[');
    for (size_t i = 0; i < items.count; i++) {
        size_t place = places ? places[i] : i;
        if (i > 0)
            trd_build_str(out, style->after_item);
        start_line(out, style, level + 1);
        if (keys)
            build_key(out, keys->items[place], style);
        build_json(out, items.items[place], style, level + 1);
    }
    if (items.count > 0)
        start_line(out, style, level);
    trd_build_char(out, keys ? '}' : ']');
}

static void build_json(trd_builder *out, trd_value value, const trd_json_style *style, int level)
{
    trd_jinja_enter(out->run);
    switch (value.kind) {
    case TRD_VALUE_NONE: trd_build_ascii(out, "null"); break;
    case TRD_VALUE_BOOLEAN: trd_build_ascii(out, value.integer ? "true" : "false"); break;
    case TRD_VALUE_INTEGER:
    case TRD_VALUE_FLOAT: trd_build_number(out, value); break;
    case TRD_VALUE_STRING: build_string(out, value.str, style->ascii); break;
    case TRD_VALUE_LIST:
    case TRD_VALUE_TUPLE: build_members(out, NULL, *value.list, style, level); break;
    case TRD_VALUE_DICT:
        build_members(out, &value.dict->keys, value.dict->values, style, level);
        break;
    default: trd_refuse(out->run, value, "a value that JSON can hold");
    }
    trd_jinja_leave(out->run);
}

void trd_build_json(trd_builder *out, trd_value value, const trd_json_style *style)
{
    build_json(out, value, style, 0);
}
