"""Centres and scales of one column, and winsorized correlations of two."""

from libc.math cimport fabs, sqrt

from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.linalg cimport add_up, dot
from robusthd._cext.simd.order cimport median
from robusthd._cext.simd.vector cimport LANES, load, splat, total, total4, vec

cdef double MAD_FACTOR = 1.4826
cdef double ROUNDING = 1e-15  # A spread below this share of the centre is rounding error.
cdef double FARTHEST = 1e100  # Standardised values stop here, so that their squares are finite.


cdef inline double clipped(double x, double limit) noexcept nogil:
    return max(min(x, limit), -limit)


cdef void gather(const double* x, Py_ssize_t stride, Py_ssize_t n, double* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = x[i * stride]


cdef void standardize(const double* x, Py_ssize_t stride, Py_ssize_t n, double center, double scale,
                      double* out) noexcept nogil:
    """Zeros if the scale is 0."""
    cdef double inverse = 1 / scale if scale > 0 else 0
    cdef Py_ssize_t i
    if stride != 1:
        gather(x, stride, n, out)
        x = out
    for i in range(n):
        out[i] = clipped((x[i] - center) * inverse, FARTHEST)


cdef void median_and_mad(const double* x, Py_ssize_t n, double* scratch, double* center,
                         double* scale) noexcept nogil:
    """`scratch` holds 3 * pad(n) numbers."""
    cdef double middle = median(x, n, scratch), spread
    cdef Py_ssize_t i
    for i in range(n):
        scratch[i] = fabs(x[i] - middle)
    spread = median(scratch, n, scratch + pad(n))
    center[0] = middle
    scale[0] = MAD_FACTOR * spread if spread > ROUNDING * fabs(middle) else 0


cdef void mean_and_sd(const double* x, Py_ssize_t n, double* scratch, double* center,
                      double* scale) noexcept nogil:
    """Works in units of the mean deviation from x[0], which keeps the squares in range."""
    cdef double first = x[0], unit, mean, spread
    cdef Py_ssize_t i
    for i in range(n, pad(n)):
        scratch[i] = 0
    for i in range(n):
        scratch[i] = fabs(x[i] - first)
    unit = add_up(scratch, pad(n)) / n
    center[0], scale[0] = first, 0
    if not unit > 0:
        return
    for i in range(n):
        scratch[i] = (x[i] - first) / unit
    mean = add_up(scratch, pad(n)) / n
    for i in range(n):
        scratch[i] -= mean
    spread = unit * sqrt(dot(scratch, scratch, pad(n)) / (n - 1))
    center[0] = first + unit * mean
    scale[0] = spread if spread > ROUNDING * fabs(center[0]) else 0


cdef inline double pearson(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    """0 if either is constant. One pass is accurate, as both are bounded and roughly centred."""
    cdef vec s[4]
    cdef vec x, y, products = splat(0)
    cdef double sums[4]
    cdef double share = 1.0 / n, aa, bb
    cdef Py_ssize_t i
    for i in range(4):
        s[i] = splat(0)
    for i from 0 <= i < n by LANES:
        x, y = load(a + i), load(b + i)
        s[0] += x
        s[1] += y
        s[2] += x * x
        s[3] += y * y
        products += x * y
    total4(s, sums)
    aa = sums[2] - share * sums[0] * sums[0]
    bb = sums[3] - share * sums[1] * sums[1]
    if not (aa > 1e-14 * sums[2] and bb > 1e-14 * sums[3]):
        return 0
    return clipped((total(products) - share * sums[0] * sums[1]) / sqrt(aa * bb), 1)


cdef void shrink(const double* u, const double* v, Py_ssize_t n, double r, double quantile,
                 double* a, double* b) noexcept nogil:
    """Pull the points (u, v) in to the tolerance ellipse of the correlation r, as (a, b)."""
    cdef double rest = (1 - r) * (1 + r), limit = quantile * rest, across, weight
    cdef Py_ssize_t i
    for i in range(pad(n)):
        across = u[i] - r * v[i]
        weight = sqrt(limit / max(across * across + rest * v[i] * v[i], limit))
        a[i], b[i] = weight * u[i], weight * v[i]


cdef double correlation(const double* u, const double* v, Py_ssize_t n, const Huber* options,
                        double* a, double* b) noexcept nogil:
    """Of standardised u and v; a and b are scratch."""
    cdef double wide = options.clip, narrow = wide, side = 0, limit, r
    cdef Py_ssize_t i, positive = 0, negative = 0, minority
    if options.kind != UNIVARIATE:
        for i in range(pad(n)):
            positive += u[i] * v[i] > 0
            negative += u[i] * v[i] < 0
        minority = min(positive, negative)
        side = 1 if positive < negative else -1
        narrow = wide * sqrt(<double>minority / (n - minority))
    for i in range(pad(n)):
        limit = narrow if side * (u[i] * v[i]) > 0 else wide
        a[i], b[i] = clipped(u[i], limit), clipped(v[i], limit)
    r = pearson(a, b, n)
    if options.kind != BIVARIATE or 1 - fabs(r) <= options.tolerance:
        return r
    shrink(u, v, n, r, options.quantile, a, b)
    return pearson(a, b, n)
