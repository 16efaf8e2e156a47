// CUDA's built-in words, for g++. It is put before every module, and includes no system headers, to compile quickly.

#include "grid.h"

#define __device__
#define __forceinline__ inline
#define __noinline__
#define __align__(bytes) __attribute__((aligned(bytes)))
// One block runs at a time.
#define __shared__ static

extern "C" __attribute__((visibility("hidden"))) char __bss_start[], _end[];

#define KERNEL(name, threads, Params)                                                                                  \
    static_assert(0 < (threads) && (threads) <= 1024, "a block has at most 1024 threads");                             \
    void name(const Params& p);                                                                                        \
    extern "C" const stand_in::Kernel stand_in_##name = {                                                              \
        #name, threads, sizeof(Params), [](const void* p) { name(*(const Params*)p); }, __bss_start, _end};            \
    void name(const Params& p)
#define FITTED_KERNEL(name, threads, blocks, Params) KERNEL(name, threads, Params)

using size_t = unsigned long;
extern "C" void* memcpy(void*, const void*, size_t);
extern "C" void* memset(void*, int, size_t);
extern "C" int printf(const char*, ...);

#define VECTORS(name, T)                                                                                               \
    struct alignas(2 * sizeof(T)) name##2 { T x, y; };                                                                 \
    struct alignas(16) name##4 { T x, y, z, w; };                                                                      \
    inline name##2 make_##name##2(T x, T y) { return {x, y}; }                                                         \
    inline name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
VECTORS(int, int)
VECTORS(uint, unsigned)
VECTORS(float, float)
VECTORS(double, double)
VECTORS(longlong, long long)
VECTORS(ulonglong, unsigned long long)
#undef VECTORS

// Blocks and warps.

#define LINE int line = __builtin_LINE()
inline void __syncthreads(LINE) { stand_in::barrier(false, line); }
inline int __syncthreads_count(int vote, LINE) { return stand_in::barrier(vote, line); }
inline int __syncthreads_or(int vote, LINE) { return stand_in::barrier(vote, line) != 0; }
inline int __syncthreads_and(int vote, LINE) { return stand_in::barrier(!vote, line) == 0; }
inline void __syncwarp(unsigned mask = ~0u, LINE) { stand_in::ballot(mask, false, line); }
inline unsigned __ballot_sync(unsigned mask, int vote, LINE) { return stand_in::ballot(mask, vote, line); }
inline int __any_sync(unsigned mask, int vote, LINE) { return stand_in::ballot(mask, vote, line) != 0; }
inline int __all_sync(unsigned mask, int vote, LINE) { return stand_in::ballot(mask, !vote, line) == 0; }
inline void __threadfence() {}
inline void __threadfence_block() {}
inline void __threadfence_system() {}
[[noreturn]] inline void __trap() { stand_in::fail("a trap"); }

namespace stand_in {

template <class T> union Bits {
    Word word;
    T value;
};

template <class T> Word word_of(T value) {
    static_assert(sizeof(T) <= sizeof(Word));
    Bits<T> bits = {0};
    return bits.value = value, bits.word;
}

template <class T> T from_lane(unsigned mask, T value, unsigned lane, int line) {
    return Bits<T>{shuffle(mask, word_of(value), lane, line)}.value;
}

} // namespace stand_in

template <class T> unsigned __match_any_sync(unsigned mask, T value, LINE) {
    return stand_in::match(mask, stand_in::word_of(value), line);
}

// As in PTX, only the low five bits of a lane or a distance count.
template <class T> T __shfl_sync(unsigned mask, T value, unsigned source, unsigned width = 32, LINE) {
    return stand_in::from_lane(mask, value, threadIdx.x % 32 / width * width + source % width, line);
}
template <class T> T __shfl_up_sync(unsigned mask, T value, unsigned by, unsigned width = 32, LINE) {
    unsigned lane = threadIdx.x % 32;
    return stand_in::from_lane(mask, value, lane % width >= by % 32 ? lane - by % 32 : lane, line);
}
template <class T> T __shfl_down_sync(unsigned mask, T value, unsigned by, unsigned width = 32, LINE) {
    unsigned lane = threadIdx.x % 32;
    return stand_in::from_lane(mask, value, lane % width + by % 32 < width ? lane + by % 32 : lane, line);
}
template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned flips, unsigned width = 32, LINE) {
    unsigned lane = threadIdx.x % 32, other = lane ^ flips % 32;
    return stand_in::from_lane(mask, value, other / width <= lane / width ? other : lane, line);
}
#undef LINE

// Memory. No other thread runs during an atomic.

template <class T> T __ldg(const T* from) { return *from; }
template <class T> T __ldcg(const T* from) { return *from; }
template <class T> T __ldcs(const T* from) { return *from; }
template <class T> void __stcg(T* to, T value) { *to = value; }
template <class T> void __stcs(T* to, T value) { *to = value; }

#define ATOMICS(T)                                                                                                     \
    inline T atomicExch(T* at, T x) { T old = *at; return *at = x, old; }                                              \
    inline T atomicAdd(T* at, T x) { return atomicExch(at, *at + x); }                                                 \
    inline T atomicMin(T* at, T x) { return atomicExch(at, x < *at ? x : *at); }                                       \
    inline T atomicMax(T* at, T x) { return atomicExch(at, x > *at ? x : *at); }                                       \
    inline T atomicAnd(T* at, T x) { return atomicExch(at, *at & x); }                                                 \
    inline T atomicOr(T* at, T x) { return atomicExch(at, *at | x); }                                                  \
    inline T atomicCAS(T* at, T expected, T x) { return atomicExch(at, *at == expected ? x : *at); }
ATOMICS(unsigned)
ATOMICS(unsigned long long)
#undef ATOMICS

// Bits and integers.

inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popcll(unsigned long long x) { return __builtin_popcountll(x); }
inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __funnelshift_r(unsigned low, unsigned high, unsigned by) { return ((stand_in::Word)high << 32 | low) >> by % 32; }
inline unsigned __funnelshift_l(unsigned low, unsigned high, unsigned by) { return ((stand_in::Word)high << 32 | low) << by % 32 >> 32; }
inline int __mulhi(int a, int b) { return (long long)a * b >> 32; }
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline long long __mul64hi(long long a, long long b) { return (__int128)a * b >> 64; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return (unsigned __int128)a * b >> 64; }

#define BIT_CASTS(a, A, b, B)                                                                                          \
    inline B __##a##_as_##b(A x) { return __builtin_bit_cast(B, x); }                                                  \
    inline A __##b##_as_##a(B x) { return __builtin_bit_cast(A, x); }
BIT_CASTS(float, float, int, int)
BIT_CASTS(float, float, uint, unsigned)
BIT_CASTS(double, double, longlong, long long)
#undef BIT_CASTS

// Floats: C's functions, each also overloaded for `float`.

#define UNARY(name)                                                                                                    \
    extern "C" double name(double);                                                                                    \
    extern "C" float name##f(float);                                                                                   \
    inline float name(float x) { return name##f(x); }
#define BINARY(name)                                                                                                   \
    extern "C" double name(double, double);                                                                            \
    extern "C" float name##f(float, float);                                                                            \
    inline float name(float x, float y) { return name##f(x, y); }
UNARY(fabs) UNARY(floor) UNARY(ceil) UNARY(trunc) UNARY(round) UNARY(rint) UNARY(nearbyint) UNARY(sqrt) UNARY(cbrt)
UNARY(exp) UNARY(exp2) UNARY(expm1) UNARY(log) UNARY(log2) UNARY(log10) UNARY(log1p) UNARY(erf) UNARY(erfc)
UNARY(sin) UNARY(cos) UNARY(tan) UNARY(asin) UNARY(acos) UNARY(atan) UNARY(sinh) UNARY(cosh) UNARY(tanh)
BINARY(pow) BINARY(fmod) BINARY(fmin) BINARY(fmax) BINARY(atan2) BINARY(hypot) BINARY(copysign)
#undef UNARY
#undef BINARY

extern "C" double ldexp(double, int);
extern "C" double fma(double, double, double);
extern "C" float fmaf(float, float, float);
inline float fma(float a, float b, float c) { return fmaf(a, b, c); }
template <class T> bool isnan(T x) { return __builtin_isnan(x); }
template <class T> bool isinf(T x) { return __builtin_isinf(x); }
template <class T> bool isfinite(T x) { return __builtin_isfinite(x); }
template <class T> bool signbit(T x) { return __builtin_signbit(x); }

// The operations that NVRTC never fuses.
#define ROUNDED(letter, T)                                                                                             \
    inline T __##letter##add_rn(T a, T b) { return a + b; }                                                            \
    inline T __##letter##sub_rn(T a, T b) { return a - b; }                                                            \
    inline T __##letter##mul_rn(T a, T b) { return a * b; }                                                            \
    inline T __##letter##div_rn(T a, T b) { return a / b; }
ROUNDED(f, float)
ROUNDED(d, double)
#undef ROUNDED
