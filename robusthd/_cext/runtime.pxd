cdef enum:
    PAD = 8  # Vectors and columns are zero-padded to a multiple of this, so loops have no tails.


cdef inline Py_ssize_t pad(Py_ssize_t n) noexcept nogil:
    return (n + PAD - 1) & -PAD


cdef void* resized(void* block, size_t size) except NULL nogil


cdef class Workspace:
    cdef void** _blocks
    cdef Py_ssize_t _count
    cdef double _work
    cdef void* allocate(self, Py_ssize_t n, size_t itemsize) except NULL
    cdef double* doubles(self, Py_ssize_t n) except NULL
    cdef Py_ssize_t* indices(self, Py_ssize_t n) except NULL
    cdef unsigned char* flags(self, Py_ssize_t n) except NULL
    cdef int tick(self, double work) except -1 nogil
