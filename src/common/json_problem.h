// The limits on JSON, and telling why a text is not JSON. Only for layers that link jansson.
#ifndef TRD_COMMON_JSON_PROBLEM_H
#define TRD_COMMON_JSON_PROBLEM_H

#include <jansson.h>

// Of a model's file. The tokenizer.json of a vocabulary of 2^18 has about a quarter of this.
enum { TRD_LARGEST_JSON_MIB = 128 };

_Static_assert(JSON_PARSER_MAX_DEPTH == 2048, "the message below and docs/limits.md state it");

// jansson's own words, but with the number of its limit.
static inline const char *trd_json_problem(const json_error_t *problem)
{
    return json_error_code(problem) == json_error_stack_overflow ? "it nests more than 2048 deep"
                                                                 : problem->text;
}

#endif
