"""Sparse LTS against R's answers and against its own mathematics."""

import itertools

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json

import robusthd as rhd

NCI = read_json("sparse_lts", "nci60.json")
CASES = read_json("sparse_lts")["cases"]
LAMBDA = 0.0448151412422958


def sample(n=60, p=30, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    return X, 2 + X[:, :3] @ [2.0, -1.5, 1.0][:p] + 0.5 * rng.standard_normal(n)


def assert_coefficients(fit, expected, tolerance):
    found = fit.coef(zeros=False)
    assert set(found.index) == set(expected)
    np.testing.assert_allclose(found[list(expected)], list(expected.values()), atol=tolerance)


def test_the_tutorial_model(nci100):
    fit, expected = rhd.sparse_lts("y ~ .", data=nci100, lambda_=LAMBDA), NCI["fit"]
    assert fit.objective == pytest.approx(expected["objective"], rel=1e-10)
    assert_coefficients(fit, expected["coefficients"], 1e-8)
    assert_coefficients(fit.raw, expected["raw_coefficients"], 1e-8)
    assert (fit.scale, fit.raw.scale) == pytest.approx((expected["scale"], expected["raw_scale"]))
    assert list(np.flatnonzero(fit.weights == 0)) == expected["zero_weight"]
    assert list(np.flatnonzero(fit.raw.weights == 0)) == expected["raw_zero_weight"]
    assert list(np.flatnonzero(~fit.subset)) == expected["trimmed"]
    assert (fit.df_model + 1, fit.bic) == pytest.approx((expected["df"], expected["bic"]))


def test_the_tutorial_model_does_not_depend_on_luck(nci100):
    found = [rhd.sparse_lts("y ~ .", nci100, lambda_=LAMBDA, seed=s).objective for s in range(20)]
    assert np.isclose(found, NCI["fit"]["objective"], rtol=1e-10).sum() >= 19


def test_the_tutorial_curve_and_path(nci100):
    cv = NCI["cv"]
    fit = rhd.sparse_lts(
        "y ~ .", nci100, lambda_=np.linspace(0.01, 0.5, 10), mode="fraction", cv=cv["fold_of_row"]
    )
    np.testing.assert_allclose(fit.path["lambda"], cv["lambda"], rtol=1e-9)
    assert np.all(fit.path["criterion"][:9] <= 1.05 * np.array(cv["rtmspe"][:9]))
    assert np.all(
        fit.path["objective"] <= np.array(NCI["path"]["objective_median_of_5_seeds"]) * (1 + 1e-9)
    )
    assert fit.lambda_ in fit.path["lambda"].to_numpy()[-2:]


@pytest.mark.parametrize("name", CASES)
def test_reference_sets(name):
    case = CASES[name]
    frame = read_csv("sparse_lts", case["input"])
    fit = rhd.sparse_lts(
        "y ~ ." if case["intercept"] else "y ~ . - 1",
        frame,
        lambda_=case["lambda"],
        alpha=case["alpha"],
        normalize=case["normalize"],
    )
    assert fit.objective <= np.median(case["objective_by_seed"]) * (1 + 1e-9)
    if fit.objective == pytest.approx(min(case["objective_by_seed"]), rel=1e-9):
        assert list(np.flatnonzero(fit.subset)) == sorted(np.ravel(case["subset"]))
        assert_coefficients(fit.raw, case["raw_coefficients"], 1e-8)
        assert_coefficients(fit, case["coefficients"], 1e-8)
        assert (fit.scale, fit.raw.scale) == pytest.approx((case["scale"], case["raw_scale"]))
        assert list(np.flatnonzero(fit.weights == 0)) == case["zero_weight"]
        assert fit.bic == pytest.approx(case["bic"])


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("seed", range(3))
def test_finds_the_minimum_over_all_subsets(seed, normalize):
    X, y = sample(10, 4, seed)
    options = {"lambda_": 0.15, "normalize": normalize}
    subsets = map(list, itertools.combinations(range(10), 8))
    least = min(rhd.sparse_lts(X[s], y[s], alpha=1, **options).objective for s in subsets)
    assert rhd.sparse_lts(X, y, **options).objective == pytest.approx(least)


@pytest.mark.parametrize("shape", [(60, 30), (40, 400), (3000, 8)])
def test_the_objective_is_that_of_the_raw_fit(shape):
    X, y = sample(*shape)
    fit = rhd.sparse_lts(X, y, lambda_=0.02)
    rows, slopes = fit.subset.to_numpy(), fit.raw.params.to_numpy()[1:]
    centred, resid = X[rows] - X[rows].mean(axis=0), fit.raw.resid.to_numpy()[rows]
    penalty = rows.sum() * 0.02 * np.linalg.norm(centred, axis=0)
    assert rows.sum() == np.ceil(0.75 * len(y))
    assert fit.objective == pytest.approx(resid @ resid + penalty @ np.abs(slopes))
    assert np.all(np.abs(2 * centred.T @ resid) <= penalty * (1 + 1e-8))


@pytest.mark.parametrize("size", [1e3, 1e12, 1e150])
@pytest.mark.parametrize("where", ["y", "X", "both"])
@pytest.mark.parametrize(("n", "p", "alpha"), [(60, 30, 0.75), (40, 200, 0.75), (4000, 6, 0.55)])
def test_breakdown(n, p, alpha, where, size):
    X, y = sample(n, p)
    bad, rng = n - round(alpha * n), np.random.default_rng(1)
    if where != "X":
        y[:bad] = size * rng.uniform(0.5, 1, bad)
    if where != "y":
        X[:bad] = size * rng.uniform(-1, 1, (bad, p))
    fit = rhd.sparse_lts(X, y, lambda_=0.2 / np.sqrt(n), alpha=alpha)
    clean = rhd.sparse_lts(X[bad:], y[bad:], lambda_=0.2 / np.sqrt(n), alpha=1)
    assert fit.objective <= clean.objective * (1 + 1e-9)
    assert fit.params.abs().max() < 5 and fit.raw.params.abs().max() < 5


def test_the_lasso_breaks_with_one_outlier():
    X, y = sample()
    y[0] = 1e12
    assert rhd.sparse_lts(X, y, lambda_=0.05, alpha=1).raw.params.abs().max() > 1e9


@pytest.mark.parametrize("factor", [1e-8, 1e8, 1e-140, 1e140])
def test_equivariance(factor):
    X, y = sample()
    y[:6] += 15
    base = rhd.sparse_lts(X, y, lambda_=0.03)
    units = np.where(np.arange(30) % 2, factor, -1.0)
    columns = rhd.sparse_lts((X + 1000) * units, y, lambda_=0.03)
    np.testing.assert_allclose(columns.params[1:] * units, base.params[1:], atol=1e-8)
    response = rhd.sparse_lts(X, y * factor, lambda_=0.03 * factor)
    np.testing.assert_allclose(response.params / factor, base.params, atol=1e-8)
    assert response.scale / factor == pytest.approx(base.scale)
    tuned = rhd.sparse_lts(X * factor, y * factor)
    assert tuned.lambda_ / factor == pytest.approx(rhd.sparse_lts(X, y).lambda_)


def test_a_far_shift_of_the_columns_changes_the_intercept_only():
    X, y = sample()
    base, shifted = (rhd.sparse_lts(X + shift, y, lambda_=0.03) for shift in (0, 1e8))
    np.testing.assert_allclose(shifted.params[1:], base.params[1:], atol=1e-6)


@pytest.mark.parametrize("lambda_", [0.02, [0.1, 0.02], None])
def test_threads_do_not_change_the_result(lambda_):
    X, y = sample(50, 300)
    one, three = (rhd.sparse_lts(X, y, lambda_=lambda_, n_jobs=n) for n in (1, 3))
    pd.testing.assert_frame_equal(one.path, three.path, check_exact=True)
    pd.testing.assert_frame_equal(one.coef_path(), three.coef_path(), check_exact=True)


@pytest.mark.parametrize("initial", ["hyperplane", "random"])
def test_other_starts_reach_the_same_minimum(initial):
    X, y = sample(60, 5)
    y[:10] += 10
    expected = rhd.sparse_lts(X, y, lambda_=0.02).objective
    assert rhd.sparse_lts(X, y, lambda_=0.02, initial=initial).objective == pytest.approx(expected)


def test_no_penalty_is_least_squares_on_the_subset():
    X, y = sample(60, 5)
    fit = rhd.sparse_lts(X, y, lambda_=0)
    expected = np.linalg.lstsq(fit.model.exog[fit.subset], y[fit.subset])[0]
    np.testing.assert_allclose(fit.raw.params, expected)


def test_an_exact_fit_keeps_the_rows_on_it():
    X, _ = sample(40, 3)
    y = 1 + X @ [1.0, 2.0, 3.0]
    y[:5] += 7
    fit = rhd.sparse_lts(X, y, lambda_=0)
    assert list(np.flatnonzero(fit.weights == 0)) == [0, 1, 2, 3, 4]
    assert fit.scale < 1e-12


def test_duplicate_and_constant_columns_change_nothing():
    X, y = sample()
    base = rhd.sparse_lts(X, y, lambda_=0.03)
    with pytest.warns(rhd.DataWarning, match="x34"):
        fit = rhd.sparse_lts(np.c_[X, X[:, :3], np.ones(60)], y, lambda_=0.03)
    assert fit.objective == pytest.approx(base.objective)
    np.testing.assert_allclose(fit.fittedvalues, base.fittedvalues)


def test_bic_passes_over_fits_that_nearly_interpolate(nci100):
    fit = rhd.sparse_lts("y ~ .", nci100, lambda_=NCI["path"]["lambda"], crit="bic")
    assert fit.path["criterion"].idxmin() == 9
    assert fit.lambda_ == pytest.approx(LAMBDA)


def test_the_default_finds_the_true_variables_among_outliers():
    X, y = sample(80, 200)
    X[:8] += 4
    y[:8] -= 25
    fit = rhd.sparse_lts(X, y)
    assert {"x1", "x2", "x3"} <= set(fit.selected)
    assert not fit.weights[:8].any()


@pytest.mark.parametrize(
    ("options", "named"),
    [
        ({"lambda_": -1}, "lambda_"),
        ({"lambda_": [0.1, np.nan]}, "lambda_"),
        ({"lambda_": []}, "lambda_"),
        ({"lambda_": "big"}, "lambda_"),
        ({"lambda_": 0}, "lambda_=0"),
        ({"alpha": 0.3}, "alpha"),
        ({"mode": "share"}, "mode"),
        ({"nsamp": (0, 10)}, "nsamp"),
        ({"nsamp": (1, 2, 3)}, "nsamp"),
        ({"initial": "hyperplane"}, "hyperplane"),
        ({"normalize": "no"}, "normalize"),
        ({"crit": "AICc"}, "crit"),
        ({"cv": 1}, "cv"),
        ({"cv": 100}, "cv"),
        ({"cv": [0, 1]}, "cv"),
        ({"seed": -1}, "seed"),
        ({"n_jobs": 0}, "n_jobs"),
        ({"screen": 0}, "screen"),
        ({"ncores": 2}, "n_jobs"),
    ],
)
def test_bad_arguments_are_named(options, named):
    with pytest.raises((ValueError, TypeError), match=named):
        rhd.sparse_lts(*sample(20, 30), **options)


def test_too_few_rows():
    with pytest.raises(ValueError, match="at least 3"):
        rhd.sparse_lts(*sample(2, 3))
