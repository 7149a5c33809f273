"""Descent to a local minimum of a penalised S- or M-objective.

    loss(r) + lambda sum_j (f_j |b_j| + g_j b_j^2 / 2),    r = y - b0 - X b

The loss is half the squared M-scale of r or, for delta = 0, the mean of rho-tilde(r). Both are
concave in the squared residuals, so sum(w r^2) / 2n with the right weights touches the loss at the
current point and, up to a constant, lies above it: a weighted elastic net never raises the
objective. Such steps converge slowly and each needs a new factor. Between two of them L-BFGS runs
on the active slopes, with that factor as its preconditioner, at a tenth of the cost a step.
"""

import numpy as np

from robusthd._cext.rho_arrays import KINDS

cimport cython
from libc.math cimport copysign, fabs
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from robusthd._cext.active_set cimport EXACT, STALLED
from robusthd._cext.runtime cimport pad, resized
from robusthd._cext.simd.linalg cimport add_up, axpy, cross, dot, multiply, subtract
from robusthd._cext.simd.rho cimport m_scale, rho_tilde_sum, rho_weights
from robusthd._cext.solution cimport (
    Solution, columns_of, copy_of, point_size, slopes_of, weights_of)

cdef double EXACT_FIT = 1e-13  # y has scale 1, so smaller residuals are rounding error.
LEAST_SCALE = 10 * EXACT_FIT  # The weights of an exact fit are taken at this scale.
cdef double ROUNDING = 4e-15
cdef double SAME_MINIMUM = 0.1  # Two fits are one if no weight differs by more.
cdef enum:
    MEMORY = 8
    QUASI_NEWTON_STEPS = 20


@cython.final
cdef class Descent(Workspace):
    """Descent(X, y, intercept, columns, f, g, rho, c, delta, exact), for X from `runtime.padded`.

    `columns` are increasing labels for those of X; solutions refer to them, and a start loses the
    slopes whose labels are not here. Unless `exact`, a step looks at all columns only once, which
    still lowers the objective.
    """

    def __init__(self, X, const double[::1] y, bint intercept, const Py_ssize_t[::1] columns, f, g,
                 str rho, double c, double delta, bint exact):
        cdef Py_ssize_t n = y.shape[0], room = pad(X.shape[1] + 1), i
        if columns.shape[0] != X.shape[1]:
            raise ValueError("There must be one label per column.")
        self.solver = ElasticNet(X, n, intercept)
        self.solver.set_penalty_factors(f, g)
        self.scans = EXACT if exact else 1
        for i in range(self.solver.p):
            self.has_l1 |= self.solver.l1_factor[i] != 0
            self.has_l2 |= self.solver.l2_factor[i] != 0
        memcpy(self.solver.y, &y[0], n * sizeof(double))
        self.labels, self.n, self.ld = columns, n, pad(n)
        self.kind, self.c, self.delta = KINDS[rho], c, delta
        self.W, self.w, self.ones = self.doubles(n), self.doubles(n), self.doubles(n)
        self.rows = self.doubles(n)
        self.downhill, self.direction = self.doubles(room), self.doubles(room)
        self.origin = self.doubles(room)
        self.moves, self.changes = self.doubles(MEMORY * room), self.doubles(MEMORY * room)
        for i in range(n):
            self.ones[i] = 1

    def at(self, double b0, const Py_ssize_t[::1] columns, const double[::1] slopes, double lam):
        """The given coefficients as a solution."""
        if columns.shape[0] != slopes.shape[0]:
            raise ValueError("There must be one slope per column.")
        self.lam, self.b0, self.scale = lam, b0, 0
        self.solver.k = 0
        with nogil:
            if slopes.shape[0]:
                self.place(&columns[0], &slopes[0], slopes.shape[0])
            self.find_residuals()
            self.evaluate()
        self.converged = False
        cdef Point* point = self.point(True)
        try:
            return copy_of(point)
        finally:
            free(point)

    def weighted_fits(self, const double[:, ::1] weights, lams, Solution start=None,
                      bint with_weights=True):
        """The minima of sum(w r^2) / 2n plus the penalty, for each row w of `weights` and each of
        the `lams` in turn. All begin at `start`, or else each at the fit before it."""
        if weights.shape[1] != self.n:
            raise ValueError("There must be one weight per row.")
        cdef const double[::1] lam = np.array(lams, float, ndmin=1)
        cdef Py_ssize_t m = lam.shape[0], count = weights.shape[0] * m, b
        cdef const Point* first = NULL
        if start is not None:
            first = start.point()
        cdef Workspace space = Workspace()
        cdef Point** fits = <Point**>space.allocate(count, sizeof(Point*))
        try:
            with nogil:
                for b in range(count):
                    if first:
                        self.load(first)
                    self.fit(&weights[b // m, 0], lam[b % m])
                    fits[b] = self.point(with_weights)
            return [copy_of(fits[b]) for b in range(count)]
        finally:
            for b in range(count):
                free(fits[b])

    cdef int fit(self, const double* w, double lam) except -1 nogil:
        self.lam = lam
        memcpy(self.w, w, self.n * sizeof(double))
        self.converged = self.reweighted_step()
        return 0

    cdef bint descend(self, double lam, Py_ssize_t steps, double tolerance, Point** known,
                      Py_ssize_t n_known) except -1 nogil:
        """Take up to `steps` steps, until one moves no weight by more than `tolerance`.

        Returns False on coming close, in every weight, to a better point of those `known`. The
        weights decide the next step, so the descent would end there too.
        """
        cdef Py_ssize_t step
        cdef double before
        cdef bint solved = True
        self.lam, self.converged = lam, False
        self.find_residuals()
        self.evaluate()
        for step in range(steps):
            before = self.objective
            if step:
                self.accelerate(tolerance)
                if self.is_known(known, n_known):
                    return False
            if not add_up(self.w, self.ld) > 0 or self.objective == 0:
                self.converged = solved  # Nothing pulls on the fit.
                break
            solved = self.reweighted_step()
            if self.is_known(known, n_known):
                return False
            if self.settled(tolerance) or self.objective > before * (1 - ROUNDING):
                self.converged = solved
                break
        return True

    cdef void load(self, const Point* start) noexcept nogil:
        self.b0, self.scale = start.b0, start.scale
        self.place(columns_of(start), slopes_of(start), start.k)

    cdef void place(self, const Py_ssize_t* columns, const double* slopes,
                    Py_ssize_t k) noexcept nogil:
        cdef Py_ssize_t a, low, high, middle, p = self.solver.p, count = 0
        for a in range(k if p else 0):
            low, high = 0, p - 1
            if columns[a] < p and self.labels[columns[a]] == columns[a]:
                low = high = columns[a]
            while low < high:
                middle = (low + high) // 2
                if self.labels[middle] < columns[a]:
                    low = middle + 1
                else:
                    high = middle
            if self.labels[low] == columns[a] and slopes[a] != 0 and count < p:
                self.solver.active[count], self.solver.coef[count] = low, slopes[a]
                count += 1
        self.solver.k = count
        self.solver.forget()

    cdef Point* point(self, bint with_weights) except NULL nogil:
        """A copy of the current point, which the caller must free."""
        cdef Py_ssize_t k = self.solver.k, n = self.n * with_weights, i
        cdef Point* out = <Point*>resized(NULL, point_size(k, n))
        out.b0, out.scale, out.loss, out.penalty = self.b0, self.scale, self.loss, self.penalty
        out.objective, out.boost, out.converged = self.objective, self.boost, self.converged
        out.k, out.n = k, n
        memcpy(slopes_of(out), self.solver.coef, k * sizeof(double))
        for i in range(k):
            columns_of(out)[i] = self.labels[self.solver.active[i]]
        cdef float* weights = weights_of(out)
        for i in range(n):
            weights[i] = <float>self.W[i]
        return out

    cdef void find_residuals(self) noexcept nogil:
        cdef double* r = self.solver.resid
        memcpy(r, self.solver.y, self.ld * sizeof(double))
        subtract(self.solver.X, self.ld, self.ld, self.solver.active, self.solver.k,
                 self.solver.coef, r)
        axpy(-self.b0, self.ones, r, self.ld)

    cdef void evaluate(self) noexcept nogil:
        """The objective and the weights, from the slopes and the residuals."""
        cdef const double* r = self.solver.resid
        cdef Py_ssize_t a, j
        cdef double b, spread, penalty = 0
        for a in range(self.solver.k):
            j, b = self.solver.active[a], fabs(self.solver.coef[a])
            penalty += b * (self.solver.l1_factor[j] + 0.5 * self.solver.l2_factor[j] * b)
        if self.delta:
            self.scale = m_scale(self.kind, r, self.n, self.c, self.delta * self.n, self.scale,
                                 1e-12, EXACT_FIT)
            self.loss = self.scale * self.scale / 2
            spread = rho_weights(self.kind, r, self.n, max(self.scale, 10 * EXACT_FIT), self.c,
                                 self.W)
            self.boost = self.n / max(spread, 1e-8) if self.scale else 1
        else:
            self.loss = rho_tilde_sum(self.kind, r, self.n, 1, self.c) / self.n
            rho_weights(self.kind, r, self.n, 1, self.c, self.W)
            self.scale = self.boost = 1
        memset(self.w, 0, self.ld * sizeof(double))
        axpy(self.boost, self.W, self.w, self.ld)
        self.penalty, self.objective = penalty, self.loss + self.lam * penalty

    cdef bint reweighted_step(self) except -1 nogil:
        cdef double level = self.n * self.lam
        self.solver.set_weights(self.w)
        cdef int outcome = self.solver.solve(level * self.has_l1, level * self.has_l2, self.scans)
        self.b0 = self.solver.b0
        memset(self.solver.resid + self.n, 0, (self.ld - self.n) * sizeof(double))
        self.evaluate()
        return outcome != STALLED

    cdef bint settled(self, double tolerance) noexcept nogil:
        """Whether the weights are those that the last step was given."""
        cdef Py_ssize_t i
        for i in range(self.n):
            if fabs(self.w[i] - self.solver.w[i]) > tolerance * self.boost:
                return False
        return True

    cdef bint is_near(self, const Point* other, double radius) noexcept nogil:
        """Whether no weight differs by more than `radius`."""
        cdef const float* weights = weights_of(other)
        cdef Py_ssize_t i
        for i in range(self.n if other.n == self.n else 0):
            if fabs(self.W[i] - weights[i]) > radius:
                return False
        return other.n == self.n

    cdef bint is_known(self, Point** known, Py_ssize_t n_known) noexcept nogil:
        cdef Py_ssize_t q
        for q in range(n_known):
            if known[q].objective <= self.objective * (1 + 1e-9) and self.is_same(known[q]):
                return True
        return False

    cdef bint is_same(self, const Point* other) noexcept nogil:
        return self.is_near(other, SAME_MINIMUM)

    cdef void find_downhill(self) noexcept nogil:
        """Minus n times the gradient. A slope that has reached zero stays there."""
        cdef Py_ssize_t k = self.solver.k, a, j
        cdef double b
        multiply(self.w, self.solver.resid, self.rows, self.ld)
        cross(self.solver.X, self.ld, self.ld, self.solver.active, k, self.rows, self.downhill)
        for a in range(k):
            j, b = self.solver.active[a], self.solver.coef[a]
            self.downhill[a] -= (copysign(self.solver.l1 * self.solver.l1_factor[j], b)
                                 + self.solver.l2 * self.solver.l2_factor[j] * b)
        memset(self.downhill + k, 0, (pad(k + 1) - k) * sizeof(double))
        self.downhill[k] = add_up(self.rows, self.ld) if self.solver.intercept else 0

    cdef void precondition(self, double* v) noexcept nogil:
        """Multiply by the inverse Hessian of the last weighted elastic net."""
        cdef Py_ssize_t k = self.solver.k, a
        cdef double total = v[k], shift = total / self.solver.w_sum
        for a in range(k):
            v[a] -= self.solver.mean[a] * total
        self.solver.factor.solve(v)
        for a in range(k):
            shift -= self.solver.mean[a] * v[a]
        v[k] = shift

    cdef int accelerate(self, double tolerance) except -1 nogil:
        """Lower the objective over the active slopes, until one of them reaches zero."""
        cdef Py_ssize_t k = self.solver.k, size = pad(k + 1), step, stored = 0, q, a, attempt
        cdef double curvature[MEMORY]
        cdef double share[MEMORY]
        cdef double* coef = self.solver.coef
        cdef double* move
        cdef double* change
        cdef double before, b0, t, slope
        cdef bint blocked
        if self.solver.stale or self.scale == 0:
            return 0
        self.find_downhill()
        for step in range(<int>QUASI_NEWTON_STEPS):
            self.tick((self.ld + k) * (2.0 * k + 50))
            memcpy(self.direction, self.downhill, size * sizeof(double))
            for q in range(stored - 1, max(stored - MEMORY, 0) - 1, -1):
                a = q % MEMORY
                share[a] = dot(self.moves + a * size, self.direction, size) / curvature[a]
                axpy(-share[a], self.changes + a * size, self.direction, size)
            self.precondition(self.direction)
            for q in range(max(stored - MEMORY, 0), stored):
                a = q % MEMORY
                t = share[a] - dot(self.changes + a * size, self.direction, size) / curvature[a]
                axpy(t, self.moves + a * size, self.direction, size)
            slope = dot(self.direction, self.downhill, size)
            if not slope > 0.02 * self.n * (tolerance * self.scale) ** 2:
                break

            before, b0, t = self.objective, self.b0, 1
            memcpy(self.origin, coef, k * sizeof(double))
            for attempt in range(3):
                blocked = False
                for a in range(k):
                    coef[a] = self.origin[a] + t * self.direction[a]
                    if coef[a] * self.origin[a] <= 0 and self.solver.threshold[a] > 0:
                        coef[a], blocked = 0, True
                self.b0 = b0 + t * self.direction[k]
                self.find_residuals()
                self.evaluate()
                if self.objective <= before * (1 + ROUNDING):
                    break
                t *= 0.3
            else:
                memcpy(coef, self.origin, k * sizeof(double))
                self.b0 = b0
                self.find_residuals()
                self.evaluate()
                break
            if blocked or self.scale == 0:
                break

            a = stored % MEMORY
            move, change = self.moves + a * size, self.changes + a * size
            memset(move, 0, size * sizeof(double))
            axpy(t, self.direction, move, size)
            memcpy(change, self.downhill, size * sizeof(double))
            self.find_downhill()
            axpy(-1, self.downhill, change, size)
            curvature[a] = dot(move, change, size)
            stored = stored + 1 if curvature[a] > 1e-3 * t * t * slope else 0
        # The solver takes every active slope to have a sign.
        q = 0
        for a in range(k):
            self.solver.active[q], coef[q] = self.solver.active[a], coef[a]
            q += coef[a] != 0
        if q < k:
            self.solver.k = q
            self.solver.forget()
        return 0
