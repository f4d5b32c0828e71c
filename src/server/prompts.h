// Turning the texts, ids and messages of a request into the inputs of its job.
#ifndef TRD_SERVER_PROMPTS_H
#define TRD_SERVER_PROMPTS_H

#include "server/fields.h"

// Begins the job, for the model that the form names. False if the request is refused.
bool trd_prompts_begin(trd_form *form, trd_task task);

// Reads a string, an array of ids, or an array of either. Each input has its ids, and is the text
// if there was one. `desc` may be NULL.
void trd_prompts_read(trd_form *form, const char *name, const trd_tokenize_desc *desc);

// Reads "messages" and "chat_template_kwargs" into one input.
void trd_prompts_read_chat(trd_form *form);

// Reads "truncate_prompt_tokens": 0 if it is absent, -1 for as many as fit, or from 1 to `most`.
int64_t trd_prompts_read_cut(trd_form *form, uint64_t most);

#endif
