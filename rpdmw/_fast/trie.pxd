cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t
from libcpp.vector cimport vector

from rpdmw._fast.glyphs cimport Glyphs
from rpdmw._fast.spelling cimport Speller
from rpdmw._fast.usage cimport Usage

cdef enum:
    LONGEST_WORD = 40
    ZIPF_STEPS = 25


cdef struct Node:
    uint32_t letter
    uint32_t base
    uint32_t bases  # a bit for each child's base, to rule out a letter unread
    uint32_t first  # of its children, whose commonest come first
    int32_t word
    uint8_t count
    uint8_t has_twin  # a later sibling may have the same base
    uint8_t best  # the highest Zipf frequency at or under it, in steps
    uint8_t sound


@cython.final
cdef class Trie:
    cdef Usage usage
    cdef Glyphs glyphs
    cdef vector[Node] nodes
    cdef Speller speller, far_speller  # for one slip, and of the common words for two

    cdef Speller speller_of(self, vector[int32_t]& words, float least_zipf, int slips)
    cdef int grow(
        self, size_t parent, const int32_t* words, size_t count, Py_ssize_t depth
    ) except -1 nogil


cdef inline float best_of(const Node* node) noexcept nogil:
    return node.best * (<float>1 / ZIPF_STEPS)


cdef inline const Node* child_of(Trie trie, const Node* node, uint32_t letter) noexcept nogil:
    cdef uint32_t i
    for i in range(node.first, node.first + node.count):
        if trie.nodes[i].letter == letter:
            return &trie.nodes[i]
    return NULL
