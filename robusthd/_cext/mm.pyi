from robusthd._typing import Floats, Indices

class Regression:
    def __init__(
        self, Z: Floats, y: Floats, n: int, c: float, share: float, zero: float
    ) -> None: ...

class Elemental(Regression):
    def draw(
        self, sizes: Indices, counts: Indices, first: int, every: int, seed: int
    ) -> list[tuple[Floats, Floats]]: ...

class Descent(Regression):
    def improve(
        self, starts: Floats, scales: Floats, iterations: int, tolerance: float, fixed: bool = False
    ) -> bool: ...
