"""Data as the kernels want them: padded, and centred and scaled so that rounding cannot matter."""

from dataclasses import dataclass

import numpy as np

from robusthd._cext.runtime import padded
from robusthd._parallel import Context
from robusthd._typing import Floats
from robusthd.preprocessing.scaling import FAR, robust_center_scale, scaled


@dataclass(frozen=True)
class Conditioned:
    """``Z[:n] = (X - center) / scale``. Without an intercept nothing is centred."""

    Z: Floats
    center: Floats
    scale: Floats

    @classmethod
    def of(cls, X: Floats, intercept: bool, ctx: Context = Context(0)) -> "Conditioned":  # noqa: B008
        n, p = X.shape
        self = cls(padded(n, p), np.empty(p), np.empty(p))

        def fill(part: slice) -> None:
            block = X[:, part]
            center, scale, fell_back = robust_center_scale(block)
            if fell_back.any():  # A mean could follow an outlier, and swamp the other values.
                center[fell_back] = np.median(block[:, fell_back], axis=0)
            self.scale[part] = np.where(
                scale > 0, scale, np.where(center != 0, np.abs(center), 1.0)
            )
            self.center[part] = center * intercept
            scaled(block, self.center[part], self.scale[part], FAR, out=self.Z[:n, part])

        ctx.by_columns(fill, n, p)
        return self

    def restore(self, intercepts: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Coefficients on Z, (...,) and (..., p), as coefficients on X."""
        slopes = slopes / self.scale
        return intercepts - slopes @ self.center, slopes
