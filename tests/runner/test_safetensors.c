// Safetensors files and their index: sound ones, and every kind of damage.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "common/random.h"
#include "runner/fetch.h"
#include "runner/folder.h"

#define FILE_NAME "model.safetensors"
#define INDEX_NAME "model.safetensors.index.json"
#define TENSOR(name, type, shape, offsets)                                                         \
    "'" name "':{'dtype':'" type "','shape':" shape ",'data_offsets':" offsets "}"

static const char sound_header[] = "{'__metadata__':{'format':'pt'},"
                                   "'b':{'dtype':'BF16','shape':[2],'data_offsets':[24,28]},"
                                   "'a':{'dtype':'F32','shape':[2,3],'data_offsets':[0,24]},"
                                   "'ids':{'dtype':'I32','shape':[1],'data_offsets':[28,32]}}";
static const unsigned char sound_data[32] = {[0] = 1, [23] = 2, [24] = 3, [27] = 4};

static trd_status fetch(const char *folder, const char *name, trd_extent extent, fetched *tensor,
                        trd_error *error)
{
    return fetch_tensor(trd_checkpoint_open_safetensors, folder, name, extent, tensor, error);
}

static trd_status fetch_a(const char *folder, trd_error *error)
{
    return fetch(folder, "a", (trd_extent){2, 3}, NULL, error);
}

static void tensors_are_read_by_name_and_shape(void **state)
{
    trd_error error;
    fetched tensor;
    write_safetensors(*state, FILE_NAME, sound_header, sound_data, sizeof sound_data);
    ASSERT_OK(fetch(*state, "a", (trd_extent){2, 3}, &tensor, &error));
    assert_memory_equal(tensor.start, sound_data, 24);
    ASSERT_OK(fetch(*state, "b", (trd_extent){0, 2}, &tensor, &error));
    assert_memory_equal(tensor.start, sound_data + 24, 4);

    ASSERT_FAILS(fetch(*state, "a", (trd_extent){3, 2}, &tensor, &error), TRD_BAD_FILE,
                 "\"a\" has the shape [2, 3], but config.json implies [3, 2]");
    ASSERT_FAILS(fetch(*state, "a", (trd_extent){0, 6}, &tensor, &error), TRD_BAD_FILE, "[6]");
    ASSERT_FAILS(fetch(*state, "c", (trd_extent){0, 1}, &tensor, &error), TRD_BAD_FILE,
                 FILE_NAME ": \"c\" is missing");
    ASSERT_FAILS(fetch(*state, "ids", (trd_extent){0, 1}, &tensor, &error), TRD_UNSUPPORTED, "I32");
}

static void a_damaged_header_names_the_field(void **state)
{
    static const struct {
        const char *header;
        const char *words;
    } cases[] = {
        {"", "not a JSON object"},
        {"[]", "not a JSON object"},
        {"{'a':", "not a JSON object"},
        {"{'a':1}", "\"a\" has no \"dtype\""},
        {"{" TENSOR("a", "F32", "6", "[0,24]") "}", "\"shape\""},
        {"{" TENSOR("a", "F32", "[-2,-3]", "[0,24]") "}", "\"shape\""},
        {"{" TENSOR("a", "F32", "[2.5,3]", "[0,24]") "}", "\"shape\""},
        {"{" TENSOR("a", "F32", "[4611686018427387910]", "[0,24]") "}", "\"shape\""}, // wraps to 24
        {"{" TENSOR("a", "F32", "[2,0]", "[0,24]") "}", "needs 0 bytes"},
        {"{" TENSOR("a", "F32", "[2,3]", "[0,20]") "}", "needs 24 bytes"},
        {"{" TENSOR("a", "F32", "[2,3]", "[24,0]") "}", "\"data_offsets\""},
        {"{" TENSOR("a", "F32", "[2,3]", "[-8,16]") "}", "\"data_offsets\""},
        {"{" TENSOR("a", "F32", "[2,3]", "[0]") "}", "\"data_offsets\""},
        {"{" TENSOR("a", "F32", "[2,3]", "[8,32]") "}", "cut short"},
        {"{" TENSOR("a", "U8", "[7]", "[9223372036854775800,9223372036854775807]") "}",
         "cut short"},
        {"{" TENSOR("a", "F32", "[5]", "[4,24]") "}", "gap"},
        {"{" TENSOR("a", "F32", "[5]", "[0,20]") "}", "4 bytes follow"},
        {"{" TENSOR("a", "F32", "[6]", "[0,24]") "," TENSOR("b", "U8", "[1]", "[3,4]") "}",
         "\"b\" overlaps"},
        {"{" TENSOR("a", "F32", "[6]", "[0,24]") "," TENSOR("a", "F32", "[6]", "[0,24]") "}",
         "duplicate"},
    };
    trd_error error;
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        write_safetensors(*state, FILE_NAME, cases[i].header, NULL, 24);
        ASSERT_FAILS(fetch_a(*state, &error), TRD_BAD_FILE, cases[i].words);
        assert_non_null(strstr(error.message, FILE_NAME));
        assert_non_null(strstr(error.message, "download it again"));
    }
    write_safetensors(*state, FILE_NAME, "{" TENSOR("a", "F3", "[64]", "[0,24]") "}", NULL, 24);
    ASSERT_FAILS(fetch_a(*state, &error), TRD_UNSUPPORTED, "F3");
}

static void other_files_are_told_apart(void **state)
{
    trd_error error;
    ASSERT_FAILS(fetch_a(*state, &error), TRD_IO, FILE_NAME);
    write_json(*state, "pytorch_model.bin", "");
    ASSERT_FAILS(fetch_a(*state, &error), TRD_UNSUPPORTED, "pytorch_model.bin");
    write_json(*state, FILE_NAME, "version https://git-lfs.github.com/spec/v1\n");
    ASSERT_FAILS(fetch_a(*state, &error), TRD_BAD_FILE, "git lfs pull");
    write_json(*state, FILE_NAME, "\xff\xff\xff\xff\xff\xff\xff\xff{}");
    ASSERT_FAILS(fetch_a(*state, &error), TRD_BAD_FILE, "claims 18446744073709551615 bytes");
}

static void no_cut_or_changed_byte_crashes(void **state)
{
    trd_error error;
    write_safetensors(*state, FILE_NAME, sound_header, sound_data, sizeof sound_data);
    unsigned char whole[512];
    char path[4096];
    snprintf(path, sizeof path, "%s/" FILE_NAME, (const char *)*state);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    size_t size = fread(whole, 1, sizeof whole, file);
    fclose(file);

    trd_random random = {2};
    size_t refused = 0;
    for (size_t at = 0; at < size; at++) {
        write_bytes(*state, FILE_NAME, whole, at);
        ASSERT_FAILS(fetch_a(*state, &error), TRD_BAD_FILE, FILE_NAME);
        unsigned char old = whole[at];
        whole[at] = (unsigned char)trd_random_between(&random, '0', '9');
        write_bytes(*state, FILE_NAME, whole, size);
        refused += fetch_a(*state, &error) != TRD_OK;
        whole[at] = old;
    }
    assert_in_range(refused, size / 2, size - sizeof sound_data);
}

static void the_index_says_which_shard_to_read(void **state)
{
    trd_error error;
    fetched tensor;
    write_safetensors(*state, "one", sound_header, NULL, sizeof sound_data);
    write_safetensors(*state, "two", sound_header, sound_data, sizeof sound_data);
    write_json(*state, INDEX_NAME, "{'weight_map':{'b':'one','a':'two','c':'one'}}");
    ASSERT_OK(fetch(*state, "a", (trd_extent){2, 3}, &tensor, &error));
    assert_memory_equal(tensor.start, sound_data, 24);
    ASSERT_FAILS(fetch(*state, "c", (trd_extent){0, 1}, &tensor, &error), TRD_BAD_FILE,
                 "one: \"c\" is missing");
    ASSERT_FAILS(fetch(*state, "d", (trd_extent){0, 1}, &tensor, &error), TRD_BAD_FILE,
                 INDEX_NAME ": \"weight_map\" lacks \"d\"");

    write_json(*state, INDEX_NAME, "{'weight_map':{'a':'two','b':'three'}}");
    ASSERT_FAILS(fetch_a(*state, &error), TRD_IO, "three");
    write_json(*state, INDEX_NAME, "{'weight_map':[]}");
    ASSERT_FAILS(fetch_a(*state, &error), TRD_BAD_FILE, "\"weight_map\"");
}

static void a_shard_cannot_leave_the_folder(void **state)
{
    trd_error error;
    char inner[4096];
    char absolute[4096];
    snprintf(inner, sizeof inner, "%s/inner", (const char *)*state);
    snprintf(absolute, sizeof absolute, "'%s/outside'", (const char *)*state);
    write_safetensors(*state, "outside", sound_header, sound_data, sizeof sound_data);
    const char *names[] = {"'../outside'",
                           absolute,
                           "'./../outside'",
                           "'..\\\\outside'",
                           "'..'",
                           "'..\\u0000a'",
                           "'.'",
                           "''",
                           "7"};
    for (size_t i = 0; i < TRD_COUNT(names); i++) {
        char index[8192];
        snprintf(index, sizeof index, "{'weight_map':{'a':%s}}", names[i]);
        write_json(inner, INDEX_NAME, index);
        ASSERT_FAILS(fetch_a(inner, &error), TRD_BAD_FILE, "not the name of a file");
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(tensors_are_read_by_name_and_shape),
        FOLDER_TEST(a_damaged_header_names_the_field),
        FOLDER_TEST(other_files_are_told_apart),
        FOLDER_TEST(no_cut_or_changed_byte_crashes),
        FOLDER_TEST(the_index_says_which_shard_to_read),
        FOLDER_TEST(a_shard_cannot_leave_the_folder),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
