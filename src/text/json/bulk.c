#include "text/json/bulk.h"

#include "common/json_text.h"
#include "formats/files.h"
#include "formats/json.h"

// A field that was cut out.
typedef struct cut {
    const char *name;
    trd_span value;
} cut;

static void skip_space(trd_span *json)
{
    const char *at = json->start;
    while (at < json->end && (*at == ' ' || *at == '\n' || *at == '\r' || *at == '\t'))
        at++;
    json->start = at;
}

bool trd_bulk_is_over(trd_span *json)
{
    skip_space(json);
    return json->start == json->end;
}

bool trd_bulk_take(trd_span *json, char symbol)
{
    skip_space(json);
    bool found = json->start < json->end && *json->start == symbol;
    json->start += found;
    return found;
}

bool trd_bulk_take_id(trd_span *json, int32_t *id)
{
    skip_space(json);
    const char *at = json->start;
    int64_t value = 0;
    while (at < json->end && *at >= '0' && *at <= '9' && value <= INT32_MAX)
        value = 10 * value + (*at++ - '0');
    bool found = at > json->start && value <= INT32_MAX;
    *id = (int32_t)value;
    json->start = at;
    return found;
}

// The quote that closes a string whose content starts at `at`, or `end` if there is none.
static const char *closing_quote(const char *at, const char *end)
{
    while (at < end && *at != '"')
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    return at;
}

// A string as it is written, without its quotes.
static bool take_raw_string(trd_span *json, trd_span *string)
{
    if (!trd_bulk_take(json, '"'))
        return false;
    *string = (trd_span){json->start, closing_quote(json->start, json->end)};
    json->start = string->end;
    return trd_bulk_take(json, '"');
}

bool trd_bulk_take_string(trd_span *json, trd_bulk_decoded *decoded, trd_span *string)
{
    if (!take_raw_string(json, string))
        return false;
    if (!memchr(string->start, '\\', trd_span_length(*string)))
        return true;
    json_t *value;
    trd_bytes *bytes = &decoded->bytes;
    bytes->count = 0;
    decoded->starved =
        trd_json_parse(string->start - 1, trd_span_length(*string) + 2,
                       JSON_DECODE_ANY | JSON_ALLOW_NUL, &value, NULL, NULL) != TRD_OK ||
        (value && !trd_bytes_append(
                      bytes, trd_span_of(json_string_value(value), json_string_length(value))));
    bool done = value && !decoded->starved;
    json_decref(value);
    if (done)
        *string = trd_span_of(bytes->items, bytes->count);
    return done;
}

// The end of a member's value: the comma or bracket that follows it.
static const char *value_end(const char *at, const char *end)
{
    for (size_t depth = 0; at < end; at++) {
        if (*at == '"' && (at = closing_quote(at + 1, end)) == end)
            break;
        bool closes = *at == '}' || *at == ']';
        if (depth == 0 && (closes || *at == ','))
            break;
        depth += *at == '{' || *at == '[';
        depth -= closes;
    }
    return at;
}

// Steps to the value of an object's next member, which `symbol` precedes.
static bool take_key(trd_span *json, char symbol, trd_span *key)
{
    return trd_bulk_take(json, symbol) && take_raw_string(json, key) && trd_bulk_take(json, ':');
}

// Finds the two fields, in the order of the file, and returns how many there are.
static size_t find_cuts(trd_span json, cut cuts[2])
{
    trd_span key;
    for (char symbol = '{';; symbol = ',') {
        if (!take_key(&json, symbol, &key))
            return 0;
        if (trd_span_is(key, "model"))
            break;
        json.start = value_end(json.start, json.end);
    }
    size_t count = 0;
    for (char symbol = '{'; count < 2 && take_key(&json, symbol, &key); symbol = ',') {
        skip_space(&json);
        trd_span value = {json.start, value_end(json.start, json.end)};
        if (trd_span_is(key, "vocab") || trd_span_is(key, "merges"))
            cuts[count++] = (cut){trd_span_is(key, "vocab") ? "vocab" : "merges", value};
        json.start = value.end;
    }
    return count;
}

// NULL if the text is not JSON, or memory ran out.
static json_t *parse_around_cuts(trd_span file)
{
    cut cuts[2];
    size_t count = find_cuts(file, cuts);
    trd_bytes rest = {0};
    bool done = true;
    for (size_t i = 0; i < count; i++) {
        done = done && trd_bytes_append(&rest, (trd_span){file.start, cuts[i].value.start}) &&
               trd_bytes_append(&rest, trd_span_of_string("null"));
        file.start = cuts[i].value.end;
    }
    done = done && trd_bytes_append(&rest, file);
    json_t *root = NULL;
    if (done)
        trd_json_parse(rest.items, rest.count, JSON_ALLOW_NUL, &root, NULL, NULL);
    free(rest.items);
    json_t *model = json_object_get(root, "model"); // a later key of that name may be anything
    for (size_t i = 0; root && json_is_object(model) && i < count; i++) {
        json_t *text = json_stringn_nocheck(cuts[i].value.start, trd_span_length(cuts[i].value));
        if (json_object_set_new(model, cuts[i].name, text) != 0) {
            json_decref(root);
            root = NULL;
        }
    }
    return root;
}

trd_status trd_bulk_load(const char *path, json_t **root, trd_error *error)
{
    *root = NULL;
    trd_text_file file;
    TRD_TRY(trd_text_file_open(path, &file, error));
    *root = parse_around_cuts(trd_span_of(file.text, file.length));
    trd_mapping_close(&file.mapping);
    if (*root)
        return TRD_OK;
    // Reading the whole file the slow way names the fault and its line. If there is none, it was
    // memory that failed.
    TRD_TRY(trd_json_load(path, root, error));
    json_decref(*root);
    *root = NULL;
    return TRD_NO_MEMORY(error);
}
