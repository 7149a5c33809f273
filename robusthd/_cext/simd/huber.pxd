# `n` is the true length. Vectors other than the input of `gather` and `standardize` are
# zero-padded to pad(n).

cdef enum Winsorization:
    UNIVARIATE
    ADJUSTED
    BIVARIATE

cdef struct Huber:
    Winsorization kind
    double clip       # Where single coordinates are clipped.
    double quantile   # The squared distance to which pairs are shrunk.
    double tolerance  # A correlation this near to +-1 counts as perfect.

cdef void gather(const double* x, Py_ssize_t stride, Py_ssize_t n, double* out) noexcept nogil
cdef void standardize(const double* x, Py_ssize_t stride, Py_ssize_t n, double center, double scale,
                      double* out) noexcept nogil
cdef void median_and_mad(const double* x, Py_ssize_t n, double* scratch, double* center,
                         double* scale) noexcept nogil
cdef void mean_and_sd(const double* x, Py_ssize_t n, double* scratch, double* center,
                      double* scale) noexcept nogil
cdef void shrink(const double* u, const double* v, Py_ssize_t n, double r, double quantile,
                 double* a, double* b) noexcept nogil
cdef double correlation(const double* u, const double* v, Py_ssize_t n, const Huber* options,
                        double* a, double* b) noexcept nogil
