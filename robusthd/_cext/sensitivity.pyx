"""The arithmetic of EN-PY: principal sensitivity components, and the halves they single out."""

import numpy as np

from robusthd._cext.runtime import padded

from libc.math cimport fabs, rint, sqrt
from libc.string cimport memcmp, memcpy

from robusthd._cext.runtime cimport Workspace, pad
from robusthd._cext.simd.linalg cimport BLOCK, add_gram, add_squares, cross, dot, subtract
from robusthd._cext.simd.order cimport mark_least

cdef double DEPENDENT = 1e-26  # Of a column's sum of squares.


cdef int orthonormalize(double* A, Py_ssize_t ld, Py_ssize_t k, double* along,
                        Workspace space) except -1 nogil:
    """Gram-Schmidt, twice where once may not do. A column that adds no rank becomes zeros."""
    cdef Py_ssize_t j, i, turn
    cdef double* x
    cdef double first, before, left
    for j in range(k):
        x = A + j * ld
        first = left = dot(x, x, ld)
        for turn in range(2):
            cross(A, ld, ld, NULL, j, x, along)
            subtract(A, ld, ld, NULL, j, along, x)
            before, left = left, dot(x, x, ld)
            if left > 1e-3 * before:
                break
        left = 1 / sqrt(left) if left > DEPENDENT * first else 0
        for i in range(ld):
            x[i] *= left
        space.tick(4.0 * ld * j)
    return 0


def changes(const double[:, :] Z, const double[::1] ridge, const double[::1] resid, bint intercept):
    """Q and S with Q S Q' = C C', up to a factor. Q is orthonormal, but for columns of zeros.

    Column i of C is H[:, i] r[i] / (1 - H[i, i]), for the hat matrix H of this ridge regression.
    """
    cdef Py_ssize_t m = Z.shape[0], k = Z.shape[1] + intercept, i, j
    if ridge.shape[0] != Z.shape[1] or resid.shape[0] != m or k == 0:
        raise ValueError("The arrays do not match.")
    cdef Py_ssize_t ld = pad(m), tall = ld + pad(k)
    basis, square = padded(m, k), padded(pad(k), pad(k))
    cdef double[::1, :] Q = basis, S = square
    cdef Workspace space = Workspace()
    cdef double* root = space.doubles(tall * k)
    cdef double* pull = space.doubles(m)
    cdef double* along = space.doubles(k)
    cdef double* C = space.doubles(ld * k)
    cdef double* scratch = space.doubles(BLOCK * pad(k))
    cdef double largest = 0
    with nogil:
        # H = root root', for the first m rows of a basis of Z with the ridge below it.
        for j in range(k):
            for i in range(m):
                root[j * tall + i] = 1 if j < intercept else Z[i, j - intercept]
            root[j * tall + ld + j] = 0 if j < intercept else sqrt(ridge[j - intercept])
        orthonormalize(root, tall, k, along, space)
        for j in range(k):
            add_squares(1, root + j * tall, 0, pull, ld)
            memcpy(&Q[0, j], root + j * tall, ld * sizeof(double))
        for i in range(m):
            pull[i] = resid[i] / max(1 - pull[i], 1e-8)
            largest = max(largest, fabs(pull[i]))
        for i in range(m if largest else 0):
            pull[i] /= largest
        orthonormalize(&Q[0, 0], ld, k, along, space)
        for j in range(k):
            cross(root, tall, ld, NULL, k, &Q[0, j], along)
            subtract(root, tall, ld, NULL, k, along, C + j * ld)
            space.tick(3.0 * ld * k)
        add_gram(C, ld, ld, NULL, k, NULL, pull, scratch, &S[0, 0], S.shape[0])
    return basis[:m], square[:k, :k]


def halves(const double[:, :] components, const Py_ssize_t[::1] rows, Py_ssize_t n):
    """Weights for n rows, of each distinct half of `rows`: for every component, those with its
    smallest, its largest and its most central values. Ties go to the earlier row."""
    cdef Py_ssize_t m = rows.shape[0], size = min(max(m // 2, 3), m), count = 0, c, kind, i
    if components.shape[0] != m or m == 0:
        raise ValueError("There must be one value per row.")
    result = np.zeros((3 * components.shape[1], n))
    cdef double[:, ::1] out = result
    cdef Workspace space = Workspace()
    cdef double* values = space.doubles(m)
    cdef double* keys = space.doubles(m)
    cdef double* scratch = space.doubles(2 * pad(m))
    cdef double largest, sign
    for c in range(components.shape[1]):
        # Fixing the sign, and rounding, keeps ties (as among dummies) independent of the units.
        largest = sign = 0
        for i in range(m):
            largest = max(largest, fabs(components[i, c]))
        for i in range(m):
            values[i] = rint(components[i, c] / largest * 1e7) if largest else 0
            sign = values[i] / 1e7 if sign == 0 and fabs(values[i]) == 1e7 else sign
        for kind in range(3):
            for i in range(m):
                keys[i] = fabs(values[i]) if kind == 2 else (1 - 2 * kind) * sign * values[i]
            mark_least(keys, m, size, &rows[0], <double>n / size, &out[count, 0], scratch)
            for i in range(count):
                if memcmp(&out[i, 0], &out[count, 0], n * sizeof(double)) == 0:
                    break
            else:
                count += 1
    return result[:count]
