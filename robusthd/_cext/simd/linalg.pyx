"""Dense products on padded columns.

At the sizes met here (tens of rows, columns picked by index) a BLAS call costs more than the
arithmetic, and would need the columns copied first. Passes over all of a wide matrix take their
four columns from its four quarters: memory delivers long runs faster than short ones.
"""

from libc.math cimport sqrt
from libc.string cimport memset

from robusthd._cext.simd.vector cimport LANES, PAIR, load, splat, store, total, total4, vec

# A column whose centred sum of squares is below this share of the uncentred one is constant.
cdef double CONSTANT = 1e-13


cdef inline const double* column(const double* X, Py_ssize_t ld, const Py_ssize_t* cols,
                                 Py_ssize_t a) noexcept nogil:
    return X + ld * (cols[a] if cols else a)


cdef double dot(const double* a, const double* b, Py_ssize_t n) noexcept nogil:
    cdef vec s[4]
    cdef Py_ssize_t i = 0, r
    for r in range(4):
        s[r] = splat(0)
    while i + 4 * LANES <= n:
        for r in range(4):
            s[r] += load(a + i + r * LANES) * load(b + i + r * LANES)
        i += 4 * LANES
    while i < n:
        s[0] += load(a + i) * load(b + i)
        i += LANES
    return total((s[0] + s[1]) + (s[2] + s[3]))


cdef void axpy(double a, const double* x, double* y, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i from 0 <= i < n by LANES:
        store(y + i, load(y + i) + a * load(x + i))


cdef void add_squares(double a, const double* x, double center, double* y,
                      Py_ssize_t n) noexcept nogil:
    """y += a (x - center)^2."""
    cdef Py_ssize_t i
    cdef vec d
    for i from 0 <= i < n by LANES:
        d = load(x + i) - center
        store(y + i, load(y + i) + a * d * d)


cdef void multiply(const double* a, const double* b, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i from 0 <= i < n by LANES:
        store(out + i, load(a + i) * load(b + i))


cdef void roots(const double* a, double* out, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n):
        out[i] = sqrt(a[i])


cdef double add_up(const double* a, Py_ssize_t n) noexcept nogil:
    cdef vec s[2]
    cdef Py_ssize_t i, r
    s[0] = s[1] = splat(0)
    for i from 0 <= i < n by PAIR * LANES:
        for r in range(<int>PAIR):
            s[r] += load(a + i + r * LANES)
    return total(s[0] + s[1])


cdef double deviations(const double* x, double center, const double* w, double* plain,
                       double* weighted, Py_ssize_t n) noexcept nogil:
    """The weighted sum of squares. Unless NULL, plain = x - center and weighted = w * that."""
    cdef vec s[2]
    cdef vec d, e
    cdef Py_ssize_t i, r
    s[0] = s[1] = splat(0)
    for i from 0 <= i < n by PAIR * LANES:
        for r in range(<int>PAIR):
            d = load(x + i + r * LANES) - center
            e = d * load(w + i + r * LANES)
            if plain:
                store(plain + i + r * LANES, d)
            if weighted:
                store(weighted + i + r * LANES, e)
            s[r] += d * e
    return total(s[0] + s[1])


cdef void cross(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols, Py_ssize_t k,
                const double* v, double* out) noexcept nogil:
    """out = X[:, cols]' v. Writes up to the next multiple of 4, with zeros."""
    cdef vec s[2][4]
    cdef vec u
    cdef const double* x[4]
    cdef Py_ssize_t a, c, i, r
    for a from 0 <= a < k by 4:
        for c in range(4):
            x[c] = column(X, ld, cols, min(a + c, k - 1))
            s[0][c] = s[1][c] = splat(0)
        for i from 0 <= i < n by PAIR * LANES:
            for r in range(<int>PAIR):
                u = load(v + i + r * LANES)
                for c in range(4):
                    s[r][c] += load(x[c] + i + r * LANES) * u
        for c in range(4 * (PAIR - 1)):
            s[0][c] += s[1][c]
        total4(s[0], out + a)
    for a in range(k, (k + 3) & -4):
        out[a] = 0


cdef void cross_and_norms(const double* X, Py_ssize_t n, const Py_ssize_t* cols, Py_ssize_t k,
                          const double* v, const double* w, double centering, double* out,
                          double* norms) noexcept nogil:
    """`cross`, and in the same pass each column's weighted norm (0 if it is constant).

    `centering` is 1 / sum(w) for norms about the weighted mean, and 0 for plain ones.
    """
    cdef vec s[4]
    cdef vec first[4]
    cdef vec second[4]
    cdef vec xi, wx
    cdef double products[4]
    cdef double sums[4]
    cdef double squares[4]
    cdef double left
    cdef const double* x[4]
    cdef Py_ssize_t a, c, i, quarter = (k + 3) // 4
    for a in range(quarter):
        for c in range(4):
            x[c] = column(X, n, cols, min(a + c * quarter, k - 1))
            s[c] = splat(0)
            first[c] = splat(0)
            second[c] = splat(0)
        for i from 0 <= i < n by LANES:
            for c in range(4):
                xi = load(x[c] + i)
                wx = xi * load(w + i)
                s[c] += xi * load(v + i)
                first[c] += xi * load(w + i)
                second[c] += xi * wx
        total4(s, products)
        total4(first, sums)
        total4(second, squares)
        for c in range(4):
            left = squares[c] - sums[c] * centering * sums[c]
            norms[a + c * quarter] = left if left > CONSTANT * squares[c] else 0
            out[a + c * quarter] = products[c]
    roots(norms, norms, k)


cdef inline void cross_tile(const double* u, const double* v, const double** x, Py_ssize_t n,
                            double* out) noexcept nogil:
    """The products of four columns with u, and then with v."""
    cdef vec s[8]
    cdef Py_ssize_t c, i
    for c in range(8):
        s[c] = splat(0)
    for i from 0 <= i < n by LANES:
        for c in range(4):
            s[c] += load(u + i) * load(x[c] + i)
            s[4 + c] += load(v + i) * load(x[c] + i)
    total4(s, out)
    total4(s + 4, out + 4)


cdef void cross_many(const double* X, Py_ssize_t n, Py_ssize_t p, const double* V, Py_ssize_t m,
                     double* out, Py_ssize_t stride) noexcept nogil:
    """out[b * stride + j] = X[:, j]' V[:, b], in one pass over X."""
    cdef const double* x[4]
    cdef Py_ssize_t j[4]
    cdef double sums[8]
    cdef Py_ssize_t a, b, c, other, quarter = (p + 3) // 4
    for a in range(quarter):
        for c in range(4):
            j[c] = min(a + c * quarter, p - 1)
            x[c] = X + n * j[c]
        for b from 0 <= b < m by 2:
            other = min(b + 1, m - 1)
            cross_tile(V + b * n, V + other * n, x, n, sums)
            for c in range(4):
                out[b * stride + j[c]], out[other * stride + j[c]] = sums[c], sums[4 + c]


cdef void subtract(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols,
                   Py_ssize_t k, const double* coef, double* y) noexcept nogil:
    """y -= X[:, cols] coef."""
    cdef const double* x[4]
    cdef double b[4]
    cdef Py_ssize_t a, c, i
    for a from 0 <= a < k by 4:
        for c in range(4):
            x[c] = column(X, ld, cols, min(a + c, k - 1))
            b[c] = coef[a + c] if a + c < k else 0
        for i from 0 <= i < n by LANES:
            store(y + i, load(y + i) - (b[0] * load(x[0] + i) + b[1] * load(x[1] + i)
                                        + b[2] * load(x[2] + i) + b[3] * load(x[3] + i)))


cdef inline void subtract_tile(const double* X, Py_ssize_t ld, Py_ssize_t k, const double* coef,
                               double* Y, Py_ssize_t ldy, int height) noexcept nogil:
    cdef vec s[2][4]
    cdef Py_ssize_t a, c, r
    for r in range(height):
        for c in range(4):
            s[r][c] = load(Y + c * ldy + r * LANES)
    for a in range(k):
        for r in range(height):
            for c in range(4):
                s[r][c] -= coef[4 * a + c] * load(X + a * ld + r * LANES)
    for r in range(height):
        for c in range(4):
            store(Y + c * ldy + r * LANES, s[r][c])


cdef void subtract4(const double* X, Py_ssize_t ld, Py_ssize_t n, Py_ssize_t k, const double* coef,
                    double* Y, Py_ssize_t ldy) noexcept nogil:
    """Y[:, :4] -= X[:, :k] coef, where coef is k x 4 and row-major."""
    cdef Py_ssize_t i = 0
    while i + 2 * LANES <= n:
        subtract_tile(X + i, ld, k, coef, Y + i, ldy, 2)
        i += 2 * LANES
    if i < n:
        subtract_tile(X + i, ld, k, coef, Y + i, ldy, 1)


cdef void add_gram(const double* X, Py_ssize_t ld, Py_ssize_t n, const Py_ssize_t* cols,
                   Py_ssize_t k, const double* center, const double* root_w, double* scratch,
                   double* G, Py_ssize_t ldg) noexcept nogil:
    """Add Z'Z to the lower triangle of G, for Z = root_w * (X[:, cols] - center).

    `center` may be NULL. G needs pad(k) rows and columns.
    """
    cdef double sums[8]
    cdef const double* four[4]
    cdef const double* x
    cdef double shift
    cdef Py_ssize_t first, m, a, b, c, r, i, k4 = (k + 3) & -4
    for first from 0 <= first < n by BLOCK:
        m = min(<Py_ssize_t>BLOCK, n - first)
        for a in range(k):
            x = column(X, ld, cols, a) + first
            shift = center[a] if center else 0
            for i from 0 <= i < m by LANES:
                store(scratch + a * m + i, (load(x + i) - shift) * load(root_w + first + i))
        memset(scratch + k * m, 0, (k4 - k) * m * sizeof(double))
        for a from 0 <= a < k by 4:
            for c in range(4):
                four[c] = scratch + (a + c) * m
            for b from 0 <= b < min(a + 4, k) by 2:
                cross_tile(scratch + b * m, scratch + (b + 1) * m, four, m, sums)
                for r in range(2):
                    for c in range(4):
                        G[(b + r) * ldg + a + c] += sums[4 * r + c]
