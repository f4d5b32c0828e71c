// A table of the cosine similarity of every pair of texts, for a person to read.
#ifndef TRD_CLI_SIMILARITY_H
#define TRD_CLI_SIMILARITY_H

#include "common/array.h"
#include "treadle/status.h"

// A zeroed one is empty. One thread may add texts while another adds vectors.
typedef struct trd_similarity {
    TRD_ARRAY(char *) labels;
    TRD_ARRAY(float) values;
} trd_similarity;

void trd_similarity_free(trd_similarity *table);

trd_status trd_similarity_add_text(trd_similarity *table, const char *text, size_t length,
                                   trd_error *error);

// Appends `count` numbers to the row-major matrix of vectors.
trd_status trd_similarity_add_values(trd_similarity *table, const float *values, size_t count,
                                     trd_error *error);

// Prints on standard output, once every text has its vector.
void trd_similarity_print(const trd_similarity *table);

#endif
