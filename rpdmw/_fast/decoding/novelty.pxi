# How common a word may be that no list has: a name, a coinage, a compound, a rare inflection.
#
# Both estimates are learnt from the language's own words, so they need no rule for any language.

cdef enum:
    ORDER = 4
    GRAM_BITS = 20
    TAIL_BITS = 21
    SAMPLED_WORDS = 60000
    SHORTEST_HEAD = 2
    SHORTEST_STEM = 4
    LONGEST_ENDING = 3

cdef float SMOOTHING = 6
cdef float CHANCE_ENDING = 0.003  # so many words end alike by accident


cdef inline size_t tail_slot(View word, Py_ssize_t cut) noexcept nogil:
    """A short ending counts with the letter before it, on which it often depends."""
    cdef uint64_t state = word.size - cut
    cdef Py_ssize_t at
    for at in range(cut - (word.size - cut <= LONGEST_ENDING), word.size):
        state = (state ^ word.data[at]) * 0x100000001B3ULL
    return mix(state) >> 64 - TAIL_BITS


cdef inline bint is_ending(View word, Py_ssize_t cut) noexcept nogil:
    return cut >= SHORTEST_STEM and word.size - cut <= LONGEST_ENDING


cdef inline bint starts_with(View word, View head) noexcept nogil:
    return head.size <= word.size and memcmp(word.data, head.data, head.size) == 0


@cython.final
cdef class Novelty:
    cdef Lexicon usage
    cdef Glyphs glyphs
    cdef float unlisted, rarest, compounds
    cdef float compounding  # how readily the language makes them
    cdef vector[uint32_t] grams, heads
    cdef vector[uint16_t] tails
    cdef uint32_t endings[256]

    def __cinit__(self, Lexicon usage not None, Glyphs glyphs not None, float rarest):
        """`rarest` is the Zipf frequency at which the list of words ends."""
        cdef vector[int32_t] heads  # the listed words that the present one starts with
        cdef size_t i, slot, stride = usage.uses.size() // SAMPLED_WORDS + 1
        cdef int32_t number, head
        cdef Py_ssize_t cut
        cdef double listed = 0
        cdef View word
        self.usage, self.glyphs, self.rarest, self.compounds = usage, glyphs, rarest, 1
        self.grams.resize(1 << GRAM_BITS)
        self.tails.resize(1 << TAIL_BITS)
        self.heads.resize(usage.uses.size())
        usage.put_in_order()
        with nogil:
            for i in range(usage.uses.size()):
                number = usage.alphabetical[i]
                word = usage.words.word(number)
                if usage.uses[number].roles & MISSPELT:
                    continue
                if i % stride == 0:
                    self.by_letters(word, True)
                if usage.uses[number].zipf >= 3:
                    listed += pow(10, usage.uses[number].zipf - 9)
                while heads.size() and not starts_with(word, usage.words.word(heads.back())):
                    heads.pop_back()
                for head in heads:
                    cut = usage.words.word(head).size
                    if is_ending(word, cut):
                        self.endings[word.data[cut - 1]] += 1
                    elif self.is_compound(word, cut):
                        self.heads[head] += 1
                        self.compounds += 1
                    else:
                        continue
                    slot = tail_slot(word, cut)
                    self.tails[slot] += self.tails[slot] < 0xFFFF
                heads.push_back(number)
        self.compounding = pow(min(1.0, self.compounds / (usage.uses.size() + 1.0)), 3)
        # The share of running words that are not listed.
        self.unlisted = log10(max(0.01, (1 - listed) * pow(10, 0.35 * (min(rarest, 3) - 3))))

    cdef float by_letters(self, View word, bint learning) except 1 nogil:
        """The log probability of each letter after the three before it, accents aside."""
        cdef uint64_t history = 0, context, letter
        cdef uint32_t* seen
        cdef uint32_t* total
        cdef Py_ssize_t at = 0
        cdef float chance, score = 0
        cdef int order
        while at <= word.size:
            letter = self.glyphs.of(char_at(word, at)).readings[0].base & 0xFFFF
            chance = 0.01
            for order in range(ORDER):
                context = (history & (1ULL << 16 * order) - 1) << 2 | order
                context *= 0x9E3779B97F4A7C15ULL
                total = &self.grams[context >> 64 - GRAM_BITS]
                context += (letter + 1) * 0xBF58476D1CE4E5B9ULL
                seen = &self.grams[context >> 64 - GRAM_BITS]
                if learning:
                    seen[0], total[0] = seen[0] + 1, total[0] + 1
                else:
                    chance = (min(seen[0], total[0]) + SMOOTHING * chance) / (total[0] + SMOOTHING)
            if not learning:
                score += log10f(chance)
            history = history << 16 | letter
            at += width(word.data[at]) if at < word.size else 1
        return score

    cdef bint is_compound(self, View word, Py_ssize_t cut) noexcept nogil:
        if cut < SHORTEST_HEAD or word.size - cut <= LONGEST_ENDING:
            return False
        return self.usage.words.find(part(word, cut, word.size)) >= 0

    cdef float by_parts(self, View word) noexcept nogil:
        """The log probability of a listed word plus an ending, or plus another word."""
        cdef float tails, chance, best = 1e-30
        cdef Py_ssize_t cut
        cdef int32_t head
        for cut in range(SHORTEST_HEAD, word.size):
            head = self.usage.words.find(part(word, 0, cut))
            if head < 0 or self.usage.uses[head].roles & MISSPELT:
                continue
            tails = self.tails[tail_slot(word, cut)]
            if is_ending(word, cut):
                chance = tails / (self.endings[word.data[cut - 1]] + 100) - CHANCE_ENDING
                best = max(best, chance / self.heads.size())
            elif self.is_compound(word, cut):
                chance = (self.heads[head] + 0.1) * (tails + 0.3) / self.compounds
                best = max(best, chance * self.compounding / self.heads.size())
        return log10f(best)

    cdef float zipf_of(self, View word) except 100 nogil:
        cdef float likelier = max(self.by_letters(word, False), self.by_parts(word))
        return min(self.rarest, 9 + self.unlisted + likelier)
