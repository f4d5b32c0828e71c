#include "fuzz/model_folder.h"

#include <stdio.h>

#include "common/numbers.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"

enum { MOST_SHARDS = 3 };

typedef struct shard {
    char name[32];
    json_t *header;
    trd_bytes data;
} shard;

typedef struct writer {
    const json_t *recipe;
    shard shards[MOST_SHARDS];
    size_t shard_count, tensor_count;
    json_t *map;
    const char *tensor; // of the model, which may take several of the file's
} writer;

static int64_t size_of(const char *dtype)
{
    return strstr(dtype, "32") ? 4 : strstr(dtype, "16") ? 2 : 1;
}

// Takes the shape. The name is the tensor's, with `field` after its last dot.
static void add(writer *w, const char *field, const char *dtype, json_t *shape, const char *bytes)
{
    char name[256];
    snprintf(name, sizeof name, "%.*s.%s", (int)(strrchr(w->tensor, '.') - w->tensor), w->tensor,
             field);
    int64_t size = size_of(dtype);
    for (size_t i = 0; i < json_array_size(shape); i++)
        size *= json_integer_value(json_array_get(shape, i));
    shard *to = &w->shards[w->tensor_count++ % w->shard_count];
    json_int_t start = (json_int_t)to->data.count;
    json_object_set_new(to->header, name,
                        json_pack("{sssos[II]}", "dtype", dtype, "shape", shape, "data_offsets",
                                  start, start + size));
    json_object_set_new(w->map, name, json_string(to->name));
    if (bytes)
        fuzz_put(&to->data, bytes, (size_t)size);
    else
        fuzz_put_weights(&to->data, (size_t)size, w->recipe);
}

static void add_array(writer *w, const char *field, const char *dtype, json_int_t count)
{
    add(w, field, dtype, json_pack("[I]", count), NULL);
}

static int64_t count_blocks(int64_t entries, const json_t *state, const char *key)
{
    return trd_ceil_div(entries, trd_clamp(fuzz_integer(state, key, 1), 1, INT32_MAX));
}

static void add_four_bits(writer *w, json_t *shape, int64_t entries, json_t *given)
{
    json_t *state = json_pack("{sO}", "shape", shape);
    json_object_update(state, given);
    char *text = json_dumps(state, 0);
    FUZZ_ASSERT(text);
    add(w,
        strstr(text, "fp4") ? "weight.quant_state.bitsandbytes__fp4"
                            : "weight.quant_state.bitsandbytes__nf4",
        "U8", json_pack("[I]", (json_int_t)strlen(text)), text);
    free(text);

    int64_t blocks = count_blocks(entries, state, "blocksize");
    bool nested = json_object_get(state, "nested_blocksize");
    add_array(w, "weight", "U8", trd_ceil_div(entries, 2));
    add_array(w, "weight.absmax", nested ? "U8" : "F32", blocks);
    add_array(w, "weight.quant_map", "F32", 16);
    if (nested) {
        add_array(w, "weight.nested_absmax", "F32",
                  count_blocks(blocks, state, "nested_blocksize"));
        add_array(w, "weight.nested_quant_map", "F32", 256);
    }
    json_decref(state);
}

static void add_tensor(writer *w, json_t *shape, json_t *type)
{
    const char *field = strrchr(w->tensor, '.') + 1;
    const char *dtype = json_is_string(type) ? json_string_value(type) : "F32";
    bool is_matrix = json_array_size(shape) == 2, is_int8 = strcmp(dtype, "int8") == 0;
    int64_t first = json_integer_value(json_array_get(shape, 0));
    int64_t last = json_integer_value(json_array_get(shape, is_matrix));
    if (json_is_object(type) && strcmp(field, "weight") == 0) {
        json_t *matrix = json_pack("[II]", (json_int_t)(is_matrix ? first : 1), (json_int_t)last);
        add_four_bits(w, matrix, is_matrix ? first * last : last, type);
        json_decref(matrix);
    } else if (is_int8 && is_matrix) {
        add(w, field, "I8", json_incref(shape), NULL);
        add_array(w, "SCB", "F32", first);
        add(w, "weight_format", "U8", json_array(), "");
    } else {
        add(w, field, is_int8 ? "F16" : dtype, json_incref(shape), NULL);
    }
}

static void lay_over(json_t *object, json_t *changes)
{
    for (void *at = json_object_iter(changes); at; at = json_object_iter_next(changes, at)) {
        const char *key = json_object_iter_key(at);
        json_t *change = json_object_iter_value(at);
        if (json_is_null(change))
            json_object_del(object, key);
        else if (json_object_update(json_object_get(object, key), change) != 0)
            json_object_set_new(object, key, json_deep_copy(change));
    }
}

static void write_shard(shard *from, json_t *changes)
{
    lay_over(from->header, changes);
    char *header = json_dumps(from->header, JSON_COMPACT);
    FUZZ_ASSERT(header);
    trd_bytes file = {0};
    fuzz_put_number(&file, strlen(header), 8);
    fuzz_put(&file, header, strlen(header));
    fuzz_put(&file, from->data.items, from->data.count);
    fuzz_write(from->name, file.items, file.count);
    free(file.items);
    free(header);
    free(from->data.items);
    json_decref(from->header);
}

static void write_shards(const json_t *recipe, json_t *shapes)
{
    static const char *const index_name = "model.safetensors.index.json";
    int64_t count = trd_clamp(fuzz_integer(recipe, "shards", 0), 0, MOST_SHARDS);
    writer w = {recipe, .shard_count = (size_t)trd_max(count, 1), .map = json_object()};
    for (int i = 0; i < (int)w.shard_count; i++) {
        snprintf(w.shards[i].name, sizeof w.shards[i].name, "%d.safetensors", i);
        w.shards[i].header = json_object();
    }
    if (count == 0)
        snprintf(w.shards[0].name, sizeof w.shards[0].name, "model.safetensors");
    size_t turn = 0;
    for (void *at = json_object_iter(shapes); at; at = json_object_iter_next(shapes, at)) {
        w.tensor = json_object_iter_key(at);
        add_tensor(&w, json_object_iter_value(at),
                   fuzz_in_turn(json_object_get(recipe, "types"), turn++));
    }
    for (size_t i = 0; i < w.shard_count; i++)
        write_shard(&w.shards[i], i ? NULL : json_object_get(recipe, "header"));
    lay_over(w.map, json_object_get(recipe, "map"));
    json_t *index = json_pack("{s{so}}", index_name, "weight_map", w.map);
    fuzz_write_files(index, &index_name, count > 0);
    json_decref(index);
}

bool fuzz_write_safetensors(const json_t *recipe)
{
    trd_config config;
    fuzz_listing listing = fuzz_listing_of(recipe);
    bool listed = trd_config_load(fuzz_folder(), &config, NULL) == TRD_OK &&
                  fuzz_list_model(&listing, &config);
    if (listed)
        write_shards(recipe, listing.shapes);
    json_decref(listing.shapes);
    return listed;
}

void fuzz_write_tokenizer(void)
{
    static const char text[] =
        "{\"model\":{\"vocab\":{\"a\":0,\"b\":1,\" \":2,\"ab\":3,\"?\":4,\"<\":5,\">\":6},"
        "\"merges\":[\"a b\"],\"unk_token\":\"?\"},"
        "\"post_processor\":{\"type\":\"BertProcessing\",\"cls\":[\"<\",5],\"sep\":[\">\",6]},"
        "\"added_tokens\":[{\"content\":\"<|endoftext|>\",\"normalized\":false,\"special\":true}]}";
    fuzz_write("tokenizer.json", text, sizeof text - 1);
}
