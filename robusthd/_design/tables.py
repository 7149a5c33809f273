"""Every container that users pass, seen as a pandas frame."""

import contextlib
import difflib
import functools
import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array, Flags, Floats, Indices
from . import columns
from .wording import listing, quote, show

# Containers that hold no dense values yet, by the method that gives them some.
_UNREADY = ("collect", "compute", "toarray", "todense")
_MAX_SLICES = 8
_WIDE = 500
_SMALL = 50_000  # Cells, which take less time to copy than to select.


def _is_polars(data: Any) -> bool:
    return type(data).__module__.startswith("polars.")


def _from_polars(frame: Any) -> pd.DataFrame:
    """Numbers move a dtype at a time. Polars' own ``to_pandas`` would need pyarrow."""
    names, by_dtype = frame.columns, defaultdict(list)
    for j, dtype in enumerate(frame.dtypes):
        by_dtype[dtype].append(j)
    parts = []
    for dtype, where in by_dtype.items():
        kind = type(dtype).__name__
        if dtype.is_float() or (dtype.is_integer() and "128" not in kind):
            parts.append(pd.DataFrame(frame[:, where].to_numpy(), columns=where, copy=False))
            continue
        target = pd.CategoricalDtype(list(dtype.categories)) if kind == "Enum" else None
        for j in where:
            values = frame.to_series(j).to_list()
            parts.append(pd.Series(values, name=j, dtype=target))
    if not parts:
        return pd.DataFrame()
    return pd.concat(parts, axis=1).sort_index(axis=1).set_axis(names, axis=1)


def _to_array(data: Any, name: str) -> Array:
    for method in _UNREADY:
        if hasattr(data, method):
            raise TypeError(
                f"{name} is a {type(data).__name__}, but must be dense and in memory. "
                f"Call its .{method}() first."
            )
    try:
        array = np.asarray(data)
    except ValueError:
        raise ValueError(f"The rows of {name} differ in length. Make them equal.") from None
    if array.ndim == 0:
        hint = " Read a file with pandas first." if isinstance(data, str) else ""
        raise TypeError(f"{name} must be a data frame or an array, not {show(data)}.{hint}")
    if array.ndim > 2:
        raise ValueError(f"{name} has shape {array.shape}. Reshape it to rows and columns.")
    if array.dtype.kind in "US" and not isinstance(data, np.ndarray):
        array = np.array(data, dtype=object)  # NumPy would turn a list's numbers into text
    if not array.dtype.isnative:
        array = array.astype(array.dtype.newbyteorder("="))
    if np.ma.is_masked(data):
        numeric = array.dtype.kind in columns.NUMERIC_KINDS
        array = np.where(data.mask, np.nan, array if numeric else array.astype(object))
    return array


def require_same_rows(first: pd.Index, second: pd.Index, what: str) -> None:
    """The one rule for labelled rows from two sources: they match, or we stop."""
    if len(first) != len(second):
        raise ValueError(
            f"{what} differ in length: {len(first):,} and {len(second):,} rows. "
            "Pass the same rows in both."
        )
    if first.equals(second):
        return
    for i, (a, b) in enumerate(zip(first, second, strict=True)):
        if show(a) != show(b) and (a is pd.NA or b is pd.NA or a != b):
            raise ValueError(
                f"{what} have different indexes: row {i} is {show(a)} in one and {show(b)} in "
                "the other. Align them with .loc or .reindex, or use .to_numpy() to match by "
                "position."
            )


def _from_mapping(data: Mapping[Any, Any], name: str) -> tuple[pd.DataFrame, bool]:
    if all(map(pd.api.types.is_scalar, data.values())):
        return pd.Series(data, dtype=object).to_frame().T, False
    vectors = {key: to_series(value, f"{name}[{show(key)}]") for key, value in data.items()}
    first = next((key for key, (_, labelled) in vectors.items() if labelled), next(iter(data)))
    index = vectors[first][0].index
    for key, (values, labelled) in vectors.items():
        if labelled or len(values) != len(index):
            require_same_rows(index, values.index, f"{show(first)} and {show(key)} of {name}")
    frame = pd.DataFrame({key: values.array for key, (values, _) in vectors.items()}, index)
    return frame, vectors[first][1]


def to_frame(data: Any, name: str) -> tuple[pd.DataFrame, bool, bool]:
    """A frame, and whether its row labels and its column labels are the user's own."""
    if isinstance(data, pd.DataFrame):
        return data, True, True
    if isinstance(data, pd.Series):
        return data.to_frame(), True, data.name is not None
    if isinstance(data, pd.Index | pd.api.extensions.ExtensionArray):
        return pd.Series(data).to_frame(), False, False
    if isinstance(data, Mapping):
        return *_from_mapping(data, name), True
    if _is_polars(data) and hasattr(data, "to_numpy"):
        frame = _from_polars(data.to_frame() if hasattr(data, "to_frame") else data)
        return frame, False, list(frame.columns) != [""]
    if hasattr(data, "to_pandas"):
        frame, _, named = to_frame(data.to_pandas(), name)
        return frame, not isinstance(frame.index, pd.RangeIndex), named
    if isinstance(data, list) and data and all(isinstance(row, dict) for row in data):
        return pd.DataFrame(data), False, True
    array = _to_array(data, name)
    return pd.DataFrame(array, copy=False), False, array.dtype.names is not None


def to_series(data: Any, name: str) -> tuple[pd.Series, bool]:
    """One column, and whether its row labels are the user's own."""
    if isinstance(data, pd.Series):
        return data, True
    if type(data) is np.ndarray and data.ndim == 1 and data.dtype == np.float64:
        return pd.Series(data, copy=False), False
    frame, labelled, named = to_frame(data, name)
    if frame.shape[1] != 1:
        raise ValueError(f"{name} must be one column, but has shape {frame.shape}. Select one.")
    return frame.iloc[:, 0].rename(frame.columns[0] if named else None), labelled


class Table:
    """A frame read by position, so that no label, repeated or odd, can mislead."""

    def __init__(self, frame: pd.DataFrame, name: str, has_rows: bool = True) -> None:
        self.frame, self.name, self.index = frame, name, frame.index
        self.has_rows = has_rows  # Whether the row labels are the user's own.

    @functools.cached_property
    def labels(self) -> list[Hashable]:
        return self.frame.columns.tolist()

    @functools.cached_property
    def positions(self) -> dict[Hashable, int]:
        return dict(zip(self.labels, range(len(self.labels)), strict=True))

    @functools.cached_property
    def _spellings(self) -> dict[str, int]:
        return {str(label).strip(): j for j, label in enumerate(self.labels)}

    @functools.cached_property
    def plain(self) -> Flags:
        """Which columns have a numeric dtype, and so can be copied as a block."""
        dtypes = self.frame.dtypes.tolist()
        if dtypes.count(np.dtype(float)) == len(dtypes):
            return np.ones(len(dtypes), bool)
        return np.array([dtype.kind in columns.NUMERIC_KINDS for dtype in dtypes], dtype=bool)

    def find(self, label: Hashable) -> int | None:
        """Position of a label; failing that, of one spelt the same, such as 1 or ``" a"``."""
        if label in self.positions:
            return self.positions[label]
        spelling = str(label).strip()
        if spelling in self._spellings and len(self._spellings) < len(self.positions):
            alike = {other for other in self.labels if str(other).strip() == spelling}
            if len(alike) > 1:
                raise ValueError(
                    f"{show(label)} could mean any of the columns {listing(alike)} of "
                    f"{self.name}. Rename them."
                )
        return self._spellings.get(spelling)

    def locate(self, labels: Sequence[Hashable]) -> Indices:
        """Positions of labels that must all be there, once."""
        found = list(map(self.positions.get, labels))
        if None in found:
            found = list(map(self.find, labels))
        if None in found:
            absent = [label for label, j in zip(labels, found, strict=True) if j is None]
            raise ValueError(
                f"{self.name} lacks columns that the fit uses: {listing(absent)}. "
                + self.suggest(str(absent[0]))
            )
        where = np.array(found, dtype=np.intp)
        self.require_unique(where)
        return where

    def suggest(self, name: str) -> str:
        """What the user may have meant by a name that is no column."""
        if len(self.labels) == 1 and (separators := set(str(self.labels[0])) & set(";,\t|")):
            return (
                f"Its only column is {show(self.labels[0])}: "
                f"read the file with sep={min(separators)!r}."
            )
        folded = {spelling.casefold(): j for spelling, j in self._spellings.items()}
        for near in difflib.get_close_matches(name.casefold(), folded, n=1):
            return f"Did you mean {quote(self.labels[folded[near]])}?"
        hint = ""
        if any(spelling.startswith("Unnamed: ") for spelling in self._spellings):
            hint = " If the file has lines above its header, read it with skiprows=."
        return f"Its columns are {listing(self.labels)}.{hint}" if self.labels else "It is empty."

    def require_unique(self, where: Indices) -> None:
        if len(self.positions) < len(self.labels):
            counts = Counter(self.labels)
            used = dict.fromkeys(self.labels[j] for j in where)
            if repeated := [label for label in used if counts[label] > 1]:
                raise ValueError(
                    f"{self.name} has duplicate column names: {listing(repeated)}. Rename them, "
                    "or keep the first of each with df.loc[:, ~df.columns.duplicated()]."
                )

    def holding(self, values: Any) -> int | None:
        """Position of the column with the name and the values of this Series, if there is one."""
        j = self.positions.get(values.name) if isinstance(values, pd.Series) else None
        return j if j is not None and self.column(j).array.equals(values.array) else None

    def boxed_numbers(self, where: Indices) -> Indices:
        """Those of these columns that hold numbers as objects, as after a transposition.

        They are judged as one block, for speed. One that is missed is later read on its own.
        """
        dtypes = self.frame.dtypes.to_numpy()[where]
        where = where[[isinstance(dtype, np.dtypes.ObjectDType) for dtype in dtypes]]
        if len(where) < 2 or not len(self.index):
            return where[:0]
        objects = self.frame.iloc[:, where].to_numpy()
        likely = np.array([isinstance(value, int | float) for value in objects[0]])
        numeric = columns.kind_of_objects(objects[:, likely]) == columns.NUMBERS
        return where[likely & numeric]

    def what(self, j: int) -> str:
        return f"Column {show(self.labels[j])} of {self.name}"

    def column(self, j: int) -> pd.Series:
        if len(self.positions) == len(self.labels) and isinstance(self.labels[j], str):
            return self.frame[self.labels[j]]  # quicker than by position
        return self.frame.iloc[:, j]

    def _floats(self, where: slice | Indices) -> Floats:
        everything = isinstance(where, slice) and where == slice(None)
        part, plain = self.frame if everything else self.frame.iloc[:, where], self.plain[where]
        if plain.all():
            return part.to_numpy(dtype=np.float64)
        objects = part.to_numpy(dtype=object)
        categorical = any(isinstance(dtype, pd.CategoricalDtype) for dtype in part.dtypes)
        if not categorical and columns.kind_of_objects(objects) == columns.NUMBERS:
            with contextlib.suppress(ValueError):  # raised again below, with the column's name
                return columns.objects_to_floats(objects, self.name)
        each = np.arange(len(self.plain))[where]
        return np.array([columns.to_floats(self.column(j), self.what(j)) for j in each]).T

    def block(self, where: Indices) -> Floats:
        """A new Fortran array of these columns, which must be numeric."""
        edges = [0, *(np.flatnonzero(where[1:] - where[:-1] != 1) + 1).tolist(), len(where)]
        # read_csv stores each column apart, and pandas selects such columns far more slowly than
        # it converts a whole frame.
        at_once = len(where) > _WIDE or (len(where) > 0 and self.frame.size < _SMALL)
        if at_once and 4 * len(where) > 3 * len(self.plain) and self.plain.all():
            whole = self.frame.to_numpy(dtype=np.float64, copy=True)
            run = slice(where[0], where[-1] + 1)
            return np.asfortranarray(whole[:, run if len(edges) == 2 else where])
        out = np.empty((len(self.index), len(where)), order="F")
        if at_once or len(edges) > _MAX_SLICES:
            out[:] = self._floats(where)
        elif len(where):  # A slice is a view, so each run of neighbours is copied only once.
            for start, stop in itertools.pairwise(edges):
                out[:, start:stop] = self._floats(slice(where[start], where[stop - 1] + 1))
        return out


def as_matrix(x: Any, name: str) -> tuple[Floats, pd.Index | None, pd.Index | None]:
    """A numeric table as Fortran float64, with its row and column labels, if it has any.

    The result may share memory with ``x``. NaN stays; an infinite value is an error. A vector
    becomes one column.
    """
    frame, labelled, named = to_frame(x, name)
    values = Table(frame, name)._floats(slice(None))
    rows = frame.index if labelled else None
    columns.refuse_infinite(values, rows, frame.columns, name)
    return np.asfortranarray(values), rows, frame.columns if named else None


def as_vector(x: Any, name: str) -> tuple[Floats, pd.Index | None]:
    """One numeric column as contiguous float64, with its row labels. See :func:`as_matrix`."""
    series, labelled = to_series(x, name)
    values = columns.to_floats(series, name)
    rows = series.index if labelled else None
    columns.refuse_infinite(values[:, None], rows, (), name)
    return np.ascontiguousarray(values), rows
