// Finds a model's templates, and the tokens that they name, in its folder or its GGUF file.
#include <sys/stat.h>

#include "common/numbers.h"
#include "common/utf8_check.h"
#include "formats/gguf/parts.h"
#include "text/chat/chat.h"

static const struct {
    const char *name, *file, *gguf_key;
} uses[TRD_CHAT_USES] = {
    {"default", "chat_template.jinja", "tokenizer.chat_template"},
    {"tool_use", "additional_chat_templates/tool_use.jinja", "tokenizer.chat_template.tool_use"},
};

static const struct {
    const char *name, *gguf_key;
} tokens[] = {
    {"bos_token", "tokenizer.ggml.bos_token_id"},
    {"eos_token", "tokenizer.ggml.eos_token_id"},
    {"unk_token", "tokenizer.ggml.unknown_token_id"},
    {"sep_token", "tokenizer.ggml.seperator_token_id"},
    {"pad_token", "tokenizer.ggml.padding_token_id"},
    {"cls_token", "tokenizer.ggml.cls_token_id"},
    {"mask_token", "tokenizer.ggml.mask_token_id"},
};

static trd_status add_template(trd_chat *chat, int use, trd_span source, const char *file,
                               trd_error *error)
{
    trd_template_destroy(chat->templates[use]);
    trd_status status = trd_template_create(source, &chat->templates[use], error);
    status = trd_within("chat template", status == TRD_INVALID ? TRD_BAD_FILE : status, error);
    return trd_within(file, status, error);
}

// `source` may be NULL.
static void add_field_template(trd_chat *chat, int use, const json_t *source, trd_fields *fields)
{
    if (source && !json_is_string(source))
        trd_fields_fail(fields, TRD_BAD_FILE, "the chat template is not a string");
    if (json_string_length(source) == 0 || fields->status != TRD_OK)
        return;
    trd_span text = trd_span_of(json_string_value(source), json_string_length(source));
    fields->status = add_template(chat, use, text, fields->file.text, fields->error);
}

static void add_token(trd_chat *chat, const char *name, trd_span text, trd_fields *fields)
{
    size_t length = trd_span_length(text);
    if (trd_utf8_valid_length(text.start, length) < length)
        trd_fields_fail(fields, TRD_BAD_FILE, "the %s is not UTF-8" TRD_DAMAGED, name);
    else if (json_object_set_new(chat->tokens, name, json_stringn_nocheck(text.start, length)) != 0)
        trd_fields_fail(fields, TRD_OUT_OF_MEMORY, "out of host memory");
}

// A token is its text, or an object that has it as "content".
static void read_folder_tokens(trd_chat *chat, trd_fields *fields)
{
    for (size_t i = 0; i < TRD_COUNT(tokens); i++) {
        const json_t *token = trd_field(fields, tokens[i].name);
        const char *text =
            json_string_value(json_is_object(token) ? json_object_get(token, "content") : token);
        if (text)
            add_token(chat, tokens[i].name, trd_span_of_string(text), fields);
        else if (token)
            trd_fields_fail(fields, TRD_BAD_FILE,
                            "\"%s\" must be a string, or have one as \"content\"", tokens[i].name);
    }
}

// It is one template, or a list of {"name": ..., "template": ...}.
static void read_config_templates(trd_chat *chat, trd_fields *config)
{
    const json_t *field = trd_field(config, "chat_template");
    if (!json_is_array(field)) {
        add_field_template(chat, TRD_CHAT_DEFAULT, field, config);
        return;
    }
    for (size_t i = 0; i < json_array_size(field); i++) {
        const json_t *item = json_array_get(field, i);
        const char *name = json_string_value(json_object_get(item, "name"));
        for (int use = 0; name && use < TRD_CHAT_USES; use++)
            if (strcmp(name, uses[use].name) == 0)
                add_field_template(chat, use, json_object_get(item, "template"), config);
    }
    if (!chat->templates[TRD_CHAT_DEFAULT])
        trd_fields_fail(config, TRD_UNSUPPORTED,
                        "no chat template is named \"default\"; give a template");
}

static trd_status read_template_file(trd_chat *chat, int use, const char *folder, trd_error *error)
{
    trd_path path;
    TRD_TRY(trd_path_join(folder, uses[use].file, &path, error));
    if (!trd_path_exists(&path))
        return TRD_OK;
    trd_text_file file;
    TRD_TRY(trd_text_file_open(path.text, &file, error));
    trd_span text = trd_span_of(file.text, file.length);
    trd_status status = file.length > 0 ? add_template(chat, use, text, path.text, error) : TRD_OK;
    trd_mapping_close(&file.mapping);
    return status;
}

// As in transformers, a template's own file comes before the one in the settings. Older models
// name their tokens only in the map.
static trd_status read_folder(trd_chat *chat, const char *folder, trd_error *error)
{
    struct stat about;
    if (stat(folder, &about) != 0)
        return trd_file_failure(folder, error);
    if (!S_ISDIR(about.st_mode))
        return TRD_FAIL(error, TRD_INVALID, "%s is neither a model's folder nor a GGUF file",
                        folder);
    bool wanted = !chat->templates[TRD_CHAT_DEFAULT];
    for (int use = 0; wanted && use < TRD_CHAT_USES; use++)
        TRD_TRY(read_template_file(chat, use, folder, error));
    trd_fields fields;
    trd_fields_open(&fields, folder, "special_tokens_map.json", TRD_FILE_OPTIONAL, error);
    read_folder_tokens(chat, &fields);
    TRD_TRY(trd_fields_close(&fields));
    trd_fields_open(&fields, folder, "tokenizer_config.json", TRD_FILE_OPTIONAL, error);
    read_folder_tokens(chat, &fields);
    if (!chat->templates[TRD_CHAT_DEFAULT])
        read_config_templates(chat, &fields);
    return trd_fields_close(&fields);
}

static void read_gguf_token(trd_chat *chat, size_t which, const trd_gguf *file, trd_fields *fields)
{
    trd_gguf_list texts =
        trd_gguf_field_list(file, fields, "tokenizer.ggml.tokens", TRD_GGUF_STRING);
    int64_t id = trd_field_whole(fields, tokens[which].gguf_key, UINT32_MAX, 0);
    if (fields->status != TRD_OK || (size_t)id >= texts.count) // some files write -1 for "none"
        return;
    size_t length;
    while (id-- > 0)
        trd_cursor_string(&texts.values, &length);
    const char *text = trd_cursor_string(&texts.values, &length);
    add_token(chat, tokens[which].name, trd_span_of(text, length), fields);
}

static trd_status read_gguf_keys(trd_chat *chat, const trd_gguf *file, trd_error *error)
{
    trd_fields fields;
    trd_gguf_fields(file, &fields, error);
    for (size_t i = 0; i < TRD_COUNT(tokens); i++)
        if (trd_field(&fields, tokens[i].gguf_key))
            read_gguf_token(chat, i, file, &fields);
    bool wanted = !chat->templates[TRD_CHAT_DEFAULT];
    for (int use = 0; wanted && use < TRD_CHAT_USES; use++)
        add_field_template(chat, use, trd_field(&fields, uses[use].gguf_key), &fields);
    return trd_fields_close(&fields);
}

trd_status trd_chat_read_model(trd_chat *chat, const char *path, trd_error *error)
{
    if (!trd_is_gguf(path))
        return read_folder(chat, path, error);
    trd_gguf file;
    trd_status status = trd_gguf_open_first(&file, path, error);
    if (status == TRD_OK)
        status = read_gguf_keys(chat, &file, error);
    trd_gguf_close(&file);
    return status;
}
