"""The least-squares elastic net with observation weights."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robusthd._cext.columns import center_scale
from robusthd._cext.descent import Solution
from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Points
from robusthd._typing import Flags, Floats
from robusthd.estimators.pense import costs
from robusthd.estimators.pense.base import Setup, Solved
from robusthd.estimators.pense.problem import SQUARES, Loss, Problem
from robusthd.estimators.pense.tuning import Tuned
from robusthd.selection.cv import Scorer
from robusthd.selection.losses import Cost


@dataclass(frozen=True, eq=False, kw_only=True)
class ElasticNet(Tuned):
    title = "Elastic net"
    robust = False

    weights: Floats | None = None  # One per row of the whole design.

    def locate(self, X: Floats) -> tuple[Floats, Floats, Flags]:
        return center_scale(X, False, False)

    def loss(self, n: int) -> Loss:
        return SQUARES

    def _weights(self, data: Data) -> Floats:
        return np.ones(data.n) if self.weights is None else self.weights[data.rows]

    def null_pull(self, setup: Setup) -> Floats:
        problem, weights = setup.problem, self._weights(setup.data)
        if problem.l1.all():
            return weights * problem.y
        free = problem.select(np.flatnonzero(problem.l1 == 0))
        return weights * free.residuals(free.descent().weighted_fit(weights, 0))

    def solve(self, setup: Setup, points: Points, ctx: Context) -> list[Solved]:
        weights = self._weights(setup.data)
        if not weights.any():
            raise ValueError("weights is 0 for every row.")

        def follow(curve: tuple[float, Floats], _: Context) -> Solved:
            problem = setup.problem.mixed(curve[0])
            descent = problem.descent()
            minima = [[descent.weighted_fit(weights, lam).forget_weights()] for lam in curve[1]]
            return Solved(problem, curve[1], minima)

        return ctx.map(follow, self.curves(setup, points), "alpha")

    def row_fits(
        self, setup: Setup, fits: Sequence[tuple[Problem, Solution]], ctx: Context
    ) -> tuple[Floats, Floats, Floats]:
        weights = self._weights(setup.data)
        rss = np.array([weights @ problem.residuals(each) ** 2 for problem, each in fits])
        shared = np.broadcast_to(weights, (len(fits), len(weights)))
        return shared, np.sqrt(rss / weights.sum()), rss / (2 * len(weights))

    def scorer(self, data: Data, cost: Cost | None, minima: list[Solution]) -> tuple[Scorer, str]:
        if cost is not None or self.weights is None:
            return super().scorer(data, cost, minima)
        return functools.partial(costs.weighted, data.y, [self._weights(data)], 2), "wrmspe"
