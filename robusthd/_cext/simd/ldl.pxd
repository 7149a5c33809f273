from robusthd._cext.runtime cimport Workspace


cdef class Factor(Workspace):
    cdef Py_ssize_t k, ld
    cdef double* L         # Unit lower triangle; rows from k up to pad(k) hold zeros.
    cdef double* d         # Pivots; 0 marks a column that depends on those before it.
    cdef double* inverse   # 1 / d, or 0.
    cdef double* diagonal  # The largest that each diagonal entry has been: the scale of its error.
    cdef double* _spare
    cdef double* _packed

    cdef void clear(self, Py_ssize_t k) noexcept nogil
    cdef Py_ssize_t factorize(self, double tolerance) except -1 nogil
    cdef void forward(self, double* x) noexcept nogil
    cdef void backward(self, double* x) noexcept nogil
    cdef void solve(self, double* x) noexcept nogil
    cdef double reduce(self, double* column, double diagonal) noexcept nogil
    cdef void append(self, const double* row, double pivot, double diagonal) noexcept nogil
    cdef void remove(self, Py_ssize_t q) noexcept nogil
    cdef bint update(self, double weight, double* x, Py_ssize_t first) noexcept nogil
    cdef void quadratic_forms(self, double* Z, Py_ssize_t n, double* out) noexcept nogil
