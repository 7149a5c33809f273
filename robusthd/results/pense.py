"""Results of PENSE and its family."""

from dataclasses import replace
from typing import Any

import pandas as pd

from robusthd._model import Model
from robusthd.results.penalized import PenalizedResults


class PenseResults(PenalizedResults):
    """A fit of `pense`, `adapense`, `regmest`, `adamest`, `pensem` or `elnet`."""

    @property
    def y_scale(self) -> float:
        """What the ridge term of the objective is divided by."""
        return float(self._fit.path.extras["y_scale"])

    @property
    def penalty_loadings(self) -> pd.Series | None:
        """Those given, or those of an adaptive fit."""
        loadings = self._fit.path.extras["penalty"].loadings
        return None if loadings is None else self._label(loadings, self.model.design.columns)

    @property
    def standardization(self) -> pd.DataFrame:
        """The ``center`` and ``scale`` of each predictor, NaN for those left out of the fit."""
        extras, columns = self._fit.path.extras, self.model.design.columns
        scale = extras["units"].scale if extras["penalty"].standardize else 1.0
        table = pd.DataFrame({"center": extras["units"].center, "scale": scale}, columns, copy=True)
        return table.iloc[extras["used"]].reindex(columns)

    @property
    def preliminary(self) -> "PenseResults | None":
        """The first fit of `adapense`, `adamest` or `pensem`."""
        first, spec = self._fit.path.extras.get("first"), self.model.spec
        estimator: Any = getattr(spec.estimator, "first", None)
        if estimator is None or first is None:
            return None
        tuning = replace(spec.tuning, crit="CV", select_best="min")
        model = Model(self.model.design, replace(spec, estimator=estimator, tuning=tuning))
        return PenseResults(model, first)
