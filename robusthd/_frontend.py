"""What every one-call function does with its data and the arguments that all of them share."""

import functools
import inspect
import textwrap
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, Literal, ParamSpec, TypedDict, TypeVar

import numpy as np

from robusthd import _validate
from robusthd._design import Design, build_design
from robusthd._estimator import Estimator
from robusthd._memory import require_memory
from robusthd._model import Model, Spec, per_row
from robusthd._parallel import Context
from robusthd._spellings import unknown_argument
from robusthd._typing import Seed
from robusthd.exceptions import ConvergenceWarning, RobustHDWarning, warn
from robusthd.results.base import Results
from robusthd.selection import losses
from robusthd.selection.rules import Tuning
from robusthd.selection.splits import as_scheme

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
AnyResults = TypeVar("AnyResults", bound=Results)


class Shared(TypedDict, total=False):
    X: Any
    y: Any
    crit: str | None
    cv: Any
    cost: losses.Cost | str | None
    select_best: str
    se_factor: float
    screen: int | None
    intercept: bool | None
    missing: str
    seed: Seed
    n_jobs: int | None
    executor: Executor | None
    progress: bool


_DATA_DOC = """\
formula, data : str and DataFrame, or X and y
    A formula such as ``"y ~ ."`` with its data, or the predictors and the response. The
    latter may also be given as ``X=`` and ``y=``."""

# Name: (default, type, meaning).
_SHARED: dict[str, tuple[Any, str, str]] = {
    "X": (None, "", ""),
    "y": (None, "", ""),
    "crit": ("CV", '{"CV", "BIC", None}', "How to select a point; None selects nothing."),
    "cv": (
        None,
        "int, array_like or splitter",
        "A number of folds (5 by default), a fold label per row, (train, test) pairs, the result "
        "of `fold_control`, `split_control` or `boot_control`, or a scikit-learn splitter.",
    ),
    "cost": (
        None,
        "callable or str",
        "The loss for cross-validation: ``cost(y, y_hat)``, or a function of the errors.",
    ),
    "select_best": (
        "min",
        '{"min", "hastie"}',
        "Take the least loss, or the simplest fit within ``se_factor`` standard errors of it.",
    ),
    "se_factor": (1.0, "float", "See ``select_best``."),
    "screen": (
        None,
        "int",
        "Keep only this many predictors, by robust correlation, chosen anew in every training set.",
    ),
    "intercept": (None, "bool", "For ``(X, y)``, True by default; a formula says it itself."),
    "missing": ("drop", '{"drop", "raise"}', "What to do about rows with missing values."),
    "seed": (0, "int, Generator or None", "None gives fresh randomness."),
    "n_jobs": (None, "int", "Threads; by default all usable cores. The result is the same."),
    "executor": (None, "concurrent.futures.Executor", "Runs the folds, such as on a cluster."),
    "progress": (True, "bool", "Show a bar on long work in a terminal or notebook."),
}
SELECTION = ("crit", "cv", "cost", "select_best", "se_factor")


def _document(names: list[str]) -> str:
    entries = (
        f"{name} : {_SHARED[name][1]}\n"
        + textwrap.indent(textwrap.fill(_SHARED[name][2], 88), "    ")
        for name in names
        if _SHARED[name][1]
    )
    return "\n".join(entries)


def front_end(
    *, without: tuple[str, ...] = (), **defaults: Any
) -> Callable[[Callable[Arguments, Returned]], Callable[Arguments, Returned]]:
    """Decorate ``def f(formula=None, data=None, *, ..., **shared: Unpack[Shared])``.

    The shared arguments, less ``without``, join the signature and replace ``{shared}`` in the
    docstring, as the data's do ``{data}``. ``defaults`` overrides theirs.
    """
    values = {name: entry[0] for name, entry in _SHARED.items()} | defaults
    offered = [name for name in _SHARED if name not in without]

    def decorate(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
        signature = inspect.signature(function)
        own = list(signature.parameters.values())[:-1]
        keyword = inspect.Parameter.KEYWORD_ONLY
        shared = [inspect.Parameter(name, keyword, default=values[name]) for name in offered]
        signature = signature.replace(parameters=own + shared)

        @functools.wraps(function)
        def wrapper(*args: Any, **kwargs: Any) -> Returned:
            for name in kwargs.keys() - signature.parameters.keys():
                raise unknown_argument(function.__name__, name, signature.parameters)
            unheeded = [name for name in ("cv", "cost") if kwargs.get(name) is not None]
            if unheeded and "crit" not in kwargs and values["crit"] == "BIC":
                warn(
                    f"{function.__name__}() selects by BIC, so {unheeded[0]}= has no effect. "
                    "Add crit='CV' to cross-validate.",
                    RobustHDWarning,
                )
            return function(*args, **(values | kwargs))

        doc = inspect.cleandoc(function.__doc__ or "")
        wrapper.__doc__ = doc.replace("{data}", _DATA_DOC).replace("{shared}", _document(offered))
        wrapper.__signature__ = signature  # type: ignore[attr-defined]
        return wrapper

    return decorate


def design_from(
    formula: Any, data: Any, shared: Shared, response: Literal["numeric", "classes"] = "numeric"
) -> Design:
    for value, name in ((formula, "X"), (data, "y")):
        if value is not None and shared.get(name) is not None:
            raise TypeError(f"Give a formula and data, or X and y; {name} came on top of those.")
    first = shared["X"] if formula is None else formula
    second = shared["y"] if data is None else data
    if first is None or (second is None and not isinstance(first, str)):
        raise TypeError("Give a formula and its data, as in ('y ~ .', data=df), or X and y.")
    return build_design(
        first, second, intercept=shared["intercept"], missing=shared["missing"], response=response
    )


def tuning_from(design: Design, shared: Shared) -> Tuning:
    crit, screen = shared["crit"], shared["screen"]
    if crit is not None:
        crit = _validate.choice(crit, "crit", ("CV", "BIC", "PE")).replace("PE", "CV")
    return Tuning(
        crit,
        as_scheme(shared["cv"], functools.partial(per_row, design), design.n_input),
        losses.as_cost(shared["cost"]),
        _validate.choice(shared["select_best"], "select_best", ("min", "hastie")),
        _validate.number(shared["se_factor"], "se_factor", 0),
        None if screen is None else _validate.integer(screen, "screen", 1),
    )


def _require_representable(design: Design) -> None:
    """Refuse units in which a slope could be beyond the largest floating-point number."""
    X, least = design.X, np.abs(design.y).max() * 1e-305
    suspects = np.flatnonzero(np.abs(X[0] / 2 - X[-1] / 2) < least)
    spread = np.ptp(X[:, suspects] / 2, axis=0)
    for j in suspects[(spread > 0) & (spread < least)][:1]:
        raise ValueError(
            f"Column {design.columns[j]!r} varies by only {np.ptp(X[:, j]):.0e}, and the response "
            f"reaches {least * 1e305:.0e}, so its slope would overflow. Rescale one of them."
        )


def run(
    estimator: Estimator, design: Design, shared: Shared, results: type[AnyResults]
) -> AnyResults:
    """Fit, warn once if that did not converge, and wrap up."""
    ctx = Context.from_arguments(
        shared["seed"], shared["n_jobs"], shared["executor"], shared["progress"]
    )
    n, p = design.X.shape
    require_memory(4 * n * p, f"A fit to {n:,} rows and {p:,} columns", "Use fewer of either.")
    _require_representable(design)
    spec = Spec(estimator, tuning_from(design, shared), design.formula, ctx.entropy)
    model = Model(design, spec, shared["n_jobs"])
    result = results(model, spec.run(model.data, ctx))
    if not result.converged:
        warn(
            f"{estimator.title} reached its iteration limit before it converged. A larger penalty, "
            "or fewer nearly collinear columns, usually helps.",
            ConvergenceWarning,
        )
    return result
