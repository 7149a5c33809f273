"""The search for the best local minima at every penalty of a path.

A few penalties, the anchors, get many starts. Each minimum worth keeping then starts a descent at
the next penalty on either side, until nothing new turns up, so a good basin found anywhere is
followed along the whole path. Nothing is random, and the work is split in the same way for any
number of threads.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from robusthd._cext import minima
from robusthd._cext.descent import Descent
from robusthd._cext.solution import Solution
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.pense import enpy
from robusthd.estimators.pense.problem import Problem

Item = TypeVar("Item")

_SEGMENT = 5  # Penalties in a row that one task sweeps.
_WORTH_THREADS = 30_000  # Multiply-adds in one step.


@dataclass(frozen=True)
class Effort:
    anchors: int = 10
    components: int = 10  # Of EN-PY, in each of its rounds.
    rounds: int = 2
    converge: int = 16  # Starts per anchor that run to convergence.
    keep: int = 10  # Minima per penalty.
    flips: int = 8  # Rows to try on the other side of the outlier limit, in either direction.


class Search:
    """``problem`` may be exchanged between calls, for the same one with more columns."""

    def __init__(self, problem: Problem, lambdas: Floats, effort: Effort, ctx: Context) -> None:
        self.problem, self.effort, self.ctx = problem, effort, ctx
        self.levels = [minima.Level(lam, effort.keep) for lam in lambdas.tolist()]

    def anchors(self) -> list[int]:
        count, last = self.effort.anchors, len(self.levels) - 1
        return sorted({-(-k * last // count) for k in range(count)})

    def _each(
        self, task: Callable[[Descent, Item], object], items: Sequence[Item], exact: bool = False
    ) -> None:
        """Tasks come in order of rising cost, and no two may touch the same level."""
        problem = self.problem
        large = problem.n * problem.p * min(problem.n, problem.p) > _WORTH_THREADS
        self.ctx.map(
            lambda item, _: task(problem.descent(exact), item),
            items[::-1],
            "search",
            parallel=large,
        )

    def _segments(self) -> list[range]:
        everywhere = range(len(self.levels))
        return [everywhere[first : first + _SEGMENT] for first in everywhere[::_SEGMENT]]

    def _each_level(self, task: Callable[[Descent, int], object], exact: bool = False) -> None:
        self._each(
            lambda descent, segment: [task(descent, index) for index in segment],
            self._segments(),
            exact,
        )

    def explore(self) -> None:
        """Start from the initial estimates at the anchors."""
        effort, central = self.effort, enpy.central_rows(self.problem)

        def task(descent: Descent, index: int) -> None:
            level = self.levels[index]
            starts = enpy.candidates(
                self.problem, descent, level.lam, effort.rounds, effort.components, central
            )
            level.explore(descent, starts, effort.converge)

        self._each(task, self.anchors())

    def start_from(self, starts: Sequence[Sequence[Solution]], rows: Indices | None = None) -> None:
        """Try these starts at each penalty.

        With ``rows``, they are fits to a superset of the rows, and only their weights count.
        """

        def task(descent: Descent, index: int) -> None:
            own, weights = list(starts[index]), None
            if own and rows is not None:
                weights = np.array([each.weights[rows].astype(float) * each.boost for each in own])
            self.levels[index].offer(descent, own, weights)

        self._each_level(task)

    def flip(self, offset: int) -> None:
        """At one penalty of each segment, move single rows across the best fit's outlier limit.

        When a fit can nearly interpolate, minima that differ in one row lie side by side.
        """
        count = self.effort.flips

        def task(descent: Descent, index: int) -> None:
            level = self.levels[index]
            (best,) = level.best(1)
            weights, size = best.weights.astype(float), np.abs(self.problem.residuals(best))
            outside = np.flatnonzero(weights < 0.3)
            joining = outside[_least(size[outside], count)]
            rows = np.append(joining, _least(-weights * size, count))
            changed, each = np.tile(weights, (len(rows), 1)), np.arange(len(rows))
            changed[each, rows] = 3.0 * (each < len(joining))
            level.offer(descent, [best] * len(rows), changed * best.boost)

        last = len(self.levels) - 1
        self._each(task, range((last - offset) % _SEGMENT, last + 1, _SEGMENT))

    def _with_neighbours(self, segment: range) -> list[minima.Level]:
        """Other tasks may change those, so it takes copies of what they have for it."""
        first, last, none = segment[0], segment[-1], minima.Level(0, 1)
        before = self.levels[first - 1].dispatch(later=True) if first else none
        after = self.levels[last + 1].dispatch(later=False) if last + 1 < len(self.levels) else none
        return [before, *self.levels[first : last + 1], after]

    def sweep(self) -> None:
        """Pass every new minimum on to the neighbouring penalties, until none is new."""
        segments = self._segments()
        while busy := list(filter(minima.needs_sweep, map(self._with_neighbours, segments))):
            self._each(minima.sweep, busy)

    def best(self, count: int) -> list[list[Solution]]:
        return [level.best(count) for level in self.levels]

    def finish(
        self, starts: Sequence[Sequence[Solution]], count: int, tolerance: float, with_weights: bool
    ) -> list[list[Solution]]:
        """Converge fully from each penalty's starts; returns its best distinct minima, in order."""
        found: list[list[Solution]] = [[] for _ in self.levels]

        def task(descent: Descent, index: int) -> None:
            level = self.levels[index]
            level.finish(descent, list(starts[index]), tolerance)
            found[index] = [s if with_weights else s.without_weights() for s in level.best(count)]
            level.clear()

        self._each_level(task, exact=True)
        return found


def _least(values: Floats, count: int) -> Indices:
    """Ties go by position, and not by rounding error."""
    return np.argsort(np.round(np.arcsinh(values), 9), kind="stable")[:count]
