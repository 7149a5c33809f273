"""The search for the best subset of rows, for any loss and any path of penalties.

Random starts race on small samples of the rows and columns, where a fit takes microseconds. The
few that survive meet the whole problem, travel along the path, and are finished by exchanges of
single rows and by random kicks. Chunks of starts and lanes of finalists are fixed by the options
alone, so the answer does not depend on how many threads run them.
"""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from robusthd import _validate
from robusthd._cext.csteps import TrimmedProblem
from robusthd._cext.runtime import padded
from robusthd._parallel import Context
from robusthd._typing import Array, Floats, Indices

CHUNK = 64  # Starts that share a sample.
SAMPLE_COLUMNS = (128, 24, 32, 64, 20, 48, 32, 24)  # By chunk: varied sizes find varied minima.
SAMPLE_ROWS = 200
MIDDLE_ROWS = 1500  # On long data the survivors race again on this many rows.
PROMOTED = 5  # Survivors of a chunk.
LANE = 5  # Finalists that are finished together.
KICKS = 8
TO_THE_END = 500  # As a number of steps.
THREADS_PAY = 4000  # From this many cells in the design.


class Candidates(NamedTuple):
    """What ``TrimmedProblem.descend`` returns, with a row per candidate."""

    subsets: Array
    states: Floats
    objective: Floats
    merit: Floats
    converged: Array

    def best(self, count: int) -> "Candidates":
        """The best, in order, and one only of those that tie."""
        order = self.merit.argsort(kind="stable")
        merit = self.merit[order]
        distinct = merit < np.inf
        distinct[1:] &= merit[1:] > merit[:-1] + 1e-10 * np.abs(merit[:-1])
        distinct[0] = True
        order = order[distinct][:count]
        return Candidates(*(field[order] for field in self))


def merged(groups: Iterable[Candidates | None]) -> Candidates:
    return Candidates(*map(np.concatenate, zip(*filter(None, groups), strict=True)))


def descend(problem: TrimmedProblem, start: Candidates, steps: int, **how: Any) -> Candidates:
    return Candidates(*problem.descend(start.subsets, start.states, steps, **how))


def start_counts(nsamp: Any) -> tuple[int, int]:
    """A user's ``nsamp`` as the numbers of starts and of finalists."""
    counts = [_validate.integer(count, "nsamp", 1, 10**7) for count in np.ravel(nsamp).tolist()]
    if len(counts) not in (1, 2):
        raise ValueError(f"nsamp must be (starts, finalists), such as (500, 10); got {nsamp!r}.")
    return counts[0], counts[1] if len(counts) == 2 else 10


class SubsetSearch(ABC):
    """Keep ``quota[s]`` of the rows with ``strata == s``, for the padded, standardised ``Z``.

    A subclass brings the loss. Its states are ``n_scores`` intercepts, then the slopes of each
    score in turn.
    """

    n_scores = 1
    start_size = 3  # Rows of each stratum in a random start.

    def __init__(self, Z: Floats, strata: Indices, quota: Indices) -> None:
        self.Z, self.strata, self.quota = Z, strata, quota
        self.n, self.p = len(strata), Z.shape[1]

    @abstractmethod
    def problem(self, Z: Floats, rows: Indices, columns: Indices, quota: Indices) -> TrimmedProblem:
        """The loss on these rows and columns, which ``Z`` holds."""

    @abstractmethod
    def aim(self, problem: Any, point: int) -> None:
        """Set the penalty of one point of the path, allowing for ``problem.h``."""

    @abstractmethod
    def relevance(self) -> Floats:
        """How likely each column is to matter."""

    def outlyingness(self) -> list[Floats]:
        """Rankings of the rows whose best parts are starts that gross outliers cannot spoil."""
        return [np.einsum("ij,ij->i", self.Z, self.Z)[: self.n]]

    def starts(
        self, problem: TrimmedProblem, strata: Indices, count: int, rng: np.random.Generator
    ) -> Array:
        """Random subsets: the rows that best suit a fit to very few."""
        members = (np.flatnonzero(strata == s) for s in range(len(self.quota)))
        rows = [m[rng.integers(len(m), size=(count, self.start_size))] for m in members if len(m)]
        return problem.subsets_from_rows(np.hstack(rows))

    def whole(self) -> TrimmedProblem:
        """The problem on all rows and columns, for one thread."""
        return self.problem(self.Z, np.arange(self.n), np.arange(self.p), self.quota)

    def run(self, points: list[int], nsamp: tuple[int, int], ctx: Context) -> list[Candidates]:
        """The best candidates at each of these neighbouring points."""
        n_starts, n_finalists = nsamp
        if self.quota.sum() >= self.n:
            problem, everything = self.whole(), np.ones((1, self.n), np.uint8)
            return [self._at(problem, point, everything, None, 0) for point in points]
        n_chunks = math.ceil(n_starts / CHUNK)
        sizes = np.diff(np.arange(n_chunks + 1) * n_starts // n_chunks).tolist()
        places = ((np.arange(n_chunks) + 0.5) * len(points) / n_chunks).astype(int).tolist()
        order = np.argsort(-self.relevance(), kind="stable") if self.p > 30 else np.arange(self.p)
        race = functools.partial(self._race, order, self.outlyingness())
        chunks = [(i, sizes[i], points[places[i]]) for i in range(n_chunks)]
        parallel = self.Z.size >= THREADS_PAY
        survivors = ctx.map(race, chunks, "starts", parallel=parallel)

        n_lanes = math.ceil(n_finalists / LANE)
        lanes: list[dict[int, Candidates]] = [{} for _ in range(n_lanes)]
        for turn, place in enumerate(sorted(set(places))):
            group = merged(s for s, at in zip(survivors, places, strict=True) if at == place)
            group = group.best(n_finalists)
            for i, lane in enumerate(lanes):
                share = slice((i + turn) % n_lanes, None, n_lanes)
                if len(group.merit[share]):
                    lane[place] = Candidates(*(field[share].copy() for field in group))
        finish = functools.partial(self._finish, points)
        finished = ctx.map(finish, [lane for lane in lanes if lane], "finalists", parallel=parallel)
        return [merged(lane).best(n_finalists) for lane in zip(*finished, strict=True)]

    def _at(
        self, problem: TrimmedProblem, point: int, *start: Any, **how: Any
    ) -> Candidates:
        self.aim(problem, point)
        return Candidates(*problem.descend(*start, **how))

    def _sample(
        self, n_rows: int, columns: Indices, cautious: bool, rng: np.random.Generator
    ) -> tuple[TrimmedProblem, Indices]:
        """The problem on about ``n_rows`` rows, each stratum in proportion, and those rows."""
        rows, quota = np.arange(self.n), self.quota
        if self.n > 1.5 * n_rows:
            members = [np.flatnonzero(self.strata == s) for s in range(len(quota))]
            have = np.array([len(m) for m in members])
            take = np.minimum(have, np.maximum(have * n_rows // self.n, 10))
            drawn = [rng.choice(m, k, replace=False) for m, k in zip(members, take, strict=True)]
            rows = np.sort(np.concatenate(drawn))
            # A sample can hold more than its share of outliers; a cautious one allows for that.
            kept = quota / np.maximum(have, 1)
            spare = 2.5 * np.sqrt(take * kept * (1 - kept)) * cautious
            quota = np.maximum(np.ceil(take * kept - spare), 1).astype(np.intp)
        Z = self.Z
        if len(rows) < self.n or len(columns) < self.p:
            Z = padded(len(rows), len(columns))
            block = self.Z.T[columns] if len(rows) == self.n else self.Z.T[np.ix_(columns, rows)]
            Z[: len(rows)] = block.T[: len(rows)]
        return self.problem(Z, rows, columns, quota), rows

    def _race(
        self, order: Indices, rankings: list[Floats], chunk: tuple[int, int, int], ctx: Context
    ) -> Candidates:
        number, count, point = chunk
        rng, columns = ctx.rng(), np.arange(self.p)
        wanted = SAMPLE_COLUMNS[number % len(SAMPLE_COLUMNS)]
        if self.p > 1.25 * wanted:
            likely = wanted // 2
            others = likely + rng.choice(self.p - likely, wanted - likely, replace=False)
            columns = np.sort(np.concatenate([order[:likely], order[others]]))
        small, rows = self._sample(SAMPLE_ROWS, columns, number % 2 == 1, rng)
        self.aim(small, point)
        starts = self.starts(small, self.strata[rows], count, rng)
        safe = [small.subset_from_costs(costs[rows]) for costs in rankings]
        field = Candidates(*small.descend(np.vstack([*safe, starts]), None, 0))
        field = descend(small, field.best(max(count // 4, PROMOTED)), 2, refits=False)
        field = field.best(PROMOTED)

        K = self.n_scores
        states = np.zeros((len(field.states), K * (self.p + 1)))
        slopes = K + (np.arange(K)[:, None] * self.p + columns).ravel()
        states[:, :K], states[:, slopes] = field.states[:, :K], field.states[:, K:]
        if self.n > 1.5 * MIDDLE_ROWS:
            middle, _ = self._sample(MIDDLE_ROWS, np.arange(self.p), number % 2 == 1, rng)
            starts = middle.subsets_from_states(states)
            states = self._at(middle, point, starts, states, 2, 1).best(1).states
        whole = self.whole()
        starts = field.subsets if len(rows) == self.n else whole.subsets_from_states(states)
        if number == 0:
            starts = np.vstack([starts, *map(whole.subset_from_costs, rankings)])
            states = np.vstack([states, *[states[0]] * len(rankings)])
        return self._at(whole, point, starts, states, 1, 1)

    def _finish(
        self, points: list[int], entries: dict[int, Candidates], ctx: Context
    ) -> list[Candidates]:
        """Carry one lane's finalists down the path and up again, then polish each point's best."""
        problem, rng = self.whole(), ctx.rng()
        long = self.n > 1.5 * MIDDLE_ROWS  # There, finalists differ in few rows and cost much.
        keep = 1 if long else LANE if len(points) == 1 else CARRY
        best: dict[int, Candidates] = {}
        carried = None
        for place in range(min(entries), len(points)):
            self.aim(problem, points[place])
            own = entries[place].best(2 if long else LANE) if place in entries else None
            field = descend(problem, merged([carried, own]), TO_THE_END, width=W1)
            carried = best[place] = field.best(keep)
        for place in reversed(range(len(points))):
            self.aim(problem, points[place])
            if place + 1 < len(points):
                field = descend(problem, best[place + 1], TO_THE_END, width=W1)
                best[place] = merged([best.get(place), field]).best(keep)
            polished = descend(problem, best[place].best(POL), TO_THE_END, width=4).best(keep)
            if not long:
                polished = self._kick(problem, polished, max(KICKS // len(points), KMIN), rng)
            best[place] = merged([polished, best[place]]).best(keep)
        return [best[place] for place in range(len(points))]

    def _kick(
        self, problem: TrimmedProblem, field: Candidates, count: int, rng: np.random.Generator
    ) -> Candidates:
        """Restart from the best fits with most slopes erased: chance correlations hold rows in."""
        states = field.states[np.arange(count) % len(field.states)]
        which, slope = np.nonzero(states[:, self.n_scores :])
        erased = rng.random(len(which)) < 0.6
        states[which[erased], self.n_scores + slope[erased]] = 0
        kicked = Candidates(*problem.descend(problem.subsets_from_states(states), states, 3, 1))
        return merged([field, descend(problem, kicked.best(1), TO_THE_END, width=4)])
CARRY=3;W1=2;POL=2;KMIN=2
