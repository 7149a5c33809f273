"""Cross-validation of fits to given subsets. It tunes, and understates the error on new data."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from robusthd._parallel import Context
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.enet_lts.families import Estimate, Family
from robusthd.estimators.enet_lts.net import COARSE, Net
from robusthd.selection import losses
from robusthd.selection.cv import cross_validate
from robusthd.selection.splits import Splits

Criterion = Callable[[Floats, Indices, Flags], Estimate]


@dataclass(frozen=True)
class UserCriterion:
    """The user's ``cost``, of y (or class codes) and the linear scores, on the kept rows."""

    family: Family
    cost: losses.Cost
    y: Floats

    def __call__(self, scores: Floats, rows: Indices, keep: Flags) -> Estimate:
        scores = scores.transpose(2, 0, 1) * self.family.unit + self.family.center
        scores, y = scores if self.family.K > 1 else scores[..., 0], self.y[rows]
        out = np.full((2, len(keep), 1), np.nan)
        for j in np.flatnonzero(keep.any(axis=1)):
            out[:, j] = losses.evaluate(self.cost, y[keep[j]], scores[keep[j], j : j + 1])
        return out[0, :, 0], out[1, :, 0]


def _predict(
    net: Net,
    keep: Flags,
    penalties: Floats,
    start: Floats,
    train: Indices,
    test: Indices,
    ctx: Context,
) -> Floats:
    counts = keep * np.bincount(train, minlength=net.family.n).astype(np.uint8)
    return net.fit(counts, penalties, start, COARSE).scores(test).transpose(2, 0, 1)


def validate(
    net: Net,
    penalties: Floats,
    start: Floats,
    ctx: Context,
    keep: Flags,
    splits: Splits,
    criterion: Criterion,
) -> tuple[Floats, Floats, Floats]:
    """The criterion and its standard error for each fit, and the first repeat's held-out scores.

    The splits are over all rows. A fit trains only on those in its row of ``keep``.
    """
    family = net.family
    held_out: list[Floats] = []

    def score(predictions: Floats, rows: Indices) -> Estimate:
        scores = np.ascontiguousarray(predictions.transpose(1, 2, 0))
        if not held_out:
            held_out.append(np.full((len(keep), family.K, family.n), np.nan))
            held_out[0][..., rows] = scores
        return criterion(scores, rows, keep[:, rows])

    task = functools.partial(_predict, net, keep, penalties, start)
    curve = cross_validate(task, score, splits, family.n, ctx)
    return curve.values, curve.se, held_out[0]
