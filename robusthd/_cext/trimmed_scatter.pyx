"""The minimum covariance determinant as a loss for the concentration steps."""

import numpy as np

from libc.math cimport NAN, fabs, pow
from libc.string cimport memset

from robusthd._cext.csteps cimport TrimmedProblem
from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.ldl cimport Factor
from robusthd._cext.simd.linalg cimport add_up, deviations, dot
from robusthd._cext.simd.order cimport median

cdef double FLAT = 1e-12  # A pivot below this share of its variance marks a singular scatter.


cdef class TrimmedScatter(TrimmedProblem):
    """TrimmedScatter(n, r): the half-sample MCD of n points in r dimensions."""

    cdef Py_ssize_t r, ld
    cdef double* points
    cdef double* mean
    cdef double* centered
    cdef double* weighted
    cdef bint singular
    cdef Factor factor

    def __init__(self, Py_ssize_t n, Py_ssize_t r):
        TrimmedProblem.__init__(self, np.zeros(n, np.intp), np.array([(n + r + 1) // 2], np.intp), 1)
        self.r, self.ld, self.factor = r, pad(n), Factor(r)
        self.points, self.centered = self.doubles(r * self.ld), self.doubles(pad(r) * self.ld)
        self.mean, self.weighted = self.doubles(r), self.doubles(n)

    cdef int fit(self, const double* w, Py_ssize_t scans, double* objective) except -1 nogil:
        cdef Py_ssize_t a, b, ld = self.ld
        cdef double count = add_up(w, ld)
        self.factor.clear(self.r)
        for a in range(self.r):
            self.mean[a] = dot(w, self.points + a * ld, ld) / count
            deviations(self.points + a * ld, self.mean[a], w, self.centered + a * ld, self.weighted, ld)
            for b in range(a + 1):
                self.factor.L[b * self.factor.ld + a] = dot(self.weighted, self.centered + b * ld, ld) / count
        self.singular = self.factor.factorize(FLAT)
        objective[0] = 1
        for a in range(self.r):
            self.singular |= self.factor.d[a] <= 1e-20 * self.mean[a] * self.mean[a]
            objective[0] *= pow(self.factor.d[a], 1.0 / self.r)
        return 0

    cdef bint row_losses(self, double* out) except -1 nogil:
        cdef Py_ssize_t a, ld = self.ld
        for a in range(self.r):
            deviations(self.points + a * ld, self.mean[a], self.current, self.centered + a * ld,
                       self.weighted, ld)
        memset(out, 0, ld * sizeof(double))
        self.factor.quadratic_forms(self.centered, ld, out)
        return not self.singular

    cdef bint relative_distances(self, double* out) except -1 nogil:
        """Squared distances from the rows in `trial`, over their median."""
        cdef Py_ssize_t i
        cdef double middle
        self.fit(self.trial, 0, &middle)
        if not self.row_losses(self.losses):
            return False
        middle = median(self.losses, self.n, self.scratch)
        for i in range(self.n):
            out[i] = self.losses[i] / middle
        return middle > 0

    cdef void spherical_distances(self, double* out) noexcept nogil:
        """Squared distances from the medians, in median absolute deviations."""
        cdef Py_ssize_t a, i
        cdef double center, spread
        memset(out, 0, self.n * sizeof(double))
        for a in range(self.r):
            center = median(self.points + a * self.ld, self.n, self.scratch)
            for i in range(self.n):
                self.weighted[i] = fabs(self.points[a * self.ld + i] - center)
            spread = median(self.weighted, self.n, self.scratch)
            for i in range(self.n if spread > 0 else 0):
                out[i] += (self.weighted[i] / spread) ** 2

    def distances(self, const double[:, :, :] clouds, const double[:, :] ranks, double cutoff):
        """Squared distances from the reweighted MCD of each (r, n) cloud, over their median.

        The search starts from the points nearest the medians and from those of least `ranks`;
        the reweighting keeps those within `cutoff`. A singular scatter gives a row of NaN.
        """
        cdef Py_ssize_t c, a, i, best
        if not (clouds.shape[1] == self.r and clouds.shape[2] == ranks.shape[1] == self.n
                and clouds.shape[0] == ranks.shape[0]):
            raise ValueError("The arrays do not match the problem.")
        result = np.empty((clouds.shape[0], self.n))
        cdef double[:, ::1] out = result
        cdef unsigned char[:, ::1] subsets = np.empty((2, self.n), np.uint8)
        cdef double volume[2]
        cdef double no_state
        with nogil:
            for c in range(clouds.shape[0]):
                for a in range(self.r):
                    for i in range(self.n):
                        self.points[a * self.ld + i] = clouds[c, a, i]
                self.spherical_distances(&out[c, 0])
                self.subset_of(&out[c, 0], &subsets[0, 0])
                for i in range(self.n):
                    out[c, i] = ranks[c, i]
                self.subset_of(&out[c, 0], &subsets[1, 0])
                for a in range(2):
                    self.descend_from(&subsets[a, 0], &no_state, 100, False, &volume[a])
                best = volume[1] < volume[0]
                for i in range(self.n):
                    self.trial[i] = subsets[best, i]
                if self.relative_distances(&out[c, 0]):
                    for i in range(self.n):
                        self.trial[i] = out[c, i] <= cutoff
                    if self.relative_distances(&out[c, 0]):
                        continue
                for i in range(self.n):
                    out[c, i] = NAN
        return result
