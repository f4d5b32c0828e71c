#include "fuzz/recipe.h"

#include "common/numbers.h"
#include "common/random.h"
#include "fuzz/support.h"
#include "models/language.h"

enum { MOST_ENTRIES = 1 << 17, MOST_TENSORS = 64 };

json_t *fuzz_recipe_of(const uint8_t *data, size_t size)
{
    json_t *recipe = json_loadb((const char *)data, size, JSON_ALLOW_NUL, NULL);
    if (json_is_object(recipe))
        return recipe;
    json_decref(recipe);
    return NULL;
}

static bool has_tensor(const trd_checkpoint *checkpoint, const char *name)
{
    const json_t *lacks = ((const fuzz_listing *)checkpoint)->lacks;
    for (size_t i = 0; i < json_array_size(lacks); i++) {
        const char *part = json_string_value(json_array_get(lacks, i));
        if (part && strstr(name, part))
            return false;
    }
    return true;
}

static trd_status note_tensor(trd_checkpoint *checkpoint, const char *name, trd_extent extent,
                              trd_stored *stored, trd_error *error)
{
    static const float divisors[TRD_MOST_HEAD_WIDTH / 2] = {1};
    fuzz_listing *listing = (fuzz_listing *)checkpoint;
    json_int_t rows = extent.rows, columns = extent.columns;
    listing->entries += trd_max(rows, 1) * columns;
    if (listing->entries > MOST_ENTRIES || json_object_size(listing->shapes) == MOST_TENSORS)
        return TRD_FAIL(error, TRD_UNSUPPORTED, "the model is too large");
    json_object_set_new(listing->shapes, name,
                        rows ? json_pack("[II]", rows, columns) : json_pack("[I]", columns));
    *stored = (trd_stored){.data = divisors, .type = TRD_F32};
    return TRD_OK;
}

fuzz_listing fuzz_listing_of(const json_t *recipe)
{
    static const trd_checkpoint_methods methods = {.has = has_tensor, .read = note_tensor};
    return (fuzz_listing){{&methods}, json_object_get(recipe, "lacks"), json_object(), 0};
}

bool fuzz_list_model(fuzz_listing *listing, const trd_config *config)
{
    trd_model *model;
    trd_status status = (trd_check_generates(config, NULL) == TRD_OK ? trd_language_model_create
                                                                     : trd_model_create)(
        NULL, config, &listing->base, TRD_F32, &model, NULL);
    trd_model_destroy(model);
    return status == TRD_OK;
}

void fuzz_put_weights(trd_bytes *file, size_t size, const json_t *recipe)
{
    FUZZ_ASSERT(TRD_RESERVE(*file, size));
    int64_t byte = fuzz_integer(recipe, "byte", -1);
    trd_random random = {file->count};
    for (size_t i = 0; i < size; i++) // as the top of an f32, f16 or bf16, these are below 2
        file->items[file->count++] = (char)(byte < 0 ? trd_random_between(&random, 52, 63) : byte);
}

void fuzz_put(trd_bytes *file, const void *bytes, size_t size)
{
    FUZZ_ASSERT(!size || trd_bytes_append(file, trd_span_of(bytes, size)));
}

void fuzz_put_number(trd_bytes *file, uint64_t number, size_t size)
{
    for (size_t i = 0; i < size; i++)
        FUZZ_ASSERT(TRD_PUSH(*file, (char)(number >> 8 * i)));
}

int64_t fuzz_integer(const json_t *object, const char *key, int64_t fallback)
{
    const json_t *value = json_object_get(object, key);
    return json_is_integer(value) ? json_integer_value(value) : fallback;
}

json_t *fuzz_in_turn(const json_t *list, size_t index)
{
    return json_array_size(list) ? json_array_get(list, index % json_array_size(list)) : NULL;
}

void fuzz_write_files(const json_t *recipe, const char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const json_t *content = json_object_get(recipe, names[i]);
        if (json_is_string(content)) {
            fuzz_write(names[i], json_string_value(content), json_string_length(content));
        } else if (content) {
            char *text = json_dumps(content, JSON_ENCODE_ANY | JSON_COMPACT);
            FUZZ_ASSERT(text);
            fuzz_write(names[i], text, strlen(text));
            free(text);
        }
    }
}

void fuzz_seed_file(const char *name)
{
    trd_path path;
    trd_mapping file;
    trd_error error;
    fuzz_must(trd_path_join(fuzz_folder(), name, &path, &error), &error);
    fuzz_must(trd_mapping_open(path.text, &file, &error), &error);
    fuzz_seed(file.bytes, file.size);
    trd_mapping_close(&file);
}
