from libcpp.utility cimport pair
from libcpp.vector cimport vector

from rpdmw._fast.text cimport Span, View

ctypedef vector[pair[Py_ssize_t, Py_ssize_t]] CharacterSpans

cdef Py_ssize_t tag_size(View text, Py_ssize_t at) noexcept nogil
cdef bint next_chunk(View text, Span* chunk, bint skip_literals) noexcept nogil
cdef int find_words(View text, vector[Span]& words, bint skip_literals) except -1 nogil
cdef void remove_protected(View text, vector[Span]& words, CharacterSpans& spans) noexcept nogil
