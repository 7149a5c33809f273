"""Passes over a whole design, against NumPy."""

import numpy as np
import pytest

from robusthd._cext import columns
from robusthd.estimators.products import condensed, gram, laid_out, products, triangle

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("p", [1, 3, 4, 9, 50])
@pytest.mark.parametrize("m", [1, 2, 5])
def test_thin_products(m, p):
    V, X = RNG.standard_normal((m, 21)), RNG.standard_normal((21, p))
    np.testing.assert_allclose(products(V, laid_out(X)), V @ X, atol=1e-13)


@pytest.mark.parametrize(("n", "places"), [(5, []), (21, [4, 0, 2]), (30_000, range(6))])
def test_residuals_of_some_columns(n, places):
    places, X, y = np.array(places, np.intp), RNG.standard_normal((n, 6)), RNG.standard_normal(n)
    slopes = RNG.standard_normal(len(places))
    found = columns.residuals(y, 2, laid_out(X), places, slopes)
    np.testing.assert_allclose(found, y - 2 - X[:, places] @ slopes, atol=1e-13)
    with pytest.raises(IndexError):
        columns.residuals(y, 2, laid_out(X), np.array([6], np.intp), np.ones(1))


def test_a_gram_matrix_from_many_blocks():
    A = RNG.standard_normal((70_001, 30))
    np.testing.assert_allclose(gram(A.__getitem__, *A.shape), A.T @ A, atol=1e-8)


@pytest.mark.parametrize("gap", [1, 1e-7])
def test_the_triangle_keeps_the_smallest_singular_value(gap):
    A = RNG.standard_normal((5000, 5))
    A[:, 3], A[:, 1] = A[:, 0] + gap * A[:, 3], 0
    R = triangle(A.__getitem__, *A.shape)
    expected = np.linalg.svd(A, compute_uv=False)
    np.testing.assert_allclose(np.linalg.svd(R, compute_uv=False), expected, 1e-6, 1e-12)


@pytest.mark.parametrize("intercept", [True, False])
def test_condensed_rows_have_the_weighted_fit_of_all_rows(intercept):
    X, weights = RNG.standard_normal((300, 4)) + 1, RNG.random(300) * (RNG.random(300) > 0.2)
    y = X[:, 0] + RNG.standard_normal(300)

    def fit(X, y, weights):
        A, roots = np.column_stack([np.ones((len(y), int(intercept))), X]), np.sqrt(weights)
        beta, squares = np.linalg.lstsq(A * roots[:, None], y * roots)[:2]
        return np.append(beta, squares / weights.sum())

    Z, z = condensed(laid_out(X), y, weights, intercept)
    np.testing.assert_allclose(fit(Z[: len(z)], z, np.ones(len(z))), fit(X, y, weights))


@pytest.mark.parametrize("levels", [2, 7, 10**9])
def test_medians_of_every_length_with_and_without_ties(levels):
    for n in [*range(1, 70), 255, 256, 1000, 1001]:
        X = RNG.integers(levels, size=(n, 20)).astype(float)
        center, scale, _ = columns.center_scale(X, True, False)
        np.testing.assert_array_equal(center, np.median(X, axis=0))
        np.testing.assert_allclose(scale, 1.4826 * np.median(abs(X - center), axis=0))
