#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

TRD_DECLARE_CPU_TABLES(trd_gather);
const trd_variant_table *const trd_gather_tables[] = {TRD_CPU_TABLES(trd_gather), NULL};
