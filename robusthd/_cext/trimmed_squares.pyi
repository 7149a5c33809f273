from robusthd._cext.csteps import TrimmedProblem
from robusthd._cext.enet import ElasticNet
from robusthd._typing import Floats

class TrimmedSquares(TrimmedProblem):
    solver: ElasticNet
    l1: float
    l2: float
    def __init__(self, solver: ElasticNet, y: Floats, h: int) -> None: ...
