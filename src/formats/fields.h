// Typed reads from the JSON object of a settings file.
//
// A reader keeps its first failure, so a run of reads needs one check of `status` at its end. A
// read that fails returns a harmless value. A field that is null counts as absent.
#ifndef TRD_FORMATS_FIELDS_H
#define TRD_FORMATS_FIELDS_H

#include <stdbool.h>
#include <stdint.h>

#include "formats/files.h"
#include "formats/json.h"

typedef struct trd_fields {
    json_t *object; // NULL reads as an empty one
    bool flat;      // a dot is part of a key
    trd_path file;
    trd_status status;
    trd_error *error;
} trd_fields;

typedef enum trd_need { TRD_FILE_OPTIONAL, TRD_FILE_REQUIRED } trd_need;

void trd_fields_open(trd_fields *fields, const char *folder, const char *name, trd_need need,
                     trd_error *error);

// `name` stands for the file in messages.
void trd_fields_parse(trd_fields *fields, const char *name, const char *text, trd_error *error);

// Returns the reader's status.
trd_status trd_fields_close(trd_fields *fields);

// Fails with "file: message", unless the reader has failed before.
void trd_fields_fail(trd_fields *fields, trd_status status, const char *format, ...)
    TRD_PRINTF(3, 4);

// The field, or NULL. A key of the form "outer.inner" reaches into an object, unless `flat`.
json_t *trd_field(trd_fields *fields, const char *key);

// As a fallback: the field must be there.
#define TRD_FIELD_REQUIRED (-1)

// A whole number from 1 to `most`.
int64_t trd_field_count(trd_fields *fields, const char *key, int64_t most, int64_t fallback);
// A whole number from 0 to `most`.
int64_t trd_field_whole(trd_fields *fields, const char *key, int64_t most, int64_t fallback);
// A number above 0.
double trd_field_positive(trd_fields *fields, const char *key, double fallback);
// A number from 0 to `most`.
double trd_field_number(trd_fields *fields, const char *key, double most, double fallback);
bool trd_field_flag(trd_fields *fields, const char *key, bool fallback);
// Valid until the reader is closed.
const char *trd_field_text(trd_fields *fields, const char *key, const char *fallback);

// Refuses, by name, any text in the field but `supported`.
void trd_field_only(trd_fields *fields, const char *key, const char *supported);

#endif
