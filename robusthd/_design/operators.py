"""Operators and calls on columns, with R's meaning: no wrap-around, and NA stays NA."""

import functools
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from . import columns
from .tables import require_same_rows
from .wording import show

_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "Add": operator.add,
    "Sub": operator.sub,
    "Mult": operator.mul,
    "Div": operator.truediv,
    "FloorDiv": operator.floordiv,
    "Mod": operator.mod,
    "Pow": operator.pow,
    "MatMult": operator.matmul,
    "USub": operator.neg,
    "UAdd": operator.pos,
}
_COMPARISONS = {
    "Eq": operator.eq,
    "NotEq": operator.ne,
    "Lt": operator.lt,
    "LtE": operator.le,
    "Gt": operator.gt,
    "GtE": operator.ge,
}


def name_of(x: pd.Series) -> str:
    return "its operand" if x.name is None else f"column {show(x.name)}"


def widen(x: Any) -> Any:
    """An operand as float64, so that TRUE + TRUE is 2 and text is an error. Times stay."""
    if isinstance(x, pd.DataFrame):
        return x.astype({c: float for c, dtype in x.dtypes.items() if dtype.kind in "iub"})
    if isinstance(x, pd.Series) and x.dtype.kind not in "mM":
        return pd.Series(columns.to_floats(x, name_of(x)), x.index)
    if isinstance(x, np.ndarray | np.generic) and x.dtype.kind in "fiub":
        return x.astype(np.float64)
    return x


def _logical(x: Any) -> Any:
    """A column as nullable booleans, whose ``&`` and ``|`` treat NA as R does."""
    if not isinstance(x, pd.Series):
        return np.asarray(x, dtype=bool)[()]
    values = columns.to_floats(x, name_of(x))
    return pd.Series(pd.arrays.BooleanArray(values != 0, np.isnan(values)), x.index)


def _plain(x: Any) -> Any:
    return x.astype(bool) if isinstance(x, pd.Series) and not x.hasnans else x


def require_aligned(values: tuple[Any, ...]) -> None:
    labelled = [value for value in values if isinstance(value, pd.Series)]
    for other in labelled[1:]:
        require_same_rows(labelled[0].index, other.index, "Its operands")


def _compare(name: str, a: Any, b: Any) -> Any:
    for column, value in ((a, b), (b, a)):
        if isinstance(column, pd.Series) and isinstance(value, str | int | float):
            labels = pd.Series(column.cat.categories) if column.dtype == "category" else column
            held = columns.kind_of(labels)
            if held == (columns.NUMBERS if isinstance(value, str) else columns.TEXT):
                raise ValueError(
                    f"it compares {name_of(column)}, which is {held}, with {show(value)}."
                )
    result = _COMPARISONS[name](a, b)
    if not isinstance(result, pd.Series):
        return result
    return _plain(
        result.astype("boolean").mask(np.broadcast_to(pd.isna(a) | pd.isna(b), len(result)))
    )


def operate(name: str, *operands: Any) -> Any:
    """Apply an operator, named as in ``ast``. Missing values stay missing."""
    if name in ("In", "NotIn"):
        x, among = operands
        found = x.isin([among] if pd.api.types.is_scalar(among) else among)
        return found if name == "In" else ~found
    require_aligned(operands)
    if name in _COMPARISONS:
        return _compare(name, *operands)
    if name in ("Not", "Invert"):
        return _plain(~_logical(operands[0]))
    if name in ("And", "Or"):
        join = operator.and_ if name == "And" else operator.or_
        return _plain(functools.reduce(join, map(_logical, operands)))
    if name not in _ARITHMETIC:
        raise ValueError("it has an operator that formulas do not support.")
    if name == "Pow" and isinstance(operands[0], int):
        operands = (np.float64(operands[0]), operands[1])  # Python's own powers are unbounded
    return _ARITHMETIC[name](*map(widen, operands))


def call(
    function: Any, arguments: tuple[Any, ...], options: dict[str, Any], index: pd.Index
) -> Any:
    """Call a function; a result with a value per row comes back as a column."""
    if function is np.where and len(arguments) == 3:
        function = ifelse  # np.where would take a missing condition for a true one
    if isinstance(function, np.ufunc):
        if len(arguments) > function.nin:  # NumPy would write into the extra one
            raise ValueError(
                f"{function.__name__} takes {function.nin} argument(s). "
                "For a logarithm to another base, write log(x, base)."
            )
        require_aligned(arguments)
        if not function.__name__.startswith(("logical_", "bitwise_", "invert")):
            arguments = tuple(map(widen, arguments))
    result = function(*arguments, **options)
    if isinstance(result, np.ndarray | pd.Categorical) and result.shape == (len(index),):
        per_row = any(isinstance(argument, pd.Series) for argument in arguments)
        return pd.Series(result, index) if per_row else result
    return result


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    require_aligned((test, yes, no))
    if not isinstance(test, pd.Series):
        return np.where(test, yes, no)
    test = _logical(test)
    options = [np.asarray(x, dtype=object) for x in (yes, no)]
    chosen = pd.Series(np.where(test.fillna(False).to_numpy(bool), *options), test.index, object)
    chosen = chosen.mask(test.isna().to_numpy())
    if columns.kind_of(chosen) == columns.NUMBERS:
        return pd.Series(columns.to_floats(chosen, "its result"), test.index)
    return chosen
