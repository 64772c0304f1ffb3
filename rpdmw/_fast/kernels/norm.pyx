"""Layer normalisation."""

from libc.math cimport sqrt

from rpdmw._fast.kernels.crew cimport share
from rpdmw._fast.kernels.lanes cimport LANES, Floats, load, spread, store, total
from rpdmw._fast.kernels.program cimport Call, Step

cdef enum:
    TASK_ROWS = 12


cdef class Norm(Step):
    cdef const float[::1] gain, bias
    cdef float epsilon

    def __init__(self, Step source not None, gain, bias, float epsilon):
        if source.width % LANES or not 0 < source.width == len(gain) == len(bias):
            raise ValueError(f"expected one width, a multiple of {LANES}")
        self.sources, self.width, self.per_text = (source,), source.width, source.per_text
        self.gain, self.bias, self.epsilon = gain, bias, epsilon

    cdef void run(self, Call* call) noexcept nogil:
        share(call.crew, normalise_rows, call, (call.rows + TASK_ROWS - 1) // TASK_ROWS)

    cdef void normalise(self, const float* row, float* out) noexcept nogil:
        cdef Py_ssize_t i, width = self.width
        cdef const float* gain = &self.gain[0]
        cdef const float* bias = &self.bias[0]
        cdef Floats mean, scale, sums = spread(0)
        for i from 0 <= i < width by LANES:
            sums = sums + load(row + i)
        mean, sums = spread(total(sums) / width), spread(0)
        for i from 0 <= i < width by LANES:
            sums = sums + (load(row + i) - mean) * (load(row + i) - mean)
        scale = spread(1 / sqrt(total(sums) / width + self.epsilon))
        for i from 0 <= i < width by LANES:
            store(out + i, (load(row + i) - mean) * scale * load(gain + i) + load(bias + i))


cdef void normalise_rows(void* job, Py_ssize_t task, int _worker) noexcept nogil:
    cdef const Call* call = <Call*>job
    cdef Py_ssize_t row, width = (<Norm>call.step).width
    for row in range(task * TASK_ROWS, min(call.rows, (task + 1) * TASK_ROWS)):
        (<Norm>call.step).normalise(call.sources[0] + row * width, call.out + row * width)
