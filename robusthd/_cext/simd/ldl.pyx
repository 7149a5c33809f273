"""A = L D L' for a positive semi-definite A, kept current as columns and rows come and go."""

from libc.string cimport memcpy, memmove, memset

from robusthd._cext.runtime cimport PAD, pad
from robusthd._cext.simd.linalg cimport axpy, multiply, subtract4
from robusthd._cext.simd.vector cimport LANES, load, splat, store, total, total4, vec

# A downdate that leaves a pivot below this share of its diagonal has lost too many digits.
cdef double LEAST_DOWNDATE = 1e-6


cdef inline void clear_tail(double* x, Py_ssize_t k) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(k, pad(k)):
        x[i] = 0


# Compilers do not unroll a triangle of loops, and then keep t in memory.
cdef inline void forward4(const double* L, Py_ssize_t ld, double* t) noexcept nogil:
    t[1] = t[1] - L[1] * t[0]
    t[2] = t[2] - L[2] * t[0] - L[ld + 2] * t[1]
    t[3] = t[3] - L[3] * t[0] - L[ld + 3] * t[1] - L[2 * ld + 3] * t[2]


cdef inline void backward4(const double* L, Py_ssize_t ld, double* t) noexcept nogil:
    t[2] = t[2] - L[2 * ld + 3] * t[3]
    t[1] = t[1] - L[ld + 3] * t[3] - L[ld + 2] * t[2]
    t[0] = t[0] - L[3] * t[3] - L[2] * t[2] - L[1] * t[1]


cdef class Factor(Workspace):
    """Room for `capacity` columns. Vectors passed in must have room for pad(k) entries."""

    def __cinit__(self, Py_ssize_t capacity):
        # An odd number of cache lines, so that columns do not compete for the same cache sets.
        self.ld = pad(capacity) | PAD
        self.L = self.doubles(self.ld * self.ld)
        self.d = self.doubles(self.ld)
        self.inverse = self.doubles(self.ld)
        self.diagonal = self.doubles(self.ld)
        self._spare = self.doubles(self.ld)
        self._packed = self.doubles(4 * self.ld)

    cdef void clear(self, Py_ssize_t k) noexcept nogil:
        """Make L a k x k matrix of zeros, for the caller to add A's lower triangle to."""
        cdef Py_ssize_t j
        self.k = k
        for j in range(pad(k)):
            memset(self.L + j * self.ld + (j & -PAD), 0, (pad(k) - (j & -PAD)) * sizeof(double))

    cdef Py_ssize_t factorize(self, double tolerance) except -1 nogil:
        """Factor in place; returns how many pivots were at most `tolerance` times their diagonal.

        Those columns are left out of every solve, and get coefficient 0.
        """
        cdef Py_ssize_t k = self.k, ld = self.ld, dependent = 0, panel, top, height, j, a, i
        cdef double* L = self.L
        cdef double* x
        cdef double pivot, scale
        for j in range(k):
            self.diagonal[j] = L[j * ld + j]
        for panel from 0 <= panel < k by 4:
            top = panel & -PAD
            height = pad(k) - top
            for a in range(panel):
                for j in range(4):
                    self._packed[4 * a + j] = L[a * ld + panel + j] * self.d[a]
            subtract4(L + top, ld, height, panel, self._packed, L + panel * ld + top, ld)
            for j in range(panel, min(panel + 4, k)):
                x = L + j * ld
                pivot = x[j]
                if not pivot > tolerance * self.diagonal[j]:
                    pivot = 0
                    dependent += 1
                scale = 1 / pivot if pivot else 0
                self.d[j] = pivot
                self.inverse[j] = scale
                for a in range(j + 1, min(panel + 4, k)):
                    axpy(-x[a] * scale, x + top, L + a * ld + top, height)
                for i from top <= i < top + height by LANES:
                    store(x + i, load(x + i) * scale)
                for i in range(top, j):
                    x[i] = 0
                x[j] = 1
            self.tick(4.0 * height * panel)
        return dependent

    cdef void forward(self, double* x) noexcept nogil:
        """x = inv(L) x."""
        cdef Py_ssize_t ld = self.ld, end = pad(self.k), top, j, i
        cdef const double* block
        cdef double t[PAD]
        cdef vec rest
        clear_tail(x, self.k)
        for top from 0 <= top < end by PAD:
            block = self.L + top * ld + top
            for i in range(<int>PAD):
                t[i] = x[top + i]
            forward4(block, ld, t)
            for j in range(4):
                for i in range(4, 8):
                    t[i] -= block[j * ld + i] * t[j]
            forward4(block + 4 * ld + 4, ld, t + 4)
            for i in range(<int>PAD):
                x[top + i] = t[i]
            for i from PAD <= i < end - top by LANES:
                rest = load(x + top + i)
                for j in range(<int>PAD):
                    rest -= t[j] * load(block + j * ld + i)
                store(x + top + i, rest)

    cdef void backward(self, double* x) noexcept nogil:
        """x = inv(L') x."""
        cdef Py_ssize_t ld = self.ld, end = pad(self.k), top, j, i
        cdef const double* block
        cdef double t[PAD]
        cdef vec sums[PAD]
        clear_tail(x, self.k)
        for top from end - PAD >= top >= 0 by PAD:
            block = self.L + top * ld + top
            for j in range(<int>PAD):
                sums[j] = splat(0)
            for i from end - top - LANES >= i >= PAD by LANES:
                for j in range(<int>PAD):
                    sums[j] += load(block + j * ld + i) * load(x + top + i)
            total4(sums, t)
            total4(sums + 4, t + 4)
            for j in range(<int>PAD):
                t[j] = x[top + j] - t[j]
            backward4(block + 4 * ld + 4, ld, t + 4)
            for i in range(7, 3, -1):
                for j in range(4):
                    t[j] -= block[j * ld + i] * t[i]
            backward4(block, ld, t)
            for j in range(<int>PAD):
                x[top + j] = t[j]

    cdef void solve(self, double* x) noexcept nogil:
        """x = inv(A) x."""
        self.forward(x)
        multiply(x, self.inverse, x, pad(self.k))
        self.backward(x)

    cdef double reduce(self, double* column, double diagonal) noexcept nogil:
        """Turn a would-be new column of A into its row of L, and return its pivot."""
        self.forward(column)
        cdef vec explained = splat(0), entries
        cdef Py_ssize_t i
        for i from 0 <= i < self.k by LANES:
            entries = load(column + i) * load(self.inverse + i)
            explained += entries * load(column + i)
            store(column + i, entries)
        return diagonal - total(explained)

    cdef void append(self, const double* row, double pivot, double diagonal) noexcept nogil:
        """Add the column for which `reduce` gave `row` and `pivot`."""
        cdef Py_ssize_t k = self.k, ld = self.ld, j, i
        if k % PAD == 0:
            for j in range(k + PAD):
                for i in range(<int>PAD):
                    self.L[j * ld + k + i] = 0
        for j in range(k):
            self.L[j * ld + k] = row[j]
        for i in range(k & -PAD, k):
            self.L[k * ld + i] = 0
        self.L[k * ld + k] = 1
        self.d[k] = pivot
        self.inverse[k] = 1 / pivot
        self.diagonal[k] = diagonal
        self.k = k + 1

    cdef void remove(self, Py_ssize_t q) noexcept nogil:
        """Delete row and column q of A."""
        cdef Py_ssize_t k = self.k, ld = self.ld, j
        cdef double* L = self.L
        if self.d[q] and q + 1 < k:
            memcpy(self._spare + q + 1, L + q * ld + q + 1, (pad(k) - q - 1) * sizeof(double))
            for j in range(q & -PAD, q + 1):
                self._spare[j] = 0
            self.update(self.d[q], self._spare, q + 1)
        for j in range(q):
            memmove(L + j * ld + q, L + j * ld + q + 1, (k - q - 1) * sizeof(double))
        for j in range(q, k - 1):
            memcpy(L + j * ld + j, L + (j + 1) * ld + j + 1, (k - j - 1) * sizeof(double))
            self.d[j] = self.d[j + 1]
            self.inverse[j] = self.inverse[j + 1]
            self.diagonal[j] = self.diagonal[j + 1]
        for j in range(k):
            L[j * ld + k - 1] = 0
        self.k = k - 1

    cdef bint update(self, double weight, double* x, Py_ssize_t first) noexcept nogil:
        """A += weight x x', for x that is zero before `first` and from k on; destroys x.

        Returns False, with the factor spoilt, if a negative weight leaves A nearly singular.
        """
        cdef Py_ssize_t end = pad(self.k), j, i
        cdef double* column
        cdef double entry, pivot, gain
        cdef vec rest
        for j in range(first, self.k):
            entry = x[j]
            pivot = self.d[j] + weight * entry * entry
            if weight < 0 and not pivot > LEAST_DOWNDATE * self.diagonal[j]:
                return False
            self.inverse[j] = 1 / pivot if pivot else 0
            gain = weight * entry * self.inverse[j]
            if pivot:
                weight *= self.d[j] * self.inverse[j]
            self.d[j] = pivot
            column = self.L + j * self.ld
            for i from j & -PAD <= i < end by LANES:
                rest = load(x + i) - entry * load(column + i)
                store(x + i, rest)
                store(column + i, load(column + i) + gain * rest)
        return True

    cdef void quadratic_forms(self, double* Z, Py_ssize_t n, double* out) noexcept nogil:
        """Add z' inv(A) z to `out` for each row z of the n x pad(k) matrix Z; destroys Z."""
        cdef Py_ssize_t k = self.k, ld = self.ld, panel, j, a, i
        cdef vec u
        for panel from 0 <= panel < k by 4:
            for a in range(panel):
                for j in range(4):
                    self._packed[4 * a + j] = self.L[a * ld + panel + j]
            subtract4(Z, n, n, panel, self._packed, Z + panel * n, n)
            for j in range(panel, min(panel + 4, k)):
                for a in range(panel, j):
                    axpy(-self.L[a * ld + j], Z + a * n, Z + j * n, n)
                for i from 0 <= i < n by LANES:
                    u = load(Z + j * n + i)
                    store(out + i, load(out + i) + u * (u * self.inverse[j]))
