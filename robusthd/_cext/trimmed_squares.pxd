from robusthd._cext.csteps cimport TrimmedProblem
from robusthd._cext.enet cimport ElasticNet


cdef class TrimmedSquares(TrimmedProblem):
    cdef readonly ElasticNet solver
