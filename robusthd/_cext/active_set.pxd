from robusthd._cext.runtime cimport Workspace
from robusthd._cext.simd.ldl cimport Factor

cdef enum:
    EXACT = 1 << 30  # As `scans`: look at every column as often as it takes.

cdef enum Outcome:
    SOLVED = 0    # Optimal over all columns.
    PARTIAL = 1   # Optimal over the working set; the scans ran out.
    STALLED = 2   # The iteration limit was reached.
    OUTGROWN = 3  # More columns want in than there are rows (never returned by ElasticNet).


cdef class ActiveSet(Workspace):
    # The problem. Callers may write y (n entries) and the penalty factors (p) between solves,
    # and call `forget` after changing l2_factor.
    cdef const double[::1, :] _matrix
    cdef const double* X
    cdef readonly Py_ssize_t n, p
    cdef Py_ssize_t ld
    cdef bint intercept, normalize
    cdef double* y
    cdef double* l1_factor
    cdef double* l2_factor
    cdef double l1, l2
    cdef double slack  # Columns whose violation is a smaller correlation stay out; 0 is exact.
    cdef double* w
    cdef double w_sum
    cdef Py_ssize_t n_weighted

    # The solution: k slopes `coef` on the columns `active`, and the residuals of all n rows.
    cdef Py_ssize_t k
    cdef Py_ssize_t* active
    cdef double* coef
    cdef double* resid
    cdef readonly double b0, rss, penalty

    # Per active column.
    cdef Factor factor
    cdef Py_ssize_t capacity
    cdef bint stale
    cdef Py_ssize_t n_updates
    cdef double* sign
    cdef double* mean
    cdef double* squares
    cdef double* threshold
    cdef double* rhs
    cdef double* direction
    cdef double* row

    # The working set, which holds the active columns and those likely to join them.
    cdef Py_ssize_t n_working
    cdef Py_ssize_t* working
    cdef Py_ssize_t* slot
    cdef double* gradient
    cdef double* norm
    cdef double* limit
    cdef double* excess
    cdef double* all_norms
    cdef Py_ssize_t* violators
    cdef bint norms_known, all_norms_known, limits_known, ruled_out
    cdef double tolerance

    cdef double* weighted_resid
    cdef double* spare
    cdef double* spare2
    cdef double* scratch

    cdef void forget(self) noexcept nogil
    cdef void set_weights(self, const double* w) noexcept nogil
    cdef void set_slopes(self, const double* beta) noexcept nogil
    cdef void get_slopes(self, double* beta) noexcept nogil
    cdef void update_residuals(self) noexcept nogil
    cdef int descend(self, Py_ssize_t scans) except -1 nogil
    cdef bint leverages(self, double* out) except -1 nogil
    cdef void add_norm_costs(self, double* out) noexcept nogil
