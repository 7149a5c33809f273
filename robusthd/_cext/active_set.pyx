"""The elastic net by a primal active-set method; see `enet` for the objective.

With the signs of the active slopes fixed the objective is quadratic, so a Newton step reaches
its minimum unless a slope crosses zero first and leaves. Columns that break the optimality
conditions then join. They are sought in a small working set, which a scan of all columns renews.
Every step starts from the true residuals, so errors in the factor do not reach the solution.
"""

from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.string cimport memcpy, memset

from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.linalg cimport (
    BLOCK, add_gram, add_squares, add_up, axpy, cross, cross_and_norms, cross_many, deviations,
    dot, multiply, roots, subtract)
from robusthd._cext.simd.order cimport kth_smallest
from robusthd._cext.simd.pricing cimport exceedances, margins

cdef double COLLINEAR = 1e-12  # Of a column's sum of squares, what must be left after the others.
cdef double OPTIMAL = 1e-10    # Allowed correlation with the residuals, beyond the penalty.
cdef double ROUNDING = 4e-16
cdef enum:
    RESERVE = 40  # Inactive columns in the working set, at the least.


cdef class ActiveSet(Workspace):
    def __init__(self, const double[::1, :] X, Py_ssize_t n, bint intercept, bint normalize=False):
        if X.shape[0] != pad(n) or n < 1:
            raise ValueError("X must come from runtime.padded(n, p).")
        cdef Py_ssize_t j, p = X.shape[1], ld = X.shape[0]
        self._matrix = X
        self.X = &X[0, 0] if p else NULL
        self.n, self.p, self.ld = n, p, ld
        self.intercept, self.normalize = intercept, normalize
        self.capacity = min(p, n)
        self.factor = Factor(self.capacity + 1)
        self.y, self.w, self.resid = self.doubles(n), self.doubles(n), self.doubles(n)
        self.weighted_resid = self.doubles(n)
        self.spare, self.spare2 = self.doubles(n), self.doubles(n)
        self.l1_factor, self.l2_factor = self.doubles(p), self.doubles(p)
        self.active, self.coef = self.indices(p), self.doubles(p)
        self.working, self.slot, self.violators = self.indices(p), self.indices(p), self.indices(p)
        self.gradient, self.norm, self.excess = self.doubles(p), self.doubles(p), self.doubles(p)
        self.limit, self.all_norms = self.doubles(p), self.doubles(p)
        j = self.factor.ld
        self.sign, self.mean, self.squares = self.doubles(j), self.doubles(j), self.doubles(j)
        self.threshold, self.rhs = self.doubles(j), self.doubles(j)
        self.direction, self.row = self.doubles(j), self.doubles(j)
        self.scratch = self.doubles(max(min(<Py_ssize_t>BLOCK, ld) * j, 2 * pad(p)))
        for j in range(p):
            self.l1_factor[j] = self.l2_factor[j] = 1
            self.slot[j] = -1
        if p <= 3 * RESERVE:
            for j in range(p):
                enlist(self, j)
        self.stale = True

    cdef void forget(self) noexcept nogil:
        """Make the next solve factor anew."""
        self.stale = True

    cdef void set_weights(self, const double* w) noexcept nogil:
        """Take n new weights. If few have changed, the factor follows row by row."""
        cdef Py_ssize_t i, changed = 0, positive = 0, k = self.k
        for i in range(self.n):
            changed += w[i] != self.w[i]
            positive += w[i] > 0
        if changed == 0:
            return
        self.n_updates += changed
        # The two sides estimate the cost, per column, of the updates and of factoring anew.
        if changed * (k + 100) > self.ld * (k + 8) // 6 + 300 or self.n_updates > 100 + self.n:
            self.stale = True
        # Rows come in before any goes out, so that the matrix stays regular on the way.
        for i in range(0 if self.stale else self.n):
            if w[i] > self.w[i]:
                shift_row(self, i, w[i] - self.w[i])
        for i in range(0 if self.stale else self.n):
            if w[i] < self.w[i] and not self.stale:
                shift_row(self, i, w[i] - self.w[i])
        memcpy(self.w, w, self.n * sizeof(double))
        self.w_sum = add_up(self.w, self.ld)
        self.n_weighted = positive
        self.norms_known = self.all_norms_known = False

    cdef void set_slopes(self, const double* beta) noexcept nogil:
        """Start the next solve from these p slopes; NULL means zeros."""
        cdef Py_ssize_t j, a, count = 0, kept = 0
        if beta:
            for j in range(self.p):
                count += beta[j] != 0
            for a in range(self.k):
                self.coef[a] = beta[self.active[a]]
                kept += self.coef[a] != 0
        # A factor that is dear to rebuild and nearly right is mended column by column.
        if beta and not self.stale and (self.k + count - 2 * kept) * 8 <= self.k * (self.ld * self.k > 2000):
            for a in range(self.k - 1, -1, -1):
                if self.coef[a] == 0:
                    drop(self, a)
            if count > kept:
                append_missing(self, beta)
            return
        self.k = 0
        self.stale = True
        for j in range(self.p if count else 0):
            if beta[j] != 0:
                self.active[self.k] = j
                self.coef[self.k] = beta[j]
                self.k += 1

    cdef void get_slopes(self, double* beta) noexcept nogil:
        cdef Py_ssize_t a
        memset(beta, 0, self.p * sizeof(double))
        for a in range(self.k):
            beta[self.active[a]] = self.coef[a]

    cdef void update_residuals(self) noexcept nogil:
        """The best intercept for the current slopes and weights, the residuals and their rss."""
        memcpy(self.resid, self.y, self.ld * sizeof(double))
        subtract(self.X, self.ld, self.ld, self.active, self.k, self.coef, self.resid)
        self.b0 = dot(self.w, self.resid, self.ld) * centering(self)
        self.rss = deviations(self.resid, self.b0, self.w, self.resid, self.weighted_resid, self.ld)
        if self.b0 * self.b0 * self.w_sum > 1e4 * self.rss:
            # The gradient takes the residuals to add up to zero: remove what rounding left.
            self.rss = deviations(self.resid, add_up(self.weighted_resid, self.ld) * centering(self),
                                  self.w, self.resid, self.weighted_resid, self.ld)

    cdef int descend(self, Py_ssize_t scans) except -1 nogil:
        """Minimise at self.l1 and self.l2, scanning all columns at most `scans` times."""
        cdef Py_ssize_t a, count, rounds, refinements = 0
        cdef int outcome = STALLED
        cdef double penalty = 0
        if self.stale:
            refactor(self)
        for a in range(self.k):
            self.sign[a] = copysign(1, self.coef[a])
            self.threshold[a] = l1_of(self, self.active[a], sqrt(self.squares[a]))
            enlist(self, self.active[a])
        if self.ruled_out:
            self.ruled_out = self.norms_known = self.all_norms_known = False
        self.limits_known = False
        if self.k:
            restart(self)
        for rounds in range(200 + 30 * self.capacity):
            self.tick((self.ld + 50.0) * (self.n_working + self.k + 20))
            self.update_residuals()
            count = price(self)
            if count == 0 and refinements < 2 and unsettled(self):
                refinements += 1
                settle(self, False)
                continue
            if count == 0 and self.n_working < self.p:
                if scans == 0:
                    outcome = PARTIAL
                    break
                scans -= 1
                scan(self)
                count = price(self)
            if count == 0:
                outcome = SOLVED
                break
            if self.l2 > 0 and self.k == self.capacity:
                outcome = OUTGROWN
                break
            admit(self, count)
        else:
            self.update_residuals()
        for a in range(self.k):
            penalty += self.coef[a] * (self.sign[a] * self.threshold[a] + penalty_slope(self, a))
        self.penalty = penalty / 2
        return outcome

    cdef bint leverages(self, double* out) except -1 nogil:
        """x' inv(A) x for each of pad(n) rows, over the intercept and the active columns.

        A is their weighted cross-product plus the ridge. False if it is not at hand.
        """
        cdef Py_ssize_t first, m, a, i
        if self.stale:
            return False
        for i in range(self.ld):
            out[i] = centering(self)
        for first from 0 <= first < self.ld by BLOCK:
            m = min(<Py_ssize_t>BLOCK, self.ld - first)
            for a in range(self.k):
                deviations(self.X + self.active[a] * self.ld + first, self.mean[a], self.w,
                           self.scratch + a * m, NULL, m)
            memset(self.scratch + self.k * m, 0, (pad(self.k) - self.k) * m * sizeof(double))
            self.factor.quadratic_forms(self.scratch, m, out + first)
            self.tick(<double>m * self.k * self.k)
        return True

    cdef void add_norm_costs(self, double* out) noexcept nogil:
        """Add to `out` twice the rate at which the normalised penalty grows with each weight."""
        cdef Py_ssize_t a
        for a in range(self.k if self.normalize else 0):
            add_squares(self.threshold[a] * fabs(self.coef[a]) / self.squares[a],
                        self.X + self.active[a] * self.ld, self.mean[a], out, self.ld)


cdef inline double centering(ActiveSet s) noexcept nogil:
    return 1 / s.w_sum if s.intercept and s.w_sum > 0 else 0


cdef inline double l1_of(ActiveSet s, Py_ssize_t j, double norm) noexcept nogil:
    return s.l1 * s.l1_factor[j] * (norm if s.normalize else 1)


cdef inline double penalty_slope(ActiveSet s, Py_ssize_t a) noexcept nogil:
    return s.sign[a] * s.threshold[a] + s.l2 * s.l2_factor[s.active[a]] * s.coef[a]


cdef inline void enlist(ActiveSet s, Py_ssize_t j) noexcept nogil:
    if s.slot[j] < 0:
        s.slot[j] = s.n_working
        s.working[s.n_working] = j
        s.n_working += 1
        s.norms_known = False


cdef void shift_row(ActiveSet s, Py_ssize_t i, double change) noexcept nogil:
    """Follow a change of one weight in the means, the sums of squares and the factor."""
    cdef double total = s.w_sum + change, weight = change, pull = 0
    cdef Py_ssize_t a
    if s.intercept:
        weight, pull = change * s.w_sum / total, change / total
    s.stale = not total > 1e-3 * s.w_sum
    s.w_sum = total
    for a in range(s.k):
        s.row[a] = s.X[s.active[a] * s.ld + i] - s.mean[a]
        s.mean[a] += pull * s.row[a]
        s.squares[a] += weight * s.row[a] * s.row[a]
        s.factor.diagonal[a] = max(s.factor.diagonal[a], s.squares[a])
        # A gross outlier that leaves takes the digits of these sums with it.
        s.stale |= not s.squares[a] > 1e-3 * s.factor.diagonal[a]
        # One that arrives makes all columns look alike, which only a new factor can detect.
        s.stale |= weight * s.row[a] * s.row[a] > 1e6 * s.factor.d[a]
    for a in range(s.k, pad(s.k)):
        s.row[a] = 0
    if not s.stale:
        s.stale = not s.factor.update(weight, s.row, 0)


cdef inline double unless_constant(ActiveSet s, double squares, double mean) noexcept nogil:
    return squares if squares > 1e-13 * mean * mean * s.w_sum else 0


cdef double describe(ActiveSet s, Py_ssize_t j, Py_ssize_t a) noexcept nogil:
    """Put column j's mean and sum of squares (0 if constant) at a, and w * centred j in spare."""
    cdef const double* x = s.X + j * s.ld
    s.mean[a] = dot(s.w, x, s.ld) * centering(s)
    s.squares[a] = unless_constant(s, deviations(x, s.mean[a], s.w, NULL, s.spare, s.ld), s.mean[a])
    return s.squares[a]


cdef int refactor(ActiveSet s) except -1 nogil:
    """Factor the active columns anew, dropping those that are constant or collinear."""
    cdef Py_ssize_t a, first, k = max(min(s.k, rank_limit(s)), 0)
    cdef double* diagonal
    s.k = k
    cross(s.X, s.ld, s.ld, s.active, k, s.w, s.mean)
    for a in range(k):
        s.mean[a] *= centering(s)
    s.factor.clear(k)
    roots(s.w, s.spare, s.ld)
    for first from 0 <= first < s.ld by BLOCK:
        add_gram(s.X + first, s.ld, min(<Py_ssize_t>BLOCK, s.ld - first), s.active, k, s.mean,
                 s.spare + first, s.scratch, s.factor.L, s.factor.ld)
        s.tick(<double>BLOCK * k * k / 2)
    for a in range(k):
        diagonal = s.factor.L + a * s.factor.ld + a
        s.squares[a] = unless_constant(s, diagonal[0], s.mean[a])
        diagonal[0] = s.squares[a] + s.l2 * s.l2_factor[s.active[a]] if s.squares[a] else 0
    if s.factor.factorize(COLLINEAR):
        for a in range(k - 1, -1, -1):
            if s.factor.d[a] == 0:
                drop(s, a)
    s.stale = False
    s.n_updates = 0
    return 0


cdef inline Py_ssize_t rank_limit(ActiveSet s) noexcept nogil:
    return s.capacity if s.l2 > 0 else min(s.capacity, s.n_weighted - s.intercept)


cdef void drop(ActiveSet s, Py_ssize_t q) noexcept nogil:
    s.factor.remove(q)
    s.k -= 1
    cdef Py_ssize_t a, k = s.k
    for a in range(q, k):
        s.active[a], s.coef[a], s.sign[a] = s.active[a + 1], s.coef[a + 1], s.sign[a + 1]
        s.mean[a], s.squares[a] = s.mean[a + 1], s.squares[a + 1]
        s.threshold[a], s.rhs[a] = s.threshold[a + 1], s.rhs[a + 1]


cdef Py_ssize_t first_to_vanish(ActiveSet s, const double* direction, double* step) noexcept nogil:
    """The slope that reaches zero first within `step`, which is cut to there; -1 if none does."""
    cdef Py_ssize_t a, first = -1
    cdef double t = step[0]
    for a in range(s.k):
        if s.sign[a] * (s.coef[a] + t * direction[a]) < 0 and s.threshold[a] > 0:
            t = max(-s.coef[a] / direction[a], 0.0) if direction[a] else 0
            first = a
    step[0] = t
    return first


cdef int settle(ActiveSet s, bint forwarded) except -1 nogil:
    """Minimise over the active slopes, given minus the objective's gradient in `rhs`.

    `forwarded` says that `direction` already holds inv(L) rhs.
    """
    cdef Py_ssize_t a, leaving
    cdef double step
    while s.k:
        if not forwarded:
            memcpy(s.direction, s.rhs, s.k * sizeof(double))
            s.factor.forward(s.direction)
        forwarded = False
        multiply(s.direction, s.factor.inverse, s.direction, pad(s.k))
        s.factor.backward(s.direction)
        step = 1
        leaving = first_to_vanish(s, s.direction, &step)
        axpy(step, s.direction, s.coef, pad(s.k))
        if leaving < 0:
            break
        for a in range(s.k):
            s.rhs[a] *= 1 - step
        drop(s, leaving)
        s.tick(2.0 * s.k * s.k)
    return 0


cdef bint unsettled(ActiveSet s) noexcept nogil:
    cdef Py_ssize_t a
    for a in range(s.k):
        if s.rhs[a] * s.rhs[a] > s.tolerance * s.tolerance * s.squares[a]:
            return True
    return False


cdef Py_ssize_t price(ActiveSet s) noexcept nogil:
    """Fill `rhs`, and list the working columns that should join; returns their number."""
    cdef Py_ssize_t a, c
    cdef double size = fabs(s.b0) * sqrt(s.w_sum)
    if s.norms_known:
        cross(s.X, s.ld, s.ld, s.working, s.n_working, s.weighted_resid, s.gradient)
    else:
        cross_and_norms(s.X, s.ld, s.working, s.n_working, s.weighted_resid, s.w, centering(s),
                        s.gradient, s.norm)
        s.norms_known, s.limits_known = True, False
    if not s.limits_known:
        for c in range(s.n_working):
            s.limit[c] = l1_of(s, s.working[c], s.norm[c]) if s.norm[c] > 0 else INFINITY
        s.limits_known = True
    for a in range(s.k):
        c = s.slot[s.active[a]]
        s.rhs[a] = s.gradient[c] - penalty_slope(s, a)
        s.gradient[c] = 0  # So that it is no violator.
        size += fabs(s.coef[a]) * s.norm[c]
    s.tolerance = OPTIMAL * sqrt(s.rss) + 8 * ROUNDING * size
    return exceedances(s.gradient, s.limit, s.norm, s.n_working, s.tolerance + s.slack * sqrt(s.rss),
                       s.excess, s.violators)


cdef int scan(ActiveSet s) except -1 nogil:
    """Renew the working set: the active columns, and the others nearest to joining."""
    cdef Py_ssize_t a, j, wanted = min(RESERVE + s.k // 2 + s.p // 200, s.p)
    cdef double least
    if s.all_norms_known:
        cross_many(s.X, s.ld, s.p, s.weighted_resid, 1, s.gradient, 0)
    else:
        cross_and_norms(s.X, s.ld, NULL, s.p, s.weighted_resid, s.w, centering(s), s.gradient,
                        s.all_norms)
        s.all_norms_known = True
    margins(s.gradient, s.l1, s.l1_factor, s.normalize, s.all_norms, s.p, s.excess)
    for a in range(s.n_working):
        j = s.working[a]
        if s.norm[a] == 0:  # Constant, or found collinear in this solve.
            s.excess[j] = -INFINITY
            s.all_norms[j] = 0
        s.slot[j] = -1
    s.n_working = 0
    for a in range(s.k):
        enlist(s, s.active[a])
        s.excess[s.active[a]] = -INFINITY
    least = max(kth_smallest(s.excess, s.p, s.p - wanted, s.scratch), -1e300)
    for j in range(s.p):
        if s.excess[j] >= least:
            enlist(s, j)
    for a in range(s.n_working):
        s.norm[a] = s.all_norms[s.working[a]]
    s.norms_known, s.limits_known = True, False
    return s.tick(2.0 * s.ld * s.p)


cdef double prepare(ActiveSet s, Py_ssize_t j, double sign) noexcept nogil:
    """Put column j after the active ones, with its row of the factor; returns its pivot."""
    cdef Py_ssize_t k = s.k
    s.active[k], s.coef[k], s.sign[k] = j, 0, sign
    s.threshold[k] = l1_of(s, j, sqrt(describe(s, j, k)))
    cross(s.X, s.ld, s.ld, s.active, k, s.spare, s.row)
    s.rhs[k] = s.squares[k] + s.l2 * s.l2_factor[j]
    return s.factor.reduce(s.row, s.rhs[k])


cdef bint append(ActiveSet s, Py_ssize_t j, double slope) noexcept nogil:
    """Make column j active with this slope, unless it depends on the others."""
    if s.k >= rank_limit(s):
        return False
    cdef double pivot = prepare(s, j, copysign(1, slope))
    if not (s.squares[s.k] > 0 and pivot > COLLINEAR * s.rhs[s.k]):
        return False
    s.factor.append(s.row, pivot, s.rhs[s.k])
    s.coef[s.k] = slope
    s.k += 1
    return True


cdef void append_missing(ActiveSet s, const double* beta) noexcept nogil:
    cdef Py_ssize_t a, j
    memcpy(s.excess, beta, s.p * sizeof(double))
    for a in range(s.k):
        s.excess[s.active[a]] = 0
    for j in range(s.p):
        if s.excess[j] != 0:
            append(s, j, beta[j])


cdef int admit(ActiveSet s, Py_ssize_t count) except -1 nogil:
    """Let the worst of the violators in, as long as each adds to those before it."""
    cdef Py_ssize_t a, best, c, j, k, added = 0, refused = 0
    cdef double sign, pivot, diagonal, left
    memcpy(s.direction, s.rhs, s.k * sizeof(double))
    s.factor.forward(s.direction)
    while count and refused < 2 and added < 4 + s.k // 4:
        best = 0
        left = s.excess[0]
        for a in range(1, count):
            best = a if s.excess[a] > left else best
            left = max(s.excess[a], left)
        c = s.violators[best]
        count -= 1
        s.violators[best], s.excess[best] = s.violators[count], s.excess[count]
        j, k, sign = s.working[c], s.k, copysign(1, s.gradient[c])
        if added and k >= rank_limit(s):
            break
        s.tick(<double>k * (s.ld + k))
        pivot = prepare(s, j, sign)
        diagonal = s.rhs[k]
        s.rhs[k] = s.gradient[c] - sign * s.threshold[k]
        # What would remain of its violation once the columns before it had settled.
        left = s.rhs[k] - dot(s.row, s.direction, pad(k))
        if s.squares[k] == 0 or not sign * left > 0.5 * s.tolerance * s.norm[c]:
            refused += 1
            if added == 0 and (s.squares[k] == 0 or not unsettled(s) or pivot < 1e-6 * diagonal):
                rule_out(s, c)
        elif pivot > COLLINEAR * diagonal and k < rank_limit(s):
            s.factor.append(s.row, pivot, diagonal)
            s.direction[k] = left
            s.k += 1
            added += 1
        elif added:
            break
        else:
            return swap_in(s, c, sign, fabs(left) / max(pivot, ROUNDING * diagonal))
    return settle(s, True)


cdef inline void rule_out(ActiveSet s, Py_ssize_t c) noexcept nogil:
    """Ignore a column whose violation is rounding error, until the problem changes."""
    s.norm[c], s.limit[c] = 0, INFINITY
    s.ruled_out = True


cdef int swap_in(ActiveSet s, Py_ssize_t c, double sign, double step) except -1 nogil:
    """Admit a column that lies in the span of the active ones.

    Trading it against them leaves the residuals as they are and lowers the penalty, until one
    of them vanishes and so makes room.
    """
    cdef Py_ssize_t a, leaving
    s.factor.backward(s.row)
    for a in range(s.k):
        s.row[a] *= -sign
    leaving = first_to_vanish(s, s.row, &step)
    if leaving < 0:
        rule_out(s, c)
        return 0
    for a in range(s.k):
        s.coef[a] += step * s.row[a]
    drop(s, leaving)
    if not append(s, s.working[c], copysign(step, sign)):
        rule_out(s, c)
    return restart(s)


cdef int restart(ActiveSet s) except -1 nogil:
    """Minimise over the active slopes, from the true residuals."""
    cdef Py_ssize_t a
    s.update_residuals()
    cross(s.X, s.ld, s.ld, s.active, s.k, s.weighted_resid, s.rhs)
    for a in range(s.k):
        s.rhs[a] -= penalty_slope(s, a)
    return settle(s, False)
