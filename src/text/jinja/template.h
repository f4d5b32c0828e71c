// Jinja templates, as transformers sets up Python's jinja2 for them. This header is all that is
// used from outside the folder.
//
//     source -> lexer.h -> parser.h -> tree.h -> evaluate.h -> text
//
// The evaluator works on value.h with operators.h and builtins.h, within the limits of run.h.
#ifndef TRD_TEXT_JINJA_TEMPLATE_H
#define TRD_TEXT_JINJA_TEMPLATE_H

#include <jansson.h>

#include "text/utf8.h"
#include "treadle/status.h"

// Never changes once made, so threads may share it.
typedef struct trd_template trd_template;

// Bad syntax is TRD_INVALID, and syntax that we lack is TRD_UNSUPPORTED. Both give the line.
trd_status trd_template_create(trd_span source, trd_template **made, trd_error *error);

// Accepts NULL.
void trd_template_destroy(trd_template *template);

// Whether a string in the variables counts as the template's own text. `key` is the one that it
// lies under, and `depth` is 0 for a variable itself.
typedef bool trd_template_trust(const char *key, int depth, trd_span text, const void *context);

typedef struct trd_template_input {
    json_t *variables; // an object
    trd_template_trust *trusts;
    const void *context;
} trd_template_input;

// Release it with trd_rendering_free.
typedef struct trd_rendering {
    char *text; // UTF-8, followed by a NUL
    size_t length;
    bool *quoted; // for each byte, whether it came from a string that was not trusted
} trd_rendering;

// A failure leaves `rendering` empty.
trd_status trd_template_render(const trd_template *template, const trd_template_input *input,
                               trd_rendering *rendering, trd_error *error);

void trd_rendering_free(trd_rendering *rendering);

#endif
