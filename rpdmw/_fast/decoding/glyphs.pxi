# What each character may stand for. Python describes a character when it is first met.

cpdef enum Trick:
    LOOKALIKE = 1  # a letter of another script
    ACCENT = 2
    STAND_IN = 4  # a digit or a symbol for a letter
    MASK = 8  # a symbol for any letter
    SEPARATOR = 16
    SPACED = 32
    JOIN = 64  # undoes a space inside a word
    SPLIT = 128  # puts in a missing space
    DOUBLED = 256
    STRETCH = 512
    SLIP = 1024
    VOWELS = 2048  # several left out
    REVERSED = 4096
    CASE = 8192
    APOSTROPHE = 16384
    RESPELT = 32768  # letters for others that look or sound alike


cpdef enum Trait:
    LETTER = 1
    DIGIT = 2
    GAP = 4
    UPPER = 8
    ACCENTED = 16  # of the language's script, but not of its alphabet
    ALIEN = 32  # of another script
    MARKUP = 64
    MASKING = 128
    BARRIER = 256  # no word reaches across it
    # These tell which layers may lie over a text.
    INVISIBLE = 512
    EMOJI = 1024
    GARBLED = 2048  # may start mojibake
    ESCAPE = 4096
    STYLED = 1 << 17
    MARK = 1 << 18
    REGIONAL = 1 << 19
    TURNED = 1 << 20
    RARE = 1 << 21
    TAG = 1 << 22  # counts only after a letter or a digit
    # The rest tell of the chunk that a character stands in.
    SETTLED = 8192  # it is made of known words
    DOTTED = 16384  # it is a domain or a dotted name
    HASHTAG = 32768
    HANDLE = 65536  # or a key in JSON, or a command in TeX


cdef enum:
    MOST_READINGS = 9
    CODE_POINTS = 0x110000
    MOST_KINDS = 0xFFFF


cdef struct Reading:
    uint32_t letters[3]  # as the word lists have them
    uint32_t follows[3]  # the further characters that it takes up, or 0
    uint32_t base  # the first letter without accents
    int size
    uint32_t trick
    float cost
    bint upper


cdef struct Character:
    uint32_t traits
    uint32_t bases  # a bit for each reading's base
    uint8_t sound  # the nearest ASCII letter
    float rarity  # what it costs, as itself, inside a word
    int count
    Reading readings[MOST_READINGS]  # itself first


cdef extern from "<atomic>" nogil:
    void publish "[] { std::atomic_thread_fence(std::memory_order_release); }"()


@cython.final
cdef class Glyphs:
    cdef object describe
    cdef dict known
    cdef vector[uint16_t] numbers
    cdef vector[Character] characters

    def __cinit__(self, describe):
        """`describe` maps a character to its traits, sound, rarity and readings."""
        self.describe, self.known = describe, {}
        self.numbers.resize(CODE_POINTS)
        self.characters.reserve(MOST_KINDS)  # never moved, since other threads read them
        for code in range(128):
            self.learn(code)

    cdef int learn(self, uint32_t code) except -1 with gil:
        cdef Character new
        cdef Reading* reading
        cdef int i, at
        description = self.describe(chr(code))
        new.traits, sound, new.rarity, readings = description
        new.sound, new.count = ord(sound), min(len(readings), MOST_READINGS)
        new.bases = 0
        for i in range(new.count):
            reading = &new.readings[i]
            letters, base, follows, reading.trick, reading.cost, reading.upper = readings[i]
            reading.size, reading.base = min(len(letters), 3), ord(base)
            new.bases |= 1u << reading.base % 32
            for at in range(3):
                reading.letters[at] = ord(letters.ljust(3, "\0")[at])
                reading.follows[at] = ord(follows.ljust(3, "\0")[at])
        if description not in self.known:
            if new.count == 0 or self.characters.size() == MOST_KINDS:
                raise ValueError("a character has no reading, or there are too many kinds")
            self.characters.push_back(new)
            self.known[description] = self.characters.size()
        publish()
        self.numbers[code] = self.known[description]
        return 0

    def rows_with(self, texts, uint32_t wanted):
        """Each text that has characters of the `wanted` traits: its position, and those traits."""
        cdef Texts batch = as_texts(texts)
        cdef vector[uint32_t] found = vector[uint32_t](batch.views.size())
        cdef uint32_t traits, own, last
        cdef uint32_t of_ascii[128]
        cdef Py_ssize_t at
        cdef size_t row
        cdef View text
        with nogil:
            for at in range(128):
                of_ascii[at] = self.of(at).traits
            for row in range(found.size()):
                text, at, traits, last = batch.views[row], 0, 0, 0
                while at < text.size:
                    if text.data[at] < 128:
                        own, at = of_ascii[text.data[at]], at + 1
                    else:
                        own, at = self.of(char_at(text, at)).traits, at + width(text.data[at])
                    traits, last = traits | own & (~TAG | TAG * (last & (LETTER | DIGIT) != 0)), own
                found[row] = traits & wanted
        return [(row, found[row]) for row in range(found.size()) if found[row]]

    cdef inline const Character* of(self, uint32_t code) except NULL nogil:
        if not self.numbers[code]:
            self.learn(code)
        return &self.characters[self.numbers[code] - 1]
