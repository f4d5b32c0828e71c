#include "fuzz/chatting.h"

#include <jansson.h>

#include "fuzz/support.h"
#include "text/byte_spelling.h"
#include "text/utf8.h"

void fuzz_write_chat_tokenizer(void)
{
    json_t *vocabulary = json_pack("{si}", "ab", CONTROL_ID - 1);
    for (int byte = 0; byte < 256; byte++) {
        char spelling[TRD_LONGEST_CHARACTER + 1] = "";
        trd_utf8_put(spelling, trd_character_of_byte((unsigned char)byte));
        json_object_set_new(vocabulary, spelling, json_integer(byte));
    }
    json_t *tokenizer = json_pack(
        "{s{ss so s[s]} s{ss sb sb} s{ss} s[{si ss sb sb}]}", "model", "type", "BPE", "vocab",
        vocabulary, "merges", "a b", "pre_tokenizer", "type", "ByteLevel", "add_prefix_space",
        false, "use_regex", false, "decoder", "type", "ByteLevel", "added_tokens", "id", CONTROL_ID,
        "content", CONTROL_TEXT, "special", true, "normalized", false);
    char *text = json_dumps(tokenizer, 0);
    FUZZ_ASSERT(text);
    fuzz_write("tokenizer.json", text, strlen(text));
    free(text);
    json_decref(tokenizer);
}
