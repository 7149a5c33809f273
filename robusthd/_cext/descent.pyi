from robusthd._cext.solution import Solution
from robusthd._typing import Floats, Indices

LEAST_SCALE: float

class Descent:
    def __init__(
        self,
        X: Floats,
        y: Floats,
        intercept: bool,
        columns: Indices,
        f: Floats,
        g: Floats,
        rho: str,
        c: float,
        delta: float,
        exact: bool,
    ) -> None: ...
    def at(self, b0: float, columns: Indices, slopes: Floats, lam: float) -> Solution: ...
    def weighted_fits(
        self,
        weights: Floats,
        lams: Floats | float,
        start: Solution | None = None,
        with_weights: bool = True,
    ) -> list[Solution]: ...
