"""Plots with a mark per observation: weights and diagnostics."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.special import expit, ndtri, softmax

from robusthd import _validate
from robusthd._typing import Flags, Floats, Indices
from robusthd.plotting import canvas
from robusthd.plotting.labels import PointNames
from robusthd.results.importance import largest_first, worst_rows
from robusthd.results.wording import name

if TYPE_CHECKING:
    from robusthd.results.base import Results

Coordinates = tuple[Floats, Floats]

_KINDS = {
    "regular": {"color": canvas.GREY, "marker": "o"},
    "good leverage": {"color": canvas.BLUE, "marker": "s"},
    "vertical outlier": {"color": canvas.ORANGE, "marker": "^"},
    "bad leverage": {"color": canvas.COLORS[-1], "marker": "D"},
}
_R_NAMES = {"rqq": "qq", "rindex": "index", "rfit": "fitted", "rdiag": "map"}


class _Rows:
    """Each panel labels its axes, draws its guides and returns where the rows go."""

    def __init__(self, result: "Results", max_labels: int | None) -> None:
        self.result, self.design = result, result.model.design
        if max_labels is None:
            max_labels = 5 if result.nobs > canvas.MANY else 20
        self.max_labels = _validate.integer(max_labels, "max_labels", 0)
        self.outliers = result.outliers()
        self.cutoff = self.outliers.attrs["cutoff"]
        self.flagged = self.outliers["outlier"].to_numpy()
        self.scores = result._fit.predict(self.design.X)

    def _groups(self) -> list[tuple[str, Flags, dict[str, Any]]]:
        """What to call, which rows and how to draw: by class, or else by kind of outlier."""
        if self.design.classes is None:
            kinds = self.outliers["kind"]
            return [(k.capitalize(), (kinds == k).to_numpy(), s) for k, s in _KINDS.items()]
        ring = {"marker": "o", "color": "black", "fillstyle": "none", "markersize": 9}
        return [
            *(
                (name(label, 28), self.design.y == k, canvas.series_style(k))
                for k, label in enumerate(self.design.classes)
            ),
            ("Outlier", self.flagged, ring),
        ]

    def draw(self, ax: Axes, panel: Callable[["_Rows", Axes], Coordinates]) -> list[Any]:
        """Draw one panel, and return the entries of its legend."""
        x, y = panel(self, ax)
        many = len(x) > canvas.MANY
        handles = []
        for label, rows, style in self._groups():
            if rows.any():
                style = {"markersize": 4.5, "markeredgewidth": 0.7, "alpha": 0.85} | style
                if many:  # Drawn last, a rare kind would hide the regular rows, and seem common.
                    style["markersize"] *= 0.4
                    style["zorder"] = 2.1 if label == "Regular" else 2
                handles += ax.plot(x[rows], y[rows], ls="", rasterized=many, label=label, **style)
        ax.margins(0.07)
        points = np.column_stack([x, y])
        named = self._named(panel)
        named = named[np.isfinite(points[named]).all(axis=1)][: self.max_labels]
        radius = 2.5 if self.design.classes is None else 5  # Outliers among classes have a ring.
        PointNames(ax, list(self.design.index[named]), points[named], points, radius)
        return handles

    def _named(self, panel: Any) -> Indices:
        """The flagged rows; then any others that this panel sets apart."""
        if panel is _Rows.map:
            size = self.outliers["distance"].to_numpy() - self.outliers.attrs["distance_cutoff"]
        elif panel is _Rows.weights:
            size = (self.result.weights.to_numpy() == 0) * 1.0
        else:
            return worst_rows(self.outliers)
        others = np.flatnonzero((size > 0) & ~self.flagged)
        others = others[largest_first(size[others])]
        return np.r_[worst_rows(self.outliers), others[: 5 if panel is _Rows.map else None]]

    def _residuals(self, ax: Axes, lines: bool = True) -> Floats:
        sresid = self.outliers["sresid"].to_numpy()
        ax.set_ylabel(f"{'Standardised' if self.design.classes is None else 'Pearson'} residual")
        values = canvas.tame(ax, "y", sresid, 2 * self.cutoff)
        if lines:
            ax.axhline(self.cutoff, linestyle="--", **canvas.GUIDE)
            if self.design.classes is None or (sresid < 0).any():
                ax.axhline(-self.cutoff, linestyle="--", **canvas.GUIDE)
        return values

    def _positions(self, ax: Axes) -> Floats:
        ax.set_xlabel("Row position")
        ax.xaxis.set_major_locator(MaxNLocator(5, integer=True, steps=[1, 2, 5, 10]))
        return self.design.kept.astype(float)

    def _fitted(self, ax: Axes) -> Floats:
        if self.scores.ndim == 2:
            ax.set_xlabel("Fitted probability of the observed class")
            codes = self.design.y.astype(np.intp)
            return softmax(self.scores, axis=1)[np.arange(len(codes)), codes]
        ax.set_xlabel("Fitted value" if self.design.classes is None else "Fitted log odds")
        return canvas.tame(ax, "x", self.scores)

    def weights(self, ax: Axes) -> Coordinates:
        weights = self.result.weights.to_numpy()
        ax.set_ylabel("Weight given by the estimator")
        top = max(weights.max(), 1.0)
        ax.set_ylim(-0.15 * top, 1.05 * top)
        if top == 1:
            ax.set_yticks(np.linspace(0, 1, 5))
        return self._positions(ax), weights

    def qq(self, ax: Axes) -> Coordinates:
        y = self._residuals(ax, lines=False)
        offset = 0.375 if len(y) <= 10 else 0.5
        x = ndtri((y.argsort().argsort() + 1 - offset) / (len(y) + 1 - 2 * offset))
        low, high = np.nanquantile(y, [0.25, 0.75])
        grid = np.linspace(x.min(), x.max(), 50)
        ax.plot(grid, (low + high + (high - low) * grid / ndtri(0.75)) / 2, **canvas.GUIDE)
        ax.set_xlabel("Normal quantile")
        return x, y

    def index(self, ax: Axes) -> Coordinates:
        return self._positions(ax), self._residuals(ax)

    def fitted(self, ax: Axes) -> Coordinates:
        return self._fitted(ax), self._residuals(ax)

    def map(self, ax: Axes) -> Coordinates:
        y, cutoff = self._residuals(ax), self.outliers.attrs["distance_cutoff"]
        distances = self.outliers["distance"].to_numpy()
        if not len(self.result.selected):
            ax.set(xlabel="Robust distance (no predictor is selected)", xlim=(-1, 1), xticks=[0])
            return np.zeros(len(y)), y
        ax.set_xlabel("Robust distance of the selected predictors")
        canvas.upright(ax, cutoff)
        return canvas.tame(ax, "x", distances, 2 * cutoff), y

    def response(self, ax: Axes) -> Coordinates:
        if self.scores.ndim == 2:
            centered = self.scores - np.median(self.scores, axis=0)
            directions = np.linalg.svd(centered, full_matrices=False)[2]
            ax.set(xlabel="First component of the scores", ylabel="Second component")
            x, y = directions[:2] @ centered.T
            return canvas.tame(ax, "x", x), canvas.tame(ax, "y", y)
        x, y, classes = self._fitted(ax), self.design.y, self.design.classes
        grid = np.unique(np.r_[np.linspace(x.min(), x.max(), 200), x[:: len(x) // 200 + 1]])
        ax.plot(grid, grid if classes is None else expit(grid), **canvas.GUIDE)
        if classes is None:
            ax.set_ylabel(name(self.design.response, 40), **canvas.AS_TEXT)
            return x, canvas.tame(ax, "y", y)
        ax.set_ylabel(f"Probability of {name(classes[1], 28)}", **canvas.AS_TEXT)
        ax.set(ylim=(-0.12, 1.12), yticks=np.linspace(0, 1, 5))
        return x, y


_PANELS = ("qq", "index", "fitted", "map", "response")


def _which(result: "Results", which: str | Sequence[str] | None, ax: Any) -> list[str]:
    if which is None:
        which = "map" if isinstance(ax, Axes) else "all"
    chosen: list[str] = []
    for each in np.ravel(np.asarray(which, dtype=object)):
        each = _R_NAMES.get(str(each), each)
        each = _validate.choice(each, "which", (*_PANELS, "all"))
        usual = _PANELS[:4] if result.model.design.classes is None else _PANELS[1:]
        chosen += usual if each == "all" else [each]
    if not chosen:
        raise ValueError(f"which is empty; give one or more of {', '.join(map(repr, _PANELS))}.")
    return chosen


def plot_diagnostics(
    result: "Results",
    which: str | Sequence[str] | None = None,
    *,
    max_labels: int | None = None,
    ax: Any = None,
) -> Figure:
    """See `Results.plot_diagnostics`."""
    chosen, rows = _which(result, which, ax), _Rows(result, max_labels)
    axes = canvas.panels(ax, len(chosen))
    for panel, each in zip(axes, chosen, strict=True):
        handles = rows.draw(panel, getattr(_Rows, each))
    figure = canvas.figure_of(axes[0])
    if ax is None and len(axes) > 1:
        canvas.legend(figure, handles, min(len(handles), 5), loc="outside upper center")
    else:
        canvas.key(axes[-1], handles)
    return figure


def plot_weights(result: "Results", *, max_labels: int | None = None, ax: Any = None) -> Figure:
    """See `Results.plot_weights`."""
    rows = _Rows(result, max_labels)
    (ax,) = canvas.panels(ax, 1)
    canvas.key(ax, rows.draw(ax, _Rows.weights))
    return canvas.figure_of(ax)
