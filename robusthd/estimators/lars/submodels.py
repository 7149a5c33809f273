"""The regressions that can be fitted along a sequence."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from robusthd import _validate
from robusthd._cext import rho_arrays
from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.lars.mm import bisquare_weights, fit_mm
from robusthd.estimators.lars.nested import Problem, Submodels, least_squares
from robusthd.estimators.lars.span import with_ones
from robusthd.estimators.sparse_lts import SparseLTS

RegFun: TypeAlias = str | Callable[[Floats, Floats], Any]

_NAMES = {"mm": "mm", "lmrob": "mm", "lts": "lts", "ltsReg": "lts", "ls": "ls", "lm": "ls"}
_TITLES = {"mm": "MM regression", "lts": "Least trimmed squares", "ls": "Least squares"}


def reg_fun_from(reg_fun: Any) -> RegFun:
    if not callable(reg_fun):
        return _NAMES[_validate.choice(reg_fun, "reg_fun, unless a function,", _NAMES)]
    return "mm" if getattr(reg_fun, "__module__", "") == f"{__package__}.mm_regression" else reg_fun


def title_of(reg_fun: RegFun) -> str:
    return _TITLES[reg_fun] if isinstance(reg_fun, str) else getattr(reg_fun, "__name__", "Own")


def fit_submodels(
    reg_fun: RegFun, X: Floats, y: Floats, intercept: bool, sizes: Indices, ctx: Context
) -> Submodels:
    """A fit to the leading columns of X for each of the increasing sizes (with the intercept)."""
    problem = Problem.of(X, y, intercept)
    if reg_fun == "ls":
        return _least_squares(problem, sizes)
    problem = problem.allowing_for_ties()
    if reg_fun == "mm":
        return fit_mm(problem, sizes, ctx)
    if isinstance(reg_fun, str):
        fit = functools.partial(_trimmed, problem.breakdown)
    else:
        fit = functools.partial(_by_user, reg_fun)

    def fit_one(size: int, ctx: Context) -> tuple[Floats, float, Floats]:
        columns, coefficients = X[:, : size - intercept], np.zeros(X.shape[1] + intercept)
        weights = None
        if size:
            coefficients[:size], weights = fit(columns, y, intercept, ctx)
        # The scale that MM regression minimises, so that every regression is judged alike.
        r = (y - with_ones(columns, intercept) @ coefficients[:size]) / problem.unit
        target = problem.breakdown * (len(y) - size)
        scale = rho_arrays.m_scale("bisquare", r, problem.c, target, zero=problem.zero)
        if weights is None:
            weights = bisquare_weights(r, scale, problem.zero)
        return coefficients, scale * problem.unit, weights

    # The user's function need not be safe on threads.
    fits = ctx.map(fit_one, sizes.tolist(), "submodels", parallel=reg_fun == "lts")
    coefficients, scales, weights = map(np.array, zip(*fits, strict=True))
    return Submodels(coefficients, scales, weights, np.ones(len(sizes), dtype=bool))


def _least_squares(problem: Problem, sizes: Indices) -> Submodels:
    n = problem.n
    betas, squares = least_squares(problem.Z[:n], problem.y[:n], sizes)
    scale = np.sqrt(squares / np.maximum(n - sizes, 1))
    return Submodels(
        problem.coefficients(betas),
        np.where(scale > problem.zero, scale * problem.unit, 0),
        np.ones((len(sizes), n), dtype=bool),
        np.ones(len(sizes), dtype=bool),
    )


def _trimmed(
    breakdown: float, X: Floats, y: Floats, intercept: bool, ctx: Context
) -> tuple[Floats, Floats | None]:
    """Reweighted LTS; at a breakdown point of 1/2, on (n + df + 1) // 2 rows."""
    (n, p), zero = X.shape, np.zeros(1)
    share = 1 - int(breakdown * (n - p - intercept)) / n
    lts = SparseLTS(zero, "lambda", share, True, (500, 10), "hyperplane", 0.0125)
    columns = np.arange(p)
    data = Data(np.asfortranarray(X), y, intercept, columns, np.arange(n), columns, p)
    path = lts.fit_path(data, {"lambda": zero}, ctx)
    return np.append(path.intercepts[:intercept], path.slopes.toarray()), path.fit_weights[0] * 1.0


def _by_user(
    function: Callable[[Floats, Floats], Any], X: Floats, y: Floats, intercept: bool, _: Context
) -> tuple[Floats, Floats | None]:
    design = with_ones(X, intercept)
    result = function(design.copy(), y.copy())
    if hasattr(result, "coef_"):  # scikit-learn; its own intercept adds to that of the ones.
        values = np.array(result.coef_, dtype=float)
        values[:intercept] += getattr(result, "intercept_", 0.0)
    else:
        values = getattr(result, "params", result)
    problem = (
        f"reg_fun(X, y) must return {design.shape[1]} finite coefficients, one per column of X "
        f"(which holds the intercept's ones), or a fit with those as params; got {values!r}."
    )
    try:
        coefficients = np.asarray(values, dtype=float).reshape(design.shape[1])
    except (TypeError, ValueError):
        raise ValueError(problem) from None
    if not np.isfinite(coefficients).all():
        raise ValueError(problem)
    return coefficients, None
