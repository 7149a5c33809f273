"""The lasso and least angle regression, against R's lars and the conditions of optimality."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from references import read_csv, read_json

import robusthd as rhd


def load(name):
    frame = read_csv("lars", f"{name}.csv")
    return frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()


def assert_optimal(fit, X, y, normalize=True, intercept=True):
    coefficients = fit.coef_path().to_numpy()
    slopes, lambdas = coefficients[:, intercept:], fit.path["lambda"].to_numpy()[:, None]
    resid = y - slopes @ X.T - coefficients[:, :intercept].sum(axis=1, keepdims=True)
    norms = np.linalg.norm(X - intercept * X.mean(axis=0), axis=0) if normalize else 1
    pull = 2 / len(y) * resid @ X / np.where(norms, norms, np.inf)
    slack = 1e-8 * lambdas.max()
    assert (np.abs(pull) <= lambdas + slack).all()
    assert (np.abs(pull - lambdas * np.sign(slopes))[slopes != 0] <= slack).all()


@pytest.mark.parametrize("case", read_json("lars", "knots_and_inference.json")["knots"])
def test_knots_equal_r(case):
    X, y = load(case["input"])
    fit = rhd.lars(X, y, crit=None, **case["options"])
    assert_allclose(fit.path["lambda"] * len(y) / 2, [*case["lambda"], 0], rtol=1e-6)
    slopes = fit.coef_path().to_numpy()[:, -X.shape[1] :]
    assert_allclose(slopes, case["beta"], atol=1e-7 * np.abs(slopes).max())
    assert ((slopes == 0) == (np.array(case["beta"]) == 0)).all()


@pytest.mark.parametrize("function", [rhd.lasso, rhd.lars])
@pytest.mark.parametrize("name", ["contaminated", "wide"])
@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("intercept", [True, False])
def test_paths_are_optimal(function, name, normalize, intercept):
    X, y = load(name)
    fit = function(X, y, normalize=normalize, intercept=intercept)
    assert_optimal(fit, X, y, normalize, intercept)
    assert fit.path["df"][0] == intercept < fit.path["df"][1]


@pytest.mark.filterwarnings("ignore::robusthd.DataWarning")
@pytest.mark.parametrize("function", [rhd.lasso, rhd.lars])
def test_paths_are_optimal_with_ties_and_duplicates(function):
    rng = np.random.default_rng(0)
    for _ in range(60):
        X = rng.integers(2, size=rng.integers(4, 14, 2)).astype(float)
        X, y = np.c_[X, X[:, :2]], rng.permutation(len(X)) % 3.0
        assert_optimal(function(X, y, crit=None), X, y)


def test_lars_between_knots_and_untrimmed_sparse_lts_are_the_lasso():
    X, y = load("wide")
    fit = rhd.lasso(X, y, lambda_=0.1)
    between = rhd.lars(X, y, crit=None).at(lambda_=0.1)
    assert_allclose(between.params, fit.params, atol=1e-9)
    assert between.objective == pytest.approx(fit.objective)
    assert rhd.sparse_lts(X, y, lambda_=0.1, alpha=1).objective == pytest.approx(fit.objective)


@pytest.mark.parametrize("function", [rhd.lasso, rhd.lars])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_do_not_matter(function, unit):
    X, y = load("small")
    assert_allclose(function(X / unit, y * unit).predict() / unit, function(X, y).predict())


@pytest.mark.parametrize(
    "options", [{}, {"s_max": 4}, {"normalize": False}, {"screen": 6, "intercept": False}]
)
@pytest.mark.parametrize("shape", [(25, 40), (300, 8)])
def test_lars_is_cross_validated_as_the_lasso_at_its_knots(shape, options):
    rng = np.random.default_rng(0)
    X = 5 + rng.standard_normal(shape)
    y = X[:, 0] - X[:, 7] + rng.standard_normal(len(X))
    knots = rhd.lars(X, y, **options).path.query("`lambda` > 0")
    options = {name: value for name, value in options.items() if name != "s_max"}
    grid = rhd.lasso(X, y, lambda_=knots["lambda"], **options).path
    np.testing.assert_allclose(knots["criterion"], grid["criterion"], rtol=1e-6)
