"""M-estimates of location, alone or jointly with the M-scale, for each column of a matrix."""

import numpy as np

from robusthd._cext.rho_arrays import KINDS

from libc.math cimport fabs, sqrt
from libc.string cimport memset

from robusthd._cext.runtime cimport Workspace, pad
from robusthd._cext.simd.huber cimport gather, median_and_mad
from robusthd._cext.simd.linalg cimport add_up, axpy, dot
from robusthd._cext.simd.order cimport median
from robusthd._cext.simd.rho cimport Rho, rho_sum, rho_weights

cdef double TOLERANCE = 1e-8  # Of the starting scale.
cdef double COLLAPSED = 1e-6  # A scale this far below its start is on its way to 0.
cdef double LARGEST = 1e100   # Scales from the median; any loss is flat, or as good as, out there.
cdef double NEAR = 0.05       # Scales. Steps this short have settled on one of the solutions.
cdef enum:
    MAX_ITERATIONS = 200
    FEW_ROWS = 40  # They can have a stretch of solutions, and the way there then matters.
    FEW_CELLS = 20_000  # They take little time, and plain steps end on the same digits as R's.

cdef struct Secant:
    double size          # Of the last plain step; 0 if there is none to go by.
    double plain[2]
    double taken[2]
    double gain[2][2]    # Turns a plain step into the whole way.


cdef inline double size_of(const double* step) noexcept nogil:
    return max(fabs(step[0]), fabs(step[1]))


cdef inline void hasten(Secant* last, double* step, double near) noexcept nogil:
    """Lengthen a plain step by Broyden's method, where such steps are short and shrink fast."""
    cdef double change[2]
    cdef double size = size_of(step), squares, miss = 0
    cdef int a, b
    cdef bint learn = size < 0.7 * last.size and size < near
    for a in range(2):
        change[a] = last.plain[a] - step[a] if learn else 0
        last.plain[a] = step[a]
    squares = change[0] * change[0] + change[1] * change[1]
    for a in range(2):
        if learn:
            miss = last.taken[a] - last.gain[a][0] * change[0] - last.gain[a][1] * change[1]
        for b in range(2):
            last.gain[a][b] = last.gain[a][b] + miss * change[b] / squares if learn else a == b
        last.taken[a] = last.gain[a][0] * step[0] + last.gain[a][1] * step[1]
    last.size = size
    if not size_of(last.taken) <= 4 * size:
        last.size = 0
        return
    step[0], step[1] = last.taken[0], last.taken[1]


cdef class Locator(Workspace):
    """Locator(n, location_rho, location_c, scale_rho, scale_c, delta), for columns of n values."""

    cdef Py_ssize_t n
    cdef bint hurried
    cdef Rho location_rho, scale_rho
    cdef double location_c, scale_c, delta
    cdef double* x
    cdef double* w
    cdef double* ones
    cdef double* scratch

    def __init__(self, Py_ssize_t n, str location_rho, double location_c, str scale_rho="bisquare",
                 double scale_c=1, double delta=0.5):
        cdef Py_ssize_t i
        self.n, self.location_c, self.scale_c, self.delta = n, location_c, scale_c, delta
        self.location_rho, self.scale_rho = KINDS[location_rho], KINDS[scale_rho]
        self.x, self.w, self.ones = self.doubles(n), self.doubles(n), self.doubles(n)
        self.scratch = self.doubles(3 * pad(n))
        for i in range(n):
            self.ones[i] = 1

    def location(self, const double[:] x, double scale):
        """At a given scale; one that is not positive stands for the MAD."""
        cdef double center, mad, shift, ratio
        gather(&x[0], x.strides[0] // 8, self.n, self.x)
        median_and_mad(self.x, self.n, self.scratch, &center, &mad)
        scale = scale if scale > 0 else mad
        if scale == 0:
            return center
        self.iterate(center, scale, False, &shift, &ratio)
        return center + shift * scale

    def location_scale(self, const double[:, :] X):
        """Locations, scales, and where the M-scale is 0 although the column is not constant.

        Those columns get their median and `tied_scale`.
        """
        cdef Py_ssize_t p = X.shape[1], j, differing
        cdef double shift, ratio
        centers, scales, fell_back = np.zeros(p), np.zeros(p), np.zeros(p, dtype=bool)
        cdef double[::1] center = centers, scale = scales
        cdef unsigned char[::1] fell = fell_back
        self.hurried = self.n > FEW_ROWS and self.n * p > FEW_CELLS
        with nogil:
            for j in range(p):
                gather(&X[0, j], X.strides[0] // 8, self.n, self.x)
                median_and_mad(self.x, self.n, self.scratch, &center[j], &scale[j])
                differing, ratio = self.n, 0
                if scale[j] == 0:
                    scale[j] = self.tied_scale(center[j], &differing)
                if differing > self.delta * self.n:
                    self.iterate(center[j], scale[j], True, &shift, &ratio)
                if ratio > COLLAPSED:
                    center[j] += shift * scale[j]
                    scale[j] *= ratio
                else:
                    fell[j] = differing > 0
                self.tick(40.0 * self.n)
        return centers, scales, fell_back

    cdef double tied_scale(self, double center, Py_ssize_t* count) noexcept nogil:
        """The standard deviation, had all values off the centre their median distance from it.

        For a dummy that is the standard deviation itself, but a few wild values cannot inflate it.
        """
        cdef Py_ssize_t i, m = 0
        for i in range(self.n):
            self.w[m] = fabs(self.x[i] - center)
            m += self.w[m] > 0
        count[0] = m
        if m == 0:
            return 0
        return median(self.w, m, self.scratch) * sqrt(m * (self.n - m) / (self.n * (self.n - 1.0)))

    cdef int iterate(self, double center, double unit, bint joint, double* shift,
                     double* scale) except -1 nogil:
        """Reweight from `center` and the scale `unit`, and answer relative to them."""
        cdef Py_ssize_t n = self.n, i
        cdef double total, s = 1
        cdef double step[2]
        cdef Secant secant
        for i in range(n):
            self.x[i] = max(min((self.x[i] - center) / unit, LARGEST), -LARGEST)
        memset(&secant, 0, sizeof(Secant))
        shift[0] = 0
        for i in range(<int>MAX_ITERATIONS):
            rho_weights(self.location_rho, self.x, n, s, self.location_c, self.w)
            total = add_up(self.w, pad(n))
            step[0], step[1] = dot(self.w, self.x, pad(n)) / total if total > 0 else 0, 0
            if joint:
                total = rho_sum(self.scale_rho, self.x, n, s, self.scale_c)
                step[1] = s * sqrt(total / (self.delta * n)) - s
            hasten(&secant, step, NEAR * s * self.hurried)
            axpy(-step[0], self.ones, self.x, pad(n))
            shift[0] += step[0]
            s += step[1]
            if size_of(step) < TOLERANCE or s < COLLAPSED:
                break
            self.tick(20.0 * n)
        scale[0] = s
        return 0
