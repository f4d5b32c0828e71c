// As much of Metal's language and standard library as the kernels use, in C++ over clang's vectors.
// It is the core of running.hpp and of strict.hpp. It includes no header, so it compiles quickly.

namespace metal
{
typedef unsigned char uchar;
typedef unsigned short ushort;
typedef unsigned int uint;
typedef unsigned long ulong;

#define INLINE inline __attribute__((always_inline))

template <class T, int N> struct vector_of {
    typedef T type __attribute__((ext_vector_type(N)));
};
template <class T, int N> using vec = typename vector_of<T, N>::type;
template <class T, int COLUMNS, int ROWS> struct matrix;

// A scalar counts as a vector of one.
template <class T> struct parts_of {
    typedef T type;
    enum { count = 1 };
};
template <class T, int N> struct parts_of<T __attribute__((ext_vector_type(N)))> {
    typedef T type;
    enum { count = N };
};

template <class V> INLINE auto part(V value, int i)
{
    if constexpr (parts_of<V>::count == 1)
        return value;
    else
        return typename parts_of<V>::type(value[i]);
}

// Clang's vectors have no constructors, so the macros at the end call this.
template <class V, class... Pieces> INLINE V join(Pieces... pieces)
{
    constexpr int given = (parts_of<Pieces>::count + ...);
    static_assert(given == 1 || given == parts_of<V>::count);
    typedef typename parts_of<V>::type T;
    if constexpr (given == 1) {
        return (V)T(pieces...);
    } else if constexpr (sizeof...(pieces) == 1) {
        return __builtin_convertvector((pieces, ...), V);
    } else if constexpr (sizeof...(pieces) == given) {
        return V{T(pieces)...};
    } else {
        V joined;
        int at = 0;
        auto add = [&](auto piece) {
            for (int i = 0; i < parts_of<decltype(piece)>::count; i++)
                joined[at++] = T(part(piece, i));
        };
        (add(pieces), ...);
        return joined;
    }
}

typedef vec<float, 2> float2;
typedef vec<float, 4> float4;
typedef vec<int, 4> int4;
typedef vec<uint, 2> uint2;
typedef vec<uint, 3> uint3;
typedef vec<uint, 4> uint4;
typedef vec<ulong, 4> ulong4;
typedef vec<int, 2> bool2; // what comparing gives, where true is -1
typedef vec<int, 4> bool4;

struct half2 {
    ushort x, y;
    explicit half2(float2 pair) : x(trd_to_f16(pair.x)), y(trd_to_f16(pair.y))
    {
    }
};

template <> INLINE float2 join<float2>(half2 pair)
{
    return float2{trd_from_f16(pair.x), trd_from_f16(pair.y)};
}

template <class To, class From> INLINE To as_type(From value)
{
    return __builtin_bit_cast(To, value);
}

// Defines a function of scalars and of vectors, whose arguments must all have one type.
#define EACH(name, parameters, scalar, ...)                                                        \
    template <class T> INLINE T name parameters                                                    \
    {                                                                                              \
        if constexpr (parts_of<T>::count == 1) {                                                   \
            return scalar;                                                                         \
        } else {                                                                                   \
            T each;                                                                                \
            _Pragma("unroll") for (int i = 0; i < parts_of<T>::count; i++) each[i] =               \
                name(__VA_ARGS__);                                                                 \
            return each;                                                                           \
        }                                                                                          \
    }
#define UNARY(name, scalar) EACH (name, (T a), scalar, part(a, i))
#define BINARY(name, scalar) EACH (name, (T a, T b), scalar, part(a, i), part(b, i))

UNARY(abs, T(0.5) ? T(__builtin_fabsf(a)) : a < 0 ? -a : a)
UNARY(sign, a > 0 ? 1 : a < 0 ? -1 : a == 0 ? a : 0)
UNARY(rint, __builtin_rintf(a))
UNARY(fract, __builtin_fminf(a - __builtin_floorf(a), 0x1.fffffep-1F))
UNARY(exp, __builtin_expf(a))
UNARY(exp2, __builtin_exp2f(a))
UNARY(log, __builtin_logf(a))
UNARY(log2, __builtin_log2f(a))
UNARY(sqrt, __builtin_sqrtf(a))
UNARY(rsqrt, 1 / __builtin_sqrtf(a))
UNARY(clz, a ? __builtin_clz(a) : 32)
UNARY(ctz, a ? __builtin_ctz(a) : 32)
BINARY(min, b < a || a != a ? b : a) // a number wins over NaN
BINARY(max, b > a || a != a ? b : a)
EACH (fma, (T a, T b, T c), __builtin_fmaf(a, b, c), part(a, i), part(b, i), part(c, i))

    template <class T> INLINE T clamp(T value, T least, T most)
    {
        return min(max(value, least), most);
    }

template <class T, class Which> INLINE T select(T no, T yes, Which which)
{
    static_assert(int(parts_of<T>::count) == parts_of<Which>::count);
    return which ? yes : no;
}

template <class T> INLINE auto isnan(T value)
{
    return value != value;
}

template <class T> INLINE auto isinf(T value)
{
    return abs(value) == __builtin_inff();
}

INLINE bool any(bool4 which)
{
    return which.x | which.y | which.z | which.w;
}

INLINE float dot(float4 a, float4 b)
{
    return a.x * b.x + a.y * b.y + a.z * b.z + a.w * b.w;
}

struct float4x4 {
    float4 columns[4];
    float4x4() = default;
    float4x4(float4 a, float4 b, float4 c, float4 d) : columns{a, b, c, d}
    {
    }
    float4 &operator[](int i)
    {
        return columns[i];
    }
    const float4 &operator[](int i) const
    {
        return columns[i];
    }
};

INLINE float4x4 transpose(const float4x4 &m)
{
    auto row = [&](int i) { return float4{m[0][i], m[1][i], m[2][i], m[3][i]}; };
    return {row(0), row(1), row(2), row(3)};
}

INLINE float4 operator*(const float4x4 &m, float4 v)
{
    return m[0] * v.x + m[1] * v.y + m[2] * v.z + m[3] * v.w;
}

INLINE float4 operator*(float4 v, const float4x4 &m)
{
    return transpose(m) * v;
}

// Metal has these on 32 bits only.
enum memory_order { memory_order_relaxed };
#define ATOMICS(X) X(add, a + b) X(or, a | b) X(min, min(a, b)) X(max, max(a, b))

template <class T> INLINE T simd_shuffle_xor(T value, ushort mask)
{
    static_assert(sizeof(typename parts_of<T>::type) <= 4, "Metal shuffles no 64-bit numbers");
    lane_bits bits = {};
    __builtin_memcpy(&bits, &value, sizeof value);
    bits = shuffle_xor(bits, mask);
    __builtin_memcpy(&value, &bits, sizeof value);
    return value;
}

// Here every barrier orders all memory.
enum mem_flags { mem_device = 1, mem_threadgroup = 2, mem_texture = 4 };
#define BARRIER(wait, flags)                                                                       \
    ({                                                                                             \
        static_assert((flags)&mem_threadgroup);                                                    \
        wait(__LINE__);                                                                            \
    })
#define threadgroup_barrier(flags) BARRIER(wait_for_group, flags)
#define simdgroup_barrier(flags) BARRIER(wait_for_simd_group, flags)
} // namespace metal

#define float2(...) join<float2>(__VA_ARGS__)
#define float4(...) join<float4>(__VA_ARGS__)
#define int4(...) join<int4>(__VA_ARGS__)
#define uint2(...) join<uint2>(__VA_ARGS__)
#define uint3(...) join<uint3>(__VA_ARGS__)
#define uint4(...) join<uint4>(__VA_ARGS__)
#define ulong4(...) join<ulong4>(__VA_ARGS__)
#define bool4(...) (join<bool4>(__VA_ARGS__) != 0)

#pragma GCC poison double
