# Of all the paths through a suspect stretch, takes the likeliest.
#
# One path is always the text as written. A path's odds are those of its words, times how well each
# follows the last, times the cost of the tricks that it assumes.

cdef enum:
    BEAM = 6
    AS_WRITTEN = -1
    NEVER = 1000


cdef struct Path:
    float odds
    int start  # of its last step
    int slot  # of the path that it goes on from
    int edge
    int32_t paired  # its last word
    uint32_t tricks
    int soft  # how many of its words could be honest in another language
    int splits
    bint at_word  # its last step was a word
    bint parted  # a space goes before that word


cdef struct Beam:
    Path paths[BEAM + 1]  # as written first
    int count


cdef struct Found:
    size_t row
    Span stretch  # in characters
    string text
    float cost
    uint32_t tricks


@cython.final
cdef class Lattice:
    """The work of one call on one thread."""

    cdef Knowledge knows
    cdef Chunks chunks
    cdef Surroundings surroundings
    cdef Window window
    cdef Walk walk
    cdef Edges edges
    cdef vector[Beam] beams
    cdef vector[char] reached
    cdef vector[Path] trail
    cdef vector[Found] taken, doubts
    cdef View text
    cdef size_t row
    cdef Py_ssize_t done  # the end of the last change
    cdef Cursor cursor
    cdef int start, end
    cdef bint lists_doubts
    cdef int32_t last_word

    def __cinit__(self, Knowledge knows not None, bint lists_doubts):
        self.knows, self.chunks, self.window = knows, Chunks(knows), Window(knows)
        self.walk, self.lists_doubts = Walk(self.window), lists_doubts
        self.edges, self.surroundings = self.walk.edges, Surroundings(self.chunks)

    cdef int read(self, View text, size_t row) except -1 nogil:
        """Read each run of suspect chunks, with a neighbour on each side."""
        cdef size_t first, count, at = 0, last = 0
        self.text, self.row, self.done, self.cursor = text, row, 0, Cursor(text, 0, 0)
        self.last_word = -2  # or the text before would be this one's context
        self.chunks.scan(text)
        self.surroundings.weighed.clear()
        count = self.chunks.chunks.size()
        while at < count:
            if not self.chunks.is_worth_reading(at):
                at += 1
                continue
            first = at
            first -= first > last
            while first > last and (self.is_short(first) or self.is_piece(first - 1)):
                first -= 1
            while first < at and self.chunks.chunks[first].whole.start < self.done:
                first += 1
            last = min(at + 1, count - 1)
            while last + 1 < count and (
                self.chunks.is_worth_reading(last)
                or self.is_piece(last + 1)
                or self.is_short(last) and self.chunks.is_worth_reading(last + 1)
                or self.is_short(last) and self.is_short(last - 1) and self.is_short(last + 1)
            ):
                last += 1
            self.read_chunks(first, last)
            at = last + 1
        return 0

    cdef inline bint is_short(self, size_t at) noexcept nogil:
        return self.chunks.letters_in(at) <= 2

    cdef inline bint is_piece(self, size_t at) noexcept nogil:
        return self.chunks.chunks[at].verdict == PIECE and self.chunks.letters_in(at) <= 3

    cdef int read_chunks(self, size_t first, size_t last) except -1 nogil:
        cdef size_t number
        cdef Py_ssize_t at = 0
        cdef Span whole
        cdef bint in_column
        self.window.glyphs.clear()
        for number in range(first, last + 1):
            whole = self.chunks.chunks[number].whole
            if self.chunks.chunks[number].verdict == LITERAL:
                continue
            if self.window.glyphs.size():
                in_column = self.knows.bold and (
                    self.chunks.letters_in(number - 1) == self.chunks.letters_in(number) == 1
                )
                self.window.add_gap(self.text, Span(at, whole.start), number, in_column)
            at = self.window.add(self.text, whole.start, self.chunks.chunks[number], number)
            while at < whole.end or self.window.glyphs.size() > MOST_GLYPHS - 2:
                self.read_window(at)
                at = self.window.add(self.text, at, self.chunks.chunks[number], number)
        return self.read_window(at)

    cdef int read_window(self, Py_ssize_t last_byte) except -1 nogil:
        """Decide each stretch that no reading reaches out of."""
        cdef int at = 0
        cdef size_t known
        cdef Unit* unit
        self.window.close(last_byte)
        self.reached.assign(self.window.glyphs.size(), False)
        self.edges.heat, self.end = 0, -1
        while at < self.window.size:
            self.start, self.last_word = at, self.last_word if at == self.end + 1 else -2
            self.end = at + 1
            self.edges.edges.clear()
            self.edges.texts.clear()
            while at < self.end or not self.window.glyphs[at].traits & GAP:
                unit = self.window.unit_at(at)
                self.end = max(self.end, unit.end, unit.run_end)
                if (at == unit.start or self.reached[at]) and self.may_start(at):
                    known = self.edges.edges.size()
                    self.walk.find(at)
                    for known in range(known, self.edges.edges.size()):
                        self.end = max(self.end, self.edges.edges[known].end)
                        self.reached[self.edges.edges[known].end] = True
                at += 1
            self.end = at
            if self.edges.edges.size():
                self.search()
                self.choose()
            else:
                self.last_word, self.edges.heat = -2, self.edges.heat / 2
            at += 1
        self.window.glyphs.clear()
        return 0

    cdef inline bint may_start(self, int at) noexcept nogil:
        """A word that starts in a clean chunk must reach out of it."""
        cdef Glyph* glyph = &self.window.glyphs[at]
        if glyph.traits & SETTLED:
            return glyph.chunk != self.window.glyphs[self.window.size - 1].chunk
        return not glyph.traits & GAP

    cdef int32_t word_at(self, int at) noexcept nogil:
        """The number among the pairs of the word that is written at a glyph, or -1."""
        cdef Unit* unit
        if not 0 <= at < self.window.size:
            return -1
        unit = self.window.unit_at(at)
        if not (unit.shape & TRUSTED or self.start <= at < self.end):
            return -1
        return self.knows.paired(self.window.spell(unit.start, unit.end))

    cdef inline float fit(self, int32_t first, int32_t second) noexcept nogil:
        return self.knows.costs.context * self.knows.pairs.affinity(first, second)

    cdef int search(self) except -1 nogil:
        """Fill the beams. The edges are in the order of their starts."""
        cdef size_t edge = 0
        cdef int at, slot
        cdef int32_t word
        cdef Beam* beam
        cdef Unit* unit
        cdef Edge* reading
        cdef Path path
        self.beams.resize(max(self.beams.size(), <size_t>(self.end - self.start + 1)))
        for at in range(self.end - self.start + 1):
            self.beams[at].count, self.beams[at].paths[0].odds = 0, -NEVER * NEVER
        if self.last_word == -2:
            self.last_word = self.word_at(self.start - 2)
        if self.start and self.window.glyphs[self.start - 1].traits & BARRIER:
            self.last_word = -1
        self.beams[0].paths[0] = Path(0, -1, 0, AS_WRITTEN, self.last_word, 0, 0, 0, False, False)
        for at in range(self.start, self.end):
            beam, unit = &self.beams[at - self.start], self.window.unit_at(at)
            if at == unit.start:
                word = self.word_at(at) if unit.shape & WORD else -1
                for slot in range(beam.count + 1):
                    path = beam.paths[slot]
                    path.odds += unit.stray_odds if slot else unit.odds
                    path.at_word &= path.edge != AS_WRITTEN  # honest words may touch: don't5
                    path.edge = AS_WRITTEN
                    if self.window.glyphs[at].traits & GAP or self.window.glyphs[at].code == 45:
                        word = path.paired
                    elif not unit.run_end:
                        path.odds += self.fit(path.paired, word)
                    self.extend(path, at, slot, unit.end, word, unit.shape & WORD)
            while edge < self.edges.edges.size() and self.edges.edges[edge].start == at:
                reading = &self.edges.edges[edge]
                for slot in range(at != unit.start, beam.count + 1):
                    path = beam.paths[slot]
                    path.odds += reading.odds + self.fit(path.paired, reading.paired)
                    if not (slot and path.at_word):
                        path.odds -= self.knows.costs.prior
                        path.soft += reading.soft
                    if slot == 0 and unit.run_end and at > self.start + 1:
                        path.odds += (unit - 2).stray_odds - (unit - 2).odds
                    path.edge, path.tricks = edge, path.tricks | reading.tricks
                    self.extend(
                        path, at, slot, reading.end, reading.paired,
                        self.edges.texts[reading.text.start] != 32,
                    )
                edge += 1
        return 0

    cdef void extend(
        self, Path path, int start, int slot, int end, int32_t word, bint is_word
    ) noexcept nogil:
        cdef Beam* beam = &self.beams[end - self.start]
        cdef int i, worst = 1
        path.parted = path.at_word and is_word
        if path.parted:
            if not self.knows.tricks & SPLIT:
                return
            path.odds -= self.knows.costs.split * (self.knows.costs.again if path.splits else 1)
            path.tricks, path.splits = path.tricks | SPLIT, path.splits + 1
            path.soft = max(path.soft, 1)
        path.start, path.slot, path.paired, path.at_word = start, slot, word, is_word
        if slot == 0 and path.edge == AS_WRITTEN:
            beam.paths[0] = path
        elif beam.count < BEAM:
            beam.count += 1
            beam.paths[beam.count] = path
        else:
            for i in range(2, BEAM + 1):
                if beam.paths[i].odds < beam.paths[worst].odds:
                    worst = i
            if path.odds > beam.paths[worst].odds:
                beam.paths[worst] = path

    cdef int choose(self) except -1 nogil:
        cdef Beam* beam = &self.beams[self.end - self.start]
        cdef int slot, best = 0
        cdef int32_t following = self.word_at(self.end + 1)
        cdef Span stretch = Span(self.end, self.start)
        cdef float lead = -NEVER
        cdef bint seems_reversed = False
        cdef Path path
        if self.window.glyphs[self.end].traits & BARRIER:
            following = -1
        for slot in range(beam.count + 1):
            beam.paths[slot].odds += self.fit(beam.paths[slot].paired, following)
            if slot:
                lead = max(lead, beam.paths[slot].odds - beam.paths[0].odds)
                seems_reversed |= lead > -1 and beam.paths[slot].tricks & REVERSED != 0
        if seems_reversed:
            self.hint_reversal()
        if lead > -self.knows.costs.slack * self.lists_doubts:
            self.hold_back(beam)
        for slot in range(1, beam.count + 1):
            if beam.paths[slot].odds > beam.paths[best].odds:
                best = slot
        self.last_word, self.edges.heat = beam.paths[best].paired, self.edges.heat * 0.6
        if best and beam.paths[best].soft:  # it turned out to be in the language
            self.surroundings.weigh(self.window.glyphs[self.end - 1].chunk)[0] = Evidence(-1.5, 0)
        if self.lists_doubts:
            self.list_doubts(beam, beam.paths[best].odds)
        if best:
            self.trace(best, &stretch)
            for path in self.trail:
                if path.edge != AS_WRITTEN:
                    self.edges.heat += self.edges.edges[path.edge].heat
            self.note(self.taken, stretch, 0)
            self.done = self.window.glyphs[stretch.end].start
        return 0

    cdef int hint_reversal(self) except -1 nogil:
        """Reversed neighbours look foreign and hold the word back, so the caller is told of it."""
        cdef size_t chunk = self.window.glyphs[self.start].chunk
        cdef Evidence around
        self.surroundings.around(chunk, chunk, &around)
        if around.foreign > -1:
            self.taken.push_back(Found(self.row, Span(0, 0), string(), 0, REVERSED))
        return 0

    cdef int list_doubts(self, Beam* beam, float best) except -1 nogil:
        """Note the paths that came near the best. Nothing that the repair reads may change here."""
        cdef Span stretch = Span(self.end, self.start)
        cdef int slot
        for slot in range(1, beam.count + 1):
            if best - beam.paths[slot].odds < self.knows.costs.slack:
                self.trace(slot, &stretch)
        for slot in range(beam.count + 1 if stretch.start < stretch.end else 0):
            if best - beam.paths[slot].odds < self.knows.costs.slack:
                self.trace(slot, &stretch)
                self.note(self.doubts, stretch, best - beam.paths[slot].odds)
        return 0

    cdef int hold_back(self, Beam* beam) except -1 nogil:
        """Charge the readings for what says that the text is foreign, or jargon, or casual."""
        cdef size_t first = self.window.glyphs[self.start].chunk
        cdef size_t last = self.window.glyphs[self.end - 1].chunk
        cdef Unit* unit = self.window.unit_at(self.start)
        cdef Evidence around = Evidence(0, -1)
        cdef Path* path
        cdef int slot
        cdef size_t at
        for slot in range(1, beam.count + 1):
            path = &beam.paths[slot]
            if not path.soft or path.odds < beam.paths[0].odds - self.knows.costs.slack:
                continue
            if around.jargon < 0:
                self.surroundings.around(first, last, &around)
                if around.foreign > -0.5 and last <= first + 1:  # then its own words tell
                    for at in range(first, last + 1):
                        around.foreign += max(0, self.surroundings.weigh(at).foreign - 1)
                if unit.shape & MIXED_CASE and self.window.glyphs[unit.start].traits & UPPER:
                    around.jargon += 2 * self.surroundings.weigh(first).jargon
            path.odds -= self.knows.costs.foreign * max(0, around.foreign) * path.soft
            if around.foreign > 3:  # then how odd its letters look says nothing
                path.odds -= min(4, max(0, -9 - unit.odds))
            if path.tricks & (SLIP | VOWELS | SPLIT):
                path.odds -= self.knows.costs.jargon * min(around.jargon, 3)
            if path.tricks & APOSTROPHE and not self.surroundings.is_careful(first):
                beam.count = 0
                break
        return 0

    cdef int trace(self, int slot, Span* stretch) except -1 nogil:
        """Put a finished path's steps in `trail`, last first. Widen `stretch` to its changes."""
        cdef int at = self.end
        cdef Path path
        self.trail.clear()
        while at > self.start:
            path = self.beams[at - self.start].paths[slot]
            self.trail.push_back(path)
            if path.edge != AS_WRITTEN:
                stretch[0] = Span(min(stretch.start, path.start), max(stretch.end, at))
            at, slot = path.start, path.slot
        return 0

    cdef int note(self, vector[Found]& notes, Span stretch, float cost) except -1 nogil:
        """Add what the path in `trail` makes of these glyphs."""
        cdef Glyph* glyphs = self.window.glyphs.data()
        cdef Py_ssize_t i, done = glyphs[stretch.start].start, end = glyphs[stretch.end].start
        cdef Found found
        cdef Path* path
        cdef Edge* edge
        found.row, found.cost, found.tricks = self.row, cost, 0
        found.stretch.start = characters_before(&self.cursor, done)
        found.stretch.end = characters_before(&self.cursor, end)
        for i in range(<Py_ssize_t>self.trail.size() - 1, -1, -1):
            path = &self.trail[i]
            if path.parted or path.edge != AS_WRITTEN:
                append(found.text, part(self.text, done, glyphs[path.start].start))
                done = glyphs[path.start].start
            if path.parted:
                found.text.push_back(32)
            if path.edge != AS_WRITTEN:
                edge = &self.edges.edges[path.edge]
                append(found.text, part(view_of(self.edges.texts), edge.text.start, edge.text.end))
                done, found.tricks = glyphs[edge.end].start, path.tricks
        append(found.text, part(self.text, done, end))
        notes.push_back(found)
        return 0
