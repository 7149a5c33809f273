"""The penalised S- and M-estimators."""

import functools
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robusthd._cext.location import Locator
from robusthd._cext.solution import Solution
from robusthd._data import Data
from robusthd._parallel import SERIAL, Context
from robusthd._path import Fit, Path, Points
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.pense import costs
from robusthd.estimators.pense.base import LEAST_ALPHA, Setup, Solved
from robusthd.estimators.pense.problem import Loss, Problem
from robusthd.estimators.pense.search import Effort
from robusthd.estimators.pense.starts import Start
from robusthd.estimators.pense.strategy import Minima, Plan, minimize
from robusthd.estimators.pense.tuning import Tuned
from robusthd.scale import tau_size
from robusthd.selection.cv import Scorer
from robusthd.selection.losses import Cost

_FOR_FOLDS = 1e-3  # The change in the weights at which a fold's fit has converged.


def adjusted_bdp(n: int, bdp: float) -> float:
    """A value within 0.01 of ``bdp`` that keeps n * bdp away from the integers.

    There the M-scale is ill-conditioned: one residual more or less decides whether it implodes.
    """
    low, high = max(bdp - 0.01, 0.05), min(bdp + 0.01, 0.5)
    values = np.round(low + 1e-4 * np.arange(int((high - low) * 1e4 + 1e-6) + 1), 10)
    part, whole = np.modf(n * values)
    return float(values[np.argmax(np.minimum((1 - part) / (whole + 1), part / (n - whole)))])


@dataclass(frozen=True, eq=False, kw_only=True)
class Robust(Tuned):
    # The M-scale that standardises the data.
    bdp: float
    scale_rho: str
    scale_c: float

    starts: tuple[Start, ...] = ()
    cv_type: str = "naive"
    ris_cost: str = "wrmspe"
    fold_starts: str = "enpy"
    max_solutions: int = 5
    refit: bool = False  # One of many fits to some of the rows, which may search less.

    @abstractmethod
    def effort(self) -> Effort | None:
        """None descends from the starts alone."""

    @abstractmethod
    def null_intercept(self, problem: Problem) -> float: ...

    def default_cost(self) -> Cost:
        return tau_size

    def locate(self, X: Floats) -> tuple[Floats, Floats, Flags]:
        rho, c = self.scale_rho, self.scale_c
        return Locator(len(X), rho, c, rho, c, self.bdp).location_scale(X)

    def _null(self, problem: Problem) -> Solution:
        """The fit without penalised slopes."""
        free = problem.select(np.flatnonzero(problem.l1 + problem.l2 == 0))
        null = free.flat(self.null_intercept(problem))
        if free.p == 0:
            return null
        return minimize(free, np.zeros(1), null, 0, Plan(Effort(1)), SERIAL)[0][0]

    def grid_loss(self, problem: Problem) -> Loss:
        return problem.loss

    def null_pull(self, setup: Setup) -> Floats:
        problem = replace(setup.problem, loss=self.grid_loss(setup.problem))
        if problem.l1.all():  # About the location of y, with or without an intercept.
            problem = replace(problem.select(np.zeros(0, np.intp)), intercept=True)
        return problem.pull(self._null(problem))

    def _solve(
        self,
        setup: Setup,
        points: Points,
        plan: Plan,
        guides: Sequence[Minima],
        loss: Loss,
        ctx: Context,
    ) -> list[Solved]:
        largest = self.entry_penalties(setup, ctx)[0] if plan.effort else 0

        def along(item: tuple[int, tuple[float, Floats]], ctx: Context) -> Solved:
            number, (alpha, lambdas) = item
            problem = replace(setup.problem, loss=loss).mixed(alpha)
            starts = [
                (
                    None if start.lambda_ is None else start.lambda_ * setup.lambda_unit,
                    setup.units.solution(problem, start.intercept, start.slopes),
                )
                for start in self.starts
                if start.alpha in (None, alpha)
            ]
            own = replace(plan, starts=starts, guides=guides[number] if guides else None)
            top = largest / max(alpha, LEAST_ALPHA)
            minima = minimize(problem, lambdas, self._null(problem), top, own, ctx)
            return Solved(problem, lambdas, minima)

        return [along(item, ctx) for item in enumerate(self.curves(setup, points))]

    def solve(self, setup: Setup, points: Points, ctx: Context) -> list[Solved]:
        guided = self.is_guided()
        plan = Plan(self.effort(), self.max_solutions if guided else 1, with_weights=guided)
        return self._solve(setup, points, plan, (), setup.problem.loss, ctx)

    def fit_point(self, data: Data, fit: Fit, point: Points, ctx: Context) -> Path:
        return replace(self, refit=not same_rows(data, fit)).fit_path(data, point, ctx)

    def is_guided(self) -> bool:
        return self.cv_type == "ris" or self.fold_starts != "enpy"

    def fold_effort(self) -> Effort | None:
        return self.effort()

    def fold_loss(self, loss: Loss, n_train: int, n: int) -> Loss:
        return loss

    def solve_fold(
        self, setup: Setup, points: Points, guides: Any, train: Indices, n: int, ctx: Context
    ) -> list[Solved]:
        sharing = self.cv_type == "ris"
        effort = None if self.fold_starts == "full" else self.fold_effort()
        plan = Plan(
            effort,
            self.max_solutions if sharing else 1,
            rows=train,
            with_weights=sharing,
            tolerance=_FOR_FOLDS,
        )
        loss = self.fold_loss(setup.problem.loss, len(train), n)
        followed = () if self.fold_starts == "enpy" else guides
        solved = self._solve(setup, points, plan, followed, loss, ctx)
        if not sharing:
            return solved
        return [
            replace(
                each, minima=[_alike(*pair, train) for pair in zip(own, each.minima, strict=True)]
            )
            for own, each in zip(guides, solved, strict=True)
        ]

    def reported(self, solved: Sequence[Solved]) -> list[Solved]:
        return list(solved) if self.cv_type == "ris" else super().reported(solved)

    def scorer(self, data: Data, cost: Cost | None, minima: list[Solution]) -> tuple[Scorer, str]:
        if cost is not None or self.cv_type != "ris":
            return super().scorer(data, cost, minima)
        weights, power = [each.weights for each in minima], costs.WEIGHTED[self.ris_cost]
        return functools.partial(costs.weighted, data.y, weights, power), self.ris_cost


def same_rows(data: Data, fit: Fit) -> bool:
    return np.array_equal(data.rows, fit.path.extras["rows"])


def _alike(wanted: list[Solution], offered: list[Solution], rows: Indices) -> list[Solution]:
    """For each minimum on all rows, the fold's whose weights correlate best with its own."""
    own = np.array([each.weights for each in offered], float)
    own -= own.mean(axis=1, keepdims=True)
    own /= np.maximum(np.linalg.norm(own, axis=1, keepdims=True), 1e-12)
    return [offered[np.argmax(own @ each.weights[rows])] for each in wanted]


@dataclass(frozen=True, eq=False, kw_only=True)
class Pense(Robust):
    title = "PENSE"

    n_anchors: int = 10

    def effort(self) -> Effort:
        if self.refit:
            return replace(self.fold_effort(), anchors=min(self.n_anchors, 3))
        return Effort(anchors=self.n_anchors)

    def fold_effort(self) -> Effort:
        """Folds only rank the penalties, and a near-best minimum predicts as well as the best."""
        return Effort(-(-self.n_anchors // 2), components=5, converge=8, keep=5, flips=0)

    def loss(self, n: int) -> Loss:
        return Loss(self.scale_rho, self.scale_c, adjusted_bdp(n, self.bdp))

    def grid_loss(self, problem: Problem) -> Loss:
        return replace(problem.loss, delta=self.bdp)

    def fold_loss(self, loss: Loss, n_train: int, n: int) -> Loss:
        """A training set may hold all the outliers, so it must bear as many."""
        delta = min(adjusted_bdp(n, self.bdp) * max(n / n_train, 1), 0.5)
        return replace(loss, delta=adjusted_bdp(n_train, delta))

    def null_intercept(self, problem: Problem) -> float:
        return float(self.locate(problem.y[:, None])[0][0])

    def describe(self, fit: Fit) -> dict[str, object]:
        bdp = adjusted_bdp(fit.path.weights.shape[1], self.bdp)
        return {"Breakdown point": bdp, "Loss": self.scale_rho}


@dataclass(frozen=True, eq=False, kw_only=True)
class RegMEst(Robust):
    title = "Penalised M-estimator"

    scale: float
    rho: str
    c: float
    local: bool = False

    def effort(self) -> Effort | None:
        if self.local:
            return None
        anchors = 0 if self.rho == "huber" else 5  # Huber's loss is convex.
        return Effort(anchors, components=0, rounds=1, keep=3, flips=0)

    def entry_penalties(self, setup: Setup, ctx: Context) -> Floats:
        """A local path must also reach above the penalty at which its start stays put."""
        problem, largest = setup.problem, super().entry_penalties(setup, ctx)
        for start in self.starts if self.local else ():
            pull = problem.pull(setup.units.solution(problem, start.intercept, start.slopes))
            largest = np.maximum(largest, 2 * self.balancing_penalties(problem, pull, ctx))
        return largest

    def fixed_scale(self) -> float:
        return self.scale

    def loss(self, n: int) -> Loss:
        return Loss(self.rho, self.c)

    def null_intercept(self, problem: Problem) -> float:
        return Locator(problem.n, self.rho, self.c).location(problem.y, 1)

    def deviance(self, data: Data, path: Path) -> Floats:
        """The Gaussian one at the given scale, with rho-tilde for half the square."""
        scale = path.scale[0]
        return 2 * data.n * path.extras["loss"] + data.n * (np.log(2 * np.pi) + 2 * np.log(scale))

    def describe(self, fit: Fit) -> dict[str, object]:
        return {"Loss": self.rho}
