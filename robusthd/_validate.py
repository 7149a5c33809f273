"""Checks of single arguments. Each returns the clean value, or raises naming the argument."""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from robusthd._typing import Floats, Seed


def _bounds(low: float, high: float, strict: bool) -> str:
    if math.isfinite(low) and math.isfinite(high):
        return f" {'strictly ' * strict}between {low:g} and {high:g}"
    if math.isfinite(low):
        return f" above {low:g}" if strict else f" of at least {low:g}"
    return ""


def _is_real(value: Any) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool)


def number(
    value: Any, name: str, low: float = -math.inf, high: float = math.inf, *, strict: bool = False
) -> float:
    """A finite real number from ``low`` to ``high``; with ``strict``, neither end."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    problem = f"{name} must be a finite number{_bounds(low, high, strict)}; got {value!r}."
    if not _is_real(value):
        raise TypeError(problem)
    if not (math.isfinite(value) and low <= value <= high) or (strict and value in (low, high)):
        raise ValueError(problem)
    return float(value)


def integer(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> int:
    """A whole number from ``low`` to ``high``; 5.0 counts, as it does in R."""
    problem = f"{name} must be a whole number{_bounds(low, high, False)}; got {value!r}."
    if not _is_real(value):
        raise TypeError(problem)
    if not (math.isfinite(value) and value == int(value) and low <= value <= high):
        raise ValueError(problem)
    return int(value)


def grid(values: Any, name: str, low: float = 0.0, high: float = math.inf) -> Floats:
    """One number or several, without repeats and largest first."""
    items = np.ravel(np.asarray(values, dtype=object))
    if items.size == 0:
        raise ValueError(f"{name} is empty; give a number or several.")
    return np.unique([number(item, name, low, high) for item in items])[::-1].copy()


def flag(value: Any, name: str) -> bool:
    if not (isinstance(value, numbers.Integral | np.bool_) and value in (0, 1)):
        raise TypeError(f"{name} must be True or False; got {value!r}.")
    return bool(value)


def choice(value: Any, name: str, options: Collection[str]) -> str:
    """One of ``options``, in any letter case."""
    by_case = {option.lower(): option for option in options}
    if not isinstance(value, str) or value.lower() not in by_case:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}; got {value!r}.")
    return by_case[value.lower()]


def entropy(seed: Seed) -> int:
    """The integer that stands for ``seed``: itself, or a draw from the generator or the system."""
    if seed is None or isinstance(seed, np.random.Generator | np.random.RandomState):
        return int(np.random.default_rng(seed).integers(2**63))
    if not _is_real(seed):
        raise TypeError(f"seed must be a whole number, a numpy Generator or None; got {seed!r}.")
    return integer(seed, "seed", 0)
