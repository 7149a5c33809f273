"""The squared loss for the concentration steps."""

import numpy as np

from libc.string cimport memcpy

from robusthd._cext.active_set cimport PARTIAL, STALLED
from robusthd._cext.simd.linalg cimport axpy, multiply


cdef class TrimmedSquares(TrimmedProblem):
    """TrimmedSquares(solver, y, h): twice the solver's objective at `l1` and `l2`, on h rows."""

    def __init__(self, ElasticNet solver not None, const double[::1] y, Py_ssize_t h):
        if y.shape[0] != solver.n:
            raise ValueError("y needs one value per row.")
        TrimmedProblem.__init__(self, np.zeros(solver.n, np.intp), np.array([h], np.intp),
                                solver.p + 1)
        self.solver = solver
        memcpy(solver.y, &y[0], solver.n * sizeof(double))

    def be_rough(self):
        self.solver.slack = 0.05

    cdef int fit(self, const double* w, Py_ssize_t scans, double* objective) except -1 nogil:
        self.solver.set_weights(w)
        cdef int outcome = self.solver.solve(self.l1, self.l2, scans)
        self.converged, self.partial = outcome != STALLED, outcome == PARTIAL
        objective[0] = self.solver.rss + 2 * self.solver.penalty
        return 0

    cdef void save(self, double* state) noexcept nogil:
        state[0] = self.solver.b0
        self.solver.get_slopes(state + 1)

    cdef void load(self, const double* state) noexcept nogil:
        self.solver.set_slopes(state + 1 if state else NULL)

    cdef bint row_losses(self, double* out) except -1 nogil:
        # A norm is concave in the weights, so its tangent bounds the penalty from above.
        multiply(self.solver.resid, self.solver.resid, out, self.solver.ld)
        self.solver.add_norm_costs(out)
        return True

    cdef bint row_costs(self, double* out) except -1 nogil:
        # With the signs fixed, dropping a row lowers the objective by r^2 / (1 - leverage), and
        # adding one raises it by r^2 / (1 + leverage). `losses` already holds r^2 + norm costs.
        cdef Py_ssize_t i
        cdef double square, room
        if not self.solver.leverages(out):
            return False
        for i in range(self.n):
            square = self.solver.resid[i] * self.solver.resid[i]
            room = 1 + (1 - 2 * self.solver.w[i]) * out[i]
            out[i] = self.losses[i] - square + square / max(room, 1e-3)
        return True

    cdef bint losses_at(self, const double* state, double* out) except -1 nogil:
        cdef Py_ssize_t j, i, ld = self.solver.ld
        for i in range(ld):
            out[i] = self.solver.y[i] - state[0]
        for j in range(self.solver.p):
            if state[j + 1] != 0:
                axpy(-state[j + 1], self.solver.X + j * ld, out, ld)
        multiply(out, out, out, ld)
        self.tick(<double>ld * self.solver.p)
        return True
