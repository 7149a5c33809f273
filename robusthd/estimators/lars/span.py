"""Which columns add rank, judged so that a few huge rows cannot hide the others."""

import numpy as np

from robusthd._parallel import SERIAL, Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.products import INDEPENDENT, cholesky, gram

ALIASED = 1e-7  # A column this near to the span of others, relative to its length, adds no rank.
_ROUNDING = 1e-14  # A conditioned column with no larger value is constant.


def row_factors(Z: Floats) -> Floats:
    """Multiplying by these keeps the rank, and brings far rows in to the size of the others."""
    return 10 / np.abs(Z).max(axis=1, initial=10, keepdims=True)


def is_well_conditioned(Z: Floats, intercept: bool = False, ctx: Context = SERIAL) -> bool:
    """Whether each column has a thousandth of its length outside the span of those before."""
    squares = gram(Z.__getitem__, len(Z), Z.shape[1], ctx)
    least = INDEPENDENT * squares.diagonal() + len(Z) * _ROUNDING**2
    if intercept:
        sums = np.ones(len(Z)) @ Z
        squares -= sums[:, None] * (sums / len(Z))
    return cholesky(squares, least) is not None


def with_ones(Z: Floats, intercept: bool) -> Floats:
    return np.column_stack([np.ones(len(Z)), Z]) if intercept else Z


class Span:
    """The span of the intercept and of the columns added so far, for `Conditioned` data."""

    def __init__(self, Z: Floats, intercept: bool, capacity: int, ctx: Context) -> None:
        n, p = Z.shape
        self.intercept, self.spanned = intercept, np.zeros(p, dtype=bool)
        self.columns: list[int] = []
        # One look at the Gram matrix often settles it, and costs less than a basis if p is small.
        self._independent = p < min(n, 8 * capacity) and is_well_conditioned(Z, intercept, ctx)
        if self._independent:
            return
        self.Z = Z
        suspects = np.flatnonzero(np.abs(Z[[0, -1]]).max(axis=0) <= _ROUNDING)
        self.spanned[suspects] = np.abs(Z[:, suspects]).max(axis=0) <= _ROUNDING
        self._basis = np.empty((min(n, capacity + intercept), n))
        self._basis[:intercept] = n**-0.5

    def add(self, j: int) -> bool:
        """Add column j if it raises the rank. Either way it is ``spanned`` afterwards."""
        added = not self.spanned[j] and (self._independent or self._extend(j))
        if added:
            self.columns.append(j)
        self.spanned[j] = True
        return added

    def _extend(self, j: int) -> bool:
        rank = len(self.columns) + self.intercept
        if rank == len(self._basis):
            self.spanned[:] = True
            return False
        basis, x = self._basis[:rank], self.Z[:, j]
        rest = x - (basis @ x) @ basis
        rest -= (basis @ rest) @ basis
        squares = rest @ rest
        if squares <= ALIASED**2 * (x @ x):
            self._mark_spanned()
            if self.spanned[j]:
                return False
        self._basis[rank] = rest / np.sqrt(squares) if squares else 0
        return True

    def _mark_spanned(self) -> None:
        """Test every other column at once; where one is spanned, thousands may be."""
        inside = with_ones(self.Z[:, self.columns], self.intercept)
        factors = row_factors(inside)
        basis = np.linalg.qr(inside * factors)[0]
        others = np.flatnonzero(~self.spanned)
        for block in np.array_split(others, len(others) * len(inside) // 1_000_000 + 1):
            Z = self.Z[:, block] * factors
            rest = Z - basis @ (basis.T @ Z)
            self.spanned[block] = (rest**2).sum(axis=0) <= ALIASED**2 * (Z**2).sum(axis=0)


def independent_columns(Z: Floats, intercept: bool, ctx: Context = SERIAL) -> Indices:
    """The columns that add rank to the intercept and to those before them."""
    p = Z.shape[1]
    span = Span(Z, intercept, p, ctx)
    return np.array([j for j in range(p) if span.add(j)], dtype=np.intp)
