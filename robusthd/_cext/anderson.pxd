from robusthd._cext.runtime cimport Workspace
from robusthd._cext.simd.ldl cimport Factor


cdef class Anderson(Workspace):
    cdef Py_ssize_t size, count
    cdef double* images
    cdef double* steps
    cdef double* products
    cdef double* shares
    cdef Factor factor

    cdef void clear(self) noexcept nogil
    cdef bint extrapolate(self, const double* before, const double* after, double* out) except -1 nogil
