// What the host's processor is and can do.
#ifndef TRD_DRIVERS_CPU_HOST_H
#define TRD_DRIVERS_CPU_HOST_H

#include "drivers/driver.h"

// The CPU's trd_caps.shared_bytes, which its kernels may count on.
enum { TRD_CPU_SHARED_BYTES = 1 << 20 };

// `threads` and `without` are as in trd_open_request.
trd_facts trd_host_facts(uint32_t threads, uint32_t without);

#endif
