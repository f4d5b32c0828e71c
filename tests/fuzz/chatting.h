// What the fuzzers of templates and of requests share: a tokenizer for a chat.
#ifndef TRD_TESTS_FUZZ_CHATTING_H
#define TRD_TESTS_FUZZ_CHATTING_H

#define CONTROL_TEXT "☃"

// After an id for each byte come those of "ab" and of the control token.
enum { CONTROL_ID = 257, CHAT_VOCABULARY };

// Writes its tokenizer.json.
void fuzz_write_chat_tokenizer(void);

#endif
