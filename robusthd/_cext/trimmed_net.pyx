"""The losses of the trimmed elastic net, and runs of fits that need no return to Python.

Every objective here is twice the sum of the losses and the penalty, as in `TrimmedSquares`.
"""

import numpy as np

from libc.math cimport INFINITY, M_PI, erfc, exp, fabs, log1p, sqrt
from libc.string cimport memcpy

from robusthd._cext.active_set cimport EXACT, PARTIAL, STALLED
from robusthd._cext.csteps cimport TrimmedProblem
from robusthd._cext.logistic cimport Logistic
from robusthd._cext.trimmed_squares cimport TrimmedSquares


cdef class TrimmedClasses(TrimmedProblem):
    """TrimmedClasses(X, classes, quota, n_scores, intercept, grouped), at `l1` and `l2`.

    A fit ends once no margin moves by `tolerance`. With `bounded_merit`, logistic fits are ranked
    by the Bianco-Yohai score, on which a badly misclassified row has a limited effect.
    """

    cdef Logistic solver
    cdef public double tolerance
    cdef public bint bounded_merit
    cdef double* w

    def __init__(self, X, classes, quota, Py_ssize_t n_scores, bint intercept, bint grouped):
        self.solver = Logistic(X, classes, n_scores, intercept, grouped)
        TrimmedProblem.__init__(self, classes, quota, self.solver.size)
        self.w, self.tolerance = self.doubles(self.n), self.solver.tolerance

    def be_rough(self):
        self.tolerance = 0.1

    cdef int fit(self, const double* w, Py_ssize_t scans, double* objective) except -1 nogil:
        memcpy(self.w, w, self.n * sizeof(double))
        self.solver.l1, self.solver.l2, self.solver.tolerance = self.l1, self.l2, self.tolerance
        cdef int outcome = self.solver.solve(self.w, scans)
        self.converged, self.partial = outcome != STALLED, outcome == PARTIAL
        objective[0] = 2 * self.solver.objective
        return 0

    cdef void save(self, double* state) noexcept nogil:
        self.solver.save(state)

    cdef void load(self, const double* state) noexcept nogil:
        self.solver.load(state)

    cdef bint row_losses(self, double* out) except -1 nogil:
        self.solver.losses(self.solver.scores, out)
        return has_slopes(self.solver, self.solver.state)

    cdef bint losses_at(self, const double* state, double* out) except -1 nogil:
        self.solver.scores_at(state, self.solver.trial_scores)
        self.solver.losses(self.solver.trial_scores, out)
        self.tick(<double>self.n * self.state_size)
        return has_slopes(self.solver, state)

    cdef double merit(self, double objective) noexcept nogil:
        cdef Py_ssize_t i
        cdef double total = 0
        if not self.bounded_merit:
            return objective
        for i in range(self.n):
            if self.w[i]:
                total += bianco_yohai(self.solver.signs[i] * self.solver.scores[i])
        return -total / self.h


cdef bint has_slopes(Logistic solver, const double* state) noexcept nogil:
    cdef Py_ssize_t j
    for j in range(solver.K, solver.size):
        if state[j] != 0:
            return True
    return False


cdef inline double correction(double loss) noexcept nogil:
    """The integral of exp(-sqrt(max(1/2, -log v))) from 0 to exp(-loss)."""
    cdef double a = sqrt(max(0.5, loss))
    return exp(-loss - a) - exp(0.25) * sqrt(M_PI) / 2 * erfc(a + 0.5)


cpdef double bianco_yohai(double margin) noexcept nogil:
    """Bianco and Yohai's loss (c = 1/2) of the opposite label: bounded, and rising in the margin."""
    cdef double near = log1p(exp(-fabs(margin))), far = near + fabs(margin)
    cdef double t = far if margin > 0 else near, root = sqrt(0.5), rho = t * exp(-root)
    if t > 0.5:
        rho = (2.5 + 2 * root) * exp(-root) - 2 * (1 + sqrt(t)) * exp(-sqrt(t))
    return rho + correction(near) + correction(far)


cdef void take_factors(TrimmedProblem problem, bint squares, const double* f) noexcept nogil:
    cdef Py_ssize_t j
    if not squares:
        (<TrimmedClasses>problem).solver.set_factors(f)
        return
    for j in range((<TrimmedSquares>problem).solver.p):
        (<TrimmedSquares>problem).solver.l1_factor[j] = f[j]
        (<TrimmedSquares>problem).solver.l2_factor[j] = f[j] * f[j]
    (<TrimmedSquares>problem).solver.forget()


cdef bint is_squares(TrimmedProblem problem, Py_ssize_t width) except -1:
    """Which of the two losses this is, given factors for `width` columns."""
    cdef bint squares = isinstance(problem, TrimmedSquares)
    if width != ((<TrimmedSquares>problem).solver.p if squares else (<TrimmedClasses?>problem).solver.p):
        raise ValueError("There must be one penalty factor per column.")
    return squares


def set_factors(TrimmedProblem problem not None, const double[::1] factors):
    """Multiply each column's L1 penalty by its factor, and its ridge by the square of that."""
    if len(factors):
        take_factors(problem, is_squares(problem, len(factors)), &factors[0])


def fit_each(TrimmedProblem problem not None, const unsigned char[:, ::1] counts,
             const double[:, ::1] penalties, const double[:, ::1] starts,
             const double[:, ::1] factors=None):
    """A fit for each row of `counts` (the rows' weights), of (l1, l2) and of `factors`.

    Those beyond the last of `starts` go on from the fit before. Returns states, objectives and
    whether each converged.
    """
    cdef Py_ssize_t b, i, m = counts.shape[0]
    cdef bint scaled = factors is not None and factors.shape[1] > 0
    cdef bint squares = scaled and is_squares(problem, factors.shape[1])
    if (counts.shape[1] != problem.n or penalties.shape[0] != m or penalties.shape[1] != 2
            or starts.shape[1] != problem.state_size or (scaled and factors.shape[0] != m)):
        raise ValueError("The arrays do not match the problem.")
    result = np.empty((m, problem.state_size)), np.empty(m), np.empty(m, np.uint8)
    cdef double[:, ::1] state = result[0]
    cdef double[::1] objective = result[1]
    cdef unsigned char[::1] converged = result[2]
    with nogil:
        for b in range(m):
            for i in range(problem.n):
                problem.trial[i] = counts[b, i]
            problem.l1, problem.l2 = penalties[b, 0], penalties[b, 1]
            if scaled:
                take_factors(problem, squares, &factors[b, 0])
            if b < starts.shape[0]:
                problem.load(&starts[b, 0])
            problem.fit(problem.trial, EXACT, &objective[b])
            problem.save(&state[b, 0])
            converged[b] = problem.converged
    return result


def travel(TrimmedProblem problem not None, const double[:, ::1] penalties,
           unsigned char[:, ::1] subsets, double[:, ::1] states, Py_ssize_t steps, bint refits,
           Py_ssize_t near):
    """Carry subsets along neighbouring penalties, down and up again, with steps at each; in place.

    A row of `subsets` that is not all zero is a start. A subset that differs from the one at the
    next penalty in at most `near` rows is not tried there.
    """
    cdef Py_ssize_t m = penalties.shape[0], n = problem.n, turn, place, source, i, count
    if not (subsets.shape[0] == states.shape[0] == m and subsets.shape[1] == n
            and states.shape[1] == problem.state_size):
        raise ValueError("The arrays do not match the problem.")
    cdef const unsigned char[::1] given = np.any(subsets, axis=1).view(np.uint8)
    cdef double[::1] objective = np.full(m, INFINITY), state = np.empty(problem.state_size)
    cdef unsigned char[::1] subset = np.empty(n, np.uint8)
    cdef double found
    with nogil:
        for turn in range(2 * m - 1):
            place = turn if turn < m else 2 * m - 2 - turn
            source = place - 1 if turn < m else place + 1
            problem.l1, problem.l2 = penalties[place, 0], penalties[place, 1]
            if turn < m and given[place]:
                problem.descend_from(&subsets[place, 0], &states[place, 0], steps, refits,
                                     &objective[place])
            if source < 0 or objective[source] == INFINITY:
                continue
            count = 0
            for i in range(n):
                subset[i] = subsets[source, i]
                count += subset[i] != subsets[place, i]
            if count > near or objective[place] == INFINITY:
                memcpy(&state[0], &states[source, 0], problem.state_size * sizeof(double))
                problem.descend_from(&subset[0], &state[0], steps, refits, &found)
                if found < objective[place]:
                    objective[place] = found
                    memcpy(&subsets[place, 0], &subset[0], n)
                    memcpy(&states[place, 0], &state[0], problem.state_size * sizeof(double))
