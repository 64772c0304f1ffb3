# What the neighbours of a suspect word say: is the text in another language, or jargon?

cdef struct Evidence:
    float foreign  # powers of ten for another language; under 0 for this one
    float jargon  # how many words look like code or slang


cdef enum:
    REACH = 6  # chunks on each side that count
    UNWEIGHED = -1

# The odds against a change of language between two words, and between two sentences.
cdef float SWITCH = 4, SWITCH_AT_STOP = 2
cdef float FADING = 0.85  # what is left of a word's evidence one word further on


cdef inline float clip(float value, float limit) noexcept nogil:
    return max(-limit, min(limit, value))


cdef inline bint is_small(View word, Py_ssize_t at) noexcept nogil:
    return b"a" <= byte_at(word, at) <= b"z"


cdef bint is_code(View word) noexcept nogil:
    cdef Py_ssize_t at
    for at in range(word.size):
        if word.data[at] in b"_=(){}[]<>\\" or b"A" <= word.data[at] <= b"Z" and (
            is_small(word, at - 1) and is_small(word, at + 1) and is_small(word, at + 2)
        ):
            return True
    return False


cdef View without_elision(View word) noexcept nogil:
    """`homme` for `l'homme`."""
    cdef Py_ssize_t at
    for at in range(1, min(3, word.size - 4)):
        if word.data[at] & 0xC0 != 0x80 and char_at(word, at) in "'’":
            return part(word, at + width(word.data[at]), word.size)
    return word


@cython.final
cdef class Surroundings:
    cdef Chunks chunks
    cdef vector[Evidence] weighed

    def __cinit__(self, Chunks chunks not None):
        self.chunks = chunks

    cdef Evidence* weigh(self, size_t at) except NULL nogil:
        """What one chunk tells. Clear `weighed` for a new text."""
        cdef Span core = self.chunks.chunks[at].core
        cdef View word = part(self.chunks.text, core.start, core.end)
        cdef Py_ssize_t byte = 0
        cdef uint32_t code, traits, some = 0, every = LETTER | ALIEN
        cdef float elsewhere, foreign = 0
        cdef bint is_jargon, greek = False, cyrillic = False
        cdef Use use
        self.weighed.resize(self.chunks.chunks.size(), Evidence(0, UNWEIGHED))
        if self.weighed[at].jargon != UNWEIGHED:
            return &self.weighed[at]
        word = without_elision(part(word, 0, min(word.size, <Py_ssize_t>LONGEST_WORD)))
        while byte < word.size:
            code = char_at(word, byte)
            traits = self.chunks.knows.glyphs.of(code).traits
            greek, cyrillic = greek or 0x370 <= code < 0x400, cyrillic or 0x400 <= code < 0x530
            some, every, byte = some | traits, every & traits, byte + width(word.data[byte])
        self.chunks.key.clear()
        self.chunks.spell(word)
        use = self.chunks.knows.use_of(view_of(self.chunks.key))
        elsewhere = self.chunks.knows.common.use_of(view_of(self.chunks.key)).zipf
        if use.roles & (GIVEN | MISSPELT) or greek and cyrillic:  # no language mixes those
            foreign = -2
        elif elsewhere:  # of many languages, one has a short word by chance
            elsewhere -= 1.2 if use.roles & (STANDARD | NAME) == STANDARD else 0.7
            foreign = clip(elsewhere - max(use.zipf, 1), 3)
        elif every & ALIEN and some:
            foreign = 1.5 if self.chunks.chunks[at].verdict == SUSPECT else 3
        elif use.zipf > 3 or use.roles & STANDARD:
            foreign = clip(2.3 - max(use.zipf, 2.6), 2.5) * (some & LETTER != 0)
        elif every & some & LETTER and not some & ALIEN:
            foreign = 1.5 if some & ACCENTED else 0.3 if some & UPPER else 0.9
        is_jargon = is_code(word) or self.chunks.text.data[
            self.chunks.chunks[at].whole.start
        ] in b"={}#@"
        if some & (LETTER | UPPER) == LETTER:
            is_jargon |= use.zipf >= 1.8 and use.roles & (STANDARD | NAME | MISSPELT) in (
                0, STANDARD | NAME
            ) or word.size == 1 and word.data[0] in b"inru"
        self.weighed[at] = Evidence(foreign, is_jargon != 0)
        return &self.weighed[at]

    cdef int around(self, size_t first, size_t last, Evidence* total) except -1 nogil:
        """What the chunks on each side tell. Far ones count for little across a change of
        language, so that foreign filler does not hide the words beside it."""
        cdef float left = 0, right = 0, limit
        cdef size_t at
        total[0] = Evidence(0, 0)
        for at in range(first - min(first, <size_t>REACH), first):
            limit = SWITCH_AT_STOP if self.chunks.ends_sentence(at) else SWITCH
            left = clip(FADING * left + self.weigh(at).foreign, limit)
            total.jargon += self.weigh(at).jargon
        for at in range(min(last + REACH, self.chunks.chunks.size() - 1), last, -1):
            limit = SWITCH_AT_STOP if self.chunks.ends_sentence(at - 1) else SWITCH
            right = clip(FADING * right + self.weigh(at).foreign, limit)
            total.jargon += self.weigh(at).jargon
        total.foreign = left + right
        return 0

    cdef bint is_careful(self, size_t at) except -1 nogil:
        """Whether the writer keeps to the rules. Others leave out apostrophes on purpose."""
        cdef size_t other, count = self.chunks.chunks.size()
        cdef Span whole
        cdef View text = self.chunks.text
        if count <= 4:
            return True
        for other in range(at - min(at, <size_t>4 * REACH), min(count, at + 4 * REACH)):
            whole = self.chunks.chunks[other].whole
            if self.weigh(other).jargon or self.chunks.ends_sentence(other - 1) and (
                other == at or is_small(text, whole.start)
            ):
                return False
            if self.chunks.chunks[other].verdict == SUSPECT and self.weigh(other).foreign > -1:
                return False
        return True
