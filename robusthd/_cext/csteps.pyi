from robusthd._typing import Array, Floats, Indices

class TrimmedProblem:
    n: int
    h: int
    l1: float
    l2: float
    least_gain: float
    state_size: int
    def __init__(self, strata: Indices, quota: Indices, state_size: int) -> None: ...
    def be_rough(self) -> None: ...
    def subsets_from_rows(self, rows: Indices) -> Array: ...
    def subsets_from_states(self, states: Floats) -> Array: ...
    def subset_from_costs(self, costs: Floats) -> Array: ...
    def descend(
        self,
        subsets: Array,
        states: Floats | None,
        steps: int,
        scans: int = ...,
        refits: bool = True,
        width: int = 0,
    ) -> tuple[Array, Floats, Floats, Floats, Array]: ...

def leaders(merits: Floats, count: int) -> Indices: ...
