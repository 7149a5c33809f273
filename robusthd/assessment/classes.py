"""How strongly a classifier's scores speak against each row's label."""

import numpy as np

from robusthd._typing import Floats, Indices
from robusthd.selection.class_losses import all_scores, leads, probabilities

_FLOOR = (0.005, 0.1)  # The range of the least probability of a label, which mislabelling sets.
_STEEPEST = 10.0


def label_residuals(scores: Floats, y: Floats) -> Floats:
    """The root of the calibrated odds of another class against each row's own, on average.

    For two classes it is a Pearson residual, negative in the first.
    """
    table = _calibrated(all_scores(np.atleast_2d(scores.T)), y.astype(np.intp))
    odds = np.exp(np.minimum(leads(table, y.astype(np.intp)), 460))
    size = np.sqrt(odds.sum(axis=0) / (len(table) - 1))
    return size * (2 * y - 1) if scores.ndim == 1 else size


def _calibrated(scores: Floats, classes: Indices) -> Floats:
    """Scores (K, n) times one slope, plus an offset per class, by maximum likelihood.

    A trimmed fit is far too sure of itself, since it drops the rows that it gets wrong. Classes
    weigh the same here, so that belonging to a rare one does not make a row an outlier.
    """
    from scipy.optimize import minimize

    scores = scores - scores.mean(axis=0)
    scores -= np.median(scores, axis=1, keepdims=True)
    scores = np.clip(scores / (np.quantile(np.abs(scores), 0.9) or 1), -1e6, 1e6)
    K, own = len(scores), np.arange(len(scores))[:, None] == classes
    weights = 1 / (K * np.bincount(classes)[classes])

    def loss(theta: Floats) -> tuple[float, Floats]:
        slope, floor, offsets = theta[0], theta[1], theta[2:, None]
        chances = probabilities(slope * scores + offsets)
        of_own = chances[classes, np.arange(len(classes))]
        shares = weights / (of_own + floor)
        pull = (chances - own) * (shares * of_own)
        gradient = np.r_[
            np.sum(pull * scores), K / (1 + K * floor) - shares.sum(), pull.sum(axis=1)
        ]
        return np.log1p(K * floor) - weights @ np.log(of_own + floor), gradient

    start, bounds = np.r_[1, _FLOOR[0], np.zeros(K)], [(0, _STEEPEST), _FLOOR] + [(None, None)] * K
    theta = minimize(loss, start, jac=True, method="L-BFGS-B", bounds=bounds).x
    return theta[0] * scores + theta[2:, None]
