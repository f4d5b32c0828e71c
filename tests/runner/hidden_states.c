// Gives the Python tests a way to trd_embed_tokens:
//
//     hidden_states FOLDER DEVICE f32|f16|bf16 text|ids|embeddings <input >states
//
// The input and the states are raw bytes, as the C API has them.
#include <stdio.h>
#include <string.h>

#include "treadle/embedder.h"

static trd_input read_input(const char *kind, size_t hidden_size)
{
    static float data[1 << 20];
    size_t size = fread(data, 1, sizeof data, stdin);
    if (strcmp(kind, "text") == 0)
        return (trd_input){TRD_INPUT_TEXT, data, size};
    if (strcmp(kind, "ids") == 0)
        return (trd_input){TRD_INPUT_IDS, data, size / sizeof(int32_t)};
    return (trd_input){TRD_INPUT_EMBEDDINGS, data, size / sizeof(float) / hidden_size};
}

static trd_status write_states(trd_embedder *embedder, const char *kind, trd_error *error)
{
    size_t hidden_size = trd_embedder_get_info(embedder)->hidden_size;
    trd_input input = read_input(kind, hidden_size);
    const float *states;
    size_t tokens;
    trd_status status = trd_embed_tokens(embedder, NULL, &input, &states, &tokens, error);
    if (status == TRD_OK)
        fwrite(states, sizeof *states, tokens * hidden_size, stdout);
    return status;
}

int main(int count, char **arguments)
{
    if (count != 5)
        return 2;
    trd_device_desc place;
    trd_device_desc_init(&place, sizeof place);
    place.name = arguments[2];
    trd_embedder_desc model;
    trd_embedder_desc_init(&model, sizeof model);
    model.path = arguments[1];
    for (trd_type type = TRD_F32; type <= TRD_BF16; type++)
        if (strcmp(arguments[3], trd_type_name(type)) == 0)
            model.precision = type;

    trd_error error;
    trd_device *device = NULL;
    trd_embedder *embedder = NULL;
    bool done = trd_device_open(&place, &device, &error) == TRD_OK &&
                trd_embedder_open(device, &model, &embedder, &error) == TRD_OK &&
                write_states(embedder, arguments[4], &error) == TRD_OK;
    if (!done)
        fprintf(stderr, "%s\n", error.message);
    trd_embedder_close(embedder);
    trd_device_close(device);
    return !done;
}
