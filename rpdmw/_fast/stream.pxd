# Random draws keyed by a secret, some content and a replicate number. SipHash-1-3 binds the
# content to the secret; a SplitMix64 counter makes the draws. No state outlives a variant.

from libc.stdint cimport uint32_t, uint64_t

from rpdmw._fast.bits cimport capitals, mix
from rpdmw._fast.text cimport View


cdef struct Secret:
    uint64_t low
    uint64_t high


cdef inline Secret read_secret(bytes secret) except *:
    if len(secret) != 16:
        raise ValueError("a secret has 16 bytes")
    return Secret(int.from_bytes(secret[:8], "little"), int.from_bytes(secret[8:], "little"))


cdef inline uint64_t rotate(uint64_t x, int by) noexcept nogil:
    return x << by | x >> (64 - by)


cdef inline void sip_round(uint64_t* v) noexcept nogil:
    v[0] += v[1]
    v[2] += v[3]
    v[1] = rotate(v[1], 13) ^ v[0]
    v[3] = rotate(v[3], 16) ^ v[2]
    v[0] = rotate(v[0], 32) + v[3]
    v[2] += v[1]
    v[1] = rotate(v[1], 17) ^ v[2]
    v[3] = rotate(v[3], 21) ^ v[0]
    v[2] = rotate(v[2], 32)


cdef inline void absorb(uint64_t* v, uint64_t block) noexcept nogil:
    v[3] ^= block
    sip_round(v)
    v[0] ^= block


cdef inline uint64_t little_endian(View text, Py_ssize_t start, Py_ssize_t size) noexcept nogil:
    cdef uint64_t block = 0
    cdef Py_ssize_t i
    for i in range(size):
        block |= <uint64_t>text.data[start + i] << 8 * i
    return block


cdef inline uint64_t content_key(Secret secret, View text, bint ignore_case) noexcept nogil:
    cdef uint64_t v[4]
    cdef uint64_t block, fold = ~0ULL if ignore_case else 0
    cdef Py_ssize_t _, at = 0
    v[0] = secret.low ^ 0x736F6D6570736575ULL
    v[1] = secret.high ^ 0x646F72616E646F6DULL
    v[2] = secret.low ^ 0x6C7967656E657261ULL
    v[3] = secret.high ^ 0x7465646279746573ULL
    while at + 8 <= text.size:
        block = little_endian(text, at, 8)
        absorb(v, block | capitals(block) & fold)
        at += 8
    block = little_endian(text, at, text.size - at)
    absorb(v, block | capitals(block) & fold | <uint64_t>text.size << 56)
    v[2] ^= 0xFF
    for _ in range(3):
        sip_round(v)
    return v[0] ^ v[1] ^ v[2] ^ v[3]


cdef inline uint64_t branch(uint64_t key, uint64_t number) noexcept nogil:
    """The start of a key's stream for one replicate, sentence or edit."""
    return mix(key ^ mix(number + 1))


cdef inline uint64_t draw(uint64_t* stream) noexcept nogil:
    stream[0] += 0x9E3779B97F4A7C15ULL
    return mix(stream[0])


cdef inline uint32_t draw_below(uint64_t* stream, uint32_t bound) noexcept nogil:
    return (draw(stream) >> 32) * bound >> 32


cdef inline double draw_fraction(uint64_t* stream) noexcept nogil:
    return (draw(stream) >> 11) * (1.0 / 9007199254740992.0)


cdef inline Py_ssize_t draw_weighted(
    uint64_t* stream, const double* running_totals, Py_ssize_t count
) noexcept nogil:
    cdef double point = draw_fraction(stream) * running_totals[count - 1]
    cdef Py_ssize_t i, chosen = 0
    for i in range(count - 1):
        chosen += running_totals[i] <= point
    return chosen
