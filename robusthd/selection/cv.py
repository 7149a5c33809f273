"""The cross-validation loop."""

import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from robusthd._parallel import Context
from robusthd._typing import Array, Floats, Indices
from robusthd.selection.splits import Split, Splits

# (training rows, test rows, context) -> an array whose first axis runs over the test rows.
FoldTask = Callable[[Indices, Indices, Context], Array]
# (those arrays stacked over a repeat, their rows) -> losses and standard errors, of any one shape.
Scorer = Callable[[Array, Indices], tuple[Floats, Floats]]


@dataclass(frozen=True)
class Curve:
    values: Floats
    se: Floats  # With one repeat the loss's own; with several, their standard deviation.
    alongside: Any


def _fold(task: FoldTask, split: Split, ctx: Context) -> Array:
    try:
        return task(*split, ctx)
    except ValueError as error:
        raise ValueError(
            f"A training set of {len(split[0])} rows could not be fitted: {error} "
            "More folds (cv=) make the training sets larger."
        ) from error


def _run(call: Callable[[Context], Any], ctx: Context) -> Any:
    return call(ctx)


def cross_validate(
    task: FoldTask,
    score: Scorer,
    splits: Splits,
    n: int,
    ctx: Context,
    alongside: Callable[[Context], Any] | None = None,
) -> Curve:
    """Run ``task`` on every split of n rows, and ``score`` each repeat.

    ``alongside`` is one more task, usually the fit to all rows, that shares the workers. Both must
    pickle: use ``functools.partial`` of a module's function.
    """
    everything = np.arange(n)
    repeats = splits.repeats + [[(everything, everything)]] * (splits.apparent_share > 0)
    calls = [] if alongside is None else [alongside]
    calls += [functools.partial(_fold, task, split) for split in itertools.chain(*repeats)]
    outputs = iter(ctx.map(_run, calls, "cross-validation", coarse=True))
    extra = None if alongside is None else next(outputs)
    scores = [
        score(
            # One memory order, whatever pickling did to it, so that sums round alike.
            np.asfortranarray(np.concatenate([next(outputs) for _ in repeat])),
            np.concatenate([test for _, test in repeat]),
        )
        for repeat in repeats
    ]
    losses, se = np.array([loss for loss, _ in scores]), scores[0][1]
    if splits.apparent_share:
        losses = (1 - splits.apparent_share) * losses[:-1] + splits.apparent_share * losses[-1]
        se = np.full_like(se, np.nan)
    if len(losses) > 1:
        with np.errstate(over="ignore", invalid="ignore"):
            se = losses.std(axis=0, ddof=1)
    return Curve(losses.mean(axis=0), se, extra)
