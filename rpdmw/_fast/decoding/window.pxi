# A suspect stretch of text as characters, and the odds that it means just what it says.
#
# Odds are log probabilities in powers of ten: a word's Zipf frequency less 9.

cdef enum:
    MOST_GLYPHS = 4096
    LONGEST_RUN = 4  # more of one character tell no more
    LONGEST_WEIGHED = 48


cdef enum Shape:
    WORD = 1
    TRUSTED = 2
    SOLID = 4  # trusted, and too common to be a piece of another word
    TITLE = 8
    CAPITALS = 16
    MIXED_CASE = 32
    LISTED = 64
    WRONG = 128  # a known misspelling
    CAMEL = 256  # its mixed case is a brand's or a plural's: FedEx, CPUs, mTOR, eDonkey
    MIXED_SCRIPT = 512
    STANDARD_WORD = 1024  # a dictionary has it, though too rare to trust


cdef struct Glyph:
    const Character* kind
    uint32_t code
    uint32_t traits
    Py_ssize_t start  # in bytes
    size_t chunk
    int unit


# A word, a number, a mark or a gap, as it is written.
cdef struct Unit:
    int start
    int end
    uint32_t shape
    float odds
    float stray_odds  # beside letters that were joined
    float rest_odds  # of it and what is tied to it, up to `rest_end`
    int rest_end
    bint is_plain  # it is only letters of the language
    int run_end  # of the single letters that it is one of


cdef float QUOTED = 2.5  # how much rarer a foreign word is here than at home
cdef float MISSPELT_ZIPF = -3, EDGE_MARK = 0.7, SAME_MARK = 0.3
# A letter in a list such as "w a s d", the next of the alphabet, and one left over from a word.
cdef float LISTED_LETTER = -1.6, NEXT_LETTER = -0.3, STRAY_LETTER = -7

# A letter and the accent that follows it are read as the accented letter.
cdef unordered_map[uint64_t, uint32_t] COMPOSED
for code in (*range(0xC0, 0x500), *range(0x1E00, 0x1F00)):
    parts = unicodedata.decomposition(chr(code)).split()
    if len(parts) == 2 and parts[0][0] != "<":
        COMPOSED[int(parts[0], 16) << 32 | int(parts[1], 16)] = code


cdef inline float number_odds(int digits) noexcept nogil:
    return -2.5 - 0.8 * digits


@cython.final
cdef class Window:
    cdef Knowledge knows
    cdef vector[Glyph] glyphs
    cdef vector[Unit] units
    cdef string key
    cdef int size

    def __cinit__(self, Knowledge knows not None):
        self.knows = knows
        self.key.reserve(12 * MOST_GLYPHS)  # so that `spell` cannot fail

    cdef int add_gap(self, View text, Span gap, size_t chunk, bint in_column) except -1 nogil:
        """One glyph for all that lies between two chunks. Its code is its width. A line break
        is a barrier, except in a column of single letters."""
        cdef Py_ssize_t spaces = 0, at = gap.start
        cdef uint32_t traits = GAP, asked = GAP if in_column else GAP | BARRIER
        while at < gap.end and not traits & BARRIER:
            if self.knows.glyphs.of(char_at(text, at)).traits & asked != GAP:
                traits |= BARRIER
            if text.data[at] == b"\t" and not self.knows.bold:  # it parts a table's cells
                traits |= BARRIER
            at, spaces = at + width(text.data[at]), spaces + 1
        self.glyphs.push_back(Glyph(self.knows.glyphs.of(32), spaces, traits, gap.start, chunk, 0))
        return 0

    cdef Py_ssize_t add(self, View text, Py_ssize_t at, Chunk chunk, size_t number) except -1 nogil:
        """Add a chunk from `at` while there is room, and return where that ended."""
        cdef uint32_t code, traits
        cdef uint64_t pair
        cdef int run = 0
        cdef const Character* kind
        cdef Py_ssize_t start
        while at < chunk.whole.end and self.glyphs.size() < MOST_GLYPHS:
            start, code = at, char_at(text, at)
            at += width(text.data[at])
            while at < chunk.whole.end and text.data[at] == 0xCC:
                pair = <uint64_t>code << 32 | <uint32_t>char_at(text, at)
                if not COMPOSED.count(pair):
                    break
                code, at = COMPOSED.at(pair), at + 2
            run = run + 1 if run and self.glyphs.back().code == code else 1
            if run <= LONGEST_RUN:
                kind, traits = self.knows.glyphs.of(code), chunk.traits
                if not chunk.core.start <= start < chunk.core.end:
                    traits &= ~DOTTED
                self.glyphs.push_back(Glyph(kind, code, kind.traits | traits, start, number, 0))
        return at

    cdef int close(self, Py_ssize_t end) except -1 nogil:
        """Part the glyphs into units and weigh each."""
        cdef int i, at = 0
        cdef Unit unit
        cdef Unit* own
        cdef Glyph* glyph
        self.size = self.glyphs.size()
        for _ in range(3):  # so that looking ahead needs no check
            self.glyphs.push_back(Glyph(self.knows.glyphs.of(32), 0, GAP | BARRIER, end, 0, -1))
        self.units.clear()
        while at < self.size:
            glyph = &self.glyphs[at]
            unit = Unit(at, at + 1, 0, 0, 0, 0, 0, False, 0)
            if glyph.traits & (LETTER | DIGIT):
                unit.end = self.word_end(at)
                self.weigh_word(&unit)
            elif not glyph.traits & GAP:
                unit.odds = -EDGE_MARK
                if at and (glyph - 1).code == glyph.code:
                    unit.odds = -SAME_MARK
                elif at and (glyph - 1).traits & (LETTER | DIGIT):
                    i = 1
                    while i < LONGEST_RUN and not glyph[i].traits & (LETTER | DIGIT | GAP):
                        i += 1
                    if glyph[i].traits & (LETTER | DIGIT):
                        unit.odds = -glyph.kind.rarity
            for i in range(at, unit.end):
                self.glyphs[i].unit = self.units.size()
            unit.stray_odds, at = unit.odds, unit.end
            self.units.push_back(unit)
        for i in range(<int>self.units.size() - 1, -1, -1):
            own = &self.units[i]
            own.rest_odds, own.rest_end, glyph = own.odds, own.end, &self.glyphs[own.end]
            if glyph.traits & (LETTER | DIGIT) or glyph.kind.sound == b"'" or (
                glyph.kind.count > 1 or glyph.code == 42
            ) and (glyph.code != 33 or not glyph[1].traits & GAP):
                own.rest_odds, own.rest_end = own.odds + own[1].rest_odds, own[1].rest_end
        self.find_runs()
        return 0

    cdef int word_end(self, int start) except -1 nogil:
        """An apostrophe belongs to a word only if the lists have it so."""
        cdef int end = start, further
        while self.glyphs[end].traits & (LETTER | DIGIT):
            end += 1
        further = end + 1
        if self.glyphs[end].kind.sound == b"'":
            while self.glyphs[further].traits & LETTER:
                further += 1
            if self.knows.trusts(self.knows.use_of(self.spell(start, further))):
                return further if further > end + 1 else end
        return end

    cdef View spell(self, int start, int end) noexcept nogil:
        """These glyphs as the lists would have them, until the next call."""
        cdef int at, i
        self.key.clear()
        for at in range(start, end):
            for i in range(self.glyphs[at].kind.readings[0].size):
                append_char(self.key, self.glyphs[at].kind.readings[0].letters[i])
        return view_of(self.key)

    cdef int weigh_word(self, Unit* unit) except -1 nogil:
        cdef int at, capitals = 0, letters = 0, size = unit.end - unit.start
        cdef uint32_t first, second, some = 0, every = ALIEN
        cdef bint stretched = False
        cdef float zipf, abroad, rarity = 0
        cdef Glyph* glyph
        cdef View word = self.spell(unit.start, unit.end)
        cdef Use use = self.knows.use_of(word)
        for at in range(unit.start, unit.end):
            glyph = &self.glyphs[at]
            some, every = some | glyph.traits, every & glyph.traits
            capitals += glyph.traits & UPPER != 0
            letters += glyph.traits & LETTER != 0
            rarity += glyph.kind.rarity * (glyph.traits & (ACCENTED | ALIEN) != 0)
            stretched = stretched or glyph.traits & LETTER and (
                glyph.kind.readings[0].base
                == glyph[1].kind.readings[0].base
                == glyph[2].kind.readings[0].base
            )
        if not letters:
            unit.shape, unit.odds = WORD, number_odds(size)
            return 0
        unit.shape = WORD | LISTED * (use.zipf > 0) | WRONG * (use.roles & MISSPELT != 0)
        unit.shape |= MIXED_SCRIPT * ((some ^ every) & ALIEN != 0)
        unit.is_plain = not some & (ALIEN | DIGIT)
        if capitals:
            unit.shape |= CAPITALS if capitals == letters > 1 else (
                TITLE if capitals == 1 and self.glyphs[unit.start].traits & UPPER else MIXED_CASE
            )
        first, second = self.glyphs[unit.start].traits, self.glyphs[unit.start + 1].traits
        if unit.shape & MIXED_CASE and (
            first & ~second & UPPER and capitals == 2
            or first & UPPER and capitals == size - 1 and glyph.code == 115
            or second & ~first & UPPER and (capitals == size - 1 < 5 or capitals == 1 and size > 5)
        ):
            unit.shape |= CAMEL
        if use.roles & MISSPELT and capitals and size < 7 and use.zipf < 3.3:  # it may be a name
            unit.shape, use.roles = unit.shape & ~WRONG, 0
        if self.knows.trusts(use) and not (stretched and not use.roles and self.knows.bold):
            unit.shape |= TRUSTED | SOLID * (not may_be_piece(use, size))
            zipf = use.zipf
        elif use.roles & MISSPELT:
            zipf = MISSPELT_ZIPF
        elif use.roles & STANDARD:
            unit.shape |= STANDARD_WORD
            zipf = max(use.zipf, 1) + self.knows.costs.rare
        elif size > LONGEST_WEIGHED:
            zipf = 9 - 1.3 * size
        else:
            if some & DIGIT:
                zipf = self.weigh_code(unit.start, unit.end)
            elif every & ALIEN:
                zipf = max(self.knows.common.use_of(word).zipf, 7.2 - rarity)
            elif some & ALIEN and size <= 3:  # κB
                zipf = 6 - size - rarity
            else:
                zipf = self.knows.novelty.zipf_of(word) + self.knows.costs.unlisted - rarity
            if use.zipf > 0 and not stretched:
                zipf = max(zipf, use.zipf + self.knows.costs.attested)
            abroad = 0 if some & SETTLED else self.knows.common.use_of(word).zipf
            if abroad:
                zipf = max(zipf, abroad - QUOTED)
        unit.odds = zipf - 9
        return 0

    cdef float weigh_code(self, int start, int end) except 100 nogil:
        """The Zipf frequency of letters and digits as a code, a measure or a numbered word."""
        cdef int cut = start + 1, at
        cdef uint32_t first = self.glyphs[start].traits & DIGIT
        cdef float zipf = 5.5 - 1.35 * (end - start)
        cdef Use use
        while cut < end and self.glyphs[cut].traits & DIGIT == first:
            cut += 1
        for at in range(cut, end):
            if self.glyphs[at].traits & DIGIT != first:
                continue
            if end - start == 4 and at == start + 3 and self.glyphs[cut].code == ord("1"):
                return 2  # l10n
            return zipf + 2 * (end - start <= 3 and self.glyphs[cut - 1].traits & UPPER != 0)  # T3a
        if first and end - cut <= 2:
            return max(zipf, 4.5 - 0.5 * (cut - start))
        use = self.knows.use_of(self.spell(cut, end) if first else self.spell(start, cut))
        if first:
            zipf = max(zipf, 1) if cut - start == 2 else zipf  # 49ers
            return max(zipf, use.zipf + 0.7 + number_odds(cut - start))
        use.zipf += 1.7 if self.glyphs[cut].code == ord("5") else 1  # top5 is no plural
        return max(zipf, use.zipf + number_odds(end - cut))

    cdef void find_runs(self) noexcept nogil:
        """Weigh three or more single letters, each a mark or a gap apart, as a list."""
        cdef int i, last, first = 0, count = self.units.size()
        cdef Unit* unit
        cdef Glyph* separator
        while first < count:
            last, separator = first, &self.glyphs[self.units[first].end]
            while (
                last + 2 < count
                and self.units[last].shape & self.units[last + 2].shape & WORD
                and self.units[last + 2].end - self.units[last].start == 3
                and not self.glyphs[self.units[last].end].traits & BARRIER
                and self.glyphs[self.units[last].end].kind == separator.kind
            ):
                last += 2
            for i in range(first, last + 1 if last >= first + 4 else first, 2):
                unit = &self.units[i]
                unit.run_end = self.units[last].end
                if unit.odds < 6.5 - 9:
                    unit.stray_odds = STRAY_LETTER
                if i > first:
                    (unit - 1).odds = max((unit - 1).odds, -EDGE_MARK)
                    (unit - 1).stray_odds = (unit - 1).odds
                    unit.odds = LISTED_LETTER
                    if self.glyphs[unit.start].code == self.glyphs[unit.start - 2].code + 1:
                        unit.odds = NEXT_LETTER
            first = last + 1

    cdef void turn(self, int start, int end) noexcept nogil:
        """Reverse the characters, while the units and places stay."""
        cdef Glyph* a = &self.glyphs[start]
        cdef Glyph* b = &self.glyphs[end - 1]
        while a < b:
            a.kind, a.code, a.traits, b.kind, b.code, b.traits = (
                b.kind, b.code, b.traits, a.kind, a.code, a.traits
            )
            a, b = a + 1, b - 1

    cdef inline Unit* unit_at(self, int glyph) noexcept nogil:
        return &self.units[self.glyphs[glyph].unit]
