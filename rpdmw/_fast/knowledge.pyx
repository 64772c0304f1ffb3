"""All that the decoder knows of one language. It never changes, so threads share it."""

cimport cython

from rpdmw._fast.usage cimport merged


@cython.final
cdef class Knowledge:
    def __cinit__(
        self, Trie trie not None, Trie added not None, Novelty novelty not None,
        Usage common not None, WordPairs pairs not None, Costs costs, uint32_t tricks, bint bold,
    ):
        """`added` has the user's and the model's words, and `common` those of other languages."""
        self.trie, self.usage, self.glyphs = trie, trie.usage, trie.glyphs
        self.added_trie, self.added = added, added.usage
        self.novelty, self.common, self.pairs = novelty, common, pairs
        self.costs, self.tricks, self.bold = costs, tricks, bold

    cdef Use use_of(self, View word) noexcept nogil:
        """What any of the lists says of a word."""
        cdef Use use = merged(self.usage.use_of(word), self.added.use_of(word))
        if not use.roles & (STANDARD | MISSPELT) and self.paired(word) >= 0:
            return Use(max(use.zipf, 0.5), use.roles | STANDARD)
        return use

    cdef int32_t paired(self, View word) noexcept nogil:
        """The word's number among the pairs, or -1."""
        return self.pairs.lexicon.words.find(word)
