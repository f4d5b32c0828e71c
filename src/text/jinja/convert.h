// Values as text and as JSON, and back, in Python's spelling whatever the locale.
#ifndef TRD_TEXT_JINJA_CONVERT_H
#define TRD_TEXT_JINJA_CONVERT_H

#include "text/jinja/value.h"

// Python's str().
void trd_build_value(trd_builder *out, trd_value value);
trd_str trd_text_of(trd_jinja *run, trd_value value);

// The letter that follows a backslash for this character in JSON, or 0.
char trd_escape_letter(uint32_t code);

void trd_build_number(trd_builder *out, trd_value number);

// The integer or float that all of `text` spells, or an absent value.
trd_value trd_parse_number(trd_jinja *run, trd_str text);

// The arguments of Python's json.dumps.
typedef struct trd_json_style {
    bool ascii, sorted, indented;
    trd_str indent, after_item, after_key;
} trd_json_style;

void trd_build_json(trd_builder *out, trd_value value, const trd_json_style *style);

#endif
