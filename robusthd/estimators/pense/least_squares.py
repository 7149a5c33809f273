"""The least-squares elastic net with observation weights."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robusthd._cext.columns import center_scale
from robusthd._cext.solution import Solution
from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Points
from robusthd._typing import Flags, Floats
from robusthd.estimators.pense import costs
from robusthd.estimators.pense.base import Setup, Solved
from robusthd.estimators.pense.problem import SQUARES, Loss, Problem
from robusthd.estimators.pense.tuning import Tuned
from robusthd.estimators.products import condensed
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
        return weights * free.residuals(free.descent().weighted_fits(weights[None], 0)[0])

    def solve(self, setup: Setup, points: Points, ctx: Context) -> list[Solved]:
        weights = self._weights(setup.data)
        if not weights.any():
            raise ValueError("weights is 0 for every row.")

        whole = setup.problem
        if whole.n > 8 * (whole.p + 1) and len(points["lambda"]) > 5:
            Z, y = condensed(whole.Z, whole.y, weights, whole.intercept, ctx)
            whole = replace(whole, Z=Z, y=y)
            weights = np.full(whole.n, weights.mean())

        def follow(curve: tuple[float, Floats], _: Context) -> Solved:
            problem = whole.mixed(curve[0])
            fits = problem.descent().weighted_fits(weights[None], curve[1], with_weights=False)
            return Solved(problem, curve[1], [[each] for each in fits])

        return ctx.map(follow, self.curves(setup, points), "alpha")

    def row_fits(
        self, setup: Setup, fits: Sequence[tuple[Problem, Solution]], ctx: Context
    ) -> tuple[Floats, Floats, Floats]:
        weights = self._weights(setup.data)
        own = weights if fits[0][0].n == len(weights) else np.ones(fits[0][0].n)  # If condensed.
        squares = np.array([p.residuals(each) ** 2 @ own for p, each in fits]) / own.sum()
        shared = np.broadcast_to(weights, (len(fits), len(weights)))
        return shared, np.sqrt(squares), squares * weights.mean() / 2

    def scorer(self, data: Data, cost: Cost | None, minima: list[Solution]) -> tuple[Scorer, str]:
        if cost is not None or self.weights is None:
            return super().scorer(data, cost, minima)
        return functools.partial(costs.weighted, data.y, [self._weights(data)], 2), "wrmspe"
