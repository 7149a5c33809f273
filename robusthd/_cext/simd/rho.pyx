"""Robust losses, their weights, and the M-scale. Below, u = (r / (c s))^2."""

from libc.math cimport INFINITY, fabs, sqrt

from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.vector cimport LANES, PAIR, at_most, load, splat, total, total4, vec

cdef enum:
    CHUNK = 256  # Terms are formed this many at a time, and then added up lane by lane.
    MAX_ITERATIONS = 200


cdef inline double mopt_rho(double u) noexcept nogil:
    cdef double curved = (1.792 + u * (-0.972 + u * (0.432 + u * (-0.052 + u * 0.002)))) * (1 / 3.25)
    return u * (1 / 6.5) if u <= 4 else curved if u < 9 else 1.0


cdef inline double mopt_weight(double u) noexcept nogil:
    """The cubic in factors, which cannot round below 0."""
    return 1.0 if u <= 4 else 0.016 * (9 - u) * (9 - u) * (u - 1.5)


cdef inline void bisquare_moments(const double* r, Py_ssize_t n, double inverse,
                                  double* out) noexcept nogil:
    """rho is u + 2 u (1 - u)^2 + u^2 (1 - u), whose terms cannot cancel and give the derivatives."""
    cdef vec s[2][4]
    cdef vec u, both
    cdef double sums[4]
    cdef Py_ssize_t i, a, k
    for k in range(4):
        s[0][k] = s[1][k] = splat(0)
    for i from 0 <= i < n by PAIR * LANES:
        for a in range(<int>PAIR):
            u = load(r + i + a * LANES) * inverse
            u = at_most(u * u, 1)
            both = u * (1.0 - u)
            s[a][0] += u
            s[a][1] += both * (1.0 - u)
            s[a][2] += both * u
    for k in range(3):
        s[0][k] += s[1][k]
    total4(s[0], sums)
    out[0], out[1], out[2] = sums[0] + (2 * sums[1] + sums[2]), 3 * sums[1], -6 * sums[2]


cdef inline void moments(Rho kind, const double* r, Py_ssize_t n, double inverse,
                         bint derivatives, double* out) noexcept nogil:
    """The sums of rho, u rho'(u) and u^2 rho''(u), for u = (r * inverse)^2. `out` holds 4."""
    if kind == BISQUARE:
        bisquare_moments(r, n, inverse, out)
        return
    cdef double terms[3][CHUNK]
    cdef vec s[4]
    cdef double u
    cdef Py_ssize_t first, m, i, k
    for k in range(4):
        s[k] = splat(0)
    for first from 0 <= first < n by CHUNK:
        m = min(<Py_ssize_t>CHUNK, pad(n) - first)
        for i in range(m):
            u = r[first + i] * inverse
            u = min(u * u, 9.0)
            terms[0][i] = mopt_rho(u)
            if derivatives:
                terms[1][i] = u * mopt_weight(u) * (1 / 6.5)
                terms[2][i] = u * u * (u - 9) * max(u - 4, 0.0) * (0.048 / 6.5)
        for i from 0 <= i < m by LANES:
            for k in range(3 if derivatives else 1):
                s[k] += load(terms[k] + i)
    total4(s, out)


cdef double rho_sum(Rho kind, const double* r, Py_ssize_t n, double s, double c) noexcept nogil:
    cdef double sums[4]
    moments(kind, r, n, 1 / (c * s), False, sums)
    return sums[0]


cdef double rho_tilde_sum(Rho kind, const double* r, Py_ssize_t n, double s, double c) noexcept nogil:
    if kind != HUBER:
        return c * c * (1 / 6.0 if kind == BISQUARE else 3.25) * rho_sum(kind, r, n, s, c)
    cdef double terms[CHUNK]
    cdef vec sums = splat(0)
    cdef double inverse = 1 / s, t, inner
    cdef Py_ssize_t first, m, i
    for first from 0 <= first < n by CHUNK:
        m = min(<Py_ssize_t>CHUNK, pad(n) - first)
        for i in range(m):
            t = fabs(r[first + i]) * inverse
            inner = min(t, c)
            terms[i] = inner * (t - 0.5 * inner)
        for i from 0 <= i < m by LANES:
            sums += load(terms + i)
    return total(sums)


cdef double rho_weights(Rho kind, const double* r, Py_ssize_t n, double s, double c,
                        double* w) noexcept nogil:
    cdef double inverse = 1 / (c * s), t
    cdef vec v
    cdef vec sums[2]
    cdef Py_ssize_t i, a
    if kind == BISQUARE:
        for i in range(pad(n)):
            t = bisquare_room(r[i] * inverse)
            w[i] = t * t
    elif kind == MOPT:
        for i in range(pad(n)):
            t = r[i] * inverse
            w[i] = mopt_weight(min(t * t, 9.0))
    else:
        for i in range(pad(n)):
            w[i] = 1 / max(fabs(r[i]) * inverse, 1.0)
    sums[0] = sums[1] = splat(0)
    for i from 0 <= i < n by PAIR * LANES:
        for a in range(<int>PAIR):
            v = load(r + i + a * LANES)
            # The weight comes first: it may be 0 and r huge.
            sums[a] += v * load(w + i + a * LANES) * inverse * v * inverse
    for i in range(n, pad(n)):
        w[i] = 0
    return c * c * total(sums[0] + sums[1])


cdef void rho_curvatures(Rho kind, const double* r, Py_ssize_t n, double s, double c,
                         double* out) noexcept nogil:
    cdef double inverse = 1 / (c * s), t, u
    cdef Py_ssize_t i
    if kind == BISQUARE:
        for i in range(pad(n)):
            t = bisquare_room(r[i] * inverse)
            out[i] = t * (5 * t - 4)
    elif kind == MOPT:
        for i in range(pad(n)):
            t = r[i] * inverse
            u = min(t * t, 9.0)
            out[i] = mopt_weight(u) + 0.096 * u * (u - 9) * max(u - 4, 0.0)
    else:
        for i in range(pad(n)):
            out[i] = 1.0 if fabs(r[i]) * inverse <= 1 else 0.0
    for i in range(n, pad(n)):
        out[i] = 0


cdef double m_scale(Rho kind, const double* r, Py_ssize_t n, double c, double target, double start,
                    double tolerance, double zero) noexcept nogil:
    """Halley's method in 1 / s^2, in which the sum is increasing and concave, inside a bracket."""
    cdef double sums[4]
    cdef double s = start, low = 0, high = INFINITY, leap = 4, last = INFINITY, step, bend, trial
    cdef Py_ssize_t i, nonzero = 0
    for i in range(pad(n)):
        nonzero += fabs(r[i]) > zero
    if nonzero <= target:
        return 0
    if not 0 < s < INFINITY:
        s = 0
        for i in range(n):
            s += fabs(r[i])
        s /= n
    for i in range(<int>MAX_ITERATIONS):
        moments(kind, r, n, 1 / (c * s), True, sums)
        if sums[0] == target:
            break
        if sums[0] > target:
            low = s
        else:
            high = s
        step = (target - sums[0]) / sums[1]
        bend = step * (sums[2] / sums[1])
        if fabs(bend) < 1:
            step /= 1 + 0.5 * bend
        trial = s / sqrt(1 + step)
        # What a Newton step would leave bounds what Halley's does.
        if fabs(step) * max(fabs(step), fabs(bend)) <= tolerance:
            return trial
        if not (low < trial < high and (fabs(step) < 0.5 * last or low == 0)):
            if low > 0 and high < INFINITY:
                trial = sqrt(low) * sqrt(high)
            else:
                trial = s * leap if low > 0 else s / leap
                leap = min(leap * leap, 1e20)
        last, s = fabs(step), trial
        if high - low <= tolerance * low:
            break
    return s
