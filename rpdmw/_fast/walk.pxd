cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.glyphs cimport Reading
from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.text cimport Span, View
from rpdmw._fast.trie cimport Node
from rpdmw._fast.usage cimport Use
from rpdmw._fast.window cimport Window

cdef enum:
    MOST_LETTERS = 48


# One way to read some glyphs as a word.
cdef struct Edge:
    int start
    int end
    Span text  # in Walk.texts
    float odds
    uint32_t tricks
    const uint8_t* word  # in its list
    int32_t paired
    int stand_ins
    bint soft  # an honest word of another language could look the same


# How far a word has been read.
cdef struct State:
    const Node* node
    int at
    float cost
    uint32_t tricks
    uint32_t skipped  # the traits of the separators
    uint32_t mark  # the first separator
    uint8_t size  # letters written
    uint8_t own  # glyphs read as letters that they look like
    uint8_t slips
    uint8_t pieces
    uint8_t longest  # the last piece aside
    uint8_t piece
    bint rough  # a wrong or a needless letter was assumed
    bint soft


@cython.final
cdef class Walk:
    cdef Knowledge knows
    cdef Window window
    cdef vector[Edge] edges
    cdef string texts, key
    cdef float heat, floor
    cdef int start, most_slips, steps_left
    cdef size_t first_edge
    cdef const Node* nodes
    cdef bint in_added
    cdef uint32_t letters[MOST_LETTERS + 4]

    cdef int find(self, int start) except -1 nogil
    cdef int step(self, State state) except -1 nogil
    cdef int read_as(self, State state, const Reading* reading) except -1 nogil
    cdef int skip_repeats(self, State state) except -1 nogil
    cdef int skip_separators(self, State state) except -1 nogil
    cdef int guess(self, State state, int taken, uint32_t trick) except -1 nogil
    cdef int slip(self, State state) except -1 nogil
    cdef bint fits(self, const Node* node, int at) noexcept nogil
    cdef int read_unlisted(self) except -1 nogil
    cdef int read_backwards(self) except -1 nogil
    cdef int read_as_space(self) except -1 nogil
    cdef int offer(self, State state, View word, Use use) except -1 nogil
    cdef bint price_pieces(self, State* state, Use use) noexcept nogil
    cdef bint price_spelling(self, State* state, Use use) noexcept nogil
    cdef int write(self, State state, Use use) except -1 nogil
