"""What the S-, M- and least-squares elastic nets share: units, the grid, and the path."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from robusthd._cext.solution import Solution
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._memory import require_memory
from robusthd._parallel import SERIAL, Context, column_blocks
from robusthd._path import Path, Points, stacked_rows
from robusthd._typing import Flags, Floats
from robusthd.estimators.pense.problem import Loss, Problem, Units

LEAST_ALPHA = 0.01  # The grid of a smaller alpha is that of this one.
_WILD = 10.0  # Robust scales from a column's centre.
_LIFTS = (30.0, 3.0)  # How far values beyond that may raise the grid's top, and its bottom.


@dataclass(frozen=True, eq=False)
class Penalty:
    alphas: Floats
    lambdas: Floats | None = None
    nlambda: int = 50
    min_ratio: float | None = None
    loadings: Floats | None = None  # One per column of the whole design.
    standardize: bool = True
    y_scale: float | None = None


@dataclass(frozen=True, eq=False)
class Setup:
    """An estimator's problem on some data, before alpha is chosen."""

    data: Data
    problem: Problem
    units: Units
    lambda_unit: float  # The user's lambda, times this, is the problem's.
    y_scale: float  # What the ridge term is divided by.


@dataclass(frozen=True, eq=False)
class Solved:
    """The minima along one alpha: for each penalty one or more, the best first."""

    problem: Problem
    lambdas: Floats  # In the problem's units.
    minima: list[list[Solution]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Family(Estimator):
    penalty: Penalty

    @abstractmethod
    def locate(self, X: Floats) -> tuple[Floats, Floats, Flags]:
        """The centre and scale of each column, and where that is a fallback."""

    @abstractmethod
    def loss(self, n: int) -> Loss: ...

    @abstractmethod
    def null_pull(self, setup: Setup) -> Floats:
        """Weights times residuals of the fit without penalised slopes."""

    @abstractmethod
    def solve(self, setup: Setup, points: Points, ctx: Context) -> list[Solved]: ...

    def fixed_scale(self) -> float | None:
        """The scale that the residuals are divided by in the objective, if there is one."""
        return None

    def row_fits(
        self, setup: Setup, fits: Sequence[tuple[Problem, Solution]], ctx: Context
    ) -> tuple[Floats, Floats, Floats]:
        """The weights, the residual scale and the loss of each fit, in the problem's units."""
        weights = np.empty((len(fits), setup.data.n))

        def fill(index: int, _: Context) -> None:
            problem, solution = fits[index]
            weights[index] = problem.weights(solution, problem.residuals(solution))

        ctx.map(fill, range(len(fits)), "weights", parallel=setup.data.n > 10_000)
        scale, loss = np.array([(each.scale, each.loss) for _, each in fits]).T
        return weights, scale, loss

    def _centers_and_scales(self, data: Data, ctx: Context) -> list[Any]:
        blocks = [data.X[:, part] for part in column_blocks(data.n, data.p)]
        parts = ctx.map(
            lambda block, _: self.locate(block),
            [*blocks, data.y[:, None]],
            "standardising",
            parallel=len(blocks) > 1,
        )
        return [np.concatenate(each) for each in zip(*parts, strict=True)]

    def prepare(self, data: Data, ctx: Context) -> Setup:
        penalty, fixed = self.penalty, self.fixed_scale()
        center, spread, _ = self._centers_and_scales(data, ctx)
        if not data.intercept:  # A constant column then has a part to play.
            center, spread = 0 * center, np.where(spread > 0, spread, np.abs(center))
        y_center, y_spread = center[-1], spread[-1] or abs(center[-1]) or 1.0
        loadings = np.ones(data.p) if penalty.loadings is None else penalty.loadings[data.columns]
        places = np.flatnonzero((spread[:-1] > 0) & np.isfinite(loadings))
        labels, spread = data.columns[places], spread[places]
        units = Units(np.zeros(data.width), np.ones(data.width), y_center, fixed or y_spread)
        units.center[labels], units.scale[labels] = center[places], spread

        y_scale = penalty.y_scale or y_spread
        with np.errstate(over="ignore"):
            # The penalty is on the slopes of the columns as given, or as standardised.
            stretch = np.ones(len(places)) if penalty.standardize else 1 / spread
            l1 = stretch if penalty.loadings is None else loadings[places] / spread
            typical = float(np.median(l1[l1 > 0])) if l1.any() else 1.0
            l1 = l1 / typical
            l2 = l1 * stretch * (units.y_scale / y_scale)
            lambda_unit = typical * (fixed or 1 / y_spread)
        if not (np.isfinite(l2).all() and 0 < lambda_unit < np.inf):
            raise ValueError(
                "The penalty overflows: the units of X and y, penalty_loadings and y_scale are too "
                "far apart. Rescale them."
            )
        Z, y = units.standardize(data, places, ctx)
        problem = Problem(Z, y, data.intercept, labels, l1, l2, self.loss(data.n))
        return Setup(data, problem, units, lambda_unit, y_scale)

    def entry_penalties(self, setup: Setup, ctx: Context) -> Floats:
        """Where the first slope leaves zero; see `balancing_penalties`."""
        found = self.balancing_penalties(setup.problem, self.null_pull(setup), ctx)
        return found if found[1] > 1e-12 else np.full(2, found[0] if found[0] > 1e-12 else 1.0)

    def balancing_penalties(self, problem: Problem, pull: Floats, ctx: Context) -> Floats:
        """The lasso penalty that holds every slope against this pull of the rows, in two forms:
        for the top of the grid, and as the value that its bottom is a share of.

        They are the same unless some predictor values are wild. One of those, in a row with an
        ordinary y, raises the penalty without bound and would lift the grid above every useful fit.
        """
        Z, pull = problem.Z[: problem.n], pull / problem.n
        reach = np.divide(1, problem.l1, out=np.zeros(problem.p), where=problem.l1 > 0)

        def largest(part: slice) -> list[float]:
            block = Z[:, part]
            blocks = [block, np.clip(block, -_WILD, _WILD)] if self.robust else [block]
            return [(np.abs(pull @ each) * reach[part]).max(initial=0) for each in blocks]

        found = np.max(ctx.by_columns(largest, *Z.shape), axis=0)
        return np.minimum(found[0], found[-1] * np.array(_LIFTS))

    def points(self, setup: Setup, ctx: Context) -> Points:
        penalty, alphas = self.penalty, self.penalty.alphas
        if penalty.lambdas is None:
            top, base = self.entry_penalties(setup, ctx) / setup.lambda_unit
            shares = np.maximum(alphas, LEAST_ALPHA)[:, None]
            usual = shares * (1e-3 if setup.data.n > setup.problem.p else 1e-2) * (base / top)
            grids = (
                top / shares * (penalty.min_ratio or usual) ** np.linspace(0, 1, penalty.nlambda)
            )
        else:
            grids = np.tile(penalty.lambdas, (len(alphas), 1))
        return {"lambda": grids.ravel(), "alpha": alphas.repeat(grids.shape[1])}

    def curves(self, setup: Setup, points: Points) -> list[tuple[float, Floats]]:
        """Each alpha with its penalties, in the problem's units."""
        n, m = setup.data.n, len(points["lambda"])
        require_memory(3 * n * m, f"A path of {m:,} fits to {n:,} rows", "Use a smaller grid.")
        with np.errstate(over="ignore"):
            lambdas = np.minimum(points["lambda"] * setup.lambda_unit, 1e150)
        return [(a, lambdas[points["alpha"] == a]) for a in dict.fromkeys(points["alpha"].tolist())]

    def grid(self, data: Data) -> Points:
        return self.points(self.prepare(data, SERIAL), SERIAL)

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        setup = self.prepare(data, ctx)
        return self.path(setup, grid, self.solve(setup, grid, ctx), ctx)

    def path(
        self,
        setup: Setup,
        points: Points,
        solved: Sequence[Solved],
        ctx: Context,
        ranks: Sequence[int] | None = None,
    ) -> Path:
        """Of the best minimum at each point, or the one of the given rank."""
        units, rank = setup.units, iter(ranks or [0] * len(points["lambda"]))
        chosen = [replace(s, minima=[[level[next(rank)]] for level in s.minima]) for s in solved]
        solutions = [(s.problem, level[0]) for s in chosen for level in s.minima]
        weights, scale, loss = self.row_fits(setup, solutions, ctx)
        penalty, boost, converged = np.array(
            [(each.penalty, each.boost, each.converged) for _, each in solutions]
        ).T
        lambdas = np.concatenate([each.lambdas for each in solved])
        objective = loss + lambdas * penalty
        factors, labels = np.zeros(setup.data.width), setup.problem.labels
        with np.errstate(over="ignore"):
            factors[labels] = setup.problem.l2 * units.scale[labels] * units.scale[labels]
            if self.fixed_scale() is None:
                objective = objective * units.y_scale * units.y_scale
        return Path(
            points,
            *coefficients(units, chosen),
            scale * units.y_scale,
            objective,
            weights,
            weights,
            converged > 0,
            ridge=setup.data.n * lambdas * (1 - points["alpha"]) / boost,
            ridge_factors=factors,
            extras={
                "loss": loss,
                "rows": setup.data.rows,
                "units": units,
                "used": labels,
                "y_scale": setup.y_scale,
                "penalty": self.penalty,
            },
        )


def coefficients(units: Units, solved: Sequence[Solved]) -> tuple[Floats, sparse.csr_array]:
    """The intercepts and slopes of all minima, in the user's units."""
    parts = [
        units.coefficients(each.problem, [one for level in each.minima for one in level])
        for each in solved
    ]
    intercepts, slopes = zip(*parts, strict=True)
    return np.concatenate(intercepts), stacked_rows(slopes)
