// Parses a body within its limits, and checks the types and ranges of fields.
#include "server/fields.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>

#include "common/json_text.h"
#include "common/names.h"

enum {
    MOST_DEPTH = 32,
    // Arrays and objects, beyond one for each input. Three bytes of a body can make one, which then
    // takes hundreds.
    SPARE_CONTAINERS = 100000,
};

// Done before parsing, since the parser recurses, and builds all that it reads.
static bool check_brackets(trd_exchange *x, trd_span json)
{
    int64_t depth = 0, opened = 0, most = x->server->limits.inputs + SPARE_CONTAINERS;
    bool quoted = false;
    for (const char *at = json.start; at < json.end && depth >= 0 && depth <= MOST_DEPTH; at++) {
        if (*at == '"') {
            quoted = !quoted;
        } else if (quoted) {
            at += *at == '\\';
        } else {
            bool opens = *at == '[' || *at == '{';
            opened += opens;
            depth += opens - (*at == ']' || *at == '}');
        }
    }
    if (depth > MOST_DEPTH)
        trd_http_refuse(x, MHD_HTTP_BAD_REQUEST, NULL, "the body nests more than %d deep",
                        MOST_DEPTH);
    else if (opened > most)
        trd_http_refuse(x, MHD_HTTP_BAD_REQUEST, NULL,
                        "the body has %" PRId64 " arrays and objects, and the limit is %" PRId64,
                        opened, most);
    return !trd_refused(x);
}

trd_form trd_form_of_body(trd_exchange *x)
{
    trd_span json = trd_span_of(x->body.count ? x->body.items : "", x->body.count);
    trd_span_take(&json, trd_span_of_string("\xEF\xBB\xBF"));
    json_error_t problem = {0};
    if (check_brackets(x, json) &&
        trd_allocated(x, trd_json_parse(json.start, trd_span_length(json),
                                        JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &x->request,
                                        &problem, NULL) == TRD_OK) &&
        !x->request)
        trd_http_refuse(x, MHD_HTTP_BAD_REQUEST, NULL,
                        "the body is not JSON in UTF-8: %s (line %d, column %d)", problem.text,
                        problem.line, problem.column);
    trd_form form = trd_form_begin(x, x->request, "the body");
    form.prefix[0] = '\0';
    return form;
}

trd_form trd_form_begin(trd_exchange *x, json_t *object, const char *format, ...)
{
    trd_form form = {.x = x};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(form.prefix, sizeof form.prefix - 1, format, arguments);
    va_end(arguments);
    if (json_is_object(object)) // json_copy would leave out a field that it has no memory for
        trd_allocated(x, json_object_update(form.unread = json_object(), object) == 0);
    else if (object)
        trd_http_refuse(x, MHD_HTTP_BAD_REQUEST, object == x->request ? NULL : form.prefix,
                        "%s must be an object", form.prefix);
    form.prefix[strlen(form.prefix)] = '.';
    return form;
}

void trd_form_refuse(const trd_form *form, const char *name, const char *format, ...)
{
    char field[2 * sizeof form->prefix], message[sizeof(trd_error)];
    snprintf(field, sizeof field, "%s%s", form->prefix, name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    trd_http_refuse(form->x, MHD_HTTP_BAD_REQUEST, field, "%s %s", field, message);
}

static bool has_value(trd_exchange *x, const json_t *value, const char *expected)
{
    char text[32], *end;
    if (json_is_number(value))
        return json_number_value(value) == strtod(expected, &end) && end != expected;
    size_t length = json_dumpb(value, text, sizeof text, JSON_COMPACT | JSON_ENCODE_ANY);
    return trd_allocated(x, length > 0) && length <= sizeof text &&
           trd_span_is(trd_span_of(text, length), expected);
}

static void check_unread(const trd_form *form, const char *name, const json_t *value,
                         const trd_neutral *neutrals)
{
    const char *allowed = NULL;
    for (const trd_neutral *row = neutrals; row && row->name; row++) {
        if (strcmp(row->name, name) != 0)
            continue;
        if (!row->value || has_value(form->x, value, row->value))
            return;
        allowed = row->value;
    }
    if (allowed)
        trd_form_refuse(form, name, "is not supported; leave it out, or make it %s", allowed);
    else
        trd_form_refuse(form, name, "is unknown or not supported; leave it out");
}

bool trd_form_end(trd_form *form, const trd_neutral *neutrals)
{
    for (void *at = json_object_iter(form->unread); at && !trd_refused(form->x);
         at = json_object_iter_next(form->unread, at))
        if (!json_is_null(json_object_iter_value(at)))
            check_unread(form, json_object_iter_key(at), json_object_iter_value(at), neutrals);
    json_decref(form->unread);
    form->unread = NULL;
    return !trd_refused(form->x);
}

json_t *trd_form_take(trd_form *form, const char *name)
{
    json_t *value = json_object_get(form->unread, name);
    json_object_del(form->unread, name);
    return json_is_null(value) ? NULL : value;
}

const char *trd_form_text(trd_form *form, const char *name, const char *fallback)
{
    const json_t *value = trd_form_take(form, name);
    const char *text = json_string_value(value);
    if (text && strlen(text) == json_string_length(value))
        return text;
    if (value)
        trd_form_refuse(form, name, "must be a string%s", text ? " with no NUL in it" : "");
    return fallback;
}

bool trd_form_flag(trd_form *form, const char *name, bool fallback)
{
    const json_t *value = trd_form_take(form, name);
    if (value && !json_is_boolean(value))
        trd_form_refuse(form, name, "must be true or false");
    return json_is_boolean(value) ? json_is_true(value) : fallback;
}

int64_t trd_form_whole(trd_form *form, const char *name, int64_t least, int64_t most,
                       int64_t fallback)
{
    const json_t *value = trd_form_take(form, name);
    double real = json_real_value(value); // some languages write every number as one
    bool is_whole =
        json_is_integer(value) || (json_is_real(value) && real == floor(real) && fabs(real) < 1e15);
    int64_t whole = is_whole ? json_integer_value(value) + (int64_t)real : 0;
    if (is_whole && whole >= least && whole <= most)
        return whole;
    if (value)
        trd_form_refuse(form, name, "must be a whole number from %" PRId64 " to %" PRId64, least,
                        most);
    return fallback;
}

float trd_form_real(trd_form *form, const char *name, double least, double most, float fallback)
{
    const json_t *value = trd_form_take(form, name);
    double real = json_number_value(value);
    if (json_is_number(value) && real >= least && real <= most)
        return (float)real;
    if (value)
        trd_form_refuse(form, name, "must be a number from %g to %g", least, most);
    return fallback;
}

void trd_refuse_model(trd_exchange *x, const char *name)
{
    const trd_served_list *models = &x->server->models;
    trd_names names = {0};
    for (size_t i = 0; i < models->count; i++)
        trd_names_add(&names, models->items[i].name);
    trd_http_refuse(x, MHD_HTTP_NOT_FOUND, "model", "no model is named '%.200s'; the server has %s",
                    name, names.text);
    trd_refusal_tag(x, "model_not_found");
}

trd_served *trd_form_model(trd_form *form, trd_task task)
{
    const char *name = trd_form_text(form, "model", NULL);
    trd_served_list *models = &form->x->server->models;
    trd_served *found = NULL;
    bool named = false, several = false;
    for (trd_served *model = models->items; model < models->items + models->count; model++) {
        if (name && strcmp(name, model->name) != 0)
            continue;
        named = true;
        if (task != TRD_TASK_ANY && model->task != task)
            continue;
        several |= found && strcmp(found->name, model->name) != 0;
        found = found && found->generator ? found : model;
    }
    const char *verb = task == TRD_TASK_EMBED ? "embed" : "generate";
    if (trd_refused(form->x))
        return NULL;
    if (name && !named)
        trd_refuse_model(form->x, name);
    else if (several)
        trd_form_refuse(form, "model", "is needed, as the server has several; see /v1/models");
    else if (!found)
        trd_form_refuse(form, "model", "must be one that is served to %s; see `treadle serve --%s`",
                        verb, verb);
    return trd_refused(form->x) ? NULL : found;
}
