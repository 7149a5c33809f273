"""The operators, functions and constants that a formula can use, with R's meaning."""

import builtins
import functools
import itertools
import operator
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd

from . import columns, library
from .tables import require_same_rows, to_series
from .wording import listing, show

State = dict[str, Any]
F = TypeVar("F", bound=Callable[..., Any])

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
# A name imported from one of these, such as math's log or NumPy's poly, does not hide ours.
_LIBRARIES = {"numpy", "math", "scipy", "sklearn", "statistics", "patsy", "formulaic", "pandas"}


class Contrasted(NamedTuple):
    """A factor with contrasts of the user's choice."""

    values: pd.Series
    contrasts: Any


def widen(x: Any) -> Any:
    """Integer and boolean arrays as float64: no wrap-around, and TRUE + TRUE is 2."""
    if isinstance(x, pd.DataFrame):
        return x.astype({c: float for c, dtype in x.dtypes.items() if dtype.kind in "iub"})
    if isinstance(x, pd.Series | np.ndarray | np.generic) and x.dtype.kind in "fiub":
        return x.astype(np.float64)
    return x


def _logical(x: Any) -> Any:
    """A column as nullable booleans, whose ``&`` and ``|`` treat NA as R does."""
    if not isinstance(x, pd.Series):
        return np.asarray(x, dtype=bool)[()]
    values = columns.to_floats(x, "A condition")
    return pd.Series(pd.arrays.BooleanArray(values != 0, np.isnan(values)), x.index)


def _plain(x: Any) -> Any:
    return x.astype(bool) if isinstance(x, pd.Series) and not x.hasnans else x


def _require_aligned(values: tuple[Any, ...]) -> None:
    labelled = [value for value in values if isinstance(value, pd.Series)]
    for other in labelled[1:]:
        require_same_rows(labelled[0].index, other.index, "Its operands")


def _compare(name: str, a: Any, b: Any) -> Any:
    for column, value in ((a, b), (b, a)):
        if isinstance(column, pd.Series) and isinstance(value, str | int | float):
            labels = pd.Series(column.cat.categories) if column.dtype == "category" else column
            held = columns.kind_of(labels)
            if held == (columns.NUMBERS if isinstance(value, str) else columns.TEXT):
                raise ValueError(f"it compares {held} with {show(value)}. Check the quotes.")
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
    _require_aligned(operands)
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


def call(function: Any, arguments: tuple[Any, ...], options: State, index: pd.Index) -> Any:
    """Call a function; a result with a value per row comes back as a column."""
    if function is np.where and len(arguments) == 3:
        function = ifelse  # np.where would take a missing condition for a true one
    if isinstance(function, np.ufunc):
        if len(arguments) > function.nin:  # NumPy would write into the extra one
            raise ValueError(
                f"{function.__name__} takes {function.nin} argument(s). "
                "For a logarithm to another base, write log(x, base)."
            )
        _require_aligned(arguments)
        if not function.__name__.startswith(("logical_", "bitwise_", "invert")):
            arguments = tuple(map(widen, arguments))
    result = function(*arguments, **options)
    if isinstance(result, np.ndarray | pd.Categorical) and result.shape == (len(index),):
        per_row = any(isinstance(argument, pd.Series) for argument in arguments)
        return pd.Series(result, index) if per_row else result
    return result


def _stateful(function: F) -> F:
    """Have the function passed a ``_state`` that lasts from the fit to every prediction."""
    function.__is_stateful_transform__ = True  # type: ignore[attr-defined]
    return function


def _column(x: Any) -> pd.Series:
    return to_series(x, "its argument")[0]


def _finite(x: Any) -> pd.Series:
    """A numeric column fit for statistics, which one infinite value would spoil for all rows."""
    x = _column(x)
    values = columns.to_floats(x, "its argument")
    columns.refuse_infinite(values[:, None], x.index, (), "its argument")
    return pd.Series(values, x.index)


def _categorical(factor: columns.Factor, index: pd.Index) -> pd.Series:
    return pd.Series(pd.Categorical.from_codes(factor.codes, factor.levels, factor.ordered), index)


def log(x: Any, base: Any = None) -> Any:
    logarithm = np.log(widen(x))
    return logarithm if base is None else operate("Div", logarithm, np.log(widen(base)))


def ifelse(test: Any, yes: Any, no: Any) -> Any:
    _require_aligned((test, yes, no))
    if not isinstance(test, pd.Series):
        return np.where(test, yes, no)
    test = _logical(test)
    options = [np.asarray(x, dtype=object) for x in (yes, no)]
    chosen = pd.Series(np.where(test.fillna(False).to_numpy(bool), *options), test.index, object)
    chosen = chosen.mask(test.isna().to_numpy())
    if columns.kind_of(chosen) == columns.NUMBERS:
        return pd.Series(columns.to_floats(chosen, "its result"), test.index)
    return chosen


@_stateful
def scale(x: Any, center: Any = True, scale: Any = True, ddof: int = 1, *, _state: State) -> Any:
    x = widen(pd.DataFrame(x)) if isinstance(x, pd.DataFrame) or np.ndim(x) == 2 else _finite(x)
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


@_stateful
def center(x: Any, *, _state: State) -> Any:
    return scale(x, scale=False, _state=_state)


@_stateful
def standardize(
    x: Any, center: Any = True, rescale: Any = True, ddof: int = 0, **state: Any
) -> Any:
    return scale(x, center, rescale, ddof, **state)


@_stateful
def poly(x: Any, *more: Any, degree: Any = 1, raw: bool = False, _state: State) -> pd.DataFrame:
    if len(more) > 1 or (more and np.ndim(more[0])):
        raise ValueError(
            "poly() of several variables is not supported. Use poly(a, 2) * poly(b, 2)."
        )
    x, degree = _finite(x), more[0] if more else degree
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


def _spline(name: str, x: Any, df: Any = None, *more: Any, _state: State, **options: Any) -> Any:
    if "Boundary_knots" in options:
        options["lower_bound"], options["upper_bound"] = options.pop("Boundary_knots")
    if "intercept" in options:
        options["include_intercept"] = options.pop("intercept")
    if options.get("knots") is not None:
        options["knots"] = sorted(np.atleast_1d(options["knots"]).tolist())
    options.setdefault("extrapolation", "extend")
    return library.basis(name, _finite(x), _state, df, *more, **options)


@_stateful
def factor(
    x: Any, levels: Any = None, labels: Any = None, ordered: Any = None, *, _state: State
) -> pd.Series:
    x = _column(x)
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


@_stateful
def ordered(x: Any, levels: Any = None, labels: Any = None, *, _state: State) -> pd.Series:
    return factor(x, levels, labels, True, _state=_state)


@_stateful
def C(x: Any, contrasts: Any = None, *, levels: Any = None, _state: State) -> Any:
    values = factor(x, levels, _state=_state)
    return values if contrasts is None else Contrasted(values, contrasts)


@_stateful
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


@_stateful
def cut(
    x: Any,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    *,
    _state: State,
) -> pd.Series:
    x = _finite(x)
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
        x = pd.to_numeric(x, errors="coerce")
    return pd.Series(columns.to_floats(x, "its argument"), x.index)


def as_integer(x: Any) -> Any:
    return np.trunc(as_numeric(x))


def cbind(*unnamed: Any, **named: Any) -> pd.DataFrame:
    parts: dict[Any, Any] = {**dict(enumerate(unnamed, 1)), **named}
    _require_aligned(tuple(parts.values()))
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
    return _column(x).shift(offset)


def _parallel(function: Any, *values: Any) -> Any:
    _require_aligned(values)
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
    **{name: _stateful(functools.partial(_spline, name)) for name in ("bs", "cr", "cs", "cc")},
    "sd": functools.partial(_summary, "std"),
    "pmin": functools.partial(_parallel, np.minimum),
    "pmax": functools.partial(_parallel, np.maximum),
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
    "ns": "For a natural cubic spline, use cr(x, df=4, constraints='center').",
    "s": "For a spline, use bs(x, df=5).",
    "interaction": "Write f:g.",
}
_BUILTINS = ("int", "float", "str", "bool", "object")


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
