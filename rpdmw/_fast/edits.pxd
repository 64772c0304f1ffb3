cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.text cimport View
from rpdmw._fast.wordmap cimport WordMap


@cython.final
cdef class Memo:
    cdef WordMap words
    cdef vector[int32_t] answers


cdef class Edit:
    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil


cdef int append_like(string& out, View replacement, View original) except -1 nogil
