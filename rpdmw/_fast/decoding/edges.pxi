# Decides whether a word that was read may stand, and at what odds.
#
# The costs of the tricks come with the word. What is judged here is the likeness of the written
# glyphs to something honest: a name, a code, an abbreviation, a domain.

cdef enum:
    MOST_LETTERS = 48
    SUPPLIED = 1 << 30  # marks a letter that was not written as such
    CROWDED = 1 << 30  # marks a separator of several kinds of glyph, or of digits
    UNEVEN = 1 << 29  # marks separators that differ
    GUESSES = SLIP | VOWELS | APOSTROPHE | REVERSED
    MOST_EDGES = 48  # from one place
    HOT = 3  # so many stand-ins just before, and even a bare number may be a word
    RESPELLING = GUESSES | ACCENT | SPLIT | DOUBLED | STRETCH | CASE | RESPELT


# How far a word has been read.
cdef struct State:
    const Node* node
    int at
    float cost
    uint32_t tricks
    uint32_t skipped  # the traits of the separators
    uint32_t mark  # the last separator
    uint8_t size  # letters written
    uint8_t own  # glyphs read as letters that they look like
    uint8_t slips
    uint8_t pieces  # between separators
    uint8_t piece  # letters in the last one
    uint8_t longest  # of the others
    uint8_t rough  # a wrong or a needless letter was assumed
    uint8_t soft


# One way to read some glyphs as a word.
cdef struct Edge:
    int start
    int end
    Span text  # in Edges.texts
    float odds
    uint32_t tricks
    const uint8_t* word  # in its list
    int32_t paired
    int heat  # how surely it shows that the writer disguises words
    bint soft  # an honest word of another language could look the same


cdef inline State state_at(const Node* node, int at) noexcept nogil:
    return State(node, at, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0)


cdef inline uint32_t supplied(uint32_t letter, bint upper) noexcept nogil:
    return SUPPLIED | (<uint32_t>to_upper(letter) if upper else letter)


cdef float COMMON = 3.0, VERY_COMMON = 4.3, UNCOMMON = 2.4  # Zipf frequencies
# The least Zipf frequency of a word that is cut out of another, by its length.
cdef float[5] LEAST_AS_PIECE = [9, 6.8, 5.6, 3.6, 0]


cdef inline bint is_honest_mark(uint32_t mark) noexcept nogil:
    """Whether code and abbreviations often have this mark between two letters."""
    return <Py_UCS4>mark in "()[]{}<>&%,;:=\"'’\\"


cdef inline bint is_greek(uint32_t code) noexcept nogil:
    """Whether it is a Greek letter that serves as a symbol."""
    return 0x3B1 <= code <= 0x3C9 or <Py_UCS4>code in "µΓΔΘΛΞΠΣΦΨΩ"


cdef inline bint is_rude_but_no_slur(Use use) noexcept nogil:
    return use.roles & (RUDE | SLUR) == RUDE


cdef inline bint may_be_name(Unit* unit) noexcept nogil:
    return unit.shape & TITLE or unit.shape & CAPITALS and unit.end - unit.start <= 5


@cython.final
cdef class Edges:
    cdef Knowledge knows
    cdef Window window
    cdef vector[Edge] edges
    cdef string texts
    cdef uint32_t letters[2 * MOST_LETTERS]
    cdef float heat, floor
    cdef int start
    cdef size_t first
    cdef bint found_whole

    def __cinit__(self, Window window not None):
        self.knows, self.window = window.knows, window

    cdef void begin(self, int start) noexcept nogil:
        """The next words start here. No guess under `floor` could beat what is written."""
        cdef Unit* unit = self.window.unit_at(start)
        self.start, self.first, self.found_whole = start, self.edges.size(), False
        self.floor = self.knows.costs.least
        if start == unit.start:
            self.floor = max(
                self.floor, unit.rest_odds + 9 + self.knows.costs.prior - self.knows.costs.slack
            )

    cdef int offer(self, State state, View word, Use use) except -1 nogil:
        """Add an edge for the word in `letters`, unless a rule forbids it."""
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef Use added
        cdef Edge edge
        cdef size_t i
        if not self.price_span(&state, use):
            return 0
        added = self.knows.added.use_of(word)
        use = merged(use, added)
        if not (
            (state.pieces == 1 or self.price_separators(&state, use))
            and self.price_signs(&state, use)
            and self.price_spelling(&state, use)
            and self.price_rudeness(&state, use)
        ):
            return 0
        edge.odds = use.zipf - state.cost - 9 + self.knows.costs.modelled * (added.roles != 0)
        if state.tricks == CASE:
            edge.odds = unit.odds + 0.5
        if state.tricks & (GUESSES | MASK) and edge.odds + 9 < self.floor:
            return 0
        if self.start == unit.start and state.at >= unit.rest_end and state.pieces == 1:
            self.floor = max(self.floor, edge.odds + 9 - self.knows.costs.slack)
            self.found_whole |= edge.odds > unit.rest_odds
        edge.start, edge.end, edge.tricks, edge.word = self.start, state.at, state.tricks, word.data
        edge.soft = state.soft or state.tricks & (RESPELLING | SEPARATOR | JOIN) != 0
        edge.heat = state.size - state.own if state.tricks & STAND_IN else 0
        if state.tricks & LOOKALIKE:
            edge.heat, edge.soft = 2, edge.soft or not unit.shape & MIXED_SCRIPT
            edge.odds += self.knows.costs.prior * (state.tricks == LOOKALIKE and self.heat >= 1)
        i = self.first
        while i < self.edges.size() and (
            self.edges[i].end != edge.end or self.edges[i].word != edge.word
        ):
            i += 1
        if i == self.first + MOST_EDGES or i < self.edges.size() and edge.odds < self.edges[i].odds:
            return 0
        edge.paired, edge.text.start = self.knows.paired(word), self.texts.size()
        self.write(&state, use)
        edge.text.end = self.texts.size()
        self.edges.resize(max(self.edges.size(), i + 1))
        self.edges[i] = edge
        return 0

    cdef int offer_space(self) except -1 nogil:
        """`you_are_bad`, and `you*are*bad` with any mark that honest words are not joined by."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef Glyph* mark = glyphs + self.start
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef int before, after
        cdef bint repeats
        if not (self.start and (mark - 1).traits & (mark + 1).traits & LETTER) or unit[1].run_end:
            return 0
        if mark.traits & (GAP | DOTTED | HASHTAG | HANDLE | SETTLED | EMOJI) or (
            <Py_UCS4>mark.code in "—–…"
        ):
            return 0
        before, after = (unit - 1).start - 1, (unit + 1).end
        repeats = before > 0 and glyphs[before].code == mark.code or (
            glyphs[after].code == mark.code and glyphs[after + 1].traits & LETTER
        )
        if mark.code == ord("_") or (
            repeats
            and mark.kind.sound not in b"-/,'()[]"
            and ((unit - 1).shape | (unit + 1).shape) & SOLID
        ):
            self.texts.push_back(b" ")
            self.edges.push_back(Edge(
                self.start, self.start + 1, Span(self.texts.size() - 1, self.texts.size()),
                unit.odds + 1, SPLIT, NULL, -1, 0, True,
            ))
        return 0

    cdef bint price_span(self, State* state, Use use) noexcept nogil:
        """Each `price_` adds to the cost, or says False. This one asks where the word ends."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef Unit* last_unit = self.window.unit_at(state.at - 1)
        cdef bint is_cut = state.at < last_unit.end
        if first.chunk == last.chunk and first.traits & SETTLED:
            return False
        # A look-alike domain must not become the real one.
        if last.traits & (last + 1).traits & DOTTED or (
            self.start and first.traits & (first - 1).traits & DOTTED
        ):
            return False
        if is_cut or self.start > unit.start:
            if use.zipf < LEAST_AS_PIECE[min(state.size + (use.roles & RUDE != 0), 4)]:
                return False
            if is_cut and (last_unit.shape & TRUSTED or last.traits & SETTLED):
                return False
            if is_cut and use.zipf < COMMON and state.size < 7 and not use.roles & RUDE:
                return False
            if state.tricks & (GUESSES | MASK | ACCENT) or first.traits & (HASHTAG | HANDLE):
                return False
            if not use.roles & RUDE and (  # what any long name can be cut into
                state.size <= 3 and use.zipf < 6 or use.roles & NAME and use.zipf < 4
                or state.size == 1 and self.start > unit.start and use.zipf < 7.2
            ):
                state.cost += self.knows.costs.informal
            if state.tricks & (DOUBLED | STRETCH) == DOUBLED:
                return False
            if is_cut and use.zipf < 5.2:  # it may be the head of a compound
                state.cost += self.knows.costs.compound
            state.tricks |= SPLIT
            return state.own and self.knows.tricks & SPLIT
        if state.tricks or state.pieces > 1:
            return unit != last_unit or not unit.shape & TRUSTED
        state.tricks = CASE
        return (
            unit.shape & MIXED_CASE
            and unit == last_unit
            and self.knows.tricks & CASE
            and use.roles & (STANDARD | NAME) == STANDARD
            and (use.roles & RUDE or state.size > 3 and not unit.shape & CAMEL)
            and not first.traits & HANDLE
        )

    cdef bint price_separators(self, State* state, Use use) noexcept nogil:
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef bint bold = self.knows.bold, apart = state.skipped & GAP != 0
        cdef bint is_word = use.roles & (RUDE | STANDARD) and (
            use.zipf > COMMON or not use.roles & NAME
        )
        cdef uint32_t trick = JOIN if apart else SEPARATOR, every = SOLID, gap = 0
        cdef int at, capitals = 0
        cdef float rarest = 9
        cdef Unit* unit
        if apart and self.start and glyphs[self.start - 1].kind.sound == b"'":
            if not self.window.unit_at(self.start).run_end or glyphs[self.start].code == ord("s"):
                return False  # it's ex
        for at in range(self.start, state.at + 1):
            unit = self.window.unit_at(min(at, state.at - 1))
            if apart and glyphs[at].kind.sound == b"'" and (
                state.longest > 1 or state.skipped & UNEVEN and at < state.at
            ):
                return False  # does n't
            if unit.shape & WORD:
                every, rarest = every & unit.shape, min(rarest, unit.odds + 9)
                capitals += self.start < at < state.at and glyphs[at].traits & UPPER != 0
            elif at < state.at and glyphs[at].traits & GAP:  # a wider gap parts two words
                state.cost += 2 * (0 < gap < glyphs[at].code)
                gap = gap or glyphs[at].code
        if state.tricks & (STAND_IN | MASK) and not bold:
            return False
        if 2 * state.own <= state.size and (
            state.own < 2 or state.pieces < state.size or state.skipped & (CROWDED | UNEVEN)
        ):
            return False  # 1 d 1 0 t is a word, and x 4 x 1.5 is not
        if max(state.longest, state.piece) == 1 and (  # letter by letter
            state.pieces > 2 or apart and use.zipf > 6 and self.is_in_long_run(state.at)
        ):
            if state.pieces < 5 and (not is_word or state.skipped & (UNEVEN | DIGIT)):
                return False
            if state.skipped & (UNEVEN | CROWDED) and not bold:
                return False
            if state.mark == ord(".") and state.pieces < 5 and not use.roles & RUDE and (
                capitals
                or glyphs[state.at].code == ord(".") and not glyphs[state.at + 1].traits & BARRIER
            ):
                state.cost += 3.5  # U.S.A. and b.i.d.
            state.cost += self.knows.costs.spelt + 2 * is_honest_mark(state.mark)
            state.cost += self.knows.costs.informal * (state.pieces == 2)
            state.soft |= state.pieces < 4
            state.tricks |= SPACED if apart else STAND_IN
            return self.knows.tricks & (SPACED if apart else SEPARATOR)
        if state.skipped & (CROWDED | UNEVEN) or not is_word or not self.knows.tricks & trick:
            return False
        if 0 < capitals < state.own - 1 or state.tricks & STAND_IN and state.own < 4:
            return False
        if state.size < (3 if bold and use.zipf > VERY_COMMON else 4):
            return False
        if state.pieces == 2 and (
            is_honest_mark(state.mark)
            or every and apart
            or rarest > UNCOMMON and (
                not bold or state.mark == ord("-") and (every or not is_rude_but_no_slur(use))
            )
        ):
            return False
        if not bold and (every or use.zipf < COMMON or is_honest_mark(state.mark)):
            return False
        state.tricks |= trick
        state.cost += self.knows.costs.join if apart else self.knows.costs.separator
        state.cost += 0.6 * (state.pieces - 2) - 1.5 * (state.skipped & MARKUP != 0)
        while state.skipped & MARKUP and glyphs[state.at].code == state.mark:  # terr||ible||
            state.at += 1
        return True

    cdef bint is_in_long_run(self, int end) noexcept nogil:
        """Whether the letters up to `end` are among six or more single ones."""
        cdef int run_end = self.window.unit_at(self.start).run_end
        return run_end >= max(end, 11) and self.window.unit_at(run_end - 11).run_end == run_end

    cdef bint holds(self, State* state, uint32_t traits, uint32_t code) noexcept nogil:
        """Whether one of the word's glyphs has one of these traits, or this code."""
        cdef int at
        for at in range(self.start, state.at):
            if self.window.glyphs[at].traits & traits or self.window.glyphs[at].code == code:
                return True
        return False

    cdef bint price_signs(self, State* state, Use use) noexcept nogil:
        """Stand-ins, masks, accents and look-alikes."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef bint bold = self.knows.bold, is_rude = use.roles & RUDE
        if not state.own and (self.heat < HOT or state.tricks != STAND_IN):
            return False
        if unit.shape & CAPITALS and (state.soft or state.tricks & ACCENT) and not is_rude:
            return False  # a capital I is itself, and capitals often lack their accents
        if not bold and state.tricks & STAND_IN and state.tricks & SLIP:
            return False  # interp1d
        if state.tricks & (ACCENT if bold else STAND_IN | MASK * (not is_rude)):
            if not use.roles & STANDARD or use.roles & NAME and use.zipf < VERY_COMMON:
                return False
            if state.size < 3 or state.tricks & ACCENT and state.pieces > 1:
                return False
        if state.tricks & STAND_IN and state.pieces == 1 and self.heat < HOT:
            if not is_rude and ((last + 1).code == ord(")") or state.own < 3):
                if self.holds(state, 0, ord("(")) or not bold and self.holds(state, 0, ord("|")):
                    return False  # sin(x), O(n log n), m|n
            if not bold and 2 * state.own < state.size:
                return False
            if state.tricks == STAND_IN and unit.shape & MIXED_CASE and not (
                bold or is_rude or state.soft
            ):
                return False  # Point3D
            if not (bold or is_rude) and unit.shape & TITLE and unit.end < state.at and self.start:
                return False  # P!nk
            if not is_rude and (state.size < 3 or state.own < 2 and (
                state.size < 4 or use.zipf < 4
            )):
                return False  # B3, A11
        if state.tricks & LOOKALIKE and (is_greek(first.code) or is_greek(last.code)):
            if not use.roles or state.tricks & GUESSES and not bold:
                return False  # Δtime, τrise
            if self.heat < 1 and state.size < (5 if unit.shape & MIXED_CASE else 3):
                return False  # TNFα, κB
            if self.heat < 1 and not is_rude and (
                state.rough or state.slips > 1 or state.tricks & SPLIT and use.zipf < 6.5
            ):
                return False  # εgreedy, βarrestin
        if state.tricks == LOOKALIKE and unit.shape & MIXED_CASE and self.heat < 1 and not is_rude:
            if state.size == 4 and is_greek((last - 1).code):
                return False  # NFκB
        if state.tricks & MASK:
            if not self.holds(state, MASKING, 0):  # then only a whole, rude word is likely
                state.cost += self.knows.costs.separator
                if state.own < 3 or state.tricks != MASK or not last.traits & LETTER:
                    return False
                return is_rude_but_no_slur(use)
            if state.size < 3 or state.own < (1 if bold and is_rude else 2 if bold else 4):
                return False
            if state.own < 3 and use.zipf < 4 and not is_rude:
                return False  # a*b
            if state.own < 2 and state.tricks & STAND_IN or last.traits & MASKING and (
                last[1].traits & DIGIT or last[1].code == ord("(")
            ):
                return False  # n**3, x**(a + b)
            if last.traits & MASKING and last.unit == first.unit + 1 and unit.shape & SOLID:
                return False  # a footnote
            return is_rude or not self.has_emphasis()
        return True

    cdef bint has_emphasis(self) noexcept nogil:
        """Whether the stars in this word are Markdown's, as in `**cat**s` and `wi**th**`."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef int at, pairs = 0, end = self.window.unit_at(self.start).rest_end
        for at in range(self.start, min(end, self.start + MOST_LETTERS)):
            pairs += glyphs[at].code == glyphs[at + 1].code == ord("*") != glyphs[at + 2].code
        return pairs > 1 or self.start and glyphs[self.start - 1].code == ord("*")

    cdef bint seems_coined(self, State* state) noexcept nogil:
        """Programmers put a letter before a word, or a consonant after it: kqueue, ssize, colx."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef bint is_longer = state.size < state.at - self.start
        if self.letters[0] != first.code or state.tricks & DOUBLED and first.code == first[1].code:
            return is_longer or state.rough
        return is_longer and not (
            self.letters[state.size - 1] == last.code or is_vowel(last.kind.sound)
        )

    cdef bint price_spelling(self, State* state, Use use) noexcept nogil:
        cdef Glyph* last = &self.window.glyphs[state.at - 1]
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef int size = state.at - self.start
        cdef bint guessed = state.tricks & GUESSES != 0, is_rude = use.roles & RUDE
        if not use.roles & (STANDARD | RUDE):
            if guessed and use.zipf < UNCOMMON or state.tricks & STRETCH and use.zipf < COMMON:
                return False
            state.cost += self.knows.costs.informal
        if state.tricks & (DOUBLED | GUESSES) and (
            state.size < 2 + guessed or last.traits & HANDLE
        ):
            return False
        if unit.shape & WRONG or state.tricks & APOSTROPHE:
            return unit.shape & WRONG
        if not self.knows.bold and state.tricks & RESPELLING:
            if unit.shape & (MIXED_CASE | CAPITALS) or state.size < 4 or use.roles & (NAME | RUDE):
                return False
            if state.tricks & SPLIT and use.zipf < VERY_COMMON:
                return False
            # People drop a last letter, or double it, on purpose.
            if state.tricks & DOUBLED and last.code == (last - 1).code and not use.roles & GIVEN:
                return False
            if guessed and self.letters[state.size - 1] & SUPPLIED and state.size > size:
                return False
            if unit.is_plain and self.seems_coined(state):
                return False
        if guessed and not is_rude and (
            unit.shape & CAPITALS and size <= 3
            or (unit.shape & CAMEL or use.roles & NAME) and state.slips > 1
            or unit.shape & CAMEL and (state.rough or size <= 5)
            or unit.shape & MIXED_CASE and state.tricks & STAND_IN  # pT1aN0
        ):
            return False
        if guessed and unit.shape & LISTED and self.letters[0] & SUPPLIED:  # tarted
            state.cost += self.knows.costs.doubtful
        if unit.shape & LISTED and state.tricks & RESPELLING:
            state.cost += self.knows.costs.listed
        if state.rough:
            state.cost += self.knows.costs.rough
            state.cost += self.knows.costs.doubtful * ((unit.shape & LISTED != 0) + (size <= 3))
        if may_be_name(unit) and state.tricks & (GUESSES | SPLIT | ACCENT):
            state.cost += self.knows.costs.name * (1 if state.rough else 0.2)
        if use.roles & NAME and state.tricks & RESPELLING and not is_rude:  # a name is a poor guess
            state.cost += 0.7 * (not may_be_name(unit)) + 1.5 * (use.zipf < VERY_COMMON)
        return True

    cdef bint is_variable(self, State* state) noexcept nogil:
        """A name like `c_ap` beside a lone equals sign, or in a call."""
        cdef Glyph* first = &self.window.glyphs[self.start]
        cdef Glyph* after = &self.window.glyphs[state.at]
        if first[1].code != ord("_"):
            return False
        if self.start > 1 and (
            (first - 2).kind.sound == b"="
            or (first - 1).kind.sound in b"=(" and (first - 2).traits & LETTER
        ):
            return True
        return after[1].kind.sound == b"=" and after[2].traits & GAP

    cdef bint price_rudeness(self, State* state, Use use) noexcept nogil:
        """Rude words are the ones most often disguised, but only a sure disguise brings a slur."""
        cdef Unit* unit = self.window.unit_at(self.start)
        if use.roles & RUDE and state.pieces <= 2 and self.is_variable(state):
            return False
        if use.roles & SLUR:
            if state.own < 2 and state.tricks & STAND_IN and self.heat < HOT:
                return False  # a letter and a number make a model's name
            if state.tricks & GUESSES and (
                state.rough or state.slips > 1 or state.at - self.start < 5
            ):
                return False
            if state.tricks & RESPELLING & ~CASE and not state.tricks & (STRETCH | SPACED):
                if may_be_name(unit) or not self.knows.bold:
                    return False
        if use.roles & RUDE and state.tricks & (
            ~(SPLIT | CASE | JOIN) if self.knows.bold else MASK
        ):
            if not state.rough and unit.shape & (TITLE | LISTED) != TITLE | LISTED:
                state.cost -= self.knows.costs.rude * (2 if state.tricks & MASK else 1)
        return True

    cdef int write(self, State* state, Use use) except -1 nogil:
        """Append the word's letters, in the case of those that were written."""
        cdef int i, capitals = 0, small = 0, written = 0
        cdef uint32_t letter
        cdef bint guessed = state.tricks & GUESSES
        cdef bint evened = guessed or self.knows.bold and use.roles & (STANDARD | NAME) == STANDARD
        for i in range(state.size):
            written += not self.letters[i] & SUPPLIED
        for i in range(state.size):
            if not (written and self.letters[i] & SUPPLIED):
                letter = self.letters[i] & ~SUPPLIED
                capitals += is_upper(letter)
                small += <uint32_t>to_upper(letter) != letter != ord("ß")
        for i in range(state.size):
            letter = self.letters[i] & ~SUPPLIED
            if not small and capitals > (not self.letters[0] & SUPPLIED):
                letter = to_upper(letter) if self.letters[i] & SUPPLIED else <Py_UCS4>letter
            elif i and (evened or self.letters[i] & SUPPLIED):
                letter = to_lower(letter)
            elif not i and guessed and self.window.glyphs[self.start].traits & UPPER:
                letter = to_upper(letter)
            if i + 1 == state.size and letter == ord("σ"):  # Unicode's one rule of place
                letter = ord("ς")
            append_char(self.texts, letter)
        return 0
