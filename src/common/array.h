// Arrays that grow.
#ifndef TRD_COMMON_ARRAY_H
#define TRD_COMMON_ARRAY_H

#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

// A zeroed one is empty. Release it with free(array.items).
#define TRD_ARRAY(type)                                                                            \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses) */                                      \
        size_t count, capacity;                                                                    \
    }

// Makes room for `more` items past the count. False if memory ran out; the array is then unchanged.
#define TRD_RESERVE(array, more)                                                                   \
    trd_array_reserve(&(array).items, &(array).capacity, (array).count, more,                      \
                      sizeof *(array).items) /* NOLINT(bugprone-sizeof-expression) */

// Appends an item. False if memory ran out.
#define TRD_PUSH(array, ...)                                                                       \
    (TRD_RESERVE(array, 1) && ((array).items[(array).count++] = (__VA_ARGS__), true))

static inline bool trd_array_reserve(void *items_pointer, size_t *capacity, size_t count,
                                     size_t more, size_t item_size)
{
    if (more <= *capacity - count)
        return true;
    if (more > SIZE_MAX / 2 / item_size - count)
        return false;
    size_t wanted = count + (more > count ? more : count);
    void *items;
    memcpy(&items, items_pointer, sizeof items);
    items = realloc(items, wanted * item_size);
    if (!items)
        return false;
    memcpy(items_pointer, &items, sizeof items);
    *capacity = wanted;
    return true;
}

#endif
