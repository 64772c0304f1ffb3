"""The words that people write, correct or not: how often, and what kind of word each is."""

cimport cython
from libc.stdint cimport uint64_t
from libc.string cimport memcmp
from libcpp.algorithm cimport sort

from rpdmw._fast.text cimport Texts, byte_at, cut, part, read_number

cdef enum:
    COMMONEST = 16000


cdef struct Ranked:
    uint64_t head
    View word
    int32_t number


cdef inline bint precedes(const Ranked& a, const Ranked& b) noexcept nogil:
    if a.head != b.head:
        return a.head < b.head
    cdef int order = memcmp(a.word.data, b.word.data, min(a.word.size, b.word.size))
    return order < 0 if order else a.word.size < b.word.size


@cython.final
cdef class Usage:
    def __cinit__(self, str lines not None):
        """A lower-case word a line. A line such as ` 415 3` gives the words after it a Zipf
        frequency in hundredths, and roles. A repeated word gets its highest and all its roles."""
        cdef Texts source = Texts((lines,))
        cdef View line, rest = source.views[0]
        cdef Use use = Use(0, 0)
        cdef size_t number
        self.words, self.commonest = WordMap((), True), WordMap((), True)
        self.words.reserve(lines.count("\n"))
        with nogil:
            while rest.size:
                line = cut(&rest, b"\n")
                if byte_at(line, 0) == b" ":
                    line = part(line, 1, line.size)
                    use.zipf = min(read_number(cut(&line, b" ")) / 100, 9)
                    use.roles = <uint8_t>min(read_number(line), 255)
                elif line.size:
                    number = self.words.add(line)
                    if number == self.uses.size():
                        self.uses.push_back(use)
                        if number < COMMONEST:
                            self.commonest.add(line)
                    self.uses[number].zipf = max(self.uses[number].zipf, use.zipf)
                    self.uses[number].roles |= use.roles

    cdef int put_in_order(self) except -1:
        """Fill `alphabetical` on first use, with the GIL held throughout."""
        cdef vector[Ranked] ranked
        cdef size_t i
        cdef int at
        ranked.resize(self.uses.size() - self.alphabetical.size())
        for i in range(ranked.size()):
            ranked[i] = Ranked(0, self.words.word(i), i)
            for at in range(8):
                ranked[i].head = ranked[i].head << 8 | byte_at(ranked[i].word, at)
        sort(ranked.begin(), ranked.end(), precedes)
        for i in range(ranked.size()):
            self.alphabetical.push_back(ranked[i].number)
        return 0

    def zipf(self, str word not None):
        """The frequency of a word in lower case, or 0."""
        cdef Texts batch = Texts((word,))
        return self.use_of(batch.views[0]).zipf
