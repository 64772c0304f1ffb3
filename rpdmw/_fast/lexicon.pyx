"""Known words and how common they are.

Frequency is on the Zipf scale: log10 of uses in a billion words. 0 marks a word that is known but
never offered as a correction, and -1 an unknown word.
"""

cimport cython
from libc.math cimport log10
from libcpp.string cimport string

from rpdmw._fast.text cimport (
    Texts, append_char, as_texts, char_at, cut, part, previous, read_number, to_lower, view_of,
    width,
)


cdef float zipf_of_count(View digits, double total) noexcept nogil:
    cdef double count = read_number(digits)
    return max(0.0, log10(count / total) + 9) if count else 0


cdef int32_t find_lowered(WordMap words, View word) except -2 nogil:
    """Find a word in a map of lower-case words, whatever its case and its kind of apostrophe."""
    cdef int32_t number = words.find(word)
    cdef Py_ssize_t at = 0
    cdef string lowered
    cdef Py_UCS4 c
    cdef int casefolded
    if number >= 0:
        return number
    while at < word.size and word.data[at] < 128:
        at += 1
    if at == word.size:
        return -1
    for casefolded in range(2):  # a user's list has ß and ς, and wordfreq's have not
        at = 0
        lowered.clear()
        while at < word.size:
            c = to_lower(char_at(word, at))
            if casefolded and c == "ß":
                append_char(lowered, "s")
                c = "s"
            elif casefolded and c == "ς":
                c = "σ"
            append_char(lowered, <Py_UCS4>39 if c == "’" else c)
            at += width(word.data[at])
        number = words.find(view_of(lowered))
        if number >= 0:
            break
    return number


@cython.final
cdef class Lexicon:
    """Built whole by its constructor, so threads can share it."""

    def __cinit__(self, str lines not None, double total, words=(), zipfs=()):
        """`lines` holds a word a line, with a count out of `total` after a space if it has one."""
        cdef Texts source = Texts([lines]), more = as_texts(words)
        cdef vector[float] more_zipfs = zipfs
        cdef View line, word, rest = source.views[0]
        cdef size_t i
        self.words = WordMap((), True)
        self.words.reserve(lines.count("\n") + more.views.size())
        with nogil:
            while rest.size:
                line = cut(&rest, b"\n")
                word = cut(&line, b" ")
                self.add(word, zipf_of_count(line, total))
        for i in range(more.views.size()):
            self.add(more.views[i], more_zipfs.at(i))

    cdef int add(self, View word, float zipf) except -1 nogil:
        cdef size_t number
        if word.size:
            number = self.words.add(word)
            if number == self.zipfs.size():
                self.zipfs.push_back(zipf)
            self.zipfs[number] = max(self.zipfs[number], zipf)
        return 0

    cdef float zipf_of(self, View word) except -2 nogil:
        """A possessive counts as its noun, and a hyphenated word as its rarest part."""
        cdef int32_t number = find_lowered(self.words, word)
        cdef Py_ssize_t at, start = 0
        cdef float rarest = 9
        if number >= 0:
            return self.zipfs[number]
        at = previous(word, word.size - 1)
        if at > 0 and word.data[word.size - 1] | 32 == b"s" and char_at(word, at) in "'’":
            word.size = at
        for at in range(word.size + 1):
            if at == word.size or word.data[at] == b"-":
                number = find_lowered(self.words, part(word, start, at))
                if number < 0:
                    return -1
                rarest, start = min(rarest, self.zipfs[number]), at + 1
        return rarest

    def zipf(self, str word not None):
        cdef Texts batch = Texts((word,))
        return self.zipf_of(batch.views[0])

    def __contains__(self, word):
        return self.zipf(word) >= 0
