cdef Py_ssize_t exceedances(const double* gradient, const double* limit, const double* norm,
                            Py_ssize_t n, double tolerance, double* excess,
                            Py_ssize_t* places) noexcept nogil
cdef void margins(const double* gradient, double l1, const double* factor, bint normalize,
                  const double* norm, Py_ssize_t n, double* out) noexcept nogil
