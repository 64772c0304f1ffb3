# Sorts the chunks of a text into clean and suspect. A known word costs one look-up.

cdef enum:
    LONGEST_WORD = 60


cdef enum Verdict:
    CLEAN
    PIECE  # as written it is fine, but it may be part of a word
    SUSPECT
    LITERAL  # an address or code


cdef struct Chunk:
    Span whole
    Span core  # without the punctuation around it
    Verdict verdict
    uint32_t traits


cdef float NAME_ZIPF = 2.4  # a word with a capital that is this common is no disguise


cdef bint is_call(View chunk) noexcept nogil:
    """`len(h)` or `max(a,`, whose bracket stands for no letter."""
    cdef bint is_open = False
    cdef Py_ssize_t at
    for at in range(1, chunk.size):
        if is_open and chunk.data[at] in b"),":
            return True
        is_open |= chunk.data[at] == b"(" and is_ascii_letter(chunk.data[at - 1])
    return False


cdef bint is_hexadecimal(View text, Span core, Py_ssize_t least) noexcept nogil:
    """A hash, a UUID or a colour of so many digits, some of which spell words by chance."""
    cdef bint is_marked = byte_at(text, core.start - 1) == b"#", has_digit = False
    cdef Py_ssize_t at
    if text.data[core.start] == b"0" and byte_at(text, core.start + 1) == b"x":
        is_marked, core.start = True, core.start + 2
    for at in range(core.start, core.end):
        has_digit |= is_ascii_digit(text.data[at])
        if text.data[at] not in b"0123456789abcdefABCDEF-":
            return False
        least += 4 * (text.data[at] == b"-")  # or two short words would do
    return is_marked or has_digit and core.end - core.start >= least


@cython.final
cdef class Chunks:
    cdef Knowledge knows
    cdef View text
    cdef vector[Chunk] chunks
    cdef string key

    def __cinit__(self, Knowledge knows not None):
        self.knows = knows

    cdef int scan(self, View text) except -1 nogil:
        cdef Span word, span = Span(0, 0)
        cdef Py_ssize_t at
        cdef Chunk chunk
        cdef Use use
        self.text = text
        self.chunks.clear()
        while True:
            word.start = span.end + (byte_at(text, span.end) == b" ")
            at = word.start + is_ascii_letter(byte_at(text, word.start))
            while word.start < at < text.size and (
                <uint8_t>(text.data[at] - 97) < 26 or text.data[at] == b"'"
            ):
                at += 1
            word.end = at
            at += byte_at(text, at) in b",."
            if word.end > word.start and (at >= text.size or text.data[at] == b" "):
                span = Span(word.start, at)
                use = self.knows.usage.use_of(part(text, word.start, word.end))
                if self.knows.trusts(use):
                    chunk = Chunk(span, word, CLEAN, SETTLED)
                    if may_be_piece(use, word.end - word.start):
                        chunk.verdict = PIECE
                    self.chunks.push_back(chunk)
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
            if self.knows.bold and byte_at(text, core.end) == b"*":  # masked to its end
                chunk.verdict = SUSPECT if core.start == chunk.whole.start else chunk.verdict
            return 0
        kind = address_kind(self.knows, part(text, core.start, core.end), self.key)
        if kind == LINK or is_hexadecimal(text, core[0], 6 + self.knows.bold):
            chunk.verdict = LITERAL
        elif not self.knows.bold and (
            is_call(part(text, core.start, chunk.whole.end))
            or text.data[core.start] == text.data[core.end - 1] == b"/"  # phonetic: /ɡʊd/
        ):
            chunk.verdict = LITERAL
        chunk.traits = DOTTED * (kind == DOTTED_NAME)
        chunk.traits |= HASHTAG * (text.data[chunk.whole.start] == b"#")
        if text.data[chunk.whole.start] in b"@\\" or (
            byte_at(text, core.end) == b'"' and byte_at(text, core.end + 1) == b":"
            or not self.knows.bold  # a word alone in quotes or brackets is cited as it is spelt
            and byte_at(text, core.start - 1) in b"\"'[" and byte_at(text, core.end) in b"\"']"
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
        cdef size_t last = self.chunks.size() - 1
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
        if is_title and capitals == 1 and every and not some & ALIEN:  # a name?
            if use.roles & MISSPELT:
                return SUSPECT if self.knows.bold or self.ends_sentence(last) else PIECE
            if not self.knows.bold or use.zipf >= NAME_ZIPF:
                return PIECE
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
            if at > first and self.chunks[at - 1].core.end < self.chunks[at - 1].whole.end:
                return False
            self.spell(part(self.text, self.chunks[at].core.start, self.chunks[at].core.end))
        return (
            self.knows.trie.speller.lexicon.words.find(view_of(self.key)) >= 0
            or self.knows.added_trie.speller.lexicon.words.find(view_of(self.key)) >= 0
        )

    cdef Py_ssize_t letters_in(self, size_t at) noexcept nogil:
        cdef Span core = self.chunks[at].core
        return count_chars(part(self.text, core.start, min(core.end, core.start + 16)))

    cdef bint is_worth_reading(self, size_t at) except -1 nogil:
        cdef Py_ssize_t size
        cdef size_t other
        if self.chunks[at].verdict != PIECE:
            return self.chunks[at].verdict == SUSPECT
        for other in range(at - (at > 0), min(at + 2, self.chunks.size())):
            size = self.letters_in(other)
            if other != at and self.letters_in(at) < 4 and (
                size < 4 and self.chunks[other].verdict == PIECE
                or size == self.letters_in(at) == 1
            ):
                return True
        if self.joins(at - 1, at) or self.joins(at, at + 1):
            return True
        return self.letters_in(at) < 4 and (
            self.joins(at - 1, at + 1) or self.joins(at - 2, at) or self.joins(at, at + 2)
        )

    cdef bint ends_sentence(self, size_t at) noexcept nogil:
        """Also true of the place before the first chunk."""
        cdef Py_ssize_t after
        if at >= self.chunks.size():
            return True
        for after in range(self.chunks[at].core.end, self.chunks[at].whole.end + 1):
            if byte_at(self.text, after) in b'.!?:"\n\r<':
                return True
        return False
