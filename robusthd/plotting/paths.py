"""Coefficients along the path."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from robusthd import _validate
from robusthd._path import Fit, Path
from robusthd._typing import Floats, Indices
from robusthd.plotting import canvas
from robusthd.plotting.bars import plot_coef
from robusthd.plotting.labels import LineNames
from robusthd.results.importance import largest_first, spreads
from robusthd.results.wording import name, number

if TYPE_CHECKING:
    from robusthd.results.base import Results

AXIS_LABELS = {
    "step": "Step",
    "lambda": r"Penalty $\lambda$",
    "df": "Non-zero slopes",
    "norm": "$L_1$ norm of the coefficients",
    "length": "Path length",
}
_DASHES = ("-", "--", "-.", ":")
_MAX_LINES = 1000


def scale_axis(ax: Axes, x: str, values: Floats) -> None:
    """Label and scale the horizontal axis so that fits grow more complex to the right."""
    ax.set_xlabel(AXIS_LABELS[x])
    if x in ("step", "df"):
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
        )
    if x == "lambda":
        positive = values[values > 0]
        if len(positive) and positive.max() > 8 * positive.min():
            if len(positive) == len(values):
                canvas.log_scale(ax, "x", values)
            else:
                linear = 10 ** np.ceil(np.log10(positive.min()))
                ax.set_xscale("symlog", linthresh=linear, linscale=0.5)
        ax.xaxis.set_inverted(True)


def chosen_label(fit: Fit) -> str:
    """Such as "Selected: step 5"."""
    points = fit.path.points
    if "step" in points:
        return f"Selected: step {points['step'][fit.index]}"
    symbols = {"alpha": "α", "lambda": "λ"}
    place = [f"{symbols[k]} = {number(points[k][fit.index])}" for k in symbols if k in points]
    return f"Selected: {', '.join(place)}"


def _curve(fit: Fit, alpha: float | None) -> Indices:
    """The points that share one alpha: that asked for, the selected one, or the largest."""
    alphas, index = fit.path.points.get("alpha"), fit.selection.index
    if alphas is None:
        if alpha is not None:
            raise ValueError("alpha= does not apply here: this path has no grid of alphas.")
        return np.arange(len(fit.path))
    if alpha is None:
        alpha = alphas.max() if index is None else alphas[index]
    curve = np.flatnonzero(np.isclose(alphas, _validate.number(alpha, "alpha")))
    if not len(curve):
        offered = ", ".join(f"{each:g}" for each in np.unique(alphas))
        raise ValueError(f"alpha={alpha!r} was not fitted; the path has {offered}.")
    return curve


def _abscissa(path: Path, x: str | None, curve: Indices, slopes: Floats) -> tuple[str, Floats]:
    offered: dict[str, Floats]
    offered = {key: path.points[key][curve] for key in ("step", "lambda") if key in path.points}
    offered["df"] = path.df(False)[curve]
    offered["norm"] = np.abs(slopes).sum(axis=(1, 2))
    if "step_length" in path.extras:
        offered["length"] = np.cumsum(path.extras["step_length"])[curve]
    x = next(iter(offered)) if x is None else _validate.choice(x, "x, for this fit,", offered)
    return x, offered[x].astype(float)


def plot_path(
    result: "Results",
    x: str | None = None,
    *,
    alpha: float | None = None,
    standardize: bool = False,
    max_labels: int = 25,
    ax: Any = None,
) -> Figure:
    """See `Results.plot_path`."""
    fit, design = result._fit, result.model.design
    path, scores = fit.path, fit.path.n_scores
    max_labels = _validate.integer(max_labels, "max_labels", 0)
    curve = _curve(fit, alpha)
    if not path.points:  # Nothing is tuned, so the coefficients are all that there is to show.
        return plot_coef(result, standardize=standardize, max_labels=max(max_labels, 1), ax=ax)
    block = path.slopes[(curve[:, None] * scores + np.arange(scores)).ravel()]
    active = np.unique(block.indices)
    slopes = block[:, active].toarray().reshape(len(curve), scores, len(active))
    effects = slopes * spreads(design.X, active)
    if _validate.flag(standardize, "standardize"):
        slopes = effects
    x, positions = _abscissa(path, x, curve, slopes)
    (chosen,) = np.nonzero(curve == fit.selection.index)

    # Each class has a panel, unless the caller gave one Axes for them all.
    together = scores == 1 or isinstance(ax, Axes)
    axes = canvas.panels(ax, 1 if together else scores)
    classes = [] if scores == 1 or design.classes is None else list(design.classes)
    for k, panel in enumerate(axes):
        part = slice(None) if together else slice(k, k + 1)
        lines = slopes[:, part].reshape(len(curve), -1).T
        sizes = np.abs(effects[chosen if len(chosen) else slice(None), part]).max(axis=0).ravel()
        named = largest_first(sizes)[: min(max_labels, np.count_nonzero(sizes))]
        labels = list(design.columns[active[named % max(len(active), 1)]])
        if classes and together:
            labels = [(a, classes[i]) for a, i in zip(labels, named // len(active), strict=True)]
        elif classes:
            panel.set_title(name(classes[k], 40), fontsize="medium", **canvas.AS_TEXT)

        scale_axis(panel, x, positions)
        panel.set_ylabel("Standardised coefficient" if standardize else "Coefficient")
        panel.axhline(0, **canvas.GUIDE, gid="zero")
        handles = _others(panel, positions, np.delete(lines, named, axis=0))
        if len(chosen) and (unnamed := np.count_nonzero(sizes) - len(named)):
            handles[0].set_label(f"{handles[0].get_label()}, {unnamed:,} of them selected")
        if len(chosen):
            marker = canvas.upright(panel, positions[chosen[0]], label=chosen_label(fit))
            handles.insert(0, marker)
        elif "alpha" in path.points:
            label = f"α = {number(path.points['alpha'][curve[0]])}"
            handles[:0] = panel.plot([], [], " ", label=label)
        _named(panel, positions, lines[named], labels)
        if not lines.any():
            panel.text(0.02, 0.55, "All slopes are zero", transform=panel.transAxes)
        canvas.key(panel, handles)
    return canvas.figure_of(axes[0])


def _others(ax: Axes, positions: Floats, lines: Floats) -> list[Any]:
    """The lines without a name, in grey. Returns what the legend has to say of them."""
    lines = lines[lines.any(axis=1)]
    total = len(lines)
    label = f"{total:,} more"
    if total > _MAX_LINES:  # The outermost, and an even sample of the band that the rest fill.
        order, half = largest_first(np.abs(lines).max(axis=1)), _MAX_LINES // 2
        lines = lines[order[np.r_[:half, np.linspace(half, total - 1, half).astype(int)]]]
        label += f" ({_MAX_LINES:,} drawn)"
    ax.update_datalim(np.column_stack([positions, np.zeros_like(positions)]))
    style: dict[str, Any] = {"color": "#BBBBBB", "linewidth": 0.6, "zorder": 1, "label": label}
    if not total:
        return []
    if len(positions) == 1:
        return ax.plot(np.repeat(positions, len(lines)), lines[:, 0], ".", **style)
    segments = np.stack(np.broadcast_arrays(positions, lines), axis=-1)
    return [ax.add_collection(LineCollection(list(segments), **style))]


def _named(ax: Axes, positions: Floats, lines: Floats, labels: list[Any]) -> None:
    for i, (line, label) in enumerate(zip(lines, labels, strict=True)):
        ax.plot(
            positions,
            line,
            color=canvas.COLORS[i % len(canvas.COLORS)],
            linestyle=_DASHES[i // len(canvas.COLORS) % len(_DASHES)],
            linewidth=1.3,
            marker="o" if len(positions) == 1 else "",
            label=name(label),
        )
    ax.autoscale_view()
    if not np.ptp(positions):
        ax.set_xticks(positions[:1], [number(positions[0])])
        ax.set_xlim(positions[0] + np.array([-1, 1]) * (abs(positions[0]) or 1))
    last = np.argmin(positions) if ax.xaxis_inverted() else np.argmax(positions)
    if not labels:
        return
    # The axis ends with the lines, and the names stand clear of it.
    left = ax.get_xlim()[0]
    right = positions[last] if np.ptp(positions) else ax.get_xlim()[1]
    low, high = sorted((left, right))
    ax.set_xlim(left, right)
    ticks = {minor: ax.get_xticks(minor=minor) for minor in (False, True)}
    for minor, values in ticks.items():
        slack = 1e-9 * abs(right)
        ax.set_xticks(values[(values >= low - slack) & (values <= high + slack)], minor=minor)
    ax.spines["bottom"].set_bounds(low, high)
    for line2d in ax.lines:
        if line2d.get_gid() == "zero":
            line2d.set(xdata=[left, right], transform=ax.transData)
    ends = np.column_stack([np.full(len(lines), positions[last]), lines[:, last]])
    LineNames(ax, labels, ends, [canvas.series_style(i)["color"] for i in range(len(labels))])
