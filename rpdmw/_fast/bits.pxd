from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    """The SplitMix64 finaliser: every input bit reaches every output bit."""
    x = (x ^ x >> 30) * 0xBF58476D1CE4E5B9ULL
    x = (x ^ x >> 27) * 0x94D049BB133111EBULL
    return x ^ x >> 31


cdef inline uint64_t load8(const uint8_t* data) noexcept nogil:
    cdef uint64_t value
    memcpy(&value, data, 8)
    return value


cdef inline uint64_t load_short(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    """Up to 8 bytes, without reading past them. With `size`, the value identifies them."""
    cdef uint32_t low, high
    if size >= 4:
        memcpy(&low, data, 4)
        memcpy(&high, data + size - 4, 4)
        return <uint64_t>high << 32 | low
    if size == 0:
        return 0
    return data[0] | data[size >> 1] << 8 | data[size - 1] << 16


cdef inline uint64_t capitals(uint64_t block) noexcept nogil:
    """0x20 in each byte that holds an ASCII capital, so that OR-ing it in lowers the case."""
    cdef uint64_t low = block & 0x7F7F7F7F7F7F7F7FULL
    cdef uint64_t from_a = low + 0x3F3F3F3F3F3F3F3FULL, past_z = low + 0x2525252525252525ULL
    return (from_a & ~past_z & ~block & 0x8080808080808080ULL) >> 2
