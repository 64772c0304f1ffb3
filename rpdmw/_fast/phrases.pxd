cimport cython
from libc.stdint cimport int32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.text cimport Span, View
from rpdmw._fast.wordmap cimport WordMap


@cython.final
cdef class Phrases:
    cdef WordMap openings  # each phrase, and each run of tokens that one begins with
    cdef vector[int32_t] numbers  # of the phrase; -1 for a mere opening

    cdef int32_t match(self, View text, Span* span, string& key) except -2 nogil
    cdef int find_whole(
        self, View text, bint skip_literals, vector[Span]& spans, vector[int32_t]& numbers
    ) except -1 nogil
