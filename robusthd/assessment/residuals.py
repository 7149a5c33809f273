"""Residuals that a fit has had no chance to shrink, on a scale of their own.

With many variables the residuals of the fitted rows are far too small, and so is any scale
computed from them; rows that the fit left out then look outlying even when they are clean.
"""

from statistics import NormalDist

import numpy as np

from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Fit
from robusthd._typing import Floats, Indices
from robusthd.assessment.refit import Refit
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.trimming import consistency_factor, rounding_error
from robusthd.selection.cv import cross_validate
from robusthd.selection.splits import Splits

CUTOFF = NormalDist().inv_cdf(0.9875)
FOLDS = 10
ROWS_PER_COLUMN = 10  # From here on selection overfits little, and leverage accounts for the rest.
_SCALE_CUTOFF = 2.5


def corrected_residuals(refit: Refit, fit: Fit, ctx: Context) -> tuple[Floats, str]:
    """Standardised residuals, and the name of the correction that was used."""
    data = refit.data
    scores = fit.predict(data.X)
    refitting = data.n < ROWS_PER_COLUMN * data.p and data.n >= FOLDS
    if refitting:
        scores = _out_of_fold(refit, fit, scores, ctx)
    if data.n_classes:
        return _pearson(data, scores), "out-of-fold" if refitting else "none"
    resid = data.y - scores
    if not refitting:
        resid /= np.maximum(1 - _leverages(data, fit), 1e-3)
    return _standardised(resid, data.y), "out-of-fold" if refitting else "leave-one-out"


def _out_of_fold(refit: Refit, fit: Fit, scores: Floats, ctx: Context) -> Floats:
    data = refit.data
    badness = np.abs(_pearson(data, scores) if data.n_classes else data.y - scores)
    # Dealing the rows by their residuals gives every fold its share of the outliers, but for
    # rounding. Leaving out the worst two covers that, so no fold breaks down if the fit does not.
    order = np.lexsort([badness] if data.strata is None else [badness, data.strata])
    fold = np.empty(data.n, np.intp)
    fold[order] = np.arange(data.n) % FOLDS
    usable = np.ones(data.n, bool)
    if not data.n_classes:
        usable[order[-2:]] = fit.path.weights[fit.index, order[-2:]] > 0
    folds = [
        (np.flatnonzero(usable & (fold != k)), np.flatnonzero(fold == k)) for k in range(FOLDS)
    ]

    def in_row_order(predictions: Floats, rows: Indices) -> tuple[Floats, Floats]:
        return predictions[np.argsort(rows)], np.empty(0)

    return cross_validate(refit.predict, in_row_order, Splits([folds], ""), data.n, ctx).values


def _leverages(data: Data, fit: Fit) -> Floats:
    """In the weighted ridge regression that the fit solves on its active columns."""
    path = fit.path
    active = path.slopes_at(fit.index).indices
    w = path.fit_weights[fit.index].astype(float)
    if not w.any():
        return w
    x = Conditioned.of(data.X[:, active], data.intercept)
    Z = x.Z[: data.n]
    Z = (Z - data.intercept * (w @ Z) / w.sum()) * np.sqrt(w)[:, None]
    gram = Z.T @ Z
    if path.ridge is not None:
        factors = 1 if path.ridge_factors is None else path.ridge_factors[active]
        gram += np.diag(path.ridge[fit.index] * factors / x.scale / x.scale)
    norms = np.sqrt(np.diag(gram)) + np.finfo(float).tiny
    Z /= norms
    inverse = np.linalg.pinv(gram / norms / norms[:, None], 1e-12, hermitian=True)
    return data.intercept * w / w.sum() + np.einsum("ij,ij->i", Z @ inverse, Z)


def _standardised(resid: Floats, y: Floats) -> Floats:
    """Over the sd of the central residuals, which is found by iterating from the MAD."""
    deviations = resid - np.median(resid)
    deviations[np.abs(deviations) <= rounding_error(y)] = 0
    size = np.abs(deviations)
    scale = np.median(size) / NormalDist().inv_cdf(0.75)
    if scale == 0:
        return np.where(size > 0, np.copysign(np.inf, deviations), 0.0)
    factor = consistency_factor(2 * NormalDist().cdf(_SCALE_CUTOFF) - 1)
    for _ in range(3):
        central = size[size <= _SCALE_CUTOFF * scale] / scale
        scale *= factor * np.sqrt(central @ central / max(len(central) - 1, 1))
    with np.errstate(over="ignore"):
        return deviations / scale


def _pearson(data: Data, scores: Floats) -> Floats:
    """The root of the odds against a row's own class, of its likeliest rival."""
    if scores.ndim == 1:
        sign = 2 * data.y - 1
        return sign * np.exp(np.minimum(-sign * scores / 2, 700))
    own = np.arange(data.n_classes) == data.y[:, None]
    margin = scores[own] - np.where(own, -np.inf, scores).max(axis=1)
    return np.exp(np.minimum(-margin / 2, 700))
