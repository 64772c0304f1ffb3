from libcpp.vector cimport vector

from rpdmw._fast.text cimport Span, View

cdef Py_ssize_t tag_size(View text, Py_ssize_t at) noexcept nogil
cdef bint next_chunk(View text, Span* chunk, bint skip_literals) noexcept nogil
cdef int find_words(View text, vector[Span]& words, bint skip_literals) except -1 nogil
