"""What a result shows: its summary, its notebook display and its plots."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, cast

from robusthd import _validate
from robusthd._spellings import r_spellings
from robusthd.results.report import Report, one_line

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from robusthd.results.base import Results
    from robusthd.results.summary import Summary


def _limit(value: int | None, name: str) -> int:
    return sys.maxsize if value is None else _validate.integer(value, name, 1)


class Displays:
    """The methods of `Results` that show it. ``**point`` is what `Results.at` takes."""

    def _shown(self, **point: Any) -> "Results":
        return cast("Results", self).at(**point)

    def _compact(self) -> "Summary":
        return self.summary(max_rows=20, max_outliers=10)

    def __repr__(self) -> str:
        return one_line(self._shown())

    def __str__(self) -> str:
        return self._compact().as_text()

    def _repr_html_(self) -> str:
        return self._compact().as_html()

    def summary(
        self,
        *,
        max_rows: int | None = 100,
        max_outliers: int | None = 20,
        level: float = 0.95,
        **point: Any,
    ) -> "Summary":
        """The fit, how it was selected, its non-zero coefficients and its outliers.

        Parameters
        ----------
        max_rows, max_outliers : int or None
            The most slopes (or points, with ``crit=None``) and outliers to list; None for all.
        level : float
            Of the confidence intervals, which only `lmrob` has.
        **point
            Another point of the path, as for `at`.

        Returns
        -------
        statsmodels.iolib.summary2.Summary
            It prints, displays in a notebook, and has ``as_text``, ``as_html`` and ``as_latex``.

        Examples
        --------
        >>> import robusthd as rhd
        >>> cars = rhd.datasets.load_topgear()
        >>> fit = rhd.sparse_lts("MPG ~ Weight + BHP + Fuel", data=cars)
        >>> "Baseline levels: Fuel = Diesel" in fit.summary().as_text()
        True
        """
        limits = _limit(max_rows, "max_rows"), _limit(max_outliers, "max_outliers")
        level = _validate.number(level, "level", 0, 1, strict=True)
        return Report(self._shown(**point), *limits, 1 - level).summary()

    @r_spellings
    def plot_path(
        self,
        x: str | None = None,
        *,
        alpha: float | None = None,
        fit: str | None = None,
        standardize: bool = False,
        max_labels: int = 25,
        ax: Any = None,
    ) -> "Figure":
        """Plot the slopes along the path, and name those of the selected fit (R's ``coefPlot``).

        Parameters
        ----------
        x : {"step", "lambda", "df", "norm", "length"}, optional
            The horizontal axis: by default the step if the path has steps, and otherwise lambda.
            "df" counts the non-zero slopes, "norm" is their L1 norm as drawn, and "length" sums
            the lengths of the steps of `lars`.
        alpha : float, optional
            Which alpha of a grid; by default the selected one.
        fit : {"reweighted", "raw"}, optional
        standardize : bool
            Multiply each slope by the MAD of its predictor (if that is zero, by the sd).
        max_labels : int
            The most lines to name, those with the largest standardised slopes. Others are grey.
        ax : matplotlib Axes, optional
            For a multinomial fit, one for all classes or one for each.
        """
        from robusthd.plotting import plot_path

        result = self._shown(fit=fit)
        return plot_path(
            result, x, alpha=alpha, standardize=standardize, max_labels=max_labels, ax=ax
        )

    @r_spellings
    def plot_crit(
        self, kind: str | None = None, *, fit: str | None = None, ax: Any = None
    ) -> "Figure":
        """Plot the cross-validated loss or the BIC, and mark the choice (R's ``critPlot``).

        Parameters
        ----------
        kind : {"curve", "heatmap"}, optional
            By default a heat map if there are several alphas, and otherwise a curve.
        fit : {"reweighted", "raw"}, optional
        ax : matplotlib Axes, optional
        """
        from robusthd.plotting import plot_crit

        return plot_crit(self._shown(fit=fit), kind, ax=ax)

    def plot_coef(
        self, *, standardize: bool = False, max_labels: int = 30, ax: Any = None, **point: Any
    ) -> "Figure":
        """Plot the non-zero slopes; for `lmrob`, with their confidence intervals.

        Parameters
        ----------
        standardize : bool
            Multiply each slope by the MAD of its predictor (if that is zero, by the sd).
        max_labels : int
            The most predictors to show, those with the largest standardised slopes.
        ax : matplotlib Axes, optional
        **point
            Another point of the path, as for `at`.
        """
        from robusthd.plotting import plot_coef

        result = self._shown(**point)
        return plot_coef(result, standardize=standardize, max_labels=max_labels, ax=ax)

    def plot_weights(
        self, *, max_labels: int | None = None, ax: Any = None, **point: Any
    ) -> "Figure":
        """Plot the estimator's weights, marked by what `outliers` makes of each row.

        Parameters
        ----------
        max_labels : int, optional
            The most rows to name (20, or 5 of over 2,000): the outliers, then others of weight 0.
        ax : matplotlib Axes, optional
        **point
            Another point of the path, as for `at`.
        """
        from robusthd.plotting import plot_weights

        return plot_weights(self._shown(**point), max_labels=max_labels, ax=ax)

    def plot_diagnostics(
        self,
        which: str | Sequence[str] | None = None,
        *,
        max_labels: int | None = None,
        ax: Any = None,
        **point: Any,
    ) -> "Figure":
        """Plot the residuals of `outliers`, and name the flagged rows (R's ``diagnosticPlot``).

        Parameters
        ----------
        which : str or list of str, optional
            "qq" is the normal Q-Q plot; "index", "fitted" and "map" have the row, the fitted
            value and the robust distance across; "response" shows the response against the fit.
            R's "rqq", "rindex", "rfit" and "rdiag" work too. The default is "all": the first
            four, or for a classifier the last four. On a single ``ax`` it is "map".
        max_labels : int, optional
            The most rows to name (20, or 5 of over 2,000), the worst first.
        ax : matplotlib Axes, or one for each panel, optional
        **point
            Another point of the path, as for `at`.
        """
        from robusthd.plotting import plot_diagnostics

        return plot_diagnostics(self._shown(**point), which, max_labels=max_labels, ax=ax)
