"""From the arguments that users type to validated estimators, and their documentation."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from robusthd import _validate
from robusthd._design import Design
from robusthd._frontend import Shared
from robusthd._model import per_row
from robusthd._typing import Floats
from robusthd.estimators.pense import costs
from robusthd.estimators.pense.base import Penalty
from robusthd.estimators.pense.robust import Pense, RegMEst
from robusthd.estimators.pense.starts import numbers, per_column, read_starts
from robusthd.scale import (
    BOUNDED,
    RHOS,
    breakdown_point,
    consistency_const,
    efficiency_const,
    given_constant,
    tau_size,
)

Function = TypeVar("Function", bound=Callable[..., Any])

_DOCS = {
    "penalty": """\
alpha : float or array_like
    The L1 share of the penalty, from 0 (ridge) to 1 (lasso). Each value gets a path.
lambda_ : float or array_like, optional
    The penalties. By default ``nlambda`` of them, evenly spaced in the logarithm, from the
    one at which zero slopes become stationary down to ``lambda_min_ratio`` times that.
nlambda : int
lambda_min_ratio : float, optional
    By default alpha / 1000 with more rows than predictors, and otherwise alpha / 100.
penalty_loadings : array_like, Series or dict, optional
    A factor on the penalty of each slope, in the units of its column. 0 leaves the slope
    unpenalised, and infinity leaves the column out. Labels are matched.
standardize : bool
    Penalise the slopes of the standardised columns. Coefficients are reported in the units of
    the data either way.
y_scale : float, optional
    Divides the ridge term. By default the scale of y, so that its unit does not matter; 1 gives
    R's objective.""",
    "tuning": """\
cv_type : {"naive", "ris"}
    "naive" scores the best minimum of each fold, by ``cost="tau_size"`` unless told otherwise.
    "ris" (information sharing) matches each minimum on all rows with the most similar one of
    each fold, scores it by ``cost="wrmspe"`` or ``"wmape"``, which use its robustness weights,
    and reports the minimum that predicts best.
fold_starts : {"full", "enpy", "both"}
    Whether the folds start from the minima on all rows, search on their own, or do both.
max_solutions : int
    How many minima per penalty take part in cross-validation.""",
    "s_loss": """\
bdp : float
    The breakdown point, from 0.05 to 0.5. It is moved by up to 0.01, to keep n * bdp away from
    the integers.
rho : {"bisquare", "mopt"}
cc : float, optional
    The constant of rho; by default `consistency_const`.
nlambda_enpy : int
    At how many penalties to compute EN-PY initial estimates.
other_starts : optional
    Further starts: a fit, its ``params`` or ``coef_path()``, a `starting_point`, the result of
    `enpy_initial_estimates`, or a list of such.""",
    "m_loss": """\
rho : {"mopt", "bisquare", "huber"}
eff, cc : float
    The efficiency at the normal, or in its place the constant of rho.""",
    "m_starts": """\
scale : float
    The scale of the errors, such as that of a `pense` fit. Required.
bdp : float
    The breakdown point of the M-scales that standardise the data (R's ``mscale_bdp``).
starting_points : optional
    Further starts, as ``other_starts`` in `pense`.""",
    "adaptive": """\
alpha_preliminary : float
    The ``alpha`` of the first fit.
exponent : float
    The loadings are the first fit's absolute standardised slopes to the power ``-exponent``,
    times any ``penalty_loadings``.""",
}


def documented(function: Function) -> Function:
    """Fill in the parameters that several functions share."""
    doc = inspect.cleandoc(function.__doc__ or "")
    for name, text in _DOCS.items():
        doc = doc.replace(f"{{{name}}}", text)
    function.__doc__ = doc
    return function


def _positive(value: Any, name: str, high: float = np.inf) -> float | None:
    return None if value is None else _validate.number(value, name, 0, high, strict=True)


def read_penalty(
    design: Design,
    alpha: Any,
    lambda_: Any,
    nlambda: Any,
    min_ratio: Any,
    loadings: Any,
    standardize: Any,
    y_scale: Any,
) -> Penalty:
    if loadings is not None:
        loadings = per_column(design, loadings, "penalty_loadings")
        if len(bad := np.flatnonzero(~(loadings >= 0))):
            raise ValueError(
                "penalty_loadings must be 0, positive or infinite; "
                f"got {loadings[bad[0]]} for {design.columns[bad[0]]!r}."
            )
    return Penalty(
        _validate.grid(alpha, "alpha", 0, 1),
        None if lambda_ is None else _validate.grid(lambda_, "lambda_"),
        _validate.integer(nlambda, "nlambda", 1, 100_000),
        _positive(min_ratio, "lambda_min_ratio", 1),
        loadings,
        _validate.flag(standardize, "standardize"),
        _positive(y_scale, "y_scale"),
    )


def read_weights(design: Design, weights: Any) -> Floats | None:
    if weights is None:
        return None
    values = numbers(per_row(design, weights, "weights"), "weights")
    if len(bad := np.flatnonzero(~(np.isfinite(values) & (values >= 0)))):
        raise ValueError(
            "weights must be finite and not negative; "
            f"got {values[bad[0]]} in row {design.index[bad[0]]!r}."
        )
    return values


def read_cost(shared: Shared) -> str | None:
    """Resolve this family's names for ``cost`` in ``shared``; returns a weighted loss's name."""
    name = shared["cost"].lower() if isinstance(shared["cost"], str) else None
    if name == "tau_size":
        shared["cost"] = tau_size
    elif name in costs.WEIGHTED:
        shared["cost"] = None
        return name
    return None


def read_tuning(shared: Shared, cv_type: Any, fold_starts: Any, count: Any) -> dict[str, Any]:
    cv_type, weighted = _validate.choice(cv_type, "cv_type", ("naive", "ris")), read_cost(shared)
    if weighted and cv_type != "ris":
        raise ValueError(f"cost={weighted!r} needs the weights of cv_type='ris'; add that.")
    return {
        "cv_type": cv_type,
        "ris_cost": weighted or "wrmspe",
        "fold_starts": _validate.choice(fold_starts, "fold_starts", ("full", "enpy", "both")),
        "max_solutions": _validate.integer(count, "max_solutions", 1, 50),
    }


def _scale_options(bdp: Any, rho: Any = "bisquare", cc: Any = None) -> dict[str, Any]:
    bdp, rho = breakdown_point(bdp, 0.05), _validate.choice(rho, "rho", BOUNDED)
    c = given_constant(cc) or consistency_const(bdp, rho)
    return {"bdp": bdp, "scale_rho": rho, "scale_c": c}


def s_estimator(
    design: Design,
    penalty: Penalty,
    tuning: dict[str, Any],
    bdp: Any,
    rho: Any = "bisquare",
    cc: Any = None,
    nlambda_enpy: Any = 10,
    other_starts: Any = None,
) -> Pense:
    return Pense(
        penalty=penalty,
        starts=read_starts(design, other_starts, "other_starts"),
        n_anchors=_validate.integer(nlambda_enpy, "nlambda_enpy", 0, 100_000),
        **_scale_options(bdp, rho, cc),
        **tuning,
    )


def m_estimator(
    design: Design,
    penalty: Penalty,
    tuning: dict[str, Any],
    scale: Any,
    rho: Any,
    eff: Any,
    cc: Any,
    bdp: Any,
    starting_points: Any = None,
) -> RegMEst:
    if scale is None:
        raise TypeError(
            "scale is required: give the scale of the errors, such as pense(...).scale, or call "
            "pensem, which estimates it."
        )
    rho = _validate.choice(rho, "rho", RHOS)
    return RegMEst(
        penalty=penalty,
        starts=read_starts(design, starting_points, "starting_points"),
        scale=_validate.number(scale, "scale", 0, strict=True),
        rho=rho,
        c=given_constant(cc) or efficiency_const(eff, rho),
        **_scale_options(bdp),
        **tuning,
    )
