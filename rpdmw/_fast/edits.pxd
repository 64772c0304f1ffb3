cimport cython
from libc.stdint cimport int32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.text cimport Texts, View
from rpdmw._fast.wordmap cimport WordMap


@cython.final
cdef class Memo:
    cdef WordMap words
    cdef vector[int32_t] answers


cdef class Edit:
    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil


cdef class Table(Edit):
    cdef Texts source
    cdef WordMap keys
    cdef vector[size_t] starts
    cdef vector[View] replacements
    cdef vector[double] running_totals
    cdef Py_ssize_t longest_key

    cdef int read(self, str lines, bint ignore_case) except -1
    cdef View pick(self, size_t number, uint64_t* stream) noexcept nogil


cdef class WordSwap(Table):
    pass


cdef int append_like(string& out, View replacement, View original) except -1 nogil
