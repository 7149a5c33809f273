"""The shared solver against the optimality conditions, which characterise its solution."""

import numpy as np
import pytest

from robusthd._cext.enet import ElasticNet
from robusthd._cext.runtime import padded


def solver_for(X, intercept=True, normalize=False):
    block = padded(*X.shape)
    block[: len(X)] = X
    return ElasticNet(block, len(X), intercept, normalize)


def assert_optimal(X, y, w, l1, l2, solution, intercept, normalize, factors):
    b0, beta, resid, objective, converged = solution
    assert converged
    X, y, resid, w = X[w > 0], y[w > 0], resid[w > 0], w[w > 0]
    size = np.sqrt(w @ y**2)
    np.testing.assert_allclose(resid, y - b0 - X @ beta, atol=1e-8 * size)
    centred = X - intercept * (w @ X) / w.sum()
    norms = np.sqrt(w @ centred**2)
    threshold = l1 * factors * (norms if normalize else 1)
    gradient = centred.T @ (w * resid) - l2 * factors * beta
    error = np.where(beta, gradient - threshold * np.sign(beta), 0)
    error = np.where(beta, np.abs(error), np.abs(gradient) - threshold)
    assert np.all(error <= 1e-7 * size * norms + 1e-10 * size)
    assert abs(w @ resid) < 1e-8 * size if intercept else b0 == 0
    expected = w @ resid**2 / 2 + threshold @ np.abs(beta) + l2 * factors @ beta**2 / 2
    assert objective == pytest.approx(expected, rel=1e-9, abs=1e-12 * size**2)


def awkward_design(rng):
    n, p = rng.choice([3, 9, 30, 70, 150]), rng.choice([1, 4, 25, 90, 400])
    X = rng.standard_normal((n, p)) + rng.choice([0, 3]) * rng.standard_normal((n, 1))
    if rng.random() < 0.3:
        X = (X > 0.5).astype(float)
    if p > 3 and rng.random() < 0.5:
        X[:, 1], X[:, 2], X[:, 3] = X[:, 0], 1.0, X[:, 0] - 2 * X[:, -1]
    return X, X[:, :5].sum(axis=1) + rng.standard_normal(n)


@pytest.mark.parametrize("seed", range(150))
def test_a_chain_of_warm_starts_stays_optimal(seed):
    rng = np.random.default_rng(seed)
    X, y = awkward_design(rng)
    n, p = X.shape
    intercept, normalize = rng.random() < 0.8, rng.random() < 0.3
    factors = rng.uniform(0.2, 3, p) if rng.random() < 0.4 else np.ones(p)
    if rng.random() < 0.2:
        factors[-1] = 0
    solver = solver_for(X, intercept, normalize)
    solver.set_penalty_factors(factors, factors)
    w = np.ones(n)
    for _ in range(12):
        move = rng.integers(4)
        if move == 0:
            w = rng.random(n)
        elif move == 1:
            w = (rng.permutation(n) < 0.75 * n).astype(float)
        else:
            w[rng.integers(n, size=2)] = 0, 1
        if move != 3 or _ == 0:
            level = 10 ** rng.uniform(-4, 0) * (np.sqrt(n) if normalize else n)
            share = 1 if normalize else rng.choice([0, 0.05, 0.5, 0.95, 1, 1])
        l1, l2 = level * share, level * (1 - share)
        assert_optimal(X, y, w, l1, l2, solver.fit(y, w, l1, l2), intercept, normalize, factors)


@pytest.mark.parametrize("l2", [0, 5])
@pytest.mark.parametrize("shape", [(200, 10), (40, 200)])
def test_a_gross_row_leaves_no_trace_once_it_is_gone(shape, l2):
    rng = np.random.default_rng(0)
    X = rng.standard_normal(shape)
    y = X[:, :3].sum(axis=1) + rng.standard_normal(len(X))
    X[0] *= 1e12
    y[1] = 1e12
    w = np.ones(len(X))
    w[:2] = 0
    solver = solver_for(X)
    clean = solver.fit(y, w, 2.0, l2)[1]
    for row in (0, 1):
        solver.fit(y, np.where(np.arange(len(X)) == row, 1.0, w), 2.0, l2)
        np.testing.assert_allclose(solver.fit(y, w, 2.0, l2)[1], clean, atol=1e-8)


def test_no_penalty_is_least_squares():
    rng = np.random.default_rng(1)
    X, y = rng.standard_normal((50, 12)), rng.standard_normal(50)
    b0, beta, *_ = solver_for(X).fit(y, np.ones(50), 0, 0)
    expected = np.linalg.lstsq(np.c_[np.ones(50), X], y)[0]
    np.testing.assert_allclose(np.r_[b0, beta], expected, atol=1e-12)
