"""Which rows a fit accepts. Scores have the shape (fits, K, rows)."""

from statistics import NormalDist

import numpy as np

from robusthd._cext.trimmed_scatter import TrimmedScatter
from robusthd._typing import Array, Flags, Floats
from robusthd.estimators.enet_lts.families import Family, Gaussian, kept_mean
from robusthd.estimators.enet_lts.net import Fits
from robusthd.estimators.trimming import consistency_factor, trimmed_scale, within
from robusthd.preprocessing.huber import chi2_quantile
from robusthd.selection.class_losses import leads, log_loss

REMOTE = 100  # As log odds.
ROWS_PER_DIMENSION = 10  # What a class needs before distances from its MCD mean much.


def verdict(fits: Fits, keep: Flags, delta: float) -> dict[str, Array]:
    """The weights, scale and centre of fits to the rows ``keep``, and a classifier's deviance."""
    family, scores = fits.net.family, fits.scores()
    if isinstance(family, Gaussian):
        return _by_residuals(family, scores, keep, delta)
    odds = NormalDist().inv_cdf(1 - delta) ** 2
    losses = log_loss(scores, family.strata)
    against = leads(scores, family.strata).max(axis=1)
    weights = _by_odds(family, against, odds)
    if family.K > 1:
        weights = _by_distances(fits, scores, losses, weights)
    # Capped where a row becomes an outlier, so that fits which drop different rows compare.
    deviance = 2 * np.minimum(losses, _loss_caps(family, odds)).sum(axis=1)
    # A few rows very far on their own side have no say in a fit, and are to have none in the
    # standard deviations of the next.
    typical = weights & (against > -REMOTE)
    many = 2 * typical.sum(axis=1) < weights.sum(axis=1)
    typical[many] = weights[many]
    scale = np.ones(len(keep))
    return {"weights": weights, "scale": scale, "deviance": deviance, "typical": typical}


def by_prediction(family: Family, held_out: Floats, delta: float) -> Flags:
    """A regression's weights from held-out residuals, on the scale of the h smallest."""
    residuals = family.y - held_out[:, 0]
    return within(residuals, trimmed_scale(residuals, family.h), delta, family.y)


def _by_residuals(family: Family, scores: Floats, keep: Flags, delta: float) -> dict[str, Array]:
    residuals = family.y - scores[:, 0]
    center = kept_mean(residuals, keep)[0]
    residuals -= center[:, None]
    factors = [consistency_factor(share) for share in keep.mean(axis=1).tolist()]
    scale = np.sqrt(kept_mean(residuals**2, keep)[0]) * factors
    weights = within(residuals, scale, delta, family.y)
    return {"weights": weights, "scale": scale * family.unit, "center": center * family.unit}


def _worst_odds(family: Family, odds: float) -> Floats:
    """The odds against its class that a row may have. A rare class starts at long odds, so its
    rows are suspect only once the predictors have doubled those."""
    sizes = np.maximum(np.bincount(family.strata), 1)
    return np.maximum(odds, np.where(sizes < sizes.max(), 2 * sizes.max() / sizes, 0))[
        family.strata
    ]


def _loss_caps(family: Family, odds: float) -> Floats:
    return np.log1p((len(family.quota) - 1) * _worst_odds(family, odds))


def _by_odds(family: Family, against: Floats, odds: float) -> Flags:
    """For two classes the odds are the squared Pearson residual. Half of a class stays."""
    weights = against <= np.log(_worst_odds(family, odds))
    for k in np.flatnonzero(family.quota):
        own = family.strata == k
        if (2 * weights[:, own].sum(axis=1) < own.sum()).any():
            weights[:, own] |= against[:, own] <= np.median(against[:, own], axis=1, keepdims=True)
    return weights


def _by_distances(fits: Fits, scores: Floats, losses: Floats, plausible: Flags) -> Flags:
    """Robust distances of the scores within each class, in the directions that the slopes span.

    A row goes if it is very far out, or far out with a label that is not ``plausible``. In a class
    too small or too tied for an MCD, the label alone decides.
    """
    family = fits.net.family
    slopes = fits.net.split(fits.states)[1].reshape(len(scores), family.K, -1)
    slopes = slopes - slopes.mean(axis=1, keepdims=True)
    values, vectors = np.linalg.eigh(slopes @ slopes.swapaxes(1, 2))
    ranks = np.sum(values > np.maximum(1e-10 * values[:, -1:], 1e-20), axis=1)
    weights = plausible | (ranks == 0)[:, None]
    for rank in np.unique(ranks[ranks > 0]).tolist():
        which = np.flatnonzero(ranks == rank)
        clouds = vectors[which, :, -rank:].swapaxes(1, 2) @ scores[which]
        median, cutoff, far, very_far = (chi2_quantile(rank, p) for p in (0.5, 0.975, 0.995, 0.999))
        for k in range(family.K):
            own = np.flatnonzero(family.strata == k)
            if len(own) >= ROWS_PER_DIMENSION * (rank + 1):
                cells, mcd = np.ix_(which, own), TrimmedScatter(len(own), rank)
                squares = median * mcd.distances(clouds[..., own], losses[cells], cutoff / median)
                weights[cells] = (weights[cells] | (squares < far)) & ~(
                    squares >= max(25, very_far)
                )
    return weights
