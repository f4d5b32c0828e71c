// Telling why a text is not JSON. Only for layers that link jansson.
#ifndef TRD_COMMON_JSON_PROBLEM_H
#define TRD_COMMON_JSON_PROBLEM_H

#include <jansson.h>

_Static_assert(JSON_PARSER_MAX_DEPTH == 2048, "the message below and docs/limits.md state it");

// jansson's own words, but with the number of its limit.
static inline const char *trd_json_problem(const json_error_t *problem)
{
    return json_error_code(problem) == json_error_stack_overflow ? "it nests more than 2048 deep"
                                                                 : problem->text;
}

#endif
