// The socket that the server listens on.
#ifndef TRD_SERVER_LISTENER_H
#define TRD_SERVER_LISTENER_H

#include <stdbool.h>

#include "treadle/status.h"

typedef struct trd_listener {
    int socket; // -1 if there is none
    bool is_loopback;
    char url[128]; // with the port that it got
} trd_listener;

// Only binds, so that a port in use is found out before the models are loaded, and clients are
// turned away until they are. Port 0 is any that is free. Close the listener even after a failure.
trd_status trd_listener_bind(trd_listener *listener, const char *host, int port, trd_error *error);

trd_status trd_listener_listen(const trd_listener *listener, trd_error *error);

void trd_listener_close(trd_listener *listener);

#endif
