"""Robust distances that exist for any columns: more of them than rows, and dummies too."""

import math
from statistics import NormalDist

import numpy as np

from robusthd._typing import Flags, Floats
from robusthd.preprocessing.huber import chi2_quantile
from robusthd.preprocessing.scaling import robust_center_scale, scaled

LEVEL = 0.975
_FAR = 1e4  # In scales. Distances level off here, which keeps the scatter well conditioned.


def robust_distances(X: Floats) -> tuple[Floats, float]:
    """Mahalanobis distances under a regularised MCD-like scatter, and their cutoff.

    The scatter of the central rows is shrunk toward the identity, in robust units. Concentration
    steps find those rows, from the half nearest to the medians.
    """
    center, scale, discrete = robust_center_scale(X)
    low, high = X.min(axis=0), X.max(axis=0)
    # A dummy is scaled as if its two values were equally common: a level is no leverage point.
    dummy = ((low == X) | (high == X)).all(axis=0) & (scale > 0)
    scale = np.where(dummy, high / 2 - low / 2, scale)
    Z = scaled(X, center, scale, _FAR)[:, scale > 0]
    discrete = (discrete | dummy)[scale > 0]
    n, k = Z.shape
    if k == 0:
        return np.zeros(n), math.inf
    # With ties the median distance can be near 0, and says nothing about the spread.
    least = chi2_quantile(k, LEVEL) * discrete.any()
    if k > n:  # The identity looks the same in any basis, so that of the rows' span will do.
        values, vectors = np.linalg.eigh(Z @ Z.T)
        Z, discrete = vectors * np.sqrt(np.maximum(values, 0)), np.zeros(n, bool)
    squares = np.einsum("ij,ij->i", Z, Z)
    for _ in range(3):
        squares = _squares(Z, squares <= np.quantile(squares, 0.55), discrete, k, 1)
    for _ in range(2):
        central = squares <= max(_limit(squares, k), least)
        squares = _squares(Z, central, discrete, k, _typical_variance(Z[central], k))
    if (typical := np.median(squares)) > 0:
        squares *= min(chi2_quantile(k, 0.5) / typical, 1.25 if least else math.inf)
    return np.sqrt(squares), math.sqrt(max(_limit(squares, k), chi2_quantile(k, LEVEL)))


def _typical_variance(Z: Floats, k: int) -> float:
    """Along a typical direction; common factors leave less than 1 of it.

    A lower floor, or using this in the search for the central rows, lets tight clusters hide.
    """
    Z, rank = Z - Z.mean(axis=0), max(min(k, len(Z) - 1), 1)
    variances = np.linalg.eigvalsh(Z.T @ Z / len(Z))[-rank:]
    return float(np.clip(np.median(variances) * rank / k, 0.6, 1))


def _squares(Z: Floats, central: Flags, discrete: Flags, k: int, target: float) -> Floats:
    """Squared distances from the central rows, each of which is left out of its own."""
    m = np.count_nonzero(central)
    shrinkage = k / (k + m)
    Z = Z - Z[central].mean(axis=0)
    scatter = (1 - shrinkage) / m * (Z[central].T @ Z[central])
    # A discrete column may be constant on the central rows; its unit is its spread over all rows.
    diagonal = np.diag(scatter) + shrinkage * target
    np.fill_diagonal(scatter, np.where(discrete, np.maximum(diagonal, 1), diagonal))
    squares = np.einsum("ij,ij->i", Z @ np.linalg.inv(scatter), Z)
    return np.maximum(squares, 0) / np.maximum(1 - central * squares * (1 - shrinkage) / m, 1e-3)


def _limit(squares: Floats, k: int) -> float:
    """The chi-squared quantile, or the data's own where they spread more widely.

    Cube roots of such squares are close to normal (Wilson and Hilferty).
    """
    roots = np.cbrt(squares)
    middle = np.median(roots)
    spread = np.median(np.abs(roots - middle)) / NormalDist().inv_cdf(0.75)
    nominal = middle**3 * chi2_quantile(k, LEVEL) / chi2_quantile(k, 0.5)
    return max(nominal, (middle + NormalDist().inv_cdf(LEVEL) * spread) ** 3)
