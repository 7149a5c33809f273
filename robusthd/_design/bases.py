"""The numeric transforms of a formula that learn from the training rows: scales and bases."""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from . import columns, library
from .operators import name_of, widen
from .tables import to_series
from .wording import show

State = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Any])


def stateful(function: F) -> F:
    """Have the function passed a ``_state`` that lasts from the fit to every prediction."""
    function.__is_stateful_transform__ = True  # type: ignore[attr-defined]
    return function


def as_column(x: Any) -> pd.Series:
    return to_series(x, "its argument")[0]


def finite(x: Any) -> pd.Series:
    """A numeric column fit for statistics, which one infinite value would spoil for all rows."""
    x = as_column(x)
    values = columns.to_floats(x, name_of(x))
    columns.refuse_infinite(values[:, None], x.index, (), name_of(x))
    return pd.Series(values, x.index)


@stateful
def scale(x: Any, center: Any = True, scale: Any = True, ddof: int = 1, *, _state: State) -> Any:
    x = widen(pd.DataFrame(x)) if isinstance(x, pd.DataFrame) or np.ndim(x) == 2 else finite(x)
    if not _state:
        middle = x.mean() if center is True else center
        # Dividing by the largest deviation first keeps the squares from overflowing.
        size = (x - middle).abs().max()
        spread = size * np.sqrt((((x - middle) / size) ** 2).sum() / (x.count() - ddof))
        if scale is True and not np.all(spread > 0):
            raise ValueError("its argument is constant or empty, so it has no scale.")
        _state.update(
            center=middle, scale=spread if scale is True else 1 if scale is False else scale
        )
    return (x - _state["center"]) / _state["scale"]


@stateful
def center(x: Any, *, _state: State) -> Any:
    return scale(x, scale=False, _state=_state)


@stateful
def standardize(
    x: Any, center: Any = True, rescale: Any = True, ddof: int = 0, **state: Any
) -> Any:
    return scale(x, center, rescale, ddof, **state)


@stateful
def poly(x: Any, *more: Any, degree: Any = 1, raw: bool = False, _state: State) -> pd.DataFrame:
    if len(more) > 1 or (more and np.ndim(more[0])):
        raise ValueError(
            "poly() of several variables is not supported. Use poly(a, 2) * poly(b, 2)."
        )
    x, degree = finite(x), more[0] if more else degree
    limit = np.inf if raw or _state else x.nunique()
    if degree != int(degree) or not 1 <= degree < limit:
        raise ValueError(
            f"the degree must be a whole number from 1 and below the number of distinct values, "
            f"not {show(degree)}."
        )
    powers = np.arange(1, int(degree) + 1)
    if raw:
        return pd.DataFrame(x.to_numpy()[:, None] ** powers, x.index, powers)
    # The basis does not depend on location and scale, and standard units keep it in range.
    z = scale(x, _state=_state.setdefault("units", {}))
    return library.basis("poly", z, _state.setdefault("basis", {}), degree=int(degree))


def spline(name: str, x: Any, df: Any = None, *more: Any, _state: State, **options: Any) -> Any:
    if "Boundary_knots" in options:
        options["lower_bound"], options["upper_bound"] = options.pop("Boundary_knots")
    if "intercept" in options:
        options["include_intercept"] = options.pop("intercept")
    if options.get("knots") is not None:
        options["knots"] = sorted(np.atleast_1d(options["knots"]).tolist())
    options.setdefault("extrapolation", "extend")
    return library.basis(name, finite(x), _state, df, *more, **options)


@stateful
def ns(
    x: Any,
    df: Any = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = None,
    *,
    _state: State,
) -> pd.DataFrame:
    """Cubic B-splines, combined so that they have no curvature at the ends and go on straight."""
    from scipy.interpolate import BSpline

    x = finite(x)
    if not _state:
        low, high = (x.min(), x.max()) if Boundary_knots is None else sorted(Boundary_knots)
        if knots is None:
            pieces = max((df or 1) - intercept, 1)
            knots = np.quantile(x[x.between(low, high)], np.arange(1, pieces) / pieces)
        knots = np.sort(np.atleast_1d(knots))
        if not low < high or np.any((knots <= low) | (knots >= high)):
            raise ValueError("its knots must lie inside the range of its argument. Lower df.")
        _state["knots"] = np.concatenate([[low] * 4, knots, [high] * 4])
    knots = _state["knots"]
    splines = BSpline(knots, np.eye(len(knots) - 4)[:, 0 if intercept else 1 :], 3)
    straight = np.linalg.qr(splines(knots[[0, -1]], 2).T, mode="complete").Q[:, 2:]
    inside = x.clip(knots[0], knots[-1]).to_numpy()
    values = splines(inside) + (x.to_numpy() - inside)[:, None] * splines(inside, 1)
    return pd.DataFrame(values @ straight, x.index, range(1, straight.shape[1] + 1))
