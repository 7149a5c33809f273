"""One data set in the units of the kernels, and the way back to the user's."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from robusthd._data import Data
from robusthd._parallel import SERIAL, Context
from robusthd._typing import Flags, Floats
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.enet_lts.families import Family, Gaussian
from robusthd.estimators.enet_lts.net import CELLS, Net
from robusthd.preprocessing import robust_center_scale

MANY = 10  # Columns.
TASKS = 8  # At least so many, if there are as many alphas.


@dataclass(frozen=True)
class Setting:
    family: Family
    x: Conditioned
    scal: bool
    delta: float
    apart: Flags  # See `_apart`.
    top: float  # The `largest_lambda` of all rows.

    @classmethod
    def of(cls, data: Data, family: Family, scal: bool, delta: float, ctx: Context) -> "Setting":
        x = Conditioned.of(data.X, data.intercept, ctx, family.far)
        if not scal and (extreme := np.abs(np.log10(x.scale)) > 30).any():
            raise ValueError(
                f"scal=False cannot weigh a predictor whose scale is {x.scale[extreme][0]:.0e} "
                "against the penalty. Use scal=True, or units nearer to 1."
            )
        self = cls(family, x, scal, delta, np.zeros(data.n, bool), 0.0)
        return replace(self, apart=self._apart(ctx), top=self.largest_lambda(ctx))

    @property
    def factors(self) -> Floats:
        """Of the raw fits' penalty."""
        return np.ones_like(self.x.scale) if self.scal else 1 / self.x.scale

    def _apart(self, ctx: Context) -> Flags:
        """The few rows that lie far out in most of many columns.

        Small slopes on all those columns fit such a cluster at almost no penalty, so its
        residuals cannot expose it. More than a stratum can trim are a group, and not outliers.
        """
        family, p = self.family, len(self.x.scale)
        if p < MANY:
            return np.zeros(family.n, bool)

        def add_up(part: slice) -> Floats:
            block = np.clip(self._centered(part), -3, 3)
            return np.einsum("ij,ij->i", block, block)

        squares = np.add.reduce(ctx.by_columns(add_up, family.n, p)) / p
        center, scale, _ = robust_center_scale(squares)
        apart = squares > np.maximum(4.5, center + 6 * scale)  # It is about 1 in a normal row.
        sizes, counts = (np.bincount(family.strata, w, len(family.quota)) for w in (None, apart))
        return apart & (counts <= sizes - family.quota)[family.strata]

    def factors_on(self, keep: Flags, ctx: Context = SERIAL) -> Floats:
        """Of the reweighted fits' penalty: the standard deviations over each set of rows."""
        Z = self.x.Z[: self.family.n]
        if not self.scal:
            return np.tile(self.factors, (len(keep), 1))
        count = keep.sum(axis=1, keepdims=True)
        shares, variance = keep / count, np.empty((len(keep), Z.shape[1]))

        def fill(part: slice) -> None:
            block = self._centered(part)
            mean, square = shares @ block, shares @ np.square(block)
            left = square - mean * mean
            variance[:, part] = np.where(left > 1e-13 * square, left, 1)

        ctx.by_columns(fill, *Z.shape)
        return np.sqrt(variance * (count / np.maximum(count - 1, 1)))

    def _centered(self, part: slice) -> Floats:
        block = self.x.Z[: self.family.n, part]
        return block if self.family.intercept else block - np.median(block, axis=0)

    def net(self, penalties: Floats, factors: Floats | None = None) -> Net:
        factors = self.factors if factors is None else factors
        return Net.of(self.family, self.x.Z, factors, not penalties[:, 0].all())

    def batches(self, alphas: Floats, n_lambdas: int) -> list[slice]:
        """Runs of alphas that are fitted as one task. Small problems share one, so that little
        time passes outside the kernels; a basis for wide data serves one alpha alone."""
        n, p = self.x.Z.shape
        size = n_lambdas * self.family.K * max(n, p)
        count = len(alphas) if p > 2 * n else max(math.ceil(len(alphas) * size / CELLS), TASKS)
        count = min(count, len(alphas))
        ends = (np.arange(count + 1) * len(alphas) // count).tolist()
        return list(map(slice, ends, ends[1:]))

    def penalties(self, alpha: Any, lambdas: Floats, spread: Floats | float = 1.0) -> Floats:
        """(l1, l2) for the mean loss of the standardised y."""
        lambdas = lambdas / self.family.unit
        return np.column_stack([lambdas * alpha, lambdas * (1 - alpha) / spread])

    def largest_lambda(self, ctx: Context, keep: Flags | None = None) -> float:
        """The lambda that just empties the lasso: of the reweighted fit to the rows ``keep``, or
        else of all rows with the predictors and y clipped at two robust scales."""
        family, targets = self.family, self.family.targets()
        if keep is None:
            keep, limit, factors = np.ones(family.n, bool), 2.0, self.factors
            if isinstance(family, Gaussian):
                middle = np.median(targets)
                targets = np.clip(targets, middle - 2, middle + 2)
        else:
            limit, factors = np.inf, self.factors_on(keep[None], ctx)[0]
        if family.intercept:
            null = targets[:, keep].mean(axis=1, keepdims=True)
        else:
            null = family.means(np.zeros((family.K, 1)))
        residuals = np.where(keep, targets - null, 0) / keep.sum()

        def largest(part: slice) -> float:
            centered = self._centered(part)
            block = np.clip(centered, -limit, limit)
            if not family.intercept:
                block += self.x.Z[: family.n, part] - centered
            pull = np.abs(residuals @ block) / factors[part]
            return (np.hypot.reduce(pull) if family.grouped else pull).max(initial=0)

        return float(max(ctx.by_columns(largest, family.n, len(factors))) or 1.0) * family.unit

    def restore(
        self, data: Data, intercepts: Floats, slopes: sparse.csr_array
    ) -> tuple[Floats, sparse.csr_array]:
        """Coefficients as a path holds them; ``slopes`` is used up."""
        family = self.family
        slopes.data *= family.unit
        slopes.data /= self.x.scale[slopes.indices]
        intercepts = intercepts * family.unit + family.center
        intercepts -= (slopes @ self.x.center).reshape(intercepts.shape)
        if family.K > 1:
            intercepts -= intercepts.mean(axis=1, keepdims=True)
        indices = data.columns.astype(slopes.indices.dtype)[slopes.indices]
        wide = sparse.csr_array(
            (slopes.data, indices, slopes.indptr), (slopes.shape[0], data.width)
        )
        return intercepts if family.K > 1 else intercepts[:, 0], wide
