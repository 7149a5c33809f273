"""Standardising and winsorizing of labelled data."""

from typing import Any, NamedTuple

import numpy as np

from robusthd import _validate
from robusthd._parallel import one_blas_thread
from robusthd._spellings import r_spellings
from robusthd._typing import Floats
from robusthd.preprocessing.huber import TOLERANCE, Winsorizer
from robusthd.preprocessing.labelled import Labelled
from robusthd.preprocessing.scaling import Scaler, Statistic, scaled


class Standardized(NamedTuple):
    """Standardised data, with the centre and scale of each column."""

    data: Any
    center: Any
    scale: Any


def _stats(X: Floats, scaler: Scaler) -> tuple[Floats, Floats]:
    """Of the values that are present."""
    gaps = np.isnan(X.max(axis=0))
    center, scale = np.full((2, X.shape[1]), np.nan)
    center[~gaps], scale[~gaps], _ = scaler(X[:, ~gaps] if gaps.any() else X)
    for j in np.flatnonzero(gaps):
        if len(present := X[~np.isnan(X[:, j]), j]):
            (center[j],), (scale[j],), _ = scaler(present[:, None])
    return center, scale


def _standardize(x: Any, scaler: Scaler, return_stats: bool) -> Any:
    table = Labelled.read(x, "x")
    center, scale = _stats(table.values, scaler)
    _require_scale(table, table.values, center, scale)
    data = table.like(scaled(table.values, center, scale))
    if _validate.flag(return_stats, "return_stats"):
        return Standardized(data, table.by_column(center), table.by_column(scale))
    return data


def _require_scale(table: Labelled, X: Floats, center: Floats, scale: Floats) -> None:
    for j in np.flatnonzero(scale == 0):
        if np.nanmax(np.abs(X[:, j] - center[j])) > 1e-12 * abs(center[j]):
            label = j if table.columns is None else table.columns[j]
            what = "x" if table.is_vector else f"Column {label!r} of x"
            raise ValueError(f"{what} varies, but its scale is 0. Use fallback=True.")


@r_spellings
def standardize(
    x: Any,
    *,
    center_fun: Statistic = "mean",
    scale_fun: Statistic = "sd",
    return_stats: bool = False,
) -> Any:
    """Subtract each column's mean and divide by its standard deviation (divisor n - 1).

    Missing values are skipped and stay missing. A constant column becomes zeros.

    Parameters
    ----------
    x : vector or table
    center_fun, scale_fun : str or callable
        "mean" or "median", and "sd" or "mad"; or functions of a vector.
    return_stats : bool
        Return the named tuple ``(data, center, scale)``.

    Returns
    -------
    The standardised data, with the shape and labels of ``x``.

    Examples
    --------
    >>> import robusthd as rhd
    >>> rhd.standardize([1, 2, 3])
    array([-1.,  0.,  1.])
    """
    return _standardize(x, Scaler.from_arguments(center_fun, scale_fun), return_stats)


@r_spellings
def rob_standardize(
    x: Any,
    *,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    fallback: bool = True,
    return_stats: bool = False,
) -> Any:
    """`standardize` by the median and the MAD, ``1.4826 median |x - median x|``.

    R's ``robStandardize``, where the fallback is off by default.

    Parameters
    ----------
    x, center_fun, scale_fun, return_stats
        As in `standardize`.
    fallback : bool
        Use the mean and sd of a column whose scale is 0, as that of most dummies is. Otherwise
        such a column is an error.

    Examples
    --------
    >>> import robusthd as rhd
    >>> rhd.rob_standardize([1, 2, 300], return_stats=True).scale
    1.4826
    """
    return _standardize(x, Scaler.from_arguments(center_fun, scale_fun, fallback), return_stats)


@r_spellings
def winsorize(
    x: Any,
    *,
    standardized: bool = False,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    const: float = 2.0,
    prob: float = 0.95,
    tol: float = TOLERANCE,
    fallback: bool = True,
    return_: str = "data",
) -> Any:
    """Pull outlying rows in towards the centre (Khan, Van Aelst and Zamar, 2007).

    A vector is clipped at ``const`` scales from its centre. The rows of a table are shrunk to the
    ``prob`` tolerance ellipsoid of its `cor_huber` matrix, which needs more rows than columns.
    A row with a missing value has no distance, and comes back as NaN.

    Parameters
    ----------
    x : vector or table
    standardized, center_fun, scale_fun, const, prob, tol, fallback
        As in `cor_huber`.
    return_ : {"data", "weights"}
        The data in their own units, or the factor by which each centred row is multiplied.

    Examples
    --------
    >>> import robusthd as rhd
    >>> rhd.winsorize([1, 2, 300])
    array([1.    , 2.    , 4.9652])
    """
    winsorizer = Winsorizer.from_arguments(const, prob, tol)
    scaler = Scaler.from_arguments(center_fun, scale_fun, fallback)
    wanted = _validate.choice(return_, "return_", ("data", "weights"))
    table = Labelled.read(x, "x")
    complete = ~np.isnan(table.values.max(axis=1))
    X = table.values if complete.all() else table.values[complete]
    n, p = X.shape
    if n <= (p if p > 1 else 0):
        raise ValueError(
            f"x has {n:,} complete rows and {p:,} columns, and needs more rows than columns. "
            "To treat each column alone, use x.apply(winsorize)."
        )
    given = _validate.flag(standardized, "standardized")
    center, scale = (np.zeros(p), np.ones(p)) if given else scaler(X)[:2]
    _require_scale(table, X, center, scale)
    weights = np.full(len(complete), np.nan)
    with one_blas_thread():
        weights[complete] = winsorizer.weights(scaled(X, center, scale), scaler)
    if wanted == "weights":
        return table.by_row(weights)
    w = weights[:, None]
    return table.like(np.where(w == 1, table.values, center + w * (table.values - center)))
