"""The kernels of PENSE's search: sensitivity components, halves, and the minima of a penalty."""

import pickle

import numpy as np
import pytest

from robusthd._cext import minima, sensitivity
from robusthd.estimators.pense.problem import Loss, Problem
from robusthd.estimators.products import laid_out

RNG = np.random.default_rng(0)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("m", "k", "ridge"), [(30, 4, 0.0), (30, 9, 2.0), (12, 12, 0.5)])
def test_changes_are_those_of_leaving_each_row_out(m, k, ridge, intercept):
    X, y = RNG.standard_normal((m, k)), RNG.standard_normal(m)
    A = np.column_stack([np.ones((m, int(intercept))), X])
    penalty = np.diag([0.0] * intercept + [ridge] * k)

    def fitted(rows):
        return A @ np.linalg.solve(A[rows].T @ A[rows] + penalty, A[rows].T @ y[rows])

    whole = fitted(np.arange(m))
    C = np.column_stack([whole - fitted(np.delete(np.arange(m), i)) for i in range(m)])
    Q, S = sensitivity.changes(X, np.full(k, ridge), y - whole, intercept)
    found, expected = Q @ (np.tril(S) + np.tril(S, -1).T) @ Q.T, C @ C.T
    np.testing.assert_allclose(found / found.trace(), expected / expected.trace(), atol=1e-10)


def test_halves_are_distinct_and_blind_to_sign_and_size():
    component, rows = np.array([3.0, -1, 0, 0, 2, -2, 1, 0.5]), np.arange(1, 9)
    weights = sensitivity.halves(np.column_stack([component, -1e-9 * component]), rows, 10)
    assert [np.flatnonzero(w).tolist() for w in weights] == [
        [2, 3, 4, 6],
        [1, 5, 7, 8],
        [2, 3, 4, 8],
    ]
    assert set(weights.ravel()) == {0, 10 / 4}


@pytest.fixture
def two_lines():
    """Half of the rows follow each line, so there are two minima; and a start near each."""
    x = np.tile(np.linspace(1, 2, 15), 2)
    y = x * np.repeat([1, -1], 15) + np.repeat([0.02, 0.05], 15) * np.sin(9.0 * np.arange(30))
    ones, labels = np.ones(1), np.zeros(1, np.intp)
    problem = Problem(laid_out(x[:, None]), y, False, labels, ones, ones, Loss("bisquare", 1, 0.55))
    return problem, [problem.solution(0, np.array([slope]), 0) for slope in (-0.9, 0.9, 1.1)]


def slopes(level):
    return [round(each.slopes[0], 1) for each in level.best(5)]


@pytest.mark.parametrize(("keep", "expected"), [(1, [1]), (5, [1, -1])])
def test_a_level_keeps_the_best_distinct_minima(two_lines, keep, expected):
    (problem, starts), level = two_lines, minima.Level(1e-4, keep)
    level.offer(problem.descent(), starts)
    assert slopes(level) == expected


def test_a_sweep_carries_minima_both_ways_and_hands_on_the_rest(two_lines):
    problem, starts = two_lines
    levels, none = [minima.Level(lam, 5) for lam in (4e-4, 2e-4, 1e-4)], minima.Level(0, 1)
    levels[0].offer(problem.descent(), starts[:1])
    levels[2].offer(problem.descent(), starts[1:])
    minima.sweep(problem.descent(), [none, *levels, none])
    assert not minima.needs_sweep([none, *levels, none])
    assert list(map(slopes, levels)) == [[1, -1]] * 3
    assert [slopes(levels[2].dispatch(later=True)) for _ in range(2)] == [[1, -1], []]


def test_a_solution_pickles_with_or_without_its_weights(two_lines):
    start = two_lines[1][0]
    for solution, n in ((start, 30), (start.without_weights(), 0)):
        again = pickle.loads(pickle.dumps(solution))
        assert (again.slopes[0], again.scale, len(again.weights)) == (-0.9, start.scale, n)
