"""The functions and constants that a formula can use, with R's meaning."""

import builtins
import functools
import itertools
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..exceptions import warn
from . import columns, library
from .bases import State, as_column, center, finite, ns, poly, scale, spline, standardize, stateful
from .operators import ifelse, operate, require_aligned, widen
from .wording import listing, show

# A name imported from one of these, such as math's log or NumPy's poly, does not hide ours.
_LIBRARIES = {"numpy", "math", "scipy", "sklearn", "statistics", "patsy", "formulaic", "pandas"}


class Contrasted(NamedTuple):
    """A factor with contrasts of the user's choice."""

    values: pd.Series
    contrasts: Any


def _categorical(factor: columns.Factor, index: pd.Index) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(factor.codes, factor.levels, factor.ordered), index)


def log(x: Any, base: Any = None) -> Any:
    logarithm = np.log(widen(x))
    return logarithm if base is None else operate("Div", logarithm, np.log(widen(base)))


@stateful
def factor(
    x: Any, levels: Any = None, labels: Any = None, ordered: Any = None, *, _state: State
) -> pd.Series:
    x = as_column(x)
    found = columns.to_factor(x)
    if levels is None:
        if not _state:
            used = found.on(np.flatnonzero(found.codes >= 0))
            _state.update(levels=used.levels, ordered=used.ordered)
        levels = _state["levels"]
        codes = columns.match_levels(x, levels, "its argument")
    else:
        _state.setdefault("ordered", found.ordered)
        levels = pd.Index(levels)
        where = [_level_position(label, levels) for label in found.levels.tolist()]
        codes = np.array([*where, -1], dtype=np.intp)[found.codes]
    if labels is not None:
        if len(labels) != len(levels):
            raise ValueError(f"it has {len(levels)} levels, but {len(labels)} labels.")
        merged, levels = pd.factorize(pd.Index(labels))
        codes = np.append(merged, -1)[codes]
    ordered = _state["ordered"] if ordered is None else bool(ordered)
    return _categorical(columns.Factor(codes, levels, ordered), x.index)


def _level_position(label: Any, levels: pd.Index) -> int:
    """As in R, where all levels are text, 6 and "6" name the same one. -1 if there is none."""
    spellings = [str(x).removesuffix(".0") for x in [label, *levels.tolist()]]
    return spellings.index(spellings[0], 1) - 1 if spellings.count(spellings[0]) > 1 else -1


@stateful
def ordered(x: Any, levels: Any = None, labels: Any = None, *, _state: State) -> pd.Series:
    return factor(x, levels, labels, True, _state=_state)


@stateful
def C(x: Any, contrasts: Any = None, *, levels: Any = None, _state: State) -> Any:
    values = factor(x, levels, _state=_state)
    return values if contrasts is None else Contrasted(values, contrasts)


@stateful
def relevel(x: Any, ref: Any, *, _state: State) -> pd.Series:
    values = factor(x, ordered=False, _state=_state)
    levels = values.cat.categories
    first = _level_position(ref, levels)
    if isinstance(ref, int) and 1 <= ref <= len(levels):  # R reads a number as a position
        if first not in (-1, ref - 1):
            raise ValueError(f"ref={ref} could be a level or a position. Put the level in quotes.")
        first = ref - 1
    if first < 0:
        raise ValueError(f"{show(ref)} is not among the levels {listing(levels)}.")
    return values.cat.reorder_categories(levels.delete(first).insert(0, levels[first]))


@stateful
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    *,
    _state: State,
) -> pd.Series:
    x = finite(x)
    if not _state:
        edges = np.sort(breaks).astype(float) if np.ndim(breaks) else None
        if edges is None:  # R widens the range by 0.1% at both ends
            edges = np.linspace(x.min(), x.max(), int(breaks) + 1)
            edges[[0, -1]] += np.array([-1, 1]) * (x.max() - x.min()) / 1000
        _state["edges"] = edges
    edges = _state["edges"]
    codes = pd.cut(x, edges, right=right, labels=False).to_numpy(dtype=float, copy=True)
    if include_lowest:
        codes[x.to_numpy() == edges[0 if right else -1]] = 0 if right else len(edges) - 2
    if labels is False:
        return pd.Series(codes + 1, x.index)
    if labels is None:
        digits = next(d for d in range(3, 18) if len({f"{e:.{d}g}" for e in edges}) == len(edges))
        left, close = "(]" if right else "[)"
        pairs = itertools.pairwise(edges)
        labels = [f"{left}{a:.{digits}g},{b:.{digits}g}{close}" for a, b in pairs]
    whole = np.nan_to_num(codes, nan=-1).astype(np.intp)
    return _categorical(columns.Factor(whole, pd.Index(labels)), x.index)


def as_numeric(x: Any) -> Any:
    if not isinstance(x, pd.Series):
        return np.asarray(x, dtype=np.float64)[()]
    if x.dtype == "category":
        return x.cat.codes.astype(float).where(x.notna().to_numpy()) + 1
    if columns.kind_of(x) == columns.TEXT:
        text, x = x.dropna(), pd.to_numeric(x, errors="coerce")
        if lost := text[pd.to_numeric(text, errors="coerce").isna().to_numpy()].tolist():
            warn(f"Text that is no number is taken as missing: {listing(dict.fromkeys(lost))}.")
    return pd.Series(columns.to_floats(x, "its argument"), x.index)


def as_character(x: Any) -> pd.Series:
    text = as_column(x).astype(object).map(lambda v: str(v).removesuffix(".0"), na_action="ignore")
    return text.astype("category")


def as_integer(x: Any) -> Any:
    return np.trunc(as_numeric(x))


def cbind(*unnamed: Any, **named: Any) -> pd.DataFrame:
    parts: dict[Any, Any] = {**dict(enumerate(unnamed, 1)), **named}
    require_aligned(tuple(parts.values()))
    return pd.DataFrame({label: widen(part) for label, part in parts.items()})


def combine(*values: Any) -> list[Any]:
    return [item for value in values for item in ([value] if np.ndim(value) == 0 else value)]


def span(first: int, last: int) -> list[int]:
    step = 1 if first <= last else -1
    return list(range(first, last + step, step))


def identity(x: Any) -> Any:
    return x


def round_(x: Any, digits: int = 0) -> Any:
    return np.round(widen(x), digits)


def lag(x: Any, offset: int = 1) -> pd.Series:
    return as_column(x).shift(offset)


def _parallel(function: Any, *values: Any) -> Any:
    require_aligned(values)
    return functools.reduce(function, map(widen, values))


def _summary(method: str, *values: Any, na_rm: bool = True) -> Any:
    """A statistic of the values that are not missing."""
    if len(values) > 1 and method not in ("min", "max", "sum"):
        raise ValueError(f"{method} takes one argument.")
    return getattr(pd.Series(np.hstack([widen(v) for v in values]), dtype=float), method)()


def quantile(x: Any, probs: Any = (0, 0.25, 0.5, 0.75, 1), na_rm: bool = True) -> Any:
    return np.nanquantile(widen(x), probs)


def mad(x: Any, na_rm: bool = True) -> Any:
    return 1.4826 * _summary("median", abs(x - _summary("median", x)))


_FROM_NUMPY = "abs sqrt exp exp2 expm1 log2 log10 log1p sin cos tan sinh cosh tanh floor sign trunc"
FUNCTIONS: dict[str, Any] = {
    **{name: getattr(np, name) for name in _FROM_NUMPY.split()},
    **{name: getattr(np, f"arc{name[1:]}") for name in ("asin", "acos", "atan", "asinh", "atanh")},
    **{f.__name__: f for f in (log, ifelse, scale, center, standardize, poly, cbind, cut, lag)},
    **{f.__name__: f for f in (factor, ordered, C, relevel, as_numeric, as_integer, quantile, mad)},
    **{m: functools.partial(_summary, m) for m in ("mean", "median", "var", "min", "max", "sum")},
    **{name: stateful(functools.partial(spline, name)) for name in ("bs", "cr", "cs", "cc")},
    "sd": functools.partial(_summary, "std"),
    "pmin": functools.partial(_parallel, np.minimum),
    "pmax": functools.partial(_parallel, np.maximum),
    "ns": ns,
    "as_character": as_character,
    "as_factor": factor,
    "as_ordered": ordered,
    "as_double": as_numeric,
    "is_na": pd.isna,
    "ceiling": np.ceil,
    "round": round_,
    "length": len,
    "I": identity,
    "c": combine,
    "_span": span,
}
KEEP_LABELS = (factor, ordered, C, relevel)
VALUES: dict[str, Any] = {"np": np, "pd": pd, "pi": np.pi, "NA": np.nan, "Inf": np.inf}
VALUES |= {"TRUE": True, "FALSE": False, "T": True, "F": False, "NULL": None, "_span": span}
UNSUPPORTED = {
    "offset": "Subtract the offset from a numeric response: I(y - o) ~ a.",
    "s": "For a spline, use bs(x, df=5).",
    "interaction": "Write f:g.",
}
_BUILTINS = ("int", "float", "str", "bool", "object")


def is_known(function: Any) -> bool:
    """Whether a function is known to treat each row on its own, or to remember what it learns."""
    return isinstance(function, np.ufunc) or any(function is f for f in FUNCTIONS.values())


def look_up(name: str, called: bool, variables: Mapping[str, Any]) -> Any:
    """What a name that is no column stands for; a ``KeyError`` if nothing.

    As in R, the user's own definitions come first, and a called name skips what is no function.
    """
    if name in variables and (not called or callable(variables[name])):
        value = variables[name]
        module = getattr(value, "__module__", None) or type(value).__module__
        ours = name in FUNCTIONS or name in library.CONTRASTS
        if not (ours and callable(value) and module.partition(".")[0] in _LIBRARIES):
            return value
    if name in library.CONTRASTS:
        return library.contrast(name)
    if not called and name in VALUES:
        return VALUES[name]
    if called and name in FUNCTIONS:
        return FUNCTIONS[name]
    return vars(builtins)[name if called or name in _BUILTINS else ""]
