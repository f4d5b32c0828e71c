// What the readers of the parts of a tokenizer.json share. Each lists the fields that it knows, and
// any other is refused, because it might change the ids.
#ifndef TRD_TEXT_JSON_PARTS_H
#define TRD_TEXT_JSON_PARTS_H

#include <jansson.h>

#include "common/fail.h"
#include "common/numbers.h"
#include "text/pipeline.h"

// A field, and where its value goes, which also gives its type. A field with nowhere to go has no
// bearing on ids. One that is null or absent leaves its place as it was.
typedef struct trd_part_field {
    const char *name;
    bool *flag;
    int32_t *number; // not negative
    trd_span *text;
    uint32_t *character; // a string of one
    json_t **object, **array;
    bool required;
    bool unsupported; // unless it is false, zero or empty
} trd_part_field;

trd_status trd_part_read(json_t *part, const trd_part_field *fields, size_t count,
                         trd_error *error);

// A type of part, and the function that adds one to a tokenizer.
typedef struct trd_part_type {
    const char *name;
    trd_status (*read)(json_t *part, trd_tokenizer *tokenizer, trd_error *error);
} trd_part_type;

// A stage of the tokenizer, which is one part or a Sequence of them.
typedef struct trd_stage {
    const char *members; // the field in which a Sequence lists its parts; NULL if there is none
    const trd_part_type *types;
    size_t type_count;
} trd_stage;

// Reads each of the stage's parts in turn. `part` may be NULL.
trd_status trd_stage_read(const trd_stage *stage, json_t *part, trd_tokenizer *tokenizer,
                          trd_error *error);

extern const trd_stage trd_normalizer_stage, trd_pretokenizer_stage, trd_model_stage,
    trd_post_processor_stage, trd_decoder_stage;

// These parts are alike in two stages each.
trd_status trd_part_skip_byte_level(json_t *part, trd_tokenizer *tokenizer, trd_error *error);
trd_status trd_part_read_replace(json_t *part, uint32_t *from, uint32_t *to, trd_error *error);
trd_status trd_part_read_metaspace(json_t *part, trd_split *marks, bool *cuts, trd_error *error);

// False unless `value` is an integer from 0 to INT32_MAX.
bool trd_part_number(const json_t *value, int32_t *number);

#endif
