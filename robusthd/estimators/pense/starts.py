"""Starting points that users give."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._design import Design
from robusthd._spellings import r_spellings
from robusthd._typing import Floats
from robusthd.results.base import Results


@dataclass(frozen=True, eq=False)
class Start:
    intercept: float
    slopes: Any  # As the user gave them; after `read_starts`, one per column of the design.
    lambda_: float | None = None
    alpha: float | None = None


@r_spellings
def starting_point(
    beta: Any, intercept: float = 0.0, lambda_: float | None = None, alpha: float | None = None
) -> Start:
    """A start for `pense` or `regmest`, in the units of the data (R's ``starting_point``).

    Parameters
    ----------
    beta : array_like, Series or dict
        One slope per predictor. Labelled slopes are matched by label, and the others are 0.
    intercept : float
    lambda_, alpha : float, optional
        Use it only at the penalty nearest to ``lambda_``, and only with this ``alpha``. The search
        passes a good minimum on to the other penalties in any case.

    Examples
    --------
    >>> start = starting_point({"x1": 2.0}, intercept=1.0)
    """
    return Start(
        _validate.number(intercept, "intercept"),
        beta,
        None if lambda_ is None else _validate.number(lambda_, "lambda_", 0),
        None if alpha is None else _validate.number(alpha, "alpha", 0, 1),
    )


def numbers(values: Any, name: str) -> Floats:
    try:
        if np.iscomplexobj(values):
            raise TypeError("complex values")
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise TypeError(f"{name} must hold real numbers ({error}).") from None


def per_column(design: Design, values: Any, name: str, absent: float | None = None) -> Floats:
    """One number per predictor. Labels are matched; those left out get ``absent``, if given."""
    columns = design.columns
    values = pd.Series(values) if isinstance(values, Mapping) else values
    by_position = not isinstance(values, pd.Series) or (
        values.index.equals(pd.RangeIndex(len(columns))) and not values.index.isin(columns).all()
    )
    if by_position:
        array = numbers(values, name)
        if array.shape != columns.shape:
            raise ValueError(
                f"{name} must have one value for each of the {len(columns)} predictors, dummies "
                f"included; got shape {array.shape}."
            )
        return array
    values = values.drop("Intercept", errors="ignore")
    problems = {
        "repeats": values.index[values.index.duplicated()],
        "has no predictor for": values.index.difference(columns, sort=False),
        "lacks": columns.difference(values.index, sort=False) if absent is None else columns[:0],
    }
    for problem, labels in problems.items():
        if len(labels):
            raise ValueError(
                f"{name} {problem} the labels {labels[:5].tolist()}. Label it as fit.params is: "
                f"{columns[:3].tolist()}, and so on."
            )
    return numbers(values.reindex(columns, fill_value=absent or 0), name)


def read_starts(design: Design, given: Any, name: str) -> tuple[Start, ...]:
    if given is None:
        return ()
    if isinstance(given, Results):
        given = given.coef_path() if given._fit.selection.index is None else given.params
    if isinstance(given, pd.DataFrame):
        given = [row for _, row in given.iterrows()]
    elif isinstance(given, np.ndarray) and given.ndim == 2:
        given = list(given)
    if isinstance(given, list | tuple) and not (given and np.isscalar(given[0])):
        return tuple(start for each in given for start in read_starts(design, each, name))
    if isinstance(given, pd.Series | Mapping):
        given = Start(float(numbers(given.get("Intercept", 0), name)), given)
    elif not isinstance(given, Start):
        array = numbers(given, name)
        with_intercept = array.shape == (len(design.columns) + 1,)
        given = Start(array[0], array[1:]) if with_intercept else Start(0.0, array)
    slopes = per_column(design, given.slopes, name, absent=0)
    if not np.isfinite([given.intercept, *slopes]).all():
        raise ValueError(f"{name} has missing or infinite coefficients; give finite ones.")
    return (Start(given.intercept, slopes, given.lambda_, given.alpha),)
