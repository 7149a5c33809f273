"""Designs whose predictors are the past values of time series."""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
import pandas as pd

from robusthd import _validate
from robusthd._design import Design, as_matrix, as_vector, build_design
from robusthd._design.tables import to_frame
from robusthd._memory import require_memory
from robusthd._spellings import r_spellings
from robusthd._typing import Floats


def _blocks(series: Floats, lags: int) -> Floats:
    """Row t holds each series at t, t - 1, ..., t - lags + 1, with NaN from before the start."""
    n, m = series.shape
    require_memory(3 * n * m * lags, f"A table of {lags:,} lags", "Use fewer lags.")
    blocks = np.full((n, m * lags), np.nan, order="F")
    for lag in range(min(lags, n)):
        blocks[lag:, lag::lags] = series[: n - lag]
    return blocks


def _labels(design: Design, lags: int) -> pd.Index:
    """R's names x, x.1, ..., unless other series have them."""
    names = [design.response, *design.columns]
    for mark in (".", ".lag"):
        labels = [f"{name}{mark}{lag}" if lag else name for name in names for lag in range(lags)]
        if len(set(labels)) == len(labels):
            return pd.Index(labels, tupleize_cols=False)
    raise ValueError(
        f"A predictor has the name of the response, {design.response!r}, or of a lag. Rename it."
    )


def _series(design: Design) -> Floats:
    """The response and the predictors, with NaN at incomplete rows so that time stays in step."""
    series = np.full((design.n_input, 1 + len(design.columns)), np.nan)
    series[design.kept] = np.column_stack([design.y, design.X])
    return series[: design.kept[-1] + 1]


@dataclass(frozen=True, eq=False, repr=False)
class LaggedDesign(Design):
    """The response at each time against ``lags`` values of every series, ``horizon`` before."""

    unlagged: Design = field(kw_only=True)
    lags: int = field(kw_only=True)
    horizon: int = field(kw_only=True)

    @classmethod
    def of(cls, design: Design, lags: int, horizon: int) -> "LaggedDesign":
        series = _series(design)
        usable = design.kept[design.kept >= lags + horizon - 1]
        if len(usable) >= 3:
            blocks = _blocks(series, lags)
            usable = usable[~np.isnan(blocks.max(axis=1)[usable - horizon])]
        if len(usable) < 3:
            raise ValueError(
                f"{lags} lags and h={horizon} leave {len(usable)} complete rows of "
                f"{design.n_input}, and a fit needs at least 3. Use fewer lags, or a smaller h."
            )
        changed = {
            "X": np.asfortranarray(blocks[usable - horizon]),
            "y": series[usable, 0],
            "columns": _labels(design, lags),
            "index": design.index[np.searchsorted(design.kept, usable)],
            "kept": usable,
            "groups": np.repeat(np.append(0, design.groups + 1), lags),
            "group_names": design.group_names.astype(object).insert(0, design.response),
        }
        same = {each.name: getattr(design, each.name) for each in fields(Design) if each.init}
        return cls(**(same | changed), unlagged=design, lags=lags, horizon=horizon)

    def _read(self, newdata: Any) -> tuple[Floats, pd.Index]:
        frame, _, named = to_frame(newdata, "newdata")
        if not named:
            values = as_matrix(newdata, "newdata")[0]
            y, newdata = values[:, 0], values[:, 1:]
        elif self.response in frame.columns:
            y = as_vector(frame[self.response], f"Column {self.response!r} of newdata")[0]
        else:
            raise ValueError(
                f"newdata needs a column {self.response!r}: the response's past is a predictor."
            )
        X, index = self.unlagged.transform(newdata)
        return np.column_stack([y, X]), index

    def transform(self, newdata: Any) -> tuple[Floats, pd.Index]:
        """For each row, what was known ``horizon`` rows earlier."""
        series, index = self._read(newdata)
        earlier = np.vstack([np.full((self.horizon, series.shape[1]), np.nan), series])
        return _blocks(earlier[: len(series)], self.lags), index

    def future(self, newdata: Any) -> tuple[Floats, pd.Index]:
        """The predictors and the labels of the ``horizon`` times after the last row."""
        if newdata is None:
            series, index = _series(self.unlagged), self.unlagged.index
        else:
            series, index = self._read(newdata)
        needed = self.lags + self.horizon - 1
        before = np.full((needed, series.shape[1]), np.nan)
        recent = np.vstack([before, series[-needed:]])[-needed:]
        return _blocks(recent, self.lags)[-self.horizon :], _continued(index, self.horizon)


def _continued(index: pd.Index, h: int) -> pd.Index:
    """The next h labels of a regular index; of any other, the horizons 1 to h."""
    ahead = np.arange(1, h + 1)
    if isinstance(index, pd.PeriodIndex) and len(index):
        return pd.period_range(index[-1] + 1, periods=h, name=index.name)
    if isinstance(index, pd.DatetimeIndex) and (frequency := index.freq or index.inferred_freq):
        return pd.date_range(index[-1], periods=h + 1, freq=frequency, name=index.name)[1:]
    if index.dtype.kind in "iu" and len(index) > 1 and (gap := np.diff(index).min()) > 0:
        return pd.Index(index[-1] + gap * ahead, name=index.name)
    return pd.Index(ahead, name="horizon")


@r_spellings
def ts_blocks(x: Any, y: Any, *, p: int = 2, subset: Any = None, intercept: bool = True) -> Any:
    """The current and lagged values of time series, side by side; R's ``tsBlocks``.

    Parameters
    ----------
    x, y : predictor series and response, or a formula and its data
        A row per time, in order.
    p : int
        The values per series: those at t, t - 1, ..., t - p + 1, named ``x``, ``x.1``, ....
    subset : array_like, optional
        Flags or positions of the rows to keep before lagging.
    intercept : bool
        Put a column of ones first.

    Returns
    -------
    DataFrame
        A row for each time at which all of these are known. The response's block comes first.

    Examples
    --------
    >>> import robusthd as rhd
    >>> rhd.ts_blocks({"a": [5, 7, 6]}, [1, 2, 4], intercept=False)
         y  y.1    a  a.1
    1  2.0  1.0  7.0  5.0
    2  4.0  2.0  6.0  7.0
    """
    design = build_design(x, y)
    rows = np.arange(design.n_input)
    try:
        rows = rows if subset is None else rows[np.asarray(subset)].reshape(-1)
    except IndexError as error:
        raise ValueError(f"subset must hold a flag per row, or positions: {error}") from None
    lags = _validate.integer(p, "p", 1, len(rows))
    series = _series(design)
    rows = rows[rows < len(series)]
    blocks = _blocks(series[rows], lags)
    known = ~np.isnan(blocks).any(axis=1)
    index = design.index[np.searchsorted(design.kept, rows[known])]
    table = pd.DataFrame(blocks[known], index, _labels(design, lags))
    if _validate.flag(intercept, "intercept"):
        table.insert(0, "Intercept", 1.0)
    return table
