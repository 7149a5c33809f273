"""The regressions that can be fitted along a sequence."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np

from robusthd import _validate
from robusthd._cext import rho_arrays
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.lars.lts import fit_lts
from robusthd.estimators.lars.mm import bisquare_weights, fit_mm
from robusthd.estimators.lars.nested import Problem, Submodels, least_squares
from robusthd.estimators.lars.span import with_ones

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
    reg_fun: RegFun, x: Conditioned, z: Conditioned, sizes: Indices, ctx: Context
) -> Submodels:
    """A fit to the leading columns of x for each of the increasing sizes (with the intercept)."""
    problem, intercept, y = Problem.of(x, z, ctx), x.intercept, z.source[:, 0]
    if reg_fun == "ls":
        return _least_squares(problem, sizes)
    problem = problem.allowing_for_ties()
    if reg_fun == "mm":
        return fit_mm(problem, sizes, ctx)
    coefficients = np.zeros((len(sizes), problem.Z.shape[1]))
    if isinstance(reg_fun, str):
        betas, kept = zip(*fit_lts(problem, sizes, ctx), strict=True)
        for row, beta in zip(coefficients, betas, strict=True):
            row[: len(beta)] = beta
        coefficients, residuals = problem.coefficients(coefficients), map(problem.residuals, betas)
        scales, weights = _judged(problem, sizes, residuals)[0], np.array(kept)
    else:
        design = with_ones(x.source[:, x.columns], intercept)
        for row, size in zip(coefficients, sizes, strict=True):
            row[:size] = _by_user(reg_fun, design[:, :size], y, intercept) if size else 0
        scales, weights = _judged(problem, sizes, (y - coefficients @ design.T) / problem.unit)
    return Submodels(coefficients, scales, weights, np.ones(len(sizes), dtype=bool))


def _judged(problem: Problem, sizes: Indices, residuals: Iterable[Floats]) -> tuple[Floats, Floats]:
    """The scales and weights of MM regression, so that every regression is judged alike."""
    scales, weights = [], []
    for size, r in zip(sizes, residuals, strict=True):
        target = problem.breakdown * (problem.n - size)
        scales.append(rho_arrays.m_scale("bisquare", r, problem.c, target, zero=problem.zero))
        weights.append(bisquare_weights(r, scales[-1], problem.zero))
    return np.array(scales) * problem.unit, np.array(weights)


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


def _by_user(
    function: Callable[[Floats, Floats], Any], design: Floats, y: Floats, intercept: bool
) -> Floats:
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
    return coefficients
