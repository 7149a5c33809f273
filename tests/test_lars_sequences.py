"""rlars, grplars and rgrplars, against R and the mathematics."""

import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from references import read_csv, read_json

import robusthd as rhd

R = {name: case["outputs"] for name, case in read_json("lars")["cases"].items()}
SERIES = read_csv("lars", "series.csv")


def load(name):
    return read_csv("lars", f"{name}.csv")


def r_name(label):
    return "(Intercept)" if label == "Intercept" else re.sub(r"\[T\.(.*)\]", r"\1", label)


def same_coefficients(fit, expected, tolerance):
    ours = fit.coef(zeros=False).rename(r_name)
    assert set(ours.index) == set(expected)
    largest = np.abs(list(expected.values())).max()
    assert_allclose(ours[list(expected)], list(expected.values()), 0, tolerance * largest)


def agrees(fit, case):
    assert [r_name(name) for name in fit.sequence] == case["sequence"]
    path = fit.path[: len(case["steps"])]
    assert path["df"].tolist() == case["df"]
    assert fit.step == case["best_step"]
    if "bic" in case:
        assert_allclose(path["criterion"], case["bic"], rtol=1e-9)
        assert fit.aic == pytest.approx(case["aic"][fit.step], rel=1e-9)
        return same_coefficients(fit, case["coefficients"], 1e-9)
    # R's search ends in different local minima from seed to seed; ours may not end in a worse one.
    assert (path["scale"] <= np.array(case["scale_max"]) * (1 + 1e-5)).all()
    if case["coefficients_seed_spread"] < 1e-5:
        assert fit.scale == pytest.approx(case["scale_min"][fit.step], rel=1e-5)
        same_coefficients(fit, case["coefficients"], 1e-5)
    if case.get("cleaning_weights_seed_spread", 1) < 1e-6:
        assert_allclose(fit.cleaning_weights, case["cleaning_weights"], atol=1e-6)


@pytest.mark.parametrize(
    ("case", "function", "name", "options"),
    [
        ("rlars", rhd.rlars, "contaminated", {}),
        ("rlars_winsorize", rhd.rlars, "contaminated", {"winsorize": True}),
        ("rlars_wide", rhd.rlars, "wide", {"s": (0, 12)}),
        ("rlars_dummies", rhd.rlars, "groups", {}),
        ("grplars", rhd.grplars, "groups", {}),
        ("rgrplars_min", rhd.rgrplars, "groups", {}),
        ("rgrplars_euclidean", rhd.rgrplars, "groups", {"combine": "euclidean"}),
        ("rgrplars_mahalanobis", rhd.rgrplars, "groups", {"combine": "mahalanobis"}),
        ("tslarsP", rhd.tslars, "series", {"h": 2, "p": 2}),
        ("rtslarsP_winsorize", rhd.rtslars, "series", {"p": 2, "winsorize": True}),
    ],
)
def test_equals_r(case, function, name, options):
    fit = function("y ~ .", load(name), **options)
    agrees(fit, R[case])
    if "forecast" in R[case]:
        assert_allclose(fit.forecast(), R[case]["forecast"], rtol=1e-6)
    if "standardized_residuals" in R[case]:
        assert_allclose(fit.sresid, R[case]["standardized_residuals"], atol=1e-9)


@pytest.mark.parametrize("seed", range(5))
def test_nci60_selects_step_five_and_no_false_exact_fit(nci100, seed):
    fit = rhd.rlars("y ~ .", nci100, seed=seed)
    assert (fit.step, len(fit.path)) == (5, 30)
    assert fit.path["scale"].min() > 0.1
    if seed == 0:
        agrees(fit, R["nci60_rlars"])


def test_topgear(cars):
    agrees(rhd.rgrplars("MPG ~ .", cars, s_max=15), R["topgear_rgrplars"])
    fit = rhd.rlars("MPG ~ .", cars)
    assert "Fuel[T.Petrol]" in fit.selected
    assert "Fuel[T.Petrol]" in str(fit.summary()).partition("fallback")[2]


def test_rlars_cross_validation_equals_r():
    folds = rhd.fold_control(5, type="interleaved")
    options = {"s_max": 8, "crit": "PE", "cv": folds, "select_best": "hastie"}
    fit = rhd.rlars("y ~ .", load("contaminated"), **options)
    assert_allclose(fit.path["criterion"], R["rlars_cv"]["pe"], rtol=0.03)
    same_coefficients(fit, R["rlars_cv"]["coefficients"], 1e-5)


def test_cross_validation_keeps_the_groups_of_a_formula():
    case, frame = R["grplars_cv_repeated"], load("groups")
    losses = []
    for repeat in case["test_rows"]:
        tests = [np.array(rows) - 1 for rows in repeat]
        pairs = [(np.delete(np.arange(len(frame)), test), test) for test in tests]
        losses.append(rhd.grplars("y ~ .", frame, crit="CV", cv=pairs).path["criterion"])
    assert_allclose(np.mean(losses, axis=0), case["pe"], rtol=1e-9)


def test_assign_by_position_or_name():
    frame = load("groups")
    X = pd.get_dummies(frame.drop(columns="y"), drop_first=True)
    terms = [column.partition("_")[0] for column in X]
    for assign in (terms, dict(zip(X, terms, strict=True))):
        assert rhd.grplars(X, frame["y"], assign=assign).sequence == R["grplars"]["sequence"]
    assert len(rhd.grplars("y ~ .", frame, assign={"x1": "a", "f2": "a"}).sequence) == 9
    with pytest.raises(ValueError, match="assign"):
        rhd.grplars(X, frame["y"], assign=[1, 2])


@pytest.mark.parametrize("reg_fun", ["lts", "ls", lambda X, y: np.linalg.lstsq(X, y)[0]])
def test_other_regressions(reg_fun):
    frame = load("contaminated")
    fit = rhd.rlars("y ~ .", frame, s=(0, 5), reg_fun=reg_fun).at(s=5)
    kept = frame[fit.weights > 0] if reg_fun == "lts" else frame
    expected = np.linalg.lstsq(np.c_[np.ones(len(kept)), kept[fit.selected]], kept["y"])[0]
    assert_allclose(fit.coef(zeros=False), expected, rtol=1e-8)
    assert len(kept) < 95 or reg_fun != "lts"


@pytest.mark.filterwarnings("ignore::robusthd.DataWarning")
@pytest.mark.parametrize("function", [rhd.rlars, rhd.grplars, rhd.rgrplars])
@pytest.mark.parametrize("crit", ["BIC", "CV"])
def test_columns_without_rank_are_never_sequenced(function, crit):
    frame = load("small")
    frame = frame.assign(twin=-2 * frame["x1"], flat=3.0, rare=np.arange(31) == 4)
    fit = function("y ~ .", frame, crit=crit, s_max=7)
    assert len(fit.sequence) == 5
    assert fit.path["df"].tolist() == [1, 2, 3, 4, 5, 6]


@pytest.mark.parametrize("function", [rhd.rlars, rhd.grplars, rhd.rgrplars])
@pytest.mark.parametrize("unit", [1e-150, 1e150])
def test_units_and_signs_do_not_matter(function, unit):
    frame = load("small")
    X, y = frame.drop(columns="y"), frame["y"]
    fit, other = function(X, y), function((X + 5) * [-unit, 1, 1 / unit, 2], y * unit)
    assert fit.sequence == other.sequence
    assert_allclose(other.fittedvalues / unit, fit.fittedvalues, atol=1e-6)


def test_a_huge_row_does_not_hide_the_rank_of_the_others():
    frame = load("contaminated")
    frame.iloc[0, 1:] = 1e12
    fit = rhd.rlars("y ~ .", frame)
    assert len(fit.sequence) == 20
    assert fit.params["x13"] == pytest.approx(0.54, abs=0.05)


@pytest.mark.parametrize("function", [rhd.rlars, rhd.rgrplars])
@pytest.mark.parametrize("reg_fun", ["mm", "lts"])
def test_a_mostly_tied_response_is_not_an_exact_fit(function, reg_fun):
    X = np.random.default_rng(0).normal(size=(90, 6))
    y = np.maximum(3 * X[:, 3] - 1.2, 0)
    y[:3] = 1e3
    with pytest.warns(rhd.DataWarning, match="of the rows") as caught:
        fit = function(X, y, reg_fun=reg_fun)
    assert len(caught) == 1
    assert fit.sequence[0] == "x4"
    assert 0 < fit.scale < 2
    assert 0.1 < fit.params["x4"] < 3


@pytest.mark.parametrize(
    ("function", "shape", "options"),
    [
        (rhd.rlars, (600, 1000), {"s_max": 40}),
        (rhd.rgrplars, (2500, 8), {}),
        (rhd.lmrob, (500, 50), {}),
    ],
)
def test_threads_do_not_change_the_result(function, shape, options):
    X = np.random.default_rng(0).normal(size=shape)
    one, two = (function(X[:, 1:], X[:, :4].sum(axis=1), n_jobs=k, **options) for k in (1, 2))
    pd.testing.assert_frame_equal(one.coef_path(), two.coef_path(), check_exact=True)


def test_step_ranges():
    frame = load("small")
    assert rhd.rlars("y ~ .", frame, s=2).path["step"].tolist() == [2]
    assert rhd.rlars("y ~ .", frame, s=(1, 99)).path["step"].tolist() == [1, 2, 3, 4]
    assert len(rhd.rlars("y ~ .", frame, s=0).sequence) == 4
    assert rhd.grplars("y ~ .", load("wide"), s_max=40, s=(0, None)).path["df"].max() == 26
    with pytest.raises(ValueError, match="last step"):
        rhd.rlars("y ~ .", frame, s=(3, 1))


@pytest.mark.parametrize(("case", "function"), [("tslars", rhd.tslars), ("rtslars", rhd.rtslars)])
def test_choice_of_lag_equals_r(case, function):
    fit = function("y ~ .", SERIES)
    assert fit.lag == R[case]["best_lag"]
    assert_allclose(fit.forecast(), R[case]["forecast"], rtol=1e-6)
    for lag, expected in R[case]["by_lag"].items():
        agrees(fit.at_lag(int(lag)), expected)


def test_blocks_equal_r():
    blocks = rhd.ts_blocks(SERIES[["x1", "x2"]], SERIES["y"], p=3, subset=range(6))
    assert blocks.rename(columns=r_name).to_dict("list") == R["tsBlocks"]["value"]


def test_a_gap_in_a_series_does_not_shift_its_lags():
    frame = SERIES.set_axis(pd.period_range("2000-01", periods=len(SERIES), freq="M"))
    frame.iloc[50, 1] = np.nan
    fit = rhd.tslars("y ~ .", frame, p=2, h=2)
    assert list(frame.index.difference(fit.resid.index)) == list(frame.index[[0, 1, 2, 50, 52, 53]])
    assert_allclose(fit.predict(frame)[fit.resid.index], fit.fittedvalues)
    pd.testing.assert_series_equal(fit.forecast(frame[:-2]), fit.fittedvalues[-2:].rename("y"))
    assert fit.forecast().index[0] == frame.index[-1] + 1


def test_grplars_on_the_random_splits_of_r():
    case, frame = R["grplars_random_splits"], load("groups")
    tests = np.array(case["test_rows"]) - 1
    pairs = [(np.delete(np.arange(len(frame)), test), test) for test in tests]
    fit = rhd.grplars("y ~ .", frame, crit="PE", cv=pairs, select_best="hastie")
    assert_allclose(fit.path[["criterion", "se"]].T, [case["pe"], case["se"]], rtol=1e-9)
    same_coefficients(fit, case["coefficients"], 1e-9)


def test_grplars_on_the_bootstrap_samples_of_r():
    case, frame = R["grplars_bootstrap"], load("groups")
    samples = np.array(case["training_rows"]) - 1
    pairs = [(train, np.setdiff1d(np.arange(len(frame)), train)) for train in samples]
    fit = rhd.grplars("y ~ .", frame, crit="PE", cv=pairs)
    apparent = [rhd.rmspe(frame["y"], fit.predict(s=s)) for s in case["steps"]]
    mixed = 0.632 * fit.path["criterion"] + 0.368 * np.array(apparent)
    assert_allclose([mixed, 0.632 * fit.path["se"]], [case["pe"], case["se"]], rtol=1e-9)


def test_nan_stands_for_the_na_of_r():
    fit = rhd.grplars("y ~ .", load("wide"), s_max=np.nan, s=(0, np.nan))
    assert fit.path.equals(rhd.grplars("y ~ .", load("wide"), s=(0, None)).path)


def test_time_series_without_a_criterion_keep_every_lag():
    chosen, fit = (rhd.tslars("y ~ .", SERIES, crit=crit) for crit in ("BIC", None))
    assert fit.lag == 3
    with pytest.raises(ValueError, match="s="):
        fit.forecast()
    assert fit.at_lag(1).at_lag(chosen.lag).forecast(s=chosen.step).equals(chosen.forecast())
