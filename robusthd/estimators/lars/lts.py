"""Reweighted least trimmed squares for nested models, from the starts of MM regression."""

import functools

import numpy as np

from robusthd._cext.enet import ElasticNet
from robusthd._cext.trimmed_squares import TrimmedSquares
from robusthd._parallel import Context
from robusthd._typing import Flags, Floats, Indices
from robusthd.estimators.lars.mm import N_RESAMPLE, random_starts, sample_of
from robusthd.estimators.lars.nested import Problem
from robusthd.estimators.subset_search import TO_THE_END, Candidates, descend
from robusthd.estimators.trimming import trimmed_scale, within

_DELTA = 0.0125  # Rows beyond this normal tail are left out of the refit.


def _fit(problem: Problem, starts: Floats, _: Context) -> tuple[Floats, Flags]:
    n, size = problem.n, starts.shape[1]
    h, y = n - int(problem.breakdown * (n - size)), problem.y[:n]
    if size == 0:
        return starts[0], within(y, trimmed_scale(y, h), _DELTA, y)
    solver = ElasticNet(problem.Z[:, :size], n, False)
    squares = TrimmedSquares(solver, y, h)
    states = np.column_stack([np.zeros(len(starts)), starts])
    field = Candidates(*squares.descend(squares.subsets_from_states(states), states, 2))
    raw = (
        descend(squares, field.best(len(starts) // 12 + 1), TO_THE_END, width=3)
        .best(1)
        .states[0, 1:]
    )
    residuals = problem.residuals(raw)
    kept = within(residuals, trimmed_scale(residuals, h), _DELTA, y)
    return solver.fit(y, kept.astype(float), 0.0, 0.0, raw)[1], kept


def fit_lts(problem: Problem, sizes: Indices, ctx: Context) -> list[tuple[Floats, Flags]]:
    """For each size, the coefficients of Z and the rows that they were refitted on.

    At a breakdown point of 1/2 the raw fit keeps (n + size + 1) // 2 rows.
    """
    fields = random_starts(sample_of(problem, ctx), sizes, N_RESAMPLE, ctx)
    count = int(np.clip(20_000 // problem.n, 12, 100))  # Many rows smooth the objective.
    starts = [field.best(count).betas for field in fields]
    return ctx.map(functools.partial(_fit, problem), starts, "LTS", parallel=problem.n >= 500)
