// The tensors that make up a matrix of bitsandbytes: sound ones, and every kind of damage.
#include <stdio.h>
#include <string.h>

#include "common/numbers.h"
#include "runner/fetch.h"
#include "runner/folder.h"

#define STATE "weight.quant_state.bitsandbytes__nf4"
#define SIZES "\"quant_type\":\"nf4\",\"shape\":[3,33],\"blocksize\":64"
#define NESTED SIZES ",\"nested_blocksize\":256,\"nested_offset\":0.25"

static const trd_extent extent = {3, 33};

// A tensor of the module "m". Its bytes are `text`, or else `size` ones.
typedef struct field {
    const char *name, *type, *shape;
    size_t size;
    const char *text;
} field;

// Each ends with a field that has no name.
static const field flat[] = {
    {"weight", "U8", "[50,1]", 50, NULL},
    {"weight.absmax", "F32", "[2]", 8, NULL},
    {"weight.quant_map", "F32", "[16]", 64, NULL},
    {STATE, "U8", NULL, 0, "{" SIZES "}"},
    {0},
};
static const field nested[] = {
    {"weight", "BF16", "[25,1]", 50, NULL},
    {"weight.absmax", "U8", "[2]", 2, NULL},
    {"weight.quant_map", "F32", "[16]", 64, NULL},
    {"weight.nested_absmax", "F32", "[1]", 4, NULL},
    {"weight.nested_quant_map", "F32", "[256]", 1024, NULL},
    {STATE, "U8", NULL, 0, "{" NESTED "}"},
    {0},
};
static const field int8[] = {
    {"weight", "I8", "[3,33]", 99, NULL},
    {"SCB", "F32", "[3]", 12, NULL},
    {"weight_format", "U8", "[]", 1, ""},
    {0},
};

// `change` stands in for the field of its name. With no type, that field is left out.
static void save(const char *folder, const field *fields, field change)
{
    char header[1024] = "{'__metadata__':{}", data[8192] = "";
    size_t size = 0, used = strlen(header);
    for (; fields->name; fields++) {
        field next = change.name && strcmp(change.name, fields->name) == 0 ? change : *fields;
        if (!next.type)
            continue;
        size_t bytes = next.size ? next.size : strlen(next.text);
        char shape[24];
        snprintf(shape, sizeof shape, "[%zu]", bytes);
        memset(data + size, 1, bytes);
        if (next.text)
            memcpy(data + size, next.text, bytes);
        used += (size_t)snprintf(header + used, sizeof header - used,
                                 ",'m.%s':{'dtype':'%s','shape':%s,'data_offsets':[%zu,%zu]}",
                                 next.name, next.type, next.shape ? next.shape : shape, size,
                                 size + bytes);
        size += bytes;
    }
    header[used] = '}';
    write_safetensors(folder, "model.safetensors", header, data, size);
}

static trd_status fetch(const char *folder, const field *fields, field change, fetched *tensor,
                        trd_error *error)
{
    save(folder, fields, change);
    return fetch_tensor(trd_checkpoint_open_safetensors, folder, "m.weight", extent, tensor, error);
}

static field state_of(const char *text)
{
    return (field){STATE, "U8", NULL, 0, text};
}

static void a_matrix_comes_with_its_state(void **state)
{
    trd_error error;
    fetched tensor = {0};
    ASSERT_OK(fetch(*state, flat, (field){0}, &tensor, &error));
    assert_int_equal(tensor.stored.format, TRD_FORMAT_NF4);
    assert_int_equal(tensor.stored.state.block_size, 64);
    assert_int_equal(tensor.sum, 50 + 8 + 64);
    ASSERT_FAILS(fetch_tensor(trd_checkpoint_open_safetensors, *state, "m.weight",
                              (trd_extent){0, 99}, NULL, &error),
                 TRD_BAD_FILE, "implies [1, 99]");

    ASSERT_OK(fetch(*state, nested, (field){0}, &tensor, &error));
    assert_int_equal(tensor.stored.state.nested_block_size, 256);
    assert_true(tensor.stored.state.nested_offset == 0.25F);
    assert_int_equal(tensor.sum, 50 + 2 + 64 + 4 + 1024);

    ASSERT_OK(fetch(*state, int8, (field){0}, NULL, &error));
    ASSERT_OK(fetch(*state, int8, (field){.name = "weight_format"}, &tensor, &error));
    assert_int_equal(tensor.stored.format, TRD_FORMAT_INT8);
    assert_int_equal(tensor.sum, 99 + 12);
}

static void a_wrong_tensor_is_named(void **state)
{
    static const struct {
        const field *fields;
        field change;
        const char *words;
    } cases[] = {
        {flat, {.name = "weight"}, "\"m.weight\" is missing"},
        {flat, {.name = STATE}, STATE "\" is missing"},
        {flat, {.name = "weight.absmax"}, "absmax\" is missing"},
        {flat, {"weight", "U8", NULL, 49, NULL}, "has 49 bytes, but its shape needs 50"},
        {flat, {"weight.absmax", "U8", NULL, 2, NULL}, "absmax\" is U8, and must be F32"},
        {flat, {"weight.absmax", "F32", "[1]", 4, NULL}, "absmax\" has the shape [1]"},
        {flat, {"weight.quant_map", "F32", "[15]", 60, NULL}, "implies [16]"},
        {flat, {STATE, "U8", NULL, 4097, NULL}, "has 4097 bytes"},
        {nested, {"weight.absmax", "F32", "[2]", 8, NULL}, "is F32, and must be U8"},
        {nested, {.name = "weight.nested_absmax"}, "nested_absmax\" is missing"},
        {nested, {"weight.nested_quant_map", "F32", "[16]", 64, NULL}, "implies [256]"},
        {int8, {"weight", "U8", "[3,33]", 99, NULL}, "is U8, and must be I8"},
        {int8, {"weight", "I8", "[33,3]", 99, NULL}, "implies [3, 33]"},
        {int8, {"SCB", "F32", "[2]", 8, NULL}, "SCB\" has the shape [2]"},
    };
    trd_error error;
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        ASSERT_FAILS(fetch(*state, cases[i].fields, cases[i].change, NULL, &error), TRD_BAD_FILE,
                     cases[i].words);
        assert_non_null(strstr(error.message, "model.safetensors: \"m."));
    }
    ASSERT_FAILS(fetch(*state, int8, (field){"weight_format", "U8", "[]", 1, "\2"}, NULL, &error),
                 TRD_UNSUPPORTED, "weight_format\" is not 0");
    ASSERT_FAILS(fetch(*state, int8, (field){.name = "SCB"}, NULL, &error), TRD_UNSUPPORTED,
                 "\"m.weight\" is I8");
}

// The last of two equal keys counts.
static void a_wrong_state_names_its_key(void **state)
{
    static const char *const cases[][2] = {
        {"[]", "not a JSON object"},
        {"{" NESTED, "line 1"},
        {"{" NESTED ",\"shape\":[33,3]}", "is [33, 3], but config.json implies [3, 33]"},
        {"{" NESTED ",\"shape\":[3,33,1]}", "not that of a matrix"},
        {"{" NESTED ",\"blocksize\":0}", "\"blocksize\" must be"},
        {"{" NESTED ",\"blocksize\":50}", "\"blocksize\" is 50"},
        {"{" NESTED ",\"nested_blocksize\":8192}", "\"nested_blocksize\" is 8192"},
        {"{" NESTED ",\"nested_offset\":1e39}", "\"nested_offset\""},
        {"{" NESTED ",\"nested_offset\":null}", "\"nested_offset\""},
    };
    trd_error error;
    for (size_t i = 0; i < TRD_COUNT(cases); i++) {
        ASSERT_FAILS(fetch(*state, nested, state_of(cases[i][0]), NULL, &error), TRD_BAD_FILE,
                     cases[i][1]);
        assert_non_null(strstr(error.message, STATE));
    }
    ASSERT_FAILS(fetch(*state, flat, state_of("{" SIZES ",\"quant_type\":\"fp4\"}"), NULL, &error),
                 TRD_UNSUPPORTED, "\"quant_type\" is \"fp4\"");
}

// Whatever is accepted has scales for all its blocks.
static void no_changed_digit_leads_past_the_scales(void **state)
{
    char text[] = "{" NESTED "}";
    size_t accepted = 0;
    for (size_t at = 0; at < strlen(text); at++) {
        char old = text[at];
        for (text[at] = '0'; text[at] <= '9'; text[at]++) {
            fetched tensor;
            if (fetch(*state, nested, state_of(text), &tensor, NULL) != TRD_OK)
                continue;
            const trd_bnb_state *found = &tensor.stored.state;
            assert_int_equal(found->scales.size, trd_ceil_div(99, found->block_size));
            assert_int_equal(found->nested_scales.size, sizeof(float));
            accepted++;
        }
        text[at] = old;
    }
    assert_in_range(accepted, 10, 2 * strlen(text));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FOLDER_TEST(a_matrix_comes_with_its_state),
        FOLDER_TEST(a_wrong_tensor_is_named),
        FOLDER_TEST(a_wrong_state_names_its_key),
        FOLDER_TEST(no_changed_digit_leads_past_the_scales),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
