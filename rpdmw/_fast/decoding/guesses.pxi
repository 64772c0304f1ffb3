# The readings that no walk finds: slips, and words that the trie lacks.

cdef enum:
    SHORTEST_WITH_TWO_SLIPS = 7

cdef float MOST_BONUS = 2  # that a word can gain on the speller's own estimate


@cython.final
cdef class Guesses:
    cdef Knowledge knows
    cdef Window window
    cdef Edges edges
    cdef string key
    cdef vector[Candidate] candidates
    # The letters of `key`, and what to write for each: 0 for the second letter of one glyph.
    cdef uint32_t typed[MOST_LETTERS]
    cdef uint32_t shown[MOST_LETTERS]
    cdef int size

    def __cinit__(self, Edges edges not None):
        self.knows, self.window, self.edges = edges.knows, edges.window, edges

    cdef bint fold(self, State* state, int stride) except -1 nogil:
        """Spell out the glyphs up to `state.at`, each as its likeliest letter."""
        cdef Glyph* glyph = &self.window.glyphs[self.edges.start]
        cdef Glyph* end = &self.window.glyphs[state.at]
        cdef const Reading* reading
        cdef int i
        self.key.clear()
        self.size = 0
        while glyph < end:
            reading = &glyph.kind.readings[0]
            if glyph.traits & (LETTER | ALIEN) != LETTER and glyph.kind.sound != b"'":
                reading += 1
                if glyph.kind.count == 1 or reading.follows[0]:
                    return False
                state.cost, state.tricks = state.cost + reading.cost, state.tricks | reading.trick
            if self.size + 3 > MOST_LETTERS or reading.trick & ~self.knows.tricks:
                return False
            state.own += not reading.trick
            for i in range(reading.size):
                append_char(self.key, reading.letters[i])
                self.typed[self.size] = reading.letters[i]
                self.shown[self.size] = glyph.code if i == 0 else 0
                if reading.trick:
                    self.shown[self.size] = supplied(reading.letters[i], reading.upper)
                self.size += 1
            if state.slips and self.knows.tricks & STRETCH and glyph + 2 < end and (
                glyph.code == glyph[1].code == glyph[2].code
            ):
                state.cost += self.knows.costs.stretch + self.knows.costs.shortened
                while glyph + 1 < end and glyph[1].code == glyph.code:
                    glyph += 1
            glyph += min(stride, end - glyph)
        return 2 * state.own >= self.size

    cdef int read_unlisted(self) except -1 nogil:
        """A rare or an unknown word with look-alikes or digits in it, or spelt letter by letter."""
        cdef int i, stride = 1, start = self.edges.start
        cdef Unit* unit = self.window.unit_at(start)
        cdef State state = state_at(NULL, unit.end)
        cdef Glyph* separator = &self.window.glyphs[unit.end]
        cdef Use use
        cdef bint is_listed, is_sure
        if unit.run_end and (start < 2 or not self.window.unit_at(start - 2).run_end):
            state.at, state.skipped, state.mark = unit.run_end, separator.traits, separator.code
            state.pieces, state.piece, stride = min((state.at - start + 1) // 2, 100), 1, 2
        elif unit.shape & TRUSTED or unit.is_plain:
            return 0
        if not self.fold(&state, stride) or self.size < 4 or not (state.tricks or stride == 2):
            return 0
        for i in range(self.size):
            self.edges.letters[state.size] = self.shown[i]
            state.size += self.shown[i] != 0
        use = self.knows.use_of(view_of(self.key))
        # Letters that only resemble others make no unknown word: SMSки, Tₘₐₓ.
        is_listed = use.zipf > 0
        is_sure = is_listed or state.cost <= self.size - state.own
        use.zipf = use.zipf or self.knows.novelty.zipf_of(view_of(self.key))
        if state.tricks == LOOKALIKE and stride == 1 and is_sure or (
            self.knows.bold and state.size >= 5 and use.zipf > -2
            and (is_listed or not unit.shape & (CAPITALS | MIXED_CASE))  # ARID1A
        ):
            self.edges.offer(state, view_of(self.key), use)
        return 0

    cdef int correct(self, int slips) except -1 nogil:
        """Words within `slips` of this one, alone and with what is tied to it (`dosn't`)."""
        cdef Unit* unit = self.window.unit_at(self.edges.start)
        cdef State state
        cdef int tied
        if slips == 2 and (
            unit.end - unit.start < SHORTEST_WITH_TWO_SLIPS
            or unit.shape & (TITLE | LISTED) and not unit.shape & WRONG
        ):
            return 0
        for tied in range(unit.shape & TRUSTED != 0, 1 + (unit.rest_end > unit.end)):
            state = state_at(NULL, unit.rest_end if tied else unit.end)
            state.slips = slips
            if self.fold(&state, 1) and self.size > 1 and not self.is_cut_short():
                if slips == 2:
                    self.search(state, self.knows.trie.far_speller)
                else:
                    self.search(state, self.knows.trie.speller)
                    self.search(state, self.knows.added_trie.speller)
        return 0

    cdef bint is_cut_short(self) except -1 nogil:
        """`couldn`, before a mangled apostrophe, must not lose its negation."""
        cdef bint is_known
        self.key.append(b"'t")
        is_known = self.knows.trusts(self.knows.usage.use_of(view_of(self.key)))
        self.key.resize(self.key.size() - 2)
        return is_known

    cdef int search(self, State state, Speller speller) except -1 nogil:
        cdef Candidate found
        cdef float least = self.edges.floor + state.cost - MOST_BONUS
        self.candidates.clear()
        speller.search(view_of(self.key), state.slips, &self.candidates, least)
        for found in self.candidates:
            if found.cost and speller.lexicon.uses[found.number].zipf - found.cost > least:
                self.offer_slip(state, speller.lexicon.words.word(found.number), found.cost)
        return 0

    cdef int offer_slip(self, State state, View word, float cost) except -1 nogil:
        """Keep the letters that were written right, and tell what kind of slip lies between."""
        cdef uint32_t meant[MOST_LETTERS]
        cdef int i, size = 0, head = 0, tail = 0, extra, missing
        cdef Py_ssize_t at = 0
        while at < word.size and size < MOST_LETTERS:
            meant[size] = char_at(word, at)
            at, size = at + width(word.data[at]), size + 1
        while head < min(size, self.size) and meant[head] == self.typed[head]:
            head += 1
        while head + tail < min(size, self.size) and (
            meant[size - 1 - tail] == self.typed[self.size - 1 - tail]
        ):
            tail += 1
        extra, missing = self.size - head - tail, size - head - tail
        if state.slips == 2:
            cost, state.rough = cost + self.knows.costs.second_slip, cost > 4.7
        elif extra == 1:
            if not missing and head and self.typed[head - 1] == self.typed[head]:
                return 0  # doubled, as the walk has found
            state.rough = True
        elif not extra and meant[head] == ord("'"):
            cost, state.tricks = 1, state.tricks | APOSTROPHE
        elif not extra and not (head and meant[head - 1] == meant[head]):
            cost += 0.3 * (tail == 0)
            if is_vowel(self.knows.glyphs.of(meant[head]).sound):
                cost -= 0.3 * (self.knows.bold + (meant[head] > 127))
                state.tricks |= VOWELS
        head -= head < self.size and not self.shown[head]
        tail -= tail > 0 and not self.shown[self.size - tail]
        for i in range(size):
            self.edges.letters[state.size] = (
                self.shown[i] if i < head
                else self.shown[i + self.size - size] if i >= size - tail
                else supplied(meant[i], False)
            )
            state.size += self.edges.letters[state.size] != 0
        state.cost, state.tricks = state.cost + cost, state.tricks | SLIP
        return self.edges.offer(state, word, self.knows.usage.use_of(word))
