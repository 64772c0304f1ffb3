"""Words with how often people write them, alone and in pairs, and what kind of word each is.

Frequency is on the Zipf scale: log10 of uses in a billion words. A word at 0 is known, but never
offered as a correction.
"""

cimport cython
from libc.math cimport log10
from libc.stdint cimport uint64_t
from libcpp.algorithm cimport sort
from libcpp.string cimport string
from libcpp.string_view cimport string_view
from libcpp.utility cimport pair

from rpdmw._fast.text cimport (
    Texts, append_char, byte_at, char_at, cut, part, previous, read_number, to_lower, view_of, width
)

cdef enum:
    COMMONEST = 16000

# A pair that is not listed is taken to be this much rarer than the rarest that is.
cdef float UNLISTED_DISCOUNT = 0.5

# A word after its first bytes as a number, which settles most comparisons.
ctypedef pair[uint64_t, string_view] SortKey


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

    def __cinit__(self, str lines not None, double total=1, more=()):
        """`lines` holds a lower-case word a line, with its count out of `total` if it has one.

        A line such as ` 415 3` gives the words after it a Zipf frequency in hundredths, and roles.
        `more` maps further words to frequencies. A repeated word gets its highest and all roles.
        """
        cdef Texts source = Texts([lines, *more])
        cdef View line, word, rest = source.views[0]
        cdef Use use = Use(0, 0)
        self.words, self.commonest = WordMap((), True), WordMap((), True)
        self.words.reserve(lines.count("\n") + len(more))
        with nogil:
            while rest.size:
                line = cut(&rest, b"\n")
                word = cut(&line, b" ")
                if word.size:
                    self.add(word, Use(zipf_of_count(line, total), 0) if line.size else use)
                elif line.size:
                    use.zipf = min(read_number(cut(&line, b" ")) / 100, 9)
                    use.roles = <uint8_t>min(read_number(line), 255)
        for i, key in enumerate(more, 1):
            if key:
                self.add(source.views[i], Use(more[key], 0))

    cdef int add(self, View word, Use use) except -1 nogil:
        cdef size_t number = self.words.add(word)
        if number == self.uses.size():
            self.uses.push_back(use)
            if number < COMMONEST:
                self.commonest.add(word)
        self.uses[number].zipf = max(self.uses[number].zipf, use.zipf)
        self.uses[number].roles |= use.roles
        return 0

    cdef int put_in_order(self) except -1:
        """Fill `alphabetical` on first use, with the GIL held throughout."""
        cdef vector[pair[SortKey, int32_t]] keys
        cdef SortKey key
        cdef size_t number, at
        keys.reserve(self.uses.size() - self.alphabetical.size())
        for number in range(self.alphabetical.size(), self.uses.size()):
            word = self.words.word(number)
            key = SortKey(0, string_view(<const char*>word.data, word.size))
            for at in range(8):
                key.first = key.first << 8 | byte_at(word, at)
            keys.push_back(pair[SortKey, int32_t](key, number))
        sort(keys.begin(), keys.end())
        for one in keys:
            self.alphabetical.push_back(one.second)
        return 0

    cdef float zipf_of(self, View word) except -2 nogil:
        """-1 if unknown. A possessive counts as its noun, and a hyphenated word as its rarest."""
        cdef int32_t number = find_lowered(self.words, word)
        cdef Py_ssize_t at, start = 0
        cdef float rarest = 9
        if number >= 0:
            return self.uses[number].zipf
        at = previous(word, word.size - 1)
        if at > 0 and word.data[word.size - 1] | 32 == b"s" and char_at(word, at) in "'’":
            word.size = at
        for at in range(word.size + 1):
            if at == word.size or word.data[at] == b"-":
                number = find_lowered(self.words, part(word, start, at))
                if number < 0:
                    return -1
                rarest, start = min(rarest, self.uses[number].zipf), at + 1
        return rarest

    def zipf(self, str word not None):
        cdef Texts batch = Texts((word,))
        return self.zipf_of(batch.views[0])

    def __contains__(self, word):
        return self.zipf(word) >= 0

    def listed_zipf(self, str word not None):
        """The frequency of just this word, or 0."""
        cdef Texts batch = Texts((word,))
        return self.use_of(batch.views[0]).zipf


@cython.final
cdef class WordPairs:
    def __cinit__(self, Lexicon lexicon not None, str lines not None, double total):
        """`lines` holds two words and their count out of `total` on each line."""
        cdef Texts source = Texts((lines,))
        cdef View line, rest = source.views[0]
        cdef int32_t both[2]
        self.lexicon, self.pairs, self.rarest = lexicon, WordMap(), 9
        self.pairs.reserve(lines.count("\n"))
        self.paired.resize(lexicon.uses.size())
        with nogil:
            while rest.size:
                line = cut(&rest, b"\n")
                both[0] = lexicon.words.find(cut(&line, b" "))
                both[1] = lexicon.words.find(cut(&line, b" "))
                if both[0] < 0 or both[1] < 0:
                    continue
                if <size_t>self.pairs.add(View(<uint8_t*>both, sizeof(both))) == self.zipfs.size():
                    self.zipfs.push_back(zipf_of_count(line, total))
                    self.rarest = min(self.rarest, self.zipfs.back())
                    self.paired[both[0]] = self.paired[both[1]] = True

    def fit(self, words):
        """The affinity of each word to the next, summed."""
        cdef Texts batch = Texts(tuple(words))
        numbers = [self.lexicon.words.find(word) for word in batch.views]
        return sum([self.affinity(first, second) for first, second in zip(numbers, numbers[1:])])

    cdef float affinity(self, int32_t first, int32_t second) noexcept nogil:
        """Powers of ten by which the pair is commoner than chance; 0 if a word is unknown (-1)."""
        cdef int32_t both[2]
        cdef int32_t number
        cdef float by_chance
        if first < 0 or second < 0:
            return 0
        by_chance = max(self.lexicon.uses[first].zipf, 1) + max(self.lexicon.uses[second].zipf, 1)
        by_chance -= 9
        if self.paired[first] and self.paired[second]:
            both[0], both[1] = first, second
            number = self.pairs.find(View(<uint8_t*>both, sizeof(both)))
            if number >= 0:
                return self.zipfs[number] - by_chance
        return min(0, self.rarest - UNLISTED_DISCOUNT - by_chance)
