// Finding the functions of a library that is opened at run time.
#ifndef TRD_COMMON_SYMBOLS_H
#define TRD_COMMON_SYMBOLS_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>

typedef struct trd_symbol {
    const char *name;
    void *pointer; // to the function pointer that is to be set
} trd_symbol;

// Opens the first of `names`, a list that ends with NULL, that is there. False if none is, or if it
// lacks a function. The library is never closed: TLS libraries leave handlers to run at exit.
static inline bool trd_load_symbols(const char *const *names, const trd_symbol *symbols,
                                    size_t count)
{
    void *library = NULL;
    for (; *names && !library; names++)
        library = dlopen(*names, RTLD_NOW | RTLD_LOCAL);
    for (size_t i = 0; i < count; i++) {
        void *function = library ? dlsym(library, symbols[i].name) : NULL;
        if (!function)
            return false;
        memcpy(symbols[i].pointer, &function, sizeof function);
    }
    return true;
}

#endif
