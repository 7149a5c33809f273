"""The public functions of the trimmed elastic net."""

import math
from typing import Any, Unpack

import numpy as np

from robusthd import _validate
from robusthd._design import Design, build_design
from robusthd._frontend import Shared, design_from, front_end, run, tuning_from
from robusthd._spellings import r_spellings
from robusthd.estimators.enet_lts.estimator import FOLDS, EnetLTS
from robusthd.estimators.subset_search import start_counts
from robusthd.preprocessing.scaling import robust_center_scale, scaled
from robusthd.results.enet_lts import ClassifierResults, EnetLTSResults
from robusthd.selection import losses
from robusthd.selection.rules import Tuning
from robusthd.selection.splits import Folds


@front_end()
def enet_lts(
    formula: Any = None,
    data: Any = None,
    *,
    family: str = "gaussian",
    alpha: Any = None,
    lambda_: Any = None,
    nlambda: int | None = None,
    lambdaw: Any = None,
    hsize: float = 0.75,
    nsamp: int | tuple[int, int] = (500, 10),
    n_csteps: int = 20,
    delta: float = 0.0125,
    scal: bool = True,
    typegrouped: bool = False,
    **shared: Unpack[Shared],
) -> EnetLTSResults:
    """The trimmed elastic net: regression or classification on the rows that it fits best.

    The raw fit minimises, over the coefficients and over subsets H of h rows, ::

        mean over H of loss_i + lambda_ * sum_j (alpha |c_j| + (1 - alpha) c_j^2 / (2 s_y))

    The loss is half the squared residual, or minus the log of the probability of the row's class.
    c_j is slope j times the MAD of its column, and s_y the MAD of y (1 for classes). A classifier's
    H keeps the classes in proportion. The reweighted fit, which the result describes, is a plain
    elastic net at ``lambdaw`` on the rows that the raw fit accepts. R's counterpart is
    ``enetLTS::enetLTS``.

    Cross-validation trains within H, after any screening. It tunes, and understates the error on
    new data; `prediction_error` estimates that. A ``cost`` of your own is taken over the kept rows;
    for a classifier it is given the class codes (0, 1, ...) and the linear scores.

    Parameters
    ----------
    {data}
    family : {"gaussian", "binomial", "multinomial"}
        Classes may have any labels. A binomial fit models the second class in sorted order, or
        in the order of a categorical.
    alpha : float or array_like, optional
        The L1 share of the penalty, or a grid. The default is 41 steps from 0 to 1, or 5 on large
        data: from 50,000 cells in the design, counted once per class for "multinomial".
    lambda_ : float or array_like, optional
        The penalty, or a grid. The default falls geometrically from about the value that empties
        the lasso to 0.01 of it (0.02 with as many columns as rows).
    nlambda : int, optional
        The length of that default grid: 41, or 21 on large data.
    lambdaw : float or array_like, optional
        The penalty of the reweighted fit, or candidates; by default chosen by cross-validation.
    hsize : float
        The share of rows in H, from 0.5 to 1.
    nsamp : (int, int)
        The numbers of random starts and of finalists.
    n_csteps : int
        The most concentration steps that a subset takes on reaching a new point of the grid.
    delta : float
        A row gets weight 0 beyond the normal quantile 1 - ``delta`` (R's ``del``).
    scal : bool
        False penalises the slopes as they are, without the scales of their columns.
    typegrouped : bool
        For "multinomial": penalise the Euclidean norm of a column's slopes, so that it enters for
        all classes or for none.
    {shared}

    Returns
    -------
    EnetLTSResults, or for classes ClassifierResults

    References
    ----------
    Kurnaz, Hoffmann and Filzmoser (2018), Robust and sparse estimation methods for
    high-dimensional linear and logistic regression, Chemometrics and Intelligent Laboratory
    Systems 172, 211-222.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> melanoma = nci.gene.index.str.startswith("ME:")
    >>> fit = rhd.enet_lts(nci.gene, melanoma, family="binomial", alpha=0.5, screen=50)
    >>> fit.confusion().shape, fit.predict(type="class").dtype
    ((2, 2), dtype('bool'))
    """
    estimator = EnetLTS(
        _validate.choice(family, "family", ("gaussian", "binomial", "multinomial")),
        None if alpha is None else _validate.grid(alpha, "alpha, the L1 share,", 0, 1),
        None if lambda_ is None else _validate.grid(lambda_, "lambda_"),
        None if nlambda is None else _validate.integer(nlambda, "nlambda", 1),
        None if lambdaw is None else _validate.grid(lambdaw, "lambdaw"),
        _validate.number(hsize, "hsize, the share of rows kept,", 0.5, 1),
        start_counts(nsamp),
        _validate.integer(n_csteps, "n_csteps", 1, 10**9),
        _validate.number(delta, "delta", 1e-12, 0.15),
        _validate.flag(scal, "scal"),
        _validate.flag(typegrouped, "typegrouped"),
    )
    if estimator.typegrouped and estimator.family != "multinomial":
        raise ValueError(f"typegrouped=True is for family='multinomial', not {family!r}; drop it.")
    if estimator.family == "gaussian":
        return run(estimator, design_from(formula, data, shared), shared, EnetLTSResults)
    design = design_from(formula, data, shared, "classes")
    if estimator.family == "binomial":
        _require_two_classes(design, "family='binomial'", "Use family='multinomial'.")
    _check_tuning(estimator, design, tuning_from(design, shared))
    return run(estimator, design, shared, ClassifierResults)


def _require_two_classes(design: Design, who: str, remedy: str) -> None:
    count = int(design.y.max()) + 1
    if count != 2:
        raise ValueError(f"{who} needs two classes, but {design.response!r} has {count}. {remedy}")


def _check_tuning(estimator: EnetLTS, design: Design, tuning: Tuning) -> None:
    if tuning.cost and getattr(tuning.cost, "func", tuning.cost) in losses.LOSSES.values():
        raise ValueError(
            f"cost={losses.name_of(tuning.cost)} measures residuals, which classes do not have. "
            "Leave it out, or give a function of the class codes and the linear scores."
        )
    one_point = all(g is not None and len(g) == 1 for g in (estimator.alphas, estimator.lambdas))
    one_lambdaw = estimator.lambdaw is not None and len(estimator.lambdaw) == 1
    tunes_grid = tuning.crit == "CV" and not one_point
    tunes_lambdaw = not one_lambdaw and (one_point or tuning.crit is not None)
    needed = min(tuning.cv.K, FOLDS.K) if isinstance(tuning.cv, Folds) else 2
    sizes = np.bincount(design.y.astype(np.intp))
    if (tunes_grid or tunes_lambdaw) and sizes.min() < needed:
        assert design.classes is not None
        label, size = design.classes.tolist()[sizes.argmin()], int(sizes.min())
        fewer = f"use fewer folds (cv={size}), " if size > 1 else ""
        raise ValueError(
            f"The class {label!r} of {design.response!r} has only {size} row{'s' * (size > 1)}, "
            f"too few for cross-validation folds, which need {needed}. Merge or drop that class, "
            f"{fewer}or give one value each of alpha, lambda_ and lambdaw."
        )


@r_spellings
def lambda00(x: Any, y: Any, *, const: float = 2.0) -> float:
    """The top of the grid of penalties that R's enetLTS uses for two classes.

    It is 2 / n times the largest robust point-biserial correlation: for each column, standardised
    by its median and MAD and clipped, the gap between the class medians over its MAD, times
    ``sqrt(n0 * n1 / (n * (n - 1)))``. The penalty that empties a logistic fit is many times larger,
    so `enet_lts` does not use it. R's counterpart is ``enetLTS::lambda00``.

    Parameters
    ----------
    x : DataFrame or array_like, shape (n, p)
    y : array_like, shape (n,)
        Two classes, with any labels. Incomplete rows are dropped.
    const : float
        Where the standardised columns are clipped.

    Examples
    --------
    >>> import robusthd as rhd
    >>> round(rhd.lambda00([[1.0], [2.0], [3.0], [4.0]], ["a", "a", "b", "b"]), 4)
    0.3894
    """
    const = _validate.number(const, "const", 0, strict=True)
    design = build_design(x, y, response="classes")
    _require_two_classes(design, "lambda00", "Merge some, or compare two at a time.")
    Z = scaled(design.X, *robust_center_scale(design.X)[:2], const)
    ones, n, scale = design.y == 1, len(Z), robust_center_scale(Z)[1]
    gap = np.abs(np.median(Z[ones], axis=0) - np.median(Z[~ones], axis=0))
    balance = math.sqrt(ones.sum() / n * (n - ones.sum()) / (n - 1))
    return 2 / n * balance * float(np.max(gap / np.where(scale > 0, scale, np.inf), initial=0))
