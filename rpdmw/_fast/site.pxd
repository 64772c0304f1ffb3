cimport cython
from libc.stdint cimport uint64_t

from rpdmw._fast.text cimport Span, Texts, View


@cython.final
@cython.no_gc
cdef class Site:
    cdef Texts owner
    cdef View whole
    cdef Span span
    cdef uint64_t stream
