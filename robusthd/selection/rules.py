"""The user's wishes about selection, and the rules that turn a criterion into a choice."""

from dataclasses import dataclass

import numpy as np

from robusthd._path import Path, Selection
from robusthd._typing import Array, Floats
from robusthd.selection.losses import Cost
from robusthd.selection.splits import Scheme


@dataclass(frozen=True)
class Tuning:
    crit: str | None  # "CV", "BIC" or None.
    cv: Scheme
    cost: Cost | None  # None leaves it to the estimator.
    select_best: str
    se_factor: float
    screen: int | None

    def choose(self, values: Floats, se: Floats, alphas: Array | None = None) -> int:
        """The best point by ``select_best``. With ``alphas``, the best of each alpha's choice."""
        values = np.where(np.isnan(values), np.inf, values)
        if not np.isfinite(values).any():
            raise ValueError("The loss is not finite at any point of the path; check cost=.")
        if self.select_best == "min":
            return int(np.argmin(values))
        curves = np.zeros(len(values)) if alphas is None else alphas
        choices = []
        for curve in np.unique(curves):
            points = np.flatnonzero(curves == curve)
            best = points[np.argmin(values[points])]
            near = points[values[points] < values[best] + self.se_factor * se[best]]
            choices.append(near[0] if len(near) else best)
        return int(min(choices, key=values.__getitem__))


def gaussian_deviance(scale: Floats, y: Floats) -> Floats:
    """-2 log-likelihood at these scales. Exact fits tie, at the rounding error of y."""
    floor = max(1e-13 * float(np.median(np.abs(y))), np.finfo(float).tiny)
    return len(y) * (np.log(2 * np.pi) + 1 + 2 * np.log(np.maximum(scale, floor)))


def choose_by_bic(path: Path, deviance: Floats, intercept: bool) -> Selection:
    """The least BIC among fits with at most half as many coefficients as rows.

    Beyond that the scale measures how nearly the fit interpolates, and BIC falls without end.
    """
    df = path.df(intercept)
    bic = deviance + df * np.log(path.weights.shape[1])
    excluded = 2 * df > np.count_nonzero(path.fit_weights, axis=1) * path.n_scores
    if excluded.all():
        excluded = df > df.min()
    index = int(np.argmin(np.where(excluded | np.isnan(bic), np.inf, bic)))
    return Selection(index, "BIC", bic, excluded=excluded, loss="BIC")
