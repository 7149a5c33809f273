"""The estimator behind rlars, grplars and rgrplars: a sequence, and a regression at each step."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np

from robusthd import _validate
from robusthd._data import Data
from robusthd._estimator import Estimator
from robusthd._memory import require_memory
from robusthd._parallel import SERIAL, Context
from robusthd._path import Fit, Path, Points, Selection
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.lars.cleaning import regression_weights, winsorizing_weights
from robusthd.estimators.lars.sequencing import Entries, group_walk, plug_in_walk
from robusthd.estimators.lars.span import Span
from robusthd.estimators.lars.submodels import RegFun, fit_submodels, title_of
from robusthd.preprocessing.huber import Winsorizer
from robusthd.preprocessing.scaling import FAR, Scaler, scaled
from robusthd.selection.rules import Tuning, gaussian_deviance


def _is_open(end: Any) -> bool:
    """None, or NaN for R's NA."""
    return end is None or (isinstance(end, float) and np.isnan(end))


@dataclass(frozen=True)
class Steps:
    """How long a sequence is, and which of its steps are fitted."""

    s_max: int | None = None
    first: int = 0
    last: int | None = None
    halved: bool = False  # Stop at models with more slopes than half of the rows.

    @classmethod
    def from_arguments(cls, s_max: Any, s: Any) -> "Steps":
        s_max = None if _is_open(s_max) else _validate.integer(s_max, "s_max", 1)
        if s is None:
            return cls(s_max)
        ends = list(s) if np.ndim(s) else [s, s]
        if isinstance(s, range) and s.step == 1 and ends:
            ends = [ends[0], ends[-1]]
        if len(ends) not in (1, 2):
            raise ValueError(f"s must be one step, or (first, last); got {s!r}.")
        first = _validate.integer(ends[0], "s", 0)
        if _is_open(ends[-1]):
            return cls(s_max, first, halved=True)
        return cls(s_max, first, _validate.integer(ends[-1], "The last step in s", first))

    def length(self, n: int, sizes: Indices) -> int:
        """For groups of these sizes."""
        if not len(sizes):
            return 0
        return min(self.s_max or max(int(n / (2 * sizes.mean())), 1), len(sizes), n - 1)


@dataclass(frozen=True, eq=False)
class GroupLars(Estimator):
    """Its paths carry the ``sequence`` of groups as an extra."""

    title: ClassVar[str] = "Groupwise LARS"
    robust: ClassVar[bool] = False

    steps: Steps
    reg_fun: RegFun = "ls"

    def groups(self, data: Data) -> Indices:
        return data.groups

    def walk(
        self, data: Data, x: Conditioned, entries: Entries, length: int, ctx: Context
    ) -> dict[str, Any]:
        """Fill ``entries``; returns further extras."""
        group_walk(data.X, data.y, entries, length, ctx)
        return {}

    def grid(self, data: Data) -> Points:
        sizes = np.unique(self.groups(data), return_counts=True)[1]
        length, first, last = self.steps.length(data.n, sizes), self.steps.first, self.steps.last
        if self.steps.halved:
            last = data.n // 2
        last = length if last is None else min(last, length)
        return {"step": np.arange(min(first, last), last + 1)}

    def fit_path(self, data: Data, grid: Points, ctx: Context) -> Path:
        """A step that these rows cannot reach repeats the last one that they can."""
        labels, group_of, sizes = np.unique(
            self.groups(data), return_inverse=True, return_counts=True
        )
        steps = grid["step"].astype(np.intp)
        length = min(max(self.steps.length(data.n, sizes), steps.max()), len(sizes), data.n)
        require_memory(4 * data.n * length, f"A sequence of {length:,} steps", "Lower s_max.")
        capacity = int(np.sort(sizes)[::-1][:length].sum())
        x = Conditioned.of(data.X, data.intercept, ctx)
        span = Span(x.Z[: data.n], data.intercept, capacity, ctx)
        entries = Entries(span, group_of)
        extras = self.walk(data, x, entries, length, ctx) if length else {}
        columns, widths = np.array(span.columns, dtype=np.intp), np.array(entries.widths)
        del span, entries.span
        reach = np.count_nonzero(widths <= (data.n // 2 if self.steps.halved else data.n)) - 1
        reached, which = np.unique(np.minimum(steps, reach), return_inverse=True)
        columns, sizes = columns[: widths[reached[-1]]], widths[reached] + data.intercept
        x, z = x.select(columns), Conditioned.response(data.y, data.intercept)
        fits = fit_submodels(self.reg_fun, x, z, sizes, ctx)
        sequence = labels[entries.groups]
        return fits.as_path(
            data, columns, {"step": reached[which]}, which, sequence=sequence, **extras
        )

    def tune(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        fit = super().tune(data, tuning, ctx)
        return _shortened(fit, len(np.unique(fit.path.points["step"])))

    def screened(self, data: Data, keep: int | None) -> Data:
        """Groups stay whole, and rank by their best column."""
        if keep is None or keep >= data.p:
            return data
        groups = self.groups(data)
        ranked = groups[np.argsort(-self.relevance(data), kind="stable")]
        firsts = np.sort(np.unique(ranked, return_index=True)[1])
        return data.select(np.flatnonzero(np.isin(groups, ranked[firsts[:keep]])))

    def select(self, data: Data, path: Path, crit: str | None) -> Selection:
        selection = super().select(data, path, crit)
        wide = 2 * (data.p + data.intercept) > data.n
        if self.reg_fun == "ls" or not wide or selection.values is None:
            return selection
        # A robust scale rests on (n + df) / 2 rows. With many predictors to choose from, a model
        # with more coefficients than half of those fits them almost exactly.
        df = path.df(data.intercept)
        excluded = df > max(data.n / 3, 2, df.min())
        if selection.excluded is not None:
            excluded |= selection.excluded
        index = int(np.argmin(np.where(excluded, np.inf, selection.values)))
        return replace(selection, index=index, excluded=excluded)

    def deviance(self, data: Data, path: Path) -> Floats:
        if self.reg_fun != "ls":
            return super().deviance(data, path)
        free = np.maximum(data.n - path.df(data.intercept), 0)
        return gaussian_deviance(path.scale * np.sqrt(free / data.n), data.y)

    def describe(self, fit: Fit) -> dict[str, object]:
        lines: dict[str, object] = {"Submodels": title_of(self.reg_fun)}
        if fit.selection.index is not None and fit.path.scale[fit.index] == 0:
            weights = fit.path.weights[fit.index]
            lines["Exact fit"] = f"{np.count_nonzero(weights):,} of {len(weights):,} rows"
        return lines


@dataclass(frozen=True, eq=False)
class RobustGroupLars(GroupLars):
    title: ClassVar[str] = "Robust groupwise LARS"
    robust: ClassVar[bool] = True

    winsorizer: Winsorizer = Winsorizer()  # noqa: RUF009
    scaler: Scaler = Scaler()  # noqa: RUF009
    winsorize: bool = False
    combine: str = "min"

    def standardized(self, data: Data, x: Conditioned, ctx: Context) -> tuple[Floats, Flags]:
        """The predictors, and which of them fell back on their mean and sd."""
        if self.scaler == Scaler() and data.intercept and not x.fell_back.any():
            return x.Z[: data.n], x.fell_back
        Z, fell_back = np.empty_like(data.X), np.empty(data.p, bool)

        def standardize(part: slice) -> None:
            center, scale, fell_back[part] = self.scaler(data.X[:, part])
            scaled(data.X[:, part], center, scale, FAR, out=Z[:, part])

        # The user's own functions need not be safe on threads.
        own = callable(self.scaler.center_fun) or callable(self.scaler.scale_fun)
        (SERIAL if own else ctx).by_columns(standardize, data.n, data.p)
        return Z, fell_back

    def walk(
        self, data: Data, x: Conditioned, entries: Entries, length: int, ctx: Context
    ) -> dict[str, Any]:
        (Z, fell_back), y = self.standardized(data, x, ctx), data.y[:, None]
        y_center, y_scale, tied = self.scaler(y)
        if tied[0]:  # The fallback is not robust, so it must not see the wildest of the others.
            middle = np.median(y)
            reach = 10 * np.median(np.abs(y - middle)[y != middle])
            y_center, y_scale, _ = self.scaler(np.clip(y, middle - reach, middle + reach))
        z = scaled(y, y_center, y_scale, FAR)[:, 0]
        extras = self.robust_walk(Z, z, entries, length, ctx)
        return extras | {"fell_back": data.columns[fell_back]}

    def robust_walk(
        self, Z: Floats, z: Floats, entries: Entries, length: int, ctx: Context
    ) -> dict[str, Any]:
        options = self.winsorizer, self.scaler
        if self.winsorize:
            weights = winsorizing_weights(Z, z, *options)
        else:
            groups = entries.group_of
            weights = regression_weights(Z, z, groups, self.combine, self.reg_fun, *options, ctx)
        group_walk(Z, z, entries, length, ctx, weights)
        return {"cleaning_weights": weights}


@dataclass(frozen=True, eq=False)
class RobustLars(RobustGroupLars):
    title: ClassVar[str] = "Robust LARS"

    def groups(self, data: Data) -> Indices:
        return data.columns

    def robust_walk(
        self, Z: Floats, z: Floats, entries: Entries, length: int, ctx: Context
    ) -> dict[str, Any]:
        if self.winsorize:
            return super().robust_walk(Z, z, entries, length, ctx)
        plug_in_walk(Z, z, entries, length, self.winsorizer, self.scaler, ctx)
        return {}


def _shortened(fit: Fit, m: int) -> Fit:
    """The first m points. Those after them repeat the last, because the sequence ended early."""
    path, selection = fit.path, fit.selection
    if m == len(path):
        return fit

    def cut(record: Any, *names: str) -> Any:
        present = [name for name in names if getattr(record, name) is not None]
        return replace(record, **{name: getattr(record, name)[:m] for name in present})

    path = cut(
        path, "intercepts", "slopes", "scale", "objective", "weights", "fit_weights", "converged"
    )
    index = None if selection.index is None else min(selection.index, m - 1)
    selection = replace(cut(selection, "values", "se", "excluded"), index=index)
    path = replace(path, points={"step": path.points["step"][:m]})
    return replace(fit, path=path, selection=selection if m > 1 else Selection(0))
