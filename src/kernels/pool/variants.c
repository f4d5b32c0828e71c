#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

TRD_DECLARE_CPU_TABLES(trd_pool);
const trd_variant_table *const trd_pool_tables[] = {TRD_CPU_TABLES(trd_pool), NULL};
