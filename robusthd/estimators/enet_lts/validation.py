"""Cross-validation of fits to given subsets. It tunes, and understates the error on new data."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from robusthd._parallel import Context
from robusthd._typing import Array, Flags, Floats, Indices
from robusthd.estimators.enet_lts.families import Estimate, Family
from robusthd.estimators.enet_lts.net import COARSE, Net
from robusthd.selection import losses
from robusthd.selection.cv import Curve, FoldTask, Predictions, cross_validate, linear, run_folds
from robusthd.selection.splits import Split, Splits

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


def _in_training(keep: Flags, train: Indices) -> Array:
    return keep * np.bincount(train, minlength=keep.shape[-1]).astype(np.uint8)


def _predictions(net: Net, states: Floats, test: Indices) -> Predictions:
    return linear(*net.split(states), net.basis.Z, test)


def _predict(
    net: Net,
    keep: Flags,
    penalties: Floats,
    start: Floats,
    train: Indices,
    test: Indices,
    ctx: Context,
) -> Predictions:
    fits = net.fit(_in_training(keep, train), penalties, start, COARSE, ctx)
    return _predictions(fits.net, fits.states, test)


def _predict_along(
    net: Net, keep: Flags, penalties: Floats, train: Indices, test: Indices, ctx: Context
) -> Predictions:
    return _predictions(*net.along(_in_training(keep, train), penalties, ctx), test)


def _curve(
    task: FoldTask, keep: Flags, splits: Splits, criterion: Criterion, ctx: Context
) -> Curve:
    def score(predictions: Floats, rows: Indices, fits: slice) -> Estimate:
        return criterion(predictions.transpose(1, 2, 0), rows, keep[fits].take(rows, axis=1))

    return cross_validate(task, score, splits, keep.shape[1], ctx)


def validate(
    net: Net,
    penalties: Floats,
    start: Floats,
    ctx: Context,
    keep: Flags,
    splits: Splits,
    criterion: Criterion,
) -> Curve:
    """The splits are over all rows. A fit trains only on those in its row of ``keep``."""
    task = functools.partial(_predict, net, keep, penalties, start)
    return _curve(task, keep, splits, criterion, ctx)


def validate_along(
    net: Net, penalties: Floats, keep: Flags, splits: Splits, criterion: Criterion, ctx: Context
) -> Curve:
    """`validate` for falling penalties that all keep the same rows."""
    task = functools.partial(_predict_along, net, keep, penalties)
    return _curve(task, np.broadcast_to(keep, (len(penalties), len(keep))), splits, criterion, ctx)


def held_out(
    net: Net, penalties: Floats, start: Floats, ctx: Context, keep: Flags, folds: Sequence[Split]
) -> list[Predictions]:
    """As `Curve.first`, without a criterion."""
    return run_folds(functools.partial(_predict, net, keep, penalties, start), folds, ctx)


def by_row(predictions: Sequence[Predictions], folds: Sequence[Split], n: int) -> Floats:
    """Those of each fold as scores, (fits, K, n)."""
    _, m, K = predictions[0].shape
    scores = np.full((m, K, n), np.nan)
    for each, (_, test) in zip(predictions, folds, strict=True):
        scores[..., test] = each[:, 0:m].transpose(1, 2, 0)
    return scores
