// Reads "pre_tokenizer".
#include "text/json/parts.h"

static trd_status add_split(trd_tokenizer *tokenizer, trd_split split, trd_error *error)
{
    // The package would go on to split the printable spelling of the bytes, which we never make.
    if (tokenizer->byte_level)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "no part is supported after ByteLevel");
    return TRD_PUSH(tokenizer->pretokenizer, split) ? TRD_OK : TRD_NO_MEMORY(error);
}

static trd_status add_regex_split(trd_tokenizer *tokenizer, trd_split split, trd_span pattern,
                                  bool literal, trd_error *error)
{
    TRD_TRY(trd_regex_create(pattern, literal, &split.regex, error));
    trd_status status = add_split(tokenizer, split, error);
    if (status != TRD_OK)
        trd_regex_destroy(split.regex);
    return status;
}

static trd_status read_bert(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    return add_split(tokenizer, (trd_split){.kind = TRD_SPLIT_BERT}, error);
}

static trd_status read_byte_level(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    bool add_prefix_space = false, use_regex = true;
    const trd_part_field fields[] = {
        {"add_prefix_space", .flag = &add_prefix_space, .required = true},
        {"use_regex", .flag = &use_regex},
        {.name = "trim_offsets"},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (tokenizer->byte_level)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "a second one is not supported");
    if (add_prefix_space)
        TRD_TRY(add_split(tokenizer, (trd_split){TRD_SPLIT_MARK_SPACES, .mark = ' '}, error));
    if (use_regex)
        TRD_TRY(add_regex_split(tokenizer, (trd_split){.kind = TRD_SPLIT_REGEX},
                                trd_span_of_string(TRD_GPT2_PATTERN), false, error));
    tokenizer->byte_level = true;
    return TRD_OK;
}

static trd_status read_digits(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    bool each = false;
    trd_part_field field = {"individual_digits", .flag = &each, .required = true};
    TRD_TRY(trd_part_read(part, &field, 1, error));
    trd_split split = {.kind = each ? TRD_SPLIT_EACH_DIGIT : TRD_SPLIT_NUMBERS};
    return add_split(tokenizer, split, error);
}

trd_status trd_part_read_metaspace(json_t *part, trd_split *marks, bool *cuts, trd_error *error)
{
    static const char *const schemes[] = {[TRD_PREPEND_ALWAYS] = "always",
                                          [TRD_PREPEND_FIRST] = "first",
                                          [TRD_PREPEND_NEVER] = "never"};
    *marks = (trd_split){.kind = TRD_SPLIT_MARK_SPACES};
    *cuts = true;
    bool add_prefix_space = true; // older files have this in place of a scheme
    trd_span scheme = trd_span_of_string("always");
    const trd_part_field fields[] = {
        {"replacement", .character = &marks->mark, .required = true},
        {"prepend_scheme", .text = &scheme},
        {"add_prefix_space", .flag = &add_prefix_space},
        {"split", .flag = cuts},
        {.name = "str_rep"},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    for (size_t i = 0; i < TRD_COUNT(schemes); i++) {
        if (trd_span_is(scheme, schemes[i])) {
            marks->prepend = add_prefix_space ? (trd_prepend)i : TRD_PREPEND_NEVER;
            return TRD_OK;
        }
    }
    return TRD_FAIL(error, TRD_UNSUPPORTED,
                    "the prepend_scheme \"%s\" is not supported (only always, first, never)",
                    scheme.start);
}

static trd_status read_metaspace(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_split marks;
    bool cuts;
    TRD_TRY(trd_part_read_metaspace(part, &marks, &cuts, error));
    TRD_TRY(add_split(tokenizer, marks, error));
    trd_split cut = {TRD_SPLIT_BEFORE_MARK, .mark = marks.mark};
    return cuts ? add_split(tokenizer, cut, error) : TRD_OK;
}

static trd_status read_split(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    json_t *pattern = NULL;
    trd_span behavior = trd_span_of_string(""), regex = {0}, literal = {0};
    bool invert = false;
    const trd_part_field fields[] = {
        {"pattern", .object = &pattern, .required = true},
        {"behavior", .text = &behavior, .required = true},
        {"invert", .flag = &invert},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    const trd_part_field kinds[] = {{"Regex", .text = &regex}, {"String", .text = &literal}};
    TRD_TRY(trd_part_read(pattern, kinds, TRD_COUNT(kinds), error));
    if (!regex.start == !literal.start)
        return TRD_FAIL(error, TRD_BAD_FILE, "\"pattern\" needs either \"Regex\" or \"String\"");

    bool removed = trd_span_is(behavior, "Removed");
    if (!removed && !trd_span_is(behavior, "Isolated"))
        return TRD_FAIL(error, TRD_UNSUPPORTED,
                        "the behavior \"%s\" is not supported (only Isolated, Removed)",
                        behavior.start);
    trd_split split = {TRD_SPLIT_REGEX, .drop_matches = removed && !invert,
                       .drop_gaps = removed && invert};
    return add_regex_split(tokenizer, split, regex.start ? regex : literal, !regex.start, error);
}

static const trd_part_type types[] = {
    {"BertPreTokenizer", read_bert}, {"ByteLevel", read_byte_level}, {"Digits", read_digits},
    {"Metaspace", read_metaspace},   {"Split", read_split},
};

const trd_stage trd_pretokenizer_stage = {"pretokenizers", types, TRD_COUNT(types)};
