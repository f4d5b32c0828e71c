// Hopper's matrix instructions, which a warpgroup of 128 threads issues together and which run in
// the background. Each adds a (64 x 16) times b (16 x N) to N / 2 sums in each thread. Warp w has
// the rows from 16 w on, and holds them, and an `a` in registers, as N / 8 results of mma.cuh do.
#pragma once

#include "kernels/cuda/kernel.cuh"

constexpr uint32_t WARPGROUP = 128;

// An operand in shared memory, in blocks of 8 rows of 128 swizzled bytes that are aligned to 1024.
// `block_step` is the bytes from one block to the next 8 rows. A transposed operand, whose rows
// are terms of the sum, has its next 64 columns `column_step` bytes on. Adding 1 moves 16 bytes.
INLINE uint64_t shared_operand(uint32_t address, uint32_t block_step = 1024,
                               uint32_t column_step = 16)
{
    return uint64_t(1U << 30 | block_step >> 4) << 32 |
           (column_step >> 4 << 16 | (address & 0x3FFFF) >> 4);
}

// Comes before the first product that reads registers which other instructions have written.
INLINE void products_begin()
{
    asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}

// Closes a batch of products.
INLINE void products_commit()
{
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}

template <int PENDING> INLINE void products_wait()
{
    asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(PENDING) : "memory");
}

// Keeps nvcc from moving uses of the sums across a wait or a beginning beside it.
template <uint32_t COUNT> INLINE void pin(float (&sums)[COUNT])
{
#pragma unroll
    for (uint32_t i = 0; i < COUNT; i++)
        asm volatile("" : "+f"(sums[i])::"memory");
}

template <uint32_t COUNT> INLINE void pin(uint4 (&operands)[COUNT])
{
#pragma unroll
    for (uint4 &a : operands)
        asm volatile("" : "+r"(a.x), "+r"(a.y), "+r"(a.z), "+r"(a.w)::"memory");
}

// The warpgroup's threads each give up registers, or take more, until they have COUNT.
template <int COUNT> INLINE void shed_registers()
{
    asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(COUNT));
}

template <int COUNT> INLINE void take_registers()
{
    asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(COUNT));
}

// PTX names each register, so there is a pair of functions for each N:
//
//     product<TRANSPOSED_B>(sums, a, b, adds, type)
//
// `a` is a shared_operand or a uint4, and `b` a shared_operand. Unless `adds`, the sums are
// replaced. `type` is the late value that names the operands' type.
// clang-format off
#define TRD_SUMS_4(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define TRD_SUMS_8(i) TRD_SUMS_4(i), TRD_SUMS_4(i + 4)
#define TRD_SUMS_16(i) TRD_SUMS_8(i), TRD_SUMS_8(i + 8)
#define TRD_SUMS_32(i) TRD_SUMS_16(i), TRD_SUMS_16(i + 16)
#define TRD_SUMS_64(i) TRD_SUMS_32(i), TRD_SUMS_32(i + 32)
#define TRD_SUMS_128(i) TRD_SUMS_64(i), TRD_SUMS_64(i + 64)

#define TRD_TEN(tens) ",%" #tens "0,%" #tens "1,%" #tens "2,%" #tens "3,%" #tens "4,%" #tens "5" \
                      ",%" #tens "6,%" #tens "7,%" #tens "8,%" #tens "9"
#define TRD_NAMES_10 "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9"
#define TRD_NAMES_30 TRD_NAMES_10 TRD_TEN(1) TRD_TEN(2)
#define TRD_NAMES_60 TRD_NAMES_30 TRD_TEN(3) TRD_TEN(4) TRD_TEN(5)
#define TRD_NAMES_90 TRD_NAMES_60 TRD_TEN(6) TRD_TEN(7) TRD_TEN(8)
#define TRD_NAMES_120 TRD_NAMES_90 TRD_TEN(9) TRD_TEN(10) TRD_TEN(11)

// `b_` to `a3_` are the numbers of the operands that follow the sums.
#define TRD_PRODUCTS(n, names, b_, adds_, id_, turn_, a_, a1_, a2_, a3_, ...)                      \
    template <bool TRANSPOSED_B = false, uint32_t ID>                                              \
    INLINE void product(float (&sums)[n / 2], uint64_t a, uint64_t b, bool adds, Late<ID>)         \
    {                                                                                              \
        asm volatile(TRD_PRODUCT(n, names, adds_, id_) "%" #a_ ",%" #b_ ",p,1,1,0,%" #turn_ ";}"   \
                     : __VA_ARGS__                                                                 \
                     : "l"(b), "r"(int(adds)), "n"(ID), "n"(int(TRANSPOSED_B)), "l"(a));           \
    }                                                                                              \
    template <bool TRANSPOSED_B = false, uint32_t ID>                                              \
    INLINE void product(float (&sums)[n / 2], uint4 a, uint64_t b, bool adds, Late<ID>)            \
    {                                                                                              \
        asm volatile(TRD_PRODUCT(n, names, adds_, id_)                                             \
                     "{%" #a_ ",%" #a1_ ",%" #a2_ ",%" #a3_ "},%" #b_ ",p,1,1,%" #turn_ ";}"       \
                     : __VA_ARGS__                                                                 \
                     : "l"(b), "r"(int(adds)), "n"(ID), "n"(int(TRANSPOSED_B)),                    \
                       "r"(a.x), "r"(a.y), "r"(a.z), "r"(a.w));                                    \
    }
#define TRD_PRODUCT(n, names, adds_, id_)                                                          \
    "{.reg .pred p; setp.ne.b32 p,%" #adds_ ",0; wgmma.mma_async.sync.aligned.m64n" #n             \
    "k16.f32.TRD_TYPE_%" #id_ ".TRD_TYPE_%" #id_ " {" names "},"

TRD_PRODUCTS(32, TRD_NAMES_10 ",%10,%11,%12,%13,%14,%15", 16, 17, 18, 19, 20, 21, 22, 23, TRD_SUMS_16(0))
TRD_PRODUCTS(64, TRD_NAMES_30 ",%30,%31", 32, 33, 34, 35, 36, 37, 38, 39, TRD_SUMS_32(0))
TRD_PRODUCTS(128, TRD_NAMES_60 ",%60,%61,%62,%63", 64, 65, 66, 67, 68, 69, 70, 71, TRD_SUMS_64(0))
TRD_PRODUCTS(256, TRD_NAMES_120 ",%120,%121,%122,%123,%124,%125,%126,%127",
             128, 129, 130, 131, 132, 133, 134, 135, TRD_SUMS_128(0))
// clang-format on
