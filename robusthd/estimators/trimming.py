"""Scales and 0/1 weights from trimmed residuals."""

import functools
import math
from statistics import NormalDist

import numpy as np

from robusthd._typing import Flags, Floats

_NORMAL = NormalDist()


@functools.lru_cache(256)
def consistency_factor(share: float) -> float:
    """What makes the root mean square of the central ``share`` of a normal sample its sd."""
    if share >= 1:
        return 1.0
    z = _NORMAL.inv_cdf((1 + share) / 2)
    return (1 - 2 * z * _NORMAL.pdf(z) / share) ** -0.5


def trimmed_scale(deviations: Floats, h: int) -> Floats:
    """The consistent scale from the h smallest of each row of ``deviations``."""
    smallest = np.partition(deviations**2, h - 1, axis=-1)[..., :h]
    return consistency_factor(h / deviations.shape[-1]) * np.sqrt(smallest.mean(axis=-1))


def rounding_error(y: Floats) -> Floats:
    """How far from zero the residuals of an exact fit to y can be."""
    size = np.abs(y)
    others = size[size > 0]  # Where most of y is 0, the rest sets the scale.
    typical = np.partition(others, len(others) // 2)[len(others) // 2] if len(others) else 0
    return 1e-13 * np.maximum(size, typical)


def within(deviations: Floats, scale: Floats, delta: float, y: Floats) -> Flags:
    """Rows inside the normal quantile 1 - delta. In an exact fit, those off by rounding only."""
    return np.abs(deviations) <= _NORMAL.inv_cdf(1 - delta) * scale[..., None] + rounding_error(y)


def subset_size(share: float, n: int) -> int:
    """The ceiling of share * n, without 0.55 * 100 counting as more than 55."""
    return math.ceil(share * n - 1e-9)
