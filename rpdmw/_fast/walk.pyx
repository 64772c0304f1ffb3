"""Finds the words that the glyphs from one place on may be read as, each at a cost.

It walks the trie and the glyphs together. Each trick is one kind of step, so tricks combine.
"""

cimport cython

from rpdmw._fast.glyphs cimport (
    ACCENT, ALIEN, APOSTROPHE, BARRIER, CASE, DIGIT, DOTTED, DOUBLED, EMOJI, GAP, HANDLE,
    HASHTAG, JOIN, LETTER, LOOKALIKE, MARKUP, MASK, MASKING, RESPELT, REVERSED, SEPARATOR,
    SETTLED, SLIP,
    SPACED, SPLIT, STAND_IN, STRETCH, UPPER, VOWELS,
)
from rpdmw._fast.slips cimport extra_letter, is_vowel, missing_letter, wrong_letter
from rpdmw._fast.text cimport append_char, is_upper, to_lower, to_upper, view_of
from rpdmw._fast.trie cimport ZIPF_STEPS
from rpdmw._fast.usage cimport GIVEN, NAME, RUDE, SLUR, STANDARD, merged
from rpdmw._fast.window cimport (
    CAMEL, CAPITALS, LISTED, MIXED_CASE, MIXED_SCRIPT, SOLID, TITLE, TRUSTED, WORD, WRONG,
    Glyph, Unit,
)

cdef enum:
    MOST_STEPS = 1500  # from one place, which keeps time linear on any text
    MOST_EDGES = 48
    WIDEST_SEPARATOR = 6
    SUPPLIED = 1 << 30  # marks a letter that was not written as such
    CROWDED = 1 << 30  # marks a separator of a gap and a mark, or of digits
    UNEVEN = 1 << 29  # marks separators that differ
    GUESSES = SLIP | VOWELS | APOSTROPHE | REVERSED
    SOFT = GUESSES | ACCENT | SEPARATOR | JOIN | SPLIT | DOUBLED | STRETCH | CASE | RESPELT

cdef float LEAST_SLIP = 1.0, SWAP = 2.0, FIRST_LETTER = 1.0


cdef inline uint32_t capital(uint32_t letter) noexcept nogil:
    return to_upper(letter)


cdef inline uint32_t small(uint32_t letter) noexcept nogil:
    return to_lower(letter)


cdef inline bint is_honest_mark(uint32_t mark) noexcept nogil:
    """Whether code and abbreviations often have this mark between two letters."""
    return mark < 128 and <char>mark in b"()[]{}<>&%,;:=\"'\\" or mark == 0x2019


cdef inline bint is_greek(uint32_t code) noexcept nogil:
    return 0x3B1 <= code <= 0x3C9 or code == 0xB5


cdef inline bint has(const Node* node, uint32_t base) noexcept nogil:
    return node.bases >> base % 32 & 1


cdef inline const Node* child_of(const Node* nodes, const Node* node,
        uint32_t letter) noexcept nogil:
    cdef uint32_t i
    for i in range(node.first, node.first + node.count):
        if nodes[i].letter == letter:
            return nodes + i
    return NULL


cdef inline float best_of(const Node* node) noexcept nogil:
    return node.best * (<float>1 / ZIPF_STEPS)


cdef inline void pay(State* state, uint32_t trick, float cost, float again) noexcept nogil:
    """Who uses a trick once is likely to use it again."""
    state.cost += cost * again if state.tricks & trick else cost
    state.tricks |= trick


@cython.final
cdef class Walk:
    def __cinit__(self, Window window not None):
        self.knows, self.window = window.knows, window

    cdef int find(self, int start) except -1 nogil:
        """Add the edges that begin at `start`."""
        cdef Glyph* glyph = &self.window.glyphs[start]
        cdef Unit* unit = &self.window.units[glyph.unit]
        cdef int size = unit.rest_end - start
        self.start, self.first_edge, self.steps_left = start, self.edges.size(), MOST_STEPS
        self.most_slips, self.floor = 0, self.knows.costs.least
        if start == unit.start and not glyph.traits & SETTLED:
            self.floor = max(
                self.floor, unit.rest_odds + 9 + self.knows.costs.prior - self.knows.costs.slack
            )
            if not (unit.shape & TRUSTED and unit.rest_end == unit.end or glyph.traits & HANDLE):
                if self.knows.tricks & SLIP and size > 1:
                    self.most_slips = 1 + (size >= 7)
        if glyph.traits & LETTER or glyph.kind.count > 1:
            self.in_added, self.nodes = False, self.knows.trie.nodes.data()
            self.step(State(self.nodes, start, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, False, False))
            self.in_added, self.nodes = True, self.knows.added_trie.nodes.data()
            self.steps_left = MOST_STEPS
            if self.nodes.count:
                self.step(State(self.nodes, start, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, False, False))
        if start == unit.start and unit.shape & WORD:
            self.read_unlisted()
            if self.most_slips and self.knows.tricks & REVERSED:
                self.read_backwards()
        elif start == unit.start and self.knows.bold:
            self.read_as_space()
        return 0

    cdef int step(self, State state) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef View word
        cdef int i
        self.steps_left -= 1
        if self.steps_left < 0 or state.size >= MOST_LETTERS:
            return 0
        if state.tricks & (GUESSES | MASK) and best_of(state.node) - state.cost < self.floor:
            return 0
        if state.node.word >= 0 and state.piece and state.at > self.start:
            if self.in_added:
                word = self.knows.added.words.word(state.node.word)
                self.offer(state, word, self.knows.added.uses[state.node.word])
            else:
                word = self.knows.usage.words.word(state.node.word)
                self.offer(state, word, self.knows.usage.uses[state.node.word])
        if state.node.bases & glyph.kind.bases or glyph.kind.readings[0].size == 0:
            for i in range(glyph.kind.count):
                self.read_as(state, &glyph.kind.readings[i])
        if state.piece and state.at > self.start:
            self.skip_repeats(state)
            if not glyph.traits & LETTER and state.node.count and not state.slips:
                self.skip_separators(state)
            if glyph.traits & MASKING and self.knows.tricks & MASK and state.pieces == 1:
                self.guess(state, 1, MASK)
        if self.most_slips and state.pieces == 1 and not (state.tricks & MASK or state.soft):
            self.slip(state)
        return 0

    cdef int read_as(self, State state, const Reading* reading) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef const Node* node = state.node
        cdef const Node* child
        cdef State then
        cdef int i, taken = 1
        if reading.trick & ~self.knows.tricks or reading.trick == RESPELT and not self.most_slips:
            return 0
        while taken < 3 and reading.follows[taken - 1]:
            if glyph[taken].kind.readings[0].letters[0] != reading.follows[taken - 1]:
                return 0
            taken += 1
        state.at, state.piece = state.at + taken, min(state.piece + 1, 100)
        state.own += not reading.trick & STAND_IN or glyph.traits & LETTER != 0
        if reading.trick:
            pay(&state, reading.trick, reading.cost, self.knows.costs.again)
            state.soft |= reading.trick == STAND_IN and glyph.traits & LETTER != 0
            for i in range(reading.size):
                self.letters[state.size + i] = reading.letters[i] | SUPPLIED
            if reading.upper:
                self.letters[state.size] = capital(reading.letters[0]) | SUPPLIED
        else:
            self.letters[state.size] = glyph.code
        state.size += reading.size if reading.trick else 1
        if reading.size != 1:
            for i in range(reading.size):
                state.node = child_of(self.nodes, state.node, reading.letters[i])
                if not state.node:
                    return 0
            return self.step(state)
        if not has(node, reading.base):
            return 0
        for i in range(node.count):
            child = self.nodes + node.first + i
            if child.base != reading.base:
                continue
            then = state
            then.node = child
            if child.letter != reading.letters[0]:
                if not reading.trick:
                    if not self.knows.tricks & ACCENT or glyph.traits & SETTLED:
                        continue
                    pay(&then, ACCENT, self.knows.costs.accent, self.knows.costs.again)
                self.letters[state.size - 1] = SUPPLIED | (
                    capital(child.letter) if glyph.traits & UPPER else child.letter
                )
            elif not reading.trick:
                self.letters[state.size - 1] = glyph.code
            else:
                self.letters[state.size - 1] = SUPPLIED | (
                    capital(child.letter) if reading.upper else child.letter
                )
            self.step(then)
        return 0

    cdef int skip_repeats(self, State state) except -1 nogil:
        """Pass over the rest of a run of the letter that was just read."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef int first = state.at - 1, end = state.at
        cdef uint32_t base = glyphs[first].kind.readings[0].base
        if glyphs[end].kind.readings[0].base != base or glyphs[end].traits & (GAP | SETTLED):
            return 0
        if not glyphs[first].kind.bases >> state.node.base % 32 & 1:
            return 0
        while glyphs[end].kind.readings[0].base == base:
            end += 1
        while first > self.start and glyphs[first - 1].kind.readings[0].base == base:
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
        return self.step(state)

    cdef int skip_separators(self, State state) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef uint32_t traits = 0
        cdef int count
        cdef uint32_t mark = 32 if glyph.traits & GAP else glyph.code
        state.skipped |= UNEVEN * (state.pieces > 1 and mark != state.mark)
        state.longest, state.piece, state.mark = max(state.longest, state.piece), 0, mark
        state.pieces += 1
        for count in range(1, WIDEST_SEPARATOR + 1):
            if glyph.traits & (LETTER | BARRIER) or count > 1 and (traits | glyph.traits) & DIGIT:
                break
            state.skipped |= CROWDED * (count > 1 and glyph.code != mark)
            traits |= glyph.traits
            state.at, glyph = state.at + 1, glyph + 1
            state.skipped |= traits | CROWDED * (traits & DIGIT != 0 or traits & GAP != 0
                    and count > 1)
            if state.skipped & (CROWDED | UNEVEN) and state.longest > 1:
                break
            if state.node.bases & glyph.kind.bases and (glyph.traits & LETTER
                    or glyph.kind.count > 1):
                self.step(state)
        return 0

    cdef bint fits(self, const Node* node, int at) noexcept nogil:
        """Whether the walk can go on from a guess without another."""
        cdef Glyph* glyph = &self.window.glyphs[at]
        if glyph.traits & LETTER:
            return node.bases & glyph.kind.bases
        return node.word >= 0 or node.bases & glyph.kind.bases or glyph.traits & MASKING

    cdef int guess(self, State state, int taken, uint32_t trick) except -1 nogil:
        """Try each letter in the place of the next glyph, or before it if none is `taken`."""
        cdef uint32_t i, before = state.node.sound
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef bint only_vowels = state.slips >= self.most_slips and trick != MASK
        cdef bint after_vowels = state.tricks & (SLIP | VOWELS) == VOWELS and self.knows.bold
        cdef float extra = self.knows.costs.second_slip if state.slips else self.knows.costs.slip
        cdef const Node* child
        cdef State then
        for i in range(state.node.first, state.node.first + state.node.count):
            child = self.nodes + i
            if best_of(child) - state.cost - (0.4 if trick == MASK else LEAST_SLIP) < self.floor:
                break
            if not self.fits(child, state.at + taken):
                continue
            then = state
            if trick == MASK:
                pay(&then, MASK, self.knows.costs.mask, self.knows.costs.again)
                then.cost += 0.5 * (not is_vowel(child.sound))
            elif taken:
                if child.base == glyph.kind.readings[0].base:
                    continue
                then.cost += wrong_letter(glyph.kind.sound, child.sound) + extra
                then.tricks, then.rough = then.tricks | SLIP, True
            elif is_vowel(child.sound) and after_vowels:
                then.cost += self.knows.costs.vowel
            elif only_vowels:
                continue
            elif child.sound == b"'":
                then.cost, then.tricks = then.cost + LEAST_SLIP, then.tricks | APOSTROPHE
            else:
                then.cost += missing_letter(child.sound, before) + extra
                then.cost += 0.3 * (not glyph.traits & LETTER and child.sound != before)
                then.cost -= 0.3 * (self.knows.bold and is_vowel(child.sound))
                then.tricks |= VOWELS if is_vowel(child.sound) else SLIP
            then.cost += FIRST_LETTER * (state.size == 0)
            then.node, then.at, then.size = child, state.at + taken, state.size + 1
            then.slips, then.piece = then.slips + (trick != MASK), then.piece + 1
            self.letters[state.size] = child.letter | SUPPLIED
            self.step(then)
        return 0

    cdef int slip(self, State state) except -1 nogil:
        cdef Glyph* glyph = &self.window.glyphs[state.at]
        cdef State then
        if best_of(state.node) - state.cost - LEAST_SLIP < self.floor:
            return 0
        if state.slips < self.most_slips or (
            self.knows.bold and state.tricks & (SLIP | VOWELS) == VOWELS and state.slips < 4
        ):
            self.guess(state, 0, SLIP)
        if state.slips >= self.most_slips or not glyph.traits & LETTER:
            return 0
        then = state
        then.cost += self.knows.costs.second_slip if state.slips else self.knows.costs.slip
        then.cost += FIRST_LETTER * (state.size == 0)
        then.tricks, then.slips = then.tricks | SLIP, then.slips + 1
        if best_of(state.node) - then.cost - SWAP < self.floor:
            return 0
        self.guess(state, 1, SLIP)
        state = then
        if glyph[1].traits & LETTER and state.node.bases & glyph[1].kind.bases:
            then.node = child_of(self.nodes, state.node, glyph[1].kind.readings[0].letters[0])
            if then.node:
                then.node = child_of(self.nodes, then.node, glyph.kind.readings[0].letters[0])
            if then.node and self.fits(then.node, state.at + 2):
                self.letters[state.size] = small(glyph[1].code) | SUPPLIED
                self.letters[state.size + 1] = small(glyph.code) | SUPPLIED
                then.at, then.size, then.own = then.at + 2, then.size + 2, then.own + 2
                then.cost, then.piece = then.cost + SWAP, then.piece + 2
                self.step(then)
        if self.fits(state.node, state.at + 1) and glyph.kind.readings[0].base != state.node.base:
            state.cost += extra_letter(glyph.kind.sound, 0)
            state.at, state.rough = state.at + 1, True
            self.step(state)
        return 0

    cdef int read_unlisted(self) except -1 nogil:
        """Read each glyph as its likeliest letter, for the words that the trie lacks."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef Unit* unit = &self.window.units[glyphs[self.start].unit]
        cdef State state = State(NULL, unit.end, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, False, False)
        cdef const Reading* reading
        cdef int at, i, place, stride = 1
        cdef Use use
        if unit.run_end and (self.start < 2 or self.window.units[glyphs[self.start
                - 2].unit].run_end == 0):
            state.at, stride, state.skipped = unit.run_end, 2, glyphs[unit.end].traits
            state.mark = glyphs[unit.end].code
            state.pieces = min((state.at - self.start + 1) // 2, 100)
        elif unit.shape & TRUSTED:
            return 0
        self.key.clear()
        for place in range((state.at - self.start + stride - 1) // stride):
            at = self.start + place * stride
            reading = &glyphs[at].kind.readings[0]
            if state.size + 3 > MOST_LETTERS:
                return 0
            if glyphs[at].traits & (ALIEN | DIGIT):
                reading += 1
                if glyphs[at].kind.count == 1 or reading.trick & ~self.knows.tricks:
                    return 0
                pay(&state, reading.trick, reading.cost, 1)
            else:
                state.own += 1
            self.letters[state.size] = glyphs[at].code
            for i in range(reading.size):
                append_char(self.key, reading.letters[i])
                if reading.trick:
                    self.letters[state.size + i] = SUPPLIED | (
                        capital(reading.letters[i]) if reading.upper else reading.letters[i]
                    )
            state.size += reading.size if reading.trick else 1
        if not (state.tricks or stride == 2) or 2 * state.own < state.size or state.size < 4:
            return 0
        use = self.knows.use_of(view_of(self.key))
        if use.zipf == 0:
            use.zipf = self.knows.novelty.zipf_of(view_of(self.key))
        if state.tricks == LOOKALIKE and stride == 1 or (
            self.knows.bold and state.size >= 5 and use.zipf > -2
        ):
            self.offer(state, view_of(self.key), use)
        return 0

    cdef int read_backwards(self) except -1 nogil:
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef int at, end = self.window.units[glyphs[self.start].unit].end
        cdef State state = State(self.knows.trie.nodes.data(), end, 0, REVERSED, 0, 0, 0, 0, 0,
                1, 0, 1, True, True)
        self.in_added, self.nodes = False, state.node
        for at in range(end - 1, self.start - 1, -1):
            state.node = child_of(self.nodes, state.node, glyphs[at].kind.readings[0].letters[0])
            if not state.node:
                return 0
            self.letters[state.size] = glyphs[at].code
            state.size = state.own = state.size + 1
        if state.node.word >= 0 and state.size > 3:
            state.cost = self.knows.costs.reversed
            self.offer(
                state, self.knows.usage.words.word(state.node.word),
                self.knows.usage.uses[state.node.word],
            )
        return 0

    cdef int read_as_space(self) except -1 nogil:
        """`you_are_bad`, and `you*are*bad` with any mark that honest words are not joined by."""
        cdef Glyph* glyph = &self.window.glyphs[self.start]
        cdef Unit* unit = &self.window.units[glyph.unit]
        cdef int before, after
        if not (self.start and self.knows.tricks & SPLIT and (glyph
                - 1).traits & glyph[1].traits & LETTER):
            return 0
        if glyph.traits & (GAP | DOTTED | HASHTAG | HANDLE | SETTLED | EMOJI) or unit[1].run_end:
            return 0
        before, after = (unit - 1).start - 1, unit[1].end
        if glyph.code == 95 or glyph.kind.sound not in b"-/,'()[]" and (
            before > 0 and self.window.glyphs[before].code == glyph.code
            or self.window.glyphs[after].code == glyph.code
            and self.window.glyphs[after + 1].traits & LETTER
        ) and ((unit - 1).shape | unit[1].shape) & SOLID:
            self.texts.push_back(32)
            self.edges.push_back(Edge(
                self.start, self.start + 1, Span(self.texts.size() - 1, self.texts.size()),
                unit.odds + 1, SPLIT, NULL, -1, 0, True,
            ))
        return 0

    cdef int offer(self, State state, View word, Use use) except -1 nogil:
        """Add an edge for a word that was read, unless a rule forbids it."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef Unit* unit = &self.window.units[first.unit]
        cdef Unit* last_unit = &self.window.units[last.unit]
        cdef bint is_piece = self.start > unit.start or state.at < last_unit.end
        cdef Use added = self.knows.added.use_of(word)
        cdef Edge edge
        cdef size_t i
        if first.chunk == last.chunk and first.traits & SETTLED:
            return 0
        use = merged(use, added)
        if is_piece:
            if state.at < last_unit.end and (last_unit.shape & TRUSTED or last.traits & SETTLED):
                return 0
            if not self.knows.tricks & SPLIT or state.tricks & (GUESSES | MASK | ACCENT) or (
                first.traits & (HASHTAG | HANDLE) or not state.own
            ):
                return 0
            if use.zipf < (6.8 if state.size == 1 else 5.6 if state.size == 2 else 3.6 if (
                state.size == 3 and not use.roles & RUDE
            ) else 3 * (state.at < last_unit.end and not use.roles & RUDE)):
                return 0
            state.tricks |= SPLIT
        elif not state.tricks and state.pieces == 1:
            if first.unit != last.unit or not unit.shape & MIXED_CASE or use.roles & NAME:
                return 0
            if not use.roles & STANDARD or not self.knows.tricks & CASE or first.traits & HANDLE:
                return 0
            if not use.roles & RUDE and (unit.shape & CAMEL or state.size < 4):
                return 0
            state.tricks, state.cost = CASE, use.zipf - 9 - unit.odds - 0.5
        elif first.unit == last.unit and unit.shape & TRUSTED:
            return 0
        # A look-alike domain must not become the real one.
        if first.traits & DOTTED and self.start and (first - 1).traits & DOTTED:
            return 0
        if last.traits & last[1].traits & DOTTED:
            return 0
        if not state.own and (self.heat < 3 or state.tricks != STAND_IN):
            return 0
        if state.pieces > 1 and not self.price_pieces(&state, use):
            return 0
        if not self.price_spelling(&state, use):
            return 0
        edge.odds = use.zipf - state.cost - 9
        if added.roles and state.tricks != CASE:
            edge.odds += self.knows.costs.modelled
        if state.tricks & (GUESSES | MASK) and edge.odds + 9 < self.floor:
            return 0
        if state.at == unit.rest_end and self.start == unit.start:
            self.floor = max(self.floor, edge.odds + 9 - self.knows.costs.slack)
        edge.start, edge.end, edge.tricks = self.start, state.at, state.tricks
        edge.stand_ins = state.size - state.own if state.tricks & STAND_IN else (
            2 * (state.tricks & LOOKALIKE != 0)
        )
        edge.soft = state.soft or state.tricks & SOFT != 0
        if state.tricks == LOOKALIKE and self.heat >= 1:
            edge.odds += self.knows.costs.prior
        if state.tricks & LOOKALIKE:
            edge.soft |= not (unit.shape | last_unit.shape) & MIXED_SCRIPT
        edge.word = word.data
        edge.paired, edge.text.start = self.knows.paired(word), self.texts.size()
        self.write(state, use)
        edge.text.end = self.texts.size()
        for i in range(self.first_edge, self.edges.size()):
            if self.edges[i].end == edge.end and self.edges[i].word == edge.word:
                if edge.odds > self.edges[i].odds:
                    self.edges[i] = edge
                return 0
        if self.edges.size() < self.first_edge + MOST_EDGES:
            self.edges.push_back(edge)
        return 0

    cdef bint price_pieces(self, State* state, Use use) noexcept nogil:
        """Price the separators in a word; False if honest text has such pieces too."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef bint bold = self.knows.bold, apart = state.skipped & (GAP | MARKUP) == GAP
        cdef bint is_common = use.roles & (RUDE | STANDARD) and (use.zipf > 3
                or not use.roles & NAME)
        cdef uint32_t trick = JOIN if apart else SEPARATOR, every = SOLID, gap = 0
        cdef int at, capitals = 0
        cdef float rarest = 9
        cdef Unit* unit
        for at in range(self.start, state.at):
            unit = &self.window.units[glyphs[at].unit]
            if apart and glyphs[at].kind.sound == b"'" and state.longest > 1:
                return False  # does n't
            if unit.shape & WORD:
                every, rarest = every & unit.shape, min(rarest, unit.odds + 9)
                capitals += at > self.start and glyphs[at].traits & UPPER != 0
            elif glyphs[at].traits & GAP:  # a wider gap parts two words
                state.cost += 2 * (gap != 0 and glyphs[at].code > gap)
                gap = gap or glyphs[at].code
        if 2 * state.own <= state.size or state.tricks & (STAND_IN | MASK) and not bold:
            return False
        if max(state.longest, state.piece) == 1 and state.pieces > 2:
            if state.pieces < 5 and (not is_common or state.skipped & (UNEVEN | DIGIT)):
                return False
            if state.skipped & (UNEVEN | CROWDED) and not bold:
                return False
            if state.mark == 46 and state.pieces < 5 and not use.roles & RUDE and (
                capitals or glyphs[state.at].code == 46 and not glyphs[state.at
                + 1].traits & BARRIER
            ):  # U.S.A. and b.i.d.
                state.cost += 3.5
            state.cost += self.knows.costs.spelt + 2 * is_honest_mark(state.mark)
            state.soft |= state.pieces < 4
            state.tricks |= SPACED if apart else STAND_IN
            return self.knows.tricks & (SPACED if apart else SEPARATOR)
        if state.skipped & (CROWDED | UNEVEN) or not is_common or not self.knows.tricks & trick:
            return False
        if 0 < capitals < state.own - 1 or glyphs[state.at].kind.sound == b"'" and apart:
            return False
        if state.size < (3 if bold and use.zipf > 4 else 4) or state.tricks & STAND_IN \
                and state.own < 4:
            return False
        if state.pieces == 2 and (is_honest_mark(state.mark) or every and apart):
            return False
        if rarest > 2.3 and state.pieces == 2 and (state.mark == 45 or not bold):
            return False
        if not bold and (every or use.zipf < 3 or is_honest_mark(state.mark)):
            return False
        state.tricks |= trick
        state.cost += state.pieces - 2 + (
            self.knows.costs.join if apart else self.knows.costs.separator
        ) - 1.5 * (state.skipped & MARKUP != 0)
        while state.skipped & MARKUP and glyphs[state.at].code == state.mark:  # terr||ible||
            state.at += 1
        return True

    cdef bint price_spelling(self, State* state, Use use) noexcept nogil:
        """Price what the kinds of the written word and of the new one say against a guess."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef Unit* unit = &self.window.units[first.unit]
        cdef int size = state.at - self.start
        cdef bint bold = self.knows.bold, guessed = state.tricks & GUESSES != 0
        cdef bint is_name = unit.shape & TITLE or unit.shape & CAPITALS and size <= 5
        cdef bint is_rude = use.roles & RUDE
        if use.roles & SLUR:  # only what surely was a disguise brings one in
            if guessed and (state.rough or state.slips > 1 or size < 5 or is_name or not bold):
                return False
            if state.tricks & (SPLIT | ACCENT | RESPELT) and (is_name or not bold):
                return False
            if state.tricks & (DOUBLED | STRETCH) == DOUBLED and (is_name or not bold):
                return False
        if is_rude and bold and not state.rough and state.tricks & ~(SPLIT | CASE | JOIN):
            if not (unit.shape & TITLE and unit.shape & LISTED):
                state.cost -= self.knows.costs.rude * (2 if state.tricks & MASK else 1)
        if state.tricks & (ACCENT | STAND_IN) and not bold or state.tricks & ACCENT:
            if not use.roles & STANDARD or use.roles & NAME and use.zipf < 4.3 or state.size < 3:
                return False
        if not use.roles & (STANDARD | RUDE):
            if guessed and use.zipf < 2.5 or state.tricks & STRETCH and use.zipf < 3:
                return False
            state.cost += 1
        if state.tricks & STAND_IN and state.pieces == 1 and self.heat < 3:
            if not bold and (2 * state.own < state.size or state.size < 3):
                return False
            if not (bold or is_rude) and unit.shape & TITLE and unit.end < state.at and self.start:
                return False  # P!nk
            if not is_rude and (state.size < 3 or state.own < 2 and (state.size < 4
                    or use.zipf < 4)):
                return False
        if state.tricks & LOOKALIKE and (is_greek(first.code) or is_greek(last.code)):  # TNFα, κB
            if not use.roles or self.heat < 1 and (size < 3 or unit.shape & MIXED_CASE):
                return False
        if state.tricks & MASK:
            if state.size < 3 or state.own < 4 and not bold or state.own < 2 and not is_rude:
                return False
            if last.traits & MASKING and last.unit == first.unit + 1 and unit.shape & SOLID:
                return False  # a footnote
        if state.tricks & (DOUBLED | GUESSES) and (state.size < 2 + guessed
                or first.traits & HANDLE):
            return False
        if state.tricks & APOSTROPHE and not unit.shape & WRONG:
            return False
        if unit.shape & WRONG:
            return True
        if not bold and state.tricks & (SOFT & ~(JOIN | SEPARATOR)):
            if unit.shape & (MIXED_CASE | CAPITALS | LISTED) or state.size < 4:
                return False
            # People drop a last letter, or double it, on purpose.
            if state.tricks & DOUBLED and last.code == (last - 1).code and not use.roles & GIVEN:
                return False
            if guessed and self.letters[state.size - 1] & SUPPLIED and state.size > size:
                return False
            if state.tricks & SPLIT and use.zipf < 4.3 or use.roles & NAME:
                return False
        if guessed and unit.shape & CAPITALS and size <= 3 and not is_rude:
            return False
        if state.rough:
            state.cost += self.knows.costs.rough * (0.4 + (unit.shape & LISTED != 0) + (size <= 3))
        if is_name and state.tricks & (GUESSES | SPLIT | ACCENT):
            state.cost += self.knows.costs.name * (1 if state.rough else 0.2)
        if use.roles & NAME and state.tricks & (GUESSES | DOUBLED | SPLIT | RESPELT) \
                and not is_rude:
            state.cost += 0.7 * (not is_name) + 1.5 * (use.zipf < 4.3)
        return True

    cdef int write(self, State state, Use use) except -1 nogil:
        """Append the word's letters, in the case of those that were written."""
        cdef int i, capitals = 0, lower = 0
        cdef uint32_t letter
        cdef bint is_even
        for i in range(state.size):
            if not self.letters[i] & SUPPLIED:
                capitals += is_upper(self.letters[i])
                lower += capital(self.letters[i]) != self.letters[i] != 0xDF
        if not capitals + lower:
            for i in range(state.size):
                capitals += is_upper(self.letters[i] & ~SUPPLIED)
            lower = state.size - capitals
        is_even = self.knows.bold and use.roles & STANDARD and not use.roles & NAME
        for i in range(state.size):
            letter = self.letters[i] & ~SUPPLIED
            if not lower and capitals > (not self.letters[0] & SUPPLIED):
                letter = capital(letter) if self.letters[i] & SUPPLIED else letter
            elif i and (is_even or self.letters[i] & SUPPLIED or state.tricks & GUESSES):
                letter = small(letter)
            elif not i and state.tricks & GUESSES and self.window.glyphs[self.start].traits & UPPER:
                letter = capital(letter)
            append_char(self.texts, letter)
        return 0
