"""Take the labels off a vector or table, and put them back on what is computed from it."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from robusthd._design import as_matrix
from robusthd._typing import Floats


@dataclass(frozen=True)
class Labelled:
    values: Floats  # (n, p), with NaN for missing values. May be the caller's own memory.
    rows: pd.Index | None
    columns: pd.Index | None
    is_vector: bool
    name: Hashable

    @classmethod
    def read(cls, x: Any, name: str) -> "Labelled":
        values, rows, columns = as_matrix(x, name)
        if not values.size:
            raise ValueError(f"{name} is empty; it needs at least one row and one column.")
        is_vector = values.shape[1] == 1 and np.ndim(x) == 1
        if isinstance(x, pd.DataFrame):
            rows, columns = x.index, x.columns
        return cls(
            values, rows, columns, is_vector, getattr(x, "name", None) if is_vector else None
        )

    def like(self, values: Floats) -> Any:
        if self.is_vector:
            return self.by_row(values[:, 0], self.name)
        if self.columns is None:
            return values
        return pd.DataFrame(values, self.rows, self.columns, copy=False)

    def by_row(self, values: Floats, name: Hashable = None) -> Any:
        return values if self.rows is None else pd.Series(values, self.rows, name=name)

    def by_column(self, values: Floats) -> Any:
        if self.is_vector:
            return float(values[0])
        return values if self.columns is None else pd.Series(values, self.columns)
