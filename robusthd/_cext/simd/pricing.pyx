"""How far columns are from the lasso's optimality condition, per unit of their norm."""

from libc.math cimport INFINITY, fabs


cdef Py_ssize_t exceedances(const double* gradient, const double* limit, const double* norm,
                            Py_ssize_t n, double tolerance, double* excess,
                            Py_ssize_t* places) noexcept nogil:
    """List the places where (|gradient| - limit) / norm is above `tolerance`, and those values."""
    cdef Py_ssize_t a, c, count = 0
    for c in range(n):
        places[count] = c
        count += fabs(gradient[c]) - limit[c] > tolerance * norm[c]
    for a in range(count):
        c = places[a]
        excess[a] = (fabs(gradient[c]) - limit[c]) / norm[c]
    return count


cdef void margins(const double* gradient, double l1, const double* factor, bint normalize,
                  const double* norm, Py_ssize_t n, double* out) noexcept nogil:
    """(|gradient| - penalty) / norm; minus infinity for constant columns."""
    cdef Py_ssize_t j
    cdef double value
    for j in range(n):
        value = (fabs(gradient[j]) - l1 * factor[j] * (norm[j] if normalize else 1)) / norm[j]
        out[j] = value if norm[j] > 0 else -INFINITY
