# Finds the words that the glyphs from one place on may be read as.
#
# It walks the trie and the glyphs together. Each trick is one kind of step, so tricks combine.

cdef enum:
    MOST_STEPS = 600  # from one place, which keeps time linear on any text
    MOST_VOWELS = 5
    MOST_REPEATS = 6
    WIDEST_SEPARATOR = 6


cdef inline void pay(State* state, uint32_t trick, float cost, float again) noexcept nogil:
    """Who uses a trick once is likely to use it again."""
    state.cost += cost * again if state.tricks & trick else cost
    state.tricks |= trick


cdef inline bint is_gap_filler(Glyph* glyph) noexcept nogil:
    """Whether a mark that has honest uses inside a word may stand for a letter: `id_ot`."""
    return glyph[1].traits & LETTER and not glyph.traits & SETTLED and (
        glyph.traits & EMOJI or <Py_UCS4>glyph.code in "_-.?%^•·"
    )


@cython.final
cdef class Walk:
    cdef Knowledge knows
    cdef Window window
    cdef Edges edges
    cdef Guesses guesses
    cdef int steps_left, least_end
    cdef bint restores_vowels, has_vowels, respells

    def __cinit__(self, Window window not None):
        self.knows, self.window, self.edges = window.knows, window, Edges(window)
        self.guesses = Guesses(self.edges)

    cdef int find(self, int start) except -1 nogil:
        """Add the edges that begin at `start`: first the plain readings, then ever wilder ones."""
        cdef Glyph* glyph = &self.window.glyphs[start]
        cdef Unit* unit = self.window.unit_at(start)
        cdef int at, vowels = 0, size = unit.rest_end - start
        cdef bint may_guess = (
            start == unit.start
            and size > 1
            and self.knows.tricks & SLIP
            and not glyph.traits & (SETTLED | HANDLE)
            and not (unit.shape & TRUSTED and unit.rest_end == unit.end)
        )
        self.edges.begin(start)
        self.restores_vowels, self.respells = False, may_guess
        if glyph.traits & LETTER or glyph.kind.count > 1:
            self.walk()
        if start > unit.start:
            return 0
        if may_guess and not unit.shape & STANDARD_WORD and (
            unit.is_plain or not self.edges.found_whole
        ):
            self.walk_backwards(unit.end)
            if unit.rest_end > unit.end:
                self.walk_backwards(unit.rest_end)
        if unit.shape & WORD and (unit.run_end or not self.edges.found_whole):
            self.guesses.read_unlisted()
        elif not unit.shape & WORD and self.knows.bold and self.knows.tricks & SPLIT:
            self.edges.offer_space()
        if not may_guess or self.edges.found_whole and not unit.is_plain:
            return 0
        self.guesses.correct(1)
        if self.knows.bold and unit.is_plain and not unit.shape & STANDARD_WORD:
            for at in range(start, unit.end):
                vowels += is_vowel(self.window.glyphs[at].kind.sound)
            self.restores_vowels, self.respells = 10 * vowels <= 3 * size and size > 2, False
            self.has_vowels = vowels > is_vowel(glyph.kind.sound)
            if self.restores_vowels and not (self.has_vowels and self.edges.found_whole):
                self.walk()
        if not (self.edges.found_whole or unit.shape & STANDARD_WORD):
            self.guesses.correct(2)
        return 0

    cdef int walk_backwards(self, int end) except -1 nogil:
        """Turn the glyphs round for one walk, so that they may also be digits or look-alikes."""
        cdef State state = state_at(self.knows.trie.nodes.data(), self.edges.start)
        if not (3 < end - state.at < MOST_LETTERS and self.knows.tricks & REVERSED):
            return 0
        state.cost, state.tricks = self.knows.costs.reversed, REVERSED
        self.restores_vowels, self.respells, self.steps_left = False, False, MOST_STEPS
        self.least_end = end
        self.window.turn(state.at, end)
        self.step(state, self.knows.trie)
        self.window.turn(state.at, end)
        return 0

    cdef int walk(self) except -1 nogil:
        cdef Unit* unit = self.window.unit_at(self.edges.start)
        # No word is cut out of a trusted one, or guessed from a part.
        self.least_end = unit.end if unit.shape & TRUSTED or self.restores_vowels else 0
        self.steps_left = MOST_STEPS
        self.step(state_at(self.knows.trie.nodes.data(), self.edges.start), self.knows.trie)
        if self.knows.added_trie.nodes.size() > 1:
            self.steps_left = MOST_STEPS
            self.step(
                state_at(self.knows.added_trie.nodes.data(), self.edges.start),
                self.knows.added_trie,
            )
        return 0

    cdef int step(self, State state, Trie trie) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef int i, word = state.node.word
        self.steps_left -= 1
        if self.steps_left < 0 or state.size >= MOST_LETTERS:
            return 0
        if state.tricks & (VOWELS | MASK) and best_of(state.node) - state.cost < self.edges.floor:
            return 0
        if word >= 0 and state.piece and (state.slips > 1 or not self.restores_vowels):
            if state.at >= self.least_end:
                self.edges.offer(state, trie.usage.words.word(word), trie.usage.uses[word])
        if state.node.bases & glyph.kind.bases or glyph.kind.readings[0].size == 0:
            for i in range(glyph.kind.count):
                self.read_as(state, trie, &glyph.kind.readings[i])
        if not state.piece or state.tricks & REVERSED:
            return 0
        if self.restores_vowels:
            return self.supply(state, trie, False) if state.slips < MOST_VOWELS else 0
        if glyph.kind.readings[0].base == (glyph - 1).kind.readings[0].base:
            self.skip_repeats(state, trie)
        if state.pieces == state.size > 1 and self.knows.tricks & ~state.tricks & STRETCH:
            self.skip_spelt_repeats(state, trie)
        if not glyph.traits & LETTER and state.node.count:
            self.skip_separators(state, trie)
            if self.knows.tricks & MASK and state.pieces == 1 and (
                glyph.traits & MASKING
                or self.knows.bold and is_gap_filler(glyph) and not state.tricks & MASK
            ):
                self.supply(state, trie, True)
        return 0

    cdef int read_as(self, State state, Trie trie, const Reading* reading) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef uint32_t* letter = &self.edges.letters[state.size]
        cdef const Node* child = trie.nodes.data() + state.node.first
        cdef const Node* end = child + state.node.count
        cdef State then
        cdef int i, taken = 1
        if reading.size and not state.node.bases >> reading.base % 32 & 1:
            return 0
        if reading.trick:
            if reading.trick & ~self.knows.tricks or reading.trick == RESPELT and not self.respells:
                return 0
            while taken < 4 and reading.follows[taken - 1]:
                if glyph[taken].kind.readings[0].letters[0] != reading.follows[taken - 1]:
                    return 0
                taken += 1
            pay(&state, reading.trick, reading.cost, self.knows.costs.again)
            state.soft |= reading.trick == STAND_IN and glyph.traits & LETTER != 0
        state.at, state.piece = state.at + taken, min(state.piece + 1, MOST_LETTERS)
        state.own += reading.trick != STAND_IN or glyph.traits & LETTER != 0
        state.size += reading.size if reading.trick else 1
        if reading.size != 1:
            letter[0] = glyph.code
            for i in range(reading.size):
                state.node = child_of(trie, state.node, reading.letters[i])
                if not state.node:
                    return 0
                if reading.trick:
                    letter[i] = supplied(reading.letters[i], reading.upper)
            return self.step(state, trie)
        while child < end:
            if child.base == reading.base:
                then = state
                then.node = child
                if reading.trick:
                    letter[0] = supplied(child.letter, reading.upper)
                    self.step(then, trie)
                elif child.letter == reading.letters[0]:
                    letter[0] = glyph.code
                    self.step(then, trie)
                elif self.knows.tricks & ACCENT and not glyph.traits & SETTLED:
                    letter[0] = supplied(child.letter, glyph.traits & UPPER)
                    pay(&then, ACCENT, self.knows.costs.accent, self.knows.costs.again)
                    self.step(then, trie)
                if not child.has_twin:
                    break
            child += 1
        return 0

    cdef int skip_repeats(self, State state, Trie trie) except -1 nogil:
        """Pass over the rest of a run of the letter that was just read."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef int first = state.at - 1, end = state.at
        cdef uint32_t base = glyphs[first].kind.readings[0].base
        if glyphs[end].traits & (GAP | SETTLED) or glyphs[first].traits & MASKING:
            return 0
        while glyphs[end].kind.readings[0].base == base and end < self.window.size:
            end += 1
        while first > self.edges.start and glyphs[first - 1].kind.readings[0].base == base:
            first -= 1
        if end - first == 2:
            if not self.knows.tricks & DOUBLED or state.tricks & DOUBLED and not self.knows.bold:
                return 0
            pay(&state, DOUBLED, self.knows.costs.doubled, self.knows.costs.again)
        elif self.knows.tricks & STRETCH:
            pay(&state, STRETCH | DOUBLED, self.knows.costs.stretch, self.knows.costs.again)
            state.cost += self.knows.costs.shortened * (state.at - first == 1)
        else:
            return 0
        state.at = end
        return self.step(state, trie)

    cdef int skip_spelt_repeats(self, State state, Trie trie) except -1 nogil:
        """The same in `b a a a d`. A letter that comes twice may be the next word."""
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef int count = 0
        while count < MOST_REPEATS and last[2].kind == last.kind and (
            last[1].kind == (last - 1).kind and not last[1].traits & BARRIER
        ):
            last, count = last + 2, count + 1
        if not 0 < count < MOST_REPEATS or (last - 4).kind != last.kind:
            return 0
        state.at += 2 * count
        pay(&state, STRETCH, self.knows.costs.doubled, self.knows.costs.again)
        return self.step(state, trie)

    cdef int skip_separators(self, State state, Trie trie) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef uint32_t mark = 32 if glyph.traits & GAP else glyph.code, traits = 0
        cdef int count
        state.skipped |= UNEVEN * (state.pieces > 1 and mark != state.mark)
        state.longest, state.piece, state.mark = max(state.longest, state.piece), 0, mark
        state.pieces += 1
        for count in range(WIDEST_SEPARATOR):
            traits |= glyph.traits
            if glyph.traits & (LETTER | BARRIER) or count and traits & DIGIT:
                break
            if traits & DIGIT or count and (traits & GAP or glyph.code != mark):
                state.skipped |= CROWDED
            state.at, state.skipped, glyph = state.at + 1, state.skipped | traits, glyph + 1
            if state.skipped & (CROWDED | UNEVEN) and state.longest > 1:
                break
            if state.node.bases & glyph.kind.bases and (
                glyph.traits & LETTER or glyph.kind.count > 1
            ):
                self.step(state, trie)
        return 0

    cdef int supply(self, State state, Trie trie, bint masked) except -1 nogil:
        """Try each letter in the place of a mask, or each vowel before the next glyph."""
        cdef Glyph* following = &self.window.glyphs[state.at + masked]
        cdef const Node* child
        cdef uint32_t i
        cdef State then
        if masked:
            pay(&state, MASK, self.knows.costs.mask, self.knows.costs.again)
        else:
            state.cost += self.knows.costs.vowel * (
                1.5 if state.slips == 0 else 1 if self.has_vowels else 0.5
            )
            state.tricks, state.slips = state.tricks | VOWELS, state.slips + 1
        state.at, state.size, state.piece = state.at + masked, state.size + 1, state.piece + 1
        for i in range(state.node.first, state.node.first + state.node.count):
            child = &trie.nodes[i]
            if best_of(child) - state.cost < self.edges.floor:
                break
            if (masked or is_vowel(child.sound)) and (
                child.bases & following.kind.bases
                or not following.traits & LETTER
                or not (masked or self.has_vowels or is_vowel(state.node.sound))
            ):
                then = state
                then.node, then.cost = child, then.cost + 0.5 * (not is_vowel(child.sound))
                self.edges.letters[state.size - 1] = supplied(child.letter, False)
                self.step(then, trie)
        return 0
