// Reading a model's JSON files, with messages that name the file and the place.
#ifndef TRD_FORMATS_JSON_H
#define TRD_FORMATS_JSON_H

#include <jansson.h>

#include "formats/files.h"

// A file of a model that holds text: JSON or a template.
typedef struct trd_text_file {
    trd_mapping mapping;
    const char *text; // less the byte-order mark that some Windows editors add
    size_t length;
} trd_text_file;

// Refuses a file that is too large or is not UTF-8. After success, close the mapping.
trd_status trd_text_file_open(const char *path, trd_text_file *file, trd_error *error);

// Parses the file at `path`. Release `*root` with json_decref.
trd_status trd_json_load(const char *path, json_t **root, trd_error *error);

// The same, but every number is read as a real. Settings need this: transformers writes "no limit"
// as an integer of 31 digits.
trd_status trd_json_load_reals(const char *path, json_t **root, trd_error *error);

#endif
