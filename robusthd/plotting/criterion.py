"""The criterion along the path, or over the grid of alpha and lambda."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from robusthd import _validate
from robusthd._path import Fit
from robusthd._typing import Flags, Floats
from robusthd.plotting import canvas
from robusthd.plotting.paths import chosen_label, scale_axis
from robusthd.results.wording import name

if TYPE_CHECKING:
    from robusthd.results.base import Results

_ALPHA = r"$L_1$ share $\alpha$"
_RULED_OUT: dict[str, Any] = {
    "linestyle": "",
    "marker": "x",
    "markersize": 5,
    "color": canvas.GREY,
    "label": "Ruled out",
}


def _alphas(fit: Fit) -> Floats:
    return fit.path.points.get("alpha", np.zeros(len(fit.path)))


def _is_grid(fit: Fit) -> bool:
    return fit.selection.values is not None and bool(np.ptp(_alphas(fit)))


def plot_crit(result: "Results", kind: str | None = None, *, ax: Any = None) -> Figure:
    """See `Results.plot_crit`."""
    fit = result._fit
    kind = kind if kind is None else _validate.choice(kind, "kind", ("curve", "heatmap"))
    selection = fit.selection
    if selection.values is None:
        why = "it has a single point" if len(fit.path) == 1 else "crit=None"
        raise ValueError(
            f"This fit has no criterion to plot, because {why}. Fit a path of several points with "
            "crit='CV' or 'BIC', or use plot_coef()."
        )
    if kind == "heatmap" and not _is_grid(fit):
        raise ValueError("kind='heatmap' needs a fit with several alphas; use kind='curve'.")
    values = np.where(np.isfinite(selection.values), selection.values, np.nan)
    excluded = np.zeros(len(values), bool) if selection.excluded is None else selection.excluded
    label = (
        "BIC" if selection.name == "BIC" else f"Cross-validated {name(selection.loss or 'loss')}"
    )
    (ax,) = canvas.panels(ax, 1)
    draw = _heat_map if _is_grid(fit) and kind != "curve" else _curves
    handles = draw(ax, fit, values, excluded, label)
    canvas.key(ax, handles)
    return canvas.figure_of(ax)


def _spans_decades(values: Floats, fit: Fit) -> bool:
    return fit.selection.name != "BIC" and canvas.spans_decades(values)


def _ring(ax: Axes, fit: Fit, x: Floats, y: Floats) -> list[Any]:
    if fit.selection.index is None:
        return []
    style: dict[str, Any] = {"markersize": 11, "fillstyle": "none", "markeredgewidth": 1.8}
    x, y = x[fit.index], y[fit.index]
    return ax.plot(
        x, y, "o", color=canvas.RED, zorder=4, clip_on=False, label=chosen_label(fit), **style
    )


def _curves(ax: Axes, fit: Fit, values: Floats, excluded: Flags, label: str) -> list[Any]:
    key = "step" if "step" in fit.path.points else "lambda"
    x, alphas, se = fit.path.points[key], _alphas(fit), fit.selection.se
    se = np.full(len(x), np.nan) if se is None else np.where(np.isfinite(se), se, np.nan)
    scale_axis(ax, key, x)
    ax.set_ylabel(label + (" ± SE" if np.isfinite(se).any() else ""), **canvas.AS_TEXT)
    eligible = np.where(excluded, np.nan, values)
    if _spans_decades(eligible, fit):
        canvas.log_scale(ax, "y", eligible)
    handles: list[Any] = []
    levels = np.unique(alphas)
    shades = ScalarMappable(Normalize(levels[0], levels[-1]), "viridis")
    if many := len(levels) > len(canvas.COLORS):
        ax.figure.colorbar(shades, ax=ax, label=_ALPHA)
    for i, alpha in enumerate(levels):
        on, style = alphas == alpha, canvas.series_style(i)
        if many and not on[fit.index]:
            ax.plot(x[on], eligible[on], color=shades.to_rgba(alpha), linewidth=0.7, zorder=1)
            continue
        style |= {"color": "black"} if many else {}
        spread = x[on], eligible[on] - se[on], eligible[on] + se[on]
        if on.sum() > 30:
            ax.fill_between(*spread, color=style["color"], alpha=0.15, linewidth=0)
        else:
            ax.vlines(*spread, color=style["color"], alpha=0.4)
        line = ax.plot(
            x[on], eligible[on], markersize=2 if on.sum() > 30 else 4, linewidth=1.2, **style
        )
        line[0].set_label(f"α = {alpha:.3g}")
        handles += line * _is_grid(fit)
    if excluded.any():
        # The BIC of an exact fit is so low that it would flatten the curve; it stands at the edge.
        low, high = np.nanmin(eligible), np.nanmax(eligible)
        margin = (high - low) / 2 or np.inf
        shown = np.clip(values, low - margin, high + margin)
        for part, marker, words in (
            (excluded & (shown == values), "x", "Ruled out"),
            (excluded & (shown > values), "v", "Ruled out, below the axis"),
            (excluded & (shown < values), "^", "Ruled out, above the axis"),
        ):
            if part.any():
                style = _RULED_OUT | {"marker": marker, "label": words}
                handles += ax.plot(x[part], shown[part], **style)
        values = shown
    if fit.selection.index is not None:
        canvas.upright(ax, x[fit.index])
    return _ring(ax, fit, x, values) + handles


def _heat_map(ax: Axes, fit: Fit, values: Floats, excluded: Flags, label: str) -> list[Any]:
    lambdas = fit.path.points["lambda"]
    alphas, rows = np.unique(_alphas(fit), return_inverse=True)
    scale_axis(ax, "lambda", lambdas)
    eligible = np.where(excluded, np.nan, values)
    scaling = LogNorm if _spans_decades(eligible, fit) else Normalize
    norm = scaling(np.nanmin(eligible), np.nanmax(eligible))
    transform = ax.xaxis.get_transform()
    places = transform.transform(lambdas)
    lone = np.ptp(places) / len(alphas) / 2 or abs(places[0]) / 10 or 1.0
    for row in range(len(alphas)):  # Each alpha may have lambdas of its own.
        on = np.flatnonzero(rows == row)
        on = on[np.argsort(places[on])]
        gaps = np.diff(places[on]) / 2 if len(on) > 1 else np.array([lone])
        edges = np.r_[places[on[0]] - gaps[0], places[on] + np.r_[gaps, gaps[-1]][: len(on)]]
        edges = transform.inverted().transform(edges)
        mesh = ax.pcolormesh(
            edges, [row - 0.5, row + 0.5], eligible[None, on], norm=norm, cmap="viridis_r"
        )
    ticks = np.arange(0, len(alphas), len(alphas) // 13 + 1)
    ax.set_yticks(ticks, [f"{alpha:.3g}" for alpha in alphas[ticks]])
    ax.set_ylabel(_ALPHA)
    ax.spines["left"].set_bounds(-0.5, len(alphas) - 0.5)
    bar = ax.figure.colorbar(mesh, ax=ax)
    bar.set_label(label, **canvas.AS_TEXT)
    if scaling is LogNorm:
        canvas.log_scale(bar.ax, "y", eligible)
    handles = _ring(ax, fit, lambdas, rows.astype(float))
    if excluded.any():
        handles += ax.plot(lambdas[excluded], rows[excluded], **_RULED_OUT)
    return handles
