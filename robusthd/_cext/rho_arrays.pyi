from robusthd._typing import Floats

def rho_tilde_sum(kind: str, r: Floats, s: float, c: float) -> float: ...
def weights(kind: str, r: Floats, s: float, c: float) -> Floats: ...
def curvatures(kind: str, r: Floats, s: float, c: float) -> Floats: ...
def m_scale(
    kind: str,
    r: Floats,
    c: float,
    target: float,
    start: float = 0,
    tolerance: float = 1e-13,
    zero: float = 0,
) -> float: ...
