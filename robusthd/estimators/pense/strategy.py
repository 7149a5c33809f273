"""Which search to run, and on how much of a large problem.

Basins are told apart on a sample of many rows, or on a pool of many columns. The answers are
always converged on the whole problem.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from robusthd._cext.solution import Solution
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.pense.problem import Problem
from robusthd.estimators.pense.search import Effort, Search
from robusthd.estimators.products import products

Minima = list[list[Solution]]  # For each penalty, the best first.

_SAMPLE = 2000  # Rows, at the least.
_CLOSE = 1.25  # A sample's minima within this factor of its best may be the best on all rows.
_WIDE = 2000  # Columns, at the least.
_POOL_ROUNDS = 6
_BATCH = 25  # Solutions checked against all columns in one matrix product.
_SHORT_GRID = 10


@dataclass(frozen=True, eq=False)
class Plan:
    effort: Effort | None  # None follows the guides, or else the starts, and looks no further.
    count: int = 1  # Minima wanted per penalty.
    starts: Sequence[tuple[float | None, Solution]] = ()  # Each with its penalty, or for all.
    guides: Minima | None = None  # Fits to more rows, of which `rows` are this problem's.
    rows: Indices | None = None
    with_weights: bool = False  # Whether the minima keep theirs, which takes memory.
    tolerance: float = 1e-8  # For the change in the weights.


def minimize(
    problem: Problem, lambdas: Floats, null: Solution, top: float, plan: Plan, ctx: Context
) -> Minima:
    """The best minima at these falling penalties. From ``top`` up, ``null`` is a minimum."""
    found: Minima = [[] if plan.guides else [start for _, start in plan.starts] for _ in lambdas]
    if plan.effort is not None:
        ladder = _ladder(lambdas, top)
        wanted = np.searchsorted(-ladder, -lambdas)
        effort = _affordable(plan.effort, problem, plan.count)
        starts = _dealt(plan, ladder, effort)
        for index in {0, wanted[0]}:
            starts[index] += [null, problem.flat(0)]
        minima = _search(problem, ladder, null, starts, effort, plan.count, ctx)
        found = [minima[index] for index in wanted]
    search = Search(problem, lambdas, Effort(keep=max(plan.count, 3)), ctx)
    if plan.guides is not None:
        pool = _Pool(problem, [null, *(each for level in plan.guides for each in level)], ctx)
        search.problem = pool.problem
        search.start_from(plan.guides, plan.rows)
        search.start_from(found)
        pool.grow(search, search.effort.keep)
        found, search.problem = search.best(plan.count), problem
    return search.finish(found, plan.count, plan.tolerance, plan.with_weights)


def _ladder(lambdas: Floats, top: float) -> Floats:
    """The grid, with a way down to it from ``top``: the best basin is often easier to find at
    another penalty than the one asked for."""
    extra = [lambdas[-1:] / 2] if len(lambdas) < _SHORT_GRID else []
    if lambdas[0] < top / 2:
        extra.append(np.geomspace(top, max(lambdas[0], 1e-4 * top), 4, endpoint=False))
    return np.unique(np.concatenate([lambdas, *extra]))[::-1]


def _affordable(effort: Effort, problem: Problem, count: int) -> Effort:
    """With hundreds of rows and columns, one row matters little and one step costs much."""
    size = min(problem.n, problem.p)
    if problem.n > 400:
        effort = replace(effort, flips=0)
    if size > 150:
        effort = replace(effort, components=min(effort.components, 5), converge=6, keep=4)
    if size > 400:
        effort = replace(effort, components=min(effort.components, 2), converge=3, keep=2)
    return replace(effort, keep=max(effort.keep, count))


def _dealt(plan: Plan, lambdas: Floats, effort: Effort) -> Minima:
    """The starts of each penalty: its own, and the shared ones that do best there."""
    shared = [start for lam, start in plan.starts if lam is None]
    starts: Minima = []
    for index, lam in enumerate(lambdas):
        ranked = sorted(shared, key=lambda each: each.loss + lam * each.penalty)
        starts.append(ranked[: 2 if index % 5 else effort.converge])
    for lam, start in plan.starts:
        if lam is not None:
            starts[np.argmin(np.abs(lambdas - lam))].append(start)
    return starts


def _search(
    problem: Problem,
    lambdas: Floats,
    null: Solution,
    starts: Minima,
    effort: Effort,
    count: int,
    ctx: Context,
) -> Minima:
    size = max(_SAMPLE, 10 * problem.p)
    if problem.n > 2 * size:
        sample = problem.take(_spread_rows(problem, size))
        minima = _search(sample, lambdas, null, starts, effort, max(count, 3), ctx)
        close = _CLOSE if count == 1 else np.inf
        return [
            [each for each in level if each.objective / close <= level[0].objective] + own[:1]
            for level, own in zip(minima, starts, strict=True)
        ]
    pool = _Pool(problem, [null, *(each for level in starts for each in level)], ctx)
    search = Search(pool.problem, lambdas, effort, ctx)
    search.start_from(starts)
    if pool.problem is not problem:
        search.sweep()
        pool.grow(search, 1)
    if effort.anchors:
        search.explore()
    search.sweep()
    for offset in (0, 2) if effort.flips else ():
        search.flip(offset)
        search.sweep()
    if pool.grow(search, max(count, 3)):
        search.sweep()
    return search.best(count)


def _spread_rows(problem: Problem, size: int) -> Indices:
    """Evenly spaced in outlyingness, so that the sample has its share of gross outliers."""
    order = np.argsort(problem.y**2 + problem.row_sizes())
    return np.sort(order[((np.arange(size) + 0.5) * (problem.n / size)).astype(np.intp)])


class _Pool:
    """The columns that some minimum uses or nearly would; all of them, unless they are many."""

    def __init__(self, whole: Problem, seeds: Sequence[Solution], ctx: Context) -> None:
        self.whole, self.problem, self.ctx = whole, whole, ctx
        if whole.p > max(_WIDE, 8 * whole.n):
            used = np.concatenate([each.columns for each in seeds])
            self.inside = np.isin(whole.labels, used) | (whole.l1 == 0)
            self._admit([(0.0, seeds[0])])

    def _wanted(self, batch: Sequence[tuple[float, Solution]], ctx: Context) -> list[Indices]:
        """For each solution that a column outside would change, those that pull hardest."""
        whole, wanted = self.whole, []
        pulls = products(np.array([whole.pull(each) for _, each in batch]), whole.Z, ctx)
        np.abs(pulls, out=pulls)
        pulls *= np.divide(1, whole.n * whole.l1, out=np.zeros(whole.p), where=~self.inside)
        for (lam, each), pull in zip(batch, pulls, strict=True):
            near, most = np.flatnonzero(pull > 0.9 * lam), max(whole.n // 2, len(each.slopes))
            if (pull[near] > lam).any():
                wanted.append(near[np.argpartition(-pull[near], min(most, len(near) - 1))[:most]])
        return wanted

    def _admit(self, solutions: Sequence[tuple[float, Solution]]) -> bool:
        batches = [solutions[first : first + _BATCH] for first in range(0, len(solutions), _BATCH)]
        wanted = [each for part in self.ctx.map(self._wanted, batches, "columns") for each in part]
        if wanted:
            self.inside[np.concatenate(wanted)] = True
        if wanted or self.problem is self.whole:
            self.problem = self.whole.select(np.flatnonzero(self.inside))
        return bool(wanted)

    def grow(self, search: Search, count: int) -> bool:
        """Let the best minima at each penalty draw on all columns; says whether any changed."""
        for done in range(0 if self.problem is self.whole else _POOL_ROUNDS):
            best = search.best(count)
            pairs = zip(search.levels, best, strict=True)
            if not self._admit([(level.lam, each) for level, kept in pairs for each in kept]):
                return done > 0
            search.problem = self.problem
            for level in search.levels:
                level.clear()
            search.start_from(best)
        return self.problem is not self.whole
