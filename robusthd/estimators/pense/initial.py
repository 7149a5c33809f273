"""The ingredients of PENSE's search, for users who want to look at them."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._design import Design
from robusthd._frontend import SELECTION, Shared, design_from, front_end
from robusthd._model import Model, Spec
from robusthd._parallel import SERIAL, one_blas_thread
from robusthd.estimators.pense import enpy
from robusthd.estimators.pense.base import Setup
from robusthd.estimators.pense.options import read_penalty, s_estimator
from robusthd.estimators.pense.robust import Pense
from robusthd.estimators.pense.two_stage import DEFAULT_TUNING

_UNUSED = (*SELECTION, "screen", "seed", "n_jobs", "executor", "progress")


def _prepared(design: Design, estimator: Pense) -> tuple[Model, Setup]:
    if estimator.penalty.lambdas is None:
        raise TypeError("lambda_ is required; the path of a pense fit shows sensible values.")
    model = Model(design, Spec(estimator, DEFAULT_TUNING, design.formula, 0))
    return model, estimator.prepare(model.data, SERIAL)


@front_end(without=_UNUSED)
def prinsens(
    formula: Any = None,
    data: Any = None,
    *,
    lambda_: float | None = None,
    alpha: float = 0.75,
    penalty_loadings: Any = None,
    standardize: bool = False,
    y_scale: float | None = None,
    **shared: Unpack[Shared],
) -> pd.DataFrame:
    """The principal sensitivity components of the elastic net (R's ``prinsens``).

    Column i of the sensitivity matrix S holds the changes in the fitted values when row i is left
    out. The components are the eigenvectors of S S' (Peña and Yohai, 1999); rows that sway the fit
    together stand out in one of them.

    Parameters
    ----------
    {data}
    lambda_, alpha : float
        One penalty, which is required, and its L1 share.
    penalty_loadings, standardize, y_scale
        As in `pense`, but as in R the columns are not standardised by default.
    {shared}

    Returns
    -------
    DataFrame
        A row per observation and a column per component, from the largest eigenvalue down.

    Examples
    --------
    >>> import robusthd as rhd
    >>> pscs = rhd.prinsens("MPG ~ Weight + BHP", rhd.datasets.load_topgear(), lambda_=1)
    """
    design = design_from(formula, data, shared)
    alpha = _validate.number(alpha, "alpha", 0, 1)
    lam = _validate.number(lambda_, "lambda_", 0)
    penalty = read_penalty(design, alpha, lam, 1, None, penalty_loadings, standardize, y_scale)
    _, setup = _prepared(design, s_estimator(design, penalty, {}, 0.25))
    with one_blas_thread():
        pscs = enpy.exact_components(setup.problem.mixed(alpha), lam * setup.lambda_unit)
    return pd.DataFrame(pscs, design.index, [f"PSC{k + 1}" for k in range(pscs.shape[1])])


@front_end(without=_UNUSED)
def enpy_initial_estimates(
    formula: Any = None,
    data: Any = None,
    *,
    lambda_: Any = None,
    alpha: float = 0.75,
    bdp: float = 0.25,
    rho: str = "bisquare",
    cc: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = False,
    y_scale: float | None = None,
    max_it: int = 10,
    retain_best_factor: float = 2.0,
    retain_max: int = 500,
    **shared: Unpack[Shared],
) -> pd.DataFrame:
    """EN-PY initial estimates (R's ``enpy_initial_estimates``), to pass on as ``other_starts``.

    They are elastic nets on the halves of the rows that each sensitivity component singles out.
    Further rounds do the same on the rows that the best estimate fits well.

    Parameters
    ----------
    {data}
    lambda_ : float or array_like
        The penalties. Required.
    alpha, bdp, rho, cc, penalty_loadings, standardize, y_scale
        As in `pense`, but with one ``alpha``, and as in R without standardising by default.
    max_it : int
        The most rounds.
    retain_best_factor, retain_max : float, int
        Of each penalty keep the estimates within this factor of the best objective, at most so
        many.
    {shared}

    Returns
    -------
    DataFrame
        A row of coefficients per estimate, indexed by its penalty and its PENSE objective.

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> starts = rhd.enpy_initial_estimates("MPG ~ Weight + BHP", cars, lambda_=[10, 1])
    >>> fit = rhd.pense("MPG ~ Weight + BHP", cars, other_starts=starts)
    """
    design = design_from(formula, data, shared)
    alpha = _validate.number(alpha, "alpha", 0, 1)
    rounds = _validate.integer(max_it, "max_it", 1)
    factor = _validate.number(retain_best_factor, "retain_best_factor", 1)
    most = _validate.integer(retain_max, "retain_max", 1)
    penalty = read_penalty(design, alpha, lambda_, 1, None, penalty_loadings, standardize, y_scale)
    model, setup = _prepared(design, s_estimator(design, penalty, {}, bdp, rho, cc))
    problem, units = setup.problem.mixed(alpha), setup.units
    kept, index = [], []
    with one_blas_thread():
        for lam in _validate.grid(lambda_, "lambda_"):
            found = enpy.candidates(
                problem, problem.descent(), lam * setup.lambda_unit, rounds, None
            )
            good = [each for each in found[:most] if each.objective <= factor * found[0].objective]
            kept += good
            index += [(lam, each.objective * units.y_scale * units.y_scale) for each in good]
        intercepts, slopes = units.coefficients(problem, kept)
    values = np.column_stack([intercepts, slopes.toarray()])[:, not design.intercept :]
    rows = pd.MultiIndex.from_tuples(index, names=["lambda", "objective"])
    return pd.DataFrame(values, rows, model.labels)
