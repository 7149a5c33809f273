"""Estimators that a first fit configures: the adaptive ones, and the M-step after PENSE."""

import functools
from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from robusthd import _validate
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._parallel import SERIAL, Context
from robusthd._path import Fit, Path, Points, Selection
from robusthd._typing import Floats
from robusthd.estimators.pense.robust import RegMEst, Robust, same_rows
from robusthd.estimators.pense.starts import Start
from robusthd.selection.losses import Cost
from robusthd.selection.rules import Tuning
from robusthd.selection.splits import Folds

DEFAULT_TUNING = Tuning("CV", Folds(at_most=True), None, "min", 1.0, None)


@dataclass(frozen=True, eq=False)
class TwoStage(Estimator):
    """``first`` is always tuned by cross-validation, and its least loss taken."""

    first: Robust
    second: Robust

    @abstractmethod
    def settled(self, first: Fit) -> Robust:
        """The second stage, given the first."""

    def _first_fit(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        return self.first.tune(data, replace(tuning, crit="CV", select_best="min"), ctx)

    def _first_again(self, first: Fit, data: Data, ctx: Context) -> Fit:
        """The first stage on other data, at the penalty that it chose."""
        point = {name: values[[first.index]] for name, values in first.path.points.items()}
        return Fit(self.first.fit_point(data, first, point, ctx), Selection(0))

    def _for_fold(self, first: Fit, data: Data, ctx: Context) -> Robust:
        return self.settled(self._first_again(first, data, ctx))

    def tune(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        first = self._first_fit(data, tuning, ctx)
        # A first stage on all rows would know the held-out ones, and favour too small a penalty.
        for_fold = functools.partial(self._for_fold, first)
        fit = self.settled(first).tune(data, tuning, ctx, for_fold)
        return replace(fit, path=_noting(fit.path, first))

    def grid(self, data: Data) -> Points:
        return self.settled(self._first_fit(data, DEFAULT_TUNING, SERIAL)).grid(data)

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        first = self._first_fit(data, DEFAULT_TUNING, ctx)
        return _noting(self.settled(first).fit_path(data, grid, ctx), first)

    def fit_point(self, data: Data, fit: Fit, point: Points, ctx: Context) -> Path:
        first = fit.path.extras["first"]
        own = same_rows(data, fit)
        second = self.settled(first) if own else self._for_fold(first, data, ctx)
        return _noting(second.fit_point(data, fit, point, ctx), first)

    def default_cost(self) -> Cost:
        return self.second.default_cost()

    def deviance(self, data: Data, path: Path) -> Floats:
        return self.second.deviance(data, path)

    def describe(self, fit: Fit) -> dict[str, object]:
        first = fit.path.extras["first"]
        lam = first.path.points["lambda"][first.index]
        return self.second.describe(fit) | {"Preliminary lambda": lam}


def _noting(path: Path, first: Fit) -> Path:
    return replace(path, extras=path.extras | {"first": first})


@dataclass(frozen=True, eq=False)
class Adaptive(TwoStage):
    exponent: float

    @classmethod
    def around(cls, second: Robust, alpha: float, exponent: float) -> Self:
        alphas = np.array([_validate.number(alpha, "alpha_preliminary", 0, 1)])
        starts = tuple(replace(start, lambda_=None, alpha=None) for start in second.starts)
        penalty = replace(second.penalty, alphas=alphas, lambdas=None)
        first = replace(second, penalty=penalty, starts=starts)
        return cls(first, second, _validate.number(exponent, "exponent", 0, 10))

    def settled(self, first: Fit) -> Robust:
        # Powers are taken of the standardised slopes, so that no column's unit matters.
        penalty, units = self.second.penalty, first.path.extras["units"]
        scale = units.scale if penalty.standardize else 1.0
        size = np.abs(first.path.slopes_at(first.index).toarray()[0]) * scale
        with np.errstate(divide="ignore", over="ignore"):
            loadings = scale / size**self.exponent
        if penalty.loadings is not None:
            given = penalty.loadings
            loadings = np.multiply(loadings, given, out=np.zeros(len(given)), where=given > 0)
        return replace(self.second, penalty=replace(penalty, loadings=loadings))


class AdaptivePense(Adaptive):
    title = "Adaptive PENSE"


class AdaptiveMEst(Adaptive):
    title = "Adaptive penalised M-estimator"


@dataclass(frozen=True, eq=False)
class Pensem(TwoStage):
    title = "PENSEM"

    second: RegMEst  # Its scale is replaced.

    def settled(self, first: Fit) -> RegMEst:
        path, index = first.path, first.index
        start = Start(float(path.intercepts[index]), path.slopes_at(index).toarray()[0])
        # After an exact fit, a scale near rounding error keeps it.
        scale = max(float(path.scale[index]), 1e-9 * path.extras["units"].y_scale)
        # The efficient loss can have a lower minimum that fits a cluster of outliers. The estimate
        # is the one that descent from PENSE reaches.
        return replace(self.second, scale=scale, starts=(start,), local=True)

    def _for_fold(self, first: Fit, data: Data, ctx: Context) -> RegMEst:
        """The scale is what tuning settled; the start comes from these rows."""
        own = self.settled(self._first_again(first, data, ctx))
        return replace(own, scale=self.settled(first).scale)
