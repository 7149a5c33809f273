"""The design of a fit: its arrays and labels, and the way to build the same for new data."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd

from .. import _validate
from .._typing import Flags, Floats, Indices
from ..exceptions import warn
from . import columns
from .columns import Factor
from .encoder import Encoder
from .functions import Contrasted
from .layout import Layout
from .tables import Table, require_same_rows, to_frame, to_series
from .terms import Terms, parse_formula
from .variables import Numbers, Predictors, Values, is_missing, to_numbers
from .wording import listing, show


@dataclass(frozen=True, eq=False, repr=False)
class Design:
    """A snapshot of the data of a fit. It shares no memory with the caller, and pickles.

    Attributes
    ----------
    X : array of shape (n, p)
        Fortran order, finite and read-only, without a column for the intercept. p may be 0.
    y : array of shape (n,)
        The response; for classes, their positions in ``classes``.
    intercept : bool
    columns : Index
        Unique labels, none of which is ``"Intercept"``.
    index : Index
        The labels of the rows that were kept.
    kept : array of shape (n,)
        Their positions among the ``n_input`` rows of the input.
    input_index : Index or None
        The labels of all those rows; None for data that have none, such as arrays.
    response : Hashable
        The label of the response.
    classes : Index or None
        The user's class labels, in their own type and order.
    groups : array of shape (p,)
        For each column, the position of its term in ``group_names``.
    formula : str or None
    baselines : dict
        The level that each factor's dummies are compared with.
    """

    X: Floats
    y: Floats
    intercept: bool
    columns: pd.Index
    index: pd.Index
    kept: Indices
    n_input: int
    input_index: pd.Index | None
    response: Hashable
    classes: pd.Index | None
    groups: Indices
    group_names: pd.Index
    formula: str | None
    baselines: dict[str, Hashable]
    _encoder: Encoder = field(kw_only=True)

    def __post_init__(self) -> None:
        for array in (self.X, self.y, self.kept, self.groups):
            array.flags.writeable = False

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.__post_init__()

    def __repr__(self) -> str:
        return f"Design({show(self.formula or self.response)}, {len(self.y)} x {len(self.columns)})"

    def transform(self, newdata: Any) -> tuple[Floats, pd.Index]:
        """The matrix for new rows, with NaN where a value is missing, and their index.

        Columns and levels are matched by label. The response is never needed.
        """
        table = self._encoder.table(newdata)
        obstacles = [x for e in self._encoder.expressions() if (x := e.obstacle(table))]
        if not obstacles:
            return self._encoder.encode(table), table.index
        # Such a term is still known for the training data themselves.
        if len(table.index) == self.n_input and table.index[self.kept].equals(self.index):
            X = self._encoder.encode(table)
            if np.allclose(X[self.kept], self.X, rtol=1e-12, atol=0):
                return X, table.index
        raise ValueError(obstacles[0])


def _from_formula(formula: str, data: Any, intercept: bool | None) -> tuple[Table, Terms, Any, Any]:
    if data is None:
        raise TypeError("A formula needs data: pass a data frame or a dict of columns as data=.")
    frame, has_rows, named = to_frame(data, "data")
    if not named:
        raise TypeError(
            f"A formula needs column names, and this {type(data).__name__} has none. "
            "Pass a data frame or a dict, or call with (X, y)."
        )
    table = Table(frame, "data", has_rows)
    terms = parse_formula(formula, table)
    if intercept is not None and intercept != terms.intercept:
        remedy = "remove its '- 1' or '0 +'" if intercept else "add '- 1' to it"
        raise ValueError(
            f"intercept={intercept} contradicts the formula {show(formula)}: {remedy}."
        )
    v, width = terms.response, len(table.labels)
    if v < width:
        return table, terms, table.column(v), table.labels[v]
    expression = terms.expressions[v - width]
    y = expression.fit(table)
    y = y.values if isinstance(y, Contrasted) else y
    return table, terms, to_series(y, f"The response {expression.label}")[0], expression.label


def _from_arrays(X: Any, y: Any, intercept: bool | None) -> tuple[Table, Terms, Any, Any, bool]:
    if y is None or isinstance(y, str):
        raise TypeError(
            f"y must hold the values of the response, not {show(y)}. Call with (X, y), or with a "
            "formula first, as in ('y ~ .', data)."
        )
    frame, has_rows, named = to_frame(X, "X")
    y, y_has_rows = to_series(y, "y")
    if frame.shape[1] == 0:
        raise ValueError("X has no columns. Give it at least one predictor.")
    if (has_rows and y_has_rows) or len(frame) != len(y):
        require_same_rows(frame.index, y.index, "X and y")
    elif y_has_rows:
        frame = frame.set_axis(y.index)
    if not named:
        frame = frame.set_axis([f"x{j + 1}" for j in range(frame.shape[1])], axis=1)
    table, mains = Table(frame, "X", has_rows or y_has_rows), np.arange(frame.shape[1])
    if named and (j := table.holding(y)) is not None:
        warn(f"The response {show(y.name)} is also a column of X, and is dropped there.")
        mains = np.delete(mains, j)
    terms = Terms(mains, intercept is None or bool(intercept))
    return table, terms, y, "y" if y.name is None else y.name, named


def _read_classes(y: pd.Series, what: str) -> Factor:
    kind = columns.kind_of(y)
    if kind != columns.TEXT and kind != columns.CATEGORIES:
        columns.refuse_infinite(columns.to_floats(y, what)[:, None], y.index, (), what)
    factor = columns.to_factor(y)
    if kind == columns.TEXT:
        columns.refuse_spoilt_numbers(y, factor, what, "For classes, use astype('category').")
        # Hand back the user's own spelling of each class, not the one without blanks.
        codes, first = np.unique(factor.codes, return_index=True)
        return factor._replace(levels=pd.Index(y.array[first[codes >= 0]]))
    if isinstance(y.dtype, pd.CategoricalDtype):
        return factor._replace(levels=pd.CategoricalIndex(factor.levels, dtype=y.dtype))
    if len(factor.levels) > max(10, len(y) / 2):
        raise ValueError(
            f"{what} has {len(factor.levels):,} different values in {len(y):,} rows, so it is "
            "continuous and not a set of classes. Fit a regression, or bin it."
        )
    return factor


def _complete_rows(gaps: dict[Hashable, Flags], index: pd.Index, missing: str) -> Indices:
    if not len(index):
        raise ValueError("The data have no rows.")
    if not gaps:
        return np.arange(len(index))
    incomplete = np.logical_or.reduce(list(gaps.values()))
    if missing == "drop" and incomplete.sum() < max(len(index) - 1, 1):
        return np.flatnonzero(~incomplete)
    worst = sorted(gaps, key=lambda name: -np.count_nonzero(gaps[name]))
    blame = ", ".join(f"{show(name)} ({np.count_nonzero(gaps[name]):,})" for name in worst[:8])
    blame += f" and {len(worst) - 8:,} more" if len(worst) > 8 else ""
    if missing == "raise":
        raise ValueError(
            f"{incomplete.sum():,} of {len(index):,} rows have missing values, first row "
            f"{show(index[incomplete.argmax()])}, in {blame}. Fill them in, or use missing='drop'."
        )
    raise ValueError(
        f"{'No rows are' if incomplete.all() else 'Only one row is'} left of {len(index):,} after "
        f"dropping those with missing values, which are in {blame}. Leave out the emptiest "
        "columns, or fill them in."
    )


def _check_response(y: Floats, classes: pd.Index | None, what: str) -> None:
    n = len(y)
    if n == 1:
        raise ValueError("The data have only 1 row (one sample), which is too few to fit.")
    # A value that more than half of the rows share is the median.
    middle = np.partition(y, n // 2)[n // 2]
    ties = np.count_nonzero(y == middle)
    if ties == n and classes is not None:
        raise ValueError(f"{what} has only one class, {show(classes[0])}. It needs two or more.")
    if ties == n:
        raise ValueError(f"{what} is constant ({middle:g} in all {n:,} rows). It needs to vary.")
    if classes is None and 2 * ties > n:
        warn(
            f"{what} equals {middle:g} in {ties / n:.0%} of the rows, so its MAD is zero. A "
            "fallback scale is used, and a robust fit may take the other rows for outliers."
        )


def _warn_of_constants(X: Floats, labels: pd.Index, intercept: bool) -> None:
    """Without an intercept, a constant other than 0 is a real predictor that stands in for it."""
    level = X[0] if intercept else 0
    suspects = np.flatnonzero((X[0] == level) & (X[-1] == level) & (X[len(X) // 2] == level))
    constant = suspects[(X[:, suspects] == X[0, suspects]).all(axis=0)]
    if len(constant):
        warn(f"These predictors are constant, and get coefficient 0: {listing(labels[constant])}.")


def build_design(
    first: Any,
    second: Any,
    *,
    intercept: bool | None = None,
    missing: str = "drop",
    response: Literal["numeric", "classes"] = "numeric",
) -> Design:
    """Build the design of ``(formula, data)`` or ``(X, y)``.

    Parameters
    ----------
    intercept : bool or None
        None means True for ``(X, y)``, and otherwise what the formula says.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    response : {"numeric", "classes"}
        How to read the response.
    """
    missing = _validate.choice(missing, "missing", ("drop", "raise"))
    intercept = None if intercept is None else _validate.flag(intercept, "intercept")
    formula, named = first if isinstance(first, str) else None, True
    if formula is not None:
        table, terms, given, label = _from_formula(formula, second, intercept)
    else:
        table, terms, given, label, named = _from_arrays(first, second, intercept)
    what = f"The response {show(label)}"
    outcome: Values = (
        _read_classes(given, what) if response == "classes" else to_numbers(given, what)
    )
    predictors = Predictors(table, terms, formula is not None)

    gaps = predictors.missing()
    if (absent := is_missing(outcome)).any():
        gaps[label] = absent | gaps.get(label, False)
    kept = _complete_rows(gaps, table.index, missing)
    index = table.index[kept] if gaps else table.index.copy(deep=True)
    predictors.keep(kept)
    outcome = outcome.on(kept)
    if isinstance(outcome, Numbers):
        columns.refuse_infinite(outcome.values, index, (), what)
        y, classes = outcome.values[:, 0], None
    else:
        y, classes = outcome.codes.astype(np.float64), outcome.levels.copy(deep=True)
    _check_response(y, classes, what)

    layout = Layout(predictors, named)
    values = {
        v: x.codes if isinstance(x, Factor) else x.values for v, x in predictors.others.items()
    }
    X = layout.encoder.assemble(predictors.block, values, index, table.name, predictors.finite)
    if not X.shape[1] and not terms.intercept:
        raise ValueError("The model has neither predictors nor an intercept. Add a term.")
    predictors.warn_of_row_numbers()
    _warn_of_constants(X, layout.columns, terms.intercept)
    return Design(
        X=np.asfortranarray(X),
        y=y,
        intercept=terms.intercept,
        columns=layout.columns,
        index=index,
        kept=kept,
        n_input=len(table.index),
        input_index=(table.index.copy(deep=True) if gaps else index) if table.has_rows else None,
        response=label,
        classes=classes,
        groups=layout.groups,
        group_names=layout.group_names,
        formula=formula,
        baselines=layout.baselines,
        _encoder=layout.encoder,
    )
