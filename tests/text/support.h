// Small tokenizers for the tests. Their JSON is written with ` in place of ", to stay readable.
#ifndef TRD_TESTS_TEXT_SUPPORT_H
#define TRD_TESTS_TEXT_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "treadle/tokenizer.h"

// Each of these is some members of the file's top-level object.
// clang-format off
#define WORDPIECE \
    "`model`: {`type`: `WordPiece`, `unk_token`: `[UNK]`, `continuing_subword_prefix`: `##`," \
    " `max_input_chars_per_word`: 12, `vocab`: {`[UNK]`: 0, `[CLS]`: 1, `[SEP]`: 2, `a`: 3," \
    " `##a`: 4, `##b`: 5, `ab`: 6, `dvorak`: 7, `Dvořák`: 8, `Dvorak`: 9, `dvořák`: 10," \
    " `!`: 11, `中`: 12}}"
#define BERT_SPLIT "`pre_tokenizer`: {`type`: `BertPreTokenizer`}"
#define BERT_NORMALIZER(strip_accents, lowercase) \
    "`normalizer`: {`type`: `BertNormalizer`, `clean_text`: true, `handle_chinese_chars`: true," \
    " `strip_accents`: " #strip_accents ", `lowercase`: " #lowercase "}"
#define BERT_FRAME \
    "`post_processor`: {`type`: `BertProcessing`, `cls`: [`[CLS]`, 1], `sep`: [`[SEP]`, 2]}"

// Here Ġ spells a space, Ċ a newline, Ā a NUL, Ã© the letter é, and Ìģ the accent U+0301.
#define BPE(options) \
    "`model`: {`type`: `BPE`, " options " `vocab`: {`a`: 0, `b`: 1, `e`: 2, `Ġ`: 3, `Ċ`: 4," \
    " `Ā`: 5, `Ã`: 6, `©`: 7, `Ì`: 8, `ģ`: 9, `aa`: 10, `ab`: 11, `Ġa`: 12, `Ã©`: 13, `Ìģ`: 14," \
    " `ĠĠ`: 15, `ĊĊ`: 16, `bee`: 17}," \
    " `merges`: [`a b`, [`a`, `a`], `\\u0120 a`, `Ã ©`, `Ì ģ`, `Ġ Ġ`, `Ċ Ċ`]}"
#define BYTE_LEVEL "`pre_tokenizer`: {`type`: `ByteLevel`, `add_prefix_space`: false}"
#define SPLIT_THEN_BYTES(pattern) \
    "`pre_tokenizer`: {`type`: `Sequence`, `pretokenizers`: [" \
    "{`type`: `Split`, `pattern`: {`Regex`: `" pattern "`}, `behavior`: `Isolated`}," \
    "{`type`: `ByteLevel`, `add_prefix_space`: false, `use_regex`: false}]}"

// Qwen3-Embedding's parts around the small vocabulary.
#define QWEN_PATTERN \
    "(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\\\\r\\\\n\\\\p{L}\\\\p{N}]?\\\\p{L}+|\\\\p{N}|" \
    " ?[^\\\\s\\\\p{L}\\\\p{N}]+[\\\\r\\\\n]*|\\\\s*[\\\\r\\\\n]+|\\\\s+(?!\\\\S)|\\\\s+"
#define QWEN \
    "`normalizer`: {`type`: `NFC`}," SPLIT_THEN_BYTES(QWEN_PATTERN) "," BPE("") "," \
    "`added_tokens`: [{`id`: 18, `content`: `<|endoftext|>`, `normalized`: false," \
    " `special`: true}]," \
    "`post_processor`: {`type`: `TemplateProcessing`, `special_tokens`: {`end`: {`ids`: [18]}}," \
    " `single`: [{`Sequence`: {`id`: `A`}}, {`SpecialToken`: {`id`: `end`}}]}"
// clang-format on

// Opens a temporary folder whose tokenizer.json holds `length` bytes of `json`.
trd_status open_json(const char *json, size_t length, trd_tokenizer **tokenizer, trd_error *error);

// The same for a string, which must open.
trd_tokenizer *must_open(const char *json);

#endif
