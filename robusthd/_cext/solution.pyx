"""A fit of the S- or M-elastic net: a `Point` to the kernels, and a `Solution` to Python."""

import numpy as np

cimport cython
from cpython.bytes cimport PyBytes_AS_STRING, PyBytes_FromStringAndSize


@cython.auto_pickle(True)
cdef class Solution:
    """Coefficients, with their loss, their penalty per unit of lambda, and their weights."""

    cdef const Point* point(self) except NULL:
        if not self._data:
            raise ValueError("Solutions come from a Descent.")
        return <const Point*>PyBytes_AS_STRING(self._data)

    @property
    def b0(self):
        return self.point().b0

    @property
    def scale(self):
        return self.point().scale

    @property
    def loss(self):
        return self.point().loss

    @property
    def penalty(self):
        return self.point().penalty

    @property
    def objective(self):
        return self.point().objective

    @property
    def boost(self):
        """Turns `weights` into those of the least-squares problem."""
        return self.point().boost

    @property
    def converged(self):
        return self.point().converged

    @property
    def slopes(self):
        return np.frombuffer(self._data, np.float64, self.point().k, sizeof(Point))

    @property
    def columns(self):
        cdef Py_ssize_t k = self.point().k
        return np.frombuffer(self._data, np.intp, k, sizeof(Point) + k * sizeof(double))

    @property
    def weights(self):
        """W(r / s), in single precision."""
        return np.frombuffer(self._data, np.float32, self.point().n, point_size(self.point().k, 0))

    def without_weights(self):
        """The same in less memory."""
        cdef Solution out = Solution.__new__(Solution)
        out._data = PyBytes_FromStringAndSize(<char*>self.point(), point_size(self.point().k, 0))
        (<Point*>out.point()).n = 0
        return out


def side_by_side(solutions):
    """The slopes of all, their columns, and where each solution's begin: a CSR matrix."""
    cdef Solution each
    cdef const Point* point
    starts = np.zeros(len(solutions) + 1, np.intp)
    cdef Py_ssize_t[::1] start = starts
    cdef Py_ssize_t i, a
    for i, each in enumerate(solutions):
        start[i + 1] = start[i] + each.point().k
    values, columns = np.empty(start[len(solutions)]), np.empty(start[len(solutions)], np.intp)
    cdef double[::1] value = values
    cdef Py_ssize_t[::1] column = columns
    for i, each in enumerate(solutions):
        point = each.point()
        for a in range(point.k):
            value[start[i] + a], column[start[i] + a] = slopes_of(point)[a], columns_of(point)[a]
    return values, columns, starts


cdef Solution copy_of(const Point* point):
    cdef Solution out = Solution.__new__(Solution)
    out._data = PyBytes_FromStringAndSize(<char*>point, point_size(point.k, point.n))
    return out
