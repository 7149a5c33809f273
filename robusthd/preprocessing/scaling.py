"""Centres and scales of the columns of an array."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from robusthd import _validate
from robusthd._cext.columns import center_scale
from robusthd._typing import Flags, Floats

Statistic: TypeAlias = str | Callable[[Floats], float]

FAR = 1e75  # In scales. Sums of squares of values clipped here do not overflow.


def robust_center_scale(X: Floats) -> tuple[Floats, Floats, Flags]:
    """Each column's median and MAD, or its mean and sd where the MAD is 0; and where that was so.

    A constant column has scale 0, and does not count as fallen back. A vector gives scalars.
    """
    X = np.asarray(X, dtype=float)
    if X.ndim == 1:
        center, scale, fell_back = center_scale(X[:, None], True, True)
        return center[0], scale[0], fell_back[0]
    return center_scale(X, True, True)


def scaled(
    X: Floats,
    center: Floats | float,
    scale: Floats | float,
    limit: float | None = None,
    out: Floats | None = None,
) -> Floats:
    """``(X - center) / scale``, with zeros where the scale is 0, and clipped to any ``limit``."""
    with np.errstate(over=None if limit is None else "ignore"):
        Z = np.subtract(X, center, out=out)
        Z /= np.where(scale > 0, scale, np.inf)
    return Z if limit is None else np.clip(Z, -limit, limit, out=Z)


@dataclass(frozen=True)
class Scaler:
    """The user's choice of centre and scale."""

    center_fun: Statistic = "median"
    scale_fun: Statistic = "mad"
    fallback: bool = True

    @classmethod
    def from_arguments(cls, center_fun: Any, scale_fun: Any, fallback: Any = True) -> "Scaler":
        def checked(fun: Any, name: str, known: tuple[str, str]) -> Statistic:
            if callable(fun):
                return fun
            return _validate.choice(fun, f"{name}, unless a function,", known)

        return cls(
            checked(center_fun, "center_fun", ("median", "mean")),
            checked(scale_fun, "scale_fun", ("mad", "sd")),
            _validate.flag(fallback, "fallback"),
        )

    def __call__(self, X: Floats) -> tuple[Floats, Floats, Flags]:
        """As `robust_center_scale`, for a matrix."""
        if (self.center_fun, self.scale_fun) in (("median", "mad"), ("mean", "sd")):
            return center_scale(X, self.scale_fun == "mad", self.fallback)
        center, scale = _apply(self.center_fun, X, "center_fun"), self.scale(X)
        mean, sd, _ = center_scale(X, False, False)
        fell_back = (scale <= 1e-15 * np.abs(center)) & (sd > 0) & self.fallback
        scale[sd == 0] = 0
        return np.where(fell_back, mean, center), np.where(fell_back, sd, scale), fell_back

    def scale(self, X: Floats) -> Floats:
        """Without the fallback."""
        scale = _apply(self.scale_fun, X, "scale_fun")
        if (scale < 0).any():
            raise ValueError(f"scale_fun must not be negative; it returned {scale.min():g}.")
        return scale


def _apply(fun: Statistic, X: Floats, name: str) -> Floats:
    if isinstance(fun, str):
        center, scale, _ = center_scale(X, fun in ("median", "mad"), False)
        return center if fun in ("median", "mean") else scale
    # Copies, because the user's function may sort its argument in place.
    return np.array([_validate.number(fun(x.copy()), f"The result of {name}") for x in X.T])
