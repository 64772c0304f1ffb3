"""The ways to change one word."""

cimport cython

from rpdmw._fast.lexicon cimport MISSPELT, Lexicon, Use, find_lowered
from rpdmw._fast.spelling cimport Candidate, Speller
from rpdmw._fast.stream cimport draw_below, draw_weighted
from rpdmw._fast.text cimport (
    Texts, append, append_char, char_at, cut, is_alpha, is_lower, is_upper, part, read_number,
    to_str, to_upper, width,
)

cdef enum:
    SHORTEST_CAPITALISED = 5

cdef float PLAIN_SLIP = 2.55, COMMON_ZIPF = 4.3


cdef int append_like(string& out, View replacement, View original) except -1 nogil:
    """Append `replacement`, capitalised or in capitals if `original` is."""
    cdef Py_ssize_t at = 0, capitals = 0, done = 0
    while at < original.size and not is_lower(char_at(original, at)):
        capitals += is_upper(char_at(original, at))
        at += width(original.data[at])
    if capitals:
        while done < replacement.size and (done == 0 or at == original.size and capitals > 1):
            append_char(out, to_upper(char_at(replacement, done)))
            done += width(replacement.data[done])
    return append(out, part(replacement, done, replacement.size))


def cased_like(str replacement not None, str original not None):
    cdef Texts pair = Texts((replacement, original))
    cdef string out
    append_like(out, pair.views[0], pair.views[1])
    return to_str(View(<const unsigned char*>out.data(), out.size()))


@cython.final
cdef class Memo:
    """The corrections that were worked out during one call, on one thread."""

    def __cinit__(self):
        self.words = WordMap()


cdef class Edit:
    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil:
        """Return 1 after appending the new word (nothing, to drop it), or 0 to keep the word."""
        return 0


cdef class Drop(Edit):
    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil:
        return 1


cdef class Spell(Edit):
    cdef Speller speller
    cdef Lexicon usage

    def __cinit__(self, Speller speller not None, Lexicon usage not None):
        self.speller, self.usage = speller, usage
        speller.prepare(1)
        speller.prepare(2)

    cdef int32_t correction(self, View word) except -2 nogil:
        """A word with a capital may be a name or an acronym, so it needs a plain slip."""
        cdef vector[Candidate] near
        cdef Py_ssize_t at
        cdef bint has_capital = False
        cdef Use use
        cdef int32_t number
        for at in range(word.size):
            if word.data[at] in b"0123456789 /":  # a table's phrase
                return -1
            has_capital |= word.data[at] & 0xC0 != 0x80 and is_upper(char_at(word, at))
        number = self.speller.correction(word) if is_alpha(char_at(word, 0)) else -1
        if number < 0 or not has_capital:
            return number
        use = self.usage.use_of(word)
        if word.size >= SHORTEST_CAPITALISED and (not use.zipf or use.roles & MISSPELT):
            self.speller.search(word, 1, &near, COMMON_ZIPF - PLAIN_SLIP)
            for found in near:
                if found.number == number and found.cost <= PLAIN_SLIP:
                    return number if self.speller.lexicon.uses[number].zipf >= COMMON_ZIPF else -1
        return -1

    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil:
        cdef size_t seen = memo.words.add(word)
        if seen == memo.answers.size():
            memo.answers.push_back(self.correction(word))
        if memo.answers[seen] < 0:
            return 0
        append_like(out, self.speller.lexicon.words.word(memo.answers[seen]), word)
        return 1


cdef class Table(Edit):
    """Weighted replacements. A line is a key, then for each a tab, a weight, a space and a text."""

    cdef int read(self, str lines, bint ignore_case) except -1:
        self.source = Texts((lines,))
        self.keys = WordMap((), ignore_case)
        self.keys.reserve(lines.count("\n"))
        self.starts.push_back(0)
        cdef View rest = self.source.views[0], line, key, field
        cdef double total
        while rest.size:
            line = cut(&rest, b"\n")
            key, total = cut(&line, b"\t"), 0
            if line.size == 0 or <size_t>self.keys.add(key) + 1 != self.starts.size():
                raise ValueError(f"{to_str(key)!r} has no replacement, or has two lines")
            self.longest_key = max(self.longest_key, key.size)
            while line.size:
                field = cut(&line, b"\t")
                total += read_number(cut(&field, b" "))
                self.running_totals.push_back(total)
                self.replacements.push_back(field)
            self.starts.push_back(self.replacements.size())
        return 0

    cdef View pick(self, size_t number, uint64_t* stream) noexcept nogil:
        cdef size_t first = self.starts[number], count = self.starts[number + 1] - first
        return self.replacements[first + draw_weighted(stream, &self.running_totals[first], count)]


cdef class WordSwap(Table):
    """Replaces a whole word and keeps its case. Keys are lower-case."""

    def __cinit__(self, str lines not None):
        self.read(lines, True)

    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil:
        cdef int32_t number = find_lowered(self.keys, word)
        if number < 0:
            return 0
        append_like(out, self.pick(number, stream), word)
        return 1

    def options(self, str word not None):
        """The word's replacements, each with its probability, in the table's order."""
        cdef Texts batch = Texts((word,))
        cdef int32_t number = find_lowered(self.keys, batch.views[0])
        cdef size_t i
        cdef double below = 0, total
        result = {}
        if number >= 0:
            total = self.running_totals[self.starts[number + 1] - 1]
            for i in range(self.starts[number], self.starts[number + 1]):
                result[to_str(self.replacements[i])] = (self.running_totals[i] - below) / total
                below = self.running_totals[i]
        return result


cdef class CharacterSwap(Table):
    """Replaces the first key found from a random place in the word. Keys are case-sensitive."""

    def __cinit__(self, str lines not None):
        self.read(lines, False)

    cdef int rewrite(self, View word, uint64_t* stream, Memo memo, string& out) except -1 nogil:
        cdef Py_ssize_t _step, end, start = draw_below(stream, word.size)
        cdef int32_t number
        for _step in range(word.size):
            end = min(start + self.longest_key, word.size)
            while end > start:
                number = self.keys.find(part(word, start, end))
                if number >= 0:
                    append(out, part(word, 0, start))
                    append(out, self.pick(number, stream))
                    append(out, part(word, end, word.size))
                    return 1
                end -= 1
            start = start + 1 if start + 1 < word.size else 0
        return 0
