"""The lasso on a grid of penalties, and the exact paths of least angle regression."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._cext.enet import ElasticNet
from robusthd._cext.knots import Knots
from robusthd._cext.runtime import padded
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd._parallel import Context
from robusthd._path import Path, Points
from robusthd._typing import Flags, Floats, Indices
from robusthd.preprocessing.scaling import Scaler
from robusthd.results.penalized import PenalizedResults
from robusthd.results.sequence import KnotResults

_KNOTS_PER_COLUMN = 50  # A lasso path with more is going round in circles of rounding error.


class _Squares:
    """A least-squares problem without an intercept, on whose slopes the penalty is a plain sum.

    With many rows it is reduced to p + 1 rows with the same sums of squares and products.
    """

    def __init__(self, data: Data, normalize: bool) -> None:
        n, p = data.X.shape
        both = padded(n, p + 1)
        both[:n, :p], both[:n, p] = data.X, data.y
        mean, sd, _ = Scaler("mean", "sd")(both[:n])
        self.data, self.center = data, mean * data.intercept
        norms = np.hypot(sd * np.sqrt(n - 1), (mean - self.center) * np.sqrt(n))
        self.unit = norms[p] or 1.0
        self.norms = norms[:p] if normalize else np.full(p, norms[:p].max(initial=0))
        both[:n] -= self.center
        both /= np.where(norms > 0, norms, np.inf)
        self.rows = n
        if n > 2 * (p + 1):
            values, vectors = np.linalg.eigh(both.T @ both)
            self.rows, both = p + 1, padded(p + 1, p + 1)
            both[: p + 1] = np.sqrt(np.maximum(values, 0))[:, None] * vectors.T * (norms > 0)
        self.norms[self.norms == 0] = 1
        self.Z, self.z = both[:, :p], both[:, p]
        if not normalize:
            self.Z *= norms[:p] / self.norms
        # lambda over the size of the active columns' products with the residuals.
        self.per_level = 2 / n * self.unit * (1 if normalize else self.norms.max(initial=0) or 1)

    def largest_lambda(self) -> float:
        return float(np.abs(self.z @ self.Z).max(initial=0) * self.per_level)

    def path(self, points: Points, columns: Indices, betas: Floats, converged: Flags) -> Path:
        """``betas`` has a row per point, for these columns in increasing order. It is spoilt."""
        data, m = self.data, len(betas)
        residuals = self.z - betas @ self.Z[:, columns].T
        rss = np.einsum("ij,ij->i", residuals, residuals)
        lengths = np.linalg.norm(np.diff(residuals, axis=0, prepend=self.z[None]), axis=1)
        del residuals
        penalty = 2 * points["lambda"] / self.per_level * np.abs(betas).sum(axis=1)
        free = np.maximum(data.n - np.count_nonzero(betas, axis=1) - data.intercept, 1)
        slopes = np.multiply(betas, self.unit / self.norms[columns], out=betas)
        everywhere = np.broadcast_to(True, (m, data.n))
        with np.errstate(over="ignore"):
            objective = (rss + penalty) * self.unit * self.unit
        return Path(
            points,
            self.center[-1] - slopes @ self.center[columns],
            data.select(columns).widen(slopes),
            np.sqrt(rss / free) * self.unit,
            objective,
            weights=everywhere,
            fit_weights=everywhere,
            converged=converged,
            extras={"step_length": lengths * self.unit},
        )


def _stacked(solutions: list[tuple[Indices, Floats]]) -> tuple[Indices, Floats]:
    """Sparse rows as a dense matrix over the columns that any of them uses."""
    used = np.unique(np.concatenate([columns for columns, _ in solutions]))
    betas = np.zeros((len(solutions), len(used)))
    for beta, (columns, values) in zip(betas, solutions, strict=True):
        beta[np.searchsorted(used, columns)] = values
    return used, betas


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
        problem = _Squares(data, self.normalize)
        largest = problem.largest_lambda()
        lambdas = grid["fraction"] * largest if "fraction" in grid else grid["lambda"]
        solver = ElasticNet(problem.Z, problem.rows, False)
        z, ones = problem.z[: problem.rows], np.ones(problem.rows)
        solutions, converged = [], np.ones(len(lambdas), dtype=bool)
        for k, penalty in enumerate(lambdas.tolist()):
            slopes = np.zeros(0)
            if penalty < largest:
                _, slopes, _, _, converged[k] = solver.fit(z, ones, penalty / problem.per_level, 0)
            columns = slopes.nonzero()[0]
            solutions.append((columns, slopes[columns]))
        return problem.path({"lambda": lambdas}, *_stacked(solutions), converged)


@dataclass(frozen=True, eq=False)
class Lars(Estimator):
    """The points are the knots on all rows. Other rows are fitted at the same values of lambda."""

    title: ClassVar[str] = "Least angle regression"
    robust: ClassVar[bool] = False

    type: str
    s_max: int | None
    normalize: bool

    def _knots(
        self, problem: _Squares, steps: int | None, lowest: float
    ) -> tuple[Floats, list[tuple[Indices, Floats]]]:
        data = problem.data
        capacity = min(data.p, data.n - data.intercept)
        walk = Knots(problem.Z, problem.z, problem.rows, capacity, self.type == "lasso")
        levels, solutions = [walk.level], [(np.zeros(0, np.intp), np.zeros(0))]
        for _ in range(steps or _KNOTS_PER_COLUMN * capacity):
            if walk.level * problem.per_level <= lowest:
                break
            solutions.append(walk.advance())
            levels.append(walk.level)
        return np.array(levels) * problem.per_level, solutions

    def grid(self, data: Data) -> Points:
        lambdas, _ = self._knots(_Squares(data, self.normalize), self.s_max, 0)
        return {"step": np.arange(len(lambdas)), "lambda": lambdas}

    def _solve(self, problem: _Squares, wanted: Floats) -> tuple[Indices, Floats, Floats, Indices]:
        """The columns used, their slopes at these penalties, the knots and the order of entry."""
        knots, solutions = self._knots(problem, None, wanted.min())
        entered = np.concatenate([active[-1:] for active, _ in solutions])
        columns, at_knots = _stacked(solutions)
        solutions.clear()
        # The path is linear between knots, so this is exact.
        after = np.minimum(np.searchsorted(-knots, -wanted), len(knots) - 1)
        before = np.maximum(after - 1, 0)
        gap = knots[before] - knots[after]
        share = np.clip((wanted - knots[after]) / np.where(gap > 0, gap, np.inf), 0, 1)[:, None]
        betas = share * at_knots[before] + (1 - share) * at_knots[after]
        return columns, betas, knots, entered[np.sort(np.unique(entered, return_index=True)[1])]

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        problem = _Squares(data, self.normalize)
        columns, betas, knots, sequence = self._solve(problem, grid["lambda"])
        path = problem.path(grid, columns, betas, grid["lambda"] >= knots[-1])
        extras = {"sequence": data.columns[sequence], "n_steps": len(knots) - 1}
        return replace(path, extras=path.extras | extras)

    def describe(self, fit: Any) -> dict[str, object]:
        return {"Type": self.type}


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


@front_end()
def lars(
    formula: Any = None,
    data: Any = None,
    *,
    type: str = "lasso",
    s_max: int | None = None,
    normalize: bool = True,
    **shared: Unpack[Shared],
) -> KnotResults:
    """Least angle regression with its exact knots. It is not robust.

    The coefficients move along the direction equiangular to the active predictors until another
    is as correlated with the residuals. Each step ends at a knot. Its ``lambda`` is that of
    `lasso`, and 2 / n times that of R's ``lars::lars``. Cross-validation compares the training
    sets' paths at these values.

    Parameters
    ----------
    {data}
    type : {"lasso", "lar"}
        The lasso form drops a predictor whose coefficient reaches 0, and so solves `lasso`.
    s_max : int, optional
        The most steps to take; by default the path runs to least squares.
    normalize : bool
        Scale the columns to unit length.
    {shared}

    Returns
    -------
    KnotResults

    References
    ----------
    Efron, Hastie, Johnstone and Tibshirani (2004), Least angle regression, Annals of Statistics
    32, 407-499.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> rhd.lars(nci.gene, nci.protein["KRT18"], type="lar", s_max=3).path["df"].tolist()
    [1, 2, 3, 4]
    """
    estimator = Lars(
        _validate.choice(type, "type", ("lasso", "lar")),
        None if s_max is None else _validate.integer(s_max, "s_max", 1),
        _validate.flag(normalize, "normalize"),
    )
    return run(estimator, design_from(formula, data, shared), shared, KnotResults)
