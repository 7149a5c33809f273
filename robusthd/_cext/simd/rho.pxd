# Robust losses of the residuals r at the scale s > 0, with the tuning constant c.
# `n` is the true length; r is zero-padded to pad(n). rho has maximum 1, rho-tilde is the multiple
# of it that behaves like t^2 / 2 near 0, and the weight W(t) = rho-tilde'(t) / t has W(0) = 1.

cdef enum Rho:
    BISQUARE
    MOPT
    HUBER  # Unbounded, so it has no rho and no M-scale.


cdef inline double bisquare_room(double t) noexcept nogil:
    """max(1 - t^2, 0) for t = r / (c s): rho is 1 - room^3, and W is room^2."""
    return 1 - min(t * t, 1.0)


cdef double rho_sum(Rho kind, const double* r, Py_ssize_t n, double s, double c) noexcept nogil
cdef double rho_tilde_sum(Rho kind, const double* r, Py_ssize_t n, double s, double c) noexcept nogil
# Writes W(r / s) to w, with zeros in the padding, and returns the sum of W(r / s) (r / s)^2.
cdef double rho_weights(Rho kind, const double* r, Py_ssize_t n, double s, double c,
                        double* w) noexcept nogil
# Writes rho-tilde''(r / s), which is 1 at 0, to out, with zeros in the padding.
cdef void rho_curvatures(Rho kind, const double* r, Py_ssize_t n, double s, double c,
                         double* out) noexcept nogil
# The s with rho_sum = target, to the relative `tolerance`; `start` is a guess, or 0 for none.
# It is 0 if at most `target` residuals exceed `zero` in size.
cdef double m_scale(Rho kind, const double* r, Py_ssize_t n, double c, double target, double start,
                    double tolerance, double zero) noexcept nogil
