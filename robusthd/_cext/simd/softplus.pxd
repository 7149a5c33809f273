# Every length `n` is a multiple of runtime.PAD. A margin is the log odds of what was observed.

cdef enum:
    CERTAIN = 36  # Beyond this margin a probability rounds to 1.

cdef void log_add(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil
cdef void exp_difference(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil
cdef void margins(const double* score, const double* rival, const double* sign, double* out,
                  Py_ssize_t n) noexcept nogil
cdef void margin_losses(const double* margin, double* out, Py_ssize_t n) noexcept nogil
cdef void slopes_and_curvatures(const double* margin, const double* sign, double* slope,
                                double* curvature, Py_ssize_t n) noexcept nogil
cdef void working_response(const double* score, const double* slope, const double* curvature,
                           double* out, Py_ssize_t n) noexcept nogil
cdef bint moved(const double* a, const double* b, const double* w, double limit,
                Py_ssize_t n) noexcept nogil
