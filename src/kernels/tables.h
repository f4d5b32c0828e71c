// The variants of each operator, defined in its folder's variants.c.
#ifndef TRD_KERNELS_TABLES_H
#define TRD_KERNELS_TABLES_H

#include "kernels/operators.h"
#include "kernels/variant.h"

#define TRD_DECLARE_TABLES(name) extern const trd_variant_table *const trd_##name##_tables[];
TRD_OPERATORS(TRD_DECLARE_TABLES)

#endif
