"""The order in which least angle regression takes up predictors, or groups of them.

A candidate that adds no rank to the model is passed over, and the walk does not move for it.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from robusthd._cext.runtime import padded, poll
from robusthd._parallel import Context, column_blocks
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.lars.span import ALIASED, Span
from robusthd.estimators.products import products
from robusthd.preprocessing.huber import Winsorizer, repaired
from robusthd.preprocessing.scaling import Scaler, scaled

_TASK = 500_000  # Values of X that one thread correlates at a time.


@dataclass
class Entries:
    """The groups that have entered, and their columns that added rank (in ``span.columns``)."""

    span: Span
    group_of: Indices  # For each column; the groups are numbered from 0 without gaps.
    groups: list[int] = field(default_factory=list)
    widths: list[int] = field(default_factory=lambda: [0])  # Columns in the model, by step.
    lengths: list[float] = field(default_factory=list)  # The move that led to each entry.

    @functools.cached_property
    def _ungrouped(self) -> bool:
        return np.array_equal(self.group_of, np.arange(len(self.group_of)))

    def _open(self) -> Flags:
        if self._ungrouped:
            return ~self.span.spanned
        return np.bincount(self.group_of[~self.span.spanned], minlength=self.group_of.max() + 1) > 0

    def admit(self, times: Floats, fallback: Floats) -> int | None:
        """Enter the group with the least time that adds rank; None if there is no such group.

        Among groups that never catch up, the size of ``fallback`` decides.
        """
        poll()
        while (candidates := self._open()).any():
            group = np.where(candidates, times, np.inf).argmin()
            if not (candidates[group] and times[group] < np.inf):
                group = np.where(candidates, np.abs(fallback), -1).argmax()
            if sum(self.span.add(j) for j in np.flatnonzero(self.group_of == group).tolist()):
                self.groups.append(int(group))
                self.widths.append(len(self.span.columns))
                self.lengths.append(float(times[group]) if times[group] < np.inf else 0.0)
                return int(group)
        return None


def plug_in_walk(
    Z: Floats,
    z: Floats,
    entries: Entries,
    length: int,
    winsorizer: Winsorizer,
    scaler: Scaler,
    ctx: Context,
) -> None:
    """LARS on winsorized correlations (Khan, Van Aelst and Zamar, 2007), for standardised data."""
    p = Z.shape[1]
    zeros, ones = np.zeros(p), np.ones(p)
    c, b, times = np.empty(p), np.zeros(p), np.full(p, np.inf)
    signed = np.empty((length, p))  # Correlations with the active columns, times their signs.
    G, active = np.eye(length), np.empty((len(z), length), order="F")
    parts = min(2 ** int(np.log2(Z.size // _TASK + 1)), 8, p // 8 + 1)
    blocks = [slice(p * part // parts, p * (part + 1) // parts) for part in range(parts)]

    def correlate(X: Floats, v: Floats) -> Floats:
        return winsorizer.against(v, 0, 1).correlations(X, zeros, ones)

    def look_ahead(block: slice, _: Context) -> None:
        """How long each column takes to catch up along the equiangular direction."""
        signed[k, block] = sign * correlate(Z[:, block], Z[:, j])
        b[block] = (a * g) @ signed[: k + 1, block]
        with np.errstate(divide="ignore", invalid="ignore"):
            up, down = (level - c[block]) / (a - b[block]), (level + c[block]) / (a + b[block])
        times[block] = np.minimum(np.where(up > 0, up, np.inf), np.where(down > 0, down, np.inf))

    c[:] = np.concatenate(ctx.map(lambda block, _: correlate(Z[:, block], z), blocks, "sequence"))
    level, a = np.abs(c).max(), 0.0
    for k in range(length):
        j = entries.admit(times, c)
        if j is None or k + 1 == length:
            return
        level -= entries.lengths[k] * a
        c -= entries.lengths[k] * b
        sign = 1 if c[j] * (level or 1) > 0 else -1
        active[:, k], G[k, :k] = sign * Z[:, j], sign * signed[:k, j]
        values, vectors = repaired(G[: k + 1, : k + 1], active[:, : k + 1], scaler)
        g = vectors @ (vectors.sum(axis=0) / np.maximum(values, 1e-12))
        a = g.sum() ** -0.5
        ctx.map(look_ahead, blocks, "sequence")


def _by_size(group_of: Indices) -> Iterator[Indices]:
    """For each size, the columns of the groups of that size, as a matrix with a row per group."""
    order, sizes = np.argsort(group_of, kind="stable"), np.bincount(group_of)
    for size in np.unique(sizes):
        yield order[sizes[group_of[order]] == size].reshape(-1, size)


def _orthonormalize(Z: Floats, group_of: Indices, ctx: Context) -> None:
    """Replace each group's centred unit columns by a basis of their span, and zeros."""

    def replace(block: Indices, _: Context) -> None:
        values, rows = np.linalg.svd(Z.T[block], full_matrices=False)[1:]
        rank = min(block.shape[1], len(Z))
        Z.T[block[:, rank:]] = 0
        Z.T[block[:, :rank]] = rows * (values > ALIASED)[..., None]

    blocks = [
        columns[part]
        for columns in _by_size(group_of)
        for part in column_blocks(columns.shape[1] * len(Z), len(columns))
        if columns.shape[1] > 1
    ]
    ctx.map(replace, blocks, "groups")


def _unit_columns(X: Floats, weights: Floats | None, ctx: Context) -> Floats:
    """With the rows multiplied by any weights, centred and of length 1; zeros for a constant."""
    out = padded(*X.shape)

    def fill(part: slice) -> None:
        block = X[:, part] if weights is None else X[:, part] * weights[:, None]
        center, scale, _ = Scaler("mean", "sd")(block)
        scaled(block, center, scale * np.sqrt(len(X) - 1), out=out[: len(X), part])

    ctx.by_columns(fill, *X.shape)
    return out


def group_walk(
    X: Floats, y: Floats, entries: Entries, length: int, ctx: Context, weights: Floats | None = None
) -> None:
    """Groupwise LARS (Alfons, Croux and Gelper, 2016); for single columns, it is plain LARS."""
    Q, e = _unit_columns(X, weights, ctx), _unit_columns(y[:, None], weights, ctx)[:, 0]
    group_of = entries.group_of
    _orthonormalize(Q[: len(y)], group_of, ctx)
    ranks = np.maximum(np.bincount(group_of, Q.any(axis=0)), 1)

    def means(values: Floats) -> Floats:
        return np.bincount(group_of, values) / ranks

    c = products(e[None], Q, ctx)[0]  # The residuals in each group's basis.
    b, times = np.zeros(len(c)), np.full(len(ranks), np.inf)
    level, a = np.sqrt(means(c * c).max(initial=0)), 0.0
    # With the active directions D = UT for orthonormal U, the equiangular direction is U w for
    # T'w = sqrt(ranks). Each entry adds one row to U and one element to w.
    U, w = np.zeros((length, len(e))), np.zeros(length)
    for k in range(length):
        group = entries.admit(times, means(c * c))
        if group is None or k + 1 == length:
            return
        level -= entries.lengths[k] * a
        c -= entries.lengths[k] * b
        members = np.flatnonzero(group_of == group)
        direction = Q[:, members] @ c[members] / (np.linalg.norm(c[members]) or 1)
        along = U[:k] @ direction
        rest = direction - along @ U[:k]
        rest -= (U[:k] @ rest) @ U[:k]
        if (norm := np.linalg.norm(rest)) > 1e-10:
            U[k], w[k] = rest / norm, (np.sqrt(ranks[group]) - along @ w[:k]) / norm
        a = 1 / (np.linalg.norm(w) or 1)
        b = products((a * w[None, : k + 1]) @ U[: k + 1], Q, ctx)[0]
        # The least root of |c - t b|^2 / rank = (level - t a)^2, in the form that cannot cancel.
        gap, half = np.maximum(level**2 - means(c * c), 0), level * a - means(c * b)
        divisor = half + np.sqrt(np.maximum(half**2 - (a * a - means(b * b)) * gap, 0))
        times = np.divide(gap, divisor, out=np.full(len(gap), np.inf), where=divisor > 0)
