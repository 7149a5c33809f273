"""The kernels of the trimmed elastic net, against R's solutions and the optimality conditions."""

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json
from scipy.special import expit, logsumexp, softmax

from robusthd._cext.enet import ElasticNet
from robusthd._cext.runtime import padded
from robusthd._cext.trimmed_net import TrimmedClasses, bianco_yohai, fit_each
from robusthd._cext.trimmed_scatter import TrimmedScatter
from robusthd._cext.trimmed_squares import TrimmedSquares

CASES = read_json("enet_lts")["cases"]


def solve(X, y, K, l1, l2, intercept=True, grouped=False, w=None, factors=None):
    """K = 0 is least squares. Returns intercepts, slopes (K, p), objective and convergence."""
    n, p = X.shape
    Z = padded(n, p)
    Z[:n] = X
    if K:
        problem = TrimmedClasses(Z, y.astype(np.intp), np.bincount(y), K, intercept, grouped)
    else:
        problem, K = TrimmedSquares(ElasticNet(Z, n, intercept), y, n), 1
    counts = np.ones((1, n), np.uint8) if w is None else w[None].astype(np.uint8)
    start, factors = np.zeros((1, K * (p + 1))), None if factors is None else factors[None]
    (state,), (twice,), (ok,) = fit_each(problem, counts, np.array([[l1, l2]]), start, factors)
    return state[:K], state[K:].reshape(K, p), twice / 2, ok


@pytest.mark.parametrize("version", ["raw", "reweighted"])
@pytest.mark.parametrize("name", CASES)
def test_r_solutions_on_r_subsets(name, version):
    case = CASES[name]
    frame, fit = read_csv("enet_lts", case["train"]), case[version]
    if version == "raw":
        frame = frame.iloc[case["best_subset"]]
    else:
        frame = frame.drop(index=case["raw"]["flagged_rows"])
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    K = {"gaussian": 0, "binomial": 1, "multinomial": 3}[case["family"]]
    mean, sd, level = X.mean(axis=0), X.std(axis=0, ddof=1), 0 if K else y.mean()
    y = y - y.min() if K else y - level
    slopes = solve((X - mean) / sd, y, K, len(y) * fit["l1"], len(y) * fit["l2"], False)[1] / sd
    ours = np.column_stack([level - slopes @ mean, slopes])
    theirs = fit["coefficients_converged"]
    theirs = pd.DataFrame(theirs if K > 1 else {"y": theirs}).to_numpy().T
    np.testing.assert_allclose(ours, theirs, atol=1e-5, rtol=0)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("alpha", [0, 0.1, 1])
@pytest.mark.parametrize("shape", [(70, 6), (30, 150)])
@pytest.mark.parametrize(("K", "grouped"), [(1, False), (2, False), (4, False), (4, True)])
def test_classifiers_are_optimal(K, grouped, shape, alpha, intercept):
    rng = np.random.default_rng(K)
    X = rng.standard_normal(shape) + 0.7 * rng.standard_normal((shape[0], 1))
    y = np.arange(shape[0]) % max(K, 2)
    X[:, :4] += 1.5 * (y[:, None] == np.arange(4))
    w, f = rng.choice([0, 1, 1, 2], shape[0]), rng.uniform(0.5, 2, shape[1])
    X[w == 0] *= 1e4
    l1, l2 = 0.8 * alpha, 0.8 * (1 - alpha)
    b0, b, objective, converged = solve(X, y, K, l1, l2, intercept, grouped, w, f)
    scores = X @ b.T + b0
    every = scores if K > 1 else np.column_stack([0 * y, scores])
    member = y[:, None] == np.arange(every.shape[1])
    residuals = w[:, None] * (member - softmax(every, axis=1))[:, -K:]
    pull = residuals.T @ X - l2 * f**2 * b
    size = np.hypot.reduce(b, keepdims=True) if grouped else np.abs(b)
    pull -= l1 * f * b / np.where(size > 0, size, 1)
    excess = np.hypot.reduce(pull, keepdims=True) if grouped else np.abs(pull)
    assert converged
    assert (excess <= l1 * f * (size == 0) + 2e-6).all()
    np.testing.assert_allclose(residuals.sum(axis=0) if intercept else b0, 0, atol=2e-6)
    loss = w @ (logsumexp(every, axis=1) - every[member])
    assert objective == pytest.approx(
        loss + np.sum(l1 * f * size + l2 / 2 * (f * size) ** 2), 1e-12
    )


def test_far_rows_do_not_stall_the_steps():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((60, 3))
    y = (rng.random(60) < expit(2 * X[:, 0])).astype(int)
    alone = solve(X[1:], y[1:], 1, 0.5, 0.5)
    X[0], y[0] = 1e5 * alone[1], 1
    np.testing.assert_allclose(solve(X, y, 1, 0.5, 0.5)[1], alone[1], atol=1e-7)


def test_bianco_yohai_score():
    values = [bianco_yohai(m) for m in (-3, 0, 3)]
    np.testing.assert_allclose(values, [0.400305, 0.635419, 1.348145], atol=1e-6)
    assert bianco_yohai(1e300) - bianco_yohai(-1e300) < 3


def test_mcd_finds_a_cluster_and_reports_ties():
    rng = np.random.default_rng(0)
    clouds = np.array([[1, 0], [0.95, 0.3]]) @ rng.standard_normal((2, 2, 200))
    clouds[0, :, :60] = [[1.5], [-1.5]] + 0.2 * rng.standard_normal((2, 60))
    clouds[1, :, :150] = 3
    squares = TrimmedScatter(200, 2).distances(clouds, np.abs(clouds[:, 0]), 5.3)
    assert squares[0, :60].min() > 10 > squares[0, 60:].max()
    assert np.isnan(squares[1]).all()
