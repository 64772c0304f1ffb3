cimport cython
from libc.stdint cimport uint16_t, uint32_t
from libcpp.vector cimport vector

from rpdmw._fast.glyphs cimport Glyphs
from rpdmw._fast.text cimport View
from rpdmw._fast.usage cimport Usage


@cython.final
cdef class Novelty:
    cdef Usage usage
    cdef Glyphs glyphs
    cdef float unlisted, rarest, compounds
    cdef float compounding  # how readily the language makes them
    cdef vector[uint32_t] grams, heads
    cdef vector[uint16_t] tails
    cdef uint32_t endings[256]

    cdef float by_letters(self, View word, bint learning) except 1 nogil
    cdef bint is_compound(self, View word, Py_ssize_t cut) noexcept nogil
    cdef float by_parts(self, View word) noexcept nogil
    cdef float zipf_of(self, View word) except 100 nogil
