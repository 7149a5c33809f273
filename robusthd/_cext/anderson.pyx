"""Anderson's acceleration of an iteration that converges linearly."""

from libc.string cimport memcpy, memset

from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.linalg cimport add_up, axpy, dot

cdef enum:
    DEPTH = 8


cdef class Anderson(Workspace):
    """For padded vectors of `size` entries."""

    def __cinit__(self, Py_ssize_t size):
        self.size = pad(size)
        self.images, self.steps = self.doubles(DEPTH * self.size), self.doubles(DEPTH * self.size)
        self.products, self.shares = self.doubles(DEPTH * DEPTH), self.doubles(DEPTH)
        self.factor = Factor(DEPTH)

    cdef void clear(self) noexcept nogil:
        self.count = 0

    cdef bint extrapolate(self, const double* before, const double* after, double* out) except -1 nogil:
        """Record a step, and mix the recent results so that their steps nearly cancel."""
        cdef Py_ssize_t a, b, slot = self.count % DEPTH, k = min(self.count + 1, <Py_ssize_t>DEPTH)
        cdef double* step = self.steps + slot * self.size
        cdef double whole
        self.count += 1
        memcpy(self.images + slot * self.size, after, self.size * sizeof(double))
        memcpy(step, after, self.size * sizeof(double))
        axpy(-1, before, step, self.size)
        self.factor.clear(k)
        for a in range(k):
            self.products[a * DEPTH + slot] = dot(step, self.steps + a * self.size, self.size)
            self.products[slot * DEPTH + a] = self.products[a * DEPTH + slot]
        if k < 2:
            return False
        for a in range(k):
            for b in range(a, k):
                self.factor.L[a * self.factor.ld + b] = self.products[a * DEPTH + b] * (1 + 1e-8 * (a == b))
            self.shares[a] = 1
        self.factor.factorize(0)
        self.factor.solve(self.shares)
        whole = add_up(self.shares, pad(k))
        if not 0 < whole < 1e300:
            return False
        memset(out, 0, self.size * sizeof(double))
        for a in range(k):
            axpy(self.shares[a] / whole, self.images + a * self.size, out, self.size)
        return True
