"""Results of the penalised estimators."""

from typing import Self

import pandas as pd

from robusthd.results.base import Results


class PenalizedResults(Results):
    """A fit at a chosen penalty."""

    @property
    def lambda_(self) -> float:
        return float(self._fit.path.points["lambda"][self._fit.index])

    @property
    def alpha(self) -> float:
        """The L1 share of an elastic net; for sparse LTS, the share of rows kept."""
        alphas = self._fit.path.points.get("alpha")
        if alphas is None:
            return getattr(self.model.spec.estimator, "alpha", 1.0)
        return float(alphas[self._fit.index])

    @property
    def objective(self) -> float:
        """The value minimised at the chosen point; for a trimmed fit, by the raw fit."""
        return float(self._fit.path.objective[self._fit.index])


class TrimmedResults(PenalizedResults):
    """The reweighted fit of a trimmed estimator, or as ``raw`` the raw one."""

    @property
    def raw(self) -> Self:
        """The raw fit, at its own best penalty."""
        return self.at(fit="raw")

    @property
    def subset(self) -> pd.Series:
        """True for the rows behind ``objective``."""
        path = self._fit.path
        raw = path if path.raw is None else path.raw
        return self._by_row(raw.fit_weights[self._fit.index] > 0)
