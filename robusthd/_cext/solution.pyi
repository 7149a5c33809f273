from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from robusthd._typing import Floats, Indices

class Solution:
    b0: float
    scale: float
    loss: float
    penalty: float
    objective: float
    boost: float
    converged: bool
    columns: Indices
    slopes: Floats
    weights: NDArray[np.float32]
    def without_weights(self) -> Solution: ...

def side_by_side(solutions: Sequence[Solution]) -> tuple[Floats, Indices, Indices]: ...
