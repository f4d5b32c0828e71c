// Reading a model's JSON files, with messages that name the file and the place.
#ifndef TRD_FORMATS_JSON_H
#define TRD_FORMATS_JSON_H

#include <jansson.h>

#include "treadle/status.h"

// Parses the file at `path`. Release `*root` with json_decref.
trd_status trd_json_load(const char *path, json_t **root, trd_error *error);

#endif
