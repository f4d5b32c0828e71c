// GGUF files and their parts: sound ones, and every kind of damage.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "common/random.h"
#include "formats/gguf/file.h"
#include "formats/gguf/settings.h"
#include "runner/fetch.h"
#include "runner/folder.h"
#include "treadle/tokenizer.h"

#define FILE_NAME "model.gguf"

enum { GGML_F32 = 0, GGML_Q4_0 = 2, GGML_BF16 = 30 };
enum { BPE, WORDPIECE, SENTENCEPIECE, MODELS };
enum { VERSION_AT = 4, TENSOR_COUNT_AT = 8, KEY_COUNT_AT = 16 };

// A file being written.
typedef struct image {
    unsigned char bytes[2048];
    size_t size;
    size_t header_size;
} image;

static void put(image *file, uint64_t number, size_t size)
{
    assert_true(file->size + size <= sizeof file->bytes);
    for (size_t i = 0; i < size; i++)
        file->bytes[file->size++] = (unsigned char)(number >> 8 * i);
}

static void put_string(image *file, const char *text)
{
    put(file, strlen(text), 8);
    for (; *text; text++)
        put(file, (unsigned char)*text, 1);
}

static image begin(void)
{
    return (image){.bytes = "GGUF\3", .size = 24};
}

static void put_key(image *file, const char *key, trd_gguf_kind kind)
{
    file->bytes[KEY_COUNT_AT]++;
    put_string(file, key);
    put(file, kind, 4);
}

static void key_number(image *file, const char *key, trd_gguf_kind kind, uint64_t bits, size_t size)
{
    put_key(file, key, kind);
    put(file, bits, size);
}

static void key_u32(image *file, const char *key, uint32_t value)
{
    key_number(file, key, TRD_GGUF_U32, value, 4);
}

static void key_text(image *file, const char *key, const char *text)
{
    put_key(file, key, TRD_GGUF_STRING);
    put_string(file, text);
}

static void key_list(image *file, const char *key, trd_gguf_kind kind, uint64_t count)
{
    key_number(file, key, TRD_GGUF_LIST, kind, 4);
    put(file, count, 8);
}

static void put_tensor(image *file, const char *name, uint32_t type, uint64_t columns,
                       uint64_t rows, uint64_t offset)
{
    file->bytes[TENSOR_COUNT_AT]++;
    put_string(file, name);
    put(file, 2, 4);
    put(file, columns, 8);
    put(file, rows, 8);
    put(file, type, 4);
    put(file, offset, 8);
}

// The data counts up from `first`.
static void put_data(image *file, size_t alignment, size_t size, size_t first)
{
    file->header_size = file->size;
    while (file->size % alignment != 0)
        put(file, 0, 1);
    for (size_t i = 0; i < size; i++)
        put(file, first + i, 1);
}

static void put_tokenizer(image *file, int model)
{
    static const char *const names[MODELS] = {"gpt2", "bert", "llama"};
    static const char *const tokens[MODELS][5] = {{"[UNK]", "[SEP]", "a", "b", "ab"},
                                                  {"[UNK]", "[SEP]", "[CLS]", "\u2581a", "b"},
                                                  {"<unk>", "[SEP]", "a", "b", "ab"}};
    key_text(file, "tokenizer.ggml.model", names[model]);
    key_text(file, "tokenizer.ggml.pre", "gpt-2");
    key_list(file, "tokenizer.ggml.tokens", TRD_GGUF_STRING, 5);
    for (int i = 0; i < 5; i++)
        put_string(file, tokens[model][i]);
    key_list(file, "tokenizer.ggml.token_type", TRD_GGUF_I32, 5);
    for (int i = 0; i < 5; i++)
        put(file, strchr("[<", tokens[model][i][0]) ? 3 : 1, 4);
    key_list(file, "tokenizer.ggml.merges", TRD_GGUF_STRING, 1);
    put_string(file, "a b");
    key_list(file, "tokenizer.ggml.scores", TRD_GGUF_F32, 5);
    for (int i = 0; i < 5; i++)
        put(file, 0, 4);
    if (model == SENTENCEPIECE)
        key_u32(file, "tokenizer.ggml.bos_token_id", 1);
}

static image sound_file(int model)
{
    image file = begin();
    key_text(&file, "general.architecture", "qwen3");
    key_u32(&file, "general.alignment", 64);
    key_number(&file, "qwen3.context_length", TRD_GGUF_U64, 9, 8);
    key_number(&file, "qwen3.block_count", TRD_GGUF_U8, 1, 1);
    key_number(&file, "qwen3.embedding_length", TRD_GGUF_I16, 4, 2);
    key_u32(&file, "qwen3.feed_forward_length", 7);
    key_u32(&file, "qwen3.attention.head_count", 2);
    key_number(&file, "qwen3.rope.freq_base", TRD_GGUF_F64, 0x407F400000000000, 8); // 500
    key_number(&file, "qwen3.attention.causal", TRD_GGUF_BOOL, 0, 1);
    put_tokenizer(&file, model);
    put_tensor(&file, "output_norm.weight", GGML_BF16, 4, 1, 128);
    put_tensor(&file, "blk.12.ffn_up.weight", GGML_F32, 3, 2, 0);
    put_tensor(&file, "packed", GGML_Q4_0, 32, 2, 64);
    put_data(&file, 64, 136, 0);
    return file;
}

static trd_path save(const char *folder, const char *name, const image *file)
{
    trd_path path;
    write_bytes(folder, name, file->bytes, file->size);
    assert_int_equal(trd_path_join(folder, name, &path, NULL), TRD_OK);
    return path;
}

static trd_status fetch(const char *path, const char *name, trd_extent extent, fetched *tensor,
                        trd_error *error)
{
    return fetch_tensor(trd_checkpoint_open_gguf, path, name, extent, tensor, error);
}

static trd_status load_settings(const char *path, trd_config *config,
                                trd_sentence_settings *settings, trd_error *error)
{
    trd_checkpoint *checkpoint;
    TRD_TRY(trd_checkpoint_open_gguf(path, &checkpoint, error));
    trd_status status = trd_gguf_settings_load(path, checkpoint, config, settings, error);
    trd_checkpoint_close(checkpoint);
    return status;
}

static trd_status tokenize(const char *path, trd_tokens *tokens, trd_error *error)
{
    static const char text[] = "ab[SEP]b\u00e9";
    trd_tokenizer *tokenizer;
    *tokens = (trd_tokens){0};
    TRD_TRY(trd_tokenizer_open(path, &tokenizer, error));
    trd_status status = trd_tokenize(tokenizer, text, sizeof text - 1, NULL, tokens, error);
    trd_tokenizer_close(tokenizer);
    return status;
}

// Reads all that a sound file has.
static trd_status use(const char *folder, const image *file, trd_error *error)
{
    trd_path path = save(folder, FILE_NAME, file);
    trd_config config;
    trd_sentence_settings settings;
    trd_tokens tokens;
    fetched tensor = {0};
    TRD_TRY(load_settings(path.text, &config, &settings, error));
    TRD_TRY(fetch(path.text, "norm.weight", (trd_extent){0, 4}, &tensor, error));
    TRD_TRY(tokenize(path.text, &tokens, error));
    trd_tokens_free(&tokens);
    return TRD_OK;
}

static void tensors_are_read_by_name_and_shape(void **state)
{
    trd_error error;
    fetched tensor = {0};
    image file = sound_file(BPE);
    for (unsigned char version = 2; version <= 3; version++) {
        file.bytes[VERSION_AT] = version;
        trd_path path = save(*state, FILE_NAME, &file);
        ASSERT_OK(
            fetch(path.text, "layers.12.mlp.up_proj.weight", (trd_extent){2, 3}, &tensor, &error));
        assert_int_equal(tensor.sum, (0 + 23) * 24 / 2);
        ASSERT_OK(fetch(path.text, "norm.weight", (trd_extent){0, 4}, &tensor, &error));
        assert_int_equal(tensor.sum, (128 + 135) * 8 / 2);
    }
    trd_path path = save(*state, FILE_NAME, &file);
    ASSERT_FAILS(
        fetch(path.text, "layers.12.mlp.up_proj.weight", (trd_extent){3, 2}, &tensor, &error),
        TRD_BAD_FILE,
        "\"blk.12.ffn_up.weight\" has the shape [2, 3], but the file's keys imply [3, 2]");
    ASSERT_FAILS(fetch(path.text, "embed_tokens.weight", (trd_extent){5, 4}, &tensor, &error),
                 TRD_BAD_FILE, FILE_NAME ": \"token_embd.weight\" is missing");
    ASSERT_OK(fetch(path.text, "packed", (trd_extent){2, 32}, &tensor, &error));
    assert_int_equal(tensor.stored.format, TRD_FORMAT_Q4_0);
    assert_int_equal(tensor.sum, (64 + 99) * 36 / 2);
}

static void settings_come_from_keys_of_any_width(void **state)
{
    trd_error error;
    trd_config config = {0};
    trd_sentence_settings settings = {0};
    image file = sound_file(BPE);
    ASSERT_OK(load_settings(save(*state, FILE_NAME, &file).text, &config, &settings, &error));
    const int64_t found[] = {config.vocabulary,   config.layers,   config.hidden,
                             config.feed_forward, config.kv_heads, config.head_width,
                             settings.max_tokens};
    assert_memory_equal(found, ((int64_t[]){5, 1, 4, 7, 2, 2, 9}), sizeof found);
    assert_true(config.rope.base == 500 && !config.causal && !config.attention_bias);
    assert_int_equal(settings.poolings.modes[0], TRD_POOL_MEAN);
}

static void a_tokenizer_is_found_under_any_file_name(void **state)
{
    static const int32_t ids[MODELS][7] = {{4, 1, 3}, {2, 3, 4, 1, 0, 1}, {1, 0, 4, 1, 0, 3, 0}};
    static const size_t counts[MODELS] = {3, 6, 7};
    for (int model = 0; model < MODELS; model++) {
        trd_error error;
        trd_tokens tokens;
        image file = sound_file(model);
        ASSERT_OK(tokenize(save(*state, "blob", &file).text, &tokens, &error));
        assert_int_equal(tokens.count, counts[model]);
        assert_memory_equal(tokens.ids, ids[model], tokens.count * sizeof *tokens.ids);
        trd_tokens_free(&tokens);
    }
}

// The offset of the end of the first `text` in the file.
static size_t end_of(const image *file, const char *text)
{
    size_t at = 0, length = strlen(text);
    while (memcmp(file->bytes + at, text, length) != 0)
        assert_true(++at + length <= file->size);
    return at + length;
}

static void damage_names_the_field(void **state)
{
    // From the end of a name: a key's fields, then a tensor's.
    enum { KIND = 0, VALUE = 4, COUNT = 8, ITEMS = 16 };
    enum { RANK = 0, COLUMNS = 4, ROWS = 12, TYPE = 20, OFFSET = 24 };
    static const struct {
        const char *after;
        int skip;
        int size;
        uint64_t number;
        trd_status status;
        const char *words;
    } cases[] = {
        {"GGU", 0, 1, 'L', TRD_BAD_FILE, "does not start with \"GGUF\""},
        {"GGUF", 0, 4, 1, TRD_UNSUPPORTED, "GGUF version 1"},
        {"GGUF", 0, 4, 4, TRD_UNSUPPORTED, "GGUF version 4"},
        {"GGUF", 0, 4, 3 << 24, TRD_UNSUPPORTED, "big-endian"},
        {"GGUF", 4, 8, 1ULL << 40, TRD_BAD_FILE, "claims 1099511627776 tensors"},
        {"GGUF", 12, 8, UINT64_MAX, TRD_BAD_FILE, "claims 18446744073709551615 keys"},
        {"GGUF", 20, 8, UINT64_MAX, TRD_BAD_FILE, "the name of key 0 runs past the end"},
        {"GGUF", 20, 8, 0, TRD_BAD_FILE, "the name of key 0 is empty"},
        {"GGUF", 20, 8, 256, TRD_BAD_FILE, "the name of key 0 is too long"},
        {"GGUF", 28, 1, 0xFF, TRD_BAD_FILE, "the name of key 0 is not text"},
        {"architecture", KIND, 4, 13, TRD_BAD_FILE, "architecture: 13 is no type of value"},
        {"architecture", VALUE, 8, 1ULL << 63, TRD_BAD_FILE, "architecture: its value runs past"},
        {"alignment", VALUE, 4, 0, TRD_BAD_FILE, "\"general.alignment\" must be a whole number"},
        {"alignment", VALUE, 4, 48, TRD_BAD_FILE, "\"general.alignment\" is 48, not a power"},
        {"alignment", KIND, 4, TRD_GGUF_F32, TRD_BAD_FILE, "\"general.alignment\" must be"},
        {"alignment", KIND, 8, 0x7FC00000ULL << 32 | TRD_GGUF_F32, TRD_BAD_FILE, "not finite"},
        {"head_count", VALUE, 4, 0, TRD_BAD_FILE, "\"qwen3.attention.head_count\" must be"},
        {"embedding_length", VALUE, 2, 0xFFFC, TRD_BAD_FILE, "but is -4"},
        {"ggml.tokens", COUNT, 8, UINT64_MAX, TRD_BAD_FILE, "tokens: its value runs past"},
        {"ggml.tokens", VALUE, 4, TRD_GGUF_LIST, TRD_UNSUPPORTED, "lists of lists"},
        {"ggml.tokens", ITEMS + 8, 1, 0xC3, TRD_BAD_FILE, "token 0 is not UTF-8"},
        {"token_type", COUNT, 8, (1ULL << 62) + 5, TRD_BAD_FILE, "token_type: its value runs"},
        {"token_type", VALUE, 4, TRD_GGUF_F32, TRD_BAD_FILE, "must be a list of type i32"},
        {"merges", ITEMS + 9, 1, '-', TRD_BAD_FILE, "merge 0 is not a pair"},
        {"merges", ITEMS + 8, 1, 'c', TRD_BAD_FILE, "merge 0 needs \"c\""},
        {"packed", RANK, 4, UINT32_MAX, TRD_BAD_FILE, "packed: its rank is 4294967295"},
        {"packed", COLUMNS, 8, 0, TRD_BAD_FILE, "packed: dimension 0 is an impossible 0"},
        {"packed", COLUMNS, 8, 33, TRD_BAD_FILE, "rows of 33 are not whole Q4_0 blocks of 32"},
        {"packed", ROWS, 8, (1ULL << 63) + 2, TRD_BAD_FILE, "dimension 1 is an impossible"},
        {"packed", ROWS, 8, 4, TRD_BAD_FILE, "output_norm.weight: it overlaps"},
        {"packed", TYPE, 4, 4, TRD_UNSUPPORTED, "packed: it has the unknown type 4"},
        {"packed", TYPE, 4, 1000, TRD_UNSUPPORTED, "packed: it has the unknown type 1000"},
        {"packed", OFFSET, 8, 32, TRD_BAD_FILE, "32, is not a multiple of the alignment, 64"},
        {"packed", OFFSET, 8, UINT64_MAX - 63, TRD_BAD_FILE, "packed: it needs 36 bytes at"},
    };
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        trd_error error;
        image file = sound_file(BPE);
        size_t size = file.size;
        file.size = end_of(&file, cases[i].after) + (size_t)cases[i].skip;
        put(&file, cases[i].number, (size_t)cases[i].size);
        file.size = size;
        ASSERT_FAILS(use(*state, &file, &error), cases[i].status, cases[i].words);
        assert_non_null(strstr(error.message, FILE_NAME ": "));
    }
}

static void other_faults_are_named(void **state)
{
    trd_error error;
    image file = begin();
    ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE, "holds no tensors");
    key_text(&file, "general.alignment", "32");
    ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE, "but is \"32\"");
    key_u32(&file, "general.alignment", 32);
    ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE, "alignment: the key comes twice");
    file = (image){.bytes = "version https://git-lfs.github.com/spec/v1", .size = 42};
    ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE, "git lfs pull");
}

static void a_message_is_printable_whatever_it_quotes(void **state)
{
    trd_error error;
    image file = begin();
    // A stray byte, an overlong form, a surrogate, one past U+10FFFF, controls, and a cut character
    key_text(&file, "general.architecture",
             "\xFF|\xC0\x80|\xED\xA0\x80|\xF4\x90\x80\x80|\n\x1B\xC2\x9B|é中\U0001F600|\xE4\xB8");
    put_tensor(&file, "a", GGML_F32, 1, 1, 0);
    put_data(&file, 32, 4, 0);
    ASSERT_FAILS(use(*state, &file, &error), TRD_UNSUPPORTED,
                 "\"?|?\?|?\?\?|?\?\?\?|    |é中\U0001F600|?\?\"");
}

static void quantized_rope_divisors_are_damage(void **state)
{
    trd_error error;
    image file = begin();
    key_text(&file, "general.architecture", "llama");
    key_u32(&file, "llama.context_length", 9);
    key_u32(&file, "llama.block_count", 1);
    key_u32(&file, "llama.embedding_length", 64);
    key_u32(&file, "llama.feed_forward_length", 7);
    key_u32(&file, "llama.attention.head_count", 1);
    put_tokenizer(&file, BPE);
    put_tensor(&file, "rope_freqs.weight", GGML_Q4_0, 32, 1, 0);
    put_data(&file, 32, 18, 0);
    ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE,
                 FILE_NAME ": \"rope_freqs.weight\" is q4_0");
}

static trd_path save_part(const char *folder, const char *name, uint32_t index, uint32_t count,
                          const char *tensor)
{
    image file = begin();
    key_number(&file, "split.no", TRD_GGUF_U16, index, 2);
    key_number(&file, "split.count", TRD_GGUF_U16, count, 2);
    key_number(&file, "split.tensors.count", TRD_GGUF_I32, 2, 4);
    if (tensor)
        put_tensor(&file, tensor, GGML_F32, 1, 1, 0);
    put_data(&file, 32, 4, 10 * (size_t)index);
    return save(folder, name, &file);
}

static void parts_must_agree(void **state)
{
    static const char second[] = "m-00002-of-00002.gguf";
    const trd_extent one = {0, 1};
    trd_error error;
    fetched tensor = {0};
    trd_path first = save_part(*state, "m-00001-of-00002.gguf", 0, 2, "a");
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_IO, second);
    trd_path later = save_part(*state, second, 1, 2, "b");
    ASSERT_OK(fetch(first.text, "b", one, &tensor, &error));
    assert_int_equal(tensor.sum, 10 + 11 + 12 + 13);
    ASSERT_FAILS(fetch(later.text, "b", one, &tensor, &error), TRD_INVALID,
                 "part 2 of 2; give the first");
    save_part(*state, second, 1, 3, "b");
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_BAD_FILE, "make it part 2 of 3");
    save_part(*state, second, 2, 2, "b");
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_BAD_FILE,
                 "\"split.no\" must be");
    save_part(*state, second, 1, 2, "a");
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_BAD_FILE, "\"a\" comes twice");
    save_part(*state, second, 1, 2, NULL);
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_BAD_FILE,
                 "but the parts hold 1");

    trd_path renamed = save_part(*state, FILE_NAME, 0, 2, "a");
    ASSERT_FAILS(fetch(renamed.text, "a", one, &tensor, &error), TRD_IO,
                 "with \"-00001-of-00002.gguf\"");
    trd_path merged = save_part(*state, FILE_NAME, 0, 0, "a");
    ASSERT_OK(fetch(merged.text, "a", one, &tensor, &error));
}

// Only numbers from a file go into the names of its other parts.
static void a_part_cannot_leave_the_folder(void **state)
{
    const trd_extent one = {0, 1};
    trd_error error;
    fetched tensor = {0};
    save_part(*state, "m-00002-of-00002.gguf", 1, 2, "b");
    trd_path first = save_part(*state, "inner/m-00001-of-00002.gguf", 0, 2, "a");
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_IO, "inner/m-00002-of-00002");
    image file = begin();
    key_text(&file, "split.count", "00002/../../m-00002-of-00002");
    first = save(*state, "inner/m-00001-of-00002.gguf", &file);
    ASSERT_FAILS(fetch(first.text, "a", one, &tensor, &error), TRD_BAD_FILE,
                 "\"split.count\" must be a whole number");
}

static void a_file_cut_at_any_length_is_refused(void **state)
{
    trd_error error;
    image file = sound_file(BPE);
    ASSERT_OK(use(*state, &file, &error));
    while (file.size-- > 0)
        ASSERT_FAILS(use(*state, &file, &error), TRD_BAD_FILE, "the file is damaged");
}

static void changed_bytes_give_a_model_or_an_error(void **state)
{
    enum { TRIALS = 6000 };
    trd_random random = {1};
    int refused = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        image file = sound_file(trial % MODELS);
        for (int64_t flips = trd_random_between(&random, 1, 3); flips > 0; flips--) {
            int64_t at = trd_random_between(&random, 0, (int64_t)file.header_size - 1);
            file.bytes[at] ^= (unsigned char)(trial % 4 < 2 ? 1 << trd_random_between(&random, 0, 7)
                                                            : trd_random_between(&random, 1, 255));
        }
        trd_error error;
        trd_status status = use(*state, &file, &error);
        if (status == TRD_OK)
            continue;
        refused++;
        assert_true(status == TRD_BAD_FILE || status == TRD_UNSUPPORTED);
        assert_non_null(strstr(error.message, FILE_NAME ": "));
    }
    assert_in_range(refused, TRIALS / 2, TRIALS - 1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(tensors_are_read_by_name_and_shape),
        FOLDER_TEST(settings_come_from_keys_of_any_width),
        FOLDER_TEST(a_tokenizer_is_found_under_any_file_name),
        FOLDER_TEST(damage_names_the_field),
        FOLDER_TEST(other_faults_are_named),
        FOLDER_TEST(a_message_is_printable_whatever_it_quotes),
        FOLDER_TEST(quantized_rope_divisors_are_damage),
        FOLDER_TEST(parts_must_agree),
        FOLDER_TEST(a_part_cannot_leave_the_folder),
        FOLDER_TEST(a_file_cut_at_any_length_is_refused),
        FOLDER_TEST(changed_bytes_give_a_model_or_an_error),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
