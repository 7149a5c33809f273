"""Plots with a named row per variable or fit."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties

from robusthd import _validate
from robusthd.plotting import canvas
from robusthd.results.importance import by_effect, largest_first, spreads
from robusthd.results.wording import name

if TYPE_CHECKING:
    from robusthd.results.base import Results

_SMALLEST_FONT = 6.5


def _named_rows(
    ax: Any, labels: Sequence[Any] | pd.Index, total: int, what: str, pitch: float = 0.22
) -> tuple[Axes, int]:
    """Axes with a row per label from the top down, and the number of rows.

    If the labels are the first of a ``total`` (else 0), small axes may show fewer of them.
    """
    (ax,) = canvas.panels(ax, 1, height=max(2.2, 1 + pitch * len(labels)))
    room = 72 * ax.bbox.height / ax.figure.dpi / 1.2  # For the letters, in points.
    count = min(len(labels), max(int(room / _SMALLEST_FONT) - 2, 1)) if total else len(labels)
    size = min(FontProperties(size="small").get_size_in_points(), room / (count + 2))
    names = [name(label, 36) for label in labels[:count]]
    ax.set_yticks(range(count), names, fontsize=size, **canvas.AS_TEXT)
    ax.set_ylim(max(count, 1) - 0.4, -0.6)
    ax.set_ylabel(what if count >= total else f"{what} (top {count} of {total:,})")
    if not count:
        ax.text(0.02, 0.5, "No variable is selected", transform=ax.transAxes)
    return ax, count


def plot_coef(
    result: "Results", *, standardize: bool = False, max_labels: int = 30, ax: Any = None
) -> Figure:
    """See `Results.plot_coef`."""
    design, fit = result.model.design, result._fit
    slopes = fit.path.slopes_at(fit.index).toarray()
    active = by_effect(design.X, slopes)
    shown = active[: _validate.integer(max_labels, "max_labels", 1)]
    if _validate.flag(standardize, "standardize"):
        units = spreads(design.X, shown)
    else:
        shown = shown[largest_first(np.abs(slopes[:, shown]).max(axis=0))]
        units = np.ones(len(shown))
    pitch = 0.22 if len(slopes) == 1 else min(0.1 * len(slopes), 0.4)
    ax, count = _named_rows(ax, design.columns[shown], len(active), "Predictor", pitch)
    shown, units = shown[:count], units[:count]
    values = slopes[:, shown] * units
    ax.set_xlabel("Standardised coefficient" if standardize else "Coefficient")
    canvas.upright(ax, 0, linestyle="-")
    handles = []
    for k, row in enumerate(values):
        style = canvas.series_style(k)
        heights = np.arange(len(shown)) + 0.7 * ((k + 0.5) / len(values) - 0.5)
        ends = np.stack([np.zeros_like(row), row])
        if hasattr(result, "bse"):
            ends = np.asarray(result.conf_int())[design.intercept + shown].T * units
            ax.set_xlabel(f"{ax.get_xlabel()}, with 95% confidence interval")
        ax.hlines(heights, *ends, color=style["color"], linewidth=1.1)
        (marks,) = ax.plot(row[row != 0], heights[row != 0], linestyle="", markersize=4.5, **style)
        if len(values) > 1 and design.classes is not None:
            marks.set_label(name(design.classes[k], 28))
            handles.append(marks)
    for place in range(1, count * (len(values) > 1), 2):
        ax.axhspan(place - 0.5, place + 0.5, color=canvas.GREY, alpha=0.12, linewidth=0)
    canvas.key(ax, handles)
    return canvas.figure_of(ax)


def plot_stability(frequencies: pd.Series, ax: Any = None, *, max_labels: int = 30) -> Figure:
    """Plot how often each variable was selected, the most frequent first.

    Parameters
    ----------
    frequencies : Series
        Shares from 0 to 1, by variable. Those never selected are left out.
    ax : matplotlib Axes, optional
    max_labels : int
        The most variables to show.
    """
    values = frequencies.to_numpy(dtype=float)
    total = int(np.sum(values > 0))
    shown = largest_first(values)[: min(total, _validate.integer(max_labels, "max_labels", 1))]
    ax, count = _named_rows(ax, frequencies.index[shown], total, "Predictor")
    ax.barh(np.arange(count), values[shown[:count]], height=0.7, color=canvas.BLUE)
    ax.set(xlim=(0, 1), xlabel="Share of subsamples in which it is selected")
    return canvas.figure_of(ax)


def plot_comparison(table: pd.DataFrame, loss: str, ax: Any = None) -> Figure:
    """Plot the prediction errors of several fits, and mark the least.

    Parameters
    ----------
    table : DataFrame
        A row per fit, with the columns ``error`` and ``se``.
    loss : str
        What the errors measure.
    ax : matplotlib Axes, optional
    """
    errors, se = (table[column].to_numpy(dtype=float) for column in ("error", "se"))
    errors, se = (np.where(np.isfinite(each), each, np.nan) for each in (errors, se))
    ax, _ = _named_rows(ax, table.index, 0, "Fit", pitch=0.4)
    if canvas.spans_decades(errors):
        canvas.log_scale(ax, "x", errors)
    ax.errorbar(errors, np.arange(len(table)), xerr=se, fmt="o", color=canvas.BLUE, capsize=3)
    ax.set_xlabel(f"Prediction error ({name(loss)}) ± SE", **canvas.AS_TEXT)
    if np.isfinite(errors).any():
        canvas.key(ax, [canvas.upright(ax, np.nanmin(errors), label="Least error")])
    return canvas.figure_of(ax)
