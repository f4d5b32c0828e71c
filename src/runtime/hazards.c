#include "runtime/hazards.h"

static bool conflicts(const trd_hazards *hazards, const trd_access *access)
{
    for (size_t i = 0; i < hazards->count; i++)
        if ((hazards->ranges[i].written || access->use & TRD_WRITES) &&
            access->begin < hazards->ranges[i].end && hazards->ranges[i].begin < access->end)
            return true;
    return false;
}

bool trd_hazards_add(trd_hazards *hazards, const trd_access *accesses, size_t count)
{
    bool barrier = hazards->count + count > TRD_TRACKED_RANGES;
    for (size_t i = 0; i < count && !barrier; i++)
        barrier = conflicts(hazards, &accesses[i]);
    if (barrier)
        hazards->count = 0;
    for (size_t i = 0; i < count; i++, hazards->count++) {
        hazards->ranges[hazards->count].begin = accesses[i].begin;
        hazards->ranges[hazards->count].end = accesses[i].end;
        hazards->ranges[hazards->count].written = accesses[i].use & TRD_WRITES;
    }
    return barrier;
}
