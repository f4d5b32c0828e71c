// For running a kernel on the CPU: one address space, and what adapt.py puts in place of the
// constants and arrays. Every index is checked.
#include "core/half.h"
#include "stand_in/kernel.h"

#include "language/library.hpp"

#define thread
#define threadgroup
#define device
#define constant const

namespace metal
{
struct atomic_uint {
    uint value;
};

// One fiber runs at a time.
#define ATOMIC(name, result)                                                                       \
    INLINE uint atomic_fetch_##name##_explicit(atomic_uint *at, uint b, memory_order)              \
    {                                                                                              \
        uint a = *(uint *)at;                                                                      \
        *(uint *)at = result;                                                                      \
        return a;                                                                                  \
    }
ATOMICS(ATOMIC)
} // namespace metal

inline uint32_t constant_or(const constant_set &set, int id, uint32_t otherwise)
{
    return set.given >> id & 1 ? set.values[id] : otherwise;
}

inline size_t checked(size_t index, size_t count)
{
    if (index >= count)
        fault("an index is past the end of its array");
    return index;
}

template <class T, size_t COUNT> struct spvUnsafeArray {
    T elements[COUNT];
    T &operator[](size_t i)
    {
        return elements[checked(i, COUNT)];
    }
    const T &operator[](size_t i) const
    {
        return elements[checked(i, COUNT)];
    }
};

// An array of a thread's own, whose size is a constant of the pipeline.
template <class T, auto &COUNT> struct sized_array : spvUnsafeArray<T, 32> {
    T &operator[](size_t i)
    {
        return spvUnsafeArray<T, 32>::operator[](checked(i, COUNT));
    }
};

template <class T> struct shared_array {
    T *elements;
    size_t count;
    T &operator[](size_t i)
    {
        return elements[checked(i, count)];
    }
    // Returns the bytes of threadgroup memory in use with it. Metal aligns each variable to 16.
    size_t place(size_t used, size_t wanted)
    {
        elements = (T *)(shared_memory + used);
        count = wanted;
        return used + (count * sizeof(T) + 15) / 16 * 16;
    }
};
