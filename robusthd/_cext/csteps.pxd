from robusthd._cext.runtime cimport Workspace


cdef class TrimmedProblem(Workspace):
    cdef readonly Py_ssize_t n, h, state_size
    cdef public double l1, l2      # The penalty, if the loss has one.
    cdef public double least_gain  # A walk ends once a step gains a smaller share than this.
    cdef Py_ssize_t n_strata
    cdef Py_ssize_t* members  # The rows, stratum after stratum.
    cdef Py_ssize_t* bounds   # Where each stratum begins in `members`, and where the last ends.
    cdef Py_ssize_t* quota
    cdef readonly bint converged  # Whether the last fit did.
    cdef bint partial             # Whether it left columns unexamined, for want of scans.

    # The search's own buffers.
    cdef double* current
    cdef double* trial
    cdef double* costs
    cdef double* losses
    cdef double* values
    cdef double* scratch
    cdef double* visited  # A hash table of the subsets fitted in one call: their keys,
    cdef double* found    # their objectives,
    cdef Py_ssize_t* walker  # and the walk that went there, or -1.
    cdef double* row_keys
    cdef Py_ssize_t n_visited

    cdef int descend_from(self, unsigned char* subset, double* state, Py_ssize_t steps, bint refits,
                          double* objective) except -1 nogil
    cdef void subset_of(self, const double* costs, unsigned char* subset) noexcept nogil

    # What a loss provides.
    cdef int fit(self, const double* w, Py_ssize_t scans, double* objective) except -1 nogil
    cdef void save(self, double* state) noexcept nogil
    cdef void load(self, const double* state) noexcept nogil
    cdef bint row_losses(self, double* out) except -1 nogil
    cdef bint row_costs(self, double* out) except -1 nogil
    cdef bint losses_at(self, const double* state, double* out) except -1 nogil
    cdef double merit(self, double objective) noexcept nogil
