// Reads "normalizer".
#include "text/json/parts.h"

static trd_status add_step(trd_tokenizer *tokenizer, trd_rewrite rewrite, trd_error *error)
{
    return TRD_PUSH(tokenizer->normalizer, rewrite) ? TRD_OK : TRD_NO_MEMORY(error);
}

static trd_status add_rewrite(trd_tokenizer *tokenizer, trd_rewrite_kind kind, trd_error *error)
{
    return add_step(tokenizer, (trd_rewrite){.kind = kind}, error);
}

static trd_status read_bert(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    bool clean = false, pad_chinese = false, lowercase = false;
    // Unless the file says otherwise, accents go when case does.
    bool strip_accents = json_is_true(json_object_get(part, "lowercase"));
    const trd_part_field fields[] = {
        {"clean_text", .flag = &clean, .required = true},
        {"handle_chinese_chars", .flag = &pad_chinese, .required = true},
        {"strip_accents", .flag = &strip_accents},
        {"lowercase", .flag = &lowercase, .required = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (clean)
        TRD_TRY(add_rewrite(tokenizer, TRD_REWRITE_CLEAN, error));
    if (pad_chinese)
        TRD_TRY(add_rewrite(tokenizer, TRD_REWRITE_PAD_CHINESE, error));
    if (strip_accents) {
        TRD_TRY(add_rewrite(tokenizer, TRD_REWRITE_NFD, error));
        TRD_TRY(add_rewrite(tokenizer, TRD_REWRITE_DROP_ACCENTS, error));
    }
    return lowercase ? add_rewrite(tokenizer, TRD_REWRITE_LOWERCASE, error) : TRD_OK;
}

static trd_status read_lowercase(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    return add_rewrite(tokenizer, TRD_REWRITE_LOWERCASE, error);
}

static trd_status read_nfc(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    return add_rewrite(tokenizer, TRD_REWRITE_NFC, error);
}

static trd_status read_nfd(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    return add_rewrite(tokenizer, TRD_REWRITE_NFD, error);
}

static trd_status read_prepend(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_rewrite rewrite = {.kind = TRD_REWRITE_PREPEND};
    trd_part_field field = {"prepend", .character = &rewrite.to, .required = true};
    TRD_TRY(trd_part_read(part, &field, 1, error));
    return add_step(tokenizer, rewrite, error);
}

trd_status trd_part_read_replace(json_t *part, uint32_t *from, uint32_t *to, trd_error *error)
{
    json_t *pattern = NULL;
    const trd_part_field fields[] = {
        {"pattern", .object = &pattern, .required = true},
        {"content", .character = to, .required = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    const trd_part_field kinds[] = {{"Regex", .unsupported = true},
                                    {"String", .character = from, .required = true}};
    return trd_part_read(pattern, kinds, TRD_COUNT(kinds), error);
}

static trd_status read_replace(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_rewrite rewrite = {.kind = TRD_REWRITE_REPLACE};
    TRD_TRY(trd_part_read_replace(part, &rewrite.from, &rewrite.to, error));
    return add_step(tokenizer, rewrite, error);
}

static const trd_part_type types[] = {
    {"BertNormalizer", read_bert},
    {"Lowercase", read_lowercase},
    {"NFC", read_nfc},
    {"NFD", read_nfd},
    {"Prepend", read_prepend},
    {"Replace", read_replace},
};

const trd_stage trd_normalizer_stage = {"normalizers", types, TRD_COUNT(types)};
