import numpy as np
from numpy.typing import NDArray

from robusthd._typing import Floats, Indices

LEAST_SCALE: float

class Solution:
    b0: float
    scale: float
    loss: float
    penalty: float
    objective: float
    boost: float
    converged: bool
    @property
    def columns(self) -> Indices: ...
    @property
    def slopes(self) -> Floats: ...
    @property
    def weights(self) -> NDArray[np.float32]: ...
    def forget_weights(self) -> Solution: ...
    def resembles(self, other: Solution, radius: float) -> bool: ...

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
    def weighted_fit(self, w: Floats, lam: float, start: Solution | None = None) -> Solution: ...
    def descend(
        self,
        start: Solution,
        lam: float,
        steps: int,
        tolerance: float,
        known: list[Solution] | None = None,
        radius: float = 0,
    ) -> Solution | None: ...
