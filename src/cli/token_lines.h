// Turning texts into lines of token ids, in their order, on several threads.
#ifndef TRD_CLI_TOKEN_LINES_H
#define TRD_CLI_TOKEN_LINES_H

#include "cli/output.h"
#include "cli/texts.h"
#include "treadle/tokenizer.h"

// `threads` is as in trd_device_desc. After a failure, the lines before it have been written.
trd_status trd_write_token_lines(const trd_tokenizer *tokenizer, trd_texts *texts, uint32_t threads,
                                 trd_output *output, trd_error *error);

#endif
