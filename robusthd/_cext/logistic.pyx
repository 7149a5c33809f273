"""The elastic net for logistic and multinomial losses, by reweighted least squares.

    minimise  sum_i w_i loss_i + sum_j (l1 f_j |b_j| + l2 f_j^2 b_j'b_j / 2)

b_j holds the slopes of column j, one per score, and |b_j| is their 1-norm, or if `grouped` their
Euclidean norm. With the other scores fixed, one score faces a logistic problem, whose Newton step
is a weighted elastic net. A sweep takes that step for each score in turn, and Anderson's method
speeds up the sweeps. No move is accepted that raises the objective.
"""

from libc.math cimport INFINITY, fabs, sqrt
from libc.string cimport memcpy, memset

from robusthd._cext.active_set cimport EXACT, PARTIAL, SOLVED, STALLED
from robusthd._cext.enet cimport ElasticNet
from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.linalg cimport add_up, axpy, cross, deviations, dot, multiply
from robusthd._cext.simd.softplus cimport (
    exp_difference, log_add, margin_losses, margins, moved, slopes_and_curvatures, working_response)

cdef double DRIFT = 0.1   # Weights, and so the factor, are kept until a margin has moved this far.
cdef double BARRED = 1e100  # As an L1 factor.
cdef enum:
    MAX_SWEEPS = 1000
    MAX_STALLS = 3  # Sweeps in which a Newton step could not be found.
    HALVINGS = 40


cdef class Logistic(Workspace):
    """Logistic(X, classes, n_scores, intercept, grouped). One score models class 1 against 0."""

    def __init__(self, X, const Py_ssize_t[::1] classes, Py_ssize_t K, bint intercept, bint grouped):
        cdef Py_ssize_t k, i, n = classes.shape[0], p = X.shape[1], ld = pad(n)
        self.n, self.p, self.ld, self.K, self.size = n, p, ld, K, K * (p + 1)
        self.intercept, self.grouped, self.tolerance = intercept, grouped and K > 1, 1e-8
        self.solvers = [ElasticNet(X, n, intercept) for _ in range(K)]
        self.X = (<ElasticNet>self.solvers[0]).X
        self.blocks = <void**>self.allocate(K, sizeof(void*))
        self.signs, self.weighted_at = self.doubles(K * ld), self.doubles(K * ld)
        for k in range(K):
            self.blocks[k] = <void*>self.solvers[k]
            for i in range(n):
                self.signs[k * ld + i] = 1 if classes[i] == (k if K > 1 else 1) else -1
        self.state, self.before = self.doubles(self.size), self.doubles(self.size)
        self.trial, self.factors = self.doubles(self.size), self.doubles(p)
        self.scores, self.trial_scores = self.doubles(K * ld), self.doubles(K * ld)
        self.tails, self.slopes = self.doubles(K * ld), self.doubles(K * ld * self.grouped)
        self.head, self.rival, self.slope = self.doubles(n), self.doubles(n), self.doubles(n)
        self.margin, self.new_margin, self.spare = self.doubles(n), self.doubles(n), self.doubles(n)
        self.group = self.doubles(K)
        self.anderson = Anderson(self.size if K > 1 else 0)
        for i in range(p):
            self.factors[i] = 1

    cdef void set_factors(self, const double* factors) noexcept nogil:
        memcpy(self.factors, factors, self.p * sizeof(double))
        self.factors_changed = True

    cdef void load(self, const double* state) noexcept nogil:
        """Start the next solve from `state`; NULL means zeros."""
        if state:
            memcpy(self.state, state, self.size * sizeof(double))
        else:
            memset(self.state, 0, self.size * sizeof(double))
        self.scores_at(self.state, self.scores)

    cdef void save(self, double* state) noexcept nogil:
        """Write out the solution; several intercepts add up to zero."""
        cdef Py_ssize_t k
        cdef double mean = 0
        memcpy(state, self.state, self.size * sizeof(double))
        for k in range(self.K if self.K > 1 else 0):
            mean += state[k] / self.K
        for k in range(self.K):
            state[k] -= mean

    cdef void scores_at(self, const double* state, double* out) noexcept nogil:
        cdef Py_ssize_t k, j, i, K = self.K, ld = self.ld
        for k in range(K):
            for i in range(ld):
                out[k * ld + i] = state[k]
        for j in range(self.p):
            for k in range(K):
                if state[K + k * self.p + j] != 0:
                    axpy(state[K + k * self.p + j], self.X + j * ld, out + k * ld, ld)

    cdef void losses(self, const double* scores, double* out) noexcept nogil:
        """Each row's loss. With several scores, `head` is left holding their log-sum-exp."""
        cdef Py_ssize_t k, i, ld = self.ld
        cdef double own
        if self.K == 1:
            multiply(scores, self.signs, self.margin, ld)
            margin_losses(self.margin, out, ld)
            return
        log_add(scores, scores + ld, self.head, ld)
        for k in range(2, self.K):
            log_add(self.head, scores + k * ld, self.head, ld)
        memcpy(out, self.head, ld * sizeof(double))
        for k in range(self.K):
            for i in range(ld):
                own = scores[k * ld + i]
                out[i] -= own if self.signs[k * ld + i] > 0 else 0.0

    cdef int solve(self, const double* w, Py_ssize_t scans) except -1 nogil:
        """Fit the rows with these padded weights, from the last fit; as `ElasticNet.solve`."""
        cdef Py_ssize_t count, stalls = 0
        cdef bint scanning = scans > 0, moving
        cdef int outcome = STALLED
        self.w = w
        self.anderson.clear()
        for count in range(<int>MAX_SWEEPS):
            self.tick(200.0 * self.ld * self.K + 20.0 * self.size)
            if self.K > 1:
                memcpy(self.before, self.state, self.size * sizeof(double))
            moving = sweep(self, scanning, count == 0)
            scans -= scanning
            scanning = not moving and self.partial and scans > 0
            if not moving and not scanning:
                outcome = STALLED if self.stalled else PARTIAL if self.partial else SOLVED
                break
            stalls += self.stalled
            if stalls > MAX_STALLS:
                break
            if moving and self.K > 1:
                share_out(self)
                accelerate(self)
        self.objective = objective_at(self, self.state, self.scores)
        # Without a penalty, separated classes have no minimum; the steps end by rounding alone.
        return STALLED if self.l1 == 0 and self.l2 == 0 and self.objective < 1e-10 else outcome


cdef inline double squared_norm(Logistic s, const double* state, Py_ssize_t j) noexcept nogil:
    cdef Py_ssize_t k
    cdef double total = 0
    for k in range(s.K):
        total += state[s.K + k * s.p + j] * state[s.K + k * s.p + j]
    return total


cdef double objective_at(Logistic s, const double* state, const double* scores) noexcept nogil:
    cdef Py_ssize_t j, k
    cdef double total, squares, norm
    s.losses(scores, s.spare)
    total = dot(s.w, s.spare, s.ld)
    for j in range(s.p):
        squares = squared_norm(s, state, j)
        if squares:
            norm = sqrt(squares) if s.grouped else 0
            for k in range(0 if s.grouped else s.K):
                norm += fabs(state[s.K + k * s.p + j])
            total += s.factors[j] * (s.l1 * norm + s.l2 * s.factors[j] * squares / 2)
    return total


cdef bint sweep(Logistic s, bint scanning, bint first) except -1 nogil:
    """A Newton step for each score; whether anything moved by more than the tolerance."""
    cdef Py_ssize_t k, ld = s.ld, K = s.K
    cdef bint by_groups = s.grouped and s.l1 > 0
    cdef bint moving = by_groups and step_groups(s, scanning or s.p <= 120)
    s.stalled, s.partial = False, by_groups and not scanning and s.p > 120
    # A score's rival is the log-sum-exp of those before it (`head`) and those after (`tails`).
    if K > 1:
        memcpy(s.tails + (K - 2) * ld, s.scores + (K - 1) * ld, ld * sizeof(double))
    for k in range(K - 3, -1, -1):
        log_add(s.scores + (k + 1) * ld, s.tails + (k + 1) * ld, s.tails + k * ld, ld)
    for k in range(K):
        if k == 1:
            memcpy(s.head, s.scores, ld * sizeof(double))
        elif k > 1:
            log_add(s.head, s.scores + (k - 1) * ld, s.head, ld)
        if 0 < k < K - 1:
            log_add(s.head, s.tails + k * ld, s.rival, ld)
        else:
            memcpy(s.rival, s.head if k else s.tails, ld * sizeof(double))
        if by_groups or s.factors_changed:
            hand_over_factors(s, <ElasticNet>s.blocks[k], by_groups)
        moving |= step_score(s, <ElasticNet>s.blocks[k], k, by_groups, scanning, first)
    s.factors_changed = by_groups
    return moving


cdef void hand_over_factors(Logistic s, ElasticNet net, bint by_groups) noexcept nogil:
    """A group's norm lies below the parabola that touches it here, so that a ridge stands in
    for it. Empty groups are left to `step_groups`."""
    cdef Py_ssize_t j
    cdef double f, norm
    for j in range(s.p):
        f = s.factors[j]
        net.l1_factor[j], net.l2_factor[j] = f, f * f
        if by_groups:
            norm = sqrt(squared_norm(s, s.state, j))
            net.l1_factor[j] = 0 if norm else BARRED
            net.l2_factor[j] = f * (s.l2 * f + s.l1 / (norm if norm else 1))
    net.forget()


cdef double block_objective(Logistic s, ElasticNet net, const double* slopes,
                            const double* margin) noexcept nogil:
    cdef Py_ssize_t j
    cdef double total, b
    margin_losses(margin, s.spare, s.ld)
    total = dot(s.w, s.spare, s.ld)
    for j in range(s.p):
        b = fabs(slopes[j])
        if b:
            total += b * (net.l1 * net.l1_factor[j] + net.l2 * net.l2_factor[j] * b / 2)
    return total


cdef inline void halve(const double* old, double* new, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        new[i] = (old[i] + new[i]) / 2


cdef bint step_score(Logistic s, ElasticNet net, Py_ssize_t k, bint by_groups, bint scanning,
                     bint first) except -1 nogil:
    cdef Py_ssize_t i, attempt, ld = s.ld
    cdef double* score = s.scores + k * ld
    cdef double* slopes = s.state + s.K + k * s.p
    cdef const double* sign = s.signs + k * ld
    cdef double* new_score = s.trial_scores
    cdef double intercept, ceiling
    cdef bint moving
    cdef int outcome
    margins(score, s.rival, sign, s.margin, ld)
    slopes_and_curvatures(s.margin, sign, s.slope, s.spare, ld)
    if first or by_groups or moved(s.margin, s.weighted_at + k * ld, s.w, DRIFT, ld):
        memcpy(s.weighted_at + k * ld, s.margin, ld * sizeof(double))
        multiply(s.spare, s.w, s.spare, ld)
        net.forget()
        net.set_weights(s.spare)
    multiply(s.slope, s.w, s.slope, ld)
    working_response(score, s.slope, net.w, net.y, ld)
    net.set_slopes(slopes)
    if by_groups:
        outcome = net.solve(1, 1, EXACT if scanning or first else 0)
    else:
        outcome = net.solve(s.l1, s.l2, EXACT if scanning else 0)
    s.partial |= outcome == PARTIAL
    s.stalled |= outcome == STALLED

    intercept = net.b0
    net.get_slopes(s.trial)
    memcpy(new_score, net.y, ld * sizeof(double))
    axpy(-1, net.resid, new_score, ld)
    margins(new_score, s.rival, sign, s.new_margin, ld)
    moving = moved(s.margin, s.new_margin, s.w, s.tolerance, ld)
    # Within 0.5 of here every curvature stays below twice its weight, so the step descends.
    if moving and moved(s.margin, s.new_margin, s.w, 0.5, ld):
        ceiling = block_objective(s, net, slopes, s.margin) * (1 + 1e-12)
        for attempt in range(<int>HALVINGS):
            if block_objective(s, net, s.trial, s.new_margin) <= ceiling:
                break
            intercept = (intercept + s.state[k]) / 2
            halve(slopes, s.trial, s.p)
            halve(score, new_score, ld)
            halve(s.margin, s.new_margin, ld)
        else:
            s.stalled = True
            return False
    s.state[k] = intercept
    memcpy(slopes, s.trial, s.p * sizeof(double))
    memcpy(score, new_score, ld * sizeof(double))
    return moving


cdef bint step_groups(Logistic s, bint scanning) except -1 nogil:
    """One pass of descent by columns, which alone can fill or empty a group.

    A row's Hessian is at most twice its largest p (1 - p) times the identity, and against that
    bound a group's minimum has a closed form.
    """
    cdef Py_ssize_t k, j, i, attempt, K = s.K, ld = s.ld
    cdef double* bound = s.rival
    cdef double* slope
    cdef double* b
    cdef const double* x
    cdef double ceiling = objective_at(s, s.state, s.scores) * (1 + 1e-12)
    cdef double whole, change, mean, curvature, norm, shrink, f, largest = 0
    cdef bint empty
    memset(bound, 0, ld * sizeof(double))
    for k in range(K):
        slope = s.slopes + k * ld
        exp_difference(s.scores + k * ld, s.head, slope, ld)
        for i in range(ld):
            change = (1.0 if s.signs[k * ld + i] > 0 else 0.0) - slope[i]
            bound[i] = max(bound[i], s.w[i] * max(2 * slope[i] * (1 - slope[i]), 1e-3 * fabs(change)))
            slope[i] = s.w[i] * change
    whole = add_up(bound, ld)
    memcpy(s.trial, s.state, s.size * sizeof(double))
    for k in range(K if s.intercept else 0):
        change = add_up(s.slopes + k * ld, ld) / whole
        s.trial[k] += change
        axpy(-change, bound, s.slopes + k * ld, ld)
    for j in range(s.p):
        x, b, f = s.X + j * ld, s.trial + K + j, s.factors[j]
        empty = squared_norm(s, s.trial, j) == 0
        if empty and not scanning:
            continue
        s.tick(3.0 * K * ld)
        cross(s.slopes, ld, ld, NULL, K, x, s.group)
        if empty and dot(s.group, s.group, pad(K)) <= s.l1 * f * s.l1 * f * (1 + 1e-10):
            continue
        mean = dot(bound, x, ld) / whole if s.intercept else 0
        curvature = deviations(x, mean, bound, s.slope, s.spare, ld)
        for k in range(K):
            s.group[k] += curvature * b[k * s.p]
        norm = sqrt(dot(s.group, s.group, pad(K)))
        shrink = (1 - s.l1 * f / norm) / (curvature + s.l2 * f * f) if norm > s.l1 * f and curvature else 0
        for k in range(K):
            change = shrink * s.group[k] - b[k * s.p]
            b[k * s.p] = shrink * s.group[k]
            s.trial[k] -= mean * change
            axpy(-change, s.spare, s.slopes + k * ld, ld)
            largest = max(largest, fabs(change))
    s.scores_at(s.trial, s.trial_scores)
    for attempt in range(<int>HALVINGS):
        if objective_at(s, s.trial, s.trial_scores) <= ceiling:
            take_trial(s)
            return largest > s.tolerance
        halve(s.state, s.trial, s.size)
        halve(s.scores, s.trial_scores, K * ld)
    return False


cdef inline void take_trial(Logistic s) noexcept nogil:
    memcpy(s.state, s.trial, s.size * sizeof(double))
    s.scores, s.trial_scores = s.trial_scores, s.scores


cdef double cheapest_shift(Logistic s, Py_ssize_t j) noexcept nogil:
    """The c for which the slopes of column j, less c, have the least penalty."""
    cdef Py_ssize_t k, place, K = s.K
    cdef double mean = 0, b, c = 0
    for k in range(K):
        b, place = s.state[K + k * s.p + j], k
        mean += b / K
        while place and s.group[place - 1] > b:
            s.group[place] = s.group[place - 1]
            place -= 1
        s.group[place] = b
    if s.grouped or s.l1 == 0:
        return mean
    for k in range(K + 1):  # The stationary point, if k slopes lie below it.
        if s.l2:
            c = mean - s.l1 * (2 * k - K) / (s.l2 * s.factors[j] * K)
        else:
            c = INFINITY if 2 * k < K else 0 if 2 * k == K else -INFINITY
        if k == K or c <= s.group[k]:
            return max(c, s.group[k - 1]) if k else c
    return c


cdef void share_out(Logistic s) noexcept nogil:
    """Adding the same to all slopes of a column changes only the penalty. Steps for single
    scores would creep along that valley, so go to its bottom directly."""
    cdef Py_ssize_t j, k
    cdef double c
    memset(s.spare, 0, s.ld * sizeof(double))
    for j in range(s.p):
        c = cheapest_shift(s, j) if squared_norm(s, s.state, j) else 0
        if c:
            axpy(c, s.X + j * s.ld, s.spare, s.ld)
            for k in range(s.K):
                s.state[s.K + k * s.p + j] -= c
    c = 0
    for k in range(s.K):
        c += s.state[k] / s.K
    for j in range(s.ld):
        s.spare[j] += c
    for k in range(s.K):
        s.state[k] -= c
        axpy(-1, s.spare, s.scores + k * s.ld, s.ld)


cdef int accelerate(Logistic s) except -1 nogil:
    cdef Py_ssize_t j
    if not s.anderson.extrapolate(s.before, s.state, s.trial):
        return 0
    for j in range(s.K, s.size):
        s.trial[j] = s.trial[j] if s.state[j] != 0 else 0.0
    s.scores_at(s.trial, s.trial_scores)
    if objective_at(s, s.trial, s.trial_scores) <= objective_at(s, s.state, s.scores) * (1 + 1e-13):
        take_trial(s)
    elif s.anderson.count > 3:
        s.anderson.clear()
    return 0
