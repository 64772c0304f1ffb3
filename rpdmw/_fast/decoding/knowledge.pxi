# All that the decoder knows of one language. It never changes, so threads share it.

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


cdef inline Use merged(Use listed, Use added) noexcept nogil:
    """A word that the user or the model knows is no misspelling, and the user's is no name."""
    if added.roles:
        listed.roles &= ~(MISSPELT | NAME * (added.roles & GIVEN != 0))
    return Use(max(listed.zipf, added.zipf), listed.roles | added.roles)


cdef inline bint may_be_piece(Use use, Py_ssize_t size) noexcept nogil:
    """Whether a word is so rare for its length that it may be part of another."""
    return use.zipf < (6.5 if size == 1 else 5.3 if size == 2 else 4.2 if size == 3 else 3.0)


@cython.final
cdef class Knowledge:
    cdef Lexicon usage, added, common
    cdef Trie trie, added_trie
    cdef Novelty novelty
    cdef Glyphs glyphs
    cdef WordPairs pairs
    cdef Costs costs
    cdef uint32_t tricks
    cdef bint bold

    def __cinit__(
        self, Trie trie not None, Trie added not None, Novelty novelty not None,
        Lexicon common not None, WordPairs pairs not None, Costs costs, uint32_t tricks, bint bold,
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

    cdef inline bint trusts(self, Use use) noexcept nogil:
        """Whether a word is taken as written, whatever it resembles."""
        if use.roles & STANDARD:
            return not self.bold or use.zipf >= 2.4 or use.roles & (MODELLED | GIVEN)
        return use.zipf >= (3.5 if self.bold else 2.0) and not use.roles & MISSPELT
