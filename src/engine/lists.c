// A small table of command lists, of which the least recently used makes way.
#include "engine/lists.h"

#include <string.h>

// A GPU multiplies a tile of rows in the time of one. A CPU pays for every row.
int64_t trd_lists_granule(const trd_device *device)
{
    return trd_device_get_info(device)->is_gpu ? 8 : 1;
}

trd_commands *trd_lists_find(trd_lists *lists, trd_list_key key)
{
    for (trd_kept_list *entry = lists->entries; entry < lists->entries + TRD_MOST_LISTS; entry++) {
        if (entry->commands && memcmp(&entry->key, &key, sizeof key) == 0) {
            entry->last_use = ++lists->uses;
            return entry->commands;
        }
    }
    return NULL;
}

trd_status trd_lists_keep(trd_lists *lists, trd_list_key key, trd_commands *commands,
                          trd_status recorded, const trd_commands *running)
{
    if (recorded != TRD_OK) {
        trd_commands_destroy(commands);
        return recorded;
    }
    trd_kept_list *oldest = &lists->entries[running && lists->entries[0].commands == running];
    for (trd_kept_list *entry = oldest; entry < lists->entries + TRD_MOST_LISTS; entry++)
        if (entry->last_use < oldest->last_use && (!running || entry->commands != running))
            oldest = entry;
    trd_commands_destroy(oldest->commands);
    *oldest = (trd_kept_list){key, commands, ++lists->uses};
    return TRD_OK;
}

void trd_lists_clear(trd_lists *lists)
{
    for (size_t i = 0; i < TRD_MOST_LISTS; i++)
        trd_commands_destroy(lists->entries[i].commands);
    *lists = (trd_lists){0};
}
