"""Results of the LARS family."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd.results.base import Results
from robusthd.results.penalized import PenalizedResults


class StepResults(Results):
    """A fit at a chosen step along an order of predictors."""

    @property
    def _names(self) -> pd.Index:
        return self.model.design.columns

    @property
    def sequence(self) -> list[Any]:
        """The names of the predictors, or of the groups, in their order of entry."""
        return self._names[self._fit.path.extras["sequence"]].tolist()

    @property
    def step(self) -> int:
        """The chosen step."""
        return int(self._fit.path.points["step"][self._fit.index])


class KnotResults(StepResults, PenalizedResults):
    """A point on the path of `lars`. In the lasso form, ``sequence`` lists first entries."""

    @property
    def step(self) -> int:
        """The chosen step; between two knots, the one under way."""
        path = self._fit.path
        return super().step if "step" in path.points else path.extras["n_steps"]


class SequenceResults(StepResults):
    """A regression on the first ``step`` entries of ``sequence``."""

    @property
    def cleaning_weights(self) -> pd.Series:
        """The factors by which the standardised rows were shrunk before they were sequenced."""
        return self._by_row(self._fit.path.extras.get("cleaning_weights", np.ones(self.nobs)))

    @property
    def sresid(self) -> pd.Series:
        """Residuals over ``scale``; for least squares, also over the root of 1 - leverage."""
        estimator: Any = self.model.spec.estimator
        if estimator.reg_fun != "ls":
            return super().sresid
        design = self.model.design
        X = design.X[:, self._fit.path.slopes_at(self._fit.index).indices]
        basis = np.linalg.qr(X - X.mean(axis=0) * design.intercept)[0]
        room = 1 - np.sum(basis**2, axis=1) - design.intercept / self.nobs
        return (super().sresid / np.sqrt(np.maximum(room, 1e-12))).where(room > 1e-12, 0.0)


class GroupSequenceResults(SequenceResults):
    """A regression on the first ``step`` groups of ``sequence``."""

    _selects_groups = True

    @property
    def _names(self) -> pd.Index:
        return self.model.design.group_names


class TimeSeriesResults(GroupSequenceResults):
    """A forecasting model on the lags of the first ``step`` series of ``sequence``.

    Rows are labelled by the time of their response. ``predict(newdata)`` gives each row's value
    as forecast h rows earlier; ``newdata`` holds the response too (an array, as its first column).
    """

    @property
    def lag(self) -> int:
        """The chosen lag length."""
        return self._fit.path.extras["lag"]

    def at_lag(self, p: int) -> Self:
        """The fit with another lag length ``p`` of those compared, at its own best step."""
        lag = _validate.integer(p, "p", 1)
        fits = self._fit.path.extras.get("by_lag", {self.lag: self._fit})
        if lag not in fits:
            raise ValueError(f"p={p} was not fitted; the lag lengths are {list(fits)}.")
        path = replace(fits[lag].path, extras=fits[lag].path.extras | {"by_lag": fits})
        return type(self)(self.model, replace(fits[lag], path=path))

    def forecast(self, newdata: Any = None, **point: Any) -> pd.Series:
        """The response at the h times after the last complete row, or after those of ``newdata``.

        A regular index of dates, periods or integers is continued; any other gives way to 1 to h.
        """
        design: Any = self.model.design
        X, index = design.future(newdata)
        return self._label(self.at(**point)._fit.predict(X), index, design.response)
