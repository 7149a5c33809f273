"""Robust correlations of labelled data, and the penalty estimated from them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._design import build_design
from robusthd._design.tables import require_same_rows
from robusthd._memory import require_memory
from robusthd._parallel import Context
from robusthd._spellings import r_spellings
from robusthd._typing import Floats
from robusthd.preprocessing.huber import TOLERANCE, Winsorizer, lambda_zero
from robusthd.preprocessing.labelled import Labelled
from robusthd.preprocessing.scaling import Scaler, Statistic

_TASK = 2_000_000  # Values of the table that one thread handles at a time.


@dataclass(frozen=True)
class _Correlator:
    winsorizer: Winsorizer
    scaler: Scaler
    standardized: bool

    def stats(self, X: Floats) -> tuple[Floats, Floats]:
        if self.standardized:
            return np.zeros(X.shape[1]), np.ones(X.shape[1])
        return self.scaler(X)[:2]

    def against(self, X: Floats, y: Floats) -> Floats:
        """Each column with y, on the rows where both are present; NaN where there is no spread."""
        if (absent := np.isnan(y)).any():
            X, y = X[~absent], y[~absent]
        result = np.full(X.shape[1], np.nan)
        if len(y) < 2:
            return result
        complete = ~np.isnan(X.max(axis=0))
        for j in np.flatnonzero(~complete):
            rows = ~np.isnan(X[:, j])
            result[j] = self.against(X[rows, j, None], y[rows])[0]
        X = X if complete.all() else X[:, complete]
        (y_center,), (y_scale,) = self.stats(y[:, None])
        if y_scale > 0:
            center, scale = self.stats(X)
            values = self.winsorizer.against(y, y_center, y_scale).correlations(X, center, scale)
            result[complete] = np.where(scale > 0, values, np.nan)
        return result

    def matrix(self, X: Floats, ctx: Context) -> Floats:
        n, p = X.shape
        require_memory(p * p, f"The correlations of {p:,} columns", "Give y, or fewer columns.")
        M = np.empty((p, p))
        gaps = n < 2 or np.isnan(X).any()
        center, scale = (np.zeros(p), np.ones(p)) if gaps else self.stats(X)

        def fill(columns: range, _: Context) -> None:
            for j in columns:
                if gaps:
                    M[j, j:] = self.against(X[:, j:], X[:, j])
                else:
                    M[j, j], M[j, j + 1 :] = 1, self.winsorizer.column(X, center, scale, j)
                M[j:, j] = M[j, j:]

        tasks = min(p, n * p * p // (2 * _TASK) + 1)
        ctx.map(fill, [range(first, p, tasks) for first in range(tasks)], "correlations")
        M[scale == 0] = M[:, scale == 0] = np.nan
        return M


@r_spellings
def cor_huber(
    x: Any,
    y: Any = None,
    *,
    type: str = "bivariate",
    standardized: bool = False,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    const: float = 2.0,
    prob: float = 0.95,
    tol: float = TOLERANCE,
    fallback: bool = True,
    n_jobs: int | None = None,
) -> Any:
    """Robust correlation by winsorization (Khan, Van Aelst and Zamar, 2007); R's ``corHuber``.

    Both variables are standardised, outlying points are pulled in, and Pearson's correlation is
    taken. Each pair uses the rows where both are present. A constant variable gives NaN.

    Parameters
    ----------
    x, y : vector or table
        At most one may be a table. Without ``y``, all pairs of columns of ``x``.
    type : {"bivariate", "adjusted", "univariate"}
        "univariate" clips each variable at ``const``. "adjusted" clips harder in the two
        quadrants that hold fewer points. "bivariate" then pulls the points in to the ``prob``
        tolerance ellipse of that adjusted correlation.
    standardized : bool
        Take the data as standardised already.
    center_fun, scale_fun : str or callable
        "median" or "mean", and "mad" or "sd"; or functions of a vector.
    const, prob : float
        See ``type``.
    tol : float
        An adjusted correlation this near to 1 or -1 is final.
    fallback : bool
        Use the mean and sd of a variable whose scale is 0, as that of most dummies is.
    n_jobs : int
        Threads; by default all usable cores.

    Returns
    -------
    float, Series or DataFrame
        For two vectors, a table and a vector, and one table. Arrays give arrays. The matrix
        need not be positive definite.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> rhd.cor_huber(nci.gene, nci.protein["KRT18"]).idxmax()
    '209008_x_at'
    """
    correlator = _Correlator(
        Winsorizer.from_arguments(const, prob, tol, type),
        Scaler.from_arguments(center_fun, scale_fun, fallback),
        _validate.flag(standardized, "standardized"),
    )
    ctx = Context.from_arguments(0, n_jobs, None, True)
    table = Labelled.read(x, "x")
    if y is None:
        if table.is_vector:
            raise ValueError("x is a single vector; give y too, or a table as x.")
        M = correlator.matrix(table.values, ctx)
        return (
            M
            if table.columns is None
            else pd.DataFrame(M, table.columns, table.columns, copy=False)
        )
    other = Labelled.read(y, "y")
    if table.rows is not None and other.rows is not None:
        require_same_rows(table.rows, other.rows, "x and y")
    require_same_rows(pd.RangeIndex(len(table.values)), pd.RangeIndex(len(other.values)), "x and y")
    if table.is_vector and not other.is_vector:
        table, other = other, table
    if other.values.shape[1] != 1:
        raise ValueError("x and y are both tables; make one a vector, or join them and omit y.")
    n, p = table.values.shape
    X, target = table.values, other.values[:, 0]
    parts = ctx.by_columns(lambda part: correlator.against(X[:, part], target), n, p)
    return table.by_column(np.concatenate(parts))


@r_spellings
def lambda0(
    x: Any,
    y: Any,
    *,
    normalize: bool = True,
    intercept: bool | None = None,
    const: float = 2.0,
    prob: float = 0.95,
    tol: float = TOLERANCE,
) -> float:
    """A robust estimate of the least penalty at which sparse LTS has no slopes; R's ``lambda0``.

    Each predictor is winsorized jointly with the response, giving ``(a, b)``. The result is
    ``2 / n * max |a'b|`` (Alfons, Croux and Gelper, 2013).

    Parameters
    ----------
    x, y : predictors and response, or a formula and its data
        Incomplete rows are dropped.
    normalize : bool
        Divide ``a`` by its Euclidean norm.
    intercept : bool
        Centre ``a`` and ``b``. True by default; a formula says it itself.
    const, prob, tol : float
        As in `cor_huber`.

    Examples
    --------
    >>> import robusthd as rhd
    >>> rhd.lambda0("MPG ~ BHP + Weight", rhd.datasets.load_topgear()) > 0
    True
    """
    winsorizer = Winsorizer.from_arguments(const, prob, tol)
    normalize = _validate.flag(normalize, "normalize")
    design = build_design(x, y, intercept=intercept)
    return lambda_zero(design.X, design.y, normalize, design.intercept, winsorizer)
