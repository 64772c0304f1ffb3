cimport cython

from rpdmw._fast.edges cimport Edges, State
from rpdmw._fast.glyphs cimport Reading
from rpdmw._fast.guesses cimport Guesses
from rpdmw._fast.knowledge cimport Knowledge
from rpdmw._fast.trie cimport Trie
from rpdmw._fast.window cimport Window


@cython.final
cdef class Walk:
    cdef Knowledge knows
    cdef Window window
    cdef Edges edges
    cdef Guesses guesses
    cdef int steps_left
    cdef bint restores_vowels, has_vowels, respells

    cdef int find(self, int start) except -1 nogil
    cdef int walk(self) except -1 nogil
    cdef int step(self, State state, Trie trie) except -1 nogil
    cdef int read_as(self, State state, Trie trie, const Reading* reading) except -1 nogil
    cdef int skip_repeats(self, State state, Trie trie) except -1 nogil
    cdef int skip_separators(self, State state, Trie trie) except -1 nogil
    cdef int supply(self, State state, Trie trie, bint masked) except -1 nogil
