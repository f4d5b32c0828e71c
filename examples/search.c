// The runner in one page: which of some texts is nearest in meaning to a query?
//
//     $ build/examples/search MODEL_FOLDER "a pet" "Stocks fell" "My cat sleeps" "It may rain"
//
// It prints each text's cosine with the query, and then the best text.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <treadle/embedder.h>

static trd_error error;

static void must(trd_status status)
{
    if (status != TRD_OK) {
        fprintf(stderr, "%s\n", error.message);
        exit(EXIT_FAILURE);
    }
}

static double cosine(const float *a, const float *b, size_t dimensions)
{
    double ab = 0, aa = 0, bb = 0;
    for (size_t i = 0; i < dimensions; i++) {
        ab += a[i] * b[i];
        aa += a[i] * a[i];
        bb += b[i] * b[i];
    }
    return ab / sqrt(aa * bb);
}

int main(int argc, char **argv)
{
    if (argc < 4) {
        fprintf(stderr, "usage: search MODEL_FOLDER QUERY TEXT...\n");
        return 2;
    }
    char **texts = argv + 2; // the query is the first
    size_t count = (size_t)argc - 2;

    trd_device *device;
    must(trd_device_open(NULL, &device, &error));
    trd_embedder_desc desc;
    trd_embedder_desc_init(&desc, sizeof desc);
    desc.path = argv[1];
    trd_embedder *embedder;
    must(trd_embedder_open(device, &desc, &embedder, &error));

    // One call takes all the texts, so that they share batches.
    size_t dimensions = trd_embedder_get_info(embedder)->dimensions;
    trd_input *inputs = calloc(count, sizeof *inputs);
    float *vectors = calloc(count, dimensions * sizeof *vectors);
    if (!inputs || !vectors)
        abort();
    for (size_t i = 0; i < count; i++)
        inputs[i] = trd_input_text(texts[i], strlen(texts[i]));
    must(trd_embed(embedder, NULL, inputs, count, vectors, &error));

    const char *best = texts[1];
    double best_score = -1;
    for (size_t i = 1; i < count; i++) {
        double score = cosine(vectors, vectors + i * dimensions, dimensions);
        printf("%6.3f  %s\n", score, texts[i]);
        if (score > best_score) {
            best = texts[i];
            best_score = score;
        }
    }
    printf("best: %s\n", best);

    free(vectors);
    free(inputs);
    trd_embedder_close(embedder);
    trd_device_close(device);
    return EXIT_SUCCESS;
}
