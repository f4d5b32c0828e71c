// Choosing the call that fails. Each trial strikes one, later than the last trial's, until every
// place in our code from which such a call can be reached has seen one fail.
#ifndef TRD_TESTS_FAULTS_STRIKE_H
#define TRD_TESTS_FAULTS_STRIKE_H

#include <stdbool.h>
#include <stdio.h>

typedef enum fault {
    FAULT_MEMORY,     // one allocation fails
    FAULT_EXHAUSTION, // and so does each one after it
    FAULT_REFUSAL,    // one call to a device finds no memory
    FAULT_LOSS,       // the device is lost
    FAULTS,
} fault;

// The sweep of this process. With `strikes_all`, it passes over no call at all.
void sweep_begin(fault kind, bool strikes_all);
bool sweep_is(fault kind);

void trial_begin(void);

// Writes a line of the callers of what was struck. If nothing was, the sweep is over.
void trial_end(FILE *report);

// Whether the call that asks is to fail.
bool strikes(fault kind);

// Lets no more calls fail in this trial. True if one has.
bool relent(void);

// memory.c: makes jansson's allocations fail too, and counts the files that are mapped.
void memory_install(void);
int mappings_open(void);

// device.c
void device_install(void);

#endif
