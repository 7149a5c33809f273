"""The robust losses and the M-scale, for vectors held in Python."""

import numpy as np

from robusthd._cext.runtime import padded

from robusthd._cext.simd cimport rho

KINDS = {"bisquare": rho.BISQUARE, "mopt": rho.MOPT, "huber": rho.HUBER}


cdef double[::1] laid_out(r):
    copy = padded(max(len(r), 1), 1)[:, 0]
    copy[:len(r)] = r
    return copy


def rho_tilde_sum(str kind, r, double s, double c):
    cdef double[::1] x = laid_out(r)
    return rho.rho_tilde_sum(KINDS[kind], &x[0], len(r), s, c)


def weights(str kind, r, double s, double c):
    cdef double[::1] x = laid_out(r), w = laid_out(r)
    rho.rho_weights(KINDS[kind], &x[0], len(r), s, c, &w[0])
    return np.asarray(w)[:len(r)]


def curvatures(str kind, r, double s, double c):
    cdef double[::1] x = laid_out(r), out = laid_out(r)
    rho.rho_curvatures(KINDS[kind], &x[0], len(r), s, c, &out[0])
    return np.asarray(out)[:len(r)]


def m_scale(str kind, r, double c, double target, double start=0, double tolerance=1e-13,
            double zero=0):
    """The s at which rho(r / s) adds up to `target`."""
    cdef double[::1] x = laid_out(r)
    return rho.m_scale(KINDS[kind], &x[0], len(r), c, target, start, tolerance, zero)
