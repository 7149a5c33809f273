"""The raw fits: one random search, whose subset then travels over the grid of penalties."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from robusthd._cext.csteps import TrimmedProblem
from robusthd._cext.trimmed_net import set_factors
from robusthd._parallel import Context
from robusthd._path import stacked_rows
from robusthd._typing import Array, Flags, Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.enet_lts.families import Binomial, Gaussian
from robusthd.estimators.enet_lts.net import COARSE, FINE, Axes, Basis, Fits, Net, Spot
from robusthd.estimators.enet_lts.setting import Setting
from robusthd.estimators.enet_lts.validation import Criterion, by_row, held_out, validate
from robusthd.estimators.enet_lts.weights import by_prediction, verdict
from robusthd.estimators.subset_search import (
    TO_THE_END,
    Candidates,
    SubsetSearch,
    least_gain,
    merged,
)
from robusthd.preprocessing import screening_scores
from robusthd.selection.splits import Splits

# Where the search runs, as shares of the largest lambda. At the first, shrinkage can make a subset
# with leverage points the best; at the second, overfitting can. They lie just off round numbers,
# which fall midway between the points of some default grids.
ANCHORS = (0.1001, 0.02002)
ROUNDS = 3  # Of held-out residuals, for the first weights of a regression.
Table = dict[str, Any]  # Arrays with a row per point; "slopes" is sparse, with K rows per point.
Starts = dict[int, Spot]  # By place in the grid of lambdas.


def tabulate(fits: Fits, keep: Flags, delta: float) -> Table:
    intercepts, slopes = fits.coefficients()
    table = {"intercepts": intercepts, "slopes": slopes, "converged": fits.converged > 0}
    return table | {"keep": keep} | verdict(fits, keep, delta)


def stacked(tables: list[Table]) -> Table:
    """One table; the parts are emptied on the way, to save memory."""
    whole = {}
    for name in list(tables[0]):
        parts = [table.pop(name) for table in tables]
        join: Any = stacked_rows if name == "slopes" else np.concatenate
        whole[name] = parts[0] if len(parts) == 1 else join(parts)
    return whole


class _Search(SubsetSearch):
    def __init__(self, net: Net, x: Conditioned, penalties: Floats) -> None:
        self.family, self.x, self.penalties = net.family, x, penalties
        self.basis = net.basis if isinstance(net.basis, Axes) else Basis(net.Z, net.factors)
        self.n_scores, self.start_size = self.family.K, self.family.start_size
        self.z = self.family.y if isinstance(self.family, Gaussian) else None
        self.iterative = self.z is None
        super().__init__(self.basis.Z, self.family.strata, self.family.quota)

    def problem(self, Z: Floats, rows: Indices, columns: Indices, quota: Indices) -> TrimmedProblem:
        problem = self.family.problem(Z, rows, quota, COARSE)
        set_factors(problem, self.basis.factors[columns])
        problem.least_gain = least_gain(problem.n)
        if isinstance(self.family, Binomial):
            problem.bounded_merit = True
        return problem

    def aim(self, problem: Any, point: int) -> None:
        problem.l1, problem.l2 = self.penalties[point] * problem.h

    def starts(self, problem: Any, strata: Indices, count: int, rng: np.random.Generator) -> Array:
        l1, l2, share = problem.l1, problem.l2, self.start_size * len(self.quota) / problem.h
        problem.l1, problem.l2 = l1 * share, l2 * share
        subsets = super().starts(problem, strata, count, rng)
        problem.l1, problem.l2 = l1, l2
        return subsets

    def best(self, nsamp: tuple[int, int], ctx: Context) -> Candidates:
        """One candidate for each penalty."""
        found = self.run(list(range(len(self.penalties))), nsamp, ctx)

        def with_safe_start(point: int, _: Context) -> Candidates:
            """A cluster of leverage points is fitted cheaply, and so wins races on few columns."""
            problem = self.whole()
            safe = problem.subset_from_costs(self.rankings[0])[None]
            own = self._at(problem, point, safe, np.zeros((1, problem.state_size)), TO_THE_END)
            return merged([found[point], own]).best(1)

        return merged(ctx.map(with_safe_start, range(len(found)), "safe starts"))

    def relevance(self, part: slice) -> Floats:
        n_classes = 0 if isinstance(self.family, Gaussian) else len(self.quota)
        if isinstance(self.basis, Axes):
            return screening_scores(self.Z[: self.n, part], self.family.y, n_classes)
        return self.x.relevance(part, self.family.y, n_classes)


@dataclass(frozen=True)
class RawFits:
    setting: Setting
    lambdas: Floats
    steps: int
    splits: Splits | None  # For the criterion.
    criterion: Criterion
    folds: Splits | None  # For held-out residuals; they may be the same.

    def run(self, alphas: Floats, nsamp: tuple[int, int], ctx: Context) -> Table:
        starts = self._starts(alphas, nsamp, ctx)
        batches = [(alphas[b], starts[b]) for b in self.setting.batches(alphas, len(self.lambdas))]
        return stacked(ctx.map(self._rows, batches, "grid", coarse=True))

    def _starts(self, alphas: Floats, nsamp: tuple[int, int], ctx: Context) -> list[Starts]:
        """Search at the largest alpha, and pass what is found from alpha to alpha."""
        wanted = self.setting.top * np.array(ANCHORS)[:, None]
        gaps = np.abs(self.lambdas - wanted) / (self.lambdas + wanted)
        places = np.unique(gaps.argmin(axis=1)).tolist()
        first, *others = (self.setting.penalties(a, self.lambdas[places]) for a in alphas)
        net = self.setting.net(first)
        best = _Search(net, self.setting.x, first).best(nsamp, ctx)
        states = (
            net.translate(best.states, net.basis.expand)
            if isinstance(net.basis, Axes)
            else best.states
        )
        with_l1 = [
            first,
            *(each for each in others if each[:, 0].all()),
        ]  # A ridge has its own basis.

        def across(i: int, ctx: Context) -> list[Spot]:
            spot = Spot(best.subsets[[i]], states[[i]])
            if len(with_l1) == 1:
                return [spot]
            return net.travel(np.array(with_l1)[:, i], {0: spot}, self.steps, ctx)[1]

        found = dict(zip(places, ctx.map(across, range(len(places)), "alphas"), strict=True))
        return [
            {place: spots[min(j, len(spots) - 1)] for place, spots in found.items()}
            for j in range(len(alphas))
        ]

    def _rows(self, batch: tuple[Floats, list[Starts]], ctx: Context) -> Table:
        """All lambdas at some alphas."""
        rows = [self.setting.penalties(alpha, self.lambdas) for alpha in batch[0]]
        penalties, spots = np.concatenate(rows), []
        net = self.setting.net(penalties)
        for row, starts in zip(rows, batch[1], strict=True):
            net, found = net.travel(row, starts, self.steps, ctx)
            spots += found
        parts = net.blocks(len(spots))
        return stacked([self._finish(net, spots[part], penalties[part], ctx) for part in parts])

    def _finish(self, net: Net, spots: list[Spot], penalties: Floats, ctx: Context) -> Table:
        family = net.family
        keep = np.concatenate([spot.subset for spot in spots]).astype(bool)
        net, starts = net.holding(np.concatenate([spot.state for spot in spots]))
        fits = net.fit(keep, penalties, starts, FINE, ctx)
        with np.errstate(over="ignore"):
            table: Table = {
                "objective": fits.objective / (2 * family.h) * family.unit * family.unit
            }
        job = fits.net, penalties, fits.states[:1], ctx
        table |= tabulate(fits, keep, self.setting.delta)
        if self.splits is not None:
            curve = validate(*job, keep, self.splits, self.criterion)
            table["criterion"], table["se"], outputs = curve.values, curve.se, curve.first
        apart = self.setting.apart
        if self.folds is None:
            return table | {name: table[name] & ~apart for name in ("weights", "typical")}
        # A fit's own residuals are too small, and would flag clean rows. So, less often, do those
        # held out from its subset, unless rows are many; the accepted rows then judge again.
        folds = self.folds.repeats[0]
        once = family.n >= 20 * net.Z.shape[1] and not (keep & apart).any()
        for turn in range(1 if once else ROUNDS):
            if turn or self.folds is not self.splits:
                outputs = held_out(*job, keep & ~apart if turn else keep, folds)
            keep = by_prediction(family, by_row(outputs, folds, family.n), self.setting.delta)
        return table | {"weights": keep}
