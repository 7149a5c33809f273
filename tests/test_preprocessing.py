"""Standardising, winsorizing and robust correlation, against R and the mathematics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from references import read_csv, read_json

import robusthd as rhd
from robusthd.preprocessing import robust_center_scale, screening_scores

R = {name: case["outputs"] for name, case in read_json("lars")["cases"].items()}


def load(name):
    frame = read_csv("lars", f"{name}.csv")
    return frame.drop(columns="y"), frame["y"]


def agree(ours, theirs):
    assert list(ours.index) == list(theirs)
    assert_allclose(ours, list(theirs.values()), rtol=1e-9)


@pytest.mark.parametrize(
    ("function", "case"),
    [(rhd.standardize, "standardize"), (rhd.rob_standardize, "robStandardize_fallback")],
)
def test_standardizing_equals_r(function, case):
    X, _ = load("small")
    data, center, scale = function(X, return_stats=True)
    agree(center, R[case]["center"])
    agree(scale, R[case]["scale"])
    pd.testing.assert_frame_equal(data, (X - center) / scale)


@pytest.mark.parametrize("kind", ["bivariate", "adjusted", "univariate"])
def test_correlations_equal_r(kind):
    X, y = load("contaminated")
    agree(rhd.cor_huber(X, y, type=kind), R["corHuber"][kind])
    X, y = load("small")
    agree(rhd.cor_huber(X.iloc[:, :3], y, type=kind), R["corHuber_ties"][kind])


def test_correlation_options_and_screening_equal_r(nci):
    agree(rhd.cor_huber(*load("small"), const=1.5, prob=0.9), R["corHuber_options"]["value"])
    r = rhd.cor_huber(nci.gene, nci.protein["KRT18"])
    agree(r[r.abs().nlargest(100).index], R["nci60_screening"]["value"])


def test_all_forms_of_correlation_agree_with_gaps_and_constants():
    X, y = load("small")
    X = X.assign(x2=X["x2"].mask(X.index < 4), flat=0.1)
    for table in (X, X.dropna()):
        matrix = rhd.cor_huber(table.assign(y=y))
        assert_allclose(matrix, matrix.T)
        assert_allclose(matrix["y"][:-1], rhd.cor_huber(y[table.index], table))
        assert matrix.loc["x2", "y"] == pytest.approx(rhd.cor_huber(X["x2"][4:], y[4:]))
        assert matrix["flat"].isna().all()


def test_winsorizing_equals_r():
    X, y = load("small")
    assert_allclose(rhd.winsorize(y), R["winsorize_vector"]["value"], rtol=1e-9)
    expected = pd.DataFrame(R["winsorize_matrix"]["value"])
    assert_allclose(rhd.winsorize(X.assign(y=y)[expected.columns]), expected, rtol=1e-9)
    weights = rhd.winsorize(load("near_singular")[0], return_="weights")
    assert_allclose(weights, R["winsorize_repair"]["value"], rtol=1e-9)


def test_winsorizing_ignores_duplicate_and_constant_columns():
    X = load("small")[0][["x1", "x2"]]
    assert_allclose(rhd.winsorize(X.assign(a=2 * X["x1"], b=3))[X.columns], rhd.winsorize(X))


@pytest.mark.parametrize(
    ("case", "name", "options"),
    [
        ("lambda0", "contaminated", {}),
        ("lambda0_raw", "contaminated", {"normalize": False, "intercept": False}),
        ("lambda0_wide", "wide", {}),
        ("lambda0_dummy", "groups", {}),
    ],
)
def test_lambda0_equals_r(case, name, options):
    assert rhd.lambda0(*load(name), **options) == pytest.approx(R[case]["value"], rel=1e-9)


@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(unit):
    X, y = load("small")
    assert_allclose(rhd.cor_huber(X * unit, y / unit), rhd.cor_huber(X, y))
    assert_allclose(rhd.winsorize(X * unit) / unit, rhd.winsorize(X), atol=1e-12)
    assert_allclose(rhd.standardize(X * unit), rhd.standardize(X))
    assert rhd.lambda0(X * unit, y * unit) / unit == pytest.approx(rhd.lambda0(X, y))


def test_own_statistics():
    X, _ = load("small")
    mad = lambda x: 1.4826 * np.median(np.abs(x - np.median(x)))  # noqa: E731
    ours = rhd.rob_standardize(X, center_fun=np.median, scale_fun=mad)
    assert_allclose(ours, rhd.rob_standardize(X))


def test_rounding_error_is_no_spread():
    X = np.array([[0.3, 0.1 + 0.2, 0.3, 0.1 + 0.2, last] for last in (0.3, 1.0)]).T
    _, scale, fell_back = robust_center_scale(X)
    assert_allclose(scale, [0, X[:, 1].std(ddof=1)])
    assert fell_back.tolist() == [False, True]


def test_screening_finds_the_column_that_separates_classes():
    X, y = np.random.default_rng(0).normal(size=(90, 30)), np.arange(90) % 3.0
    X[y == 1, 7] += 2
    X[:5, 7], X[:, 0] = -1e9, 1
    scores = screening_scores(X, y, 3)
    assert (scores.argmax(), scores[0]) == (7, 0)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: rhd.cor_huber(X, y[:5].to_numpy()), "x and y"),
        (lambda X, y: rhd.cor_huber(X, y[::-1]), "x and y"),
        (lambda X, y: rhd.cor_huber(X, X), "both tables"),
        (lambda X, y: rhd.cor_huber(X, y, centerFun=np.mean), "center_fun="),
        (lambda X, y: rhd.winsorize(X[:4]), "more rows"),
        (lambda X, y: rhd.rob_standardize(X, fallback=False), "'x4'"),
    ],
)
def test_errors_name_the_cause(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(*load("small"))
