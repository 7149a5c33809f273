"""Elastic-net fits to given rows, on as few columns as give the exact answer.

A state is K intercepts and then the slopes of each score, on the standardised design. With many
more columns than rows the kernels see a basis instead: for a pure ridge the n principal axes,
and otherwise a set of columns that grows until no other breaks the optimality conditions.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from robusthd._cext.runtime import padded
from robusthd._cext.trimmed_net import fit_each, set_factors, travel
from robusthd._parallel import Context, column_blocks
from robusthd._typing import Array, Floats, Indices
from robusthd.estimators.enet_lts.families import Family, Gaussian
from robusthd.estimators.products import products, some_columns
from robusthd.estimators.subset_search import least_gain

# How far a margin may still move when a classifier's fit ends.
FINE, COARSE = 1e-7, 3e-3
CELLS = 1 << 20  # The size of temporary arrays.
MANY_ROWS, MANY_COLUMNS = 2000, 250
NEAR, ROOM = 0.7, 100  # Columns join a basis from this share of the penalty, so many at the least.
_NONE = np.zeros(0, np.intp)


class Basis:
    """All columns as they are. Subclasses stand fewer in for them."""

    def __init__(self, Z: Floats, factors: Floats) -> None:
        self.Z, self.factors = Z, factors

    def reduce(self, slopes: Floats) -> Floats:
        return slopes

    def expand(self, slopes: Floats) -> Floats:
        return slopes


class Columns(Basis):
    def __init__(self, Z: Floats, factors: Floats, columns: Indices) -> None:
        super().__init__(some_columns(Z, columns), factors[columns])
        self.columns, self.width = columns, Z.shape[1]

    def reduce(self, slopes: Floats) -> Floats:
        return slopes.take(self.columns, axis=1)

    def expand(self, slopes: Floats) -> Floats:
        wide = np.zeros((len(slopes), self.width))
        wide[:, self.columns] = slopes
        return wide


class Axes(Basis):
    """A ridge fit lies in the span of the rows, and its penalty does not mind a rotation."""

    def __init__(self, Z: Floats, factors: Floats) -> None:
        gram, least = np.zeros((len(Z), len(Z))), factors.min()
        factors = factors / least
        for part in column_blocks(len(Z), Z.shape[1], CELLS):
            block = Z[:, part] / factors[part]
            gram += block @ block.T
        # Rows of unit length, so that a gross outlier does not drown the other axes.
        length = np.sqrt(gram.diagonal())[:, None]
        inverse = 1 / np.where(length > 0, length, np.inf)
        values, vectors = np.linalg.eigh(gram * inverse * inverse.T)
        real = values > 1e-13 * values[-1]
        root, vectors = np.sqrt(values[real]), vectors[:, real]
        super().__init__(padded(len(Z), len(root)), np.full(len(root), least))
        self.Z[:] = length * vectors * root
        self.whole, self.whole_factors, self.mix = Z, factors, inverse * vectors / root

    def reduce(self, slopes: Floats) -> Floats:
        return (slopes @ self.whole.T) @ self.mix

    def expand(self, slopes: Floats) -> Floats:
        return (slopes @ self.mix.T) @ self.whole / self.whole_factors / self.whole_factors


class Spot(NamedTuple):
    """A subset, (1, n), with the whole state of its fit, (1, size)."""

    subset: Array
    state: Floats


class Fits(NamedTuple):
    net: "Net"
    states: Floats  # In the net's basis.
    objective: Floats  # Twice the sum of the losses and the penalty.
    converged: Array

    def scores(self) -> Floats:
        return self.net.scores(self.states)

    def coefficients(self) -> tuple[Floats, sparse.csr_array]:
        """Intercepts (fits, K), and slopes (fits * K, p)."""
        intercepts, slopes = self.net.split(self.states)
        return intercepts.copy(), sparse.csr_array(self.net.basis.expand(slopes))

    def whole_states(self) -> Floats:
        return self.net.translate(self.states, self.net.basis.expand)


@dataclass(frozen=True)
class Net:
    """A loss, a design and a penalty factor per column. It holds no kernel, and so pickles."""

    family: Family
    Z: Floats
    factors: Floats
    basis: Basis

    @classmethod
    def of(cls, family: Family, Z: Floats, factors: Floats, ridge: bool) -> "Net":
        """``ridge`` says that no fit will have an L1 penalty."""
        n, p = Z.shape
        basis = Basis(Z, factors)
        if ridge and p > 2 * n:
            basis = Axes(Z, factors)
        elif not ridge and p > max(2 * n, MANY_COLUMNS):
            basis = Columns(Z, factors, _NONE)
        return cls(family, Z, factors, basis)

    @property
    def long(self) -> bool:
        """Whether rows are so many that no single one moves a fit."""
        return self.family.n >= max(20 * self.Z.shape[1], MANY_ROWS)

    def blocks(self, count: int) -> list[slice]:
        return column_blocks(self.family.K * max(self.Z.shape), count, CELLS)

    def split(self, states: Floats) -> tuple[Floats, Floats]:
        K = self.family.K
        return states[:, :K], states[:, K:].reshape(len(states) * K, states.shape[1] // K - 1)

    def translate(self, states: Floats, how: Any) -> Floats:
        if type(self.basis) is Basis:
            return states
        intercepts, slopes = self.split(states)
        return np.hstack([intercepts, how(slopes).reshape(len(states), -1)])

    def problem(self, tolerance: float) -> Any:
        problem = self.family.problem(self.basis.Z, slice(None), self.family.quota, tolerance)
        set_factors(problem, self.basis.factors)
        problem.least_gain = least_gain(problem.n)
        return problem

    def including(self, columns: Indices) -> "Net":
        if not isinstance(self.basis, Columns) or np.isin(columns, self.basis.columns).all():
            return self
        columns = np.union1d(self.basis.columns, columns)
        return replace(self, basis=Columns(self.Z, self.factors, columns))

    def holding(self, states: Floats) -> tuple["Net", Floats]:
        """A net whose basis holds these whole states, and the states in that basis."""
        net = self
        if isinstance(self.basis, Columns):
            net = self.including(np.flatnonzero(self.split(states)[1].any(axis=0)))
        return net, net.translate(states, net.basis.reduce)

    def grown(
        self, states: Floats, counts: Array, l1: Floats, ctx: Context, factors: Floats | None = None
    ) -> tuple["Net", Indices]:
        """A net with the columns that some of these fits lack, and which fits those are."""
        if not isinstance(self.basis, Columns):
            return self, _NONE
        family = self.family
        residuals = family.targets() - family.means(self.scores(states))
        residuals *= (counts / l1[:, None])[:, None]
        pull = products(residuals.reshape(-1, family.n), self.Z, ctx)
        pull = np.abs(pull, out=pull)
        if family.K > 1:
            pull = pull.reshape(len(counts), family.K, -1)
            pull = np.linalg.norm(pull, axis=1) if family.grouped else pull.max(axis=1)
        pull /= self.factors if factors is None else factors
        pull[:, self.basis.columns] = 0
        lacking = np.flatnonzero(pull.max(axis=1) > 1 + 1e-9)
        if not len(lacking):
            return self, lacking
        pull = pull.max(axis=0)
        near, room = np.flatnonzero(pull > NEAR), max(len(self.basis.columns), ROOM)
        return self.including(near[np.argsort(-pull[near], kind="stable")[:room]]), lacking

    def scores(self, states: Floats) -> Floats:
        """(fits, K, rows)."""
        (intercepts, slopes), Z = self.split(states), self.basis.Z[: self.family.n]
        scores = slopes @ Z.T
        scores += intercepts.reshape(-1, 1)
        return scores.reshape(len(states), self.family.K, -1)

    def fit(
        self,
        counts: Array,
        penalties: Floats,
        starts: Floats | None,
        tolerance: float,
        ctx: Context,
        factors: Floats | None = None,
    ) -> Fits:
        """One fit per row of ``counts`` (how often each row counts) and of ``penalties``.

        Those are (l1, l2) for the mean loss. ``starts`` are in this net's basis, and fits beyond
        the last go on from the one before. ``factors`` has a row per fit; not for `Axes`.
        """
        counts = np.ascontiguousarray(counts, np.uint8)
        penalties = penalties * np.maximum(counts.sum(axis=1, keepdims=True), 1)
        if starts is None:
            starts = np.zeros((1, self.family.K * (self.basis.Z.shape[1] + 1)))
        return self._fit(counts, penalties, starts, tolerance, ctx, factors)

    def _fit(
        self,
        counts: Array,
        sums: Floats,
        starts: Floats,
        tolerance: float,
        ctx: Context,
        factors: Floats | None,
    ) -> Fits:
        own = None if factors is None else self.basis.reduce(factors)
        states, objective, converged = fit_each(self.problem(tolerance), counts, sums, starts, own)
        larger, again = self.grown(states, counts, sums[:, 0], ctx, factors)
        if not len(again):
            return Fits(self, states, objective, converged)
        starts, factors = (
            larger.adopt(self, states[again]),
            None if factors is None else factors[again],
        )
        mended = larger._fit(counts[again], sums[again], starts, tolerance, ctx, factors)
        states = mended.net.adopt(self, states)
        states[again], objective[again], converged[again] = mended[1:]
        return Fits(mended.net, states, objective, converged)

    def along(self, counts: Array, penalties: Floats, ctx: Context) -> tuple["Net", Floats]:
        """The states at falling penalties for one vector of counts, and a net that holds them."""
        net, states = self, np.zeros((1, self.family.K * (self.basis.Z.shape[1] + 1)))
        if isinstance(self.family, Gaussian) and min(counts.sum(), len(counts)) > 8 * (
            self.Z.shape[1] + 1
        ):
            family, Z = self.family.condensed(self.Z, counts, ctx)
            few = Net.of(family, Z, self.factors, False)
            return self, few.along(np.ones(family.n, np.uint8), penalties, ctx)[1]
        for part in self.blocks(len(penalties)):
            rows = np.tile(counts, (len(penalties[part]), 1))
            fits = net.fit(rows, penalties[part], states[-1:], COARSE, ctx)
            net, states = fits.net, np.vstack([fits.net.adopt(net, states), fits.states])
        return net, states[1:]

    def travel(
        self, penalties: Floats, starts: dict[int, Spot], steps: int, ctx: Context
    ) -> tuple["Net", list[Spot]]:
        """The best subset at each of these neighbouring penalties, from starts at some of them."""
        m, n, places = len(penalties), self.family.n, list(starts)
        net, given = self.holding(np.concatenate([spot.state for spot in starts.values()]))
        subsets = np.zeros((m, n), np.uint8)
        subsets[places] = np.concatenate([spot.subset for spot in starts.values()])
        if isinstance(net.basis, Columns):  # Steps on too few columns would lead astray.
            wider = net.fit(subsets[[places[-1]] * m], penalties, given[-1:], COARSE, ctx).net
            net, given = wider, wider.adopt(net, given)
        states = np.zeros((m, given.shape[1]))
        states[places] = given
        sums = penalties * self.family.h
        # On long data neighbours always differ in a few rows, and yet lead to the same fit.
        near = n // 50 if self.long else 0
        while True:
            travel(net.problem(COARSE), sums, subsets, states, steps, not self.long, near)
            wider, again = net.grown(states, subsets, sums[:, 0], ctx)
            if not len(again):
                whole = net.translate(states, net.basis.expand)
                return net, list(map(Spot, subsets[:, None], whole[:, None]))
            net, states = wider, wider.adopt(net, states)

    def adopt(self, other: "Net", states: Floats) -> Floats:
        """States in the basis of a net with fewer columns, in this one's."""
        return self.translate(states, lambda b: self.basis.reduce(other.basis.expand(b)))
