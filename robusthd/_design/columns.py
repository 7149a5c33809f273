"""The one policy on types: a column is numbers, a factor, or an error that says why."""

import numbers
import re
from collections import Counter
from collections.abc import Hashable, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._typing import Array, Floats, Indices
from ..exceptions import warn
from .wording import listing, show

NUMERIC_KINDS = "fiub"  # dtype.kind, which nullable, Arrow and sparse dtypes report too
NUMBERS, TEXT, CATEGORIES = "numbers", "text", "categories"

# A number as people type it: any separators, a sign or bound, a currency or a percent sign.
_TYPED_NUMBER = re.compile(
    r"[-+−–<>≤≥~=('$€£¥\s]*[.,]?\d[\d.,'’\s]*(?:[eEdD][-+]?\d+)?[-)%*$€£¥\s]*"
)
_WITH_UNIT = re.compile(r"[-+]?\d[\d.,]*\s*(\D{1,12}[23]?)")
_MISSING_MARKS = {"?", ".", "NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NULL", "null"}
_CODE = re.compile(r"[-+]?\d+")
_CONVERSIONS = {
    "dates": "Convert to a number first, such as (d - d.min()).dt.days.",
    "durations": "Convert to a number first, such as d.dt.total_seconds().",
    "complex numbers": "Take np.real, np.imag or np.abs first.",
    CATEGORIES: "If its labels are numbers, convert it with astype(float).",
}


class Factor(NamedTuple):
    """Labels as positions in ``levels``; -1 is missing."""

    codes: Indices
    levels: pd.Index
    ordered: bool = False
    contrasts: Any = None

    def on(self, rows: Indices) -> "Factor":
        """These complete rows, without the levels that they do not use."""
        codes = self.codes[rows]
        used = np.bincount(codes, minlength=len(self.levels)) > 0
        if used.all():
            return self._replace(codes=codes)
        return self._replace(codes=(np.cumsum(used) - 1)[codes], levels=self.levels[used])


def _kind_of_type(cls: type) -> str:
    name = cls.__name__.lower()
    if "timedelta" in name or name == "time":
        return "durations"
    if issubclass(cls, numbers.Real | Decimal | np.bool_):
        return NUMBERS
    if issubclass(cls, str):
        return TEXT
    if name.startswith(("date", "timestamp", "period")):
        return "dates"
    return "complex numbers" if "complex" in name else f"{cls.__name__} objects"


def kind_of_objects(values: Array) -> str:
    """What an object array holds. Numbers mixed with text are text."""
    kinds = {_kind_of_type(cls) for cls in set(map(type, values[~pd.isna(values)]))} - {NUMBERS}
    return min(kinds - {TEXT} or kinds, default=NUMBERS)


def kind_of(values: pd.Series) -> str:
    """``NUMBERS``, ``TEXT``, ``CATEGORIES``, or a description of something we cannot use."""
    dtype = values.dtype
    if isinstance(dtype, pd.CategoricalDtype) or _is_arrow_dictionary(dtype):
        return CATEGORIES
    if dtype.kind in NUMERIC_KINDS:
        return NUMBERS
    if isinstance(dtype, pd.StringDtype):
        return NUMBERS if values.array.isna().all() else TEXT
    return kind_of_objects(values.to_numpy(dtype=object))


def _is_arrow_dictionary(dtype: Any) -> bool:
    return hasattr(getattr(dtype, "pyarrow_dtype", None), "index_type")


def objects_to_floats(values: Array, what: str) -> Floats:
    try:
        return np.where(pd.isna(values), np.nan, values).astype(np.float64)
    except OverflowError:
        raise ValueError(f"{what} holds a number too large for a float. Rescale it.") from None


def to_floats(values: pd.Series, what: str) -> Floats:
    """The numbers of a column, with NaN for every kind of missing value."""
    kind = kind_of(values)
    if kind == NUMBERS and values.dtype.kind in NUMERIC_KINDS:
        return values.to_numpy(dtype=np.float64, na_value=np.nan)
    if kind == NUMBERS or values.isna().all():
        return objects_to_floats(values.to_numpy(dtype=object), what)
    if kind == TEXT:
        raise ValueError(f"{what} must be numeric, but {_diagnose(values)}")
    remedy = _CONVERSIONS.get(kind, "Convert it to numbers or text first.")
    raise TypeError(
        f"{what} must be numeric, but holds {kind}, such as {show(values.dropna().iloc[0])}. "
        + remedy
    )


def _diagnose(values: pd.Series) -> str:
    """Why a column is text, with the value to blame and the remedy."""
    present = values.dropna().astype(object)
    unread = present[pd.to_numeric(present, errors="coerce").isna().to_numpy()]
    if unread.empty:
        sample = next(value for value in present if isinstance(value, str))
        return f"holds numbers as text, such as {show(sample)}. Convert it with pd.to_numeric."
    sample = unread.iloc[0]
    found = f"holds the text {show(sample)} in row {show(unread.index[0])}. "
    if not _TYPED_NUMBER.fullmatch(str(sample)):
        if not any(_TYPED_NUMBER.fullmatch(str(value)) for value in present.unique()):
            return found + "Code its labels as numbers first."
        return found + (
            f"If that marks a missing value, read the file with na_values=[{show(sample)}]."
        )
    if "," in sample:
        return found + "Read a decimal comma with decimal=',', or separators with thousands=','."
    return found + "Rewrite such values as plain numbers, like -1234.5, then use pd.to_numeric."


def to_factor(values: pd.Series) -> Factor:
    """Any column as a factor. Categories keep their order; other labels are sorted.

    Text loses the blanks around it, and blank text is missing.
    """
    if _is_arrow_dictionary(values.dtype):
        arrow = values.array.__arrow_array__()
        values = arrow.to_pandas() if arrow.type.ordered else pd.Series(arrow.to_pylist())
    if isinstance(values.dtype, pd.CategoricalDtype):
        array = values.array
        return Factor(array.codes.astype(np.intp), array.categories, bool(array.ordered))
    if kind_of(values) == TEXT:
        codes, found = values.array.factorize()
        labels = [str(label).strip() for label in found.tolist()]
        rank = {label: i for i, label in enumerate(sorted(set(labels) - {""}))}
        ranks = np.array([*(rank.get(label, -1) for label in labels), -1], dtype=np.intp)
        return Factor(ranks[codes], pd.Index(list(rank)))
    codes, found = pd.factorize(values)
    if found.dtype.kind == "f":
        found = found.where(~np.isnan(found.to_numpy(dtype=float)))  # Arrow's NaN is not its null
    ranks, levels = pd.factorize(found.infer_objects(), sort=True)
    return Factor(np.append(ranks, -1)[codes], levels)


def refuse_spoilt_numbers(values: pd.Series, factor: Factor, what: str, override: str) -> None:
    """Stop at text that was probably meant as numbers. A few whole-number codes are labels."""
    levels = factor.levels.tolist()
    numeric = sum(_TYPED_NUMBER.fullmatch(level) is not None for level in levels)
    if len(levels) > 10:  # a few doses such as "10 mg" are a factor, and many are a measurement
        units = Counter(match[1] for match in map(_WITH_UNIT.fullmatch, levels) if match)
        for unit, count in units.most_common(1):
            if 2 * count > len(levels) > 2 * numeric:
                raise ValueError(
                    f"{what} looks like numbers with the unit {show(unit)}. Remove it with "
                    f".str.removesuffix({show(unit)}), then use pd.to_numeric. {override}"
                )
    if not numeric or 2 * numeric < len(levels):
        if marks := _MISSING_MARKS.intersection(levels):
            warn(
                f"{what} has the level {show(min(marks))}. If that marks a missing value, read "
                f"the file with na_values=[{show(min(marks))}]. {override}"
            )
        return
    present = int(np.count_nonzero(factor.codes >= 0))
    few = len(levels) <= max(10, present // 4)
    if few and present == values.count() and all(map(_CODE.fullmatch, levels)):
        return
    raise ValueError(f"{what} looks numeric, but {_diagnose(values)} {override}")


def _bare(label: Any) -> Any:
    return label.strip() if isinstance(label, str) else label


def match_levels(values: pd.Series, levels: pd.Index, what: str, lost: Any = False) -> Indices:
    """Positions of new labels in the ``levels`` of a fit; -1 is missing.

    An unseen label is an error, except in the rows flagged as ``lost``, which get no prediction.
    """
    new = to_factor(values)
    new_labels, known = new.levels.tolist(), levels.tolist()
    position = {_bare(label): i for i, label in enumerate(known)}
    position |= {label: i for i, label in enumerate(known)}
    found = [position.get(label if label in position else _bare(label), -1) for label in new_labels]
    codes = np.array([*found, -1], dtype=np.intp)[new.codes]
    if -1 not in found:
        return codes
    strange = (codes < 0) & (new.codes >= 0) & np.logical_not(lost)
    unseen = [new_labels[i] for i in np.unique(new.codes[strange])]
    if not unseen:
        return codes
    was, now = (kind_of(pd.Series(labels, dtype=object)) for labels in (known, unseen))
    if was != now:
        raise ValueError(
            f"{what} holds {now} ({listing(unseen, 3)}), but was a factor of {was} in the fit. "
            f"Give it labels from {listing(known)}."
        )
    raise ValueError(
        f"{what} has levels that the fit has not seen: {listing(unseen)}. "
        f"Use the known levels ({listing(known)}), or leave those rows out."
    )


def refuse_infinite(X: Floats, rows: pd.Index | None, labels: Sequence[Hashable], of: str) -> None:
    """Name the first infinite entry of a matrix, if there is one."""
    infinite = np.isinf(X)
    if infinite.any():
        j = int(infinite.any(axis=0).argmax())
        i = int(infinite[:, j].argmax())
        where = f"Column {show(labels[j])} of {of}" if len(labels) else of
        raise ValueError(
            f"{where} is infinite ({X[i, j]}) in row {show(i if rows is None else rows[i])}. "
            "Correct the value, or replace it with NaN to treat it as missing."
        )
