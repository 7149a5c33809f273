"""MM regression for a chain of nested models, which share their starts and their solutions.

The S-estimate of each model is the winner of a race. Exact fits to random rows get a few steps of
descent, the better ones get more, and the best solutions of the smaller and the larger models
join in. With many rows the race is run on a sample, and only its finalists see them all.
"""

import functools
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from robusthd._cext import rho_arrays
from robusthd._cext.mm import Descent, Elemental
from robusthd._cext.runtime import padded
from robusthd._parallel import Context
from robusthd._typing import Floats, Indices
from robusthd.estimators.lars.nested import Problem, Submodels, least_squares

M_CONSTANT = 4.685061  # Efficiency 95% at the normal.
N_RESAMPLE = 500

_HEATS = ((0.2, 2), (0.04, 6))  # The share of the starts that runs, and for how many iterations.
_FINALISTS = 4
_SAMPLE = 1000  # Rows on which the race is run, if there are over twice as many.
_FULL_SEARCH = 40  # Models up to this size get every start.
_FEW_COLUMNS = 5  # Up to this size, some random start is almost surely clean.
_TASK = 2e7  # Multiply-adds that are worth a thread.
_MAX_ITERATIONS = 2500


class Field(NamedTuple):
    """Candidates for one model."""

    betas: Floats
    scales: Floats

    def take(self, rows: Any) -> "Field":
        return Field(self.betas.take(rows, axis=0), self.scales.take(rows))

    def best(self, count: int) -> "Field":
        return self.take(self.scales.argsort()[:count])

    def distinct(self, count: int, tolerance: float = 1e-4) -> "Field":
        """The best, of which those with the same scale count as one."""
        scales = self.scales.tolist()
        kept: list[int] = []
        for k in sorted(range(len(scales)), key=scales.__getitem__):
            if not kept or scales[k] > scales[kept[-1]] * (1 + tolerance):
                kept.append(k)
        return self.take(kept[:count])

    def resized(self, size: int) -> "Field":
        """As starts for a model with more or fewer columns."""
        betas = np.zeros((len(self.scales), size))
        betas[:, : self.betas.shape[1]] = self.betas[:, :size]
        return Field(betas, self.scales.copy())


def _joined(*fields: Field) -> Field:
    if len(fields) == 1:
        return fields[0]
    return Field(*map(np.concatenate, zip(*fields, strict=True)))


def _descent(problem: Problem, size: int, c: float) -> Descent:
    return Descent(problem.Z[:, :size], problem.y, problem.n, c, problem.breakdown, problem.zero)


def _tasks(work: float, most: int) -> int:
    """How many tasks to make; this must not depend on the threads, as the result depends on it."""
    return int(min(2 ** int(np.log2(max(work / _TASK, 1))), most))


class _Runner:
    """Improves fields of candidates, on several threads if they are large and ctx allows it."""

    def __init__(self, problem: Problem, size: int, ctx: Context) -> None:
        self.problem, self.ctx, self.descent = problem, ctx, _descent(problem, size, problem.c)

    def __call__(self, field: Field, iterations: int, tolerance: float) -> Field:
        count, size = field.betas.shape
        tasks = min(self.ctx.n_jobs, count)
        if tasks == 1 or count * self.problem.n * size * (size + 4 * min(iterations, 20)) < _TASK:
            self.descent.improve(*field, iterations, tolerance)
            return field

        def improve(k: int, _: Context) -> None:
            rows = slice(k, k + 1)
            descent = _descent(self.problem, size, self.problem.c)
            descent.improve(field.betas[rows], field.scales[rows], iterations, tolerance)

        self.ctx.map(improve, range(count), "MM starts")
        return field

    def settle(self, field: Field) -> Field:
        return self(field, 100, 1e-3).distinct(_FINALISTS)


def sample_of(problem: Problem, ctx: Context) -> Problem:
    width = problem.Z.shape[1]
    n = max(_SAMPLE, 10 * width)
    if problem.n <= 2 * n:
        return problem
    rows = np.sort(ctx.rng("rows").choice(problem.n, n, replace=False))
    Z, y = padded(n, width), padded(n, 1)[:, 0]
    Z[:n], y[:n] = problem.Z[rows], problem.y[rows]
    return replace(problem, Z=Z, y=y, n=n)


def random_starts(problem: Problem, sizes: Indices, n_resample: int, ctx: Context) -> list[Field]:
    # Random rows are hardly ever all clean, or of use, for a large model; the solutions that it
    # inherits are. So where there are such, it gets only as many as cost what a small model's do.
    share = (max(_FULL_SEARCH, sizes[0]) / np.maximum(sizes, 1)) ** 2
    counts = np.clip(n_resample * share, min(8, n_resample), n_resample).astype(np.intp)
    tasks = _tasks(counts @ (sizes + 20.0) * problem.n + counts[-1] * float(sizes[-1]) ** 3, 8)
    seeds = ctx.rng("starts").integers(2**63, size=tasks)

    def draw(first: int, _: Context) -> list[tuple[Floats, Floats]]:
        kernel = Elemental(
            problem.Z, problem.y, problem.n, problem.c, problem.breakdown, problem.zero
        )
        return kernel.draw(sizes, counts, first, tasks, seeds[first])

    parts = ctx.map(draw, range(tasks), "MM starts")
    if sizes[-1] > _FEW_COLUMNS:
        parts.append(_central_starts(problem, sizes))
    return [_joined(*(Field(*part) for part in each)) for each in zip(*parts, strict=True)]


def _central_starts(problem: Problem, sizes: Indices) -> list[tuple[Floats, Floats]]:
    """Least squares on the rows nearest to the centre: of the predictors, and of all variables.

    These are often clean when no random set of rows is. Their scale of 0 gets them into the race.
    """
    Z, y = problem.Z[: problem.n], problem.y[: problem.n]
    width, lengths = Z.shape[1], np.einsum("ij,ij->i", Z, Z)
    betas = []
    for distances in (lengths, lengths / width + y * y):
        rows = distances.argsort(kind="stable")[: (len(y) + width + 1) // 2]
        betas.append(least_squares(Z[rows], y[rows], sizes)[0])
    both = np.stack(betas, axis=1)
    return [(both[k, :, :size], np.zeros(2)) for k, size in enumerate(sizes)]


def _race(problem: Problem, fields: list[Field], ctx: Context) -> list[Field]:
    """The finalists of each model of a chain, from its random starts."""
    run = _Runner(problem, fields[-1].betas.shape[1], ctx)
    origin = Field(np.zeros((1, 0)), np.ones(1))
    finalists = [origin]
    for field in fields:
        count, size = field.betas.shape
        # The fewer rows a start is fitted to, the better its own scale foretells where it ends.
        # A model on its own inherits nothing, and makes up for that.
        effort = count * min((size + 2) / 12, 1 if len(fields) > 1 else 2.5)
        for share, iterations in _HEATS:
            field = run(field.best(max(int(share * effort), _FINALISTS)), iterations, 1e-2)
        inherited = finalists[-1].resized(size)
        finalists.append(run.settle(_joined(field.best(_FINALISTS), inherited)))
    finalists = finalists[1:]
    for k in reversed(range(len(fields) - 1)):
        inherited = run.settle(finalists[k + 1].resized(fields[k].betas.shape[1]))
        finalists[k] = _joined(finalists[k], inherited).distinct(_FINALISTS)
    return finalists


class _Fitted(NamedTuple):
    s_beta: Floats
    beta: Floats
    weights: Floats
    scale: float
    converged: bool


def _finish(problem: Problem, sample: Problem, fields: list[Field], ctx: Context) -> _Fitted:
    """The S-estimate and the M-step on all rows, from a model's finalists and its neighbours'."""
    own, *neighbours = fields
    size = own.betas.shape[1]
    run = _Runner(sample, size, ctx)
    if neighbours:
        inherited = run.settle(_joined(*(field.best(2).resized(size) for field in neighbours)))
        own = _joined(own, inherited).distinct(_FINALISTS)
    if sample is not problem:
        run = _Runner(problem, size, ctx)
        own = run.settle(run(own, 3, 1e-3).distinct(2))
    betas, scales = own.best(1)
    converged = run.descent.improve(betas, scales, _MAX_ITERATIONS, 1e-9)
    s_beta, scale = betas[0].copy(), float(scales[0])
    # At an exact fit the M-step only polishes the fit to the rows on it.
    scales[0] = max(scale, 10 * problem.zero)
    m_step = _descent(problem, size, M_CONSTANT)
    converged &= m_step.improve(betas, scales, _MAX_ITERATIONS, 1e-10, True) or scale == 0
    weights = bisquare_weights(problem.residuals(betas[0]), scale, problem.zero)
    return _Fitted(s_beta, betas[0], weights, scale, converged)


def bisquare_weights(residuals: Floats, scale: float, zero: float) -> Floats:
    """The M-step's weights; for an exact fit, 1 on it and 0 off it."""
    if scale == 0:
        return (np.abs(residuals) <= 50 * zero).astype(float)
    return rho_arrays.weights("bisquare", residuals, scale, M_CONSTANT)


def fit_mm(
    problem: Problem, sizes: Indices, ctx: Context, n_resample: int = N_RESAMPLE
) -> Submodels:
    """One fit for each of the increasing ``sizes``, which count the intercept."""
    sample = sample_of(problem, ctx)
    starts = random_starts(sample, sizes, n_resample, ctx)
    m, steps = len(sizes), float(sizes @ (sizes + 40.0))
    # Chains take the models in turn, so they are equally long and all begin with a small one.
    chains = _tasks(steps * sample.n * 4, 4 if m >= 16 else 2 if m >= 4 else 1)
    race = functools.partial(_race, sample)
    finalists = list(starts)
    for c, fields in enumerate(ctx.map(race, [starts[c::chains] for c in range(chains)], "MM")):
        finalists[c::chains] = fields
    around = [[finalists[j] for j in (k, k - 1, k + 1) if 0 <= j < m] for k in range(m)]
    finish = functools.partial(_finish, problem, sample)
    fits = ctx.map(finish, around, "MM fits", parallel=steps * problem.n * 10 > _TASK)

    betas = np.zeros((m, problem.Z.shape[1]))
    for beta, fit in zip(betas, fits, strict=True):
        beta[: len(fit.beta)] = fit.beta
    return Submodels(
        problem.coefficients(betas),
        np.array([fit.scale for fit in fits]) * problem.unit,
        np.array([fit.weights for fit in fits]),
        np.array([fit.converged for fit in fits]),
        problem.residuals(fits[-1].s_beta) / (fits[-1].scale or np.inf),
    )
