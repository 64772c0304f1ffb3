cimport cython
from libc.stdint cimport int32_t, uint32_t

from rpdmw._fast.glyphs cimport Glyphs
from rpdmw._fast.novelty cimport Novelty
from rpdmw._fast.pairs cimport WordPairs
from rpdmw._fast.text cimport View
from rpdmw._fast.trie cimport Trie
from rpdmw._fast.usage cimport GIVEN, MISSPELT, MODELLED, STANDARD, Usage, Use


# Odds in powers of ten. rpdmw/perturb/repairs/costs.py explains and sets each.
cdef struct Costs:
    float prior
    float again
    float accent
    float mask
    float spelt
    float separator
    float join
    float split
    float compound
    float doubled
    float stretch
    float shortened
    float second_slip
    float vowel
    float reversed
    float name
    float unlisted
    float rough
    float doubtful
    float listed
    float informal
    float attested
    float rare
    float rude
    float modelled
    float context
    float foreign
    float jargon
    float slack
    float least


@cython.final
cdef class Knowledge:
    cdef Usage usage, added, common
    cdef Trie trie, added_trie
    cdef Novelty novelty
    cdef Glyphs glyphs
    cdef WordPairs pairs
    cdef Costs costs
    cdef uint32_t tricks
    cdef bint bold

    cdef Use use_of(self, View word) noexcept nogil
    cdef int32_t paired(self, View word) noexcept nogil

    cdef inline bint trusts(self, Use use) noexcept nogil:
        """Whether a word is taken as written, whatever it resembles."""
        if use.roles & STANDARD:
            return not self.bold or use.zipf >= 2.4 or use.roles & (MODELLED | GIVEN)
        return use.zipf >= (3.5 if self.bold else 2.0) and not use.roles & MISSPELT


cdef inline bint may_be_piece(Use use, Py_ssize_t size) noexcept nogil:
    """Whether a word is so rare for its length that it may be part of another."""
    return use.zipf < (6.5 if size == 1 else 5.3 if size == 2 else 4.2 if size == 3 else 3.0)
