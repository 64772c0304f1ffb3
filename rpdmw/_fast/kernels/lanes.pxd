# Vectors, and the instructions on them. This is all that differs between instruction sets.

from libc.stdint cimport uint8_t

cdef extern from * nogil:
    """
    #include <cstdint>
    #include <cstring>
    #if defined(__aarch64__)
    #include <arm_neon.h>
    #else
    #include <immintrin.h>
    #endif

    /* A tile stays in registers only where it is inlined, with its sizes known. */
    #undef CYTHON_INLINE
    #define CYTHON_INLINE inline __attribute__((always_inline))

    namespace lanes {
    /* A tile's sums, ROWS x VECTORS of them, fill the registers that its operands leave. */
    #if defined(__aarch64__)
    enum { LANES = 4, ROWS = 6, VECTORS = 4, RUN = 1, TOP = 255, SHIFT = 128 };
    #elif defined(__AVX512VNNI__)
    enum { LANES = 16, ROWS = 6, VECTORS = 4, RUN = 1, TOP = 255, SHIFT = 0 };
    #else
    enum { LANES = 8, ROWS = 6, VECTORS = 2, RUN = 4, TOP = 127, SHIFT = 0 };
    #endif
    typedef float Floats __attribute__((vector_size(4 * LANES)));
    typedef int32_t Ints __attribute__((vector_size(4 * LANES)));
    typedef uint8_t Bytes __attribute__((vector_size(LANES)));

    inline Floats load(const float* at) { Floats x; memcpy(&x, at, sizeof x); return x; }
    inline void store(float* at, Floats x) { memcpy(at, &x, sizeof x); }
    inline Floats spread(float x) { return x - Floats{}; }
    inline Floats as_floats(Ints x) { return __builtin_convertvector(x, Floats); }
    inline Floats absolute(Floats x) { return (Floats)((Ints)x & INT32_MAX); }
    inline Floats times_power_of_two(Floats x, Ints n) { return (Floats)((Ints)x + n * (1 << 23)); }
    inline Ints zeros() { return Ints{}; }
    inline Ints load_bytes(const void* at) { Ints x; memcpy(&x, at, sizeof x); return x; }
    inline Ints spread_four(const void* at) { int32_t x; memcpy(&x, at, 4); return x + Ints{}; }

    inline Ints numbers() { Ints n; for (int i = 0; i < LANES; i++) n[i] = i; return n; }
    inline Floats signs(int bit) { return as_floats(((numbers() & bit) != 0) | 1); }
    inline Floats partners(Floats x, int bit) {
    #if defined(__clang__)
        Floats y; for (int i = 0; i < LANES; i++) y[i] = x[i ^ bit]; return y;
    #else
        return __builtin_shuffle(x, numbers() ^ bit);
    #endif
    }

    #if defined(__aarch64__)
    inline Floats larger(Floats x, Floats y) { return vmaxq_f32(x, y); }
    inline Floats smaller(Floats x, Floats y) { return vminq_f32(x, y); }
    inline Floats reciprocal(Floats x) { return 1 / x; }
    inline Ints rounded(Floats x) { return vcvtnq_s32_f32(x); }
    inline Ints begin_run(Ints sums) { return sums; }
    inline Ints dot4(Ints run, Ints x, Ints w) {
        return vdotq_s32(run, (int8x16_t)w, (int8x16_t)x);
    }
    inline Ints end_run(Ints, Ints run) { return run; }
    inline Ints dot2(Ints sums, Ints x, Ints y) {
        int16x8_t a = (int16x8_t)x, b = (int16x8_t)y;
        return sums + vpaddq_s32(vmull_s16(vget_low_s16(a), vget_low_s16(b)), vmull_high_s16(a, b));
    }
    inline Bytes narrow(Ints x) { return __builtin_convertvector(x - (int)SHIFT, Bytes); }
    #elif defined(__AVX512VNNI__)
    inline Floats larger(Floats x, Floats y) { return _mm512_max_ps(x, y); }
    inline Floats smaller(Floats x, Floats y) { return _mm512_min_ps(x, y); }
    inline Floats reciprocal(Floats x) { return _mm512_rcp14_ps(x); }
    inline Ints rounded(Floats x) { return (Ints)_mm512_cvtps_epi32(x); }
    inline Ints begin_run(Ints sums) { return sums; }
    /* With the intrinsic, GCC 12 spills the sums on every step. */
    inline Ints dot4(Ints run, Ints x, Ints w) {
        __asm__("vpdpbusd %2, %1, %0" : "+v"(run) : "v"(x), "v"(w));
        return run;
    }
    inline Ints end_run(Ints, Ints run) { return run; }
    inline Ints dot2(Ints sums, Ints x, Ints y) {
        __asm__("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(x), "v"(y));
        return sums;
    }
    inline Bytes narrow(Ints x) { return (Bytes)_mm512_cvtepi32_epi8((__m512i)x); }
    #else
    inline Floats larger(Floats x, Floats y) { return _mm256_max_ps(x, y); }
    inline Floats smaller(Floats x, Floats y) { return _mm256_min_ps(x, y); }
    inline Floats reciprocal(Floats x) { return 1 / x; }
    inline Ints rounded(Floats x) { return (Ints)_mm256_cvtps_epi32(x); }
    /* A run adds in 16 bits. Inputs of 7 bits, and the exporter's weights, cannot overflow them. */
    inline Ints begin_run(Ints) { return Ints{}; }
    inline Ints dot4(Ints run, Ints x, Ints w) {
        __m256i sum = _mm256_add_epi16((__m256i)run, _mm256_maddubs_epi16((__m256i)x, (__m256i)w));
        __asm__("" : "+x"(sum));  /* keeps the additions in order, and so in registers */
        return (Ints)sum;
    }
    inline Ints end_run(Ints sums, Ints run) {
        return sums + (Ints)_mm256_madd_epi16((__m256i)run, _mm256_set1_epi16(1));
    }
    inline Ints dot2(Ints sums, Ints x, Ints y) {
        return sums + (Ints)_mm256_madd_epi16((__m256i)x, (__m256i)y);
    }
    inline Bytes narrow(Ints x) {
        __m128i low = _mm256_castsi256_si128((__m256i)x);
        __m128i words = _mm_packs_epi32(low, _mm256_extracti128_si256((__m256i)x, 1));
        return (Bytes)_mm_cvtsi128_si64(_mm_packus_epi16(words, words));
    }
    #endif
    inline void store_bytes(uint8_t* at, Ints x) { Bytes y = narrow(x); memcpy(at, &y, LANES); }
    inline Floats paired(Floats x, Floats y) {
        return (Floats)((rounded(x) & 0xFFFF) | rounded(y) * 0x10000);
    }
    inline float first(Floats x) { return x[0]; }
    }
    using namespace lanes;
    """
    enum:
        LANES
        ROWS
        VECTORS
        RUN  # how many times `dot4` may add between `begin_run` and `end_run`
        TOP  # the highest level of an input
        SHIFT  # what `store_bytes` takes from each level

    cppclass Floats:
        Floats operator+(Floats)
        Floats operator-(Floats)
        Floats operator*(Floats)
    cppclass Ints:
        pass

    Floats load(const float*)
    void store(float*, Floats)
    Floats spread(float)
    float first(Floats)
    Floats larger(Floats, Floats)
    Floats smaller(Floats, Floats)
    Floats absolute(Floats)
    Floats reciprocal(Floats)
    Floats times_power_of_two(Floats, Ints)
    Floats partners(Floats, int bit)  # each lane takes the one whose number differs in `bit`
    Floats signs(int bit)  # -1 in the lanes whose number has `bit`, and 1 in the others

    Ints zeros()
    Ints rounded(Floats)
    Floats as_floats(Ints)
    Ints load_bytes(const void*)
    void store_bytes(uint8_t*, Ints)
    Ints spread_four(const void*)
    Ints begin_run(Ints sums)
    Ints dot4(Ints run, Ints inputs, Ints weights)
    Ints end_run(Ints sums, Ints run)
    Floats paired(Floats, Floats)  # each lane's bits hold both, rounded to 16 bits
    Ints dot2(Ints sums, Ints pairs, Ints others)

    void prefetch "__builtin_prefetch"(const void*, int write, int locality)


cdef inline float total(Floats x) noexcept nogil:
    cdef int bit = 1
    while bit < LANES:
        x = x + partners(x, bit)
        bit *= 2
    return first(x)


cdef inline float largest(Floats x) noexcept nogil:
    cdef int bit = 1
    while bit < LANES:
        x = larger(x, partners(x, bit))
        bit *= 2
    return first(x)
