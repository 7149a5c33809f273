"""Prediction losses, as in R's perry."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from robusthd import _validate
from robusthd._parallel import column_blocks
from robusthd._spellings import r_spellings
from robusthd._typing import Floats, Indices

Cost = Callable[..., Any]

_DOC = """

    Parameters
    ----------
    y : array_like, shape (n,)
        Observed values.
    y_hat : array_like, shape (n,) or (n, m)
        Predictions, matched to ``y`` by position; a matrix gives one loss per column.
    trim : float
        For the trimmed losses, the share of largest errors to leave out.
    include_se : bool
        Also return the standard error, as a pair.
    """


def _errors(y: Any, y_hat: Any) -> Floats:
    y, y_hat = np.asarray(y, dtype=float), np.asarray(y_hat, dtype=float)
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.ndim != 1 or y_hat.shape[:1] != y.shape or y.size == 0:
        raise ValueError(
            f"y must be a vector, and y_hat must have a row for each of its values; "
            f"got shapes {y.shape} and {y_hat.shape}."
        )
    return (y - y_hat.T).T


def _sd_over_root_n(terms: Floats) -> Any:
    n = len(terms)
    return terms.std(axis=0, ddof=1) / math.sqrt(n) if n > 1 else terms[0] * np.nan


def _trimmed(errors: Floats, trim: float, power: float, include_se: bool) -> Any:
    """The trimmed mean square to the given power, computed on a scale that cannot overflow."""
    trim = _validate.number(trim, "trim", 0, 0.5)
    n = len(errors)
    kept = n - math.floor(n * trim)
    terms = np.abs(errors, order="F")
    largest = terms.max(axis=0)
    if kept < n:
        terms.sort(axis=0)
    unit = terms[kept - 1] if kept < n else largest
    unit = np.where(unit > 0, unit, 1.0)
    with np.errstate(over="ignore", invalid="ignore"):
        terms /= unit
        terms *= terms
        mean = np.where(np.isnan(largest), np.nan, terms[:kept].mean(axis=0))
        value = mean**power * unit ** (2 * power)
        if not include_se:
            return value
        if kept < n:
            below, part = divmod((n - 1) * (1 - trim), 1)  # The quantile, of sorted terms.
            low, high = terms[int(below) : int(below) + 2]
            terms[kept:] = low + part * (high - low) if part else low.copy()
        relative = _sd_over_root_n(terms) / (1 - trim) / np.where(mean > 0, mean, 1.0)
        return value, power * value * relative


@r_spellings
def mspe(y: Any, y_hat: Any, *, include_se: bool = False) -> Any:
    """Mean squared prediction error."""
    return _trimmed(_errors(y, y_hat), 0, 1, include_se)


@r_spellings
def rmspe(y: Any, y_hat: Any, *, include_se: bool = False) -> Any:
    """Root mean squared prediction error."""
    return _trimmed(_errors(y, y_hat), 0, 0.5, include_se)


@r_spellings
def mape(y: Any, y_hat: Any, *, include_se: bool = False) -> Any:
    """Mean absolute prediction error."""
    size = np.abs(_errors(y, y_hat))
    return (size.mean(axis=0), _sd_over_root_n(size)) if include_se else size.mean(axis=0)


@r_spellings
def tmspe(y: Any, y_hat: Any, trim: float = 0.25, *, include_se: bool = False) -> Any:
    """Mean squared prediction error without the share ``trim`` of largest errors."""
    return _trimmed(_errors(y, y_hat), trim, 1, include_se)


@r_spellings
def rtmspe(y: Any, y_hat: Any, trim: float = 0.25, *, include_se: bool = False) -> Any:
    """Root mean squared prediction error without the share ``trim`` of largest errors."""
    return _trimmed(_errors(y, y_hat), trim, 0.5, include_se)


LOSSES: dict[str, Cost] = {loss.__name__: loss for loss in (mspe, rmspe, mape, tmspe, rtmspe)}
for _loss in LOSSES.values():
    _loss.__doc__ = (_loss.__doc__ or "") + _DOC


def as_cost(cost: Cost | str | None) -> Cost | None:
    if cost is None or callable(cost):
        return cost
    return LOSSES[_validate.choice(cost, "cost, unless a function,", LOSSES)]


def _unwrapped(cost: Cost) -> Cost:
    return cost.func if isinstance(cost, functools.partial) else cost


def name_of(cost: Cost) -> str:
    return getattr(_unwrapped(cost), "__name__", "loss")


def _takes_errors(cost: Cost) -> bool:
    """Whether ``cost`` needs one argument, the errors, as ``tau_size`` does."""
    parameters = inspect.signature(cost).parameters.values()
    kinds = [p.kind for p in parameters if p.default is p.empty and p.kind <= p.VAR_POSITIONAL]
    return len(kinds) == 1 and kinds[0] != inspect.Parameter.VAR_POSITIONAL


def scorer(cost: Cost, y: Floats) -> Callable[[Floats, Indices, slice], tuple[Floats, Floats]]:
    """`evaluate` as cross-validation calls it."""
    return lambda predictions, rows, _: evaluate(cost, y[rows], predictions)


def evaluate(cost: Cost, y: Floats, predictions: Floats) -> tuple[Floats, Floats]:
    """The loss and its standard error (NaN if it has none) for each of m fits.

    ``predictions`` is (n, m), or (n, m, K) for K scores.
    """
    if _unwrapped(cost) in LOSSES.values():
        blocks = (predictions[:, part] for part in column_blocks(*predictions.shape[:2]))
        values, errors = zip(*(cost(y, block, include_se=True) for block in blocks), strict=True)
        return np.concatenate(values), np.concatenate(errors)
    of_errors = _takes_errors(cost)
    out = np.full((2, predictions.shape[1]), np.nan)
    for j, y_hat in enumerate(predictions.swapaxes(0, 1)):
        value = np.ravel(cost(y - y_hat) if of_errors else cost(y.copy(), y_hat))
        if not 1 <= value.size <= 2 or value.dtype.kind not in "fiu":
            raise ValueError(
                "cost must return a number, or a number and its standard error; "
                f"{name_of(cost)} returned {value!r}."
            )
        out[: value.size, j] = value
    return out[0], out[1]
