"""The lasso on a grid of penalties, and the exact paths of least angle regression."""

from collections.abc import Callable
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
from robusthd._parallel import SERIAL, Context, column_blocks
from robusthd._path import Path, Points, stacked_rows
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.products import triangle
from robusthd.preprocessing.scaling import Scaler, scaled
from robusthd.results.penalized import PenalizedResults
from robusthd.results.sequence import KnotResults

_KNOTS_PER_COLUMN = 50  # A lasso path with more is going round in circles of rounding error.
_CELLS = 200_000  # The size of temporary arrays.

Dense = tuple[Indices, Floats]  # The columns that some solutions use, in order, and a row for each.


class _Squares:
    """A least-squares problem without an intercept, on whose slopes the penalty is a plain sum.

    With many rows it is reduced to p + 1 rows with the same sums of squares and products.
    """

    def __init__(self, data: Data, normalize: bool, ctx: Context) -> None:
        n, p = data.X.shape
        tall = n > 2 * (p + 1)
        self.data, self.rows = data, p + 1 if tall else n
        both, self.center, norms = padded(self.rows, p + 1), np.empty(p + 1), np.empty(p + 1)

        def measure(block: Floats, part: slice) -> None:
            mean, sd, _ = Scaler("mean", "sd")(block)
            self.center[part] = mean * data.intercept
            norms[part] = np.hypot(sd * np.sqrt(n - 1), (mean - self.center[part]) * np.sqrt(n))
            if not tall:
                scaled(block, self.center[part], norms[part], out=both[:n, part])

        def rows(part: slice) -> Floats:
            block = np.vstack([data.X[part].T, data.y[part]]).T
            return scaled(block, self.center, norms, out=block)

        ctx.by_columns(lambda part: measure(data.X[:, part], part), n, p)
        measure(data.y[:, None], slice(p, None))
        if tall:
            both[: p + 1] = triangle(rows, n, p + 1, ctx)
        self.unit = norms[p] or 1.0
        self.norms = norms[:p] if normalize else np.full(p, norms[:p].max(initial=0))
        self.norms[self.norms == 0] = 1
        self.Z, self.z = both[:, :p], both[:, p]
        if not normalize:
            self.Z *= norms[:p] / self.norms
        # lambda over the size of the active columns' products with the residuals.
        self.per_level = 2 / n * self.unit * (1 if normalize else self.norms.max(initial=0) or 1)

    def largest_lambda(self) -> float:
        return float(np.abs(self.z @ self.Z).max(initial=0) * self.per_level)

    def path(self, points: Points, betas: Callable[[slice], Dense], converged: Flags) -> Path:
        """``betas`` gives the solutions at some of the points."""
        data, m = self.data, len(converged)
        intercepts, rss, lengths, sizes = np.empty((4, m))
        slopes, last = [], self.z
        for part in column_blocks(max(self.rows, min(data.p, 2 * self.rows)), m, _CELLS):
            columns, block = betas(part)
            residuals = self.z - block @ self.Z[:, columns].T
            rss[part], sizes[part] = np.einsum("ij,ij->i", residuals, residuals), abs(block).sum(1)
            lengths[part] = np.linalg.norm(np.diff(residuals, axis=0, prepend=last[None]), axis=1)
            last = residuals[-1]
            block *= self.unit / self.norms[columns]
            intercepts[part] = self.center[-1] - block @ self.center[columns]
            slopes.append(data.widen(block, columns))
        whole = stacked_rows(slopes)
        free = np.maximum(data.n - np.diff(whole.indptr) - data.intercept, 1)
        everywhere = np.broadcast_to(True, (m, data.n))
        with np.errstate(over="ignore"):
            objective = (
                (rss + 2 * points["lambda"] / self.per_level * sizes) * self.unit * self.unit
            )
        return Path(
            points,
            intercepts,
            whole,
            np.sqrt(rss / free) * self.unit,
            objective,
            weights=everywhere,
            fit_weights=everywhere,
            converged=converged,
            extras={"step_length": lengths * self.unit},
        )


def _dense(solutions: list[tuple[Indices, Floats]]) -> Dense:
    columns, values = (np.concatenate(each) for each in zip(*solutions, strict=True))
    used = np.flatnonzero(np.bincount(columns))
    place = np.zeros(used.max(initial=0) + 1, np.intp)
    place[used] = np.arange(len(used))
    betas = np.zeros((len(solutions), len(used)))
    betas[np.arange(len(betas)).repeat([len(each) for each, _ in solutions]), place[columns]] = (
        values
    )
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
        problem = _Squares(data, self.normalize, ctx)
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
        return problem.path({"lambda": lambdas}, lambda part: _dense(solutions[part]), converged)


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
        return self.plan(data, SERIAL)[0]

    def plan(self, data: Data, ctx: Context) -> tuple[Points, Path]:
        problem = _Squares(data, self.normalize, ctx)
        knots, solutions = self._knots(problem, self.s_max, 0)
        grid: Points = {"step": np.arange(len(knots)), "lambda": knots}
        return grid, _between(problem, knots, solutions, grid)

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        problem = _Squares(data, self.normalize, ctx)
        return _between(problem, *self._knots(problem, None, grid["lambda"].min()), grid)

    def describe(self, fit: Any) -> dict[str, object]:
        return {"Type": self.type}


def _between(
    problem: _Squares, knots: Floats, solutions: list[tuple[Indices, Floats]], grid: Points
) -> Path:
    """The path is linear between knots, so this is exact."""
    wanted = grid["lambda"]
    after = np.minimum(np.searchsorted(-knots, -wanted), len(knots) - 1)
    before = np.maximum(after - 1, 0)
    gap = knots[before] - knots[after]
    share = np.clip((wanted - knots[after]) / np.where(gap > 0, gap, np.inf), 0, 1)[:, None]

    def betas(part: slice) -> Dense:
        needed, ends = np.unique(np.append(before[part], after[part]), return_inverse=True)
        columns, at_knots = _dense([solutions[k] for k in needed])
        upper, lower = at_knots[ends.reshape(2, -1)]
        return columns, share[part] * upper + (1 - share[part]) * lower

    path = problem.path(grid, betas, wanted >= knots[-1])
    entered = np.concatenate([active[-1:] for active, _ in solutions])
    sequence = entered[np.sort(np.unique(entered, return_index=True)[1])]
    extras = {"sequence": problem.data.columns[sequence], "n_steps": len(knots) - 1}
    return replace(path, extras=path.extras | extras)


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
