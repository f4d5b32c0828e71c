// /v1/embeddings.
#include <inttypes.h>

#include "cli/decimal.h"
#include "common/numbers.h"
#include "server/prompts.h"
#include "server/routes.h"

// Settles what the worker is given for an input, and how many tokens that makes.
static void fit_input(trd_form *form, trd_job *job, size_t index, int64_t limit)
{
    trd_text_reading reading = job->model->reading;
    trd_job_input *input = &job->inputs.items[index];
    bool stays_text = input->input.kind == TRD_INPUT_TEXT && !reading.as_tokenizer;
    int64_t length = (int64_t)input->tokens.uncut_count + (stays_text ? reading.added_tokens : 0);
    input->length = (uint64_t)trd_clamp(length, 1, limit);
    if (!stays_text)
        input->input = trd_input_ids(input->tokens.ids, input->tokens.count);
    // The count of a text that the embedder reads its own way may be off, so the embedder judges
    // those near the limit.
    if (!job->embed.truncate && length > (stays_text ? 2 * limit : limit)) {
        trd_form_refuse(form, "input",
                        "%zu has %" PRId64 " tokens, and the limit is %" PRId64
                        "; shorten it, or set truncate_prompt_tokens",
                        index, length, limit);
        trd_refusal_tag(form->x, "context_length_exceeded");
    }
}

static void read_inputs(trd_form *form, trd_job *job)
{
    const trd_embedder_info *info = trd_embedder_get_info(job->model->embedder);
    job->embed.dimensions =
        (uint64_t)trd_form_whole(form, "dimensions", 1, (int64_t)info->dimensions, 0);
    job->width = job->embed.dimensions ? job->embed.dimensions : info->dimensions;
    int64_t cut = trd_prompts_read_cut(form, info->max_tokens);
    job->embed.truncate = cut != 0;
    job->embed.max_tokens = cut > 0 ? (uint64_t)cut : info->max_tokens;

    trd_tokenize_desc desc;
    trd_tokenize_desc_init(&desc, sizeof desc);
    desc.max_tokens = job->embed.max_tokens;
    trd_prompts_read(form, "input", &desc);
    for (size_t i = 0; i < job->inputs.count && !trd_refused(form->x); i++)
        fit_input(form, job, i, (int64_t)job->embed.max_tokens);
}

static char *put_floats(char *to, const float *vector, size_t width)
{
    for (size_t i = 0; i < width; i++) {
        *to++ = i ? ',' : '[';
        to = trd_put_float(to, vector[i]);
    }
    *to++ = ']';
    return to;
}

static char *put_base64(char *to, const float *vector, size_t width)
{
    static const char digits[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/=";
    const uint8_t *bytes = (const uint8_t *)vector;
    size_t size = width * sizeof *vector;
    *to++ = '"';
    for (size_t at = 0; at < size; at += 3) {
        uint32_t group = 0;
        for (size_t i = 0; i < 3; i++)
            group = group << 8 | (at + i < size ? bytes[at + i] : 0);
        for (size_t i = 0; i < 4; i++)
            *to++ = digits[at + i <= size ? group >> (18 - 6 * i) & 63 : 64];
    }
    *to++ = '"';
    return to;
}

static void write_vectors(trd_exchange *x, bool base64)
{
    const trd_job *job = x->job;
    trd_bytes *reply = &x->reply;
    trd_write(x, "{\"object\":\"list\",\"model\":");
    trd_write_json(x, json_string(job->model->name));
    trd_write(x, ",\"data\":[");
    for (size_t i = 0; i < job->inputs.count; i++) {
        trd_write_format(
            x, "%s{\"object\":\"embedding\",\"index\":%zu,\"embedding\":", i ? "," : "", i);
        if (!trd_allocated(x, TRD_RESERVE(*reply, (job->width + 1) * TRD_DECIMAL_ROOM)))
            return;
        char *end = (base64 ? put_base64 : put_floats)(reply->items + reply->count,
                                                       job->vectors + i * job->width, job->width);
        reply->count = (size_t)(end - reply->items);
        trd_write(x, "}");
    }
    uint64_t tokens = trd_job_tokens(job);
    trd_write_format(x, "],\"usage\":{\"prompt_tokens\":%" PRIu64 ",\"total_tokens\":%" PRIu64 "}}",
                     tokens, tokens);
}

void trd_answer_embeddings(trd_exchange *x)
{
    static const trd_neutral neutrals[] = {{"user", NULL}, {0}};
    trd_form form = trd_form_of_body(x);
    const char *format = trd_form_text(&form, "encoding_format", "float");
    bool base64 = strcmp(format, "base64") == 0;
    if (!base64 && strcmp(format, "float") != 0)
        trd_form_refuse(&form, "encoding_format", "is '%.40s', and not float or base64", format);
    if (trd_prompts_begin(&form, TRD_TASK_EMBED))
        read_inputs(&form, x->job);
    if (!trd_form_end(&form, neutrals))
        return;
    trd_job *job = x->job;
    trd_allocated(x, (job->vectors = calloc(job->inputs.count, job->width * sizeof(float))));
    trd_exchange_submit(x);
    if (trd_exchange_wait(x))
        write_vectors(x, base64);
}
