// Typed reads from settings files.
#include "formats/fields.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "common/json_text.h"

static void expect_object(trd_fields *fields)
{
    if (!json_is_object(fields->object))
        trd_fields_fail(fields, TRD_BAD_FILE, "not a JSON object" TRD_DAMAGED);
}

void trd_fields_open(trd_fields *fields, const char *folder, const char *name, trd_need need,
                     trd_error *error)
{
    *fields = (trd_fields){.error = error};
    fields->status = trd_path_join(folder, name, &fields->file, error);
    if (fields->status != TRD_OK || (need == TRD_FILE_OPTIONAL && !trd_path_exists(&fields->file)))
        return;
    fields->status = trd_json_load_reals(fields->file.text, &fields->object, error);
    expect_object(fields);
}

void trd_fields_parse(trd_fields *fields, const char *name, const char *text, trd_error *error)
{
    *fields = (trd_fields){.error = error};
    fields->status = trd_path_join("", name, &fields->file, error);
    json_error_t problem;
    if (fields->status == TRD_OK)
        fields->status = trd_json_parse(text, strlen(text), JSON_DECODE_INT_AS_REAL,
                                        &fields->object, &problem, error);
    if (fields->status == TRD_OK && !fields->object)
        trd_fields_fail(fields, TRD_BAD_FILE, "line %d: %s", problem.line, problem.text);
    expect_object(fields);
}

trd_status trd_fields_close(trd_fields *fields)
{
    json_decref(fields->object);
    fields->object = NULL;
    return fields->status;
}

void trd_fields_fail(trd_fields *fields, trd_status status, const char *format, ...)
{
    if (fields->status != TRD_OK)
        return;
    char message[sizeof fields->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    fields->status = TRD_FAIL(fields->error, status, "%s: %s", fields->file.text, message);
}

json_t *trd_field(trd_fields *fields, const char *key)
{
    json_t *object = fields->object;
    const char *dot = fields->flat ? NULL : strchr(key, '.');
    if (dot) {
        char outer[64];
        snprintf(outer, sizeof outer, "%.*s", (int)(dot - key), key);
        object = json_object_get(object, outer);
        if (object && !json_is_null(object) && !json_is_object(object))
            trd_fields_fail(fields, TRD_BAD_FILE, "\"%s\" must be an object", outer);
    }
    json_t *value = json_object_get(object, dot ? dot + 1 : key);
    return json_is_null(value) ? NULL : value;
}

static void fail_value(trd_fields *fields, const char *key, const char *wanted)
{
    char *value = trd_json_print(trd_field(fields, key), JSON_ENCODE_ANY | JSON_REAL_PRECISION(15));
    size_t length = value ? strlen(value) : 0;
    if (length > 2 && strcmp(value + length - 2, ".0") == 0) // it was written as an integer
        value[length - 2] = '\0';
    trd_fields_fail(fields, TRD_BAD_FILE,
                    "\"%s\" must be %s, but is %.80s; correct it, or download the file again", key,
                    wanted, value ? value : "missing");
    free(value);
}

static int64_t read_whole(trd_fields *fields, const char *key, int least, int64_t most,
                          int64_t fallback)
{
    json_t *value = trd_field(fields, key);
    if (!value && fallback != TRD_FIELD_REQUIRED)
        return fallback;
    double number = json_number_value(value);
    if (json_is_number(value) && number >= least && number <= (double)most &&
        number == floor(number))
        return (int64_t)number;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "a whole number from %d to %lld", least, (long long)most);
    fail_value(fields, key, wanted);
    return least;
}

int64_t trd_field_count(trd_fields *fields, const char *key, int64_t most, int64_t fallback)
{
    return read_whole(fields, key, 1, most, fallback);
}

int64_t trd_field_whole(trd_fields *fields, const char *key, int64_t most, int64_t fallback)
{
    return read_whole(fields, key, 0, most, fallback);
}

double trd_field_positive(trd_fields *fields, const char *key, double fallback)
{
    json_t *value = trd_field(fields, key);
    if (json_number_value(value) > 0)
        return json_number_value(value);
    if (value)
        fail_value(fields, key, "a number above 0");
    return fallback;
}

double trd_field_number(trd_fields *fields, const char *key, double most, double fallback)
{
    json_t *value = trd_field(fields, key);
    double number = json_number_value(value);
    if (json_is_number(value) && number >= 0 && number <= most)
        return number;
    char wanted[64];
    snprintf(wanted, sizeof wanted, "a number from 0 to %g", most);
    if (value)
        fail_value(fields, key, wanted);
    return fallback;
}

bool trd_field_flag(trd_fields *fields, const char *key, bool fallback)
{
    json_t *value = trd_field(fields, key);
    if (json_is_boolean(value))
        return json_is_true(value);
    if (value)
        fail_value(fields, key, "true or false");
    return fallback;
}

const char *trd_field_text(trd_fields *fields, const char *key, const char *fallback)
{
    json_t *value = trd_field(fields, key);
    if (json_is_string(value))
        return json_string_value(value);
    if (value)
        fail_value(fields, key, "a string");
    return fallback;
}

void trd_field_only(trd_fields *fields, const char *key, const char *supported)
{
    const char *text = trd_field_text(fields, key, supported);
    if (strcmp(text, supported) != 0)
        trd_fields_fail(fields, TRD_UNSUPPORTED,
                        "\"%s\" is \"%s\", which Treadle lacks; choose a model with \"%s\"", key,
                        text, supported);
}
