"""The losses by which this family is cross-validated, with their standard errors."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from robusthd._parallel import column_blocks
from robusthd._typing import Array, Floats, Indices
from robusthd.scale import tau_terms

WEIGHTED = {"wrmspe": 2, "wmape": 1}  # The power of the errors that is averaged.


def tau(y: Floats, predictions: Floats, rows: Indices, _: slice) -> tuple[Floats, Floats]:
    out = np.empty((2, predictions.shape[1]))
    for part in column_blocks(*predictions.shape):
        unit, terms = tau_terms(y[rows, None] - predictions[:, part])
        out[:, part] = _power_mean(terms, np.ones(len(rows)), 2, unit)
    return out[0], out[1]


def weighted(
    y: Floats, weights: Sequence[Array], power: int, predictions: Floats, rows: Indices, fits: slice
) -> tuple[Floats, Floats]:
    """``weights`` holds one vector per fit, or one for all."""
    out = np.empty((2, predictions.shape[1]))
    for j, column in enumerate(predictions.T):
        own = weights[(fits.start + j) % len(weights)][rows].astype(float)
        own = own if own.any() else own + 1
        size = np.where(own > 0, np.abs(y[rows] - column), 0)
        unit = size.max() or 1.0
        out[:, j] = _power_mean((size / unit) ** power, own, power, unit)
    return out[0], out[1]


def _power_mean(terms: Floats, weights: Floats, power: int, unit: Any) -> tuple[Any, Any]:
    """The root of a weighted mean, and by the delta method its standard error."""
    shares = weights / weights.sum()
    mean = shares @ terms
    value = unit * mean ** (1 / power)
    return value, value * np.sqrt(shares**2 @ (terms - mean) ** 2) / np.where(
        mean > 0, power * mean, 1
    )
