"""What an estimator is, and the standard way from its options to a selected fit."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Fit, Path, Points, Selection, stacked_rows
from robusthd._typing import Floats, Indices
from robusthd.preprocessing import screening_scores
from robusthd.selection import losses
from robusthd.selection.cv import Completion, Predictions, cross_validate, linear
from robusthd.selection.rules import Tuning, choose_by_bic, gaussian_deviance


class Plan(NamedTuple):
    """The tasks of `Estimator.tune`, which must pickle."""

    several: bool  # Whether there are points to choose from.
    fit: Callable[[Context], Path]
    # (training data, the whole design, its test rows, context) -> their predictions,
    predict: Callable[[Data, Floats, Indices, Context], Any]
    complete: Completion | None = None  # or what this makes into them, given the path.


class Estimator(ABC):
    """A frozen dataclass of validated options, none of them yet resolved against data.

    A subclass gives ``grid`` and ``fit_path``. Neither may warn, since they also run on training
    sets. It overrides ``tune`` if it selects in a way of its own.
    """

    title: ClassVar[str]  # As the summary shows it.
    robust: ClassVar[bool] = True

    @abstractmethod
    def grid(self, data: Data) -> Points:
        """The points to fit, resolved on all rows; every training set gets the same."""

    @abstractmethod
    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        """One fit per point of ``grid``, decided by ``data`` alone."""

    def plan(self, data: Data, ctx: Context) -> Plan:
        """Override this if the grid only turns up in the fit."""
        grid = self.grid(data)
        fit = functools.partial(self.fit_path, data, grid)
        several = any(len(values) > 1 for values in grid.values())
        return Plan(several, fit, functools.partial(self._scores, grid))

    def fit_point(self, data: Data, fit: Fit, point: Points, ctx: Context) -> Path:
        """A path of one point, in the units of ``fit.path.points``, on any rows.

        ``fit`` supplies what tuning settled, such as adaptive loadings; it is not to supply starts.
        """
        return self.fit_path(data, point, ctx)

    def describe(self, fit: Fit) -> dict[str, object]:
        """Further lines for the head of the summary."""
        return {}

    def is_worth_threads(self, data: Data) -> bool:
        """A tiny fit is mostly Python, and threads that take turns at the GIL would slow it."""
        return data.X.size >= (400 if self.robust else 25_000)

    def default_cost(self) -> losses.Cost:
        return losses.rtmspe if self.robust else losses.rmspe

    def deviance(self, data: Data, path: Path) -> Floats:
        """The term of AIC and BIC that measures the fit, at each point."""
        return gaussian_deviance(path.scale, data.y)

    def relevance(self, data: Data) -> Floats:
        """What ``screen`` ranks the columns by."""
        return screening_scores(data.X, data.y, data.n_classes)

    def screened(self, data: Data, keep: int | None) -> Data:
        if keep is None or keep >= data.p:
            return data
        return data.select(np.argsort(-self.relevance(data), kind="stable")[:keep])

    def tune(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        """Screen, fit the path, and select a point of it; ``data`` has all columns."""
        chosen = self.screened(data, tuning.screen)
        plan = self.plan(chosen, ctx)
        if tuning.crit == "CV" and plan.several:
            cost = tuning.cost or self.default_cost()
            splits = tuning.cv.draw(data, ctx.rng("splits"))
            task = functools.partial(self._held_out, data, plan.predict, tuning.screen)
            score = losses.scorer(cost, data.y)
            curve = cross_validate(task, score, splits, data.n, ctx, plan.fit, plan.complete)
            path = curve.alongside
            selections = [
                Selection(
                    tuning.choose(values, se, path.points.get("alpha")),
                    "CV",
                    values,
                    se,
                    loss=losses.name_of(cost),
                    scheme=splits.description,
                )
                for values, se in np.reshape([curve.values, curve.se], (2, -1, len(path))).swapaxes(
                    0, 1
                )
            ]
        else:
            path = plan.fit(ctx)
            selections = [self.select(chosen, each, tuning.crit) for each in _versions(path)]
        fit = Fit(path, selections[0], columns=None if chosen is data else chosen.columns)
        if path.raw is None:
            return fit
        return replace(fit, raw=replace(fit, path=path.raw, selection=selections[1]))

    def select(self, data: Data, path: Path, crit: str | None) -> Selection:
        """Select without cross-validation."""
        if len(path) == 1:
            return Selection(0)
        if crit == "BIC":
            return choose_by_bic(path, self.deviance(data, path), data.intercept)
        return Selection(None)

    def _held_out(
        self,
        data: Data,
        predict: Callable[[Data, Floats, Indices, Context], Any],
        screen: int | None,
        train: Indices,
        test: Indices,
        ctx: Context,
    ) -> Any:
        return predict(self.screened(data.take(train), screen), data.X, test, ctx)

    def _scores(
        self, grid: Points, training: Data, X: Floats, rows: Indices, ctx: Context
    ) -> Predictions:
        paths = _versions(self.fit_path(training, grid, ctx))
        intercepts = np.concatenate([each.intercepts for each in paths])
        return linear(intercepts, stacked_rows([each.slopes for each in paths]), X, rows)


def _versions(path: Path) -> list[Path]:
    return [path] if path.raw is None else [path, path.raw]
