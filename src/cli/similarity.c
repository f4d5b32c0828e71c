// Gathers a few texts and their vectors, and prints the matrix of cosines.
#include "cli/similarity.h"

#include <math.h>
#include <stdio.h>

#include "cli/terminal.h"
#include "common/fail.h"
#include "common/numbers.h"

enum { MOST_TEXTS = 1000, LABEL_COLUMNS = 48, LABEL_BYTES = 512 };

void trd_similarity_free(trd_similarity *table)
{
    for (size_t i = 0; i < table->labels.count; i++)
        free(table->labels.items[i]);
    free(table->labels.items);
    free(table->values.items);
}

trd_status trd_similarity_add_text(trd_similarity *table, const char *text, size_t length,
                                   trd_error *error)
{
    if (table->labels.count == MOST_TEXTS)
        return TRD_FAIL(error, TRD_INVALID,
                        "--similarity takes at most %d texts; for more, write the vectors with "
                        "-o FILE.npy and multiply them",
                        MOST_TEXTS);
    size_t kept =
        trd_fit_columns(text, (size_t)trd_min((int64_t)length, LABEL_BYTES), LABEL_COLUMNS);
    char *label = calloc(1, kept + sizeof "...");
    if (!label || !TRD_PUSH(table->labels, label)) {
        free(label);
        return TRD_NO_MEMORY(error);
    }
    memcpy(label, text, kept);
    trd_make_printable(label, kept);
    if (kept < length)
        memcpy(label + kept, "...", sizeof "...");
    return TRD_OK;
}

trd_status trd_similarity_add_values(trd_similarity *table, const float *values, size_t count,
                                     trd_error *error)
{
    if (!TRD_RESERVE(table->values, count))
        return TRD_NO_MEMORY(error);
    memcpy(table->values.items + table->values.count, values, count * sizeof *values);
    table->values.count += count;
    return TRD_OK;
}

// Not all models normalize their vectors. A vector of zeros is like no other.
static double cosine(const float *a, const float *b, size_t dimensions)
{
    double ab = 0, aa = 0, bb = 0;
    for (size_t i = 0; i < dimensions; i++) {
        ab += (double)a[i] * b[i];
        aa += (double)a[i] * a[i];
        bb += (double)b[i] * b[i];
    }
    return aa > 0 && bb > 0 ? ab / sqrt(aa * bb) : 0;
}

void trd_similarity_print(const trd_similarity *table)
{
    size_t count = table->labels.count;
    if (count == 0)
        return;
    size_t dimensions = table->values.count / count;
    const float *vectors = table->values.items;
    printf("%3s", "");
    for (size_t column = 0; column < count; column++)
        printf("%8zu", column);
    putchar('\n');
    for (size_t row = 0; row < count; row++) {
        printf("%3zu", row);
        for (size_t column = 0; column < count; column++)
            printf("%8.4f",
                   cosine(vectors + row * dimensions, vectors + column * dimensions, dimensions));
        printf("  %s\n", table->labels.items[row]);
    }
}
