from robusthd._typing import Flags, Floats

class Locator:
    def __init__(
        self,
        n: int,
        location_rho: str,
        location_c: float,
        scale_rho: str = "bisquare",
        scale_c: float = 1,
        delta: float = 0.5,
    ) -> None: ...
    def location(self, x: Floats, scale: float) -> float: ...
    def location_scale(self, X: Floats) -> tuple[Floats, Floats, Flags]: ...
