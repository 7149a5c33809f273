# In memory its k slopes follow it, then their k columns, then its n weights.
cdef struct Point:
    double b0, scale, loss, penalty, objective, boost
    Py_ssize_t k, n
    bint converged


cdef inline double* slopes_of(const Point* point) noexcept nogil:
    return <double*>(point + 1)


cdef inline Py_ssize_t* columns_of(const Point* point) noexcept nogil:
    return <Py_ssize_t*>(slopes_of(point) + point.k)


cdef inline float* weights_of(const Point* point) noexcept nogil:
    return <float*>(columns_of(point) + point.k)


cdef inline size_t point_size(Py_ssize_t k, Py_ssize_t n) noexcept nogil:
    return sizeof(Point) + k * (sizeof(double) + sizeof(Py_ssize_t)) + n * sizeof(float)


cdef class Solution:
    cdef bytes _data
    cdef const Point* point(self) except NULL


cdef Solution copy_of(const Point* point)
