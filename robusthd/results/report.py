"""What the summary of a fit says."""

import itertools
import math
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from robusthd._design.wording import listing
from robusthd._typing import Array
from robusthd.preprocessing import robust_center_scale
from robusthd.results.importance import by_effect, worst_rows
from robusthd.results.wording import count, name, number

if TYPE_CHECKING:
    from robusthd.results.base import Results
    from robusthd.results.summary import Summary

_COORDINATES = ("step", "alpha", "lambda")
_LOW_WEIGHT = 0.1
_MAX_ALPHAS = 5
_HEAD_WIDTH = 30  # Longer values would push the two halves of the head apart.


def title(result: "Results") -> str:
    version = " (raw fit)" if result._is_raw else " (reweighted fit)" if result._fit.raw else ""
    return result.model.spec.estimator.title + version


def coordinates(result: "Results") -> dict[str, Any]:
    """Where on its path a fit stands."""
    points, index = result._fit.path.points, result._fit.index
    return {key: points[key][index] for key in _COORDINATES if key in points}


def one_line(result: "Results") -> str:
    n, p = result.model.design.X.shape
    if result._fit.selection.index is None:
        parts = [count(p, "predictor"), f"{count(len(result._fit.path), 'point')}, none selected"]
    else:
        parts = [f"{len(result.selected):,} of {count(p, 'predictor')}"]
        parts += [f"{key}={number(value)}" for key, value in coordinates(result).items()]
    return f"<{title(result)}: {count(n, 'row')}, {', '.join(parts)}>"


class Report:
    """Gathers the head, the tables and the notes. `Results.summary` explains the limits."""

    def __init__(self, result: "Results", max_rows: int, max_outliers: int, alpha: float) -> None:
        self.result, self.alpha = result, alpha
        self.max_rows, self.max_outliers = max_rows, max_outliers
        self.design, self.fit = result.model.design, result._fit
        self.estimator = result.model.spec.estimator
        self.left: dict[str, Any] = {}
        self.right: dict[str, Any] = {}
        self.tables: list[pd.DataFrame] = []
        self.notes: list[str] = []

    def summary(self) -> "Summary":
        from robusthd.results.summary import Summary

        self._data()
        if self.fit.selection.index is None:
            self._path()
        else:
            self._choice()
            self._coefficients()
            self._classes()
            self._outliers()
        self._sequence()
        self._ruled_out()
        self._columns()
        for label, value in self.estimator.describe(self.fit).items():
            if len(number(value)) <= _HEAD_WIDTH:
                self.left[label] = value
            else:
                self.notes.append(f"{label}: {value}.")
        self.right["Converged"] = self.result.converged

        summary = Summary()
        summary.add_title(title(self.result))
        sides = ([(f"{k}:", number(v)) for k, v in s.items()] for s in (self.left, self.right))
        head = [a + b for a, b in itertools.zip_longest(*sides, fillvalue=("", ""))]
        summary.add_df(pd.DataFrame(head), index=False, header=False, align="l")
        for table in self.tables:
            index = pd.Index([name(label) for label in table.index], name=table.index.name)
            cells = [[number(value) for value in row] for row in table.itertuples(index=False)]
            summary.add_df(pd.DataFrame(cells, index, [name(label) for label in table.columns]))
        for note in self.notes:
            summary.add_text(note)
        return summary

    def _data(self) -> None:
        n, p = self.design.X.shape
        self.left = {"Response": name(self.design.response, _HEAD_WIDTH), "Observations": n}
        complete = len(getattr(self.design, "unlagged", self.design).y)
        for why, rows in (("missing", self.design.n_input - complete), ("lags", complete - n)):
            if rows:
                self.left[f"Dropped ({why})"] = count(rows, "row")
        self.left["Predictors"] = p
        if self.fit.columns is not None:
            self.left["After screening"] = len(self.fit.columns)

    def _path(self) -> None:
        table = self.result.path.dropna(axis=1, how="all").rename_axis("Point")
        if self.design.classes is not None:
            table = table.drop(columns="scale")
        self.right = {"Selected by": "nothing (crit=None)", "Points": len(table)}
        shown = np.linspace(0, len(table) - 1, min(len(table), self.max_rows)).round().astype(int)
        self.tables.append(table.iloc[shown])
        if len(shown) < len(table):
            self.notes.append(f"{len(shown)} of {len(table):,} points are shown; path has all.")
        keyword = "s" if "step" in table else "lambda_"
        if "alpha" in table and table["alpha"].nunique() > 1:
            keyword = "alpha=..., lambda_"
        self.notes.append(f"No point is selected. Pick one with at({keyword}=...).")

    def _choice(self) -> None:
        result, selection, index = self.result, self.fit.selection, self.fit.index
        if selection.moved:
            self.right["Selected by"] = "the caller"
        elif selection.name:
            tuning = result.model.spec.tuning
            lenient = selection.name == "CV" and tuning.select_best == "hastie"
            parts = [selection.name, selection.scheme, lenient and f"{tuning.se_factor:g}-SE rule"]
            self.right["Selected by"] = ", ".join(part for part in parts if part)
        self.right |= {key.title(): value for key, value in coordinates(result).items()}
        if selection.values is not None:
            se = np.nan if selection.se is None else selection.se[index]
            label = "BIC" if selection.name == "BIC" else f"CV {selection.loss or 'loss'}"
            self.right[label] = number(selection.values[index]) + (
                f" (SE {number(se)})" if np.isfinite(se) else ""
            )
        self._edge()
        figures = {
            "Lambda (reweighted)": getattr(result, "lambdaw", np.nan),
            "Scale": result.scale if self.design.classes is None else np.nan,
            "Objective": self.fit.path.objective[index],
        }
        self.right |= {key: value for key, value in figures.items() if not np.isnan(value)}

    def _edge(self) -> None:
        points, index = self.fit.path.points, self.fit.index
        if hasattr(self.result, "lambdaw"):  # The reweighted fit has tuned a penalty of its own.
            return
        if "step" in points or self.fit.selection.name is None or self.fit.selection.moved:
            return
        alphas = points.get("alpha", np.zeros(len(self.fit.path)))
        lambdas = points["lambda"][alphas == alphas[index]]
        if 0 < points["lambda"][index] == lambdas.min() < lambdas.max():
            self.notes.append("The selected lambda is the smallest tried; a smaller may do better.")

    def _coefficients(self) -> None:
        result: Any = self.result
        first = int(self.design.intercept)
        if hasattr(result, "bse"):
            low, high = np.asarray(result.conf_int(self.alpha)).T
            table = pd.DataFrame(
                {
                    "coef": result.params,
                    "std err": result.bse,
                    "t": result.tvalues,
                    "P>|t|": result.pvalues,
                    f"[{self.alpha / 2:g}": low,
                    f"{1 - self.alpha / 2:g}]": high,
                }
            )
            shown = np.arange(len(table) - first)
            rest = "coefficients are shown"
        else:
            params = result.params
            table = params if isinstance(params, pd.DataFrame) else params.to_frame("coef")
            shown = by_effect(self.design.X, table.to_numpy()[first:].T)
            self.left["Selected"] = len(shown)
            rest = "non-zero slopes are shown, the largest for the spread of their predictors"
        if len(shown) > self.max_rows:
            self.notes.append(f"{self.max_rows} of {len(shown):,} {rest}; tidy() has all.")
        rows = np.r_[:first, first + np.sort(shown[: self.max_rows])]
        if len(rows):
            self.tables.append(table.iloc[rows].rename_axis("Term"))

    def _classes(self) -> None:
        if self.design.classes is None:
            return
        result: Any = self.result
        table = result.confusion()
        classes = self.design.classes
        if self.fit.path.n_scores == 1:
            self.left["Log odds of"] = name(classes[1], _HEAD_WIDTH)
        else:
            self.left["Classes"] = len(classes)
        self.tables.append(table.rename_axis("Observed / predicted"))
        self.notes.append(
            "The confusion table counts the rows that were fitted, so it flatters the fit; "
            "prediction_error() does not."
        )

    def _outliers(self) -> None:
        outliers, weights = self.result.outliers(), self.result.weights.to_numpy()
        worst, cutoff = worst_rows(outliers), outliers.attrs["cutoff"]
        n = len(outliers)
        self.left["Outliers flagged"] = f"{len(worst):,} ({len(worst) / n:.1%})"
        correction = outliers.attrs["correction"]
        what = "sresid" if correction == "none" else f"sresid ({correction}, against overfitting)"
        note = f"Rows are flagged if {what} is beyond {cutoff:.3g}"
        if self.design.classes is None:
            note += f", as about {math.erfc(cutoff / math.sqrt(2)):.1%} of clean rows are by chance"
        limit = self.max_outliers
        rest = f" The table has the worst {limit}; outliers() has all." * (len(worst) > limit)
        self.notes.append(f"{note}.{rest}")
        table = outliers[["sresid", "distance", "kind"]].iloc[worst[:limit]]
        if self.estimator.robust:
            table.insert(2, "weight", weights[worst[:limit]])
            self._weights(weights, outliers["outlier"].to_numpy())
        else:
            self.notes.append("This fit is not robust: outliers can bend it, and so escape notice.")
        if len(worst):
            self.tables.append(table.set_axis(table.index.to_flat_index()).rename_axis("Outlier"))

    def _weights(self, weights: Array, flagged: Array) -> None:
        low = weights < _LOW_WEIGHT
        what = "0" if np.isin(weights, (0, 1)).all() else f"below {_LOW_WEIGHT}"
        self.left[f"Weight {what}"] = f"{low.sum():,} ({low.mean():.1%})"
        if low.any():
            note = (
                f"Weights are not flags. By its own rule, the estimator gave "
                f"{count(low.sum(), 'row')} a weight {'of ' * (what == '0')}{what} "
                f"({np.sum(low & flagged):,} flagged)."
            )
            if self.design.classes is None:
                note += " With many variables its scale runs small, and clean rows lose weight too."
            self.notes.append(note)

    def _sequence(self) -> None:
        sequence = list(getattr(self.result, "sequence", ()))
        if sequence:
            self.notes.insert(0, f"Order of entry: {listing(sequence, self.max_rows, name)}.")

    def _ruled_out(self) -> None:
        selection, points = self.fit.selection, self.fit.path.points
        if selection.excluded is None or not selection.excluded.any():
            return
        key = "step" if "step" in points else "lambda"
        alphas = points.get("alpha", np.zeros(len(self.fit.path)))
        places = []
        for alpha in np.unique(alphas[selection.excluded]):
            curve = alphas == alpha
            where = f" at alpha {number(alpha)}" if np.ptp(alphas) else ""
            places.append(f"{key} {_runs(points[key][curve], selection.excluded[curve])}{where}")
        if len(places) > _MAX_ALPHAS:
            places[_MAX_ALPHAS:] = ["and more at other alphas, which plot_crit() marks"]
        self.notes.append(
            f"{selection.name} ruled out {selection.excluded.sum():,} of {len(alphas):,} points as "
            f"too near an exact fit for their scale to be trusted: {'; '.join(places)}."
        )

    def _columns(self) -> None:
        if self.design.baselines:
            pairs = [f"{name(k, 28)} = {name(v, 28)}" for k, v in self.design.baselines.items()]
            self.notes.append(f"Baseline levels: {listing(pairs, self.max_rows, name)}.")
        limit = self.max_rows // 4 + 1
        if len(aliased := getattr(self.result, "aliased", ())):
            self.notes.append(f"Left out as linearly dependent: {listing(aliased, limit, name)}.")
        if len(tied := self.design.columns[self._fell_back()]):
            names = listing(tied, limit, name)
            self.notes.append(f"A fallback scale stands in for a robust scale of zero in {names}.")

    def _fell_back(self) -> Array:
        """The columns that the estimator names, or else those with a MAD of zero."""
        if "fell_back" in self.fit.path.extras:
            return self.fit.path.extras["fell_back"]
        if not self.estimator.robust or hasattr(self.result, "bse"):
            return np.empty(0, np.intp)
        return robust_center_scale(self.design.X)[2]


def _runs(values: Array, marked: Array) -> str:
    """The marked values, with neighbours joined: "3, 7 to 9"."""
    ends = np.flatnonzero(np.diff(marked, prepend=False, append=False)).reshape(-1, 2)
    return ", ".join(
        number(values[start]) + f" to {number(values[stop - 1])}" * int(stop - start > 1)
        for start, stop in ends
    )
