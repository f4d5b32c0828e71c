// Reading a request's JSON. Each field that is read is ticked off, and any that is left is refused,
// so none is ignored by oversight. A null is as good as absent.
#ifndef TRD_SERVER_FIELDS_H
#define TRD_SERVER_FIELDS_H

#include "server/exchange.h"

typedef struct trd_form {
    trd_exchange *x;
    json_t *unread;
    char prefix[64]; // of its fields' names, as "messages[2]."
} trd_form;

// A field that asks for something which the server lacks, unless it has this value.
typedef struct trd_neutral {
    const char *name;
    const char *value; // compact JSON; NULL if no value changes the answer
} trd_neutral;

// Parses the body into `x->request`, and begins on that.
trd_form trd_form_of_body(trd_exchange *x);

// Begins on an object within the request, whose name is `format`. NULL is an empty one.
trd_form trd_form_begin(trd_exchange *x, json_t *object, const char *format, ...) TRD_PRINTF(3, 4);

// Refuses a field that is unread, unless it is neutral by a row of `neutrals`. That list ends with
// {0}, and may be NULL. False if the request is refused.
bool trd_form_end(trd_form *form, const trd_neutral *neutrals);

// Refuses with the message "NAME ...".
void trd_form_refuse(const trd_form *form, const char *name, const char *format, ...)
    TRD_PRINTF(3, 4);

// Each gives NULL or `fallback` for a field that is absent or refused. What they point at is the
// request's.
json_t *trd_form_take(trd_form *form, const char *name);
const char *trd_form_text(trd_form *form, const char *name, const char *fallback);
bool trd_form_flag(trd_form *form, const char *name, bool fallback);
int64_t trd_form_whole(trd_form *form, const char *name, int64_t least, int64_t most,
                       int64_t fallback);
float trd_form_real(trd_form *form, const char *name, double least, double most, float fallback);

// The model that "model" names, which may be left out if only one has the task. NULL if the request
// is refused.
trd_served *trd_form_model(trd_form *form, trd_task task);

// Refuses with 404.
void trd_refuse_model(trd_exchange *x, const char *name);

#endif
