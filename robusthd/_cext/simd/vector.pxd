# Cython sees `vec` as a number, so + - * / work on it lane by lane, also against a double.
# Start accumulators with splat(0), and never return a vec from a Cython function.

cdef extern from "vector.h" nogil:
    ctypedef double vec
    enum: LANES
    enum: PAIR
    vec splat(double x)
    vec load(const double* p)
    void store(double* p, vec v)
    vec at_most(vec x, double limit)
    double total(vec a)
    void total4(const vec* a, double* out)
    int split_lanes(const double* x, double pivot, double* below, double* above, int* n_above)
