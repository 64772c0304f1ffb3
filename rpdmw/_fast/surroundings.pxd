cimport cython
from libcpp.vector cimport vector

from rpdmw._fast.chunks cimport Chunks


cdef struct Evidence:
    float foreign  # powers of ten for another language; under 0 for this one
    float jargon  # how many words look like code or slang


@cython.final
cdef class Surroundings:
    cdef Chunks chunks
    cdef vector[Evidence] weighed

    cdef Evidence* weigh(self, size_t at) except NULL nogil
    cdef int around(self, size_t first, size_t last, Evidence* total) except -1 nogil
    cdef bint is_careful(self, size_t at) except -1 nogil
