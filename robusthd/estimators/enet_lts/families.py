"""What differs between the three losses. Scores have the shape (fits, K, rows)."""

import copy
import math
from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from robusthd._cext.enet import ElasticNet
from robusthd._cext.trimmed_net import TrimmedClasses
from robusthd._cext.trimmed_squares import TrimmedSquares
from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._typing import Array, Flags, Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.products import condensed
from robusthd.preprocessing.scaling import FAR
from robusthd.selection.class_losses import log_loss, probabilities

Estimate = tuple[Floats, Floats]  # Values and their standard errors.


def kept_mean(terms: Floats, keep: Flags) -> Estimate:
    """The mean of the kept terms of each fit; 0 if there are none."""
    count = np.maximum(keep.sum(axis=1), 1)
    with np.errstate(invalid="ignore", divide="ignore", over="ignore"):
        spread = np.where(keep, terms, 0)
        mean = spread.sum(axis=1) / count
        spread -= mean[:, None]
        spread *= keep
        return mean, np.sqrt(np.einsum("ij,ij->i", spread, spread) / (count * (count - 1.0)))


class Family(ABC):
    """A loss and its response, which is ``center + unit * y``."""

    K = 1
    center, unit = 0.0, 1.0
    grouped = False
    start_size: int  # Rows of each stratum in a random start.
    far: float  # Standardised predictors are held within this.
    criterion_name: str

    def __init__(self, y: Floats, strata: Indices, quota: list[int], intercept: bool) -> None:
        self.y, self.strata, self.intercept = y, strata, intercept
        self.quota = np.array(quota, np.intp)
        self.n, self.h = len(y), sum(quota)

    @abstractmethod
    def problem(self, Z: Floats, rows: Any, quota: Indices, tolerance: float) -> Any:
        """The kernel for these rows, which ``Z`` holds."""

    @abstractmethod
    def targets(self) -> Floats:
        """(K, n): what the fitted means aim at."""

    @abstractmethod
    def means(self, scores: Floats) -> Floats: ...

    @abstractmethod
    def criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        """What chooses alpha and lambda: a bounded loss of all these held-out rows.

        The rows in ``keep`` were picked for suiting the fit, and alone would favour overfitting.
        """

    @abstractmethod
    def second_criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        """What chooses the penalty of the reweighted fit: a loss of the rows in ``keep``."""

    def spread(self, keep: Flags) -> Floats:
        """The scale of y on these rows, which divides the ridge."""
        return np.ones(len(keep))


class Gaussian(Family):
    start_size, far, criterion_name = 3, FAR, "winsorized rmspe"

    def __init__(self, data: Data, hsize: float) -> None:
        y = Conditioned.of(data.y[:, None], data.intercept)
        h = min(_floor((data.n + 1) * hsize), data.n)
        super().__init__(y.Z[: data.n, 0], np.zeros(data.n, np.intp), [h], data.intercept)
        self.center, self.unit = float(y.center[0]), float(y.scale[0])

    def problem(self, Z: Floats, rows: Any, quota: Indices, tolerance: float) -> TrimmedSquares:
        y = self.y[rows]
        return TrimmedSquares(ElasticNet(Z, len(y), self.intercept), y, quota[0])

    def condensed(self, Z: Floats, counts: Array, ctx: Context) -> tuple["Gaussian", Floats]:
        """A few rows that give the same fits as these counts of all, and their design."""
        Z, y = condensed(Z, self.y, counts, self.intercept, ctx)
        few = copy.copy(self)
        Family.__init__(few, y, np.zeros(len(y), np.intp), [len(y)], self.intercept)
        return few, Z

    def targets(self) -> Floats:
        return self.y[None]

    def means(self, scores: Floats) -> Floats:
        return scores

    def criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        squares, last = (self.y[rows] - scores[:, 0]) ** 2, (len(rows) * self.h - 1) // self.n
        # Three times the upper quartile of normal squares is the square of two sds.
        cap = 3 * np.partition(squares, last, axis=1)[:, [last]]
        return self._root_mean(np.minimum(squares, cap), np.ones_like(keep))

    def second_criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        return self._root_mean((self.y[rows] - scores[:, 0]) ** 2, keep)

    def _root_mean(self, squares: Floats, keep: Flags) -> Estimate:
        mean, se = kept_mean(squares, keep)
        root = np.sqrt(mean)
        return root * self.unit, se / np.where(root > 0, 2 * root, 1) * self.unit

    def spread(self, keep: Flags) -> Floats:
        y = np.broadcast_to(self.y, keep.shape)
        center = kept_mean(y, keep)[0][:, None] * self.intercept
        spread = np.sqrt(kept_mean((y - center) ** 2, keep)[0])
        return np.where(spread > 1e-12, spread, 1.0)


class Classes(Family):
    # A row far out on its own class's side costs nothing, and so is kept. Unbounded, it would
    # make all columns look alike to the solver.
    start_size, far, criterion_name = 2, 1e4, "Brier score"

    def problem(self, Z: Floats, rows: Any, quota: Indices, tolerance: float) -> TrimmedClasses:
        problem = TrimmedClasses(Z, self.strata[rows], quota, self.K, self.intercept, self.grouped)
        problem.tolerance = tolerance
        return problem

    def targets(self) -> Floats:
        return (np.arange(len(self.quota))[-self.K :, None] == self.strata).astype(float)

    def means(self, scores: Floats) -> Floats:
        return probabilities(scores)[..., -self.K :, :]

    def criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        return self._brier(scores, rows, np.ones_like(keep))

    def _brier(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        errors = self.means(scores) - self.targets()[:, rows]
        return kept_mean(np.einsum("mki,mki->mi", errors, errors), keep)


class Binomial(Classes):
    def __init__(self, data: Data, hsize: float) -> None:
        classes = data.y.astype(np.intp)
        n0, n1 = np.bincount(classes, minlength=2).tolist()
        h0 = min(_floor((n0 + 1) * hsize), n0)
        h1 = min(max(_floor((data.n + 1) * hsize) - h0, 1), n1)
        super().__init__(data.y, classes, [h0, h1], data.intercept)

    def second_criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        return self._brier(scores, rows, keep)


class Multinomial(Classes):
    def __init__(self, data: Data, hsize: float, grouped: bool) -> None:
        classes = data.y.astype(np.intp)
        sizes = np.bincount(classes, minlength=data.n_classes).tolist()
        quota = [min(_floor(size * hsize) + 1, size) for size in sizes]
        super().__init__(data.y, classes, quota, data.intercept)
        self.K, self.grouped = data.n_classes, grouped

    def second_criterion(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        return kept_mean(log_loss(scores, self.strata[rows]), keep)


def _floor(x: float) -> int:
    """Without 0.57 * 100 counting as less than 57."""
    return math.floor(x + 1e-9)
