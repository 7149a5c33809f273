"""Data as the kernels want them: padded, and centred and scaled so that rounding cannot matter."""

from dataclasses import dataclass, replace

import numpy as np

from robusthd._cext.runtime import padded
from robusthd._parallel import SERIAL, Context
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.products import some_columns
from robusthd.preprocessing import screening_scores
from robusthd.preprocessing.scaling import FAR, robust_center_scale, scaled


@dataclass(frozen=True)
class Conditioned:
    """``Z[:n] = (source[:, columns] - center) / scale``. Only an intercept allows centring."""

    source: Floats
    columns: Indices
    intercept: bool
    Z: Floats
    center: Floats
    scale: Floats
    robust: Floats  # (2, p): what `robust_center_scale` gives for the source,
    fell_back: Flags  # and where that is a mean and an sd.

    @classmethod
    def of(
        cls, X: Floats, intercept: bool, ctx: Context = SERIAL, far: float = FAR
    ) -> "Conditioned":
        n, p = X.shape
        numbers, flags = np.empty((4, p)), np.empty(p, bool)
        self = cls(
            X, np.arange(p), intercept, padded(n, p), numbers[0], numbers[1], numbers[2:], flags
        )

        def fill(part: slice) -> None:
            block = X[:, part]
            center, scale, fell_back = robust_center_scale(block)
            self.robust[:, part], self.fell_back[part] = (center, scale), fell_back
            if fell_back.any():  # A mean could follow an outlier, and swamp the other values.
                center[fell_back] = np.median(block[:, fell_back], axis=0)
            self.scale[part] = np.where(
                scale > 0, scale, np.where(center != 0, np.abs(center), 1.0)
            )
            self.center[part] = center * intercept
            scaled(block, self.center[part], self.scale[part], far, out=self.Z[:n, part])

        ctx.by_columns(fill, n, p)
        return self

    @classmethod
    def response(cls, y: Floats, intercept: bool) -> "Conditioned":
        return cls.of(y[:, None], intercept)

    def select(self, columns: Indices) -> "Conditioned":
        """These columns, in this order."""
        if np.array_equal(columns, np.arange(len(self.scale))):
            return self
        Z = some_columns(self.Z, columns)
        parts = ("columns", "center", "scale", "robust", "fell_back")
        return replace(self, Z=Z, **{name: getattr(self, name)[..., columns] for name in parts})

    def relevance(self, part: slice, y: Floats, n_classes: int = 0) -> Floats:
        """`screening_scores` of these columns."""
        center, scale = self.robust[:, part]
        own = (center - self.center[part]) / self.scale[part], scale / self.scale[part]
        return screening_scores(self.Z[: len(y), part], y, n_classes, own)

    def restore(self, intercepts: Floats, slopes: Floats) -> tuple[Floats, Floats]:
        """Coefficients on Z, (...,) and (..., p), as coefficients on X."""
        slopes = slopes / self.scale
        return intercepts - slopes @ self.center, slopes
