// Listing the choices in a message.
#ifndef TRD_COMMON_NAMES_H
#define TRD_COMMON_NAMES_H

#include <stdio.h>
#include <string.h>

// Names between commas. A zeroed one is empty, and what does not fit is left out.
typedef struct trd_names {
    char text[512];
} trd_names;

static inline void trd_names_add(trd_names *names, const char *name)
{
    size_t used = strlen(names->text);
    snprintf(names->text + used, sizeof names->text - used, "%s%s", used ? ", " : "", name);
}

#endif
