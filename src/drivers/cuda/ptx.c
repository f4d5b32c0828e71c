#include "drivers/cuda/ptx.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/numbers.h"

// By the ids in kernels/cuda/kernel.cuh.
static uint32_t late_value(const trd_kernel *kernel, bool has_sm90, unsigned long id)
{
    const trd_tile *tile = &kernel->tile;
    const uint32_t more[] = {tile->m, tile->n, tile->k, tile->threads, kernel->expects, has_sm90};
    if (id < TRD_MAX_CONSTANTS)
        return kernel->constants[id];
    return id - TRD_MAX_CONSTANTS < TRD_COUNT(more) ? more[id - TRD_MAX_CONSTANTS] : 0;
}

// If `*text` begins with `word`, moves it past that.
static bool take(const char **text, const char *word)
{
    bool found = strncmp(*text, word, strlen(word)) == 0;
    *text += found ? strlen(word) : 0;
    return found;
}

static uint32_t take_value(const char **text, const trd_kernel *kernel, bool has_sm90)
{
    char *end;
    unsigned long id = strtoul(*text, &end, 10);
    *text = end;
    return late_value(kernel, has_sm90, id);
}

// Nothing that is written is longer than the marker that it replaces.
char *trd_ptx_finish(const trd_kernel *kernel, bool has_sm90)
{
    char *text = malloc(kernel->code->size), *to = text;
    if (!text)
        return NULL;
    const char *from = kernel->code->data;
    for (const char *marker; (marker = strstr(from, "TRD_"));) {
        memcpy(to, from, (size_t)(marker - from));
        to += marker - from;
        from = marker;
        if (take(&from, "TRD_VALUE_"))
            to += snprintf(to, sizeof "4294967295", "%u", take_value(&from, kernel, has_sm90));
        else if (take(&from, "TRD_TYPE_"))
            to = stpcpy(to, take_value(&from, kernel, has_sm90) == TRD_BF16 ? "bf16" : "f16");
        else if (take(&from, "TRD_SM90"))
            to = stpcpy(to, has_sm90 ? "" : "//");
        else
            *to++ = *from++;
    }
    stpcpy(to, from);

    char *target = strstr(text, ".target sm_80");
    if (target && has_sm90)
        target[strlen(".target sm_")] = '9';
    return text;
}

void trd_ptx_entry(const char *text, char *name, size_t size)
{
    const char *entry = strstr(text, ".entry ");
    entry = entry ? entry + strlen(".entry ") : "";
    snprintf(name, size, "%.*s", (int)strcspn(entry, "("), entry);
}
