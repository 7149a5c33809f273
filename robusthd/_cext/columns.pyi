from robusthd._typing import Flags, Floats, Indices

def center_scale(X: Floats, robust: bool, fallback: bool) -> tuple[Floats, Floats, Flags]: ...
def products(V: Floats, Z: Floats, out: Floats) -> None: ...
def residuals(y: Floats, b0: float, Z: Floats, places: Indices, slopes: Floats) -> Floats: ...

class Against:
    def __init__(
        self,
        y: Floats,
        center: float,
        scale: float,
        kind: int,
        clip: float,
        quantile: float,
        tolerance: float,
    ) -> None: ...
    def correlations(self, X: Floats, center: Floats, scale: Floats) -> Floats: ...
    def largest_product(
        self, X: Floats, center: Floats, scale: Floats, normalize: bool, intercept: bool
    ) -> float: ...
