# Every length `n` is a multiple of runtime.PAD. Matrices are column-major with leading dimension
# `ld`. `cols` lists the k columns to use; NULL means the first k.

cdef enum:
    BLOCK = 128  # Rows handled at a time where columns are copied; scratch is BLOCK * pad(k).

cdef double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil
cdef void axpy(double a, const double* x, double* y, Py_ssize_t n) noexcept nogil
cdef void add_squares(double a, const double* x, double center, double* y,
                      Py_ssize_t n) noexcept nogil
cdef void multiply(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil
cdef void roots(const double* a, double* out, Py_ssize_t n) noexcept nogil
cdef double add_up(const double* a, Py_ssize_t n) noexcept nogil
cdef double deviations(const double* x, double center, const double* w, double* plain,
                       double* weighted, Py_ssize_t n) noexcept nogil
cdef void cross(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols, Py_ssize_t k,
                const double* v, double* out) noexcept nogil
cdef void cross_and_norms(const double* X, Py_ssize_t n, const Py_ssize_t* cols, Py_ssize_t k,
                          const double* v, const double* w, double centering, double* out,
                          double* norms) noexcept nogil
cdef void cross_many(const double* X, Py_ssize_t n, Py_ssize_t p, const double* V, Py_ssize_t m,
                     double* out, Py_ssize_t stride) noexcept nogil
cdef void subtract(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols,
                   Py_ssize_t k, const double* coef, double* y) noexcept nogil
cdef void subtract4(const double* X, Py_ssize_t ld, Py_ssize_t n, Py_ssize_t k, const double* coef,
                    double* Y, Py_ssize_t ldy) noexcept nogil
cdef void add_gram(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols,
                   Py_ssize_t k, const double* center, const double* root_w, double* scratch,
                   double* G, Py_ssize_t ldg) noexcept nogil
