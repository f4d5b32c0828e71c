// Command lists that are kept to be replayed, up to a bound.
#ifndef TRD_ENGINE_LISTS_H
#define TRD_ENGINE_LISTS_H

#include "treadle/launch.h"

enum { TRD_MOST_LISTS = 128 };

// All that a list fixes, in its owner's terms.
typedef struct trd_list_key {
    int64_t parts[5];
} trd_list_key;

typedef struct trd_kept_list {
    trd_list_key key;
    trd_commands *commands; // NULL if the entry is free
    uint64_t last_use;
} trd_kept_list;

// A zeroed one is empty.
typedef struct trd_lists {
    trd_kept_list entries[TRD_MOST_LISTS];
    uint64_t uses;
} trd_lists;

// The multiple to round a pass's rows up to, so that passes share lists.
int64_t trd_lists_granule(const trd_device *device);

// NULL if there is none.
trd_commands *trd_lists_find(trd_lists *lists, trd_list_key key);

// Takes over a new list, which is destroyed if `recorded` is a failure, and returns `recorded`. It
// replaces the list that was used longest ago, but never `running`, which may be NULL.
trd_status trd_lists_keep(trd_lists *lists, trd_list_key key, trd_commands *commands,
                          trd_status recorded, const trd_commands *running);

void trd_lists_clear(trd_lists *lists);

#endif
