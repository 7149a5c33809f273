"""Winsorized correlations of arrays, and the weights and scores built on them."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from robusthd import _validate
from robusthd._cext.columns import Against
from robusthd._typing import Floats
from robusthd.preprocessing.scaling import Scaler, robust_center_scale, scaled

KINDS = ("univariate", "adjusted", "bivariate")
TOLERANCE = math.sqrt(np.finfo(float).eps)


def chi2_quantile(df: int, prob: float) -> float:
    from scipy.special import gammaincinv

    return 2 * float(gammaincinv(df / 2, prob))


def shrinkage(Z: Floats, limit: float) -> Floats:
    """The factors that pull the rows of ``Z`` in to the squared length ``limit``."""
    radius = math.sqrt(limit)
    return radius / np.maximum(np.hypot.reduce(np.abs(Z), axis=1, initial=0.0), radius)


@dataclass(frozen=True)
class Winsorizer:
    """The constants of winsorization."""

    const: float = 2.0
    prob: float = 0.95
    tol: float = TOLERANCE
    kind: str = "bivariate"

    @classmethod
    def from_arguments(
        cls, const: Any, prob: Any, tol: Any = TOLERANCE, kind: Any = "bivariate"
    ) -> "Winsorizer":
        return cls(
            _validate.number(const, "const", 0, strict=True),
            _validate.number(prob, "prob", 0, 1, strict=True),
            max(_validate.number(tol, "tol", 0, 1), 1e-15),
            _validate.choice(kind, "type", KINDS),
        )

    def against(self, y: Floats, center: Any, scale: Any) -> Against:
        quantile = -2 * math.log1p(-self.prob)  # Chi-squared with two degrees of freedom.
        return Against(y, center, scale, KINDS.index(self.kind), self.const, quantile, self.tol)

    def column(self, X: Floats, center: Floats, scale: Floats, j: int) -> Floats:
        """The correlations of column ``j`` with the columns after it."""
        rest = slice(j + 1, None)
        kernel = self.against(X[:, j], center[j], scale[j])
        return kernel.correlations(X[:, rest], center[rest], scale[rest])

    def weights(self, Z: Floats, scaler: Scaler) -> Floats:
        """The factors that pull the rows of standardised data in to their tolerance ellipsoid."""
        Z = np.asfortranarray(Z[:, Z.any(axis=0)])
        m = Z.shape[1]
        if m <= 1:
            return shrinkage(Z, self.const**2)
        M, zeros, ones = np.eye(m), np.zeros(m), np.ones(m)
        for j in range(m - 1):
            M[j + 1 :, j] = self.column(Z, zeros, ones, j)
        values, vectors = repaired(M, Z, scaler)
        # Collinear columns leave directions without spread. They add no degree of freedom, and
        # a row that strays along one of them is very far out.
        floor = self.tol * values.max()
        limit = chi2_quantile(max(int((values > floor).sum()), 1), self.prob)
        return shrinkage(Z @ (vectors / np.sqrt(np.maximum(values, floor))), limit)


def repaired(M: Floats, Z: Floats, scaler: Scaler) -> tuple[Floats, Floats]:
    """Eigenvalues and eigenvectors of pairwise correlations of ``Z``, given as a lower triangle.

    If they are indefinite, the eigenvalues become the squared scales of Z along the eigenvectors.
    """
    values, vectors = np.linalg.eigh(M)
    if values[0] < -1e-12:
        values = np.minimum(scaler((vectors.T @ Z.T).T)[1], 1e100) ** 2
    return values, vectors


def lambda_zero(
    X: Floats,
    y: Floats,
    normalize: bool,
    intercept: bool,
    winsorizer: Winsorizer = Winsorizer(),
    known: Any = None,
) -> float:
    """`lambda0` for finite arrays; 0 if nothing varies. ``known``: X's centres and scales."""
    center, scale = robust_center_scale(X)[:2] if known is None else known
    kernel = winsorizer.against(y, *robust_center_scale(y)[:2])
    return 2 / len(y) * kernel.largest_product(X, center, scale, normalize, intercept)


def screening_scores(X: Floats, y: Floats, n_classes: int = 0, known: Any = None) -> Floats:
    """How strongly each column is related to y, from 0 (a constant column) to 1.

    This is the absolute winsorized correlation. For class codes it is the correlation ratio of
    the clipped column: the root of the share of its variance that lies between the classes.
    ``known`` is as in `lambda_zero`.
    """
    center, scale = robust_center_scale(X)[:2] if known is None else known
    winsorizer = Winsorizer()
    if not n_classes:
        kernel = winsorizer.against(y, *robust_center_scale(y)[:2])
        return np.abs(kernel.correlations(X, center, scale))
    Z = scaled(X, center, scale)
    np.clip(Z, -winsorizer.const, winsorizer.const, out=Z)
    Z -= Z.mean(axis=0)
    member = (np.arange(n_classes)[:, None] == y).astype(float)
    between = (1 / np.maximum(member.sum(axis=1), 1)) @ (member @ Z) ** 2
    return np.sqrt(between / np.where(scale > 0, np.einsum("ij,ij->j", Z, Z), np.inf))
