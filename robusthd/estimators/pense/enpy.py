"""EN-PY initial estimates: elastic nets on the halves that sensitivity components single out.

Peña and Yohai (1999), carried over to the elastic net by Cohen Freue et al. (2019).
"""

import itertools
from collections.abc import Sequence

import numpy as np

from robusthd._cext import sensitivity
from robusthd._cext.descent import Descent
from robusthd._cext.solution import Solution
from robusthd._typing import Floats, Indices
from robusthd.estimators.pense.problem import Problem

_NEGLIGIBLE = 1e-12  # Of the largest eigenvalue.
_RESIDUAL_LIMIT = 2.0  # Scales; rows beyond it sit out the next round.


def _leading(basis: Floats, square: Floats) -> Floats:
    values, vectors = np.linalg.eigh(square)
    return basis @ vectors[:, values > _NEGLIGIBLE * max(values[-1], 0)][:, ::-1]


def _weights(n: int, subsets: Sequence[Indices]) -> Floats:
    weights = np.zeros((len(subsets), n))
    for own, rows in zip(weights, subsets, strict=True):
        own[rows] = n / len(rows)
    return weights


def _fit_rows(
    descent: Descent, n: int, rows: Indices, lam: float, start: Solution | None
) -> Solution:
    return descent.weighted_fits(_weights(n, [rows]), lam, start)[0]


def exact_components(problem: Problem, lam: float) -> Floats:
    """The left singular vectors of the changes in the fitted values as each row is left out."""
    n, descent = problem.n, problem.descent()
    whole = _fit_rows(descent, n, np.arange(n), lam, None)
    refits = (_fit_rows(descent, n, np.delete(np.arange(n), i), lam, whole) for i in range(n))
    fits = [(fit.columns, fit.slopes, fit.b0) for fit in itertools.chain([whole], refits)]
    labels = np.unique(np.concatenate([columns for columns, _, _ in fits]))
    coef = np.zeros((len(labels) + 1, n + 1))
    for column, (columns, slopes, b0) in zip(coef.T, fits, strict=True):
        column[np.searchsorted(labels, columns)], column[-1] = slopes, b0
    Z = problem.Z[:n, np.searchsorted(problem.labels, labels)]
    Q, R = np.linalg.qr(np.column_stack([Z, np.ones(n)]))
    changes = R @ (coef[:, :1] - coef[:, 1:])
    return _leading(Q, changes @ changes.T)


def components(problem: Problem, rows: Indices, fit: Solution, lam: float) -> Floats:
    """`exact_components` on these rows, as if leaving one out never changed the active set.

    Leaving out row k then moves the fitted values by H[:, k] r[k] / (1 - H[k, k]), where H is the
    hat matrix of a ridge fit to the active columns.
    """
    places, m = problem.places(fit), len(rows)
    Z, ridge = problem.Z[:, places][rows], m * lam * problem.l2[places]
    resid = problem.residuals(fit)[rows]
    if np.count_nonzero(ridge) > m:  # Rotate the penalised columns into m.
        rotated = np.linalg.qr((Z[:, ridge > 0] / np.sqrt(ridge[ridge > 0])).T, "r")
        Z = np.column_stack([np.transpose(rotated), Z[:, ridge == 0]])
        ridge = np.r_[np.ones(m), np.zeros(Z.shape[1] - m)]
    if Z.shape[1] + problem.intercept == 0:
        return Z
    return _leading(*sensitivity.changes(Z, ridge, resid, problem.intercept))


def central_rows(problem: Problem) -> list[Indices]:
    """Subsets of the rows nearest the centre: in the predictors, in y, and in both.

    A tight cluster of leverage points can mask itself from the sensitivity components, since no
    single row of it moves the fit, but not from these.
    """
    n, x, y = problem.n, problem.row_sizes(), problem.y**2
    both = x / (np.median(x) or 1.0) + y / 4
    by_x, by_y, by_both = (
        np.argsort(np.round(np.log1p(v), 7), kind="stable") for v in (x, y, both)
    )
    half, most = max(n // 2, 3), max(3 * n // 4, 3)
    return [by_x[:half], by_x[:most], by_y[:most], by_both[:half], by_both[:most]]


def candidates(
    problem: Problem,
    descent: Descent,
    lam: float,
    rounds: int,
    n_components: int | None,
    subsets: Sequence[Indices] = (),
) -> list[Solution]:
    """Initial estimates at one penalty, the best first. ``subsets`` of rows give further ones."""
    n, rows = problem.n, np.arange(problem.n)
    found = descent.weighted_fits(_weights(n, subsets), lam)
    seen, least, fit = set(), np.inf, None
    for _ in range(rounds):
        seen.add(rows.tobytes())
        fit = _fit_rows(descent, n, rows, lam, fit)
        found.append(fit)
        if n_components == 0:
            break
        pscs = components(problem, rows, fit, lam)[:, :n_components]
        found += descent.weighted_fits(sensitivity.halves(pscs, rows, n), lam, fit)
        fit = min(found, key=lambda each: each.objective)
        rows = np.flatnonzero(np.abs(problem.residuals(fit)) <= _RESIDUAL_LIMIT * fit.scale)
        if fit.objective > least * (1 - 1e-6) or len(rows) < 3 or rows.tobytes() in seen:
            break
        least = fit.objective
    return sorted(found, key=lambda each: each.objective)
