// Command lists: dispatches with their barriers, and the driver's replayable form of them.
#ifndef TRD_RUNTIME_COMMANDS_H
#define TRD_RUNTIME_COMMANDS_H

#include "runtime/device.h"
#include "runtime/hazards.h"

struct trd_commands {
    trd_device *device;
    TRD_ARRAY(trd_dispatch) dispatches;
    trd_hazards hazards;
    double load;    // how full the submission being recorded is, from 0 to 1
    trd_list *list; // made on first use, and dropped when more is recorded
    bool running, submitted;
    bool profiled;
    TRD_ARRAY(size_t) entries; // if so, the profile entry of each dispatch
    double *seconds;           // of each dispatch if profiled, else of the whole list
};

// Compiles the pipelines that the list lacks, and makes `list`.
trd_status trd_commands_prepare(trd_commands *commands, trd_error *error);

#endif
