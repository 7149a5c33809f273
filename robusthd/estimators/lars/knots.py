"""The exact paths of least angle regression."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._cext.columns import residuals
from robusthd._cext.knots import Knots
from robusthd._data import Data
from robusthd._estimator import Estimator, Plan
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd._parallel import SERIAL, Context
from robusthd._path import Path, Points
from robusthd._typing import Array, Floats, Indices
from robusthd.estimators.lars.squares import Dense, Sparse, Squares, dense
from robusthd.estimators.products import laid_out
from robusthd.preprocessing.scaling import FAR, scaled
from robusthd.results.sequence import KnotResults

_KNOTS_PER_COLUMN = 50  # A lasso path with more is going round in circles of rounding error.


@dataclass(frozen=True, eq=False)
class Lars(Estimator):
    """The points are the knots on all rows. Other rows are fitted at the same values of lambda."""

    title: ClassVar[str] = "Least angle regression"
    robust: ClassVar[bool] = False

    type: str
    s_max: int | None
    normalize: bool

    def _knots(
        self, problem: Squares, steps: int | None, lowest: float
    ) -> Iterator[tuple[float, Sparse]]:
        """Each one's lambda and solution."""
        data = problem.data
        capacity = min(data.p, data.n - data.intercept)
        walk = Knots(problem.Z, problem.z, problem.rows, capacity, self.type == "lasso")
        yield walk.level * problem.per_level, (np.zeros(0, np.intp), np.zeros(0))
        for _ in range(steps or _KNOTS_PER_COLUMN * capacity):
            if walk.level * problem.per_level <= lowest:
                break
            solution = walk.advance()
            yield walk.level * problem.per_level, solution

    def _whole(self, data: Data, ctx: Context) -> Path:
        problem = Squares(data, self.normalize, ctx)
        return _path(problem, self._knots(problem, self.s_max, 0), None)

    def grid(self, data: Data) -> Points:
        return self._whole(data, SERIAL).points

    def plan(self, data: Data, ctx: Context) -> Plan:
        """Without a limit on the steps, the folds can start before the knots are known."""
        fit, lowest, several = functools.partial(self._whole, data), 0.0, data.p > 0
        if self.s_max is not None:
            path = fit(ctx)
            fit, lowest = functools.partial(_known, path), path.points["lambda"][-1]
        return Plan(several, fit, functools.partial(self._at_knots, lowest), _interpolated)

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        problem = Squares(data, self.normalize, ctx)
        return _path(problem, self._knots(problem, None, grid["lambda"].min()), grid)

    def _at_knots(
        self, lowest: float, training: Data, X: Floats, rows: Indices, ctx: Context
    ) -> tuple[Floats, Floats]:
        """The knots and their predictions; a long path's coefficients would take far more room."""
        problem, knots, negated = Squares(training, self.normalize, ctx), [], []
        new = X.T[np.ix_(training.columns, rows)].T
        new = laid_out(scaled(new, problem.center[:-1], problem.norms, FAR, out=new))
        zeros = np.zeros(len(rows))
        for knot, solution in self._knots(problem, None, lowest):
            knots.append(knot)
            negated.append(residuals(zeros, 0, new, *solution))
        with np.errstate(over="ignore"):
            return np.array(knots), problem.center[-1] - problem.unit * np.array(negated)

    def describe(self, fit: Any) -> dict[str, object]:
        return {"Type": self.type}


def _places(knots: Floats, wanted: Floats) -> tuple[Indices, Indices, Floats]:
    """The knots on either side of each lambda, and the share of the first. The path is linear
    between knots, so this is exact."""
    after = np.minimum(np.searchsorted(-knots, -wanted), len(knots) - 1)
    before = np.maximum(after - 1, 0)
    gap = knots[before] - knots[after]
    share = np.clip((wanted - knots[after]) / np.where(gap > 0, gap, np.inf), 0, 1)
    return before, after, share[:, None]


def _known(path: Path, _: Context) -> Path:
    return path


def _interpolated(path: Path, fold: tuple[Floats, Floats]) -> Floats:
    knots, predictions = fold
    before, after, share = _places(knots, path.points["lambda"])
    with np.errstate(over="ignore", invalid="ignore"):
        return (share * predictions[before] + (1 - share) * predictions[after]).T


def _path(problem: Squares, walk: Iterator[tuple[float, Sparse]], grid: Points | None) -> Path:
    """At the lambdas of ``grid``, which fall, or else at the knots."""
    levels = []
    solutions: dict[int, tuple[Array, Floats]] = {}  # Dropped once used, and so by step.
    for step, (level, (active, values)) in enumerate(walk):
        levels.append(level)
        solutions[step] = active.astype(np.int32), values
    knots = np.array(levels)
    grid = grid or {"step": np.arange(len(knots)), "lambda": knots}
    before, after, share = _places(knots, grid["lambda"])
    entered = np.concatenate([active[-1:] for active, _ in solutions.values()])

    def betas(part: slice) -> Dense:
        needed, ends = np.unique(np.append(before[part], after[part]), return_inverse=True)
        columns, at_knots = dense([solutions[k] for k in needed])
        for passed in [k for k in solutions if k < before[part][-1]]:
            del solutions[passed]
        upper, lower = at_knots[ends.reshape(2, -1)]
        return columns, share[part] * upper + (1 - share[part]) * lower

    path = problem.path(grid, betas, grid["lambda"] >= knots[-1])
    sequence = entered[np.sort(np.unique(entered, return_index=True)[1])]
    extras = {"sequence": problem.data.columns[sequence], "n_steps": len(knots) - 1}
    return replace(path, extras=path.extras | extras)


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
