cimport cython
from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from rpdmw._fast.edits cimport WordSwap
from rpdmw._fast.spelling cimport Candidate, Speller
from rpdmw._fast.text cimport Span, View
from rpdmw._fast.usage cimport Usage
from rpdmw._fast.wordmap cimport WordMap


cdef struct Source:
    int32_t number  # in the lexicon; -1 for an unknown word
    float odds


cdef struct Channel:
    float synonym
    float typo
    float trusted_zipf
    float model_word_zipf
    float outside_model
    float unknown_zipf
    float attested_word
    float attested_slang
    float alarming
    float alarming_in_a_word


@cython.final
cdef class SourceMemo:
    cdef WordMap words
    cdef vector[size_t] starts
    cdef vector[Source] sources
    cdef vector[Candidate] candidates


@cython.final
cdef class Sources:
    cdef Speller speller
    cdef Usage usage
    cdef WordSwap synonyms
    cdef Channel channel
    cdef vector[uint8_t] roles

    cdef float frequency(self, int32_t number) noexcept nogil
    cdef float attested(self, View word) noexcept nogil
    cdef int find(self, View word, int32_t number, SourceMemo memo, Span* found) except -1 nogil
    cdef int add_synonyms(self, View word, float least, SourceMemo memo) except -1 nogil
    cdef int add_typos(self, View word, int32_t own, float least, SourceMemo memo) except -1 nogil
