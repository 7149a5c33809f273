"""Preprocessing steps that learn from the training rows alone."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import check_is_fitted, check_X_y

from robusthd import _validate
from robusthd._typing import Array, Flags, Floats
from robusthd.preprocessing import rob_standardize, screening_scores
from robusthd.preprocessing.scaling import Statistic
from robusthd.sklearn._base import parameters, read

_FEW = 10  # Whole numbers with at most this many values are taken for classes.


@parameters
class Winsorizer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Clip each column at ``const`` robust scales from its centre in the training rows.

    This is `winsorize` applied to each column alone, so it works with more columns than rows.
    Missing values are skipped and stay missing.

    Parameters
    ----------
    const : float
        The limit, in scales.
    center_fun, scale_fun, fallback
        As in `rob_standardize`.

    Attributes
    ----------
    center_, scale_, lower_, upper_ : ndarray of shape (n_features_in_,)
        Each column's centre and scale, and the limits that follow from them.

    Examples
    --------
    >>> from robusthd.sklearn import Winsorizer
    >>> Winsorizer().fit([[1], [2], [300]]).transform([[3], [50]]).ravel()
    array([3.    , 4.9652])
    """

    const: float = 2.0
    _: KW_ONLY
    center_fun: Statistic = "median"
    scale_fun: Statistic = "mad"
    fallback: bool = True

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the limits from ``X``; ``y`` is ignored."""
        const = _validate.number(self.const, "const", 0, strict=True)
        _, self.center_, self.scale_ = rob_standardize(
            read(self, X, fitting=True, ensure_all_finite="allow-nan"),
            center_fun=self.center_fun,
            scale_fun=self.scale_fun,
            fallback=self.fallback,
            return_stats=True,
        )
        self.lower_ = self.center_ - const * self.scale_
        self.upper_ = self.center_ + const * self.scale_
        return self

    def transform(self, X: Any) -> Floats:
        """A clipped copy of ``X``."""
        check_is_fitted(self)
        values = read(self, X, fitting=False, ensure_all_finite="allow-nan")
        return np.clip(values, self.lower_, self.upper_)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


@parameters
class RobustScreen(SelectorMixin, BaseEstimator):
    """Keep the ``k`` columns most related to the response, as the estimators' ``screen=`` does.

    Columns are ranked by their absolute `cor_huber` with a numeric response. For classes they are
    clipped, and ranked by the root of the share of their variance that lies between the classes.

    Parameters
    ----------
    k : int
        How many columns to keep; all, if there are fewer.
    target : {"auto", "numeric", "classes"}
        "auto" takes for classes a categorical, text, and whole numbers with at most 10 values.

    Attributes
    ----------
    scores_ : ndarray of shape (n_features_in_,)
        From 0 to 1.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> rhd.sklearn.RobustScreen(1).fit(nci.gene, nci.protein["KRT18"]).get_feature_names_out()
    array(['209008_x_at'], dtype=object)
    """

    k: int = 100
    _: KW_ONLY
    target: str = "auto"

    def fit(self, X: Any, y: Any) -> Self:
        """Score each column of ``X`` against ``y``."""
        k = _validate.integer(self.k, "k", 1)
        target = _validate.choice(self.target, "target", ("auto", "numeric", "classes"))
        categorical = isinstance(getattr(y, "dtype", None), pd.CategoricalDtype)
        values = read(self, X, fitting=True, ensure_min_samples=2)
        values, y = check_X_y(values, y, order="F", ensure_all_finite=False, estimator=self)
        if target == "classes" or (target == "auto" and (categorical or _are_classes(y))):
            classes, codes = np.unique(y, return_inverse=True)
            self.scores_ = screening_scores(values, codes.astype(float), len(classes))
        else:
            self.scores_ = screening_scores(values, y.astype(float))
        self._kept = np.argsort(-self.scores_, kind="stable")[:k]
        return self

    def _get_support_mask(self) -> Flags:
        check_is_fitted(self)
        return np.isin(np.arange(len(self.scores_)), self._kept)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _are_classes(y: Array) -> bool:
    if pd.api.types.infer_dtype(y) not in ("integer", "floating", "mixed-integer-float"):
        return True
    values = np.unique(y.astype(float))
    return len(values) <= min(_FEW, len(y) / 2) and bool((values == values.round()).all())
