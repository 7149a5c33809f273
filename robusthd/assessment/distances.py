"""Robust distances that exist for any columns: more of them than rows, and dummies too."""

import math
from statistics import NormalDist

import numpy as np

from robusthd._typing import Flags, Floats
from robusthd.preprocessing.scaling import robust_center_scale, scaled

LEVEL = 0.975
_FAR = 1e4  # In scales. Distances level off here, which keeps the scatter well conditioned.


def robust_distances(X: Floats) -> tuple[Floats, float]:
    """Mahalanobis distances under a regularised MCD-like scatter, and their cutoff.

    The scatter of the central rows is shrunk toward the identity, in robust units. Concentration
    steps find those rows, from the half nearest to the medians.
    """
    from scipy.special import chdtri

    center, scale, discrete = robust_center_scale(X)
    Z = np.clip(scaled(X, center, scale), -_FAR, _FAR)[:, scale > 0]
    discrete = discrete[scale > 0]
    n, k = Z.shape
    if k == 0:
        return np.zeros(n), math.inf
    if k > n:  # The identity looks the same in any basis, so that of the rows' span will do.
        values, vectors = np.linalg.eigh(Z @ Z.T)
        Z, discrete = vectors * np.sqrt(np.maximum(values, 0)), np.zeros(n, bool)
    squares = np.einsum("ij,ij->i", Z, Z)
    for _ in range(3):
        squares = _squares(Z, squares <= np.quantile(squares, 0.55), discrete, k)
    for _ in range(2):
        squares = _squares(Z, squares <= _limit(squares, k), discrete, k)
    if (typical := np.median(squares)) > 0:
        squares *= chdtri(k, 0.5) / typical
    return np.sqrt(squares), math.sqrt(_limit(squares, k))


def _squares(Z: Floats, central: Flags, discrete: Flags, k: int) -> Floats:
    """Squared distances from the central rows, each of which is left out of its own."""
    m = np.count_nonzero(central)
    shrinkage = k / (k + m)
    Z = Z - Z[central].mean(axis=0)
    scatter = (1 - shrinkage) / m * (Z[central].T @ Z[central])
    # A dummy may be constant on the central rows; its variance over all rows is 1.
    diagonal = np.diag(scatter) + shrinkage
    np.fill_diagonal(scatter, np.where(discrete, np.maximum(diagonal, 1), diagonal))
    squares = np.einsum("ij,ij->i", Z @ np.linalg.inv(scatter), Z)
    return np.maximum(squares, 0) / np.maximum(1 - central * squares * (1 - shrinkage) / m, 1e-3)


def _limit(squares: Floats, k: int) -> float:
    """The chi-squared quantile, or the data's own where they spread more widely.

    Cube roots of such squares are close to normal (Wilson and Hilferty).
    """
    from scipy.special import chdtri

    roots = np.cbrt(squares)
    middle = np.median(roots)
    spread = np.median(np.abs(roots - middle)) / NormalDist().inv_cdf(0.75)
    nominal = middle**3 * chdtri(k, 1 - LEVEL) / chdtri(k, 0.5)
    return max(nominal, (middle + NormalDist().inv_cdf(LEVEL) * spread) ** 3)
