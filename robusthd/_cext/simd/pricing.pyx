"""How far columns are from the lasso's optimality condition, per unit of their norm."""

from libc.math cimport INFINITY, fabs

from robusthd._cext.runtime cimport pad


cdef Py_ssize_t exceedances(const double* gradient, const double* limit, const double* norm,
                            Py_ssize_t n, double tolerance, double* excess,
                            Py_ssize_t* places) noexcept nogil:
    """List the places where (|gradient| - limit) / norm is above `tolerance`, and those values."""
    cdef Py_ssize_t c, count = 0
    cdef double value
    for c in range(pad(n)):
        excess[c] = (fabs(gradient[c]) - limit[c]) / norm[c]
    for c in range(n):
        value = excess[c]
        places[count], excess[count] = c, value
        count += value > tolerance
    return count


cdef void margins(const double* gradient, double l1, const double* factor, bint normalize,
                  const double* norm, Py_ssize_t n, double* out) noexcept nogil:
    """(|gradient| - penalty) / norm; minus infinity for constant columns."""
    cdef Py_ssize_t j
    cdef double value
    for j in range(n):
        value = (fabs(gradient[j]) - l1 * factor[j] * (norm[j] if normalize else 1)) / norm[j]
        out[j] = value if norm[j] > 0 else -INFINITY
