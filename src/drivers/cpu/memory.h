// Host memory for buffers, in huge pages where the system gives them.
#ifndef TRD_DRIVERS_CPU_MEMORY_H
#define TRD_DRIVERS_CPU_MEMORY_H

#include "common/array.h"
#include "drivers/driver.h"

// The blocks that buffers share. A zeroed one is empty; release it with free(blocks.items).
typedef TRD_ARRAY(struct trd_cpu_block *) trd_cpu_blocks;

// Sets the buffer's `host` and `handle`. False if memory ran out.
bool trd_cpu_allocate(trd_cpu_blocks *blocks, trd_buffer *buffer);

void trd_cpu_release(trd_cpu_blocks *blocks, trd_buffer *buffer);

#endif
