// Each operator's CPU kernels are compiled once for each level of instructions, and each copy has a
// table of its own: trd_OPERATOR_portable, trd_OPERATOR_avx2 and so on. Kernels on integer dot
// products have no portable copy, so their list may be empty, and ends with its own comma.
#ifndef TRD_KERNELS_CPU_LEVELS_H
#define TRD_KERNELS_CPU_LEVELS_H

#include "kernels/variant.h"

// The outputs in a panel of weights (see trd_matrix), at every level.
enum { TRD_CPU_PANEL = 16 };

#if defined(__x86_64__) && !defined(TRD_PORTABLE_ONLY)
#define TRD_DECLARE_CPU_TABLES(op)                                                                 \
    extern const trd_variant_table op##_avx512, op##_avx2, op##_portable
#define TRD_CPU_TABLES(op) &op##_avx512, &op##_avx2, &op##_portable
#define TRD_DECLARE_INTEGER_TABLES(op) extern const trd_variant_table op##_avx512, op##_avx2;
#define TRD_INTEGER_TABLES(op) &op##_avx512, &op##_avx2,
#elif defined(__aarch64__) && !defined(TRD_PORTABLE_ONLY)
#define TRD_DECLARE_CPU_TABLES(op) extern const trd_variant_table op##_neon, op##_portable
#define TRD_CPU_TABLES(op) &op##_neon, &op##_portable
#define TRD_DECLARE_INTEGER_TABLES(op) extern const trd_variant_table op##_neon;
#define TRD_INTEGER_TABLES(op) &op##_neon,
#else
#define TRD_DECLARE_CPU_TABLES(op) extern const trd_variant_table op##_portable
#define TRD_CPU_TABLES(op) &op##_portable
#define TRD_DECLARE_INTEGER_TABLES(op)
#define TRD_INTEGER_TABLES(op)
#endif

#endif
