"""The weighted elastic net, solved exactly from a warm start.

    minimise  1/2 sum_i w_i (y_i - b0 - x_i'b)^2 + sum_j (l1 f_j s_j |b_j| + l2 g_j b_j^2 / 2)

f and g are the penalty factors. s_j is 1, or with `normalize` (for l2 = 0 only) the weighted norm
of column j, centred if there is an intercept. Columns should be roughly centred and scaled
beforehand. Rows of weight 0 have no effect, however large their values.

Up to n active columns, `active_set` does the work. With a ridge part there can be more; then
Newton's method runs on the dual, whose unknowns are the n residuals r. It is smooth and piecewise
quadratic, with b_j = soft(x_j'r, l1 f_j) / (l2 g_j), and ends once the active set repeats.
"""

import numpy as np

from libc.math cimport copysign, fabs
from libc.string cimport memcpy, memset

from robusthd._cext.active_set cimport EXACT, OUTGROWN, SOLVED, STALLED
from robusthd._cext.runtime cimport PAD, pad
from robusthd._cext.simd.linalg cimport axpy, cross, dot, multiply, roots, subtract4

# The dual needs a ridge on every column. An unpenalised one gets this share of the least ridge,
# centred on its current value, so that the pull vanishes at the solution.
cdef double ANCHOR = 1e-5
cdef enum:
    BATCH = 32


cdef class ElasticNet(ActiveSet):
    """ElasticNet(X, n, intercept, normalize=False), for X from `runtime.padded(n, p)`.

    From Cython: write `y`, call `set_weights` and `solve`, and read `b0`, `active`, `coef`,
    `resid`, `rss` and `penalty`. Each solve starts from the last, or from `set_slopes`.
    """

    def __init__(self, X, Py_ssize_t n, bint intercept, bint normalize=False):
        ActiveSet.__init__(self, X, n, intercept, normalize)
        cdef Py_ssize_t p = self.p
        if p > n and not normalize:
            self.kernel = self.doubles(self.ld * self.ld)
            self.in_kernel, self.anchor, self.beta = self.doubles(p), self.doubles(p), self.doubles(p)
            self.change, self.softness = self.doubles(p), self.doubles(p)
            self.root_w, self.dual, self.step = self.doubles(n), self.doubles(n), self.doubles(n)
            self.packed = self.doubles((self.ld + 5) * BATCH)

    cdef int solve(self, double l1, double l2, Py_ssize_t scans) except -1 nogil:
        """Returns an Outcome. `scans` is EXACT, or a budget of passes over all columns."""
        cdef int outcome = OUTGROWN
        cdef bint dual_possible = l2 > 0 and self.kernel != NULL
        self.stale |= l2 != self.l2
        self.l1, self.l2 = l1, l2
        if not dual_possible or (l1 > 0 and self.k < self.n):
            outcome = self.descend(scans)
        if outcome == OUTGROWN:
            return solve_dual(self) if dual_possible else STALLED
        return outcome

    def set_penalty_factors(self, const double[:] l1_factor, const double[:] l2_factor):
        """Finite and non-negative, one of each per column."""
        cdef Py_ssize_t j
        if not l1_factor.shape[0] == l2_factor.shape[0] == self.p:
            raise ValueError("There must be one penalty factor per column.")
        for j in range(self.p):
            self.l1_factor[j], self.l2_factor[j] = l1_factor[j], l2_factor[j]
        self.forget()

    def fit(self, const double[::1] y, const double[::1] w, double l1, double l2, start=None):
        """One exact solve: (intercept, slopes, residuals, objective, converged)."""
        cdef const double[::1] first = start
        if not y.shape[0] == w.shape[0] == self.n or (start is not None and len(start) != self.p):
            raise ValueError("y and w need one value per row, and start one per column.")
        slopes, resid = np.empty(self.p + 1), np.empty(self.n)
        cdef double[::1] beta = slopes, r = resid
        cdef int outcome
        if start is not None and self.p:
            self.set_slopes(&first[0])
        with nogil:
            memcpy(self.y, &y[0], self.n * sizeof(double))
            self.set_weights(&w[0])
            outcome = self.solve(l1, l2, EXACT)
            self.get_slopes(&beta[0])
            memcpy(&r[0], self.resid, self.n * sizeof(double))
        return self.b0, slopes[:self.p], resid, self.rss / 2 + self.penalty, outcome == SOLVED


cdef inline double slope_at(ElasticNet s, Py_ssize_t j, double g) noexcept nogil:
    """Column j's slope, if its product with the dual residuals is g."""
    cdef double excess
    g += s.anchor[j] * s.l2 / s.softness[j] if s.anchor[j] else 0
    excess = fabs(g) - s.l1 * s.l1_factor[j]
    return copysign(max(excess, 0.0), g) * s.softness[j] / s.l2


cdef int flush(ElasticNet s, Py_ssize_t count) except -1 nogil:
    """Add the batch of columns in `packed`, with their weights, to the kernel's lower triangle."""
    cdef double* coef = s.packed + s.ld * BATCH
    cdef double* weights = coef + 4 * BATCH
    cdef Py_ssize_t i, a, c, top
    for i from 0 <= i < s.n by 4:
        for a in range(count):
            for c in range(4):
                coef[4 * a + c] = -weights[a] * s.packed[a * s.ld + i + c]
        top = i & -PAD
        subtract4(s.packed + top, s.ld, s.ld - top, count, coef, s.kernel + i * s.ld + top, s.ld)
    return s.tick(<double>count * s.ld * s.ld / 2)


cdef Py_ssize_t update_kernel(ElasticNet s) except -1 nogil:
    """Make the kernel the sum of x_j x_j' / g_j over the non-zero `beta`; count the changes.

    It does not involve the weights or l2, so it carries over from one solve to the next.
    """
    cdef Py_ssize_t j, changes = 0, size = 0, count = 0
    cdef double wanted
    for j in range(s.p):
        wanted = s.softness[j] if is_active(s, j) else 0
        changes += wanted != s.in_kernel[j]
        size += wanted != 0
    if changes == 0:
        return 0
    s.kernel_changes += changes
    if changes > size or s.kernel_changes > 20 * size:
        memset(s.kernel, 0, s.ld * s.ld * sizeof(double))
        memset(s.in_kernel, 0, s.p * sizeof(double))
        s.kernel_changes = 0
    for j in range(s.p):
        wanted = s.softness[j] if is_active(s, j) else 0
        if wanted != s.in_kernel[j]:
            memcpy(s.packed + count * s.ld, s.X + j * s.ld, s.ld * sizeof(double))
            s.packed[(s.ld + 4) * BATCH + count] = wanted - s.in_kernel[j]
            s.in_kernel[j] = wanted
            count += 1
            if count == BATCH:
                flush(s, count)
                count = 0
    flush(s, count)
    return changes


cdef inline bint is_active(ElasticNet s, Py_ssize_t j) noexcept nogil:
    return s.beta[j] != 0 or s.l1 * s.l1_factor[j] == 0


cdef int factor_hessian(ElasticNet s) except -1 nogil:
    """Factor I + C W K W C / l2, where W holds the roots of the weights and C centres."""
    cdef Py_ssize_t i, j, ld = s.ld
    cdef double* m = s.spare2
    cdef double* out
    cdef const double* K
    cdef double overall = 0, factor, own
    memset(m, 0, ld * sizeof(double))
    if s.intercept and s.w_sum > 0:
        for j in range(s.n):
            K = s.kernel + j * ld
            own = K[j] * s.w[j]
            for i in range(j + 1, s.n):
                m[i] += K[i] * s.w[j]
                own += K[i] * s.w[i]
            m[j] = (m[j] + own) / s.w_sum
        overall = dot(m, s.w, ld) / s.w_sum
    s.factor.clear(s.n)
    for j in range(s.n):
        K, out = s.kernel + j * ld, s.factor.L + j * s.factor.ld
        factor, own = s.root_w[j] / s.l2, overall - m[j]
        for i in range(j, s.n):
            out[i] = factor * s.root_w[i] * (K[i] - m[i] + own)
        out[j] += 1
    s.factor.factorize(1e-15)
    return 0


cdef void take_slopes(ElasticNet s) noexcept nogil:
    """Make `beta` the solution, and `step` the gap between its residuals and the dual's."""
    cdef Py_ssize_t j, i
    s.k = 0
    for j in range(s.p):
        if s.beta[j] != 0:
            s.active[s.k], s.coef[s.k] = j, s.beta[j]
            s.k += 1
    s.update_residuals()
    for i in range(s.ld):
        s.step[i] = s.root_w[i] * s.resid[i] - s.dual[i]


cdef void newton_step(ElasticNet s) noexcept nogil:
    """Turn the gap into the step, and find how it changes each column's product."""
    s.factor.solve(s.step)
    if s.intercept and s.w_sum > 0:
        axpy(-dot(s.step, s.root_w, s.ld) / s.w_sum, s.root_w, s.step, s.ld)
    multiply(s.step, s.root_w, s.spare, s.ld)
    cross(s.X, s.ld, s.ld, NULL, s.p, s.spare, s.change)


cdef double step_length(ElasticNet s, double descent) noexcept nogil:
    """Near the dual's minimum along the step, whose slope starts at -descent and is rising."""
    cdef double t = 1, low = 0, high = 1, slope, curvature, beta, own = dot(s.step, s.step, s.ld)
    cdef Py_ssize_t j, attempt
    for attempt in range(60):
        slope, curvature = t * own - descent, own
        for j in range(s.p):
            beta = slope_at(s, j, s.gradient[j] + t * s.change[j])
            slope += (beta - s.beta[j]) * s.change[j]
            curvature += s.change[j] * s.change[j] * s.softness[j] / s.l2 if beta != 0 else 0
        if slope <= 1e-6 * descent and (t == 1 or slope >= -0.1 * descent):
            break
        if slope > 0:
            high = t
        else:
            low = t
        t -= (slope + 0.01 * descent) / curvature
        if not low < t < high:
            t = (low + high) / 2
    return t


cdef int solve_dual(ElasticNet s) except -1 nogil:
    cdef Py_ssize_t j, a, iteration, repeats = 0
    cdef double least = 0, t = 1, size, g
    cdef int outcome = STALLED
    cdef bint anchored = False, moved = False, done
    s.stale = True
    s.get_slopes(s.beta)
    for j in range(s.p):
        g = s.l2_factor[j]
        least = g if g > 0 and (least == 0 or g < least) else least
    for j in range(s.p):
        g = s.l2_factor[j]
        s.softness[j] = 1 / (g if g > 0 else ANCHOR * (least if least else 1))
        s.anchor[j] = 0 if g > 0 else s.beta[j]
        anchored |= g == 0
    roots(s.w, s.root_w, s.ld)
    multiply(s.y, s.root_w, s.spare, s.ld)
    size = dot(s.spare, s.spare, s.ld)

    # The first step takes the start's signs for granted, and goes from residuals of zero.
    update_kernel(s)
    factor_hessian(s)
    for j in range(s.p):
        if s.beta[j] != 0:
            s.beta[j] = s.anchor[j] - copysign(s.l1 * s.l1_factor[j], s.beta[j]) * s.softness[j] / s.l2
    memset(s.dual, 0, s.ld * sizeof(double))
    memset(s.gradient, 0, s.p * sizeof(double))
    take_slopes(s)
    newton_step(s)
    for iteration in range(500):
        s.tick(<double>s.ld * (4 * s.p + s.ld * s.ld // 6))
        axpy(t, s.step, s.dual, s.ld)
        axpy(t, s.change, s.gradient, pad(s.p))
        for j in range(s.p):
            s.beta[j] = slope_at(s, j, s.gradient[j])
        take_slopes(s)
        done = dot(s.step, s.step, s.ld) <= 1e-20 * s.rss + 1e-28 * size
        if done and (moved or not anchored):
            outcome = SOLVED
            break
        if update_kernel(s):
            factor_hessian(s)
            repeats = 0
        else:
            repeats += t == 1 or moved
        if anchored and not moved and (done or repeats):
            for j in range(s.p):
                s.anchor[j] = 0 if s.l2_factor[j] else s.beta[j]
            moved, t = True, 0
            continue
        # With the active set unchanged a full step is exact, and further ones only refine it.
        if repeats > 3 + 20 * anchored:
            outcome = SOLVED
            break
        moved = False
        memcpy(s.spare2, s.step, s.ld * sizeof(double))
        newton_step(s)
        t = step_length(s, dot(s.spare2, s.step, s.ld))
    s.penalty = 0
    for a in range(s.k):
        j, g = s.active[a], s.coef[a]
        s.penalty += s.l1 * s.l1_factor[j] * fabs(g) + s.l2 * s.l2_factor[j] * g * g / 2
    return outcome
