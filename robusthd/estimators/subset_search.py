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
from robusthd._cext.csteps import TrimmedProblem, leaders
from robusthd._parallel import Context
from robusthd._typing import Array, Floats, Indices
from robusthd.estimators.products import laid_out, some_columns

CHUNK = 64  # Starts that share a sample.
SAMPLE_COLUMNS = (64, 24, 16, 32)  # By chunk: varied sizes find varied minima.
SAMPLE_ROWS = 200
MIDDLE_ROWS = 1500  # On long data the survivors race again on this many rows,
MIDDLE_COLUMNS = 1500  # and on very wide data on this many columns.
SMALL = 30_000  # Cells. Small problems have the most rugged objectives, and are cheap to walk.
HEAVY = 30_000  # Rows times the squared size of a fit. Such walks seldom meet, so they split up.
PROMOTED = 16  # Starts of a chunk that meet a small problem; half as many otherwise.
STEPS = 4  # That each of them then takes on a small problem.
ROUNDS, AGREEMENT = 3, 0.6  # Rounds end once this share of the chunks finds the best subset.
LANE = 5  # Finalists that are finished together.
KICKS = 16
TO_THE_END = 500  # As a number of steps.


class Candidates(NamedTuple):
    """What ``TrimmedProblem.descend`` returns, with a row per candidate."""

    subsets: Array
    states: Floats
    objective: Floats
    merit: Floats
    converged: Array

    def best(self, count: int) -> "Candidates":
        """The best, in order, and one only of those that tie."""
        return self.take(leaders(self.merit, count))

    def take(self, which: Indices) -> "Candidates":
        return Candidates(*[field.take(which, 0) for field in self])


def merged(groups: Iterable[Candidates | None]) -> Candidates:
    present = list(filter(None, groups))
    if len(present) == 1:
        return present[0]
    return Candidates(*map(np.concatenate, zip(*present, strict=True)))


def descend(problem: TrimmedProblem, start: Candidates, steps: int, **how: Any) -> Candidates:
    return Candidates(*problem.descend(start.subsets, start.states, steps, **how))


def least_gain(n: int) -> float:
    """Where walks along a path end: among very many rows, a few go on changing places in vain."""
    return 1e-5 * (n > 5000)


def start_counts(nsamp: Any) -> tuple[int, int]:
    """A user's ``nsamp`` as the numbers of starts and of finalists."""
    counts = [_validate.integer(count, "nsamp", 1, 10**7) for count in np.ravel(nsamp).tolist()]
    if len(counts) not in (1, 2):
        raise ValueError(f"nsamp must be (starts, finalists), such as (500, 10); got {nsamp!r}.")
    return counts[0], counts[1] if len(counts) == 2 else 10


def _leaders_first(scores: Floats, count: int) -> Indices:
    """All places: at least ``count`` of the highest scores in order, and then the rest."""
    if len(scores) <= 2 * count:
        return np.argsort(-scores, kind="stable")
    leading = scores >= np.partition(scores, -count)[-count]
    first = np.flatnonzero(leading)
    return np.append(first[np.argsort(-scores[first], kind="stable")], np.flatnonzero(~leading))


class SubsetSearch(ABC):
    """Keep ``quota[s]`` of the rows with ``strata == s``, for the padded, standardised ``Z``.

    A subclass brings the loss. Its states are ``n_scores`` intercepts, then the slopes of each
    score in turn.
    """

    n_scores = 1
    start_size = 3  # Rows of each stratum in a random start.
    iterative = False  # Whether a fit takes so long that even a small problem is worth threads.
    z: Floats | None = None  # The standardised response, if it is a number.
    # Set by `run`: rankings of the rows, whose best parts are starts that gross outliers cannot
    # spoil. The first is by distance in the predictors.
    rankings: list[Floats]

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
    def relevance(self, part: slice) -> Floats:
        """How likely each of these columns is to matter."""

    def starts(
        self, problem: TrimmedProblem, strata: Indices, count: int, rng: np.random.Generator
    ) -> Array:
        """Random subsets: the rows that best suit a fit to very few."""
        members = self._members(strata)
        rows = [m[rng.integers(len(m), size=(count, self.start_size))] for m in members if len(m)]
        return problem.subsets_from_rows(np.concatenate(rows, axis=1))

    def _members(self, strata: Indices) -> list[Indices]:
        if len(self.quota) == 1:
            return [np.arange(len(strata))]
        return [np.flatnonzero(strata == s) for s in range(len(self.quota))]

    def whole(self) -> TrimmedProblem:
        """The problem on all rows and columns, for one thread."""
        return self.problem(self.Z, np.arange(self.n), np.arange(self.p), self.quota)

    def run(self, points: list[int], nsamp: tuple[int, int], ctx: Context) -> list[Candidates]:
        """The best candidates at each of these neighbouring points."""
        n_starts, n_finalists = nsamp
        orders = self._survey(ctx)
        if self.quota.sum() >= self.n:
            problem, everything = self.whole(), np.ones((1, self.n), np.uint8)
            return [self._at(problem, point, everything, None, 0) for point in points]
        n_chunks = math.ceil(n_starts / CHUNK)
        sizes = np.diff(np.arange(n_chunks + 1) * n_starts // n_chunks).tolist()
        places = ((np.arange(n_chunks) + 0.5) * len(points) / n_chunks).astype(int).tolist()
        chunks = [(i, sizes[i], points[places[i]]) for i in range(n_chunks)]
        race = functools.partial(self._race, orders)
        large = self.Z.size > SMALL
        parallel = large or self.iterative
        if large or len(points) > 1:

            def walk(chunk: tuple[int, int, int], ctx: Context) -> Candidates:
                start = race(PROMOTED // 2, chunk, ctx)
                return self._at(self.whole(), chunk[2], *start, 1 if large else STEPS, 1)

            survivors = ctx.map(walk, chunks, "starts", parallel=parallel)
        else:
            field, parallel = self._in_rounds(functools.partial(race, PROMOTED), chunks, ctx)
            survivors, places = [field], [0]

        n_lanes = math.ceil(n_finalists / LANE)
        lanes: list[dict[int, Candidates]] = [{} for _ in range(n_lanes)]
        for turn, place in enumerate(sorted(set(places))):
            here = [group for group, at in zip(survivors, places, strict=True) if at == place]
            finalists = merged(here).best(n_finalists)
            count = len(finalists.merit)
            for i in range(min(n_lanes, count)):
                lanes[(i + turn) % n_lanes][place] = finalists.take(np.arange(i, count, n_lanes))
        finish = functools.partial(self._finish, points)
        finished = ctx.map(finish, [lane for lane in lanes if lane], "finalists", parallel=parallel)
        return [merged(lane).best(n_finalists) for lane in zip(*finished, strict=True)]

    def _in_rounds(
        self, race: Any, chunks: list[tuple[int, int, int]], ctx: Context
    ) -> tuple[Candidates, bool]:
        """For a small problem: chunks walk together, so that no track is walked twice, and are
        drawn again until enough of them arrive at the best subset. Also says if threads pay."""

        def walk(starts: list[tuple[Array, Floats]], _: Context) -> Candidates:
            subsets, states = map(np.concatenate, zip(*starts, strict=True))
            return self._at(self.whole(), chunks[0][2], subsets, states, STEPS, 1)

        def is_heavy(states: Floats) -> bool:
            return bool(self.n * (np.count_nonzero(states != 0) / len(states)) ** 2 > HEAVY)

        rounds, reached, heavy = [], [], False
        for turn in range(ROUNDS):
            starts = ctx.branch(turn).map(race, chunks, "starts", parallel=heavy or self.iterative)
            heavy = heavy or is_heavy(np.concatenate([states for _, states in starts]))
            step = -(-len(starts) // 2) if heavy else len(starts)
            parties = [starts[first : first + step] for first in range(0, len(starts), step)]
            rounds.append(merged(ctx.map(walk, parties, "walks")))
            heavy = heavy or is_heavy(rounds[-1].states)
            firsts = np.cumsum([0, *(len(subsets) for subsets, _ in starts[:-1])])
            reached += np.minimum.reduceat(rounds[-1].objective, firsts).tolist()
            if sum(math.isclose(q, min(reached)) for q in reached) >= AGREEMENT * len(chunks):
                break
        return merged(rounds), heavy or self.iterative

    def _survey(self, ctx: Context) -> list[Indices]:
        """Rank the rows, and return two orders with the likeliest columns first. Leverage points
        can mask a column's relevance, so the first also favours those with many outlying values."""
        few = self.p <= 1.25 * min(SAMPLE_COLUMNS)

        def look(part: slice) -> tuple[Floats, Floats]:
            Z = self.Z[: self.n, part]
            scores = np.zeros((2, Z.shape[1]))
            if not few:
                outlying = np.count_nonzero(np.abs(Z) > 2.5, axis=0) / self.n
                scores += self.relevance(part)
                scores[0] += 3 * np.maximum(outlying - 0.03, 0)
            return np.einsum("ij,ij->i", Z, Z), scores

        squares, scores = zip(*ctx.by_columns(look, self.n, self.p), strict=True)
        in_x = functools.reduce(np.add, squares)
        self.rankings = [in_x]
        if self.z is not None:
            self.rankings += [self.z**2, in_x / max(self.p, 1) + self.z**2]
        return [_leaders_first(each, MIDDLE_COLUMNS) for each in np.hstack(scores)]

    def _at(self, problem: TrimmedProblem, point: int, *start: Any, **how: Any) -> Candidates:
        self.aim(problem, point)
        return Candidates(*problem.descend(*start, **how))

    def _sample(
        self, n_rows: int, columns: Indices, cautious: bool, rng: np.random.Generator
    ) -> tuple[TrimmedProblem, Indices]:
        """The problem on about ``n_rows`` rows, each stratum in proportion, and those rows."""
        rows, quota = np.arange(self.n), self.quota
        if self.n > 1.5 * n_rows:
            members = self._members(self.strata)
            have = np.array([len(m) for m in members])
            take = np.minimum(have, np.maximum(have * n_rows // self.n, 10))
            drawn = [rng.choice(m, k, replace=False) for m, k in zip(members, take, strict=True)]
            rows = np.sort(np.concatenate(drawn))
            # A sample can hold more than its share of outliers; a cautious one allows for that.
            kept = quota / np.maximum(have, 1)
            spare = 2.5 * np.sqrt(take * kept * (1 - kept)) * cautious
            quota = np.maximum(np.ceil(take * kept - spare), 1).astype(np.intp)
        Z = self.Z
        if len(rows) < self.n:
            Z = laid_out(Z.T[np.ix_(columns, rows)].T)
        elif len(columns) < self.p:
            Z = some_columns(Z, columns)
        return self.problem(Z, rows, columns, quota), rows

    def _race(
        self,
        orders: list[Indices],
        promoted: int,
        chunk: tuple[int, int, int],
        ctx: Context,
    ) -> tuple[Array, Floats]:
        """Race one chunk of starts on samples; the survivors' subsets and states on all data."""
        number, count, point = chunk
        rng, cautious, order = ctx.rng(), number % 2 == 1, orders[number % 3 == 2]
        columns = self._some_columns(order, SAMPLE_COLUMNS[number % len(SAMPLE_COLUMNS)], rng)
        small, rows = self._sample(SAMPLE_ROWS, columns, cautious, rng)
        self.aim(small, point)
        small.be_rough()
        starts = self.starts(small, self.strata[rows], count, rng)
        safe = [small.subset_from_costs(costs[rows]) for costs in self.rankings]
        field = Candidates(*small.descend(np.concatenate([safe, starts]), None, 0))
        # Steps on a sample of the columns would herd the starts into that sample's own minimum;
        # they are taken there only to spare steps on many rows.
        all_rows = len(rows) == self.n
        if not all_rows:
            field = descend(small, field.best(CHUNK // 4), 2, refits=False)
        field = field.best(promoted if all_rows else 4)

        if all_rows and self.p > 5 * MIDDLE_COLUMNS:
            more = np.union1d(columns, self._some_columns(order, MIDDLE_COLUMNS, rng))
            middle, _ = self._sample(self.n, more, False, rng)
            states = self._widened(field.states, np.searchsorted(more, columns), len(more))
            field, columns = self._at(middle, point, field.subsets, states, 1, 1).best(4), more
        states = self._widened(field.states, columns, self.p)
        if self._long:
            middle, _ = self._sample(MIDDLE_ROWS, np.arange(self.p), cautious, rng)
            starts = middle.subsets_from_states(states)
            states = self._at(middle, point, starts, states, 2, 1).best(1).states
        if all_rows and number > 0:
            return field.subsets, states
        whole = self.whole()
        starts = field.subsets if all_rows else whole.subsets_from_states(states)
        if number == 0:
            starts = np.vstack([starts, *map(whole.subset_from_costs, self.rankings)])
            states = np.vstack([states, *[states[0]] * len(self.rankings)])
        return starts, states

    def _some_columns(self, order: Indices, count: int, rng: np.random.Generator) -> Indices:
        """Half of them the likeliest, and half at random."""
        if self.p <= 1.25 * count:
            return np.arange(self.p)
        likely = count // 2
        others = likely + rng.choice(self.p - likely, count - likely, replace=False)
        columns = np.concatenate([order[:likely], order[others]])
        columns.sort()
        return columns

    def _widened(self, states: Floats, places: Indices, width: int) -> Floats:
        """States whose columns lie at these places among ``width``."""
        K = self.n_scores
        wide = np.zeros((len(states), K * (width + 1)))
        wide[:, :K] = states[:, :K]
        for k in range(K):
            first = K + k * len(places)
            wide[:, K + k * width + places] = states[:, first : first + len(places)]
        return wide

    @property
    def _long(self) -> bool:
        """Then finalists differ in a small share of rows, and each costs much."""
        return self.n > 1.5 * MIDDLE_ROWS

    def _finish(
        self, points: list[int], entries: dict[int, Candidates], ctx: Context
    ) -> list[Candidates]:
        """Carry one lane's finalists down the path and up again."""
        problem, keep, alone = self.whole(), 1 if self._long else LANE, len(points) == 1
        # Along a path on long data, one row and its leverage count for too little to pay.
        fine = alone or not self._long
        problem.least_gain = max(problem.least_gain, 0 if alone else least_gain(self.n))
        walk = functools.partial(descend, problem, steps=TO_THE_END, refits=fine)
        best: dict[int, Candidates] = {}
        for place in range(min(entries), len(points)):
            self.aim(problem, points[place])
            own = entries[place].best(keep + 1) if place in entries else None
            field = merged([best.get(place - 1), own])
            best[place] = walk(field, width=2 * fine).best(keep)
        for place in reversed(range(len(points))):
            self.aim(problem, points[place])
            field = merged([best.get(place), best.get(place + 1)])
            best[place] = walk(field, width=5 if alone else 3 * fine).best(keep)
        if alone and not self._long:
            return [merged([best[0], self._kicked(problem, best[0], ctx.rng())])]
        return [best[place] for place in range(len(points))]

    def _kicked(
        self, problem: TrimmedProblem, field: Candidates, rng: np.random.Generator
    ) -> Candidates:
        """Restart from the best fits with most slopes erased: chance correlations hold rows in."""
        # Each kick is nearly a fit from nothing, whose cost grows with the cube of its size.
        size = max(np.count_nonzero(field.states[0]) / 200, 1)
        states = field.states[np.arange(math.ceil(KICKS / size**3)) % len(field.states)]
        slopes = states[:, self.n_scores :]
        used = np.flatnonzero(slopes != 0)
        slopes.flat[used[rng.random(len(used)) < 0.6]] = 0
        kicked = Candidates(*problem.descend(problem.subsets_from_states(states), states, 3, 1))
        return descend(problem, kicked.best(2), TO_THE_END, width=4)
