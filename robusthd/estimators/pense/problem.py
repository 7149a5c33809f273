"""The standardised problem that the kernels solve, and the way back to the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from robusthd._cext import rho_arrays
from robusthd._cext.columns import residuals
from robusthd._cext.descent import LEAST_SCALE, Descent
from robusthd._cext.runtime import padded
from robusthd._cext.solution import Solution, side_by_side
from robusthd._data import Data
from robusthd._parallel import Context, column_blocks, one_blas_thread
from robusthd._typing import Floats, Indices
from robusthd.estimators.products import laid_out, some_columns
from robusthd.preprocessing.scaling import FAR, scaled


@dataclass(frozen=True)
class Loss:
    """Half the squared M-scale; or, if ``delta`` is 0, the mean of rho-tilde at scale 1."""

    rho: str
    c: float
    delta: float = 0.0


SQUARES = Loss("huber", 1e120)  # No residual reaches the bend.


@dataclass(frozen=True, eq=False)
class Problem:
    """Minimise loss(y - b0 - Z b) + lambda * sum(l1 |b| + l2 b^2 / 2).

    Z and y have scale 1 whatever the user asked for: other units are moved into ``l1``, ``l2`` and
    lambda, so that all tolerances are relative. ``labels`` name the columns in solutions.
    """

    Z: Floats  # Padded.
    y: Floats
    intercept: bool
    labels: Indices
    l1: Floats
    l2: Floats
    loss: Loss
    # After `rotated`: the labels of the true columns, and the maps to and from their slopes.
    basis: tuple[Indices, Floats, Floats] | None = None

    @property
    def n(self) -> int:
        return len(self.y)

    @property
    def p(self) -> int:
        return len(self.labels)

    def descent(self, exact: bool = True) -> Descent:
        """A new kernel; one thread uses it."""
        loss = self.loss
        return Descent(
            self.Z, self.y, self.intercept, self.labels, self.l1, self.l2, loss.rho, loss.c,
            loss.delta, exact,
        )  # fmt: skip

    def take(self, rows: Indices) -> "Problem":
        return replace(self, Z=laid_out(self.Z[rows]), y=self.y[rows])

    def select(self, places: Indices) -> "Problem":
        """These columns, which must be in increasing order."""
        Z = some_columns(self.Z, places)
        return replace(
            self, Z=Z, labels=self.labels[places], l1=self.l1[places], l2=self.l2[places]
        )

    def places(self, solution: Solution) -> Indices:
        return self.labels.searchsorted(solution.columns)

    def residuals(self, solution: Solution) -> Floats:
        return residuals(self.y, solution.b0, self.Z, self.places(solution), solution.slopes)

    def weights(self, solution: Solution, residuals: Floats) -> Floats:
        """``solution.weights`` in full precision."""
        scale = max(solution.scale, LEAST_SCALE)
        return rho_arrays.weights(self.loss.rho, residuals, scale, self.loss.c)

    def pull(self, solution: Solution) -> Floats:
        """n times the gradient of the loss in the residuals."""
        residuals = self.residuals(solution)
        return solution.boost * self.weights(solution, residuals) * residuals

    def row_sizes(self) -> Floats:
        """The mean square of each row of Z."""
        return np.einsum("ij,ij->i", self.Z, self.Z)[: self.n] / max(self.p, 1)

    def mixed(self, alpha: float) -> "Problem":
        """With the share ``alpha`` of ``l1`` and the rest of ``l2``."""
        problem = replace(self, l1=alpha * self.l1, l2=(1 - alpha) * self.l2)
        return problem._rotated() if alpha == 0 and np.count_nonzero(self.l2) > self.n else problem

    def _rotated(self) -> "Problem":
        """The same ridge problem with n penalised columns.

        The ridge is blind to rotations, and slopes outside the span of the rows only add to it.
        """
        from scipy.linalg import qr

        n, free = self.n, np.flatnonzero(self.l2 == 0)
        stretch = np.divide(1, np.sqrt(self.l2), out=np.zeros(self.p), where=self.l2 > 0)
        stretched = np.multiply(self.Z[:n].T, stretch[:, None], order="F")
        with one_blas_thread():
            Q, R = qr(stretched, overwrite_a=True, mode="economic", check_finite=False)
        unit = np.median(np.abs(R).max(axis=0)) or 1.0
        Q *= stretch[:, None] / unit
        l2 = np.r_[np.full(n, unit**-2.0), np.zeros(len(free))]
        Z = laid_out(np.column_stack([R.T / unit, self.Z[:n, free]]))
        return replace(
            self, Z=Z, labels=np.arange(len(l2)), l1=0 * l2, l2=l2, basis=(self.labels, Q, self.l2)
        )

    def slopes(self, solutions: Sequence[Solution], width: int) -> sparse.csr_array:
        """A row per solution, over the true columns."""
        values, columns, starts = side_by_side(solutions)
        if self.basis is None:
            return sparse.csr_array((values, columns, starts), (len(solutions), width))
        labels, Q, l2 = self.basis
        own = sparse.csr_array((values, columns, starts), (len(solutions), self.p)).toarray()
        true = own[:, : Q.shape[1]] @ Q.T
        true[:, l2 == 0] = own[:, Q.shape[1] :]
        starts = np.arange(len(true) + 1) * len(labels)
        out = sparse.csr_array(
            (true.ravel(), np.tile(labels, len(true)), starts), (len(true), width)
        )
        out.eliminate_zeros()
        return out

    def flat(self, b0: float) -> Solution:
        """Without slopes."""
        return self.descent().at(b0 * self.intercept, np.zeros(0, np.intp), np.zeros(0), 0)

    def solution(self, b0: float, slopes: Floats, lam: float) -> Solution:
        """From an intercept, and one slope for every column of the whole design."""
        if self.basis is None:
            return self.descent().at(b0, self.labels, slopes[self.labels], lam)
        labels, Q, l2 = self.basis
        own = np.r_[(slopes[labels] * l2) @ Q / self.l2[0], slopes[labels][l2 == 0]]
        return self.descent().at(b0, self.labels, own, lam)


@dataclass(frozen=True, eq=False)
class Units:
    """z = (x - center) / scale for each column of the whole design, and the same for y."""

    center: Floats
    scale: Floats
    y_center: float
    y_scale: float

    def standardize(self, data: Data, places: Indices, ctx: Context) -> tuple[Floats, Floats]:
        Z, labels = padded(data.n, len(places)), data.columns[places]

        def fill(part: slice, _: Context) -> None:
            center, scale = self.center[labels[part]], self.scale[labels[part]]
            block = data.X[:, part if len(places) == data.p else places[part]]
            scaled(block, center, scale, FAR, out=Z[: data.n, part])

        ctx.map(fill, column_blocks(data.n, len(places)), "standardising")
        return Z, scaled(data.y, self.y_center, self.y_scale, FAR)

    def coefficients(
        self, problem: Problem, solutions: Sequence[Solution]
    ) -> tuple[Floats, sparse.csr_array]:
        slopes = problem.slopes(solutions, len(self.scale))
        slopes.sort_indices()
        slopes.data *= self.y_scale / self.scale[slopes.indices]
        b0 = np.array([each.b0 for each in solutions])
        return self.y_center + self.y_scale * b0 - slopes @ self.center, slopes

    def solution(self, problem: Problem, intercept: float, slopes: Floats) -> Solution:
        b0 = float(intercept + slopes @ self.center - self.y_center) / self.y_scale
        return problem.solution(b0 * problem.intercept, slopes * self.scale / self.y_scale, 0)
