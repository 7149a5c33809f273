"""Row weights that shrink outliers before a least-squares sequence is run."""

import functools

import numpy as np

from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.lars.mm import bisquare_weights
from robusthd.estimators.lars.span import independent_columns
from robusthd.estimators.lars.submodels import RegFun, fit_submodels
from robusthd.preprocessing.huber import Winsorizer, chi2_quantile, shrinkage
from robusthd.preprocessing.scaling import Scaler

COMBINE = ("min", "euclidean", "mahalanobis")


def winsorizing_weights(Z: Floats, z: Floats, winsorizer: Winsorizer, scaler: Scaler) -> Floats:
    n, p = Z.shape
    if n <= p + 1:
        raise ValueError(
            f"winsorize=True needs more rows ({n:,}) than variables ({p + 1:,}). "
            "Use winsorize=False, or screen=."
        )
    return winsorizer.weights(np.column_stack([z, Z]), scaler)


def _short_residuals(
    reg_fun: RegFun, Z: Floats, z: Conditioned, columns: Indices, ctx: Context
) -> Floats:
    """Of the regression on one group, in its scales."""
    X = Z[:, columns]
    if len(columns) > 1 or not X.any():
        X = X[:, independent_columns(X, True)]
    fit = fit_submodels(reg_fun, Conditioned.of(X, True), z, np.array([X.shape[1] + 1]), ctx)
    # An exact fit takes the response's own scale of 1.
    b = fit.coefficients[0]
    return (z.source[:, 0] - b[0] - X @ b[1:]) / (fit.scale[0] or 1)


def regression_weights(
    Z: Floats,
    z: Floats,
    group_of: Indices,
    combine: str,
    reg_fun: RegFun,
    winsorizer: Winsorizer,
    scaler: Scaler,
    ctx: Context,
) -> Floats:
    """From the regressions of the standardised response on each group alone."""
    sizes = np.bincount(group_of)
    n, m = len(z), len(sizes)
    if m == 0:
        return np.ones(n)
    if combine == "mahalanobis" and n <= m:
        raise ValueError(
            f"combine='mahalanobis' needs more rows ({n:,}) than groups ({m:,}). "
            "Use 'min' or 'euclidean', or screen=."
        )
    groups = np.split(np.argsort(group_of, kind="stable"), np.cumsum(sizes)[:-1])
    task = functools.partial(_short_residuals, reg_fun, Z, Conditioned.response(z, True))
    # With few rows most of each fit is spent in Python, and threads only get in each other's way.
    parallel = isinstance(reg_fun, str) and n >= 200
    E = np.array(ctx.map(task, groups, "cleaning", parallel=parallel)).T
    if combine == "min":
        return np.sqrt(bisquare_weights(np.abs(E).max(axis=1), 1, 0))
    if combine == "euclidean":
        return shrinkage(E, chi2_quantile(m, winsorizer.prob))
    return winsorizer.weights(E, scaler)
