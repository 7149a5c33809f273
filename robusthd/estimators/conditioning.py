"""Data as the kernels want them: padded, and centred and scaled so that rounding cannot matter."""

from dataclasses import dataclass

import numpy as np

from robusthd._cext.runtime import padded
from robusthd._typing import Floats
from robusthd.preprocessing import robust_center_scale

_FAR = 1e75  # In robust scales. Sums of squares of such values still do not overflow.


def standardized(
    values: Floats, center: Floats | float, scale: Floats | float, out: Floats | None = None
) -> Floats:
    """``(values - center) / scale``, 0 where the scale is, and clipped short of overflow."""
    with np.errstate(over="ignore"):
        out = np.subtract(values, center, out=out)
        out /= np.where(scale > 0, scale, np.inf)
    return np.clip(out, -_FAR, _FAR, out=out)


@dataclass(frozen=True)
class Conditioned:
    """``Z[:n] = (X - center) / scale``. Without an intercept nothing is centred."""

    Z: Floats
    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats, intercept: bool) -> "Conditioned":
        center, scale, fell_back = robust_center_scale(X)
        if fell_back.any():  # A mean could follow an outlier, and swamp the other values.
            center[fell_back] = np.median(X[:, fell_back], axis=0)
        scale = np.where(scale > 0, scale, np.where(center != 0, np.abs(center), 1.0))
        center = center * intercept
        Z = padded(*X.shape)
        standardized(X, center, scale, out=Z[: len(X)])
        return cls(Z, center, scale)

    def restore(self, intercepts: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Coefficients on Z, (...,) and (..., p), as coefficients on X."""
        slopes = slopes / self.scale
        return intercepts - slopes @ self.center, slopes
