cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.glyphs cimport APOSTROPHE, REVERSED, SLIP, VOWELS
from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.text cimport Span, View, to_upper
from rpdmw._fast.trie cimport Node
from rpdmw._fast.usage cimport Use
from rpdmw._fast.window cimport Window

cdef enum:
    MOST_LETTERS = 48
    SUPPLIED = 1 << 30  # marks a letter that was not written as such
    CROWDED = 1 << 30  # marks a separator of several kinds of glyph, or of digits
    UNEVEN = 1 << 29  # marks separators that differ
    GUESSES = SLIP | VOWELS | APOSTROPHE | REVERSED


# How far a word has been read.
cdef struct State:
    const Node* node
    int at
    float cost
    uint32_t tricks
    uint32_t skipped  # the traits of the separators
    uint32_t mark  # the last separator
    uint8_t size  # letters written
    uint8_t own  # glyphs read as letters that they look like
    uint8_t slips
    uint8_t pieces  # between separators
    uint8_t piece  # letters in the last one
    uint8_t longest  # of the others
    uint8_t rough  # a wrong or a needless letter was assumed
    uint8_t soft


# One way to read some glyphs as a word.
cdef struct Edge:
    int start
    int end
    Span text  # in Edges.texts
    float odds
    uint32_t tricks
    const uint8_t* word  # in its list
    int32_t paired
    int heat  # how surely it shows that the writer disguises words
    bint soft  # an honest word of another language could look the same


@cython.final
cdef class Edges:
    cdef Knowledge knows
    cdef Window window
    cdef vector[Edge] edges
    cdef string texts
    cdef uint32_t letters[2 * MOST_LETTERS]
    cdef float heat, floor
    cdef int start
    cdef size_t first
    cdef bint found_whole

    cdef void begin(self, int start) noexcept nogil
    cdef int offer(self, State state, View word, Use use) except -1 nogil
    cdef int offer_space(self) except -1 nogil
    cdef bint price_span(self, State* state, Use use) noexcept nogil
    cdef bint price_separators(self, State* state, Use use) noexcept nogil
    cdef bint price_signs(self, State* state, Use use) noexcept nogil
    cdef bint price_spelling(self, State* state, Use use) noexcept nogil
    cdef bint price_rudeness(self, State* state, Use use) noexcept nogil
    cdef int write(self, State* state, Use use) except -1 nogil


cdef inline State state_at(const Node* node, int at) noexcept nogil:
    return State(node, at, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0)


cdef inline uint32_t supplied(uint32_t letter, bint upper) noexcept nogil:
    return SUPPLIED | (<uint32_t>to_upper(letter) if upper else letter)
