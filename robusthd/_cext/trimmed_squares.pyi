from robusthd._cext.csteps import TrimmedProblem
from robusthd._cext.enet import ElasticNet
from robusthd._typing import Floats

class TrimmedSquares(TrimmedProblem):
    solver: ElasticNet
    def __init__(self, solver: ElasticNet, y: Floats, h: int) -> None: ...
