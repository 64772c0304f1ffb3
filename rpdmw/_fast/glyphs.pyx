"""What each character may stand for. Python describes a character when it is first met."""

cimport cython

from rpdmw._fast.text cimport Texts, View, as_texts, char_at, width

cdef extern from "<atomic>" nogil:
    void publish "[] { std::atomic_thread_fence(std::memory_order_release); }"()

cdef enum:
    CODE_POINTS = 0x110000
    MOST_KINDS = 0xFFFF


@cython.final
cdef class Glyphs:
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
            for at in range(2):
                reading.follows[at] = ord(follows.ljust(2, "\0")[at])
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
                    traits, last = traits | own & (~TAG | TAG * (last & LETTER)), own
                found[row] = traits & wanted
        return [(row, found[row]) for row in range(found.size()) if found[row]]
