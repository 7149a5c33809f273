"""The one-call functions of the PENSE family."""

from dataclasses import replace
from typing import Any, Unpack

from robusthd._frontend import Shared, design_from, front_end, run
from robusthd.estimators.pense.least_squares import ElasticNet
from robusthd.estimators.pense.options import (
    documented,
    m_estimator,
    read_cost,
    read_penalty,
    read_tuning,
    read_weights,
    s_estimator,
)
from robusthd.estimators.pense.two_stage import AdaptiveMEst, AdaptivePense, Pensem
from robusthd.results.pense import PenseResults


@front_end()
@documented
def pense(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 50,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    bdp: float = 0.25,
    rho: str = "bisquare",
    cc: float | None = None,
    nlambda_enpy: int = 10,
    other_starts: Any = None,
    cv_type: str = "naive",
    fold_starts: str = "enpy",
    max_solutions: int = 5,
    **shared: Unpack[Shared],
) -> PenseResults:
    """The penalised elastic-net S-estimator (R's ``pense`` and ``pense_cv``).

    With s the M-scale of the residuals, and b the slopes of the standardised columns, it minimises
    ::

        s^2 / 2 + lambda * sum(alpha |b_j| + (1 - alpha) b_j^2 / (2 y_scale))

    Cohen Freue, Kepplinger, Salibián-Barrera and Smucler (2019), Annals of Applied Statistics
    13(4), 2065-2090.

    Parameters
    ----------
    {data}
    {penalty}
    {s_loss}
    {tuning}
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.pense("MPG ~ Weight + BHP + Fuel", cars)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    tuning = read_tuning(shared, cv_type, fold_starts, max_solutions)
    estimator = s_estimator(design, penalty, tuning, bdp, rho, cc, nlambda_enpy, other_starts)
    return run(estimator, design, shared, PenseResults)


@front_end()
@documented
def adapense(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 50,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    alpha_preliminary: float = 0.0,
    exponent: float = 1.0,
    bdp: float = 0.25,
    rho: str = "bisquare",
    cc: float | None = None,
    nlambda_enpy: int = 10,
    other_starts: Any = None,
    cv_type: str = "naive",
    fold_starts: str = "enpy",
    max_solutions: int = 5,
    **shared: Unpack[Shared],
) -> PenseResults:
    """Adaptive PENSE (R's ``adapense_cv``; Kepplinger, 2023).

    `pense` with penalty loadings from a first, cross-validated fit: the larger a slope was there,
    the less it is penalised. This selects fewer irrelevant predictors. ``lambda_`` and ``crit``
    apply to the second fit; the first is ``fit.preliminary``.

    Parameters
    ----------
    {data}
    {penalty}
    {adaptive}
    {s_loss}
    {tuning}
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.adapense("MPG ~ Weight + BHP + Fuel", cars)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    tuning = read_tuning(shared, cv_type, fold_starts, max_solutions)
    estimator = s_estimator(design, penalty, tuning, bdp, rho, cc, nlambda_enpy, other_starts)
    adaptive = AdaptivePense.around(estimator, alpha_preliminary, exponent)
    return run(adaptive, design, shared, PenseResults)


@front_end()
@documented
def regmest(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 50,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    scale: float | None = None,
    bdp: float = 0.25,
    starting_points: Any = None,
    rho: str = "mopt",
    eff: float = 0.9,
    cc: float | None = None,
    cv_type: str = "naive",
    fold_starts: str = "enpy",
    max_solutions: int = 5,
    **shared: Unpack[Shared],
) -> PenseResults:
    """The penalised elastic-net M-estimator at a given scale (R's ``regmest`` and ``regmest_cv``).

    With rho scaled to behave like t^2 / 2 near 0, and the penalty P of `pense`, it minimises
    ::

        mean(rho(r_i / scale)) + lambda * P

    Parameters
    ----------
    {data}
    {penalty}
    {m_starts}
    {m_loss}
    {tuning}
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.regmest("MPG ~ Weight + BHP + Fuel", cars, scale=6)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    tuning = read_tuning(shared, cv_type, fold_starts, max_solutions)
    estimator = m_estimator(design, penalty, tuning, scale, rho, eff, cc, bdp, starting_points)
    return run(estimator, design, shared, PenseResults)


@front_end()
@documented
def adamest(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 50,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    alpha_preliminary: float = 0.0,
    exponent: float = 1.0,
    scale: float | None = None,
    bdp: float = 0.25,
    starting_points: Any = None,
    rho: str = "mopt",
    eff: float = 0.9,
    cc: float | None = None,
    cv_type: str = "naive",
    fold_starts: str = "enpy",
    max_solutions: int = 5,
    **shared: Unpack[Shared],
) -> PenseResults:
    """The adaptive penalised M-estimator (R's ``adamest_cv``).

    It is to `regmest` what `adapense` is to `pense`.

    Parameters
    ----------
    {data}
    {penalty}
    {adaptive}
    {m_starts}
    {m_loss}
    {tuning}
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.adamest("MPG ~ Weight + BHP + Fuel", cars, scale=6)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    tuning = read_tuning(shared, cv_type, fold_starts, max_solutions)
    estimator = m_estimator(design, penalty, tuning, scale, rho, eff, cc, bdp, starting_points)
    adaptive = AdaptiveMEst.around(estimator, alpha_preliminary, exponent)
    return run(adaptive, design, shared, PenseResults)


@front_end()
@documented
def pensem(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 50,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    bdp: float = 0.25,
    nlambda_enpy: int = 10,
    other_starts: Any = None,
    rho: str = "mopt",
    eff: float = 0.9,
    cc: float | None = None,
    cv_type: str = "naive",
    fold_starts: str = "enpy",
    max_solutions: int = 5,
    **shared: Unpack[Shared],
) -> PenseResults:
    """The penalised MM-estimator: `regmest` from a cross-validated `pense` fit, at its scale.

    It keeps that fit's resistance, and is more efficient when the errors are normal (Cohen Freue
    et al., 2019). ``lambda_`` and ``crit`` apply to the M-step; PENSE is ``fit.preliminary``.

    Parameters
    ----------
    {data}
    {penalty}
    bdp, nlambda_enpy, other_starts
        For the first fit, as in `pense`.
    {m_loss}
    {tuning}
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.pensem("MPG ~ Weight + BHP + Fuel", cars)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    tuning = read_tuning(shared, cv_type, fold_starts, max_solutions)
    first = s_estimator(
        design,
        replace(penalty, lambdas=None),
        tuning,
        bdp,
        nlambda_enpy=nlambda_enpy,
        other_starts=other_starts,
    )
    second = m_estimator(design, penalty, tuning, 1.0, rho, eff, cc, bdp)
    return run(Pensem(first, second), design, shared, PenseResults)


@front_end()
@documented
def elnet(
    formula: Any = None,
    data: Any = None,
    *,
    alpha: Any = 0.75,
    lambda_: Any = None,
    nlambda: int = 100,
    lambda_min_ratio: float | None = None,
    penalty_loadings: Any = None,
    standardize: bool = True,
    y_scale: float | None = None,
    weights: Any = None,
    **shared: Unpack[Shared],
) -> PenseResults:
    """The least-squares elastic net (R's ``elnet`` and ``elnet_cv``). It is not robust.

    With the penalty P of `pense` (Zou and Hastie, 2005), it minimises
    ::

        sum(weights_i * r_i^2) / (2 n) + lambda * P

    Columns and y are standardised by their plain means and standard deviations.

    Parameters
    ----------
    {data}
    {penalty}
    weights : array_like, optional
        One per row; they are not normalised. The default ``cost``, the root mean squared error,
        is weighted with them too.
    {shared}

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> fit = rhd.elnet("MPG ~ Weight + BHP + Fuel", cars)
    >>> coefficients = fit.coef(zeros=False)
    """
    design = design_from(formula, data, shared)
    penalty = read_penalty(
        design, alpha, lambda_, nlambda, lambda_min_ratio, penalty_loadings, standardize, y_scale
    )
    if read_cost(shared):
        raise ValueError("cost: 'wrmspe' and 'wmape' are for robust fits; leave cost out.")
    estimator = ElasticNet(penalty=penalty, weights=read_weights(design, weights))
    return run(estimator, design, shared, PenseResults)
