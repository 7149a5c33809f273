cdef double kth_smallest(const double* x, Py_ssize_t n, Py_ssize_t k, double* scratch) noexcept nogil
cdef double median(const double* x, Py_ssize_t n, double* scratch) noexcept nogil
cdef void mark_least(const double* x, Py_ssize_t n, Py_ssize_t count, const Py_ssize_t* places,
                     double mark, double* out, double* scratch) noexcept nogil
