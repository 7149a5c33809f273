cimport cython

from robusthd._cext.enet cimport ElasticNet
from robusthd._cext.runtime cimport Workspace
from robusthd._cext.simd.rho cimport Rho
from robusthd._cext.solution cimport Point


@cython.final
cdef class Descent(Workspace):
    cdef ElasticNet solver
    cdef const Py_ssize_t[::1] labels
    cdef Py_ssize_t n, ld, scans
    cdef Rho kind
    cdef double c, delta, lam
    cdef bint has_l1, has_l2

    # The current point. Its slopes and residuals are the solver's.
    cdef double b0, scale, loss, penalty, objective, boost
    cdef bint converged
    cdef double* W
    cdef double* w
    cdef double* ones

    # Vectors over the active slopes and then the intercept, and over the rows.
    cdef double* downhill
    cdef double* direction
    cdef double* origin
    cdef double* moves
    cdef double* changes
    cdef double* rows

    cdef void load(self, const Point* start) noexcept nogil
    cdef Point* point(self, bint with_weights) except NULL nogil
    cdef bint is_near(self, const Point* other, double radius) noexcept nogil
    cdef bint is_same(self, const Point* other) noexcept nogil
    cdef int fit(self, const double* w, double lam) except -1 nogil
    cdef bint descend(self, double lam, Py_ssize_t steps, double tolerance, Point** known,
                      Py_ssize_t n_known) except -1 nogil

    cdef void place(self, const Py_ssize_t* columns, const double* slopes,
                    Py_ssize_t k) noexcept nogil
    cdef void find_residuals(self) noexcept nogil
    cdef void evaluate(self) noexcept nogil
    cdef bint reweighted_step(self) except -1 nogil
    cdef bint settled(self, double tolerance) noexcept nogil
    cdef bint is_known(self, Point** known, Py_ssize_t n_known) noexcept nogil
    cdef void find_downhill(self) noexcept nogil
    cdef void precondition(self, double* v) noexcept nogil
    cdef int accelerate(self, double tolerance) except -1 nogil
