"""A hash table that numbers words in the order they are added."""

import os

cimport cython

from rpdmw._fast.text cimport Texts, append, as_texts

# Unknown to whoever writes the text, so they cannot choose words that collide.
cdef uint64_t SALT = int.from_bytes(os.urandom(8), "little")


cdef inline bint is_full(size_t count, size_t capacity) noexcept nogil:
    """The largest tables trade a longer search for megabytes."""
    return 4 * count > (3 if capacity >= 1 << 19 else 2) * capacity


@cython.final
cdef class WordMap:
    def __cinit__(self, words=(), bint ignore_ascii_case=False):
        cdef Texts batch = as_texts(words)
        self.salt = SALT
        self.fold = ~0ULL if ignore_ascii_case else 0
        self.starts.push_back(0)
        self.reserve(batch.views.size())
        for word in batch.views:
            self.add(word)

    cdef int reserve(self, size_t count) except -1 nogil:
        cdef vector[Slot] old
        cdef size_t at, capacity = 16
        cdef Slot slot
        while is_full(count, capacity):
            capacity *= 2
        if capacity <= self.slots.size():
            return 0
        old.assign(capacity, Slot(0, 0, -1))
        old.swap(self.slots)
        self.mask = capacity - 1
        for slot in old:
            if slot.number >= 0:
                at = self.home(slot.head)
                while self.slots[at].number >= 0:
                    at = (at + 1) & self.mask
                self.slots[at] = slot
        return 0

    cdef int32_t add(self, View word) except -1 nogil:
        """The word's number; a new word gets the next one."""
        cdef uint64_t head = self.head(word)
        cdef Slot* slot = self.probe(word, head)
        cdef int32_t number = slot.number
        if number < 0:
            number = self.count()
            append(self.keys, word)
            self.starts.push_back(self.keys.size())
            slot[0] = Slot(head, word.size, number)
            if is_full(self.count(), self.slots.size()):
                self.reserve(self.count())
        return number


def number_distinct(texts):
    """For each text, a number that it shares with exactly the texts equal to it."""
    cdef Texts batch = as_texts(texts)
    cdef WordMap seen = WordMap()
    cdef vector[int32_t] numbers
    cdef size_t i
    with nogil:
        for i in range(batch.views.size()):
            numbers.push_back(seen.add(batch.views[i]))
    return numbers
