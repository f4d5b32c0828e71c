// A model's "vocab" and "merges" are nearly all of a tokenizer.json, and a tree of them takes far
// longer to build than the tokenizer does. So they are cut out before jansson sees the file, and
// read in place with a cursor.
#ifndef TRD_TEXT_JSON_BULK_H
#define TRD_TEXT_JSON_BULK_H

#include <jansson.h>

#include "text/utf8.h"
#include "treadle/status.h"

// As trd_json_load, but those two fields become strings that hold their JSON text, unchecked.
trd_status trd_bulk_load(const char *path, json_t **root, trd_error *error);

// Whether only white space is left.
bool trd_bulk_is_over(trd_span *json);

// Each function below steps past white space and one item, or returns false if that is not next.
bool trd_bulk_take(trd_span *json, char symbol);

// An integer from 0 to INT32_MAX.
bool trd_bulk_take_id(trd_span *json, int32_t *id);

typedef struct trd_bulk_decoded {
    trd_bytes bytes;
    bool starved; // a string was there, but no memory to decode it
} trd_bulk_decoded;

// A string with escapes is decoded into `decoded`, over what that held.
bool trd_bulk_take_string(trd_span *json, trd_bulk_decoded *decoded, trd_span *string);

#endif
