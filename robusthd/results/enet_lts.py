"""Results of the trimmed elastic net."""

import math
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._typing import Floats, Indices
from robusthd.results.penalized import TrimmedResults
from robusthd.selection.class_losses import all_scores, leads, log_loss, probabilities


class EnetLTSResults(TrimmedResults):
    """A trimmed elastic net. The raw and the reweighted fit share ``alpha`` and ``lambda_``."""

    @property
    def lambdaw(self) -> float:
        """The penalty of the reweighted fit; NaN for the raw one.

        It is tuned at the selected point, and keeps its ratio to ``lambda_`` at the others.
        """
        values = self._fit.path.extras.get("lambdaw")
        return math.nan if values is None else float(values[self._fit.index])

    def predict(
        self, newdata: Any = None, *, exog: Any = None, type: str = "response", **point: Any
    ) -> Any:
        """One prediction per row of ``newdata`` (or ``exog``), NaN where a predictor is missing.

        For a regression, ``type="link"`` and ``"response"`` are the same.
        """
        _validate.choice(type, "type, for a regression,", ("response", "link"))
        return super().predict(newdata, exog=exog, **point)


class ClassifierResults(EnetLTSResults):
    """A trimmed logistic or multinomial fit. ``fittedvalues`` are probabilities; ``scale`` is 1."""

    @property
    def classes(self) -> pd.Index:
        """The labels, in order. A binomial fit models the second."""
        assert self.model.design.classes is not None
        return self.model.design.classes.copy()

    def predict(
        self, newdata: Any = None, *, exog: Any = None, type: str = "response", **point: Any
    ) -> Any:
        """One prediction per row of ``newdata`` (or ``exog``), missing where a predictor is.

        Parameters
        ----------
        type : {"response", "link", "class"}
            Probabilities, linear scores, or the most probable label. For a binomial fit the first
            two are a Series, about the second class; otherwise a column per class.
        """
        type = _validate.choice(type, "type", ("response", "link", "class"))
        scores, index = self._scores(exog if newdata is None else newdata, point)
        if type == "link":
            return self._label(scores, index)
        if type == "response":
            chances = probabilities(_by_class(scores))
            return self._label(chances[1] if scores.ndim == 1 else chances.T, index)
        table = all_scores(_by_class(scores))
        labels = pd.Series(self.classes.take(table.argmax(axis=0)), name=self.model.endog_names)
        unknown = np.isnan(table).any(axis=0)
        if (
            unknown.any()
        ):  # Integers and booleans stay what they are, in a type that can be missing.
            labels = (labels.convert_dtypes() if labels.dtype.kind in "biu" else labels).mask(
                unknown
            )
        return labels.set_axis(index)

    def confusion(self, **point: Any) -> pd.DataFrame:
        """Counts of the fitted rows by observed and predicted class, those of weight 0 included."""
        scores, observed = self.at(**point)._own_scores()
        K = len(self.classes)
        counts = np.bincount(observed * K + all_scores(scores).argmax(axis=0), minlength=K * K)
        rows, columns = self.classes.rename("observed"), self.classes.rename("predicted")
        return pd.DataFrame(counts.reshape(K, K), rows, columns)

    def _own_scores(self) -> tuple[Floats, Indices]:
        design = self.model.design
        return _by_class(self._fit.predict(design.X)), design.y.astype(np.intp)

    @property
    def resid(self) -> pd.Series:
        """Each row's loss: minus the log of the probability of its own class."""
        return self._by_row(log_loss(*self._own_scores()))

    @property
    def sresid(self) -> pd.Series:
        """Pearson residuals: the root of the odds against each row's class, up to about 1e100.

        For a binomial fit they are negative in the first class.
        """
        scores, classes = self._own_scores()
        size = np.sqrt(np.exp(np.minimum(leads(scores, classes), 460)).sum(axis=0))
        return self._by_row(size * (2 * classes - 1) if len(scores) == 1 else size)


def _by_class(scores: Floats) -> Floats:
    return np.atleast_2d(scores.T)
