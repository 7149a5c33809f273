"""The two kernels of MM regression: exact fits to random rows, and descent of the bisquare loss.

Both take Z and y from `runtime.padded`, standardised; a model of size d has Z's first d columns.
Its S-scale s solves sum(rho(r / s)) = share * (n - d).
Residuals up to `zero` count as vanishing.
"""

import numpy as np

from libc.math cimport fabs
from libc.stdint cimport uint64_t
from libc.string cimport memcpy, memset

from robusthd._cext.runtime cimport Workspace, pad
from robusthd._cext.simd.ldl cimport Factor
from robusthd._cext.simd.linalg cimport (
    BLOCK, add_gram, axpy, cross, dot, multiply, roots, subtract,
)
from robusthd._cext.simd.order cimport kth_smallest
from robusthd._cext.simd.rho cimport BISQUARE, m_scale, rho_curvatures, rho_sum, rho_weights

cdef double PIVOT = 1e-8       # A row raises the rank if it is at this angle to the rows before.
cdef double DEPENDENT = 1e-14  # A smaller share of its diagonal makes a pivot 0.
cdef double BOLDEST = 50       # The longest step, in multiples of the one that is sure to descend.


cdef inline Py_ssize_t below(uint64_t* state, Py_ssize_t n) noexcept nogil:
    """A random index, by SplitMix64."""
    state[0] += 0x9E3779B97F4A7C15ULL
    cdef uint64_t z = state[0]
    z = (z ^ (z >> 30)) * 0xBF58476D1CE4E5B9ULL
    z = (z ^ (z >> 27)) * 0x94D049BB133111EBULL
    return <Py_ssize_t>((((z ^ (z >> 31)) >> 32) * <uint64_t>n) >> 32)


cdef class Regression(Workspace):
    cdef const double[::1, :] _matrix
    cdef const double[::1] _response
    cdef const double* Z
    cdef Py_ssize_t n, ld, width
    cdef double c, share, zero
    cdef double* r
    cdef double* beta

    def __init__(self, const double[::1, :] Z, const double[::1] y, Py_ssize_t n, double c,
                 double share, double zero):
        self._matrix, self._response, self.share = Z, y, share
        self.n, self.ld, self.width, self.c, self.zero = n, pad(n), Z.shape[1], c, zero
        self.Z = &Z[0, 0] if self.width else NULL
        self.r, self.beta = self.doubles(n), self.doubles(self.width)

    cdef void set_residuals(self, Py_ssize_t d) noexcept nogil:
        memcpy(self.r, &self._response[0], self.ld * sizeof(double))
        subtract(self.Z, self.ld, self.ld, NULL, d, self.beta, self.r)

    cdef double s_scale(self, Py_ssize_t d, double start, double tolerance) noexcept nogil:
        return m_scale(BISQUARE, self.r, self.n, self.c, self.share * (self.n - d), start,
                       tolerance, self.zero)


cdef class Elemental(Regression):
    """Exact fits to random rows. Each model adds rows to the one before, so they share the work."""

    cdef Py_ssize_t stride, rank
    cdef double* rows      # Z, row by row.
    cdef double* inverse   # Column j fits 1 at the j-th chosen row, and 0 at the others.
    cdef double* spare
    cdef double* squares   # Each row's squared norm over the columns so far.
    cdef Py_ssize_t* order

    def __init__(self, Z, y, n, c, share, zero):
        Regression.__init__(self, Z, y, n, c, share, zero)
        cdef Py_ssize_t i, j
        cdef double total
        self.stride = pad(self.width)
        self.rows, self.squares = self.doubles(n * self.stride), self.doubles(n * self.stride)
        self.inverse = self.doubles(self.stride * (self.width + 1))
        self.spare, self.order = self.doubles(self.width), self.indices(n)
        for i in range(self.n):
            total = 0
            for j in range(self.width):
                self.rows[i * self.stride + j] = self.Z[j * self.ld + i]
                total += self.Z[j * self.ld + i] * self.Z[j * self.ld + i]
                self.squares[j * self.n + i] = total

    cdef void extend(self, Py_ssize_t k, uint64_t* state) noexcept nogil:
        """Bring in column k with a row that raises the rank; without one, its coefficient is 0."""
        cdef Py_ssize_t rank = self.rank, m = pad(k + 1), place, other, i, j
        cdef double* free = self.inverse + rank * self.stride
        cdef const double* row
        cdef double least, pivot
        for j in range(rank):
            self.spare[j] = self.Z[k * self.ld + self.order[j]]
        memset(free, 0, self.stride * sizeof(double))
        free[k] = 1
        subtract(self.inverse, self.stride, m, NULL, rank, self.spare, free)
        # Moving along `free` leaves the chosen rows fitted.
        least = PIVOT * PIVOT * dot(free, free, m)
        for place in range(rank, self.n):
            other = place + below(state, self.n - place)
            i = self.order[other]
            self.order[other], self.order[place] = self.order[place], i
            row = self.rows + i * self.stride
            pivot = dot(row, free, m)
            if pivot * pivot > least * self.squares[k * self.n + i]:
                self.order[place], self.order[rank] = self.order[rank], i
                for j in range(k + 1):
                    free[j] /= pivot
                cross(self.inverse, self.stride, m, NULL, rank, row, self.spare)
                for j in range(rank):
                    axpy(-self.spare[j], free, self.inverse + j * self.stride, m)
                axpy(self._response[i] - dot(row, self.beta, m), free, self.beta, m)
                self.rank += 1
                return

    def draw(self, const Py_ssize_t[::1] sizes, const Py_ssize_t[::1] counts, Py_ssize_t first,
             Py_ssize_t every, uint64_t seed):
        """Starts first, first + every, ... below counts[m] for each model m: (coefficients, scales).

        `sizes` must not fall, and `counts` must not rise.
        """
        cdef Py_ssize_t models = sizes.shape[0], start, m, d, i, row = 0
        cdef uint64_t state = seed
        cdef double s
        taken = [len(range(first, count, every)) for count in counts]
        ends = np.cumsum([0, *np.multiply(taken, sizes)], dtype=np.intp)
        flat, all_scales = np.empty(ends[models] + 1), np.empty((models, taken[0]))
        cdef double[::1] coefficients = flat
        cdef double[:, ::1] scales = all_scales
        cdef const Py_ssize_t[::1] offsets = ends
        with nogil:
            for i in range(self.n):
                self.order[i] = i
            for start from first <= start < counts[0] by every:
                memset(self.beta, 0, self.stride * sizeof(double))
                self.rank = d = 0
                s = 1
                for m in range(models):
                    if start >= counts[m]:
                        break
                    while d < sizes[m]:
                        self.extend(d, &state)
                        d += 1
                        self.tick(3.0 * d * d + self.n)
                    self.set_residuals(d)
                    scales[m, row] = s = self.s_scale(d, s, 0.15)
                    memcpy(&coefficients[offsets[m] + row * d], self.beta, d * sizeof(double))
                    self.tick((d + 10.0) * self.n)
                row += 1
        return [
            (flat[ends[m]:ends[m + 1]].reshape(count, sizes[m]), all_scales[m, :count])
            for m, count in enumerate(taken)
        ]


cdef class Descent(Regression):
    """Lowers the S-scale, or the sum of rho at a fixed scale.

    A step that lowers the sum at the current scale lowers the S-scale too, so one method serves
    both: conjugate gradients, preconditioned by the weighted Gram matrix. Its first step is that
    of reweighted least squares; most later ones reuse the factor, and cost two passes over Z.
    """

    cdef Factor factor
    cdef double* w
    cdef double* u
    cdef double* spare
    cdef double* trial
    cdef double* gradient
    cdef double* previous
    cdef double* solved
    cdef double* direction
    cdef double* scratch

    def __init__(self, Z, y, n, c, share, zero):
        Regression.__init__(self, Z, y, n, c, share, zero)
        cdef Py_ssize_t d = pad(self.width)
        self.factor = Factor(d)
        self.w, self.u, self.spare = self.doubles(n), self.doubles(n), self.doubles(n)
        self.trial = self.doubles(2 * self.ld)
        self.gradient, self.previous = self.doubles(d), self.doubles(d)
        self.solved, self.direction = self.doubles(d), self.doubles(d)
        self.scratch = self.doubles(BLOCK * d)

    cdef Py_ssize_t refactor(self, Py_ssize_t d) except -1 nogil:
        roots(self.w, self.spare, self.ld)
        self.factor.clear(d)
        cdef Py_ssize_t first, rows
        for first from 0 <= first < self.ld by 8 * BLOCK:
            rows = min(<Py_ssize_t>(8 * BLOCK), self.ld - first)
            add_gram(self.Z + first, self.ld, rows, NULL, d, NULL, self.spare + first, self.scratch,
                     self.factor.L, self.factor.ld)
            self.tick(0.5 * rows * d * d)
        return self.factor.factorize(DEPENDENT)

    cdef void project(self, const double* v, Py_ssize_t d) noexcept nogil:
        """gradient = Z'Wv, and solved = the weighted regression of v on Z."""
        multiply(self.w, v, self.spare, self.ld)
        memset(self.gradient, 0, pad(d) * sizeof(double))
        cross(self.Z, self.ld, self.ld, NULL, d, self.spare, self.gradient)
        memcpy(self.solved, self.gradient, pad(d) * sizeof(double))
        self.factor.solve(self.solved)

    cdef void aim(self, Py_ssize_t d) noexcept nogil:
        """u = the change of the residuals along `direction`."""
        memset(self.u, 0, self.ld * sizeof(double))
        subtract(self.Z, self.ld, self.ld, NULL, d, self.direction, self.u)

    cdef double loss_at(self, double t, double s) noexcept nogil:
        memcpy(self.trial, self.r, self.ld * sizeof(double))
        axpy(t, self.u, self.trial, self.ld)
        return rho_sum(BISQUARE, self.trial, self.n, s, self.c)

    cdef void move(self, double t, Py_ssize_t d) noexcept nogil:
        axpy(t, self.u, self.r, self.ld)
        axpy(t, self.direction, self.beta, pad(d))

    cdef int rescue(self, Py_ssize_t d, double s) except -1 nogil:
        """Use directions that no weighted row determines to fit rows of weight 0.

        This happens when all rows of a factor level are rejected; no gradient leads back to them.
        """
        cdef Py_ssize_t i, j, count, moves = 0
        cdef double largest, t
        for j in range(d):
            if self.factor.d[j] != 0:
                continue
            self.project(self.Z + j * self.ld, d)
            memset(self.direction, 0, pad(d) * sizeof(double))
            axpy(-1, self.solved, self.direction, pad(d))
            self.direction[j] = 1
            self.aim(d)
            largest, count = 0, 0
            for i in range(self.n):
                largest = max(largest, fabs(self.u[i]))
            for i in range(self.n):
                if self.w[i] == 0 and fabs(self.u[i]) > 1e-6 * largest:
                    self.spare[count] = -self.r[i] / self.u[i]
                    count += 1
            if count:
                t = kth_smallest(self.spare, count, count // 2, self.trial)
                if self.loss_at(t, s) < self.loss_at(0, s) - 0.5:
                    self.move(t, d)
                    moves += 1
            self.tick(2.0 * self.ld * d)
        return moves > 0

    cdef int descend(self, Py_ssize_t d, double* scale, bint fixed, Py_ssize_t iterations,
                     double tolerance) except -1 nogil:
        """From `beta`; returns whether the step fell to `tolerance` scales per row."""
        cdef Py_ssize_t iteration, j, due = 0, m = pad(d), ld = self.ld
        cdef double s = scale[0], last = 0, precision = max(tolerance * tolerance, 1e-13)
        cdef double decrement, keep, slope, bound, t, loss
        cdef bint converged = False
        self.set_residuals(d)
        for iteration in range(iterations + 1):
            if not fixed:
                s = self.s_scale(d, s, precision)
            converged = s == 0
            if converged or iteration == iterations:
                break
            rho_weights(BISQUARE, self.r, self.n, s, self.c, self.w)
            if iteration == due:
                due, last = min(2 * iteration + 3, iteration + 30) + d // 8, 0
                if self.refactor(d) and self.rescue(d, s):
                    due = iteration + 1
                    continue
            self.project(self.r, d)
            decrement = dot(self.gradient, self.solved, m)
            converged = decrement <= tolerance * tolerance * s * s * self.n
            if converged:
                break
            keep = max((decrement - dot(self.previous, self.solved, m)) / last, 0.0) if last else 0
            if keep and decrement + keep * dot(self.gradient, self.direction, m) < 0.1 * decrement:
                keep = 0
            for j in range(m):
                self.direction[j] = self.solved[j] + (keep * self.direction[j] if keep else 0)
            memcpy(self.previous, self.gradient, m * sizeof(double))
            last, slope = decrement, dot(self.gradient, self.direction, m)
            self.aim(d)
            # The weighted sum of squares lies above the loss, so its minimum on the line is safe.
            multiply(self.w, self.u, self.spare, ld)
            bound = dot(self.spare, self.u, ld)
            if not bound > 0:
                break
            t = slope / bound
            if iteration:
                rho_curvatures(BISQUARE, self.r, self.n, s, self.c, self.spare)
                multiply(self.spare, self.u, self.spare, ld)
                keep = dot(self.spare, self.u, ld)
                keep = slope / max(keep, bound / BOLDEST) if keep > 0 else 4 * t
                loss = rho_sum(BISQUARE, self.r, self.n, s, self.c) * (1 + 1e-14)
                while keep > t and not self.loss_at(keep, s) <= loss:
                    keep *= 0.3
                t = max(t, keep)
            self.move(t, d)
            self.tick((2.0 * d + 30) * ld)
        scale[0] = s
        return converged

    def improve(self, double[:, ::1] starts, double[::1] scales, Py_ssize_t iterations,
                double tolerance, bint fixed=False):
        """Descend from each row of `starts`, in place; returns whether all converged."""
        cdef Py_ssize_t d = starts.shape[1], k, j
        cdef bint converged = True
        with nogil:
            memset(self.beta, 0, pad(self.width) * sizeof(double))
            for k in range(starts.shape[0]):
                for j in range(d):
                    self.beta[j] = starts[k, j]
                converged &= self.descend(d, &scales[k], fixed, iterations, tolerance)
                for j in range(d):
                    starts[k, j] = self.beta[j]
        return converged
