#include "kernels/cpu_levels.h"
#include "kernels/tables.h"

TRD_DECLARE_CPU_TABLES(trd_rope);
const trd_variant_table *const trd_rope_tables[] = {TRD_CPU_TABLES(trd_rope), NULL};
