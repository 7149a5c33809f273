"""The cross-validation loop."""

import functools
import itertools
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robusthd._parallel import Context, column_blocks
from robusthd._typing import Array, Floats, Indices
from robusthd.selection.splits import Split, Splits

_SCORED = 500_000  # Predictions that one task scores.


@dataclass(frozen=True)
class _Linear:
    """Predictions that are worked out when they are read, as ``self[:, fits]``."""

    intercepts: Floats
    slopes: Floats
    X: Floats

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.X), *self.intercepts.shape

    def __getitem__(self, key: tuple[slice, slice]) -> Floats:
        intercepts, K = self.intercepts[key[1]], self.intercepts[0].size
        return _scores(intercepts, self.slopes[key[1].start * K : key[1].stop * K], self.X)


def _scores(intercepts: Floats, slopes: Any, X: Floats) -> Floats:
    with np.errstate(over="ignore", invalid="ignore"):
        scores = slopes @ X.T
        scores += intercepts.reshape(-1, 1)
    return scores.T.reshape(len(X), *intercepts.shape)


Predictions: TypeAlias = Array | _Linear  # (test rows, fits), or (test rows, fits, K).
# (training rows, test rows, context) -> the predictions of every fit.
FoldTask = Callable[[Indices, Indices, Context], Predictions]
# (a repeat's predictions by some of the fits, its rows, those fits) -> losses and standard errors.
Scorer = Callable[[Array, Indices, slice], tuple[Floats, Floats]]
# (the result of the task alongside, that of a fold's task) -> the fold's predictions.
Completion = Callable[[Any, Any], Predictions]


def linear(intercepts: Floats, slopes: Any, X: Floats, rows: Indices) -> Predictions:
    """For m fits, with K dense or sparse rows of ``slopes`` each, in whichever form is smaller."""
    if not isinstance(slopes, np.ndarray) and X.size > _SCORED:
        used = np.flatnonzero(np.bincount(slopes.indices))
        if 2 * len(used) < X.shape[1]:
            X, slopes = X.T[used].T, slopes[:, used]
    X = X.T.take(rows, axis=1).T
    if len(X) * intercepts.size > X.size + intercepts.size * X.shape[1]:
        return _Linear(
            intercepts, slopes if isinstance(slopes, np.ndarray) else slopes.toarray(), X
        )
    return _scores(intercepts, slopes, X)


@dataclass(frozen=True)
class Curve:
    values: Floats
    se: Floats  # With one repeat the loss's own; with several, their standard deviation.
    first: list[Predictions]  # Of the first repeat's splits.
    alongside: Any


def _fold(task: FoldTask, split: Split, ctx: Context) -> Predictions:
    try:
        return task(*split, ctx)
    except ValueError as error:
        raise ValueError(
            f"A training set of {len(split[0])} rows could not be fitted: {error} "
            "More folds (cv=) make the training sets larger."
        ) from error


def _run(call: Callable[[Context], Any], ctx: Context) -> Any:
    return call(ctx)


def run_folds(
    task: FoldTask, splits: Sequence[Split], ctx: Context, *before: Callable[[Context], Any]
) -> list[Any]:
    """The results of the tasks ``before``, and then of ``task`` on each split. All must pickle:
    use ``functools.partial`` of a module's function."""
    calls: list[Callable[[Context], Any]] = [
        *before,
        *(functools.partial(_fold, task, split) for split in splits),
    ]
    return ctx.map(_run, calls, "cross-validation", coarse=True)


def pooled(outputs: Sequence[Predictions], fits: slice) -> Array:
    """In one memory order, whatever pickling did to it, so that sums round alike."""
    parts = [each[:, fits] for each in outputs]
    out = np.empty((*parts[0].shape[1:], sum(map(len, parts))))
    return np.concatenate(parts, out=np.moveaxis(out, -1, 0))


def cross_validate(
    task: FoldTask,
    score: Scorer,
    splits: Splits,
    n: int,
    ctx: Context,
    alongside: Callable[[Context], Any] | None = None,
    complete: Completion | None = None,
) -> Curve:
    """Run ``task`` on every split of n rows, and ``score`` each repeat, a block of fits at a time.

    ``alongside`` is one more task, usually the fit to all rows, that shares the workers. If
    the folds' predictions depend on it, ``complete`` finishes them.
    """
    everything = np.arange(n)
    repeats = splits.repeats + [[(everything, everything)]] * (splits.apparent_share > 0)
    before = [] if alongside is None else [alongside]
    results = deque(run_folds(task, list(itertools.chain(*repeats)), ctx, *before))
    extra = results.popleft() if before else None
    finished = functools.partial(complete, extra) if complete else lambda output: output
    outputs = [[finished(results.popleft()) for _ in repeat] for repeat in repeats]
    rows = [np.concatenate([test for _, test in repeat]) for repeat in repeats]

    def scores(fits: slice, _: Context) -> Floats:
        return np.array(
            [score(pooled(o, fits), r, fits) for o, r in zip(outputs, rows, strict=True)]
        )

    blocks = column_blocks(len(rows[0]), outputs[0][0].shape[1], _SCORED)
    losses, errors = np.concatenate(ctx.map(scores, blocks, "losses"), axis=2).swapaxes(0, 1)
    se = errors[0]
    if splits.apparent_share:
        losses = (1 - splits.apparent_share) * losses[:-1] + splits.apparent_share * losses[-1]
        se = np.full_like(se, np.nan)
    if len(losses) > 1:
        with np.errstate(over="ignore", invalid="ignore"):
            se = losses.std(axis=0, ddof=1)
    return Curve(losses.mean(axis=0), se, outputs[0], extra)
