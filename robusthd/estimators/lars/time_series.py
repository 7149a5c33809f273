"""tslars and rtslars: groupwise LARS on the lags of each series, with a choice of lag length."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Unpack

import numpy as np

from robusthd import _validate
from robusthd._data import Data
from robusthd._frontend import Shared, design_from, front_end, run
from robusthd._parallel import Context
from robusthd._path import Fit, Path, Points
from robusthd.estimators.lars.lags import LaggedDesign
from robusthd.estimators.lars.sequences import robust_options
from robusthd.estimators.lars.stepwise import GroupLars, RobustGroupLars, Steps
from robusthd.estimators.lars.submodels import RegFun
from robusthd.preprocessing.scaling import Statistic
from robusthd.results.sequence import TimeSeriesResults
from robusthd.selection.rules import Tuning

_NOT_OFFERED = ("cv", "cost", "select_best", "se_factor")


@dataclass(frozen=True, eq=False)
class TimeSeriesLars(GroupLars):
    """For a design with ``max(lags)`` lags, so that every lag length has the same responses."""

    title: ClassVar[str] = "Time series LARS"

    lags: tuple[int, ...] = (1,)

    def _with_lag(self, data: Data, lag: int) -> Data:
        return data.select(np.flatnonzero(data.columns % max(self.lags) < lag))

    def tune(self, data: Data, tuning: Tuning, ctx: Context) -> Fit:
        fits, bics = {}, {}
        for lag in self.lags:
            fit = super().tune(self._with_lag(data, lag), tuning, ctx.branch(lag))
            fits[lag] = replace(fit, path=replace(fit.path, extras=fit.path.extras | {"lag": lag}))
            bic = self.deviance(data, fit.path) + fit.path.df(data.intercept) * np.log(data.n)
            bics[lag] = bic[fit.selection.index or 0]
        if tuning.crit is None:
            best = fits[max(self.lags)]
        else:  # Lags that choose the same model differ only by the error of the iteration.
            best = next(fits[lag] for lag in fits if bics[lag] <= min(bics.values()) + 1e-6)
        return replace(best, path=replace(best.path, extras=best.path.extras | {"by_lag": fits}))

    def fit_point(self, data: Data, fit: Fit, point: Points, ctx: Context) -> Path:
        return self.fit_path(self._with_lag(data, fit.path.extras["lag"]), point, ctx)

    def describe(self, fit: Fit) -> dict[str, object]:
        return {"Lag length": fit.path.extras["lag"]} | super().describe(fit)


@dataclass(frozen=True, eq=False)
class RobustTimeSeriesLars(TimeSeriesLars, RobustGroupLars):
    title: ClassVar[str] = "Robust time series LARS"
    robust: ClassVar[bool] = True


def _lagged(
    formula: Any, data: Any, h: Any, p_max: Any, p: Any, shared: Shared
) -> tuple[LaggedDesign, tuple[int, ...]]:
    longest = _validate.integer(p_max, "p_max", 1) if p is None else _validate.integer(p, "p", 1)
    if shared["crit"] is not None:
        _validate.choice(shared["crit"], "crit, for time series (unless None),", ("BIC",))
    horizon = _validate.integer(h, "h", 1)
    design = LaggedDesign.of(design_from(formula, data, shared), longest, horizon)
    return design, tuple(range(1 if p is None else longest, longest + 1))


@front_end(without=_NOT_OFFERED, crit="BIC")
def tslars(
    formula: Any = None,
    data: Any = None,
    *,
    h: int = 1,
    p_max: int = 3,
    p: int | None = None,
    s_max: int | None = None,
    s: int | tuple[int, int | None] | None = None,
    **shared: Unpack[Shared],
) -> TimeSeriesResults:
    """Least angle regression for time series, with least squares at each step. It is not robust.

    This is `grplars` of the response at time t + h on the values at t, ..., t - p + 1 of every
    series, its own included; each series is a group. BIC chooses the step and the lag length p.
    Rows are times, in order. R's counterparts are ``robustHD::tslars`` and ``tslarsP``; the paper
    is that of `rgrplars`.

    Parameters
    ----------
    {data}
    h : int
        The forecast horizon.
    p_max : int
        Lag lengths from 1 to this are compared, on the same responses. With ``crit=None`` the
        result is that of the longest, and its ``at_lag`` gives the others.
    p : int, optional
        One fixed lag length instead.
    s_max, s
        As in `grplars`, counting series.
    {shared}

    Returns
    -------
    TimeSeriesResults

    Examples
    --------
    >>> import numpy as np, robusthd as rhd
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> fit = rhd.tslars({"x": x}, np.roll(x, 2) + 0.1 * noise)
    >>> fit.lag, fit.sequence[0], len(fit.forecast())
    (2, 'x', 1)
    """
    steps = Steps.from_arguments(s_max, s)
    design, lags = _lagged(formula, data, h, p_max, p, shared)
    return run(TimeSeriesLars(steps, lags=lags), design, shared, TimeSeriesResults)


@front_end(without=_NOT_OFFERED, crit="BIC")
def rtslars(
    formula: Any = None,
    data: Any = None,
    *,
    h: int = 1,
    p_max: int = 3,
    p: int | None = None,
    s_max: int | None = None,
    s: int | tuple[int, int | None] | None = None,
    combine: str = "min",
    winsorize: bool = False,
    const: float = 2.0,
    prob: float = 0.95,
    center_fun: Statistic = "median",
    scale_fun: Statistic = "mad",
    reg_fun: RegFun = "mm",
    **shared: Unpack[Shared],
) -> TimeSeriesResults:
    """Robust least angle regression for time series: `tslars` by way of `rgrplars`.

    R's counterparts are ``robustHD::rtslars`` and ``rtslarsP``.

    Parameters
    ----------
    {data}
    h, p_max, p, s_max, s
        As in `tslars`.
    combine, winsorize, const, prob, center_fun, scale_fun, reg_fun
        As in `rgrplars`.
    {shared}

    Returns
    -------
    TimeSeriesResults

    Examples
    --------
    >>> import numpy as np, robusthd as rhd
    >>> x, noise = np.random.default_rng(0).normal(size=(2, 100))
    >>> y = np.roll(x, 2) + 0.1 * noise
    >>> y[40] = 50
    >>> rhd.rtslars({"x": x}, y, p=2).sequence[0]
    'x'
    """
    steps = Steps.from_arguments(s_max, s)
    options = robust_options(reg_fun, winsorize, const, prob, center_fun, scale_fun, combine)
    design, lags = _lagged(formula, data, h, p_max, p, shared)
    estimator = RobustTimeSeriesLars(steps, lags=lags, **options)
    return run(estimator, design, shared, TimeSeriesResults)
