"""A model's forward pass as a list of steps, which runs in one call without the GIL."""

from libc.string cimport memcpy, memset
from libcpp.vector cimport vector
from posix.unistd cimport pread

from rpdmw._fast.kernels.crew cimport MOST_THREADS, dismiss, gather

import numpy as np

THREADS = MOST_THREADS


cdef class Step:
    """Computes a matrix from those of its sources. No row depends on the other texts."""

    cdef Py_ssize_t room(self, const Call* call, int threads) except -1:
        """The bytes that it needs beside its output. It raises if it cannot run on the batch."""
        return 0

    cdef void run(self, Call* call) noexcept nogil:
        pass


cdef class Embed(Step):
    """Each token's row of `words`, plus its position's row of `positions`.

    If `words` maps a file, `place` is its descriptor and the offset. Rows are then read from there,
    because touching a few would make the system count the whole table as this process's memory.
    """

    cdef const float[:, ::1] words, positions
    cdef int descriptor
    cdef Py_ssize_t offset

    def __init__(
        self, const float[:, ::1] words not None, const float[:, ::1] positions, place=(-1, 0)
    ):
        self.descriptor, self.offset = place
        if positions is not None and positions.shape[1] != words.shape[1]:
            raise ValueError("expected tables of one width")
        self.sources, self.width, self.words, self.positions = (), words.shape[1], words, positions

    cdef Py_ssize_t room(self, const Call* call, int threads) except -1:
        if self.positions is not None and call.longest > self.positions.shape[0]:
            raise ValueError("a text is longer than the table of positions")
        for token in range(call.bounds[call.texts]):
            if not 0 <= call.ids[token] < self.words.shape[0]:
                raise ValueError("an id is not in the table of words")
        return 0

    cdef void run(self, Call* call) noexcept nogil:
        cdef Py_ssize_t text, token, at, width = self.width, size = width * sizeof(float)
        cdef float* out
        for text in range(call.texts):
            for token in range(call.bounds[text], call.bounds[text + 1]):
                out, at = call.out + token * width, self.offset + call.ids[token] * size
                if self.descriptor < 0 or pread(self.descriptor, out, size, at) != size:
                    memcpy(out, &self.words[call.ids[token], 0], size)
                if self.positions is not None:
                    add(out, &self.positions[token - call.bounds[text], 0], 1, width)


cdef class Neighbours(Step):
    """Each row between those before and after it in its text, or zeros."""

    def __init__(self, Step source not None):
        if source.per_text:
            raise ValueError("expected a row for each token")
        self.sources, self.width = (source,), 3 * source.width

    cdef void run(self, Call* call) noexcept nogil:
        cdef Py_ssize_t text, token, start, end, width = self.width // 3
        memset(call.out, 0, call.rows * self.width * sizeof(float))
        for text in range(call.texts):
            for token in range(call.bounds[text], call.bounds[text + 1]):
                start = max(token - 1, call.bounds[text])
                end = min(token + 2, call.bounds[text + 1])
                memcpy(
                    call.out + (2 * token + start + 1) * width, call.sources[0] + start * width,
                    (end - start) * width * sizeof(float),
                )


cdef class Pool(Step):
    """Each text's first row, or the mean of its rows."""

    cdef bint mean

    def __init__(self, Step source not None, bint mean):
        if source.per_text:
            raise ValueError("expected a row for each token")
        self.sources, self.width, self.per_text, self.mean = (source,), source.width, True, mean

    cdef void run(self, Call* call) noexcept nogil:
        cdef Py_ssize_t text, token, count, width = self.width
        memset(call.out, 0, call.texts * width * sizeof(float))
        for text in range(call.texts):
            count = call.bounds[text + 1] - call.bounds[text] if self.mean else 1
            for token in range(call.bounds[text], call.bounds[text] + count):
                add(call.out + text * width, call.sources[0] + token * width, 1.0 / count, width)


cdef void add(float* sums, const float* row, float factor, Py_ssize_t width) noexcept nogil:
    for i in range(width):
        sums[i] += factor * row[i]


cdef struct Entry:
    void* step
    Py_ssize_t out  # where its matrix starts in the arena, counted in columns
    Py_ssize_t[MOST_SOURCES] sources


cdef class Program:
    """Runs `steps` in order. A matrix that no later step reads gives up its place."""

    cdef tuple steps
    cdef vector[Entry] entries
    cdef Py_ssize_t columns

    def __init__(self, steps):
        cdef Step step
        cdef Entry entry
        self.steps = tuple(steps)
        last_reader = {source: step for step in self.steps for source in step.sources}
        places, free = {None: -1}, {}
        for step in self.steps:
            if free.get(step.width):
                places[step] = free[step.width].pop()
            else:
                places[step] = self.columns
                self.columns += step.width
            entry.step, entry.out = <void*>step, places[step]
            for i in range(MOST_SOURCES):
                entry.sources[i] = places[step.sources[i]] if i < len(step.sources) else -1
            self.entries.push_back(entry)
            for source in set(step.sources) - {None}:
                if last_reader[source] is step:
                    free.setdefault(source.width, []).append(places[source])

    def __call__(
        self,
        const int32_t[::1] ids not None,
        const int32_t[::1] bounds not None,
        bint fine=False,
        int threads=1,
    ):
        """The last step's matrix. `fine` rounds far less, in three times the time."""
        cdef Py_ssize_t tokens = ids.shape[0], texts = bounds.shape[0] - 1, room = 0, text, i
        cdef Step step, last = self.steps[len(self.steps) - 1]
        if not 0 < texts <= tokens or bounds[0] or bounds[texts] != tokens:
            raise ValueError("expected bounds that cover the ids")
        if not 0 < threads <= MOST_THREADS:
            raise ValueError(f"expected up to {THREADS} threads")
        cdef Crew crew
        cdef Call call
        call.ids, call.bounds, call.texts, call.longest = &ids[0], &bounds[0], texts, 0
        call.fine, call.crew = fine, &crew
        for text in range(texts):
            if bounds[text + 1] <= bounds[text]:
                raise ValueError("a text is empty")
            call.longest = max(call.longest, bounds[text + 1] - bounds[text])
        for step in self.steps:
            call.rows = texts if step.per_text else tokens
            room = max(room, step.room(&call, threads))
        memory = np.empty(self.columns * tokens + room // 4 + 32, np.float32)
        memory = memory[(-memory.ctypes.data & 63) // 4:]
        cdef float[::1] arena = memory
        call.room = <char*>&arena[round_up(self.columns * tokens, 16)]
        with nogil:
            gather(&crew, threads)
            for entry in self.entries:
                call.step, call.out = entry.step, &arena[entry.out * tokens]
                call.rows = texts if (<Step>entry.step).per_text else tokens
                for i in range(MOST_SOURCES):
                    call.sources[i] = NULL
                    if entry.sources[i] >= 0:
                        call.sources[i] = &arena[entry.sources[i] * tokens]
                (<Step>entry.step).run(&call)
            dismiss(&crew)
        result = memory[self.entries.back().out * tokens:][:call.rows * last.width]
        return result.reshape(call.rows, last.width).copy()
