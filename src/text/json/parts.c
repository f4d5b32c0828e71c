#include "text/json/parts.h"

#include "common/names.h"

bool trd_part_number(const json_t *value, int32_t *number)
{
    json_int_t wide = json_integer_value(value);
    *number = (int32_t)wide;
    return json_is_integer(value) && wide >= 0 && wide <= INT32_MAX;
}

static bool is_off(const json_t *value)
{
    return json_is_false(value) || (json_is_number(value) && json_number_value(value) == 0) ||
           (json_is_string(value) && json_string_length(value) == 0);
}

// Stores the value. If it has the wrong type, returns words for the right one.
static const char *store(const trd_part_field *field, json_t *value)
{
    if (field->flag) {
        *field->flag = json_is_true(value);
        return json_is_boolean(value) ? NULL : "true or false";
    }
    if (field->number)
        return trd_part_number(value, field->number) ? NULL : "an integer from 0 to 2147483647";
    if (field->text || field->character) {
        if (!json_is_string(value))
            return "a string";
        if (field->text)
            *field->text = trd_span_of(json_string_value(value), json_string_length(value));
    }
    if (field->object) {
        *field->object = value;
        return json_is_object(value) ? NULL : "an object";
    }
    if (field->array) {
        *field->array = value;
        return json_is_array(value) ? NULL : "an array";
    }
    return NULL;
}

static trd_status store_character(const trd_part_field *field, const json_t *value,
                                  trd_error *error)
{
    const char *start = json_string_value(value), *at = start;
    *field->character = trd_utf8_next(&at);
    if (at != start + json_string_length(value))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "\"%s\" is \"%s\", and only one character is supported", field->name,
                        start);
    return TRD_OK;
}

static trd_status read_field(json_t *part, const trd_part_field *field, trd_error *error)
{
    json_t *value = json_object_get(part, field->name);
    if (!value || json_is_null(value))
        return field->required ? TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" is missing", field->name)
                               : TRD_OK;
    if (field->unsupported && !is_off(value))
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the option \"%s\" is not supported", field->name);
    const char *wanted = store(field, value);
    if (wanted)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" is not %s", field->name, wanted);
    return field->character ? store_character(field, value, error) : TRD_OK;
}

trd_status trd_part_read(json_t *part, const trd_part_field *fields, size_t count, trd_error *error)
{
    if (!json_is_object(part))
        return TRD_FAIL(error, TRD_BAD_FILE, "expected a JSON object");
    for (size_t i = 0; i < count; i++)
        TRD_TRY(read_field(part, &fields[i], error));
    for (void *at = json_object_iter(part); at; at = json_object_iter_next(part, at)) {
        const char *name = json_object_iter_key(at);
        bool known = strcmp(name, "type") == 0;
        for (size_t i = 0; i < count; i++)
            known |= strcmp(name, fields[i].name) == 0;
        if (!known)
            return TRD_FAIL(error, TRD_UNSUPPORTED, "the option \"%s\" is not known", name);
    }
    return TRD_OK;
}

static trd_status refuse_type(const trd_stage *stage, const char *type, trd_error *error)
{
    trd_names known = {0};
    for (size_t i = 0; i < stage->type_count; i++)
        trd_names_add(&known, stage->types[i].name);
    return TRD_FAIL(error, TRD_UNSUPPORTED, "the type \"%s\" is not supported (only %s)", type,
                    known.text);
}

typedef TRD_ARRAY(json_t *) part_stack;

// Pushes a Sequence's members so that the first is on top.
static trd_status push_members(const trd_stage *stage, json_t *sequence, part_stack *pending,
                               trd_error *error)
{
    json_t *members = NULL;
    trd_part_field field = {stage->members, .array = &members, .required = true};
    TRD_TRY(trd_part_read(sequence, &field, 1, error));
    for (size_t i = json_array_size(members); i-- > 0;)
        if (!TRD_PUSH(*pending, json_array_get(members, i)))
            return TRD_NO_MEMORY(error);
    return TRD_OK;
}

static trd_status read_part(const trd_stage *stage, json_t *part, part_stack *pending,
                            trd_tokenizer *tokenizer, trd_error *error)
{
    const char *type = json_string_value(json_object_get(part, "type"));
    if (!type)
        return TRD_FAIL(error, TRD_BAD_FILE, "a part has no \"type\"");
    if (stage->members && strcmp(type, "Sequence") == 0)
        return trd_within(type, push_members(stage, part, pending, error), error);
    for (size_t i = 0; i < stage->type_count; i++)
        if (strcmp(type, stage->types[i].name) == 0)
            return trd_within(type, stage->types[i].read(part, tokenizer, error), error);
    return refuse_type(stage, type, error);
}

trd_status trd_stage_read(const trd_stage *stage, json_t *part, trd_tokenizer *tokenizer,
                          trd_error *error)
{
    part_stack pending = {0};
    trd_status status = part ? read_part(stage, part, &pending, tokenizer, error) : TRD_OK;
    while (status == TRD_OK && pending.count > 0)
        status = read_part(stage, pending.items[--pending.count], &pending, tokenizer, error);
    free(pending.items);
    return status;
}
