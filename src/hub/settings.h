// The environment variables of the Hugging Face tools, with the meanings that they have there.
#ifndef TRD_HUB_SETTINGS_H
#define TRD_HUB_SETTINGS_H

#include <limits.h>
#include <stdbool.h>

#include "treadle/status.h"

typedef struct trd_hub_settings {
    char cache[PATH_MAX];
    char endpoint[PATH_MAX]; // with no slash at its end
    char token[PATH_MAX];    // "" for none
    const char *authorities; // a file of certificates to trust, or NULL for the system's
    long patience;           // the seconds that a connection may stay silent
    bool offline;
} trd_hub_settings;

trd_status trd_hub_settings_read(trd_hub_settings *settings, trd_error *error);

#endif
