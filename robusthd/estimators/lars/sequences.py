"""rlars, grplars and rgrplars."""

from dataclasses import replace
from typing import Any, Unpack

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._design import Design
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd.estimators.lars.cleaning import COMBINE
from robusthd.estimators.lars.stepwise import GroupLars, RobustGroupLars, RobustLars, Steps
from robusthd.estimators.lars.submodels import RegFun, reg_fun_from
from robusthd.preprocessing.huber import TOLERANCE, Winsorizer
from robusthd.preprocessing.scaling import Scaler, Statistic
from robusthd.results.sequence import GroupSequenceResults, SequenceResults


def robust_options(
    reg_fun: Any,
    winsorize: Any,
    const: Any,
    prob: Any,
    center_fun: Any,
    scale_fun: Any,
    combine: Any = "min",
    tol: Any = TOLERANCE,
) -> dict[str, Any]:
    """The fields of `RobustGroupLars`, from what a user typed."""
    return {
        "reg_fun": reg_fun_from(reg_fun),
        "winsorizer": Winsorizer.from_arguments(const, prob, tol),
        "scaler": Scaler.from_arguments(center_fun, scale_fun),
        "winsorize": _validate.flag(winsorize, "winsorize"),
        "combine": _validate.choice(combine, "combine", COMBINE),
    }


def regrouped(design: Design, assign: Any) -> Design:
    """With the user's groups: a label per column or per term, in order or by name."""
    if assign is None:
        return design
    by_name = isinstance(assign, dict) or (
        isinstance(assign, pd.Series) and not isinstance(assign.index, pd.RangeIndex)
    )
    terms = design.group_names[design.groups]
    if by_name:
        given = dict(assign)
        for name in given.keys() - {*design.columns, *terms}:
            raise ValueError(f"assign names {name!r}, which is neither a column nor a term.")
        pairs = zip(design.columns, terms, strict=True)
        labels = [given.get(column, given.get(term, term)) for column, term in pairs]
    elif np.ndim(assign) == 1 and len(assign) in (len(terms), len(design.group_names)):
        labels = list(assign)
        labels = labels if len(labels) == len(terms) else [labels[g] for g in design.groups]
    else:
        raise ValueError(
            f"assign must give a group for each of the {len(terms):,} columns, the intercept "
            f"aside, or be a dict from names to groups; got shape {np.shape(assign)}."
        )
    groups, names = pd.Index(labels, tupleize_cols=False).factorize()
    if (groups < 0).any():
        raise ValueError(f"assign gives no group for {design.columns[groups.argmin()]!r}.")
    return replace(design, groups=groups, group_names=names)


@front_end(crit="BIC")
def rlars(
    formula: Any = None,
    data: Any = None,
    *,
    s_max: int | None = None,
    s: int | tuple[int, int | None] | None = None,
    winsorize: bool = False,
    const: float = 2.0,
    prob: float = 0.95,
    tol: float = TOLERANCE,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    reg_fun: RegFun = "mm",
    **shared: Unpack[Shared],
) -> SequenceResults:
    """Robust least angle regression: order the predictors robustly, then choose how many to keep.

    LARS is run on robust correlations. Step k is the MM regression of the original response on the
    first k predictors, and its BIC is ``n (log 2 pi + 1 + log scale^2) + df log n``. The order
    rests on pairs of variables, so a tight cluster of leverage points can mislead it where
    `sparse_lts` holds. R's counterpart is ``robustHD::rlars``.

    Parameters
    ----------
    {data}
    s_max : int, optional
        The length of the sequence; by default ``min(p, n // 2)``.
    s : int or (int, int), optional
        The one step to fit, or the first and the last; by default all. A last step of None stops
        at ``n // 2`` slopes.
    winsorize : bool
        Clean the data by multivariate winsorization (for ``n > p + 1``) and run plain LARS,
        instead of plugging `cor_huber` into it.
    const, prob, tol, center_fun, scale_fun
        As in `cor_huber`. Predictors whose scale is 0 get their mean and sd.
    reg_fun : {"mm", "lts", "ls"} or callable
        The regression at each step. A function gets ``(X, y)``, with the intercept's ones as the
        first column, and returns the coefficients, or a statsmodels or scikit-learn fit.
    {shared}

    Returns
    -------
    SequenceResults

    References
    ----------
    Khan, Van Aelst and Zamar (2007), Robust linear model selection based on least angle
    regression, Journal of the American Statistical Association 102, 1289-1299.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> fit = rhd.rlars(nci.gene, nci.protein["KRT18"], screen=100)
    >>> fit.step, fit.sequence[0]
    (5, '209008_x_at')
    """
    steps = Steps.from_arguments(s_max, s)
    options = robust_options(reg_fun, winsorize, const, prob, center_fun, scale_fun, tol=tol)
    design = design_from(formula, data, shared)
    estimator = RobustLars(steps, **options)
    return run(estimator, design, shared, SequenceResults)


@front_end(crit="BIC")
def grplars(
    formula: Any = None,
    data: Any = None,
    *,
    s_max: int | None = None,
    s: int | tuple[int, int | None] | None = None,
    assign: Any = None,
    **shared: Unpack[Shared],
) -> GroupSequenceResults:
    """Groupwise least angle regression, with least squares at each step. It is not robust.

    Groups of columns enter whole, by their R squared with the current residuals per column. The
    BIC of a step is ``n (log 2 pi + 1 + log(RSS / n)) + df log n``. R's counterpart is
    ``robustHD::grplars``; the paper is that of `rgrplars`.

    Parameters
    ----------
    {data}
    s_max : int, optional
        The number of groups to sequence; by default as many as have ``n / 2`` columns on average.
    s : int or (int, int), optional
        As in `rlars`, counting groups.
    assign : array_like or dict, optional
        A group label for each column (or term), or a dict from names to labels. By default each
        term is a group, so a factor's dummies stay together.
    {shared}

    Returns
    -------
    GroupSequenceResults

    Examples
    --------
    >>> import robusthd as rhd
    >>> fit = rhd.grplars("MPG ~ BHP + Weight + DriveWheel", rhd.datasets.load_topgear())
    >>> sorted(fit.sequence)
    ['BHP', 'DriveWheel', 'Weight']
    """
    estimator = GroupLars(Steps.from_arguments(s_max, s))
    design = regrouped(design_from(formula, data, shared), assign)
    return run(estimator, design, shared, GroupSequenceResults)


@front_end(crit="BIC")
def rgrplars(
    formula: Any = None,
    data: Any = None,
    *,
    s_max: int | None = None,
    s: int | tuple[int, int | None] | None = None,
    assign: Any = None,
    combine: str = "min",
    winsorize: bool = False,
    const: float = 2.0,
    prob: float = 0.95,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    reg_fun: RegFun = "mm",
    **shared: Unpack[Shared],
) -> GroupSequenceResults:
    """Robust groupwise least angle regression.

    The response is regressed robustly on each group alone, and rows that these fits find outlying
    are shrunk. `grplars` orders the groups on the cleaned data. Each step is then fitted to the
    original data, and chosen, as in `rlars`. R's counterpart is ``robustHD::rgrplars``.

    Parameters
    ----------
    {data}
    s_max, s, assign
        As in `grplars`.
    combine : {"min", "euclidean", "mahalanobis"}
        A row's weight is the root of its least robustness weight, or shrinks its standardised
        residuals to a ball, or to their tolerance ellipsoid (for fewer groups than rows).
    winsorize : bool
        Take the weights from multivariate winsorization of the data instead (for ``n > p + 1``).
    const, prob, center_fun, scale_fun, reg_fun
        As in `rlars`. ``reg_fun`` also serves for the cleaning.
    {shared}

    Returns
    -------
    GroupSequenceResults

    References
    ----------
    Alfons, Croux and Gelper (2016), Robust groupwise least angle regression, Computational
    Statistics & Data Analysis 93, 421-435.

    Examples
    --------
    >>> import robusthd as rhd
    >>> fit = rhd.rgrplars("MPG ~ BHP + Weight + DriveWheel", rhd.datasets.load_topgear())
    >>> fit.sequence[0]
    'BHP'
    """
    steps = Steps.from_arguments(s_max, s)
    options = robust_options(reg_fun, winsorize, const, prob, center_fun, scale_fun, combine)
    design = regrouped(design_from(formula, data, shared), assign)
    estimator = RobustGroupLars(steps, **options)
    return run(estimator, design, shared, GroupSequenceResults)
