"""Least angle regression and its lasso form, one knot at a time."""

import numpy as np

from libc.math cimport INFINITY, copysign, fabs
from libc.string cimport memset

from robusthd._cext.runtime cimport Workspace, pad
from robusthd._cext.simd.ldl cimport Factor
from robusthd._cext.simd.linalg cimport axpy, cross, dot, subtract

cdef double DEPENDENT = 1e-13  # A smaller share of its diagonal makes a pivot 0.
cdef double FINISHED = 1e-13   # Products below this share of the first are rounding error.

cdef enum:
    FREE
    ACTIVE
    SPANNED  # Adds no rank to the active columns.


cdef class Knots(Workspace):
    """Knots(X, y, n, capacity, lasso), for X and y from `runtime.padded`, centred if need be.

    `level` is the size of the active columns' products with the residuals. At most `capacity`
    columns are active at a time.
    """

    cdef const double[::1, :] _matrix
    cdef const double* X
    cdef Py_ssize_t ld, p, capacity, k, entering
    cdef bint lasso
    cdef readonly double level
    cdef double floor, pivot, squares
    cdef Factor factor
    cdef Py_ssize_t* active
    cdef Py_ssize_t* others
    cdef unsigned char* state
    cdef double* coef
    cdef double* direction
    cdef double* row
    cdef double* products
    cdef double* change
    cdef double* times
    cdef double* u

    def __init__(self, const double[::1, :] X, const double[::1] y, Py_ssize_t n,
                 Py_ssize_t capacity, bint lasso):
        cdef Py_ssize_t j, p = X.shape[1]
        self._matrix, self.ld, self.p, self.capacity, self.lasso = X, pad(n), p, capacity, lasso
        self.X = &X[0, 0] if p else NULL
        self.factor = Factor(capacity + 1)
        self.active, self.state, self.u = self.indices(capacity), self.flags(p), self.doubles(n)
        self.coef, self.direction = self.doubles(capacity), self.doubles(capacity)
        self.row, self.others = self.doubles(capacity), self.indices(p)
        self.products, self.change, self.times = self.doubles(p), self.doubles(p), self.doubles(p)
        self.entering = -1
        cross(self.X, self.ld, self.ld, NULL, p, &y[0], self.products)
        for j in range(p):
            if fabs(self.products[j]) > self.level:
                self.entering, self.level = j, fabs(self.products[j])
        self.floor = FINISHED * self.level
        if self.entering >= 0:
            self.adds_rank(self.entering)

    cdef bint adds_rank(self, Py_ssize_t j) noexcept nogil:
        """Also leaves what the factor needs to take that column in."""
        cdef const double* x = self.X + j * self.ld
        self.squares = dot(x, x, self.ld)
        cross(self.X, self.ld, self.ld, self.active, self.k, x, self.row)
        self.pivot = self.factor.reduce(self.row, self.squares)
        return self.pivot > DEPENDENT * self.squares

    cdef void find_changes(self) noexcept nogil:
        """How the products change along `u`; for the active columns that is known."""
        cdef Py_ssize_t j, count = 0
        for j in range(self.p):
            self.others[count] = j
            count += self.state[j] != ACTIVE
            self.change[j] = -copysign(1, self.products[j])
        cross(self.X, self.ld, self.ld, self.others, count, self.u, self.times)
        for j in range(count):
            self.change[self.others[j]] = self.times[j]

    cdef double next_entry(self, double limit) except -1 nogil:
        """How far the level falls until a column that adds rank catches up; at most `limit`."""
        cdef Py_ssize_t j, best
        cdef double level = self.level, c, b, up, down, t
        for j in range(self.p):
            c, b = self.products[j], -self.change[j]
            up = max(level - c, 0.0) / (1 - b) if b < 1 - 1e-11 else INFINITY
            down = max(level + c, 0.0) / (1 + b) if b > -1 + 1e-11 else INFINITY
            self.times[j] = min(up, down) if self.state[j] == FREE else INFINITY
        while True:
            best, t = -1, limit
            for j in range(self.p):
                if self.times[j] < t:
                    best, t = j, self.times[j]
            if best < 0 or self.adds_rank(best):
                self.entering = best
                return t
            self.state[best], self.times[best] = SPANNED, INFINITY
            self.tick(self.p + self.k * self.ld)

    cdef int step(self) except -1 nogil:
        cdef Py_ssize_t a, j, leaving = -1
        cdef double t = self.level - self.floor
        if self.entering >= 0:
            self.factor.append(self.row, self.pivot, self.squares)
            self.active[self.k], self.coef[self.k] = self.entering, 0
            self.state[self.entering] = ACTIVE
            self.k += 1
        for a in range(self.k):
            self.direction[a] = copysign(1, self.products[self.active[a]])
        self.factor.solve(self.direction)
        memset(self.u, 0, self.ld * sizeof(double))
        subtract(self.X, self.ld, self.ld, self.active, self.k, self.direction, self.u)
        self.find_changes()
        for a in range(self.k if self.lasso else 0):
            # A coefficient that moves against the sign of its product leaves when it reaches 0.
            if self.direction[a] * self.products[self.active[a]] < 0:
                if fabs(self.coef[a] / self.direction[a]) < t:
                    leaving, t = a, fabs(self.coef[a] / self.direction[a])
        self.entering = -1
        if self.k < self.capacity:
            t = self.next_entry(t)
        if self.entering < 0 and leaving < 0:
            t = self.level
        axpy(t, self.direction, self.coef, pad(self.k))
        axpy(t, self.change, self.products, pad(self.p))
        self.level -= t
        if self.entering < 0 and leaving >= 0:
            for j in range(self.p):
                if self.state[j] == SPANNED or j == self.active[leaving]:
                    self.state[j] = FREE
            self.factor.remove(leaving)
            self.k -= 1
            for a in range(leaving, self.k):
                self.active[a], self.coef[a] = self.active[a + 1], self.coef[a + 1]
        return self.tick(<double>self.ld * self.p)

    def advance(self):
        """Go to the next knot, while `level` is above 0: its (columns, coefficients)."""
        cdef Py_ssize_t a
        with nogil:
            self.step()
        columns, values = np.empty(self.k, dtype=np.intp), np.empty(self.k)
        cdef Py_ssize_t[::1] where = columns
        cdef double[::1] what = values
        for a in range(self.k):
            where[a], what[a] = self.active[a], self.coef[a]
        return columns, values
