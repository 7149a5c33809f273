"""Results with standard errors, for predictors that were chosen beforehand."""

import functools
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._parallel import one_blas_thread
from robusthd._typing import Floats
from robusthd.results.base import Results


class InferenceResults(Results):
    """An MM regression. Its standard errors allow for outliers and for unequal variances.

    Tests and intervals use the t distribution with ``df_resid`` degrees of freedom.
    """

    @property
    def aliased(self) -> pd.Index:
        """The predictors that depend on those before them: coefficient 0, standard error NaN."""
        return self.model.design.columns.delete(self._fit.path.extras["independent"])

    @property
    def df_model(self) -> int:
        """The number of estimated slopes."""
        return len(self._fit.path.extras["independent"])

    @property
    def _df(self) -> int:
        return self.df_model + self.model.design.intercept

    @functools.cached_property
    def _spread(self) -> tuple[Floats, Floats]:
        """Standard errors and correlations, which stay in range where variances might not."""
        estimator: Any = self.model.spec.estimator
        with one_blas_thread():
            errors, correlations = estimator.uncertainty(self.model.data, self._fit.path)
        labels = self.model.labels
        known = np.flatnonzero(~labels.isin(self.aliased))
        all_errors, matrix = np.full(len(labels), np.nan), np.full((len(labels),) * 2, np.nan)
        all_errors[known], matrix[np.ix_(known, known)] = errors, correlations
        return all_errors, matrix

    def cov_params(self) -> pd.DataFrame:
        """The covariance matrix of the coefficients."""
        errors, correlations = self._spread
        labels = self.model.labels
        return pd.DataFrame(np.outer(errors, errors) * correlations, labels, labels)

    @property
    def bse(self) -> pd.Series:
        return self._label(self._spread[0], self.model.labels)

    @property
    def tvalues(self) -> pd.Series:
        return self.params / self.bse

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided, for a coefficient of 0."""
        from scipy.special import stdtr

        return 2 * stdtr(self.df_resid, -self.tvalues.abs())

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals of level 1 - ``alpha``; as in statsmodels, the columns are 0 and 1."""
        from scipy.special import stdtrit

        alpha = _validate.number(alpha, "alpha", 0, 1, strict=True)
        margin = -stdtrit(self.df_resid, alpha / 2) * self.bse
        return pd.DataFrame({0: self.params - margin, 1: self.params + margin})

    def tidy(self, zeros: bool = False, **point: Any) -> pd.DataFrame:
        """The coefficients with their standard errors, tests and 95% intervals.

        ``zeros`` is as in `Results.tidy`.
        """
        interval = self.conf_int()
        return (
            super()
            .tidy(zeros, **point)
            .assign(
                std_error=self.bse,
                statistic=self.tvalues,
                p_value=self.pvalues,
                conf_low=interval[0],
                conf_high=interval[1],
            )
        )
