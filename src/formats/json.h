// Reading a model's JSON files, with messages that name the file and the place.
#ifndef TRD_FORMATS_JSON_H
#define TRD_FORMATS_JSON_H

#include <jansson.h>

#include "formats/files.h"

// A file's text, less the byte-order mark that some Windows editors add.
const char *trd_json_text(const trd_mapping *file, size_t *length);

// Parses the file at `path`. Release `*root` with json_decref.
trd_status trd_json_load(const char *path, json_t **root, trd_error *error);

// The same, but every number is read as a real. Settings need this: transformers writes "no limit"
// as an integer of 31 digits.
trd_status trd_json_load_reals(const char *path, json_t **root, trd_error *error);

#endif
