"""Figures, colours, legends and scales that all plots share."""

import math
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FixedLocator, LogLocator, NullFormatter

from robusthd._typing import Floats

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness. Their
# yellow is too faint on white, and gives way to a wine red of Paul Tol's.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#882255")
BLUE, RED, GREEN, PINK, ORANGE = COLORS[:5]
GREY = "#8C8C8C"
MARKERS = "o^sDvPX<>*"
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.8, "zorder": 1}
AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}  # For all the user's words.
MANY = 2000  # More marks than this are drawn small, and as an image within a PDF or SVG.


class OnceFigure(Figure):
    """A figure that a notebook shows once.

    A notebook shows the value of a cell, and then every figure that pyplot still holds.
    """

    def _repr_mimebundle_(self, **_: Any) -> None:
        if "inline" in plt.get_backend():
            plt.close(self)


def panels(ax: Any, count: int, height: float | None = None) -> list[Axes]:
    """The caller's axes, or ``count`` new ones on a figure of their own."""
    if ax is None:
        columns = count if count <= 3 else math.ceil(math.sqrt(count))
        rows = math.ceil(count / columns)
        width, usual = plt.rcParams["figure.figsize"]
        size = (width, height or usual) if count == 1 else (4.6 * columns, 3.7 * rows + 0.3)
        figure = plt.figure(figsize=size, layout="constrained", FigureClass=OnceFigure)
        axes = [figure.add_subplot(rows, columns, i + 1) for i in range(count)]
    else:
        axes = list(np.ravel(np.asarray(ax, dtype=object)))
        if not all(isinstance(each, Axes) for each in axes):
            raise TypeError(f"ax must be matplotlib Axes, as from plt.subplots(); got {ax!r}.")
        if len(axes) != count:
            raise ValueError(f"ax must hold {count} Axes, one for each panel; got {len(axes)}.")
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return axes


def figure_of(ax: Axes) -> Figure:
    """The whole figure, also for axes within a subfigure."""
    figure: Any = ax.figure
    return figure.figure


def series_style(i: int) -> dict[str, Any]:
    """Colour and shape both change, so that neither alone has to tell series apart."""
    return {"color": COLORS[i % len(COLORS)], "marker": MARKERS[i % len(MARKERS)]}


def stretch(ax: Axes, axis: str, share: float) -> None:
    """Free this share of the axes, at the top (``axis="y"``) or on the right."""
    transform = getattr(ax, f"{axis}axis").get_transform()
    low, high = transform.transform(np.array(getattr(ax, f"get_{axis}lim")()))
    limits = np.array([low, low + (high - low) / (1 - min(share, 0.5))])
    getattr(ax, f"set_{axis}lim")(*transform.inverted().transform(limits))


def legend(owner: Any, handles: Sequence[Artist], columns: int, **place: Any) -> Any:
    box = owner.legend(
        handles,
        ["-"] * len(handles),  # Matplotlib would drop a label that starts with an underscore.
        ncols=columns,
        frameon=False,
        fontsize="small",
        handletextpad=0.4,
        columnspacing=1.2,
        borderaxespad=0.1,
        **place,
    )
    for text, handle in zip(box.get_texts(), handles, strict=True):
        text.set(text=handle.get_label(), **AS_TEXT)
    for mark in box.get_lines():
        mark.set_markersize(max(mark.get_markersize(), 4))
    return box


def key(ax: Axes, handles: Sequence[Artist]) -> None:
    """A legend along the top of the axes, in room made for it. Call it once the limits are set."""
    if not handles:
        return
    for columns in range(min(len(handles), 6), 0, -1):
        size = legend(ax, handles, columns, loc="upper left").get_window_extent()
        if size.width <= ax.bbox.width:
            break
    share = min(1.1 * size.height / ax.bbox.height, 0.5)
    stretch(ax, "y", share)
    for line in ax.lines:
        if line.get_gid() == "upright":  # These would run through the legend.
            line.set_ydata([0, 1 - share])


def upright(ax: Axes, x: float, **style: Any) -> Artist:
    """A dashed vertical line that stops short of the legend."""
    style = GUIDE | {"linestyle": "--"} | style
    return ax.axvline(x, gid="upright", **style)


def spans_decades(values: Floats) -> bool:
    return bool(0 < 30 * np.fmin.reduce(values) < np.fmax.reduce(values))


def log_scale(ax: Axes, axis: str, values: Floats) -> None:
    """A logarithmic axis with plain numbers, enough to read it by and too few to collide."""
    getattr(ax, f"set_{axis}scale")("log")
    decades = np.log10(np.nanmax(values)) - np.log10(np.nanmin(values))
    subs = (1, 2, 5) if decades < 2 else (1, 3) if decades < 2.7 else (1,)
    ticks = getattr(ax, f"{axis}axis")
    ticks.set_major_locator(LogLocator(subs=subs, numticks=7))
    ticks.set(major_formatter="{x:g}", minor_formatter=NullFormatter())


def tame(ax: Axes, axis: str, values: Floats, usual: float | None = None) -> Floats:
    """Make an axis logarithmic beyond ``usual`` if a few values would squash all others.

    The axis must have its label. Returns the values to draw, with infinite ones at the edge.
    """
    finite, ticks = values[np.isfinite(values)], getattr(ax, f"{axis}axis")
    if usual is None:
        low, high = np.quantile(finite, [0.25, 0.75]) if len(finite) else (0, 0)
        usual = max(abs(low), abs(high)) + 2 * (high - low)
    largest = min(np.abs(finite).max(initial=usual), 1e150)
    if usual > 0 and largest > 12 * usual:
        decade = 10.0 ** math.floor(math.log10(usual))
        linear = next(k * decade for k in (1, 2, 5, 10) if k * decade >= usual)
        first, last = math.ceil(math.log10(1.5 * linear)), math.floor(math.log10(largest))
        stride, width = (last - first) // 3 + 1, max(0.7, (last - first) / 2.5)
        getattr(ax, f"set_{axis}scale")("symlog", linthresh=linear, linscale=width)
        steps = np.r_[linear, 10.0 ** np.arange(last, first + stride // 2 - 1, -stride)]
        ticks.set(major_locator=FixedLocator([*-steps, 0, *steps]), major_formatter="{x:.4g}")
        ticks.set_minor_locator(FixedLocator([]))
        ticks.label.set_text(f"{ticks.label.get_text()}\n(log scale beyond {linear:g})")
    edge = 1.5 * largest or 1.0
    if (np.abs(values) > edge).any():
        ticks.label.set_text(f"{ticks.label.get_text()}\n(infinity drawn at {edge:.2g})")
    return np.clip(values, -edge, edge)
