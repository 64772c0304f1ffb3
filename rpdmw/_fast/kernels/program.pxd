from libc.stdint cimport int32_t

from rpdmw._fast.kernels.crew cimport Crew

cdef enum:
    MOST_SOURCES = 3


cdef struct Call:  # one step's work on one batch
    const int32_t* ids
    const int32_t* bounds  # text i has the tokens from bounds[i] up to bounds[i + 1]
    Py_ssize_t texts, longest
    bint fine
    Crew* crew
    char* room  # for the step's own use
    void* step
    Py_ssize_t rows
    const float* sources[MOST_SOURCES]
    float* out


cdef class Step:
    cdef readonly tuple sources
    cdef readonly Py_ssize_t width
    cdef readonly bint per_text  # else it has a row for each token

    cdef Py_ssize_t room(self, const Call* call, int threads) except -1
    cdef void run(self, Call* call) noexcept nogil


cdef inline Py_ssize_t round_up(Py_ssize_t count, Py_ssize_t unit) noexcept nogil:
    return (count + unit - 1) // unit * unit
