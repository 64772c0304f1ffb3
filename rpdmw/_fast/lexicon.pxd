cimport cython
from libc.stdint cimport int32_t, uint8_t
from libcpp.vector cimport vector

from rpdmw._fast.text cimport View
from rpdmw._fast.wordmap cimport WordMap


cpdef enum Role:
    STANDARD = 1  # a dictionary has it; other words were only seen in use
    NAME = 2
    MISSPELT = 4
    RUDE = 8
    SLUR = 16
    MODELLED = 32  # the model knows it
    GIVEN = 64  # by the user


cdef struct Use:
    float zipf
    uint8_t roles


cdef int32_t find_lowered(WordMap words, View word) except -2 nogil


@cython.final
cdef class Lexicon:
    cdef WordMap words, commonest  # the second is small enough to stay in the processor's cache
    cdef vector[Use] uses
    cdef vector[int32_t] alphabetical

    cdef int add(self, View word, Use use) except -1 nogil
    cdef int put_in_order(self) except -1
    cdef float zipf_of(self, View word) except -2 nogil

    cdef inline Use use_of(self, View word) noexcept nogil:
        cdef int32_t number = -1 if self.uses.empty() else self.commonest.find(word)
        if number < 0 and self.words.count() > self.commonest.count():
            number = self.words.find(word)
        return self.uses[number] if number >= 0 else Use(0, 0)


@cython.final
cdef class WordPairs:
    cdef Lexicon lexicon
    cdef WordMap pairs
    cdef vector[float] zipfs
    cdef vector[uint8_t] paired
    cdef float rarest

    cdef float affinity(self, int32_t first, int32_t second) noexcept nogil
