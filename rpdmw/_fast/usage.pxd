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


cdef inline Use merged(Use listed, Use added) noexcept nogil:
    """A word that the user or the model knows is no misspelling, and the user's is no name."""
    if added.roles:
        listed.roles &= ~(MISSPELT | NAME * (added.roles & GIVEN != 0))
    return Use(max(listed.zipf, added.zipf), listed.roles | added.roles)


@cython.final
cdef class Usage:
    cdef WordMap words, commonest  # the second is small enough to stay in the processor's cache
    cdef vector[Use] uses
    cdef vector[int32_t] alphabetical

    cdef int put_in_order(self) except -1

    cdef inline Use use_of(self, View word) noexcept nogil:
        cdef int32_t number = self.commonest.find(word)
        if number < 0 and self.words.count() > self.commonest.count():
            number = self.words.find(word)
        return self.uses[number] if number >= 0 else Use(0, 0)
