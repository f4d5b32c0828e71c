// Reads "post_processor". Only the frame of a single text matters: not pairs, type ids or offsets.
#include "text/json/parts.h"

// A short template can repeat a long list many times. Real ones have one or two on a side.
enum { MOST_IDS = 4096 };

static trd_status check_first_frame(const trd_frame *frame, trd_error *error)
{
    if (frame->before.count + frame->after.count > 0)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "not supported after a part that adds tokens");
    return TRD_OK;
}

static trd_status add_id(trd_ids *side, const json_t *value, const char *token, trd_error *error)
{
    int32_t id;
    if (!trd_part_number(value, &id))
        return TRD_FAIL(error, TRD_BAD_FILE, "\"%s\" has no valid id", token);
    if (side->count == MOST_IDS)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "it puts more than %d tokens beside a text",
                        MOST_IDS);
    return TRD_PUSH(*side, id) ? TRD_OK : TRD_NO_MEMORY(error);
}

static trd_status read_cls_and_sep(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    json_t *cls = NULL, *sep = NULL; // each is [text, id]
    const trd_part_field fields[] = {
        {"cls", .array = &cls, .required = true},
        {"sep", .array = &sep, .required = true},
        {.name = "add_prefix_space"}, // here, these two only move offsets
        {.name = "trim_offsets"},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    TRD_TRY(check_first_frame(&tokenizer->frame, error));
    TRD_TRY(add_id(&tokenizer->frame.before, json_array_get(cls, 1), "cls", error));
    return add_id(&tokenizer->frame.after, json_array_get(sep, 1), "sep", error);
}

trd_status trd_part_skip_byte_level(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    (void)tokenizer;
    const trd_part_field fields[] = {
        {.name = "add_prefix_space"}, {.name = "trim_offsets"}, {.name = "use_regex"}};
    return trd_part_read(part, fields, TRD_COUNT(fields), error);
}

// The name in a template's item of this kind, or NULL if it is of another.
static const char *item_name(const json_t *item, const char *kind)
{
    return json_string_value(json_object_get(json_object_get(item, kind), "id"));
}

static trd_status add_special(trd_ids *side, const json_t *specials, const char *name,
                              trd_error *error)
{
    const json_t *ids = json_object_get(json_object_get(specials, name), "ids");
    if (!json_is_array(ids))
        return TRD_FAIL(error, TRD_BAD_FILE, "\"special_tokens\" has no ids for \"%s\"", name);
    for (size_t i = 0; i < json_array_size(ids); i++)
        TRD_TRY(add_id(side, json_array_get(ids, i), name, error));
    return TRD_OK;
}

static trd_status read_template(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    json_t *items = NULL, *specials = NULL;
    const trd_part_field fields[] = {
        {"single", .array = &items, .required = true},
        {"special_tokens", .object = &specials},
        {.name = "pair"},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    trd_frame *frame = &tokenizer->frame;
    TRD_TRY(check_first_frame(frame, error));
    size_t texts = 0;
    for (size_t i = 0; i < json_array_size(items); i++) {
        const char *special = item_name(json_array_get(items, i), "SpecialToken");
        const char *sequence = item_name(json_array_get(items, i), "Sequence");
        if (special)
            TRD_TRY(add_special(texts ? &frame->after : &frame->before, specials, special, error));
        else if (sequence && strcmp(sequence, "A") == 0)
            texts++;
        else
            return TRD_FAIL(error, TRD_BAD_FILE,
                            "item %zu of \"single\" is neither a special token nor the text", i);
    }
    if (texts != 1)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "\"single\" holds the text %zu times, not once",
                        texts);
    return TRD_OK;
}

static const trd_part_type types[] = {
    {"BertProcessing", read_cls_and_sep},
    {"ByteLevel", trd_part_skip_byte_level},
    {"RobertaProcessing", read_cls_and_sep},
    {"TemplateProcessing", read_template},
};

const trd_stage trd_post_processor_stage = {"processors", types, TRD_COUNT(types)};
