"""Which coefficients and rows to show first, when there is no room for all."""

import numpy as np
import pandas as pd

from robusthd._typing import Floats, Indices
from robusthd.preprocessing import robust_center_scale


def spreads(X: Floats, columns: Indices) -> Floats:
    """The MAD of these columns, or failing that their standard deviation."""
    if not len(columns):
        return np.empty(0)
    return robust_center_scale(np.asfortranarray(X[:, columns]))[1]


def largest_first(sizes: Floats) -> Indices:
    return np.argsort(-sizes, kind="stable")


def by_effect(X: Floats, slopes: Floats) -> Indices:
    """The columns with a non-zero slope (a row per score), by slope times spread."""
    sizes = np.abs(slopes).max(axis=0)
    active = np.flatnonzero(sizes)
    return active[largest_first(sizes[active] * spreads(X, active))]


def worst_rows(outliers: pd.DataFrame) -> Indices:
    """The positions of the flagged rows, by the size of their residuals."""
    flagged = np.flatnonzero(outliers["outlier"])
    return flagged[largest_first(np.abs(outliers["sresid"].to_numpy()[flagged]))]
