"""The CNN's convolutions with max pooling, and its linear path, as sums of rows of tables.

A row of the folded table holds what one word adds to every filter at every place in a window: for
each width, for each place, `filters` numbers. Row 0 is zero. It stands for unknown words and for
the padding on both sides of a text, so no maximum is below 0.
"""

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t
from libcpp.vector cimport vector

import numpy as np

# In the linear path, a word said n times counts (n - 0.7) / (n + 1.3). Saved models depend on it.
REPEATS = (0.7, 1.3)

# Where the loader can choose, `scan` is compiled for each vector width. Sums come out the same.
cdef extern from *:
    """
    #if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
    #define CLONED_VOID __attribute__((target_clones("avx512f", "avx2", "default"), flatten)) void
    #else
    #define CLONED_VOID void
    #endif
    """
    ctypedef void cloned_void "CLONED_VOID"


cdef inline void add(float* total, const float* row, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        total[i] += row[i]


cdef inline void keep_best(
    float* total, const float* row, float* best, int32_t* ends, int32_t end, Py_ssize_t n
) noexcept nogil:
    """Finish a window with its last row, and clear it for reuse. Branch-free, to vectorise."""
    cdef Py_ssize_t i
    cdef float value
    cdef int32_t better
    for i in range(n):
        value = total[i] + row[i]
        better = -<int32_t>(value > best[i])
        ends[i] = (end & better) | (ends[i] & ~better)
        best[i] = value if value > best[i] else best[i]
        total[i] = 0


cdef cloned_void scan(
    const float* table,
    Py_ssize_t columns,
    const int32_t* ids,
    Py_ssize_t length,
    Py_ssize_t width,
    Py_ssize_t filters,
    float* windows,
    float* best,
    int32_t* ends,
) noexcept nogil:
    """One convolution over one text. `windows` is a ring of the windows that are still open."""
    cdef Py_ssize_t at, place, closing = 0, slot
    cdef const float* row
    for at in range(length + width - 1):
        row = table + (ids[at] if at < length else 0) * columns
        slot = closing
        for place in range(width - 1):
            slot = slot - 1 if slot else width - 1
            add(windows + slot * filters, row + place * filters, filters)
        keep_best(windows + closing * filters, row + (width - 1) * filters, best, ends, at, filters)
        closing = closing + 1 if closing + 1 < width else 0


cdef check(const int32_t[::1] ids, const int64_t[::1] offsets, Py_ssize_t rows):
    cdef Py_ssize_t at, texts = offsets.shape[0] - 1
    cdef bint wrong = texts < 0 or offsets[0] < 0 or offsets[texts] > ids.shape[0]
    for at in range(texts):
        wrong |= offsets[at] > offsets[at + 1]
    if wrong:
        raise ValueError("The offsets do not fit the ids.")
    for at in range(ids.shape[0]):
        wrong |= not 0 <= ids[at] < rows
    if wrong:
        raise ValueError("An id is outside the table.")


def pool(
    const float[:, ::1] table,
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
    const int32_t[::1] widths,
    bint trace=False,
):
    """Each filter's maximum over each text; with `trace`, the words in the winning windows too."""
    cdef Py_ssize_t places = np.sum(widths), texts = offsets.shape[0] - 1
    if places < 1 or np.min(widths) < 1 or not table.size or table.shape[1] % places:
        raise ValueError("The table does not fit the widths.")
    check(ids, offsets, table.shape[0])

    cdef Py_ssize_t filters = table.shape[1] // places
    maxima = np.zeros((texts, widths.shape[0] * filters), np.float32)
    winners = np.zeros((texts if trace else 0, table.shape[1]), np.int32)
    cdef float[:, ::1] best = maxima
    cdef int32_t[:, ::1] words = winners
    cdef vector[float] windows = vector[float](table.shape[1])
    cdef vector[int32_t] ends
    cdef Py_ssize_t text, length, at, group, width, column, place, i
    cdef const int32_t* text_ids
    with nogil:
        for text in range(texts):
            length = offsets[text + 1] - offsets[text]
            if not length:
                continue
            text_ids, column = &ids[offsets[text]], 0
            for group in range(widths.shape[0]):
                width = widths[group]
                ends.assign(filters, -1)
                scan(
                    &table[0, column], table.shape[1], text_ids, length, width, filters,
                    windows.data(), &best[text, group * filters], ends.data(),
                )
                for place in range(width):
                    for i in range(filters if trace else 0):
                        at = ends[i] - (width - 1) + place
                        words[text, column + i] = text_ids[at] if 0 <= at < length else 0
                    column += filters
    return maxima, winners


def weigh(
    const float[:, ::1] table,
    const float[::1] norms,
    const int32_t[::1] ids,
    const int64_t[::1] offsets,
):
    """The sum of the rows of each text's distinct words, over the root of the sum of their `norms`.

    Word 0 has no row. `norms[0]` is in every sum, so that a word or two make nothing certain.
    """
    if not table.size or norms.shape[0] != table.shape[0]:
        raise ValueError("The table does not fit the norms.")
    check(ids, offsets, table.shape[0])
    cdef Py_ssize_t text, at, word, label, labels = table.shape[1]
    result = np.zeros((offsets.shape[0] - 1, labels), np.float32)
    cdef float[:, ::1] sums = result
    cdef vector[int32_t] counts = vector[int32_t](table.shape[0])
    cdef float share, norm, less = REPEATS[0], more = REPEATS[1]
    with nogil:
        for text in range(sums.shape[0]):
            for at in range(offsets[text], offsets[text + 1]):
                counts[ids[at]] += 1
            counts[0], norm = 0, norms[0]
            for at in range(offsets[text], offsets[text + 1]):
                word = ids[at]
                if counts[word]:
                    share = (counts[word] - less) / (counts[word] + more)
                    counts[word] = 0
                    norm += share * share * norms[word]
                    for label in range(labels):
                        sums[text, label] += share * table[word, label]
            norm = sqrt(norm)
            for label in range(labels):
                sums[text, label] /= norm
    return result
