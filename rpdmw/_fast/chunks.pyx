"""Sorts the chunks of a text into clean and suspect, and weighs what surrounds a suspect.

Nearly every chunk is a known word, and costs one look-up.
"""

cimport cython
from libc.stdint cimport uint8_t

from rpdmw._fast.glyphs cimport (
    ACCENTED, ALIEN, DIGIT, DOTTED, HANDLE, HASHTAG, LETTER, SETTLED, UPPER, Character,
)
from rpdmw._fast.knowledge cimport may_be_piece
from rpdmw._fast.text cimport (
    append_char, byte_at, char_at, count_chars, is_ascii_digit, is_ascii_letter, part, previous,
    view_of, width,
)
from rpdmw._fast.usage cimport GIVEN, MISSPELT, NAME, STANDARD, Use
from rpdmw._fast.wordmap cimport WordMap
from rpdmw._fast.words cimport next_chunk

cdef enum:
    REACH = 6  # chunks on each side that tell of a suspect's language
    LONGEST_WORD = 60
    UNWEIGHED = -1

# The odds against a change of language between two words, and between two sentences.
cdef float SWITCH = 4, SWITCH_AT_STOP = 2
cdef float FADING = 0.85  # what is left of a word's evidence one word further on
# Beside these, any two letters end a domain.
cdef WordMap ENDINGS = WordMap(
    "com org net edu gov mil int info biz name pro app dev xyz top site online shop store club live"
    " link click tech cloud bank support email page icu vip win mobi example test invalid".split(),
    True,
)


cdef inline float clip(float value, float limit) noexcept nogil:
    return max(-limit, min(limit, value))


cdef int address_kind(View core, bint bold) noexcept nogil:
    """2 for a URL or a mail address, 1 for a domain (unless bold, any dotted name), else 0."""
    cdef Py_ssize_t at, end
    cdef int kind = 0
    cdef bint mail = False
    for at in range(1, core.size - 2):
        mail |= core.data[at] == b"@"
        if core.data[at] == b":" and core.data[at + 1] == core.data[at + 2] == b"/":
            return 2
        if core.data[at] != b"." or not is_ascii_letter(core.data[at + 1]):
            continue
        end = at + 1
        while is_ascii_letter(byte_at(core, end)):
            end += 1
        if (
            end == at + 3 and not (core.data[at + 1] ^ core.data[at + 2]) & 32
            or ENDINGS.find(part(core, at + 1, end)) >= 0
        ) and (end == core.size or core.data[end] in b"/:?#.'"):
            if mail or byte_at(core, end) == b"/":
                return 2
            kind = 1
        elif not bold and end > at + 2:
            kind = 1
    return kind


@cython.final
cdef class Chunks:
    def __cinit__(self, Knowledge knows not None):
        self.knows = knows

    cdef int scan(self, View text) except -1 nogil:
        cdef Span span = Span(0, 0)
        cdef Py_ssize_t at, start
        cdef Chunk chunk
        cdef Use use
        self.text = text
        self.chunks.clear()
        self.weighed.clear()
        while True:
            start = span.end + (byte_at(text, span.end) == b" ")
            at = start + is_ascii_letter(byte_at(text, start))
            while start < at < text.size and <uint8_t>(text.data[at] - 97) < 26:
                at += 1
            if at > start and byte_at(text, at) == b" ":
                span = Span(start, at)
                use = self.knows.usage.use_of(part(text, start, at))
                if self.knows.trusts(use):
                    self.chunks.push_back(
                        Chunk(span, span, PIECE if may_be_piece(use, at - start) else CLEAN,
                        SETTLED)
                    )
                    continue
            elif not next_chunk(text, &span, not self.knows.bold):
                return 0
            chunk = Chunk(span, span, SUSPECT, 0)
            self.judge(&chunk)
            if chunk.verdict != SUSPECT:
                chunk.traits |= SETTLED
            self.chunks.push_back(chunk)

    cdef int judge(self, Chunk* chunk) except -1 nogil:
        cdef View text = self.text
        cdef Span* core = &chunk.core
        cdef const Character* edge
        cdef Py_ssize_t last
        cdef int kind
        while core.start < core.end:
            edge = self.knows.glyphs.of(char_at(text, core.start))
            if edge.traits & (LETTER | DIGIT) or edge.count > 1 and text.data[core.start] != b"(":
                break
            core.start += width(text.data[core.start])
        while core.start < core.end:
            last = previous(text, core.end)
            edge = self.knows.glyphs.of(char_at(text, last))
            if edge.traits & (LETTER | DIGIT) or edge.count > 1 and text.data[last] not in b"!(":
                break
            core.end = last
        chunk.verdict = <Verdict>self.judge_parts(chunk)
        if chunk.verdict != SUSPECT:
            # A word may be masked to its end.
            if self.knows.bold and byte_at(text, core.end) == b"*" \
                    and core.start == chunk.whole.start:
                chunk.verdict = SUSPECT
            return 0
        kind = address_kind(part(text, core.start, core.end), self.knows.bold)
        if kind == 2:
            chunk.verdict = ADDRESS
        chunk.traits = DOTTED * (kind == 1) | HASHTAG * (text.data[chunk.whole.start] == b"#")
        if text.data[chunk.whole.start] == b"@" or (
            byte_at(text, core.end) == b'"' and byte_at(text, core.end + 1) == b":"
        ):
            chunk.traits |= HANDLE
        return 0

    cdef int judge_parts(self, Chunk* chunk) except -1 nogil:
        """Judge the core whole, or else by the words that hyphens and the like join."""
        cdef View core = part(self.text, chunk.core.start, chunk.core.end)
        cdef Py_ssize_t at = 0, start = 0, pieces = 0
        cdef uint32_t traits = 0, code
        cdef int verdict = self.judge_word(core) if core.size else CLEAN
        if verdict != SUSPECT and not (core.size == 1 and is_ascii_digit(core.data[0])):
            return verdict
        while at < core.size:
            code = char_at(core, at)
            traits |= self.knows.glyphs.of(code).traits | LETTER * (code >= 128)
            at += width(core.data[at])
        if not traits & LETTER:  # a number may stand for a word among others that do
            if core.size <= 5 and self.knows.bold and self.chunks.size():
                return SUSPECT if self.chunks.back().verdict == SUSPECT else CLEAN
            return CLEAN
        at = 0
        while at <= core.size:
            if at == core.size and start or char_at(core, at) in "-'’/,—":
                if at > start:
                    verdict = self.judge_word(part(core, start, at))
                    pieces += verdict == PIECE
                    if verdict == SUSPECT or pieces > 1:
                        return SUSPECT
                start = at + width(byte_at(core, at))
            at += width(byte_at(core, at))
        return CLEAN if start else SUSPECT

    cdef int judge_word(self, View word) except -1 nogil:
        cdef Py_ssize_t at = 0, size = 0, capitals = 0
        cdef uint32_t traits, every = LETTER, some = 0
        cdef bint is_title = self.knows.glyphs.of(char_at(word, 0)).traits & UPPER != 0
        cdef bint unreadable = True
        cdef const Character* character
        cdef Use use
        while at < word.size:
            character = self.knows.glyphs.of(char_at(word, at))
            traits = character.traits
            every, some, size = every & traits, some | traits, size + 1
            capitals += traits & UPPER != 0
            unreadable &= character.count == 1 and traits & ALIEN != 0
            at += width(word.data[at])
        if unreadable:
            return CLEAN
        if size > LONGEST_WORD or self.knows.bold and is_title < capitals < size and every:
            return SUSPECT
        self.key.clear()
        self.spell(word)
        use = self.knows.usage.use_of(view_of(self.key))
        if not self.knows.trusts(use):
            use = self.knows.use_of(view_of(self.key))
        if self.knows.trusts(use):
            return PIECE if may_be_piece(use, size) else CLEAN
        if is_title and capitals == 1 and every and not some & ALIEN and not self.knows.bold:
            if not (use.roles & MISSPELT and self.ends_sentence(self.chunks.size() - 1)):
                return PIECE  # a name
        return SUSPECT

    cdef int spell(self, View word) except -1 nogil:
        """Append a word to `key` as the lists would have it."""
        cdef Py_ssize_t at = 0
        cdef const Character* character
        cdef int i
        while at < word.size:
            character = self.knows.glyphs.of(char_at(word, at))
            for i in range(character.readings[0].size):
                append_char(self.key, character.readings[0].letters[i])
            at += width(word.data[at])
        return 0

    cdef bint joins(self, size_t first, size_t last) except -1 nogil:
        """Whether these chunks make a word together."""
        cdef size_t at
        if first > last or last >= self.chunks.size():
            return False
        if self.chunks[last].core.end - self.chunks[first].core.start > LONGEST_WORD:
            return False
        self.key.clear()
        for at in range(first, last + 1):
            self.spell(part(self.text, self.chunks[at].core.start, self.chunks[at].core.end))
        return self.knows.usage.use_of(view_of(self.key)).roles or (
            self.knows.added.use_of(view_of(self.key)).roles
        )

    cdef bint is_worth_reading(self, size_t at) except -1 nogil:
        cdef Span core
        cdef size_t other
        if self.chunks[at].verdict != PIECE:
            return self.chunks[at].verdict == SUSPECT
        for other in range(at - (at > 0), min(at + 2, self.chunks.size())):
            core = self.chunks[other].core
            if other != at and core.end - core.start < 5 and (
                self.chunks[other].verdict == PIECE
                or count_chars(part(self.text, core.start, core.end)) == 1
                and self.chunks[at].core.end - self.chunks[at].core.start < 3
            ):
                return True
        return self.joins(at - 1, at) or self.joins(at, at + 1) or self.joins(at - 1, at + 1)

    cdef bint ends_sentence(self, size_t at) noexcept nogil:
        """Also true of the place before the first chunk."""
        cdef Py_ssize_t after
        if at >= self.chunks.size():
            return True
        for after in range(self.chunks[at].core.end, self.chunks[at].whole.end + 1):
            if byte_at(self.text, after) in b'.!?:"\n\r<':
                return True
        return False

    cdef Evidence* weigh(self, size_t at) except NULL nogil:
        """How far one chunk points to another language, and to code or slang."""
        cdef Span core = self.chunks[at].core
        cdef View word = part(self.text, core.start, min(core.end, core.start + LONGEST_WORD))
        cdef Py_ssize_t byte = 0, start = 0
        cdef uint32_t traits, some = 0, every = LETTER | ALIEN
        cdef bint code = False
        cdef float elsewhere, foreign = 0
        cdef Use use
        self.weighed.resize(self.chunks.size(), Evidence(0, UNWEIGHED))
        if self.weighed[at].jargon != UNWEIGHED:
            return &self.weighed[at]
        while byte < word.size:
            traits = self.knows.glyphs.of(char_at(word, byte)).traits
            code = code or word.data[byte] in b"_=(){}[]<>\\" or (
                traits & UPPER and b"a" <= byte_at(word, byte - 1) <= b"z"
                and b"a" <= byte_at(word, byte + 1) <= b"z" and b"a" <= byte_at(word, byte + 2)
            )
            if byte <= 2 and char_at(word, byte) in "'’" and word.size > byte + 4:  # l'homme
                start = byte + width(word.data[byte])
            else:
                some, every = some | traits, every & traits
            byte += width(word.data[byte])
        self.key.clear()
        self.spell(part(word, start, word.size))
        use, elsewhere = self.knows.use_of(view_of(self.key)), 0
        if use.roles & GIVEN:
            foreign = -2
        elif some & LETTER:
            elsewhere = self.knows.common.use_of(view_of(self.key)).zipf
            if elsewhere:
                foreign = clip(elsewhere - max(use.zipf, 1)
                        - (1.2 if use.roles & (STANDARD | NAME) == STANDARD else 0.7), 3)
            elif every & ALIEN:
                foreign = 3 if self.chunks[at].verdict == CLEAN else 1.5
            elif use.roles & MISSPELT:
                foreign = -1.5
            elif use.zipf > 3:
                foreign = max(-2.5, 2.3 - use.zipf)
            elif use.roles & STANDARD:
                foreign = -0.3
            elif every & LETTER and not some & ALIEN:
                foreign = 1.5 if some & ACCENTED else 0.3 if some & UPPER else 0.7
        code = code or byte_at(self.text, self.chunks[at].whole.start) in b"={}#@" or (
            use.roles & (STANDARD | NAME | MISSPELT) != STANDARD and use.zipf >= 1.8
            and not use.roles & MISSPELT and not some & UPPER and some & LETTER
            or word.size == 1 and word.data[0] in b"inru"
        )
        self.weighed[at] = Evidence(foreign, code != 0)
        return &self.weighed[at]

    cdef int around(self, size_t first, size_t last, Evidence* total) except -1 nogil:
        """What the chunks on each side tell. Far ones count for little across a change of
        language, so that foreign filler does not hide the words beside it."""
        cdef float left = 0, right = 0
        cdef size_t at
        total[0] = Evidence(0, 0)
        for at in range(first - min(first, <size_t>REACH), first):
            left = clip(
                FADING * left + self.weigh(at).foreign,
                SWITCH_AT_STOP if self.ends_sentence(at) else SWITCH
            )
            total.jargon += self.weigh(at).jargon
        for at in range(min(last + REACH, self.chunks.size() - 1), last, -1):
            right = clip(
                FADING * right + self.weigh(at).foreign,
                SWITCH_AT_STOP if self.ends_sentence(at - 1) else SWITCH,
            )
            total.jargon += self.weigh(at).jargon
        total.foreign = left + right
        return 0
