"""Cross-validation for this family.

Folds may start from the minima on all rows. That serves to follow the same basins while tuning;
all of it happens inside `tune`, so a run on other rows knows nothing of these.
"""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from robusthd._cext.solution import Solution
from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Fit, Points, Selection
from robusthd._typing import Indices
from robusthd.estimators.pense import costs
from robusthd.estimators.pense.base import Family, Setup, Solved, coefficients
from robusthd.scale import tau_size
from robusthd.selection import losses
from robusthd.selection.cv import Predictions, Scorer, cross_validate, linear
from robusthd.selection.rules import Tuning

# (training data, context) -> the estimator for that training set.
ForFold = Callable[[Data, Context], "Tuned"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Tuned(Family):
    def is_guided(self) -> bool:
        """Whether the folds need the minima on all rows."""
        return False

    def solve_fold(
        self, setup: Setup, points: Points, guides: Any, train: Indices, n: int, ctx: Context
    ) -> list[Solved]:
        """The fits that predict for the minima on all n rows, in their order."""
        return self.solve(setup, points, ctx)

    def scorer(
        self, data: Data, cost: losses.Cost | None, minima: list[Solution]
    ) -> tuple[Scorer, str]:
        """How to score held-out predictions, and the name of that loss."""
        cost = cost or self.default_cost()
        if cost is tau_size:
            return functools.partial(costs.tau, data.y), "tau_size"
        return losses.scorer(cost, data.y), losses.name_of(cost)

    def reported(self, solved: Sequence[Solved]) -> list[Solved]:
        """The minima that cross-validation chooses among."""
        return [replace(each, minima=[level[:1] for level in each.minima]) for each in solved]

    def tune(
        self, data: Data, tuning: Tuning, ctx: Context, for_fold: ForFold | None = None
    ) -> Fit:
        chosen = self.screened(data, tuning.screen)
        columns = None if chosen is data else chosen.columns
        setup = self.prepare(chosen, ctx)
        points = self.points(setup, ctx)
        solve = functools.partial(self.solve, setup, points)
        if tuning.crit != "CV" or len(points["lambda"]) == 1:
            path = self.path(setup, points, solve(ctx), ctx)
            return Fit(path, self.select(chosen, path, tuning.crit), columns=columns)

        splits = tuning.cv.draw(data, ctx.rng("splits"))
        solved = solve(ctx) if self.is_guided() else []
        levels = [level for each in self.reported(solved) for level in each.minima]
        score, loss = self.scorer(data, tuning.cost, [one for level in levels for one in level])
        guides = [each.minima for each in solved]
        task = functools.partial(self._predict, data, points, tuning.screen, guides, for_fold)
        curve = cross_validate(task, score, splits, data.n, ctx, None if solved else solve)

        counts = [len(level) for level in levels] or [1] * len(points["lambda"])
        firsts = np.cumsum([0, *counts])
        values = np.where(np.isnan(curve.values), np.inf, curve.values)
        ranks = [int(np.argmin(each)) for each in np.split(values, firsts[1:-1])]
        values, se = curve.values[firsts[:-1] + ranks], curve.se[firsts[:-1] + ranks]
        index = tuning.choose(values, se, points["alpha"])
        selection = Selection(index, "CV", values, se, loss=loss, scheme=splits.description)
        path = self.path(setup, points, solved or curve.alongside, ctx, ranks)
        return Fit(path, selection, columns=columns)

    def _predict(
        self,
        data: Data,
        points: Points,
        screen: int | None,
        guides: Any,
        for_fold: ForFold | None,
        train: Indices,
        test: Indices,
        ctx: Context,
    ) -> Predictions:
        training = self.screened(data.take(train), screen)
        estimator = self if for_fold is None else for_fold(training, ctx)
        setup = estimator.prepare(training, ctx)
        solved = estimator.solve_fold(setup, points, guides, train, data.n, ctx)
        return linear(*coefficients(setup.units, solved), data.X, test)
