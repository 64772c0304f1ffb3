cimport cython
from libc.stdint cimport uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.text cimport Span, View

cdef enum:
    LONGEST_WORD = 60


cdef enum Verdict:
    CLEAN
    PIECE  # as written it is fine, but it may be part of a word
    SUSPECT
    ADDRESS


cdef struct Chunk:
    Span whole
    Span core  # without the punctuation around it
    Verdict verdict
    uint32_t traits


@cython.final
cdef class Chunks:
    cdef Knowledge knows
    cdef View text
    cdef vector[Chunk] chunks
    cdef string key

    cdef int scan(self, View text) except -1 nogil
    cdef int judge(self, Chunk* chunk) except -1 nogil
    cdef int address_kind(self, View core) except -1 nogil
    cdef int judge_parts(self, Chunk* chunk) except -1 nogil
    cdef int judge_word(self, View word) except -1 nogil
    cdef int spell(self, View word) except -1 nogil
    cdef bint joins(self, size_t first, size_t last) except -1 nogil
    cdef Py_ssize_t letters_in(self, size_t at) noexcept nogil
    cdef bint is_worth_reading(self, size_t at) except -1 nogil
    cdef bint ends_sentence(self, size_t at) noexcept nogil
