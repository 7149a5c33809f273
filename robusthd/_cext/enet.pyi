from robusthd._typing import Floats

class ElasticNet:
    n: int
    p: int
    def __init__(self, X: Floats, n: int, intercept: bool, normalize: bool = False) -> None: ...
    def set_penalty_factors(self, l1_factor: Floats, l2_factor: Floats) -> None: ...
    def fit(
        self, y: Floats, w: Floats, l1: float, l2: float, start: Floats | None = None
    ) -> tuple[float, Floats, Floats, float, bool]: ...
