"""What every fit offers."""

from dataclasses import replace
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._model import Model
from robusthd._parallel import Context, one_blas_thread
from robusthd._path import Fit, Path, Points, Selection
from robusthd._spellings import r_spellings, unknown_member
from robusthd._typing import Array, Floats
from robusthd.results.assessments import Assessments
from robusthd.results.display import Displays

_NO_INFERENCE = ("bse", "tvalues", "pvalues", "conf_int", "cov_params")


class InferenceError(AttributeError, ValueError):
    """Standard errors were asked of a fit for which none are valid."""


class Results(Assessments, Displays):
    """A fitted path and its selected point, which the attributes describe.

    A result is a snapshot: it shares nothing with the caller's data, and what it hands out are
    copies. It pickles, for caches and workers that run the same version of robusthd.

    Methods that take ``**point`` accept what `at` does.
    """

    def __init__(self, model: Model, fit: Fit) -> None:
        self.model = model
        self._fit = fit

    # Points of the path

    @r_spellings
    def at(
        self,
        *,
        s: int | None = None,
        lambda_: float | None = None,
        alpha: float | None = None,
        fit: str | None = None,
    ) -> Self:
        """The result at another point.

        Parameters
        ----------
        s : int
            A step, for the LARS family.
        lambda_, alpha : float
            In the units of ``path``. A point off the grid is fitted, not interpolated. One of
            the path's values of ``alpha``, given alone, stands for the best penalty at that value.
        fit : {"reweighted", "raw"}
            Which fit of a trimmed estimator.
        """
        version = fit and _validate.choice(fit, "fit", ("reweighted", "raw"))
        if version == "raw" and self._fit.raw is None and not self._is_raw:
            raise ValueError(f"fit='raw': {self.model.spec.estimator.title} has no raw fit.")
        if version == "reweighted" and self._is_raw:
            raise ValueError("fit='reweighted': this is the raw fit; ask the result it came from.")
        chosen = self._fit.raw if version == "raw" and self._fit.raw else self._fit
        wanted = {"step": s, "lambda": lambda_, "alpha": alpha}
        point = {name: value for name, value in wanted.items() if value is not None}
        if point:
            chosen = self._move(chosen, point)
        if chosen is self._fit:
            return self
        result = type(self)(self.model, chosen)
        result._is_raw = self._is_raw or version == "raw"
        return result

    def _move(self, fit: Fit, point: dict[str, Any]) -> Fit:
        grid = fit.path.points
        keywords = {"step": "s", "lambda": "lambda_", "alpha": "alpha"}
        if "lambda" in grid and "alpha" not in grid and "alpha" in point:
            own = getattr(self.model.spec.estimator, "alpha", 1.0)
            if _validate.number(point["alpha"], "alpha") == own:  # It repeats the result's own.
                del point["alpha"]
                if not point:
                    return fit
        for name in point.keys() - grid.keys():
            offered = " and ".join(f"{keywords[each]}=" for each in keywords if each in grid)
            raise ValueError(f"{keywords[name]}= does not apply here; use {offered or 'no point'}.")
        if {"step", "lambda"} <= point.keys():
            raise ValueError("Give s= or lambda_=, not both: each fixes the point.")
        if point.keys() == {"alpha"} and (best := self._best_at(fit, point["alpha"])) is not None:
            return _moved(fit, best)
        target: Points = {}
        for name in filter(grid.__contains__, keywords):
            if name in point:
                high = 1 if name == "alpha" else np.inf
                value = _validate.number(point[name], keywords[name], 0, high)
            elif "step" in grid:  # Steps and lambda are two names for a place on one curve.
                continue
            elif np.ptp(grid[name]) == 0:
                value = grid[name][0]
            elif fit.selection.index is None:
                raise ValueError(
                    f"Give {keywords[name]}= too: the path has several, and with crit=None none of "
                    "them is selected."
                )
            else:
                value = grid[name][fit.index]
            target[name] = np.array([value])
        matches = np.all([np.isclose(grid[k], v, 1e-10, 0) for k, v in target.items()], axis=0)
        if matches.any():
            return _moved(fit, int(np.argmax(matches)))
        if "step" in target:
            steps = grid["step"]
            raise ValueError(
                f"s={point['step']!r} was not fitted; the steps are {steps[0]} to {steps[-1]}."
            )
        path = self._fit_point(target)
        single = Fit(path, Selection(0, moved=True), columns=fit.columns)
        if path.raw is None:
            return single
        raw = replace(single, path=path.raw)
        return raw if fit.raw is None else replace(single, raw=raw)

    def _best_at(self, fit: Fit, alpha: Any) -> int | None:
        """The point that the criterion selects among those with this alpha, if there is one."""
        alphas, selection = fit.path.points["alpha"], fit.selection
        among = np.isclose(alphas, _validate.number(alpha, "alpha", 0, 1), 1e-10, 0)
        if selection.values is None or among[fit.index]:
            return None
        among &= np.isfinite(selection.values)
        if selection.excluded is not None:
            among &= ~selection.excluded
        if not among.any():
            return None
        values = np.where(among, selection.values, np.inf)
        if selection.se is None:
            return int(np.argmin(values))
        return self.model.spec.tuning.choose(values, selection.se)

    def _fit_point(self, point: Points) -> Path:
        spec, data, columns = self.model.spec, self.model.data, self._fit.columns
        with one_blas_thread():
            data = data if columns is None else data.select(columns)
            return spec.estimator.fit_point(data, self._fit, point, Context(spec.seed))

    # Coefficients and predictions

    def _label(self, values: Array, index: pd.Index, name: Any = None) -> Any:
        """A Series, or for several scores a DataFrame with a column per class."""
        if values.ndim == 2:
            return pd.DataFrame(values, index=index, columns=self.model.design.classes, copy=True)
        return pd.Series(values, index=index, name=name, copy=True)

    def _by_row(self, values: Array, name: Any = None) -> Any:
        return self._label(values, self.model.design.index, name)

    def _with_intercept(self, intercepts: Floats, slopes: Floats) -> Floats:
        if not self.model.design.intercept:
            return slopes
        return np.column_stack([np.ravel(intercepts), slopes])

    @property
    def params(self) -> Any:
        """Every coefficient, zeros included."""
        path, index = self._fit.path, self._fit.index
        values = self._with_intercept(path.intercepts[index], path.slopes_at(index).toarray())
        return self._label(values[0] if path.intercepts.ndim == 1 else values.T, self.model.labels)

    def coef(self, zeros: bool = True, **point: Any) -> Any:
        """The coefficients; ``zeros=False`` leaves out the slopes that are zero."""
        params = self.at(**point).params
        if _validate.flag(zeros, "zeros"):
            return params
        keep = params.to_numpy().reshape(len(params), -1).any(axis=1)
        keep[: self.model.design.intercept] = True
        return params[keep]

    def coef_path(self, fit: str | None = None) -> pd.DataFrame:
        """The coefficients, with a row per row of ``path`` (multinomial: per point and class).

        ``fit="raw"`` gives those of the raw fits.
        """
        path = self.at(fit=fit)._fit.path
        index: pd.Index = pd.RangeIndex(len(path))
        if path.intercepts.ndim == 2:
            index = pd.MultiIndex.from_product([index, self.model.design.classes])
        values = self._with_intercept(path.intercepts, path.slopes.toarray())
        return pd.DataFrame(values, index=index, columns=self.model.labels, copy=False)

    @property
    def selected(self) -> pd.Index:
        """The predictors with a non-zero coefficient."""
        slopes = self._fit.path.slopes_at(self._fit.index)
        return self.model.design.columns[np.unique(slopes.indices)]

    def tidy(self, zeros: bool = False, **point: Any) -> pd.DataFrame:
        """A table of the coefficients, the non-zero ones unless ``zeros``."""
        coef = self.coef(zeros, **point)
        table = coef if isinstance(coef, pd.DataFrame) else coef.to_frame("estimate")
        return table.rename_axis("term")

    def _scores(self, newdata: Any, point: dict[str, Any]) -> tuple[Floats, pd.Index]:
        design, fit = self.model.design, self.at(**point)._fit
        X, index = (design.X, design.index) if newdata is None else design.transform(newdata)
        scores = fit.predict(X)
        scores[np.isnan(X).any(axis=1)] = np.nan
        return scores, index

    def predict(self, newdata: Any = None, *, exog: Any = None, **point: Any) -> Any:
        """One prediction per row of ``newdata`` (or ``exog``), NaN where a predictor is missing.

        Columns and factor levels are matched by label. Without data, the fitted values.
        """
        return self._label(*self._scores(exog if newdata is None else newdata, point))

    # The rows

    @property
    def fittedvalues(self) -> Any:
        return self.predict()

    @property
    def resid(self) -> pd.Series:
        return self._by_row(self.model.endog - self._fit.predict(self.model.design.X))

    @property
    def sresid(self) -> pd.Series:
        """Residuals over ``scale``. They are too small for fits with many variables."""
        center = self._fit.path.center
        resid = self.resid - (0 if center is None else center[self._fit.index])
        return (resid / self.scale).where(resid != 0, 0.0)

    @property
    def weights(self) -> pd.Series:
        """The robustness weight that the estimator gave each row."""
        return self._by_row(self._fit.path.weights[self._fit.index].astype(float))

    # Figures of the fit

    @property
    def scale(self) -> float:
        """The estimator's own residual scale, a standard deviation."""
        return float(self._fit.path.scale[self._fit.index])

    @property
    def nobs(self) -> int:
        return len(self.model.endog)

    @property
    def _df(self) -> int:
        return int(self._fit.path.df(self.model.design.intercept)[self._fit.index])

    @property
    def df_model(self) -> int:
        """The number of non-zero slopes."""
        return int(self._fit.path.df(False)[self._fit.index])

    @property
    def df_resid(self) -> int:
        return self.nobs - self._df

    @property
    def _deviance(self) -> float:
        deviance = self.model.spec.estimator.deviance(self.model.data, self._fit.path)
        return float(deviance[self._fit.index])

    @property
    def aic(self) -> float:
        return self._deviance + 2 * self._df

    @property
    def bic(self) -> float:
        return self._deviance + float(np.log(self.nobs)) * self._df

    @property
    def converged(self) -> bool:
        """At the selected point; with none selected, at all of them."""
        index, converged = self._fit.selection.index, self._fit.path.converged
        return bool(converged.all() if index is None else converged[index])

    @property
    def path(self) -> pd.DataFrame:
        """A row per point: its coordinates, df, scale, objective, criterion and standard error."""
        path, selection = self._fit.path, self._fit.selection
        figures = {
            "df": path.df(self.model.design.intercept),
            "scale": path.scale,
            "objective": path.objective,
            "criterion": np.nan if selection.values is None else selection.values,
            "se": np.nan if selection.se is None else selection.se,
        }
        return pd.DataFrame(path.points | figures, copy=True)

    def __getattr__(self, name: str) -> NoReturn:
        if name in _NO_INFERENCE:
            raise InferenceError(
                f"{name} would not be valid here: the variables were selected, or shrunk, on these "
                "same data. Use fit.stability() to see how firmly each is selected, or lmrob() on "
                "variables chosen beforehand."
            )
        raise unknown_member(self, name)


def _moved(fit: Fit, index: int) -> Fit:
    raw = fit.raw and len(fit.raw.path) == len(fit.path) and _moved(fit.raw, index)
    moved = fit.selection.moved or index != fit.selection.index
    selection = replace(fit.selection, index=index, moved=moved)
    return replace(fit, selection=selection, raw=raw or fit.raw)
