"""Residuals that a fit has had no chance to shrink, on a scale of their own.

With many variables the residuals of the fitted rows are far too small, and so is any scale
computed from them; rows that the fit left out then look outlying even when they are clean.
"""

import contextlib
import math
from statistics import NormalDist

import numpy as np

from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._path import Fit
from robusthd._typing import Flags, Floats, Indices
from robusthd.assessment.classes import label_residuals
from robusthd.assessment.forward import forward_predictions
from robusthd.assessment.refit import Refit
from robusthd.estimators.conditioning import Conditioned
from robusthd.estimators.trimming import consistency_factor, rounding_error
from robusthd.selection.class_losses import log_loss
from robusthd.selection.cv import run_folds

CUTOFF = NormalDist().inv_cdf(0.9875)
FOLDS = 5
_CENTRAL = 2.5  # In scales. Rows within it make the scale, and count as clean.
_MANY = 10  # Rows per degree of freedom, from which a fit overfits little.
_KEPT = 0.1  # The share of the largest weight from which a row counts as one that the fit kept.
_GROSS = 6  # In median absolute errors: four standard deviations.
_MOST_STEPS = 40
_GAIN = 0.9  # Other predictions replace the estimator's only if they cut its error to this.


def corrected_residuals(refit: Refit, fit: Fit, ctx: Context) -> tuple[Floats, str]:
    """Standardised residuals, and the name of the correction that was used."""
    data, held_out = refit.data, None
    scores = fit.predict(data.X)
    active = np.unique(fit.path.slopes_at(fit.index).indices)
    k, selects = len(active), bool(fit.path.points)
    # So few columns cannot fit most rows exactly by chance.
    exact = fit.path.scale[fit.index] <= _negligible(data.y) and 4 * k < data.n
    # Choosing k columns of p costs about log(p / k) more degrees of freedom for each.
    if selects and k and not exact and FOLDS <= data.n < _MANY * k * (1 + math.log(data.p / k)):
        with contextlib.suppress(ValueError):  # The estimator needs more rows than a fold has.
            held_out = _out_of_fold(refit, fit, scores, ctx)
    if data.n_classes:
        if held_out is None:
            return label_residuals(scores, data.y), "calibrated"
        return label_residuals(held_out, data.y), "out-of-fold and calibrated"

    weights = fit.path.fit_weights[fit.index].astype(float)
    kept = weights > _KEPT * weights.max()
    linear = k < data.n if held_out is None else 2 * k < np.count_nonzero(kept)
    room = 1 - _leverages(data, fit, active, weights) if linear else np.ones(data.n)
    own_scale = float(fit.path.scale[fit.index]) * refit.spec.estimator.robust
    if held_out is None:
        # A row with a column to itself has no residual to restore.
        resid = (data.y - scores) / np.sqrt(np.where(room > 1e-8, room, 1))
        return _standardised(resid, data.y, own_scale), "leverage" if linear else "none"

    # Predictions are less certain at remote rows. Those that the fit rejected get no such credit,
    # because a gross error in x could then excuse any residual.
    typical = np.median(room[kept]) if linear else 1.0
    credit = np.sqrt(np.clip(room / max(typical, 1e-8), 1 / 16, 1))
    resid = _sharpened(data, held_out, credit, own_scale, min(3 * k, data.p, _MOST_STEPS))
    # With few rows the folds' fits differ in quality, which fattens the tails (from simulation).
    allowance = 1 + min(150 / data.n**2, 0.08)
    return _standardised(resid, data.y, own_scale) / allowance, "out-of-fold"


def _out_of_fold(refit: Refit, fit: Fit, scores: Floats, ctx: Context) -> Floats:
    data, usable = refit.data, np.ones(refit.data.n, bool)
    if data.n_classes:
        badness = log_loss(np.atleast_2d(scores.T), data.y.astype(np.intp))
        return _dealt(refit, np.lexsort([badness, data.y]), usable, ctx)
    size, rejected = np.abs(data.y - scores), fit.path.weights[fit.index] == 0
    # Dealing the rows by their residuals gives every fold its share of the outliers, but for
    # rounding. Leaving out the worst two covers that, so no fold has more than the fit withstood.
    order = np.argsort(size, kind="stable")
    worst = order[-2 if data.n >= 2 * FOLDS else -1 :]
    usable[worst] = ~rejected[worst]
    held_out = _dealt(refit, order, usable, ctx)
    # A refit can still bend to a cluster that the fit itself rejected beyond doubt.
    errors = np.abs(data.y - held_out)
    gross = rejected & (size > _GROSS * np.median(errors))
    if (errors < size / 2)[gross].any():
        return _dealt(refit, order, usable & ~gross, ctx)
    return held_out


def _dealt(refit: Refit, order: Indices, usable: Flags, ctx: Context) -> Floats:
    """Predictions for folds that take the rows in turn, from the usable rows of the others."""
    fold = np.argsort(order) % FOLDS
    folds = [
        (np.flatnonzero(usable & (fold != k)), np.flatnonzero(fold == k)) for k in range(FOLDS)
    ]
    predictions = np.concatenate(run_folds(refit.predict, folds, ctx))
    return predictions[np.concatenate([test for _, test in folds]).argsort()]


def _sharpened(data: Data, own: Floats, credit: Floats, own_scale: float, steps: int) -> Floats:
    """Out-of-fold residuals: the estimator's ``own``, unless least squares clearly predicts better.

    Shrinkage and trimming can leave errors of twice the noise, in which outliers hide. Once the
    gross ones are set aside, a few columns fitted to the other rows often leave much less.
    """
    resid = (data.y - own) * credit
    if data.n < 4 * FOLDS:
        return resid
    Z = Conditioned.of(data.X, data.intercept).Z[: data.n]
    y = Conditioned.of(data.y[:, None], data.intercept)
    z, steps = y.Z[: data.n, 0], min(steps, data.n // 4)
    for _ in range(2):
        clean = np.abs(_standardised(resid, data.y, own_scale)) < _CENTRAL
        with np.errstate(over="ignore", invalid="ignore"):
            others = y.center + y.scale * forward_predictions(Z, z, clean, data.intercept, steps)
            errors = (data.y - np.vstack([own, others, (others + own) / 2])) * credit
            losses = np.abs(errors[:, clean]).mean(axis=1)
        losses[0] *= _GAIN
        best = np.argmin(np.where(np.isfinite(errors).all(axis=1), losses, np.inf))
        resid = errors[best]
        if best == 0:
            break
    return resid


def _leverages(data: Data, fit: Fit, active: Indices, w: Floats) -> Floats:
    """In the weighted ridge regression that the fit solves on its active columns."""
    path = fit.path
    if not w.any():
        return w
    x = Conditioned.of(data.X[:, active], data.intercept)
    Z = x.Z[: data.n]
    Z = (Z - data.intercept * (w @ Z) / w.sum()) * np.sqrt(w)[:, None]
    gram = Z.T @ Z
    if path.ridge is not None:
        factors = 1 if path.ridge_factors is None else path.ridge_factors[active]
        with np.errstate(over="ignore", invalid="ignore"):
            gram += np.diag(np.nan_to_num(path.ridge[fit.index] * factors / x.scale / x.scale))
    norms = np.sqrt(np.diag(gram))
    norms[norms == 0] = 1
    Z /= norms
    inverse = np.linalg.pinv(gram / norms / norms[:, None], 1e-12, hermitian=True)
    return data.intercept * w / w.sum() + np.einsum("ij,ij->i", Z @ inverse, Z)


def _negligible(y: Floats) -> float:
    """A scale that is only numerical error, for which no row is to be flagged."""
    spread = np.median(np.abs(y - np.median(y)))
    return float(np.median(rounding_error(y)) + (1e-9 * spread or np.finfo(float).tiny))


def _standardised(resid: Floats, y: Floats, own_scale: float) -> Floats:
    """By the mean and sd of the central residuals, which are found by iterating from the MAD."""
    n, center = len(resid), np.median(resid)
    least = _negligible(y)
    scale = np.median(np.abs(resid - center)) / NormalDist().inv_cdf(0.75)
    if scale < own_scale / 4:  # Half of the responses are tied, but the fit is not exact.
        scale = own_scale
    factor = consistency_factor(2 * NormalDist().cdf(_CENTRAL) - 1)
    with np.errstate(over="ignore"):
        for _ in range(6):
            t = (resid - center) / max(scale, least)
            central = t[np.abs(t) <= _CENTRAL]
            if len(central) < 2:
                break
            center += max(scale, least) * central.mean()
            scale = max(scale, least) * factor * central.std(ddof=1)
        # A scale from few rows is uncertain. This factor is from simulated normal samples.
        scale = max(scale * (1 + 1.5 / n + 30 / n**2), least)
        return (resid - center) / np.maximum(scale, rounding_error(y))
