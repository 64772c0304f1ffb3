cimport cython
from libc.stdint cimport int32_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.chunks cimport Chunk
from rpdmw._fast.glyphs cimport Character
from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.text cimport Span, View

cdef enum:
    MOST_GLYPHS = 4096


cdef enum Shape:
    WORD = 1
    TRUSTED = 2
    SOLID = 4  # trusted, and too common to be a piece of another word
    TITLE = 8
    CAPITALS = 16
    MIXED_CASE = 32
    LISTED = 64
    WRONG = 128  # a known misspelling
    CAMEL = 256  # its mixed case is a brand's or a plural's: FedEx, CPUs
    MIXED_SCRIPT = 512
    STANDARD_WORD = 1024  # a dictionary has it, though too rare to trust


cdef struct Glyph:
    const Character* kind
    uint32_t code
    uint32_t traits
    Py_ssize_t start  # in bytes
    size_t chunk
    int unit


# A word, a number, a mark or a gap, as it is written.
cdef struct Unit:
    int start
    int end
    uint32_t shape
    float odds
    float stray_odds  # beside letters that were joined
    float rest_odds  # of it and what is tied to it, up to `rest_end`
    int rest_end
    bint is_plain  # it is only letters of the language
    int run_end  # of the single letters that it is one of


@cython.final
cdef class Window:
    cdef Knowledge knows
    cdef vector[Glyph] glyphs
    cdef vector[Unit] units
    cdef string key
    cdef int size

    cdef int add_gap(self, View text, Span gap, size_t chunk) except -1 nogil
    cdef Py_ssize_t add(self, View text, Py_ssize_t at, Chunk chunk, size_t number) except -1 nogil
    cdef int close(self, Py_ssize_t end) except -1 nogil
    cdef int word_end(self, int start) except -1 nogil
    cdef View spell(self, int start, int end) noexcept nogil
    cdef int weigh_word(self, Unit* unit) except -1 nogil
    cdef float weigh_code(self, int start, int end) except 100 nogil
    cdef void find_runs(self) noexcept nogil

    cdef inline Unit* unit_at(self, int glyph) noexcept nogil:
        return &self.units[self.glyphs[glyph].unit]
