"""Regressions on the leading columns of one matrix: their common units, and their results."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from robusthd._cext.runtime import padded
from robusthd._data import Data
from robusthd._parallel import SERIAL, Context
from robusthd._path import Path, Points
from robusthd._typing import Array, Flags, Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.lars.span import is_well_conditioned, row_factors
from robusthd.scale import consistency_const

S_CONSTANT = 1.54764  # Of the bisquare scale with breakdown point 1/2.


@dataclass(frozen=True, eq=False)
class Submodels:
    """m fits to n rows."""

    coefficients: Floats  # (m, columns + intercept): the intercept first, zeros beyond each model.
    scale: Floats
    weights: Array  # (m, n).
    converged: Flags
    s_residuals: Floats | None = None  # Of the last model's S-estimate, in its scales.

    def as_path(
        self, data: Data, columns: Indices, points: Points, which: Indices, **extras: Any
    ) -> Path:
        """The fits ``which``, where the slopes belong to these columns of ``data``."""
        coefficients, weights = self.coefficients[which], self.weights[which]
        slopes = coefficients[:, data.intercept :][:, np.argsort(columns)]
        return Path(
            points,
            coefficients[:, : data.intercept].sum(axis=1),
            data.widen(slopes, np.sort(columns)),
            self.scale[which],
            np.full(len(which), np.nan),
            weights=weights,
            fit_weights=weights,
            converged=self.converged[which],
            extras=extras,
        )


@dataclass(frozen=True, eq=False)
class Problem:
    """A regression in robust units, with the intercept as its first column, padded for kernels.

    Nearly collinear columns are replaced by combinations that are not. Each combines only those
    before it, so the leading columns still span the same models.
    """

    Z: Floats
    y: Floats
    n: int
    zero: float  # The rounding error of a residual.
    to_units: Floats  # Maps coefficients of Z to those of the data, up to `origin`.
    origin: float
    unit: float
    intercept: bool
    breakdown: float = 0.5  # Of the S-scale,
    c: float = S_CONSTANT  # and its constant.

    @classmethod
    def of(cls, x: Conditioned, z: Conditioned, ctx: Context = SERIAL) -> Self:
        """Of the response z on x, whose columns must be independent."""
        n, intercept, width = len(z.source), x.intercept, len(x.scale) + x.intercept
        origin, unit = float(z.center[0]), float(z.scale[0])
        Z = padded(n, width)
        Z[:n, :intercept], Z[:, intercept:] = 1, x.Z
        to_units = np.diag(np.concatenate([[unit] * intercept, unit / x.scale]))
        to_units[:intercept, intercept:] = -x.center / x.scale * unit
        if not (
            is_well_conditioned(Z, ctx=ctx)
            or is_well_conditioned(tamed := Z[:n] * row_factors(Z[:n]), ctx=ctx)
        ):
            mixing = np.triu(np.linalg.inv(np.linalg.qr(tamed, mode="r"))) * np.sqrt(n)
            Z[:n], to_units = Z[:n] @ mixing, to_units @ mixing
        zero = 1e-12 + 1e-15 * abs(z.robust[0, 0]) / unit
        return cls(Z, z.Z[:, 0], n, float(zero), to_units, origin, unit, intercept)

    def allowing_for_ties(self) -> Self:
        """If most responses are equal, with a scale that resists half of the other rows only.

        At a breakdown point of 1/2 the constant would be an exact fit, in every model.
        """
        y = self.y[: self.n]
        others = np.count_nonzero(np.abs(y - np.partition(y, self.n // 2)[self.n // 2]) > self.zero)
        if not 0 < 2 * others < self.n:
            return self
        breakdown = others / (2 * self.n)
        return replace(self, breakdown=breakdown, c=consistency_const(breakdown))

    def coefficients(self, betas: Floats) -> Floats:
        """In the units of the data, from rows of coefficients of Z."""
        coefficients = betas @ self.to_units.T
        coefficients[:, : self.intercept] += self.origin
        return coefficients

    def residuals(self, beta: Floats) -> Floats:
        """In robust units, for coefficients of the leading columns of Z."""
        return (self.y - self.Z[:, : len(beta)] @ beta)[: self.n]


def least_squares(Z: Floats, y: Floats, sizes: Indices) -> tuple[Floats, Floats]:
    """For the leading columns of each size: a row of coefficients, and the sum of squares.

    A column that is lost in rounding error gets coefficient 0.
    """
    n, width = Z.shape
    # Householder's method keeps the small rows accurate if the huge ones come first.
    order = np.argsort(np.abs(Z).max(axis=1, initial=0) < 1e4, kind="stable")
    R = np.zeros((width + 1, width + 1))
    R[: min(n, width + 1)] = np.linalg.qr(np.column_stack([Z, y])[order], "r")
    effects, lost = R[:, width], np.flatnonzero(np.abs(R.diagonal()[:width]) < 1e-13)
    R[lost, lost] = 1e100
    # R is triangular, so cutting the effects short solves for the leading columns alone.
    kept = effects[:width, None] * (np.arange(width)[:, None] < sizes)
    return np.linalg.solve(R[:width, :width], kept).T, np.cumsum(effects[::-1] ** 2)[::-1][sizes]
