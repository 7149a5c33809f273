"""EN-PY initial estimates: elastic nets on the halves that sensitivity components single out.

Peña and Yohai (1999), carried over to the elastic net by Cohen Freue et al. (2019).
"""

import itertools
from collections.abc import Sequence

import numpy as np

from robusthd._cext.descent import Descent, Solution
from robusthd._typing import Floats, Indices
from robusthd.estimators.pense.problem import Problem

_NEGLIGIBLE = 1e-12  # Of the largest eigenvalue.
_RESIDUAL_LIMIT = 2.0  # Scales; rows beyond it sit out the next round.


def _leading(basis: Floats, square: Floats) -> Floats:
    values, vectors = np.linalg.eigh(square)
    return basis @ vectors[:, values > _NEGLIGIBLE * max(values[-1], 0)][:, ::-1]


def _fit_rows(
    descent: Descent, n: int, rows: Indices, lam: float, start: Solution | None
) -> Solution:
    weights = np.zeros(n)
    weights[rows] = n / len(rows)
    return descent.weighted_fit(weights, lam, start)


def exact_components(problem: Problem, lam: float) -> Floats:
    """The left singular vectors of the changes in the fitted values as each row is left out."""
    n, descent = problem.n, problem.descent()
    whole = descent.weighted_fit(np.ones(n), lam)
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
    resid = problem.y[rows] - fit.b0 - Z @ fit.slopes
    if np.count_nonzero(ridge) > m:  # Rotate the penalised columns into m.
        rotated = np.linalg.qr((Z[:, ridge > 0] / np.sqrt(ridge[ridge > 0])).T, "r")
        Z = np.column_stack([np.transpose(rotated), Z[:, ridge == 0]])
        ridge = np.r_[np.ones(m), np.zeros(Z.shape[1] - m)]
    if problem.intercept:
        Z, ridge = np.column_stack([np.ones(m), Z]), np.append(0.0, ridge)
    if Z.shape[1] == 0:
        return Z
    # H = root root', and with root = QR it is Q (R R') Q', which needs no m x m matrix.
    root = np.linalg.qr(np.vstack([Z, np.diag(np.sqrt(ridge))]))[0][:m]
    pull = resid / np.maximum(1 - np.einsum("ij,ij->i", root, root), 1e-8)
    pull /= np.abs(pull).max() or 1.0
    Q, R = np.linalg.qr(root)
    changes = (R @ root.T) * pull
    return _leading(Q, changes @ changes.T)


def _halves(pscs: Floats, rows: Indices, n: int) -> Floats:
    """The weights of each distinct half: the smallest, the largest and the most central rows."""
    size = min(max(len(rows) // 2, 3), len(rows))
    # Fixing the signs, and rounding, keeps ties (as among dummies) independent of the units.
    pscs = np.round(pscs.T / np.abs(pscs).max(axis=0)[:, None], 7)
    pscs *= np.sign(pscs[np.arange(len(pscs)), np.abs(pscs).argmax(axis=1)])[:, None]
    keys = np.stack([pscs, -pscs, np.abs(pscs)], axis=1).reshape(-1, len(rows))
    chosen = np.zeros((len(keys), n), bool)
    np.put_along_axis(chosen, rows[np.argsort(keys, kind="stable")[:, :size]], True, axis=1)
    distinct = {each.tobytes(): number for number, each in enumerate(chosen)}
    return chosen[list(distinct.values())] * (n / size)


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
    found = [_fit_rows(descent, n, subset, lam, None) for subset in subsets]
    seen, least, fit = set(), np.inf, None
    for _ in range(rounds):
        seen.add(rows.tobytes())
        fit = _fit_rows(descent, n, rows, lam, fit)
        found.append(fit)
        if n_components == 0:
            break
        pscs = components(problem, rows, fit, lam)[:, :n_components]
        if pscs.size:
            found += [descent.weighted_fit(w, lam, fit) for w in _halves(pscs, rows, n)]
        fit = min(found, key=lambda each: each.objective)
        rows = np.flatnonzero(np.abs(problem.residuals(fit)) <= _RESIDUAL_LIMIT * fit.scale)
        if fit.objective > least * (1 - 1e-6) or len(rows) < 3 or rows.tobytes() in seen:
            break
        least = fit.objective
    return sorted(found, key=lambda each: each.objective)
