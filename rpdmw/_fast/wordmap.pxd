cimport cython
from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from rpdmw._fast.bits cimport capitals, load8, load_short, mix
from rpdmw._fast.text cimport View


cdef struct Slot:
    uint64_t head  # a short word itself, so that finding it reads nothing else; else a hash
    uint32_t size
    int32_t number  # -1 when free


@cython.final
cdef class WordMap:
    cdef vector[Slot] slots
    cdef string keys
    cdef vector[size_t] starts
    cdef uint64_t salt, fold
    cdef size_t mask

    cdef int32_t add(self, View word) except -1 nogil
    cdef int reserve(self, size_t count) except -1 nogil

    cdef inline Py_ssize_t count(self) noexcept nogil:
        return self.starts.size() - 1

    cdef inline View word(self, Py_ssize_t number) noexcept nogil:
        cdef size_t start = self.starts[number]
        return View(<const uint8_t*>self.keys.data() + start, self.starts[number + 1] - start)

    cdef inline uint64_t folded(self, uint64_t block) noexcept nogil:
        return block | capitals(block) & self.fold

    cdef inline uint64_t head(self, View word) noexcept nogil:
        cdef uint64_t state = self.salt
        cdef Py_ssize_t at = 0
        if word.size <= 8:
            return self.folded(load_short(word.data, word.size))
        while at + 8 < word.size:
            state = mix(state ^ self.folded(load8(word.data + at)))
            at += 8
        return state ^ self.folded(load8(word.data + word.size - 8))

    cdef inline bint same_long(self, View a, View b) noexcept nogil:
        cdef Py_ssize_t at = 0
        while at + 8 < a.size:
            if self.folded(load8(a.data + at)) != self.folded(load8(b.data + at)):
                return False
            at += 8
        return True  # equal heads now imply equal last blocks

    cdef inline size_t home(self, uint64_t head) noexcept nogil:
        return mix(head ^ self.salt) & self.mask

    cdef inline Slot* probe(self, View word, uint64_t head) noexcept nogil:
        cdef size_t at = self.home(head)
        cdef Slot* slot
        while True:
            slot = &self.slots[at]
            if slot.number < 0 or (
                slot.head == head
                and slot.size == word.size
                and (word.size <= 8 or self.same_long(word, self.word(slot.number)))
            ):
                return slot
            at = (at + 1) & self.mask

    cdef inline int32_t find(self, View word) noexcept nogil:
        """The word's number, or -1."""
        return self.probe(word, self.head(word)).number
