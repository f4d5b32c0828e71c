// The paths that the server answers.
#ifndef TRD_SERVER_ROUTES_H
#define TRD_SERVER_ROUTES_H

#include "server/exchange.h"

typedef struct trd_route {
    const char *method;
    const char *path; // one that ends in a slash stands for all that start so
    void (*answer)(trd_exchange *x);
    const char *content_type; // NULL for JSON
    bool is_open;             // it needs no key
} trd_route;

// The last row, which has no method, is for every other path.
extern const trd_route trd_routes[TRD_ROUTE_ROWS];

const trd_route *trd_route_find(const char *path);

void trd_answer_chat(trd_exchange *x);
void trd_answer_completions(trd_exchange *x);
void trd_answer_embeddings(trd_exchange *x);
void trd_answer_metrics(trd_exchange *x);

// Runs a job that generates, and answers with its choices, at once or as a stream.
void trd_answer_choices(trd_exchange *x);

#endif
