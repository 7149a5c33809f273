from robusthd._cext.csteps import TrimmedProblem
from robusthd._typing import Array, Floats, Indices

class TrimmedClasses(TrimmedProblem):
    tolerance: float
    bounded_merit: bool
    def __init__(
        self,
        X: Floats,
        classes: Indices,
        quota: Indices,
        n_scores: int,
        intercept: bool,
        grouped: bool,
    ) -> None: ...

def bianco_yohai(margin: float) -> float: ...
def set_factors(problem: TrimmedProblem, factors: Floats) -> None: ...
def fit_each(
    problem: TrimmedProblem,
    counts: Array,
    penalties: Floats,
    starts: Floats,
    factors: Floats | None = None,
) -> tuple[Floats, Floats, Array]: ...
def travel(
    problem: TrimmedProblem,
    penalties: Floats,
    subsets: Array,
    states: Floats,
    steps: int,
    refits: bool,
    near: int,
) -> None: ...
