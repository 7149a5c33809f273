"""A snapshot of the data, and a specification that can be run again on any of its rows."""

import functools
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from robusthd._data import Data
from robusthd._design import Design
from robusthd._design.tables import require_same_rows
from robusthd._estimator import Estimator
from robusthd._parallel import Context
from robusthd._path import Fit
from robusthd._typing import Array, Floats
from robusthd.selection.rules import Tuning

MIN_ROWS = 3


@dataclass(frozen=True)
class Spec:
    """The whole procedure, screening and tuning included. It holds no data and pickles small."""

    estimator: Estimator
    tuning: Tuning
    formula: str | None
    seed: int

    def run(self, data: Data, ctx: Context) -> Fit:
        if data.n < MIN_ROWS:
            raise ValueError(
                f"Too few rows: {data.n} are usable, and a fit needs at least {MIN_ROWS}."
            )
        if not self.estimator.is_worth_threads(data):
            ctx = replace(ctx, n_jobs=1)
        with ctx.at_work():
            return self.estimator.tune(data, self.tuning, ctx)


@dataclass(frozen=True, eq=False)
class Model:
    """What a result was fitted to, under statsmodels' names.

    ``model.spec.run(model.data.take(rows), context)`` repeats the procedure on other rows.
    """

    design: Design
    spec: Spec
    n_jobs: int | None = None  # As the user gave it; `outliers` keeps to it.

    @functools.cached_property
    def data(self) -> Data:
        design = self.design
        n, p = design.X.shape
        n_classes = 0 if design.classes is None else len(design.classes)
        rows, columns = np.arange(n), np.arange(p)
        return Data(
            design.X, design.y, design.intercept, design.groups, rows, columns, p, n_classes
        )

    @functools.cached_property
    def labels(self) -> pd.Index:
        """Of the coefficients."""
        columns = self.design.columns
        return columns.insert(0, "Intercept") if self.design.intercept else columns

    @property
    def formula(self) -> str | None:
        return self.spec.formula

    @property
    def endog(self) -> Floats:
        return self.design.y

    @property
    def exog(self) -> Floats:
        X = self.design.X
        return np.column_stack([np.ones(len(X)), X]) if self.design.intercept else X

    @property
    def endog_names(self) -> Hashable:
        return self.design.response

    @property
    def exog_names(self) -> list[Hashable]:
        return self.labels.tolist()

    def __getstate__(self) -> dict[str, Any]:
        return {"design": self.design, "spec": self.spec, "n_jobs": self.n_jobs}

    def __repr__(self) -> str:
        return f"<{self.spec.estimator.title}: {self.data.n} rows, {self.data.p} predictors>"


def per_row(design: Design, values: Any, name: str) -> Array:
    """One value per input row (or per complete row) as one per row of the design.

    Where the data have row labels, a Series is matched to them, or refused.
    """
    known = design.input_index
    if isinstance(values, pd.Series) and known is not None:
        given = values.index
        # 0, 1, 2, ... may be labels, or may only count the rows.
        counted = given.equals(pd.RangeIndex(len(known)))
        if given.equals(design.index):
            return values.to_numpy(copy=True)
        if not counted and given.is_unique and design.index.is_unique:
            places = given.get_indexer(design.index)
            if (places >= 0).all():
                return values.to_numpy()[places]
        if not counted or known.isin(given).any():
            require_same_rows(known, given, f"The data and {name}")
    array = np.array(values)
    if array.ndim == 1 and len(array) == design.n_input:
        return array[design.kept]
    if array.shape != design.y.shape:
        raise ValueError(
            f"{name} must have one value for each of the {design.n_input} rows; "
            f"got shape {array.shape}."
        )
    return array
