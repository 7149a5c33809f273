"""Names beside points and lines, kept from overlapping.

Sizes on the page are not known until a figure is drawn, and change when it is resized. So an
artist that is drawn before the names moves them each time, and hides those that find no room.
"""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba_array
from matplotlib.transforms import IdentityTransform

from robusthd._typing import Floats
from robusthd.plotting.canvas import AS_TEXT, GREY, MANY, stretch
from robusthd.results.wording import name

NAME_WIDTH = 28
_LEADER = 14  # Points between the end of a line and its name.


class _Names(Artist, ABC):
    """``labels`` come in order of importance; ``anchors`` (k, 2) are in data coordinates."""

    zorder = 1.5

    def __init__(self, ax: Axes, labels: Sequence[Hashable], anchors: Floats) -> None:
        super().__init__()
        self.ax, self.anchors = ax, anchors
        self.colors = to_rgba_array([GREY] * len(labels))
        self.texts = [
            ax.annotate(
                name(label, NAME_WIDTH),
                tuple(anchor),
                (0, 0),
                textcoords="offset points",
                fontsize="x-small" if ax.bbox.height < 2.5 * ax.figure.dpi else "small",
                ha="center",
                va="center",
                in_layout=False,
                annotation_clip=False,
                **AS_TEXT,
            )
            for label, anchor in zip(labels, anchors, strict=True)
        ]
        self.set_in_layout(False)
        ax.add_artist(self)

    def sizes(self, renderer: Any = None) -> Floats:
        for text in self.texts:
            text.set_visible(True)
        return np.array([text.get_window_extent(renderer).size for text in self.texts])

    @abstractmethod
    def centers(self, anchors: Floats, halves: Floats, point: float, renderer: Any) -> Floats:
        """Where each name goes, NaN for nowhere. All is in pixels, ``point`` to a point."""

    def leader_ends(self, anchors: Floats, centers: Floats, halves: Floats) -> Floats:
        return np.clip(anchors, centers - halves, centers + halves)

    def draw(self, renderer: Any) -> None:
        if not self.texts:
            return
        point = renderer.points_to_pixels(1.0)
        anchors = self.ax.transData.transform(self.anchors)
        halves = self.sizes(renderer) / 2 + 0.6 * point
        box = self.ax.bbox.padded(1)
        in_view = ((anchors >= box.min) & (anchors <= box.max)).all(axis=1)
        centers = np.full_like(anchors, np.nan)
        if in_view.any():
            centers[in_view] = self.centers(anchors[in_view], halves[in_view], point, renderer)
        for text, offset in zip(self.texts, (centers - anchors) / point, strict=True):
            text.set(visible=not np.isnan(offset[0]), position=np.nan_to_num(offset))
        ends = self.leader_ends(anchors, centers, halves)
        far = np.hypot(*(ends - anchors).T) > 8 * point
        LineCollection(
            list(np.stack([anchors, ends], axis=1)[far]),
            colors=self.colors[far],
            linewidths=0.5,
            transform=IdentityTransform(),
        ).draw(renderer)


class PointNames(_Names):
    """Each name takes the nearest free place that covers the fewest of ``points``.

    ``radius`` is that of their marks, in points.
    """

    def __init__(
        self, ax: Axes, labels: Sequence[Hashable], anchors: Floats, points: Floats, radius: float
    ) -> None:
        super().__init__(ax, labels, anchors)
        self.radius = radius
        # Of many points, one for each cell of a fine grid shows as well where the room is.
        self.points = points[np.isfinite(points).all(axis=1)]
        if len(self.points) > MANY:
            scaled = ax.transScale.transform(self.points)
            spans = np.ptp(scaled, axis=0)
            cells = np.round(60 * (scaled - scaled.min(axis=0)) / np.where(spans, spans, 1))
            self.points = self.points[np.unique(cells @ [61, 1], return_index=True)[1]]

    def _guides(self) -> Floats:
        """Points along the dashed lines."""
        along = np.linspace(0, 1, 80)[:, None]
        dashed = (line for line in self.ax.lines if line.get_linestyle() == "--")
        ends = (line.get_transform().transform(line.get_xydata()) for line in dashed)
        return np.vstack([np.empty((0, 2)), *(a + along * (b - a) for a, *_, b in ends)])

    def centers(self, anchors: Floats, halves: Floats, point: float, renderer: Any) -> Floats:
        turns = np.array([0, 8, 4, 12, 2, 6, 10, 14, 1, 3, 5, 7, 9, 11, 13, 15]) * np.pi / 8
        gaps = np.repeat([self.radius + 1.5, 10, 18, 28, 40, 55, 72], len(turns))
        rays = np.resize(np.column_stack([np.cos(turns), np.sin(turns)]), (len(gaps), 2))
        sides = rays / np.abs(rays).max(axis=1, keepdims=True)
        points, box = self.ax.transData.transform(self.points), self.ax.bbox
        taken = np.empty((0, 4))  # Centres and half sizes.
        if legend := self.ax.get_legend():
            extent = legend.get_window_extent(renderer)
            taken = np.r_[extent.get_points().mean(axis=0), np.divide(extent.size, 2)][None]
        leaders = self._guides()  # Points along them, and along the leaders placed so far.
        along = np.linspace(0.15, 1, 8)[:, None]
        centers = np.full_like(anchors, np.nan)
        for i, (anchor, half) in enumerate(zip(anchors, halves, strict=True)):
            rivals = points[np.abs(points - anchor).max(axis=1) > point]
            places = anchor + rays * gaps[:, None] * point + sides * half
            free = ((places - half >= box.min) & (places + half <= box.max)).all(axis=1)
            free &= _hits(places, taken[:, :2], half + taken[:, 2:]) == 0
            if not free.any():
                continue
            lines = anchor + along * (self.leader_ends(anchor, places, half) - anchor)[:, None]
            crossed = _hits(lines.reshape(-1, 2), taken[:, :2], taken[:, 2:]).reshape(len(gaps), -1)
            covered = _hits(places, points, half + self.radius * point)
            struck = _hits(places, leaders, half) > 0
            # A name without a leader must be near no point but its own.
            unclear = (gaps == gaps[0]) & (
                _hits(places, rivals, half + (self.radius + 3.5) * point) > 0
            )
            cost = gaps + 50 * np.sqrt(covered) + 40 * crossed.any(axis=1) + 25 * (struck | unclear)
            best = np.argmin(np.where(free, cost, np.inf))
            centers[i] = places[best]
            taken = np.vstack([taken, np.r_[places[best], half]])
            leaders = np.vstack([leaders, lines[best]])
        return centers


def _hits(places: Floats, others: Floats, reach: Floats) -> Any:
    """How many of ``others`` are within reach of each place, in both directions."""
    across = np.abs(places[:, :1] - others[:, 0]) < reach[..., 0]
    return np.sum(across & (np.abs(places[:, 1:] - others[:, 1]) < reach[..., 1]), axis=1)


class LineNames(_Names):
    """A column of names to the right of the lines' ends, in room made for it."""

    def __init__(
        self, ax: Axes, labels: Sequence[Hashable], anchors: Floats, colors: Sequence[str]
    ) -> None:
        super().__init__(ax, labels, anchors)
        self.colors = to_rgba_array(list(colors))
        for text, color in zip(self.texts, self.colors, strict=True):
            text.set_color(tuple(0.72 * color[:3]))  # Letters need more contrast than lines.
        width = self.sizes()[:, 0].max() + (_LEADER + 2) * ax.figure.dpi / 72
        stretch(ax, "x", width / ax.bbox.width)

    def leader_ends(self, anchors: Floats, centers: Floats, halves: Floats) -> Floats:
        return centers - halves * [1, 0]

    def centers(self, anchors: Floats, halves: Floats, point: float, renderer: Any) -> Floats:
        from scipy.optimize import isotonic_regression

        pitch, bottom, top = 2 * halves[:, 1].max(), self.ax.bbox.y0, self.ax.bbox.y1
        if legend := self.ax.get_legend():
            top = max(legend.get_window_extent(renderer).y0, (bottom + top) / 2)
        order = np.argsort(anchors[: max(int((top - bottom) / pitch), 1), 1], kind="stable")
        # Less their offsets in a tight stack, heights a pitch apart are an increasing sequence;
        # the nearest such is an isotonic regression.
        stack = pitch * (np.arange(len(order)) + 0.5)
        base = isotonic_regression(anchors[order, 1] - stack).x
        centers = np.full_like(anchors, np.nan)
        centers[order, 1] = np.clip(base, bottom, top - pitch * len(order)) + stack
        centers[order, 0] = anchors[:, 0].max() + _LEADER * point + halves[order, 0]
        return centers
