"""MM regression, against robustbase and the mathematics."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from references import read_csv, read_json

import robusthd as rhd


def sample(n, p, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    return X, 1 + X.sum(axis=1) + 0.1 * rng.normal(size=n)


def test_fit_equals_r():
    case = read_json("lars")["cases"]["mm"]["outputs"]
    fit = rhd.lmrob("y ~ x1 + x4 + x8 + x13", read_csv("lars", "contaminated.csv"))
    assert_allclose(fit.params, list(case["coefficients"].values()), rtol=1e-6)
    assert_allclose(fit.weights, case["robustness_weights"], atol=1e-6)
    assert fit.scale == pytest.approx(case["scale"], rel=1e-6)


@pytest.mark.parametrize("case", read_json("lars", "knots_and_inference.json")["inference"])
def test_inference_equals_r(case):
    fit = rhd.lmrob(case["formula"], read_csv("lars", case["input"] + ".csv"))
    table = fit.tidy()
    assert_allclose(
        table[["estimate", "std_error", "statistic"]], np.array(case["table"])[:, :3], 1e-6
    )
    assert_allclose(table["p_value"], np.array(case["table"])[:, 3], rtol=1e-4)
    assert_allclose(fit.conf_int(), case["conf_int"], rtol=1e-6)
    assert_allclose(fit.cov_params(), case["cov"], rtol=1e-5)


@pytest.mark.parametrize("n", [100, 5000])
@pytest.mark.parametrize("size", [1e3, 1e12, 1e150])
@pytest.mark.parametrize("where", ["X", "y"])
def test_resists_forty_percent_of_outliers(n, size, where):
    X, y = sample(n, 3)
    bad = int(0.4 * n)
    (X if where == "X" else y)[:bad] *= size
    fit = rhd.lmrob(X, y)
    assert fit.converged
    assert_allclose(fit.params, 1, atol=0.06)
    assert np.isfinite(fit.bse).all()


@pytest.mark.parametrize(("on_the_plane", "exact"), [(22, True), (21, False)])
def test_the_scale_vanishes_only_with_half_of_n_plus_d_rows_on_a_plane(on_the_plane, exact):
    X, y = sample(40, 3)
    y[:on_the_plane] = 1 + X[:on_the_plane].sum(axis=1)
    fit = rhd.lmrob(X, y)
    assert (fit.scale == 0) == exact
    if exact:
        assert_allclose(fit.params, 1, rtol=1e-12)
        assert fit.weights.tolist() == [1] * 22 + [0] * 18


def test_rare_levels_are_fitted_when_the_sample_of_rows_misses_them():
    X, y = sample(20_000, 1)
    level = np.where(np.arange(len(y)) < 18, np.arange(len(y)) // 3 + 1, 0)
    frame = pd.DataFrame({"y": y + 50 * level, "x": X[:, 0], "g": pd.Categorical(level)})
    assert_allclose(rhd.lmrob("y ~ g + x", frame).params[1:7], 50 * np.arange(1, 7), atol=0.3)


def test_a_nearly_collinear_design_gives_the_fit_of_an_orthogonal_one():
    x, y = np.linspace(10, 11, 80), sample(80, 1)[1]
    raw, legendre = np.vander(x, 4)[:, :-1], np.polynomial.legendre.legvander(2 * x - 21, 3)[:, 1:]
    assert_allclose(rhd.lmrob(raw, y).fittedvalues, rhd.lmrob(legendre, y).fittedvalues, atol=1e-6)


def test_aliased_columns_are_named_and_left_out():
    X, y = sample(50, 2)
    with pytest.warns(rhd.DataWarning, match="x3"):
        fit = rhd.lmrob(np.c_[X, X.sum(axis=1)], y)
    assert_allclose(fit.bse, [*rhd.lmrob(X, y).bse, np.nan], rtol=1e-6)
    assert (fit.params["x3"], fit.df_resid) == (0, 47)


def test_too_few_rows():
    with pytest.raises(ValueError, match="more rows"):
        rhd.lmrob(*sample(5, 4))
