"""The least-squares problem that the lasso and least angle regression share."""

from collections.abc import Callable

import numpy as np

from robusthd._cext.runtime import padded
from robusthd._data import Data
from robusthd._parallel import Context, column_blocks
from robusthd._path import Path, Points, stacked_rows
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.products import triangle
from robusthd.preprocessing.scaling import Scaler, scaled

_CELLS = 200_000  # The size of temporary arrays.

Sparse = tuple[Indices, Floats]  # The columns that a solution uses, and its values there.
Dense = tuple[Indices, Floats]  # The columns that some solutions use, in order, and a row for each.


class Squares:
    """A least-squares problem without an intercept, on whose slopes the penalty is a plain sum.

    With many rows it is reduced to p + 1 rows with the same sums of squares and products.
    """

    def __init__(self, data: Data, normalize: bool, ctx: Context) -> None:
        n, p = data.X.shape
        tall = n > 2 * (p + 1)
        self.data, self.rows = data, p + 1 if tall else n
        both, self.center, norms = padded(self.rows, p + 1), np.empty(p + 1), np.empty(p + 1)

        def measure(block: Floats, part: slice) -> None:
            mean, sd, _ = Scaler("mean", "sd")(block)
            self.center[part] = mean * data.intercept
            norms[part] = np.hypot(sd * np.sqrt(n - 1), (mean - self.center[part]) * np.sqrt(n))
            if not tall:
                scaled(block, self.center[part], norms[part], out=both[:n, part])

        def rows(part: slice) -> Floats:
            block = np.vstack([data.X[part].T, data.y[part]]).T
            return scaled(block, self.center, norms, out=block)

        ctx.by_columns(lambda part: measure(data.X[:, part], part), n, p)
        measure(data.y[:, None], slice(p, None))
        if tall:
            both[: p + 1] = triangle(rows, n, p + 1, ctx)
        self.unit = norms[p] or 1.0
        self.norms = norms[:p] if normalize else np.full(p, norms[:p].max(initial=0))
        self.norms[self.norms == 0] = 1
        self.Z, self.z = both[:, :p], both[:, p]
        if not normalize:
            self.Z *= norms[:p] / self.norms
        # lambda over the size of the active columns' products with the residuals.
        self.per_level = 2 / n * self.unit * (1 if normalize else self.norms.max(initial=0) or 1)

    def largest_lambda(self) -> float:
        return float(np.abs(self.z @ self.Z).max(initial=0) * self.per_level)

    def path(self, points: Points, betas: Callable[[slice], Dense], converged: Flags) -> Path:
        """``betas`` gives the solutions at some of the points."""
        data, m = self.data, len(converged)
        intercepts, rss, lengths, sizes = np.empty((4, m))
        slopes, last = [], self.z
        for part in column_blocks(max(self.rows, min(data.p, 2 * self.rows)), m, _CELLS):
            columns, block = betas(part)
            resid = self.z - block @ self.Z[:, columns].T
            rss[part], sizes[part] = np.einsum("ij,ij->i", resid, resid), abs(block).sum(1)
            lengths[part] = np.linalg.norm(np.diff(resid, axis=0, prepend=last[None]), axis=1)
            last = resid[-1]
            block *= self.unit / self.norms[columns]
            intercepts[part] = self.center[-1] - block @ self.center[columns]
            slopes.append(data.widen(block, columns))
        whole = stacked_rows(slopes)
        free = np.maximum(data.n - np.diff(whole.indptr) - data.intercept, 1)
        everywhere = np.broadcast_to(True, (m, data.n))
        with np.errstate(over="ignore"):
            objective = (
                (rss + 2 * points["lambda"] / self.per_level * sizes) * self.unit * self.unit
            )
        return Path(
            points,
            intercepts,
            whole,
            np.sqrt(rss / free) * self.unit,
            objective,
            weights=everywhere,
            fit_weights=everywhere,
            converged=converged,
            extras={"step_length": lengths * self.unit},
        )


def dense(solutions: list[Sparse]) -> Dense:
    columns, values = (np.concatenate(each) for each in zip(*solutions, strict=True))
    used = np.flatnonzero(np.bincount(columns))
    place = np.zeros(used.max(initial=0) + 1, np.intp)
    place[used] = np.arange(len(used))
    betas = np.zeros((len(solutions), len(used)))
    betas[np.arange(len(betas)).repeat([len(each) for each, _ in solutions]), place[columns]] = (
        values
    )
    return used, betas
