cimport cython
from libc.stdint cimport uint8_t, uint16_t, uint32_t
from libcpp.vector cimport vector


cpdef enum Trick:
    LOOKALIKE = 1  # a letter of another script
    ACCENT = 2
    STAND_IN = 4  # a digit or a symbol for a letter
    MASK = 8  # a symbol for any letter
    SEPARATOR = 16
    SPACED = 32
    JOIN = 64  # undoes a space inside a word
    SPLIT = 128  # puts in a missing space
    DOUBLED = 256
    STRETCH = 512
    SLIP = 1024
    VOWELS = 2048  # several left out
    REVERSED = 4096
    CASE = 8192
    APOSTROPHE = 16384
    RESPELT = 32768  # letters for others that look or sound alike


cpdef enum Trait:
    LETTER = 1
    DIGIT = 2
    GAP = 4
    UPPER = 8
    ACCENTED = 16  # of the language's script, but not of its alphabet
    ALIEN = 32  # of another script
    MARKUP = 64
    MASKING = 128
    BARRIER = 256  # no word reaches across it
    # These tell which layers may lie over a text.
    INVISIBLE = 512
    EMOJI = 1024
    GARBLED = 2048  # may start mojibake
    ESCAPE = 4096
    STYLED = 1 << 17
    MARK = 1 << 18
    REGIONAL = 1 << 19
    TURNED = 1 << 20
    RARE = 1 << 21
    TAG = 1 << 22  # counts only after a letter
    # The rest tell of the chunk that a character stands in.
    SETTLED = 8192  # it is made of known words
    DOTTED = 16384  # it is a domain or a dotted name
    HASHTAG = 32768
    HANDLE = 65536  # or a key in JSON


cdef enum:
    MOST_READINGS = 6


cdef struct Reading:
    uint32_t letters[3]  # as the word lists have them
    uint32_t follows[2]  # the further characters that it takes up, or 0
    uint32_t base  # the first letter without accents
    int size
    uint32_t trick
    float cost
    bint upper


cdef struct Character:
    uint32_t traits
    uint32_t bases  # a bit for each reading's base
    uint8_t sound  # the nearest ASCII letter
    float rarity  # what it costs, as itself, inside a word
    int count
    Reading readings[MOST_READINGS]  # itself first


@cython.final
cdef class Glyphs:
    cdef object describe
    cdef dict known
    cdef vector[uint16_t] numbers
    cdef vector[Character] characters

    cdef int learn(self, uint32_t code) except -1 with gil

    cdef inline const Character* of(self, uint32_t code) except NULL nogil:
        if not self.numbers[code]:
            self.learn(code)
        return &self.characters[self.numbers[code] - 1]
