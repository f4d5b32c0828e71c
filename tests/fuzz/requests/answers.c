#include "fuzz/requests/answers.h"

#include <jansson.h>

#include "common/utf8_check.h"
#include "fuzz/support.h"

static json_t *parse(trd_span text)
{
    json_error_t problem;
    json_t *tree = json_loadb(text.start, trd_span_length(text),
                              JSON_ALLOW_NUL | JSON_REJECT_DUPLICATES, &problem);
    if (!json_is_object(tree))
        fuzz_fail("the answer is no JSON object: %.*s", (int)trd_span_length(text), text.start);
    return tree;
}

static void check_refusal(const call *c, json_t *answer)
{
    const char *message, *type;
    FUZZ_ASSERT(c->code == 400 || c->code == 404 || c->code == 405 || c->code == 413);
    FUZZ_ASSERT(json_unpack(answer, "{s{ss ss}}", "error", "message", &message, "type", &type) ==
                0);
    trd_error error;
    trd_error_set(&error, TRD_INVALID, "%s", message);
    FUZZ_ASSERT(strcmp(type, "invalid_request_error") == 0 && !fuzz_ok(TRD_INVALID, &error));
}

static void check_text(const json_t *request, const json_t *choice)
{
    const json_t *message = json_object_get(choice, "message");
    const json_t *delta = json_object_get(choice, "delta");
    const json_t *text = message || delta ? json_object_get(message ? message : delta, "content")
                                          : json_object_get(choice, "text");
    FUZZ_ASSERT(json_is_string(text));
    const json_t *stops = json_object_get(request, "stop");
    for (size_t i = 0; i < json_array_size(stops) + json_is_string(stops); i++) {
        const json_t *stop = json_is_string(stops) ? stops : json_array_get(stops, i);
        FUZZ_ASSERT(!memmem(json_string_value(text), json_string_length(text),
                            json_string_value(stop), json_string_length(stop)));
    }
}

// Counts the choices that have finished, here and in a stream's earlier events.
static void check_choices(const json_t *request, const json_t *answer, size_t *finished)
{
    const json_t *choices = json_object_get(answer, "choices");
    FUZZ_ASSERT(json_is_array(choices));
    for (size_t i = 0; i < json_array_size(choices); i++) {
        check_text(request, json_array_get(choices, i));
        *finished += json_is_string(json_object_get(json_array_get(choices, i), "finish_reason"));
    }
    double most = json_number_value(json_object_get(request, "max_tokens"));
    const json_t *used = json_object_get(json_object_get(answer, "usage"), "completion_tokens");
    FUZZ_ASSERT(most == 0 || json_number_value(used) <= most * (double)*finished);
}

static size_t check_stream(const json_t *request, trd_span rest)
{
    size_t finished = 0;
    while (!trd_span_is(rest, "data: [DONE]\n\n")) {
        FUZZ_ASSERT(trd_span_take(&rest, trd_span_of_string("data: ")));
        const char *end = memchr(rest.start, '\n', trd_span_length(rest));
        FUZZ_ASSERT(end);
        json_t *event = parse((trd_span){rest.start, end});
        check_choices(request, event, &finished);
        json_decref(event);
        rest.start = end;
        FUZZ_ASSERT(trd_span_take(&rest, trd_span_of_string("\n\n")));
    }
    return finished;
}

static void check_generated(const call *c, trd_span reply, const json_t *answer)
{
    trd_span body = c->body;
    trd_span_take(&body, trd_span_of_string("\xEF\xBB\xBF"));
    json_t *request = parse(body);
    size_t finished = answer ? 0 : check_stream(request, reply);
    if (answer)
        check_choices(request, answer, &finished);
    size_t each = (size_t)json_number_value(json_object_get(request, "n"));
    FUZZ_ASSERT(finished > 0 && (each == 0 || finished % each == 0));
    json_decref(request);
}

void check_answer(const call *c)
{
    trd_span reply = trd_span_of(c->reply.items, c->reply.count);
    FUZZ_ASSERT(trd_utf8_valid_length(reply.start, c->reply.count) == c->reply.count);
    if (c->code == MHD_HTTP_OK && strcmp(c->path, "/metrics") == 0)
        return;
    json_t *answer = c->streams ? NULL : parse(reply);
    if (c->code != MHD_HTTP_OK)
        check_refusal(c, answer);
    else if (strstr(c->path, "completions") && strcmp(c->method, "POST") == 0)
        check_generated(c, reply, answer);
    json_decref(answer);
}
