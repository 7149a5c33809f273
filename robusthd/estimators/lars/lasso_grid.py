"""The lasso on a grid of penalties."""

from dataclasses import dataclass
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._cext.enet import ElasticNet
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd._parallel import Context
from robusthd._path import Path, Points
from robusthd._typing import Floats
from robusthd.estimators.lars.squares import Squares, dense
from robusthd.results.penalized import PenalizedResults


@dataclass(frozen=True, eq=False)
class Lasso(Estimator):
    title: ClassVar[str] = "Lasso"
    robust: ClassVar[bool] = False

    lambdas: Floats | None
    mode: str
    normalize: bool
    nlambda: int

    def grid(self, data: Data) -> Points:
        if self.lambdas is not None:
            return {self.mode: self.lambdas}
        return {"fraction": np.geomspace(1, 1e-4 if data.n > data.p else 1e-2, self.nlambda)}

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        problem = Squares(data, self.normalize, ctx)
        largest = problem.largest_lambda()
        lambdas = grid["fraction"] * largest if "fraction" in grid else grid["lambda"]
        solver = ElasticNet(problem.Z, problem.rows, False)
        z, ones = problem.z[: problem.rows], np.ones(problem.rows)
        solutions, converged = [], np.ones(len(lambdas), dtype=bool)
        for k, penalty in enumerate(lambdas.tolist()):
            slopes = np.zeros(0)
            if penalty < largest:
                _, slopes, _, _, converged[k] = solver.fit(z, ones, penalty / problem.per_level, 0)
            columns = np.flatnonzero(slopes != 0)
            solutions.append((columns, slopes[columns]))
        return problem.path({"lambda": lambdas}, lambda part: dense(solutions[part]), converged)


@front_end()
def lasso(
    formula: Any = None,
    data: Any = None,
    *,
    lambda_: Any = None,
    mode: str = "lambda",
    normalize: bool = True,
    nlambda: int = 100,
    **shared: Unpack[Shared],
) -> PenalizedResults:
    """The lasso, as a baseline: a single outlier can break it. It minimises ::

        sum (y_i - b0 - x_i'b)^2  +  n * lambda_ * sum_j s_j |b_j|

    where s_j is the Euclidean norm of column j (centred, if there is an intercept), or 1 without
    ``normalize``. This is the raw fit of `sparse_lts` with ``alpha=1``. Without ``normalize``,
    ``lambda_`` is twice scikit-learn's ``alpha``.

    Parameters
    ----------
    {data}
    lambda_ : float or array_like, optional
        The penalty, or a grid to select from. The default runs from the least penalty that leaves
        no slopes down to 1e-4 of it, or to 0.01 of it unless n > p.
    mode : {"lambda", "fraction"}
        With "fraction", ``lambda_`` is a share of that least penalty, for the rows being fitted.
    normalize : bool
        Whether the penalty allows for the size of each column.
    nlambda : int
        The size of the default grid.
    {shared}

    Returns
    -------
    PenalizedResults

    References
    ----------
    Tibshirani (1996), Regression shrinkage and selection via the lasso, Journal of the Royal
    Statistical Society B 58, 267-288.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> rhd.lasso(nci.gene, nci.protein["KRT18"], lambda_=0.99, mode="fraction").df_model
    1
    """
    estimator = Lasso(
        None if lambda_ is None else _validate.grid(lambda_, "lambda_"),
        _validate.choice(mode, "mode", ("lambda", "fraction")),
        _validate.flag(normalize, "normalize"),
        _validate.integer(nlambda, "nlambda", 1, 10**5),
    )
    return run(estimator, design_from(formula, data, shared), shared, PenalizedResults)
