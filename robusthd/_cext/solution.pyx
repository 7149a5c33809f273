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


cdef Solution copy_of(const Point* point):
    cdef Solution out = Solution.__new__(Solution)
    out._data = PyBytes_FromStringAndSize(<char*>point, point_size(point.k, point.n))
    return out
