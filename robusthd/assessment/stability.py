"""How often each variable is selected when the procedure is repeated on subsamples."""

import functools
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from robusthd._data import Data
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.assessment.refit import Refit

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Stability(pd.Series):
    """Selection frequencies from 0 to 1, the highest first."""

    def plot(self, ax: Any = None, *, max_labels: int = 30) -> "Figure":
        """Plot the ``max_labels`` highest frequencies, on ``ax`` if it is given."""
        from robusthd.plotting import plot_stability

        return plot_stability(self, ax, max_labels=max_labels)


def selection_frequencies(
    refit: Refit, units: Indices, count: int, fraction: float, ctx: Context
) -> Floats:
    """The share of ``count`` subsamples that select a column of each unit (column or group)."""
    task = functools.partial(_selected, refit, fraction)
    frequencies = np.zeros(units.max(initial=-1) + 1)
    for columns in ctx.map(task, range(count), "subsamples", coarse=True):
        frequencies[np.unique(units[columns])] += 1
    return frequencies / count


def _subsample(data: Data, fraction: float, rng: np.random.Generator) -> Indices:
    strata = np.zeros(data.n) if data.strata is None else data.strata
    members = (rng.permutation(np.flatnonzero(strata == s)) for s in np.unique(strata))
    return np.sort(np.concatenate([m[: int(np.ceil(fraction * len(m) - 1e-9))] for m in members]))


def _selected(refit: Refit, fraction: float, _: int, ctx: Context) -> Indices:
    rows = _subsample(refit.data, fraction, ctx.rng())
    try:
        fit = refit.fit(rows, ctx)
    except ValueError as error:
        raise ValueError(
            f"A subsample of {len(rows)} rows could not be fitted: {error} "
            "A larger fraction= makes the subsamples larger."
        ) from error
    return fit.path.slopes_at(fit.index).indices
