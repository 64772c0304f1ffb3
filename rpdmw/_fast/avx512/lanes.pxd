# Vectors of 16 numbers, and the instructions on them.

cdef extern from "<immintrin.h>" nogil:
    """
    /* With the intrinsic, GCC 12 spills the accumulators on every step. */
    static inline __m512i rpdmw_dot4(__m512i sums, __m512i unsigned_bytes, __m512i bytes) {
        __asm__("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(unsigned_bytes), "v"(bytes));
        return sums;
    }
    """
    ctypedef struct Floats "__m512":
        pass
    ctypedef struct Ints "__m512i":
        pass

    Floats load "_mm512_loadu_ps"(const float*)
    void store "_mm512_storeu_ps"(float*, Floats)
    Floats spread "_mm512_set1_ps"(float)
    Floats add "_mm512_add_ps"(Floats, Floats)
    Floats subtract "_mm512_sub_ps"(Floats, Floats)
    Floats multiply "_mm512_mul_ps"(Floats, Floats)
    Floats divide "_mm512_div_ps"(Floats, Floats)
    Floats multiply_add "_mm512_fmadd_ps"(Floats, Floats, Floats)
    Floats larger "_mm512_max_ps"(Floats, Floats)
    Floats smaller "_mm512_min_ps"(Floats, Floats)
    Floats absolute "_mm512_abs_ps"(Floats)
    Floats reciprocal "_mm512_rcp14_ps"(Floats)
    Floats times_power_of_two "_mm512_scalef_ps"(Floats, Floats)
    float total "_mm512_reduce_add_ps"(Floats)
    float largest "_mm512_reduce_max_ps"(Floats)
    float smallest "_mm512_reduce_min_ps"(Floats)

    Ints load_ints "_mm512_loadu_si512"(const void*)
    void store_ints "_mm512_storeu_si512"(void*, Ints)
    Ints spread_int "_mm512_set1_epi32"(int)
    Ints rounded "_mm512_cvtps_epi32"(Floats)
    Floats as_floats "_mm512_cvtepi32_ps"(Ints)
    Ints dot4 "rpdmw_dot4"(Ints sums, Ints unsigned_bytes, Ints signed_bytes)
    void store_bytes "_mm512_mask_cvtusepi32_storeu_epi8"(void*, unsigned short mask, Ints)

    void prefetch "__builtin_prefetch"(const void*, int write, int locality)

cdef enum:
    LANES = 16
    EVERY_LANE = 0xFFFF
