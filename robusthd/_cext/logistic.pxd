from robusthd._cext.anderson cimport Anderson
from robusthd._cext.runtime cimport Workspace


cdef class Logistic(Workspace):
    # The problem. Callers may change the penalty and the tolerance between solves.
    cdef list solvers  # One per score, so that each keeps its own factor and working set.
    cdef void** blocks  # The same, for use without the GIL.
    cdef const double* X
    cdef Py_ssize_t n, p, ld, K, size
    cdef bint intercept, grouped
    cdef double l1, l2, tolerance
    cdef double* factors
    cdef double* signs  # Per score: 1 in the rows of its class, and -1 in the others.
    cdef const double* w

    # The solution: K intercepts, then the slopes of each score; and the K scores of all rows.
    cdef double* state
    cdef double* scores
    cdef double objective

    cdef bint partial, stalled, factors_changed
    cdef Anderson anderson
    cdef double* before
    cdef double* trial
    cdef double* trial_scores
    cdef double* weighted_at  # Per score: the margins at which its solver's weights were taken.
    cdef double* tails
    cdef double* head
    cdef double* rival
    cdef double* margin
    cdef double* new_margin
    cdef double* slope
    cdef double* spare
    cdef double* slopes
    cdef double* group

    cdef void set_factors(self, const double* factors) noexcept nogil
    cdef void load(self, const double* state) noexcept nogil
    cdef void save(self, double* state) noexcept nogil
    cdef void scores_at(self, const double* state, double* out) noexcept nogil
    cdef void losses(self, const double* scores, double* out) noexcept nogil
    cdef int solve(self, const double* w, Py_ssize_t scans) except -1 nogil
