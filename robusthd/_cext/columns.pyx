"""Statistics of each column of a finite matrix in any layout, alone or against one vector."""

import numpy as np

from libc.math cimport fabs, sqrt

from robusthd._cext.runtime cimport Workspace, pad
from robusthd._cext.simd.huber cimport (
    Huber, Winsorization, correlation, gather, mean_and_sd, median_and_mad, shrink, standardize,
)
from robusthd._cext.simd.linalg cimport add_up, cross_many, dot, subtract

cdef enum:
    WORK_PER_VALUE = 40
    WORTH_THE_GIL = 100_000  # Multiply-adds; getting it back from another thread takes as long.


def center_scale(const double[:, :] X, bint robust, bint fallback):
    """Median and MAD, or mean and sd; and which columns fell back from those to these."""
    cdef Py_ssize_t n = X.shape[0], p = X.shape[1], stride = X.strides[0] // 8, j
    cdef Workspace space = Workspace()
    cdef double* scratch = space.doubles(4 * pad(n))
    cdef double* x = scratch + 3 * pad(n)
    centers, scales, fell_back = np.zeros(p), np.zeros(p), np.zeros(p, dtype=bool)
    cdef double[::1] center = centers, scale = scales
    cdef unsigned char[::1] fell = fell_back
    with nogil:
        for j in range(p if n else 0):
            gather(&X[0, j], stride, n, x)
            if robust:
                median_and_mad(x, n, scratch, &center[j], &scale[j])
            if not robust or (fallback and scale[j] == 0):
                mean_and_sd(x, n, scratch, &center[j], &scale[j])
                fell[j] = robust and scale[j] > 0
            space.tick(WORK_PER_VALUE * n)
    return centers, scales, fell_back


def products(const double[::1, :] V, const double[::1, :] Z, double[:, :] out):
    """out = V'Z, for V and Z from `runtime.padded`. For a thin V, BLAS spends its time copying Z."""
    cdef Py_ssize_t n = Z.shape[0], m = V.shape[1], p = Z.shape[1]
    if not (V.shape[0] == n == pad(n) and out.shape[0] == m and out.shape[1] == p):
        raise ValueError("The arrays do not match.")
    if p > 1 and out.strides[1] != 8:
        raise ValueError("The rows of out must be contiguous.")
    if m and p:
        with nogil:
            cross_many(&Z[0, 0], n, p, &V[0, 0], m, &out[0, 0], out.strides[0] // 8)


def residuals(const double[::1] y, double b0, const double[::1, :] Z, const Py_ssize_t[::1] places,
              const double[::1] slopes):
    """y - b0 - Z[:, places] @ slopes, for Z from `runtime.padded`, without a copy of them."""
    cdef Py_ssize_t n = y.shape[0], k = places.shape[0], i
    if Z.shape[0] != pad(n) or slopes.shape[0] != k:
        raise ValueError("The arrays do not match.")
    for i in range(k):
        if not 0 <= places[i] < Z.shape[1]:
            raise IndexError("Z has no such column.")
    result = np.zeros(pad(n))
    cdef double[::1] out = result
    for i in range(n):
        out[i] = y[i] - b0
    if n * k > WORTH_THE_GIL:
        with nogil:
            subtract(&Z[0, 0], pad(n), pad(n), &places[0], k, &slopes[0], &out[0])
    elif k:
        subtract(&Z[0, 0], pad(n), pad(n), &places[0], k, &slopes[0], &out[0])
    return result[:n]


cdef class Against(Workspace):
    """Winsorized statistics of columns against the vector y."""

    cdef Py_ssize_t n
    cdef Huber options
    cdef double center, scale
    cdef double* u
    cdef double* v
    cdef double* a
    cdef double* b

    def __init__(self, const double[:] y, double center, double scale, int kind, double clip,
                 double quantile, double tolerance):
        self.n, self.center, self.scale = y.shape[0], center, scale
        self.options = Huber(<Winsorization>kind, clip, quantile, tolerance)
        self.u = self.doubles(4 * pad(self.n))
        self.v = self.u + pad(self.n)
        self.a = self.v + pad(self.n)
        self.b = self.a + pad(self.n)
        standardize(&y[0], y.strides[0] // 8, self.n, center, scale, self.v)

    cdef double correlate(self, const double* x, Py_ssize_t stride, double center,
                          double scale) except -2 nogil:
        self.tick(WORK_PER_VALUE * self.n)
        standardize(x, stride, self.n, center, scale, self.u)
        return correlation(self.u, self.v, self.n, &self.options, self.a, self.b)

    def correlations(self, const double[:, :] X, const double[::1] center, const double[::1] scale):
        """0 where a scale is 0."""
        cdef Py_ssize_t j
        result = np.empty(X.shape[1])
        cdef double[::1] out = result
        with nogil:
            for j in range(X.shape[1]):
                out[j] = self.correlate(&X[0, j], X.strides[0] // 8, center[j], scale[j])
        return result

    def largest_product(self, const double[:, :] X, const double[::1] center,
                        const double[::1] scale, bint normalize, bint intercept):
        """The largest |a'b| over the winsorized pairs (a, b) of a column and y."""
        cdef Py_ssize_t n = self.n, j
        cdef double edge = 1 - self.options.tolerance, best = 0, r, x_unit, y_unit, norm
        with nogil:
            for j in range(X.shape[1]):
                r = self.correlate(&X[0, j], X.strides[0] // 8, center[j], scale[j])
                shrink(self.u, self.v, n, max(min(r, edge), -edge), self.options.quantile,
                       self.a, self.b)
                x_unit = restore(self.a, n, center[j], scale[j], intercept)
                y_unit = restore(self.b, n, self.center, self.scale, intercept)
                if normalize:
                    norm = sqrt(dot(self.a, self.a, pad(n)))
                    x_unit = 1 / norm if norm > 0 else 0
                best = max(best, fabs(dot(self.a, self.b, pad(n))) * x_unit * y_unit)
        return best


cdef double restore(double* z, Py_ssize_t n, double center, double scale,
                    bint intercept) noexcept nogil:
    """Move standardised values to mean 0, or to their first origin; returns their unit."""
    cdef double unit = scale if scale > 0 else fabs(center), shift = 0
    cdef Py_ssize_t i
    if intercept:
        shift = -add_up(z, pad(n)) / n
    elif unit > 0:
        shift = center / unit
    for i in range(n):
        z[i] += shift
    return unit
