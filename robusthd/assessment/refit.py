"""Repeating, on other rows, whatever led to a result."""

from dataclasses import dataclass

from robusthd._data import Data
from robusthd._model import Spec
from robusthd._parallel import Context
from robusthd._path import Fit, Selection
from robusthd._typing import Floats, Indices


@dataclass(frozen=True)
class Refit:
    """Screening and standardising are always redone, and tuning unless the point is held."""

    spec: Spec
    data: Data
    raw: bool
    held: Fit | None  # The fit whose selected point is kept.

    def fit(self, rows: Indices, ctx: Context) -> Fit:
        data, estimator = self.data.take(rows), self.spec.estimator
        if self.held is None:
            fit = self.spec.run(data, ctx)
            return fit.raw if self.raw and fit.raw else fit
        index = self.held.index
        point = {name: values[index : index + 1] for name, values in self.held.path.points.items()}
        data = estimator.screened(data, self.spec.tuning.screen)
        path = estimator.fit_point(data, self.held, point, ctx)
        return Fit(path.raw if self.raw and path.raw else path, Selection(0))

    def predict(self, train: Indices, test: Indices, ctx: Context) -> Floats:
        return self.fit(train, ctx).predict(self.data.take(test).X)
