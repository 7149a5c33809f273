/* The vector type of the instruction set being compiled for. The loops are in Cython. */
#ifndef ROBUSTHD_VECTOR_H
#define ROBUSTHD_VECTOR_H

#if defined(__GNUC__)
#  if defined(__AVX512F__)
#    define LANES 8
#  elif defined(__AVX2__)
#    define LANES 4
#  else
#    define LANES 2
#  endif
typedef double vec __attribute__((vector_size(8 * LANES), aligned(8), may_alias));
#  define splat(x) ((double)(x) - (vec){0})
#else
#  define LANES 1
typedef double vec;
#  define splat(x) ((double)(x))
#endif

/* Vectors that a loop over padded columns can take at once, to have sums that do not wait. */
#define PAIR (LANES < 8 ? 2 : 1)

#define load(p) (*(const vec *)(p))
#define store(p, v) (*(vec *)(p) = (v))

/* total(a) adds up the lanes; total4 does so for four vectors at once. */
#if LANES >= 4
#  include <immintrin.h>
#  if LANES == 8
#    define fold(a) (_mm512_castpd512_pd256(a) + _mm512_extractf64x4_pd(a, 1))
#  else
#    define fold(a) (a)
#  endif
static inline double total(vec a) { __m256d s = fold(a); return (s[0] + s[2]) + (s[1] + s[3]); }
static inline void total4(const vec *a, double *out) {
    __m256d s = _mm256_hadd_pd(fold(a[0]), fold(a[1])), t = _mm256_hadd_pd(fold(a[2]), fold(a[3]));
    _mm256_storeu_pd(out, _mm256_permute2f128_pd(s, t, 0x21) + _mm256_blend_pd(s, t, 0xc));
}
#else
#  if LANES == 2
static inline double total(vec a) { return a[0] + a[1]; }
#  else
static inline double total(vec a) { return a; }
#  endif
static inline void total4(const vec *a, double *out) {
    for (int i = 0; i < 4; i++) out[i] = total(a[i]);
}
#endif

/* In each lane, the lesser of x and limit; NaN stays. */
static inline vec at_most(vec x, double limit) {
#if LANES == 8
    return _mm512_min_pd(splat(limit), x);
#elif LANES == 4
    return _mm256_min_pd(splat(limit), x);
#elif LANES == 2
    return (vec){limit < x[0] ? limit : x[0], limit < x[1] ? limit : x[1]};
#else
    return limit < x ? limit : x;
#endif
}

/* Pack the lanes below the pivot, and those above it; returns how many are below. */
static inline int split_lanes(const double *x, double pivot, double *below, double *above,
                              int *n_above) {
#if LANES == 8
    __m512d v = load(x);
    __mmask8 low = _mm512_cmp_pd_mask(v, splat(pivot), _CMP_LT_OQ);
    __mmask8 high = _mm512_cmp_pd_mask(v, splat(pivot), _CMP_GT_OQ);
    store(below, _mm512_maskz_compress_pd(low, v));
    store(above, _mm512_maskz_compress_pd(high, v));
    *n_above = __builtin_popcount(high);
    return __builtin_popcount(low);
#elif LANES == 4
    /* For each mask, the halves of its lanes as bytes, the first lane's lowest. */
    static const long long order[16] = {
        0, 0x0100, 0x0302, 0x03020100, 0x0504, 0x05040100, 0x05040302, 0x050403020100, 0x0706,
        0x07060100, 0x07060302, 0x070603020100, 0x07060504, 0x070605040100, 0x070605040302,
        0x0706050403020100};
#  define packed(mask) \
    (vec)_mm256_permutevar8x32_ps((__m256)v, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(order[mask])))
    __m256d v = load(x);
    int low = _mm256_movemask_pd(_mm256_cmp_pd(v, splat(pivot), _CMP_LT_OQ));
    int high = _mm256_movemask_pd(_mm256_cmp_pd(v, splat(pivot), _CMP_GT_OQ));
    store(below, packed(low));
    store(above, packed(high));
    *n_above = __builtin_popcount(high);
    return __builtin_popcount(low);
#else
    int low = 0, high = 0;
    for (int i = 0; i < LANES; i++) {
        double v = x[i];
        below[low] = above[high] = v;
        low += v < pivot;
        high += v > pivot;
    }
    *n_above = high;
    return low;
#endif
}

#endif
