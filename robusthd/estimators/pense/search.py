"""The search for the best local minima at every penalty of a path.

A few penalties, the anchors, get many starts. Each minimum worth keeping then starts a descent at
the next penalty on either side, until nothing new turns up, so a good basin found anywhere is
followed along the whole path. Nothing is random, and the work is split in the same way for any
number of threads.
"""

import operator
from collections.abc import Callable, Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from robusthd._cext.descent import Descent, Solution
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.pense import enpy
from robusthd.estimators.pense.problem import Problem

Item = TypeVar("Item")

# Tolerances are changes in the robustness weights, which lie between 0 and 1.
_ROUGH = 3e-3
_SAME_MINIMUM = 0.1
_SAME_BRANCH = 0.3
_MAX_STEPS = 500
_EXPLORING_STEPS = 2
_SEGMENT = 5  # Penalties in a row that one task sweeps.
_WORTH_THREADS = 30_000  # Multiply-adds in one step.

_objective = operator.attrgetter("objective")


@dataclass(frozen=True)
class Effort:
    anchors: int = 10
    components: int = 10  # Of EN-PY, in each of its rounds.
    rounds: int = 2
    converge: int = 16  # Starts per anchor that run to convergence.
    keep: int = 10  # Minima per penalty.
    flips: int = 8  # Rows to try on the other side of the outlier limit, in either direction.


@dataclass(eq=False)
class Level:
    """One penalty: its minima, the best first, and the starts that wait, with their origins."""

    lam: float
    kept: list[Solution] = field(default_factory=list)
    waiting: list[tuple[int, Solution]] = field(default_factory=list)

    def objective_of(self, solution: Solution) -> float:
        return solution.loss + self.lam * solution.penalty


class Search:
    """``problem`` may be exchanged between calls, for the same one with more columns."""

    def __init__(self, problem: Problem, lambdas: Floats, effort: Effort, ctx: Context) -> None:
        self.problem, self.effort, self.ctx = problem, effort, ctx
        self.levels = [Level(lam) for lam in lambdas.tolist()]
        self._sent: set[Solution] = set()
        self._origin: dict[Solution, int] = {}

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

    def _segments(self, indices: Iterable[int]) -> list[range]:
        firsts = sorted({index - index % _SEGMENT for index in indices})
        return [range(first, min(first + _SEGMENT, len(self.levels))) for first in firsts]

    def _each_level(self, task: Callable[[Descent, int], object], exact: bool = False) -> None:
        self._each(
            lambda descent, segment: [task(descent, index) for index in segment],
            self._segments(range(len(self.levels))),
            exact,
        )

    def _try(self, descent: Descent, index: int, start: Solution) -> Solution | None:
        """Descend from ``start``; returns the minimum if it is new and good enough to keep."""
        level, keep = self.levels[index], self.effort.keep
        found = descent.descend(start, level.lam, _MAX_STEPS, _ROUGH, level.kept, _SAME_MINIMUM)
        limit = level.kept[-1].objective if len(level.kept) >= keep else np.inf
        if found is None or (level.kept and not found.objective < limit):
            return None
        others = [each for each in level.kept if not found.resembles(each, _SAME_MINIMUM)]
        level.kept = sorted([found, *others], key=_objective)[:keep]
        return found

    def explore(self) -> None:
        """Start from the initial estimates at the anchors."""
        effort, central = self.effort, enpy.central_rows(self.problem)

        def task(descent: Descent, index: int) -> None:
            lam = self.levels[index].lam
            starts = enpy.candidates(
                self.problem, descent, lam, effort.rounds, effort.components, central
            )
            # A start's own objective says little about where it leads, so all get a few steps.
            explored: list[Solution] = []
            for start in starts:
                found = descent.descend(
                    start, lam, _EXPLORING_STEPS, _ROUGH, explored, _SAME_MINIMUM
                )
                explored += [found] if found else []
            for start in sorted(explored, key=_objective)[: effort.converge]:
                self._try(descent, index, start)

        self._each(task, self.anchors())

    def start_from(self, starts: Sequence[Sequence[Solution]], rows: Indices | None = None) -> None:
        """Try these starts at each penalty.

        With ``rows``, they are fits to a superset of the rows, and only their weights count.
        """

        def task(descent: Descent, index: int) -> None:
            for start in starts[index]:
                if rows is not None:
                    weights = start.weights[rows].astype(float) * start.boost
                    start = descent.weighted_fit(weights, self.levels[index].lam, start)
                self._try(descent, index, start)

        self._each_level(task)

    def flip(self, offset: int) -> None:
        """At one penalty of each segment, move single rows across the best fit's outlier limit.

        When a fit can nearly interpolate, minima that differ in one row lie side by side.
        """
        count = self.effort.flips

        def task(descent: Descent, index: int) -> None:
            level = self.levels[index]
            best = level.kept[0]
            weights, size = best.weights.astype(float), np.abs(self.problem.residuals(best))
            outside = np.flatnonzero(weights < 0.3)
            changes = [(row, 3.0) for row in outside[_least(size[outside], count)]]
            changes += [(row, 0.0) for row in _least(-weights * size, count)]
            for row, weight in changes:
                changed = weights * best.boost
                changed[row] = weight * best.boost
                self._try(descent, index, descent.weighted_fit(changed, level.lam, best))

        last = len(self.levels) - 1
        self._each(task, range((last - offset) % _SEGMENT, last + 1, _SEGMENT))

    def _send(self, index: int, solution: Solution, within: Container[int]) -> None:
        for target in (index - 1, index + 1):
            if target in within and self._origin.get(solution) != target:
                self.levels[target].waiting.append((index, solution))

    def _sweep_segment(self, descent: Descent, segment: range) -> None:
        order = list(segment)
        while any(self.levels[index].waiting for index in segment):
            for index in order:
                level = self.levels[index]
                waiting, level.waiting = level.waiting, []
                for source, start in sorted(waiting, key=lambda pair: level.objective_of(pair[1])):
                    if source in segment and start not in self.levels[source].kept:
                        continue
                    if found := self._try(descent, index, start):
                        if found.resembles(start, _SAME_BRANCH):
                            self._origin[found] = source  # Going back would only retrace the step.
                        self._send(index, found, segment)
            order.reverse()

    def sweep(self) -> None:
        """Pass every new minimum on to the neighbouring penalties, until none is new."""
        everywhere, swept = range(len(self.levels)), False
        while True:
            for segment in self._segments(everywhere):
                # What a segment's sweep found, it has already sent within that segment.
                beyond = [i for i in (segment[0] - 1, segment[-1] + 1) if i in everywhere]
                for index in segment:
                    for solution in self.levels[index].kept:
                        if solution not in self._sent:
                            self._send(index, solution, beyond if swept else everywhere)
            self._sent = {solution for level in self.levels for solution in level.kept}
            self._origin, swept = {}, True
            busy = self._segments(i for i in everywhere if self.levels[i].waiting)
            if not busy:
                return
            self._each(self._sweep_segment, busy)

    def best(self, count: int) -> list[list[Solution]]:
        return [level.kept[:count] for level in self.levels]

    def finish(
        self, starts: Sequence[Sequence[Solution]], tolerance: float, with_weights: bool
    ) -> list[list[Solution]]:
        """Converge fully from each penalty's starts; returns the distinct minima, best first."""

        def task(descent: Descent, index: int) -> None:
            level = self.levels[index]
            level.kept = []
            for start in starts[index]:
                found = descent.descend(
                    start, level.lam, _MAX_STEPS, tolerance, level.kept, _SAME_MINIMUM
                )
                level.kept += [found] if found else []
            level.kept.sort(key=_objective)
            if not with_weights:
                level.kept = [each.forget_weights() for each in level.kept]

        self._each_level(task, exact=True)
        return [level.kept for level in self.levels]


def _least(values: Floats, count: int) -> Indices:
    """Ties go by position, and not by rounding error."""
    return np.argsort(np.round(np.arcsinh(values), 9), kind="stable")[:count]
