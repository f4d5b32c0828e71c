#include "text/jinja/template.h"

#include "common/utf8_check.h"
#include "text/jinja/evaluate.h"

struct trd_template {
    trd_jinja parsing; // which owns the nodes
    trd_span source;   // only while it is parsed
    const trd_node *statements;
};

static void parse(trd_jinja *run, void *context)
{
    trd_template *template = context;
    template->statements = trd_jinja_parse(run, template->source);
}

trd_status trd_template_create(trd_span source, trd_template **made, trd_error *error)
{
    *made = NULL;
    TRD_TRY(trd_utf8_check(source.start, trd_span_length(source), error));
    trd_template *template = calloc(1, sizeof *template);
    if (!template)
        return TRD_NO_MEMORY(error);
    template->source = source;
    trd_status status = trd_jinja_attempt(&template->parsing, parse, template, error);
    if (status == TRD_OK)
        *made = template;
    else
        trd_template_destroy(template);
    return status;
}

void trd_template_destroy(trd_template *template)
{
    if (template)
        trd_jinja_free(&template->parsing);
    free(template);
}

static trd_value from_json(trd_jinja *run, const trd_template_input *input, json_t *json,
                           const char *key);

static trd_dict from_object(trd_jinja *run, const trd_template_input *input, json_t *object)
{
    trd_dict dict = {0};
    for (void *at = json_object_iter(object); at; at = json_object_iter_next(object, at)) {
        const char *key = json_object_iter_key(at);
        trd_str name = trd_str_decode(run, trd_span_of_string(key), TRD_QUOTED);
        trd_list_push(run, &dict.keys, trd_string(name));
        trd_list_push(run, &dict.values, from_json(run, input, json_object_iter_value(at), key));
    }
    return dict;
}

static trd_value from_container(trd_jinja *run, const trd_template_input *input, json_t *json)
{
    if (json_is_object(json))
        return trd_mapping_value(run, TRD_VALUE_DICT, from_object(run, input, json));
    trd_list items = {0};
    for (size_t i = 0; i < json_array_size(json); i++)
        trd_list_push(run, &items, from_json(run, input, json_array_get(json, i), ""));
    return trd_sequence(run, TRD_VALUE_LIST, items);
}

static trd_value from_json(trd_jinja *run, const trd_template_input *input, json_t *json,
                           const char *key)
{
    if (json_is_string(json)) {
        trd_span text = trd_span_of(json_string_value(json), json_string_length(json));
        bool trusted = input->trusts(key, run->depth, text, input->context);
        return trd_string(trd_str_decode(run, text, trusted ? 0 : TRD_QUOTED));
    }
    if (json_is_integer(json))
        return trd_integer(json_integer_value(json));
    if (json_is_real(json))
        return trd_float(run, json_real_value(json));
    if (!json_is_object(json) && !json_is_array(json))
        return json_is_boolean(json) ? trd_boolean(json_is_true(json)) : trd_none();
    trd_jinja_enter(run);
    trd_value container = from_container(run, input, json);
    trd_jinja_leave(run);
    return container;
}

typedef struct render_job {
    const trd_node *statements;
    const trd_template_input *input;
    trd_str output;
} render_job;

static void render(trd_jinja *run, void *context)
{
    render_job *job = context;
    trd_scope *scope = trd_scope_within(run, NULL);
    scope->variables = from_object(run, job->input, job->input->variables);
    job->output = trd_capture(run, job->statements, scope).str;
}

static trd_status encode(trd_str output, trd_rendering *rendering, trd_error *error)
{
    size_t room = TRD_LONGEST_CHARACTER * output.length + 1;
    *rendering = (trd_rendering){.text = malloc(room), .quoted = malloc(room * sizeof(bool))};
    if (!rendering->text || !rendering->quoted) {
        trd_rendering_free(rendering);
        return TRD_NO_MEMORY(error);
    }
    char *end = rendering->text;
    for (size_t i = 0; i < output.length; i++) {
        end = trd_utf8_put(end, trd_str_code(output, i));
        while (rendering->text + rendering->length < end)
            rendering->quoted[rendering->length++] = output.chars[i] & TRD_QUOTED;
    }
    *end = '\0';
    return TRD_OK;
}

trd_status trd_template_render(const trd_template *template, const trd_template_input *input,
                               trd_rendering *rendering, trd_error *error)
{
    *rendering = (trd_rendering){0};
    trd_jinja run = {0};
    render_job job = {template->statements, .input = input};
    trd_status status = trd_jinja_attempt(&run, render, &job, error);
    if (status == TRD_OK)
        status = encode(job.output, rendering, error);
    trd_jinja_free(&run);
    return status;
}

void trd_rendering_free(trd_rendering *rendering)
{
    free(rendering->text);
    free(rendering->quoted);
    *rendering = (trd_rendering){0};
}
