"""Repeating, on other rows, whatever led to a result."""

from dataclasses import dataclass

from robusthd._data import Data
from robusthd._model import Spec
from robusthd._parallel import Context
from robusthd._path import Fit, Selection
from robusthd._typing import Floats, Indices


@dataclass(frozen=True)
class Refit:
    """Screening and standardising are always redone.

    With ``retune`` so is all else, and only a point that the user picked is kept. Without it, what
    tuning settled on all rows is kept, so the predictions must not be reported as honest.
    """

    spec: Spec
    data: Data
    original: Fit
    raw: bool
    retune: bool

    def fit(self, rows: Indices, ctx: Context) -> Fit:
        data, estimator, tuned = self.data.take(rows), self.spec.estimator, self.original
        at = [tuned.index]
        point = {name: values[at] for name, values in tuned.path.points.items()}
        if self.retune:
            tuned = self.spec.run(data, ctx)
            if not self.original.selection.moved:
                return tuned.raw if self.raw and tuned.raw else tuned
        elif "lambda" in point:
            # Chance correlations grow as 1 / sqrt(rows), and the penalty must keep up with them.
            # With ``normalize`` it is also in units of column norms, which shrink at that rate.
            power = 1 if getattr(estimator, "normalize", False) else 0.5
            point["lambda"] = point["lambda"] * (self.data.n / data.n) ** power
        data = estimator.screened(data, self.spec.tuning.screen)
        path = estimator.fit_point(data, tuned, point, ctx)
        return Fit(path.raw if self.raw and path.raw else path, Selection(0))

    def predict(self, train: Indices, test: Indices, ctx: Context) -> Floats:
        return self.fit(train, ctx).predict(self.data.take(test).X)
