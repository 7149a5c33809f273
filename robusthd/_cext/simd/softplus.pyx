"""The logistic loss, in loops that vectorise: libm's exp and log1p take one value at a time."""

from libc.math cimport fabs
from libc.stdint cimport uint64_t

cdef union Bits:
    double real
    uint64_t whole


cdef inline double decay(double x) noexcept nogil:
    """exp(-x) for x >= 0, held above 1e-44 so that no product of them is subnormal."""
    cdef Bits power
    cdef double k, r, s
    x = min(x, 100.0)
    power.real = 6755399441055744.0 - x * 1.4426950408889634  # Rounds k into the last bits.
    k = power.real - 6755399441055744.0
    r = (-x - k * 0.6931471803691238) - k * 1.9082149292705877e-10
    power.whole = (power.whole + 1023) << 52
    s = 1 / 40320.0 + r * (1 / 362880.0 + r * (1 / 3628800.0 + r * (1 / 39916800.0 + r * (1 / 479001600.0))))
    s = 1 / 6.0 + r * (1 / 24.0 + r * (1 / 120.0 + r * (1 / 720.0 + r * (1 / 5040.0 + r * s))))
    return power.real * (1 + r * (1 + r * (0.5 + r * s)))


cdef inline double log_one_plus(double e) noexcept nogil:
    """log(1 + e) for e in [0, 1], by the series of atanh about 1 or 2, whichever is nearer."""
    cdef double upper = 1.0 if e > 0.41421356237309503 else 0.0
    cdef double s = (e - upper) / (e + 2 + upper), q = s * s, tail
    tail = 1 / 11.0 + q * (1 / 13.0 + q * (1 / 15.0 + q * (1 / 17.0 + q * (1 / 19.0))))
    tail = 1 / 3.0 + q * (1 / 5.0 + q * (1 / 7.0 + q * (1 / 9.0 + q * tail)))
    return upper * 0.6931471805599453 + 2 * s * (1 + q * tail)


cdef void log_add(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil:
    """log(exp(a) + exp(b))."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = max(a[i], b[i]) + log_one_plus(decay(fabs(a[i] - b[i])))


cdef void exp_difference(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil:
    """exp(a - b), for a <= b."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = decay(b[i] - a[i])


cdef void margins(const double* score, const double* rival, const double* sign, double* out,
                  Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = sign[i] * (score[i] - rival[i])


cdef void margin_losses(const double* margin, double* out, Py_ssize_t n) noexcept nogil:
    """log(1 + exp(-margin))."""
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = max(-margin[i], 0.0) + log_one_plus(decay(fabs(margin[i])))


cdef void slopes_and_curvatures(const double* margin, const double* sign, double* slope,
                                double* curvature, Py_ssize_t n) noexcept nogil:
    """y - p, and p (1 - p) with a floor that keeps a hopeless row's Newton step below 1,000."""
    cdef Py_ssize_t i
    cdef double e, larger, miss
    for i in range(n):
        e = decay(fabs(margin[i]))
        larger = 1 / (1 + e)
        miss = larger * (e if margin[i] > 0 else 1.0)
        slope[i] = sign[i] * miss
        curvature[i] = max(e * larger * larger, 1e-3 * miss)


cdef void working_response(const double* score, const double* slope, const double* curvature,
                           double* out, Py_ssize_t n) noexcept nogil:
    """score + slope / curvature, and 0 for the rows whose curvature is 0."""
    cdef Py_ssize_t i
    cdef double target
    for i in range(n):
        target = score[i] + slope[i] / max(curvature[i], 1e-300)
        out[i] = target if curvature[i] > 0 else 0.0


cdef bint moved(const double* a, const double* b, const double* w, double limit,
                Py_ssize_t n) noexcept nogil:
    """Whether two margins differ by more than `limit` in a weighted row that is not yet certain."""
    cdef Py_ssize_t i, count = 0
    cdef double top = CERTAIN
    for i in range(n):
        count += fabs(min(a[i], top) - min(b[i], top)) * w[i] > limit
    return count > 0
