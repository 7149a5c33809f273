"""MM regression on given predictors, with robust standard errors."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._cext import rho_arrays
from robusthd._data import Data
from robusthd._design.wording import listing
from robusthd._estimator import Estimator
from robusthd._frontend import SELECTION, Shared, design_from, front_end, run
from robusthd._parallel import Context
from robusthd._path import Fit, Path, Points
from robusthd._typing import Floats
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.lars.mm import M_CONSTANT, N_RESAMPLE, fit_mm
from robusthd.estimators.lars.nested import S_CONSTANT, Problem
from robusthd.estimators.lars.span import independent_columns
from robusthd.exceptions import warn
from robusthd.results.inference import InferenceResults


@dataclass(frozen=True, eq=False)
class MMRegression(Estimator):
    """Its path has one point, without coordinates, and the ``independent`` columns as an extra."""

    title: ClassVar[str] = "MM regression"

    n_resample: int

    def grid(self, data: Data) -> Points:
        return {}

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        x = Conditioned.of(data.X, data.intercept, ctx)
        columns = independent_columns(x.Z[: data.n], data.intercept, ctx)
        size = len(columns) + data.intercept
        if size >= data.n:
            raise ValueError(
                f"lmrob needs more rows ({data.n:,}) than coefficients "
                f"({data.p + data.intercept:,}). Use rlars, sparse_lts or pense to select some."
            )
        problem = Problem.of(x.select(columns), Conditioned.response(data.y, data.intercept), ctx)
        del x
        fit = fit_mm(problem, np.array([size]), ctx, self.n_resample)
        extras = {"independent": data.columns[columns], "s_residuals": fit.s_residuals}
        path = fit.as_path(data, columns, {}, np.array([0]), **extras)
        return replace(path, objective=path.scale)

    def describe(self, fit: Fit) -> dict[str, object]:
        return {"Loss": "bisquare, 50% breakdown, 95% efficiency"}

    def uncertainty(self, data: Data, path: Path) -> tuple[Floats, Floats]:
        """Standard errors and correlations, for the intercept and the independent columns.

        The rows of the influence matrix are each observation's first-order effect on the
        coefficients: directly, and by way of the S-scale (Croux, Dhaene and Hoorelbeke, 2003).
        """
        X = data.X[:, path.extras["independent"]]
        z = Conditioned.response(data.y, data.intercept)
        problem = Problem.of(Conditioned.of(X, data.intercept), z)
        Z, scale = problem.Z[: data.n], path.scale[0]
        if scale == 0:
            return np.zeros(Z.shape[1]), np.eye(Z.shape[1])
        t = np.clip((data.y - path.predict_at(data.X, 0)) / scale, -M_CONSTANT, M_CONSTANT)
        t0 = np.clip(path.extras["s_residuals"], -S_CONSTANT, S_CONSTANT)
        w0 = rho_arrays.weights("bisquare", t0, 1, S_CONSTANT)
        bend = rho_arrays.curvatures("bisquare", t, 1, M_CONSTANT)
        by_scale = (bend * t) @ Z / (6 / S_CONSTANT**2 * (w0 @ t0**2))
        influence = Z * (t * path.weights[0])[:, None] - np.outer(0.5 - w0**1.5, by_scale)
        middle = influence.T @ influence
        # The paper takes mean(rho^2) - 1/4 for the variance of rho, which is d / 2n less than here.
        # In very small samples that can make a variance negative; then it is not done.
        published = middle - Z.shape[1] / 2 * np.outer(by_scale, by_scale)
        if (np.linalg.eigvalsh(published) > 0).all():
            middle = published
        widths = np.abs(problem.to_units).max(axis=1, initial=0)
        bread = np.linalg.pinv(Z.T @ (Z * bend[:, None]), hermitian=True)
        bread = bread @ (problem.to_units.T / widths)
        covariance = bread.T @ middle @ bread
        errors = np.sqrt(np.maximum(covariance.diagonal(), 0))
        correlations = covariance / np.maximum(np.outer(errors, errors), 1e-300)
        return errors * widths * (scale / problem.unit), correlations


@front_end(without=(*SELECTION, "screen"), crit=None)
def lmrob(
    formula: Any = None, data: Any = None, *, n_resample: int = N_RESAMPLE, **shared: Unpack[Shared]
) -> InferenceResults:
    """MM regression: resists up to half of the rows, and is 95% efficient at normal errors.

    With d coefficients and the bisquare rho, the S-estimate minimises the scale s that solves
    ``sum rho(r_i / (1.54764 s)) = (n - d) / 2``. From there, and with that scale, the coefficients
    descend to a minimum of ``sum rho(r_i / (4.685061 s))``. A column that depends on those before
    it gets coefficient 0. R's counterpart is ``robustbase::lmrob``.

    Parameters
    ----------
    {data}
    n_resample : int
        The number of random starts for the S-estimate.
    {shared}

    Returns
    -------
    InferenceResults

    References
    ----------
    Yohai (1987), High breakdown-point and high efficiency robust estimates for regression, Annals
    of Statistics 15, 642-656.

    Examples
    --------
    >>> import robusthd as rhd
    >>> fit = rhd.lmrob("MPG ~ log(BHP) + Fuel", rhd.datasets.load_topgear())
    >>> bool(fit.pvalues["log(BHP)"] < 0.001)
    True
    """
    estimator = MMRegression(_validate.integer(n_resample, "n_resample", 1, 10**6))
    design = design_from(formula, data, shared)
    result = run(estimator, design, shared, InferenceResults)
    varying = np.ptp(design.X[:, design.columns.get_indexer(result.aliased)], axis=0) > 0
    if len(aliased := result.aliased[varying]):
        warn(f"These predictors depend on earlier ones, and get coefficient 0: {listing(aliased)}.")
    return result
