from robusthd._cext.active_set cimport ActiveSet


cdef class ElasticNet(ActiveSet):
    # The dual method's state; allocated only if there are more columns than rows.
    cdef double* kernel
    cdef double* in_kernel
    cdef Py_ssize_t kernel_changes
    cdef double* anchor
    cdef double* beta
    cdef double* change
    cdef double* softness
    cdef double* root_w
    cdef double* dual
    cdef double* step
    cdef double* packed

    cdef int solve(self, double l1, double l2, Py_ssize_t scans) except -1 nogil
