"""Order statistics without unpredictable branches. `scratch` holds 2 * pad(n) numbers."""

from libc.math cimport INFINITY

from robusthd._cext.runtime cimport pad
from robusthd._cext.simd.vector cimport LANES, split_lanes

cdef enum:
    SMALL = 16


cdef inline double middle(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef double by_counting(const double* x, Py_ssize_t n, Py_ssize_t k) noexcept nogil:
    """The largest value with at most k others below it."""
    cdef double values[SMALL]
    cdef double below[SMALL]
    cdef double best = -INFINITY
    cdef Py_ssize_t i, j
    for i in range(<int>SMALL):
        values[i] = x[i] if i < n else INFINITY
        below[i] = 0
    for j in range(n):
        for i in range(<int>SMALL):
            below[i] += 1.0 if x[j] < values[i] else 0.0
    for i in range(<int>SMALL):
        values[i] = values[i] if below[i] <= k else -INFINITY
    for i in range(n):
        best = max(best, values[i])
    return best


cdef inline double of_rank(const double* x, Py_ssize_t n, Py_ssize_t k, double* scratch,
                           double* before) noexcept nogil:
    """`kth_smallest`; unless `before` is NULL, the value of rank k - 1 goes there."""
    cdef double* low = scratch
    cdef double* high = scratch + pad(n)
    cdef double pivot, value, floor = -INFINITY  # The largest value left behind.
    cdef Py_ssize_t i, n_low, n_high, step
    cdef int more
    while n > SMALL:
        pivot = middle(x[n // 4], x[n // 2], x[n - 1 - n // 4])
        if n > 256:
            step = n // 9
            pivot = middle(pivot, middle(x[0], x[3 * step], x[7 * step]),
                           middle(x[step], x[5 * step], x[n - 1]))
        # Writing trails reading, so x may be either half of the scratch.
        n_low = n_high = 0
        for i from 0 <= i <= n - LANES by LANES:
            n_low += split_lanes(x + i, pivot, low + n_low, high + n_high, &more)
            n_high += more
        for i in range(n - n % LANES, n):
            value = x[i]
            low[n_low] = value
            high[n_high] = value
            n_low += value < pivot
            n_high += value > pivot
        if k < n_low:
            x, n = low, n_low
        elif k >= n - n_high:
            x, k, n, floor = high, k - (n - n_high), n_high, pivot
        else:
            if before:
                before[0] = pivot if k > n_low else of_rank(low, k, k - 1, scratch, NULL) if k else floor
            return pivot
    if before:
        before[0] = by_counting(x, n, k - 1) if k else floor
    return by_counting(x, n, k)


cdef double kth_smallest(const double* x, Py_ssize_t n, Py_ssize_t k, double* scratch) noexcept nogil:
    """The value of rank k, counting from 0. x is left as it is; NaN cannot make it hang."""
    return of_rank(x, n, k, scratch, NULL)


cdef double median(const double* x, Py_ssize_t n, double* scratch) noexcept nogil:
    if n % 2:
        return kth_smallest(x, n, n // 2, scratch)
    cdef double lower, upper = of_rank(x, n, n // 2, scratch, &lower)
    return 0.5 * lower + 0.5 * upper


cdef void mark_least(const double* x, Py_ssize_t n, Py_ssize_t count, const Py_ssize_t* places,
                     double mark, double* out, double* scratch) noexcept nogil:
    """out[places[i]] = `mark` for the `count` least x[i], and else 0. Ties go to the earlier."""
    cdef double limit = kth_smallest(x, n, count - 1, scratch) if count else -INFINITY
    cdef Py_ssize_t i
    cdef bint take
    for i in range(n):
        take = x[i] <= limit
        out[places[i]] = mark * take
        count -= take
    while count < 0:
        n -= 1
        if x[n] == limit:
            out[places[n]] = 0
            count += 1
