"""Prediction error of whole procedures, by an outer cross-validation."""

import functools
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from robusthd._data import Data
from robusthd._model import Model, per_row
from robusthd._parallel import Context
from robusthd._spellings import r_spellings
from robusthd._typing import Floats, Indices, Seed
from robusthd.assessment.refit import Refit
from robusthd.selection import losses
from robusthd.selection.class_losses import misclassification
from robusthd.selection.cv import cross_validate
from robusthd.selection.splits import Folds, Splits, Splitter, as_scheme

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from robusthd.results.base import Results

_RESAMPLES = 100


class PredictionError(float):
    """A loss on held-out rows. It is a number, with these attributes.

    Attributes
    ----------
    error, se : float
        The loss and its standard error.
    baseline : float
        The same loss, on the same splits, of a model without predictors.
    skill : float
        ``1 - error / baseline``; near or below 0 if the predictors do not help.
    loss : str
        The name of the loss.
    """

    error: float
    se: float
    baseline: float
    skill: float
    loss: str

    @classmethod
    def of(cls, table: "Comparison") -> Self:
        self = cls(table["error"].iloc[0])
        vars(self).update(table.iloc[0].to_dict(), **table.attrs)
        return self

    def __repr__(self) -> str:
        return (
            f"{self.loss} {self.error:.4g} (standard error {self.se:.2g}); "
            f"without predictors {self.baseline:.4g}"
        )


class Comparison(pd.DataFrame):
    """A row per fit: ``error``, ``se`` and ``skill``. ``attrs`` has the loss and the baseline."""

    def plot(self, ax: Any = None) -> "Figure":
        """Plot the errors with their standard errors, on ``ax`` if it is given."""
        from robusthd.plotting import plot_comparison

        return plot_comparison(self, self.attrs["loss"], ax)


@r_spellings
def prediction_error(
    fit: "Results",
    *,
    cv: Any = None,
    cost: losses.Cost | str | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> PredictionError:
    """How well the procedure behind ``fit`` predicts rows that it has not seen.

    Screening, standardising and tuning are all repeated in every training set. The least value
    of a fit's own cross-validation curve is lower than this, since it was chosen for being low.
    What was done to the data before the fit is not repeated: screen with ``screen=``, not by hand.
    Nor is your own choice of a point with ``at``, which is kept as it is.
    R's counterpart is ``perry``.

    Parameters
    ----------
    fit : Results
    cv, cost, seed, n_jobs, executor, progress
        As for the estimators, and about the outer splits. The default is 5 folds, which keep
        together any groups that the fit's own ``cv`` does. A fit with a scikit-learn splitter is
        split by that, and a time series is forecast over its second half from the rows before.
        The default loss is `rtmspe` for a robust fit, `rmspe` for another, and for a classifier
        the share of wrong labels.

    Examples
    --------
    >>> import robusthd as rhd
    >>> nci = rhd.datasets.load_nci60()
    >>> fit = rhd.sparse_lts(nci.gene, nci.protein["KRT18"], screen=100)
    >>> rhd.prediction_error(fit).skill > 0.3
    True
    """
    table = compare(
        {"fit": fit},
        cv=cv,
        cost=cost,
        seed=seed,
        n_jobs=n_jobs,
        executor=executor,
        progress=progress,
    )
    return PredictionError.of(table)


@r_spellings
def compare(
    fits: Mapping[Any, "Results"],
    *,
    cv: Any = None,
    cost: losses.Cost | str | None = None,
    seed: Seed = 0,
    n_jobs: int | None = None,
    executor: Executor | None = None,
    progress: bool = True,
) -> Comparison:
    """The `prediction_error` of several fits to one response, on the same splits.

    Parameters
    ----------
    fits : dict
        Results by name.
    cv, cost, seed, n_jobs, executor, progress
        As for `prediction_error`. The default loss is robust if any of the fits is.

    Returns
    -------
    Comparison
        A DataFrame with a ``plot()`` of its own.

    Examples
    --------
    >>> import robusthd as rhd
    >>> cars = rhd.datasets.load_topgear()
    >>> formula = "MPG ~ Weight + BHP + Displacement + Fuel"
    >>> table = rhd.compare({f.__name__: f(formula, cars) for f in (rhd.lasso, rhd.rlars)})
    >>> table["error"].idxmin()
    'rlars'
    """
    model = _common(fits).model
    ctx = Context.from_arguments(seed, n_jobs, executor, progress).branch("outer")
    splits = _splits([fit.model for fit in fits.values()], cv, ctx)
    refits = [fit._refit(retune=True) for fit in fits.values()]
    data, robust = model.data, any(refit.spec.estimator.robust for refit in refits)
    default = misclassification if data.n_classes else losses.rtmspe if robust else losses.rmspe
    loss = losses.as_cost(cost) or default
    with ctx.at_work():
        curve = cross_validate(
            functools.partial(_predictions, refits, robust),
            lambda predictions, rows, _: _score(loss, data.y[rows], predictions, ctx),
            splits,
            data.n,
            ctx,
        )
    errors, baseline = curve.values[:-1], float(curve.values[-1])
    skill = 1 - errors / baseline if baseline else np.nan
    table = Comparison({"error": errors, "se": curve.se[:-1], "skill": skill}, index=list(fits))
    table.attrs = {"loss": losses.name_of(loss), "baseline": baseline}
    return table


def _common(fits: Any) -> "Results":
    """The first fit, once all are known to share its rows and response."""
    if not isinstance(fits, Mapping) or not fits:
        raise TypeError("Give the fits by name, as in compare({'lasso': a, 'sparse LTS': b}).")
    first_name, first = next(iter(fits.items()))
    for name, fit in fits.items():
        if not hasattr(fit, "_refit"):
            raise TypeError(f"{name!r} must be a result from robusthd; got {type(fit).__name__}.")
        ours, theirs = fit.model.design, first.model.design
        same_kind = (ours.classes is None) == (theirs.classes is None)
        if not (same_kind and ours.index.equals(theirs.index) and np.array_equal(ours.y, theirs.y)):
            raise ValueError(
                f"{name!r} ({fit.nobs} rows) and {first_name!r} ({first.nobs} rows) differ in "
                "rows or response. Fit both to one response, after dropping the incomplete rows."
            )
    return first


def _splits(models: list[Model], cv: Any, ctx: Context) -> Splits:
    """By default, rows that are known to depend on each other do not predict each other."""
    design, data, rng = models[0].design, models[0].data, ctx.rng("splits")
    if cv is not None:
        return as_scheme(cv, functools.partial(per_row, design), design.n_input).draw(data, rng)
    if horizon := max(getattr(model.design, "horizon", 0) for model in models):
        blocks = np.array_split(np.arange(data.n // 2, data.n), 5)
        forecasts = [(np.arange(rows[0] - horizon + 1), rows) for rows in blocks if len(rows)]
        return Splits([forecasts], "forecasts")
    for model in models:
        own = model.spec.tuning.cv
        if isinstance(own, Splitter):
            return own.draw(data, rng)
        if (grouping := getattr(own, "grouping", None)) is not None:
            return Folds(at_most=True, grouping=grouping).draw(data, rng)
    return Folds(at_most=True).draw(data, rng)


def _predictions(
    refits: list[Refit], robust: bool, train: Indices, test: Indices, ctx: Context
) -> Floats:
    columns = [refit.predict(train, test, ctx) for refit in refits]
    null = _null_score(refits[0].data, train, robust)
    if refits[0].data.n_classes and columns[0].ndim == 1:
        null = null[1] - null[0]
    return np.stack([*columns, np.broadcast_to(null, columns[0].shape)], axis=1)


def _score(loss: losses.Cost, y: Floats, scores: Floats, ctx: Context) -> tuple[Floats, Floats]:
    """A loss that gives no standard error gets one from resampling the held-out rows."""
    values, se = losses.evaluate(loss, y, scores)
    if np.isnan(se).all() and len(y) > 1:
        rng = ctx.rng("errors")
        draws = (rng.integers(len(y), size=len(y)) for _ in range(_RESAMPLES))
        with np.errstate(over="ignore", invalid="ignore"):
            se = np.std([losses.evaluate(loss, y[r], scores[r])[0] for r in draws], axis=0, ddof=1)
    return values, se


def _null_score(data: Data, train: Indices, robust: bool) -> Any:
    y = data.y[train]
    if not data.n_classes:
        return np.median(y) if robust else y.mean()
    return np.log(np.bincount(y.astype(np.intp), minlength=data.n_classes) + 0.5)
