"""Regressors and a classifier, each of which calls one of the package's functions."""

import inspect
from collections.abc import Callable
from dataclasses import KW_ONLY
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy.special import expit, softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_X_y

from robusthd import _validate
from robusthd._typing import Array, Floats, Seed
from robusthd.estimators.enet_lts import enet_lts
from robusthd.estimators.lars import rlars
from robusthd.estimators.pense import pense
from robusthd.estimators.sparse_lts import sparse_lts
from robusthd.preprocessing.huber import TOLERANCE
from robusthd.preprocessing.scaling import Statistic
from robusthd.sklearn._base import parameters, read

_DOC = """
    The parameters are those of that function, with ``random_state`` for ``seed`` and
    ``fit_intercept`` for ``intercept``. Input must be numeric and complete.

    Attributes
    ----------
    coef_, intercept_ : ndarray, float
        Of the selected fit. For the classifier a row per class, or one row for two classes.
    result_ : Results
        What the function returned, with its ``summary()``, ``outliers()``, plots and ``lambda_``.
    n_features_in_, feature_names_in_
        As in scikit-learn.
    """


@parameters
class _Model(BaseEstimator):
    _function: ClassVar[Callable[..., Any]]

    _: KW_ONLY
    crit: str = "CV"
    cv: Any = None
    cost: Any = None
    select_best: str = "min"
    se_factor: float = 1.0
    screen: int | None = None
    fit_intercept: bool = True
    random_state: Seed = 0
    n_jobs: int | None = None

    def __sklearn_is_fitted__(self) -> bool:
        # By default the parameter `lambda_` would pass for a fitted attribute.
        return hasattr(self, "result_")

    def _read(self, X: Any, y: Any) -> tuple[Any, Array]:
        """X with its labels, if it has any, and y without: rows are matched by position."""
        values, y = check_X_y(
            read(self, X, fitting=True), y, ensure_all_finite=False, estimator=self
        )
        rows = X.index if isinstance(X, pd.DataFrame) else None
        names = getattr(self, "feature_names_in_", None)
        if names is None:
            return values, y
        return pd.DataFrame(values, rows, X.columns, copy=False), y

    def _options(self) -> dict[str, Any]:
        """The parameters under the function's names."""
        names = {"random_state": "seed", "fit_intercept": "intercept"}
        return {names.get(k, k): value for k, value in self.get_params(deep=False).items()}

    def _fit(self, X: Any, y: Any, **settled: Any) -> tuple[Floats, Floats]:
        """The intercepts and the slopes, with a row per score."""
        result = type(self)._function(X, y, progress=False, **(self._options() | settled))
        params = np.atleast_2d(np.array(result.params).T)
        self.result_ = result
        if not result.model.design.intercept:
            return np.zeros(len(params)), params
        return params[:, 0], params[:, 1:]

    def _scores(self, X: Any) -> Floats:
        check_is_fitted(self)
        return read(self, X, fitting=False) @ self.coef_.T + self.intercept_


class _Regressor(RegressorMixin, _Model):
    def fit(self, X: Any, y: Any) -> Self:
        """Fit the path to ``X`` and ``y``, and select a point of it."""
        (self.intercept_,), (self.coef_,) = self._fit(*self._read(X, y))
        return self

    def predict(self, X: Any) -> Floats:
        """One prediction per row of ``X``."""
        return self._scores(X)


@parameters
class SparseLTS(_Regressor):
    """Sparse least trimmed squares, by `sparse_lts`.

    Its ``alpha``, the share of rows kept, is ``hsize`` here, as in `EnetLTS`: scikit-learn takes a
    regressor's ``alpha`` for a penalty."""

    _function = sparse_lts

    lambda_: Any = None
    _: KW_ONLY
    mode: str = "lambda"
    hsize: float = 0.75
    normalize: bool = True
    nsamp: int | tuple[int, int] = (500, 10)
    initial: str = "sparse"
    delta: float = 0.0125

    def _options(self) -> dict[str, Any]:
        options = super()._options()
        share = _validate.number(options.pop("hsize"), "hsize, the share of rows kept,", 0.5, 1)
        return options | {"alpha": share}


@parameters
class RLARS(_Regressor):
    """Robust least angle regression, by `rlars`."""

    _function = rlars

    s_max: int | None = None
    _: KW_ONLY
    s: int | tuple[int, int | None] | None = None
    winsorize: bool = False
    const: float = 2.0
    prob: float = 0.95
    tol: float = TOLERANCE
    center_fun: Statistic = "median"
    scale_fun: Statistic = "mad"
    reg_fun: Any = "mm"
    crit: str = "BIC"


@parameters
class PENSE(_Regressor):
    """The penalised elastic-net S-estimator, by `pense`. ``alpha`` is the L1 share."""

    _function = pense

    lambda_: Any = None
    _: KW_ONLY
    alpha: Any = 0.75
    nlambda: int = 50
    lambda_min_ratio: float | None = None
    penalty_loadings: Any = None
    standardize: bool = True
    y_scale: float | None = None
    bdp: float = 0.25
    rho: str = "bisquare"
    cc: float | None = None
    nlambda_enpy: int = 10
    other_starts: Any = None
    cv_type: str = "naive"
    fold_starts: str = "enpy"
    max_solutions: int = 5


@parameters
class _TrimmedNet(_Model):
    _function = enet_lts

    lambda_: Any = None
    _: KW_ONLY
    alpha: Any = None
    nlambda: int | None = None
    lambdaw: Any = None
    hsize: float = 0.75
    nsamp: int | tuple[int, int] = (500, 10)
    n_csteps: int = 20
    delta: float = 0.0125
    scal: bool = True


@parameters
class EnetLTS(_TrimmedNet, _Regressor):
    """The trimmed elastic net for regression, by `enet_lts`. ``alpha`` is the L1 share."""


@parameters
class EnetLTSClassifier(ClassifierMixin, _TrimmedNet):
    """The trimmed logistic or multinomial elastic net, by `enet_lts`.

    The number of classes decides the family. By default there are five folds, or as many as the
    smallest class has rows."""

    _: KW_ONLY
    typegrouped: bool = False

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the grid to ``X`` and the labels ``y``, and select a point of it."""
        X, y = self._read(X, y)
        check_classification_targets(y)
        classes, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
        many, smallest = len(classes) > 2, int(sizes.min())
        self.intercept_, self.coef_ = self._fit(
            X,
            pd.Categorical.from_codes(codes, classes),
            family="multinomial" if many else "binomial",
            typegrouped=many and self.typegrouped,
            cv=max(smallest, 2) if self.cv is None and smallest < 5 else self.cv,
        )
        self.classes_ = classes
        return self

    def decision_function(self, X: Any) -> Floats:
        """The linear scores of ``X``: a column per class, or the log odds of the second of two."""
        scores = self._scores(X)
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities for ``X``, with a column for each of ``classes_``."""
        scores = self._scores(X)
        return expit(scores * [-1, 1]) if scores.shape[1] == 1 else softmax(scores, axis=1)

    def predict(self, X: Any) -> Array:
        """The most probable label for each row of ``X``."""
        scores = self.decision_function(X)
        return self.classes_[(scores > 0) * 1 if scores.ndim == 1 else scores.argmax(axis=1)]


for _class in (SparseLTS, RLARS, PENSE, EnetLTS, EnetLTSClassifier):
    _class.__doc__ = f"{inspect.getdoc(_class)}\n\n{inspect.cleandoc(_DOC)}"
