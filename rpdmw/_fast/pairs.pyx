"""How well two words go together, from the counts of the commonest word pairs."""

cimport cython

from rpdmw._fast.lexicon cimport zipf_of_count
from rpdmw._fast.text cimport Texts, View, cut

# A pair that is not listed is taken to be this much rarer than the rarest that is.
cdef float UNLISTED_DISCOUNT = 0.5


@cython.final
cdef class WordPairs:
    def __cinit__(self, Lexicon lexicon not None, str lines not None, double total):
        """`lines` holds two words and their count out of `total` on each line."""
        cdef Texts source = Texts((lines,))
        cdef View line, rest = source.views[0]
        cdef int32_t pair[2]
        self.lexicon, self.pairs, self.rarest = lexicon, WordMap(), 9
        self.pairs.reserve(lines.count("\n"))
        self.paired.resize(lexicon.zipfs.size())
        with nogil:
            while rest.size:
                line = cut(&rest, b"\n")
                pair[0] = lexicon.words.find(cut(&line, b" "))
                pair[1] = lexicon.words.find(cut(&line, b" "))
                if pair[0] < 0 or pair[1] < 0:
                    continue
                if <size_t>self.pairs.add(View(<uint8_t*>pair, sizeof(pair))) == self.zipfs.size():
                    self.zipfs.push_back(zipf_of_count(line, total))
                    self.rarest = min(self.rarest, self.zipfs.back())
                    self.paired[pair[0]] = self.paired[pair[1]] = True

    cdef float affinity(self, int32_t first, int32_t second) noexcept nogil:
        """Powers of ten by which the pair is commoner than chance; 0 if a word is unknown (-1)."""
        cdef int32_t pair[2]
        cdef int32_t number
        cdef float by_chance
        if first < 0 or second < 0:
            return 0
        by_chance = max(self.lexicon.zipfs[first], 1) + max(self.lexicon.zipfs[second], 1) - 9
        if self.paired[first] and self.paired[second]:
            pair[0], pair[1] = first, second
            number = self.pairs.find(View(<uint8_t*>pair, sizeof(pair)))
            if number >= 0:
                return self.zipfs[number] - by_chance
        return min(0, self.rarest - UNLISTED_DISCOUNT - by_chance)
