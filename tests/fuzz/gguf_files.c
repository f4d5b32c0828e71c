#include "fuzz/gguf_files.h"

#include <stdio.h>

#include "common/numbers.h"
#include "formats/gguf/file.h"
#include "formats/gguf/names.h"
#include "formats/gguf/settings.h"
#include "fuzz/recipe.h"
#include "fuzz/support.h"

enum { MOST_PARTS = 3, MOST_ALIGNMENT = 256 };

typedef struct part {
    trd_bytes entries, data;
    size_t tensors;
} part;

static void put_string(trd_bytes *file, const char *text, size_t length)
{
    fuzz_put_number(file, length, 8);
    fuzz_put(file, text, length);
}

static uint32_t kind_of(const json_t *value)
{
    switch (value ? json_typeof(value) : JSON_STRING) {
    case JSON_OBJECT: return (uint32_t)fuzz_integer(value, "kind", TRD_GGUF_U64);
    case JSON_ARRAY: return TRD_GGUF_LIST;
    case JSON_STRING: return TRD_GGUF_STRING;
    case JSON_REAL: return TRD_GGUF_F32;
    case JSON_INTEGER:
        return json_integer_value(value) == (int32_t)json_integer_value(value) ? TRD_GGUF_I32
                                                                               : TRD_GGUF_I64;
    default: return TRD_GGUF_BOOL;
    }
}

static void put_scalar(trd_bytes *file, const json_t *value, uint32_t kind)
{
    float real = (float)json_number_value(value);
    if (json_is_object(value))
        fuzz_put_number(file, (uint64_t)fuzz_integer(value, "bits", 0),
                        (size_t)trd_clamp(fuzz_integer(value, "size", 8), 0, 8));
    else if (kind == TRD_GGUF_STRING)
        put_string(file, json_string_value(value), json_string_length(value));
    else if (kind == TRD_GGUF_F32)
        fuzz_put(file, &real, sizeof real);
    else if (kind == TRD_GGUF_BOOL)
        fuzz_put_number(file, json_is_true(value), 1);
    else
        fuzz_put_number(file, (uint64_t)json_integer_value(value), kind == TRD_GGUF_I32 ? 4 : 8);
}

// A list has the kind of its first item.
static void put_value(trd_bytes *file, const json_t *value)
{
    fuzz_put_number(file, kind_of(value), 4);
    if (!json_is_array(value)) {
        put_scalar(file, value, kind_of(value));
        return;
    }
    uint32_t kind = kind_of(json_array_get(value, 0));
    fuzz_put_number(file, kind, 4);
    fuzz_put_number(file, json_array_size(value), 8);
    for (size_t i = 0; i < json_array_size(value); i++)
        put_scalar(file, json_array_get(value, i), kind);
}

static void pad(trd_bytes *file, const json_t *recipe)
{
    int64_t given = fuzz_integer(json_object_get(recipe, "keys"), "general.alignment", 32);
    while (file->count % (size_t)trd_clamp(given, 1, MOST_ALIGNMENT))
        fuzz_put_number(file, 0, 1);
}

static void add_tensor(part *to, const char *name, const json_t *shape, uint32_t number,
                       const json_t *recipe)
{
    size_t rank = json_array_size(shape);
    int64_t columns = json_integer_value(json_array_get(shape, rank - 1));
    int64_t rows = rank == 2 ? json_integer_value(json_array_get(shape, 0)) : 1;
    if (!trd_ggml_type_of(number) || columns % trd_ggml_type_of(number)->block_elements)
        number = 0;
    const trd_ggml_type *type = trd_ggml_type_of(number);

    const json_t *claims = json_object_get(json_object_get(recipe, "tensors"), name);
    if (json_object_get(claims, "shape"))
        shape = json_object_get(claims, "shape");
    pad(&to->data, recipe);
    put_string(&to->entries, name, strlen(name));
    fuzz_put_number(&to->entries, json_array_size(shape), 4);
    for (size_t axis = json_array_size(shape); axis-- > 0;)
        put_scalar(&to->entries, json_array_get(shape, axis), TRD_GGUF_I64);
    fuzz_put_number(&to->entries, (uint64_t)fuzz_integer(claims, "type", number), 4);
    fuzz_put_number(&to->entries, (uint64_t)fuzz_integer(claims, "offset", (int64_t)to->data.count),
                    8);
    fuzz_put_weights(&to->data, (size_t)(rows * columns) / type->block_elements * type->block_bytes,
                     recipe);
    to->tensors++;
}

// Releases the keys and the part.
static trd_path write_part(const char *name, json_t *keys, part *from, const json_t *recipe)
{
    trd_bytes file = {0};
    fuzz_put(&file, "GGUF\3\0\0", 8);
    fuzz_put_number(&file, from->tensors, 8);
    fuzz_put_number(&file, json_object_size(keys), 8);
    for (void *at = json_object_iter(keys); at; at = json_object_iter_next(keys, at)) {
        put_string(&file, json_object_iter_key(at), strlen(json_object_iter_key(at)));
        put_value(&file, json_object_iter_value(at));
    }
    fuzz_put(&file, from->entries.items, from->entries.count);
    pad(&file, recipe);
    fuzz_put(&file, from->data.items, from->data.count);
    fuzz_write(name, file.items, file.count);
    free(file.items);
    free(from->entries.items);
    free(from->data.items);
    json_decref(keys);
    trd_path path;
    FUZZ_ASSERT(trd_path_join(fuzz_folder(), name, &path, NULL) == TRD_OK);
    return path;
}

// The reader itself says which tensors the keys call for. There is one at least.
static json_t *list_tensors(const json_t *recipe)
{
    trd_path path =
        write_part(FUZZ_GGUF, json_incref(json_object_get(recipe, "keys")), &(part){0}, recipe);
    fuzz_listing listing = fuzz_listing_of(recipe);
    trd_config config;
    trd_sentence_settings settings;
    if (trd_gguf_settings_load(path.text, &listing.base, &config, &settings, NULL) == TRD_OK)
        fuzz_list_model(&listing, &config);
    trd_sentence_settings_release(&settings);
    json_object_set_new(listing.shapes, "spare", json_pack("[i]", 1));
    return listing.shapes;
}

trd_path fuzz_write_gguf(const json_t *recipe)
{
    json_t *shapes = list_tensors(recipe);
    int count = (int)trd_clamp(fuzz_integer(recipe, "parts", 1), 1, MOST_PARTS), tensors = 0;
    part parts[MOST_PARTS] = {0};
    for (void *at = json_object_iter(shapes); at; at = json_object_iter_next(shapes, at)) {
        const json_t *type = fuzz_in_turn(json_object_get(recipe, "types"), (size_t)tensors);
        add_tensor(&parts[tensors++ % count], trd_gguf_name_of(json_object_iter_key(at)).text,
                   json_object_iter_value(at), (uint32_t)json_integer_value(type), recipe);
    }
    json_decref(shapes);

    trd_path path = {0};
    for (int i = count - 1; i >= 0; i--) {
        char name[48] = FUZZ_GGUF;
        json_t *keys = count == 1 ? json_object()
                                  : json_pack("{sisisi}", "split.no", i, "split.count", count,
                                              "split.tensors.count", tensors);
        json_object_update(keys, json_object_get(recipe, i ? "later" : "keys"));
        if (count > 1)
            snprintf(name, sizeof name, "model-%05d-of-%05d.gguf", i + 1, count);
        path = write_part(name, keys, &parts[i], recipe);
    }
    return path;
}
