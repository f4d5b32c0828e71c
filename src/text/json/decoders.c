// Reads "decoder".
#include "text/json/parts.h"

static trd_status refuse_place(trd_error *error)
{
    return TRD_FAIL(error, TRD_UNSUPPORTED, "not supported at this place in a Sequence");
}

// For a part that must be the only one.
static trd_status set_kind(trd_decoder *decoder, trd_decoding kind, trd_error *error)
{
    if (decoder->kind != TRD_DECODE_SPACED)
        return refuse_place(error);
    decoder->kind = kind;
    return TRD_OK;
}

static trd_status add_step(trd_decoder *decoder, trd_piece_step step, trd_error *error)
{
    if (decoder->kind != TRD_DECODE_PIECES)
        TRD_TRY(set_kind(decoder, TRD_DECODE_PIECES, error));
    if (step <= decoder->last_step)
        return refuse_place(error);
    decoder->last_step = step;
    return TRD_OK;
}

static trd_status read_byte_fallback(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    tokenizer->decoder.byte_tokens = true;
    return add_step(&tokenizer->decoder, TRD_PIECES_BYTES, error);
}

static trd_status read_byte_level(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_skip_byte_level(part, tokenizer, error));
    return set_kind(&tokenizer->decoder, TRD_DECODE_BYTE_LEVEL, error);
}

static trd_status read_fuse(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    TRD_TRY(trd_part_read(part, NULL, 0, error));
    return add_step(&tokenizer->decoder, TRD_PIECES_FUSE, error);
}

static trd_status read_metaspace(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_decoder *decoder = &tokenizer->decoder;
    trd_split marks;
    bool cuts;
    TRD_TRY(trd_part_read_metaspace(part, &marks, &cuts, error));
    decoder->mark = marks.mark;
    decoder->unmarked = ' ';
    decoder->drop_first_marks = marks.prepend != TRD_PREPEND_NEVER;
    return add_step(decoder, TRD_PIECES_REPLACE, error);
}

static trd_status read_replace(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_decoder *decoder = &tokenizer->decoder;
    TRD_TRY(trd_part_read_replace(part, &decoder->mark, &decoder->unmarked, error));
    return add_step(decoder, TRD_PIECES_REPLACE, error);
}

static trd_status read_strip(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_decoder *decoder = &tokenizer->decoder;
    uint32_t content = 0;
    int32_t start = 0;
    const trd_part_field fields[] = {
        {"content", .character = &content, .required = true},
        {"start", .number = &start, .required = true},
        {"stop", .unsupported = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    if (content != ' ' || decoder->last_step != TRD_PIECES_FUSE)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "supported only for spaces, and after Fuse");
    decoder->leading_spaces = (size_t)start;
    return add_step(decoder, TRD_PIECES_STRIP, error);
}

static trd_status read_wordpiece(json_t *part, trd_tokenizer *tokenizer, trd_error *error)
{
    trd_decoder *decoder = &tokenizer->decoder;
    trd_span prefix = trd_span_of_string("");
    const trd_part_field fields[] = {
        {"prefix", .text = &prefix, .required = true},
        {"cleanup", .flag = &decoder->clean_up, .required = true},
    };
    TRD_TRY(trd_part_read(part, fields, TRD_COUNT(fields), error));
    TRD_TRY(set_kind(decoder, TRD_DECODE_WORDPIECE, error));
    return trd_bytes_append(&decoder->continuation, prefix) ? TRD_OK : TRD_NO_MEMORY(error);
}

static const trd_part_type types[] = {
    {"ByteFallback", read_byte_fallback}, {"ByteLevel", read_byte_level}, {"Fuse", read_fuse},
    {"Metaspace", read_metaspace},        {"Replace", read_replace},      {"Strip", read_strip},
    {"WordPiece", read_wordpiece},
};

const trd_stage trd_decoder_stage = {"decoders", types, TRD_COUNT(types)};
