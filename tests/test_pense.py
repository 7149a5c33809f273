"""The PENSE family's paths, against R and against the conditions for a minimum."""

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json

import robusthd as rhd
from robusthd.estimators.pense import strategy
from robusthd.estimators.pense.robust import adjusted_bdp

CASES = read_json("pense")["cases"]
FAMILY = ["pense", "adapense", "regmest", "adamest", "pensem", "elnet"]


def simulate(n=60, p=8, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p))
    y = 1 + 2 * X[:, :3].sum(axis=1) + rng.normal(size=n)
    y[: n // 10] += 15
    return X, y


def call(name, X, y, unit=1.0, **options):
    options |= {"scale": 1.2 * unit} if "mest" in name else {}
    return getattr(rhd, name)(X, y, **{"nlambda": 8, "n_jobs": 1} | options)


def assert_stationary(fit, X, y, loss, loadings=None, weights=None):
    """Checks the objective, and that its subgradient holds 0, in the user's units."""
    d = fit.standardization["scale"].to_numpy()
    omega = np.ones(len(d)) if loadings is None else np.asarray(loadings) / d
    coefficients = fit.coef_path()
    for point, (_, params) in zip(
        fit.path.to_dict("records"), coefficients.iterrows(), strict=True
    ):
        beta = params.drop("Intercept", errors="ignore").to_numpy()
        r, b, s = y - params.get("Intercept", 0) - X @ beta, beta * d, point["scale"]
        if loss == "elnet":
            w = np.ones(len(y)) if weights is None else np.asarray(weights)
            value = np.mean(w * r**2) / 2
        else:
            u = np.minimum((r / (s * loss["c"])) ** 2, 1)
            rho, w = 1 - (1 - u) ** 3, (1 - u) ** 2
            if "bdp" in loss:
                assert rho.mean() == pytest.approx(adjusted_bdp(len(y), loss["bdp"]), 1e-8)
                value, w = s**2 / 2, w * s**2 / np.mean(w * r**2)
            else:
                value, w = loss["c"] ** 2 / 6 * rho.mean(), w / s**2
        l1 = point["lambda"] * omega * point["alpha"]
        l2 = point["lambda"] * omega * (1 - point["alpha"]) / fit.y_scale
        assert point["objective"] == pytest.approx(value + l1 @ np.abs(b) + l2 @ b**2 / 2, 1e-8)
        pull = (w * r) @ X / d / len(y) - l2 * b
        excess = np.where(b != 0, np.abs(pull - l1 * np.sign(b)), np.abs(pull) - l1)
        assert excess.max() < 2e-5 * np.sqrt(np.mean((w * r) ** 2))


S_LOSS = {"c": 2.937015, "bdp": 0.25}


@pytest.mark.parametrize("name", CASES)
def test_reference_paths(name, nci):
    case = CASES[name]
    if case["input"]:
        X = read_csv("pense", case["input"])
        y = X.pop("y")
    else:
        X, y = nci.gene.iloc[:, np.array(case["columns"], int) - 1], nci.protein["KRT18"]
    given = ("alpha", "penalty_loadings", "weights", "scale", "rho", "cc")
    options = {key: case[key] for key in given if key in case}
    options |= {"bdp": case["bdp_requested"]} if "bdp_requested" in case else {}
    options |= {"standardize": False, "intercept": False} if "raw" in name else {}
    fit = getattr(rhd, case["estimator"])(
        X, y, nlambda=len(case["lambda"]), y_scale=1, crit=None, **options
    )
    assert fit.converged
    np.testing.assert_allclose(fit.path["lambda"], case["lambda"], rtol=1e-6)
    expected = np.transpose([case["x_center"], case["x_scale"]])
    np.testing.assert_allclose(fit.standardization, expected, rtol=1e-8)
    best = np.array(case.get("objective_best_known", case["objective"]))
    assert (fit.path["objective"] <= best * (1 + 1e-6)).all()

    loss = {"c": case.get("cc")} | ({"bdp": options["bdp"]} if "bdp" in options else {})
    if case["estimator"] == "elnet":
        loss = "elnet"
        for known in case["coefficients"]:
            expected = {"Intercept": known["intercept"]} | known["beta"]
            ours = fit.coef_path().iloc[known["lambda_index"]]
            assert ours[ours != 0].to_dict() == pytest.approx(expected, abs=1e-6)
    if case.get("rho") != "mopt":
        arrays = X.to_numpy(), y.to_numpy()
        assert_stationary(fit, *arrays, loss, case.get("penalty_loadings"), case.get("weights"))


@pytest.mark.parametrize(
    ("n", "p", "alpha"), [(30, 90, 0), (30, 90, [0.02, 1]), (25, 2500, 0.5), (4500, 4, 0.75)]
)
def test_wide_and_tall_paths_are_minima_of_the_whole_problem(n, p, alpha):
    X, y = simulate(n, p)
    assert_stationary(call("pense", X, y, alpha=alpha, crit=None), X, y, S_LOSS)
    weights = np.arange(n) % 3
    fit = call("elnet", X, y, alpha=alpha, crit=None, weights=weights)
    assert_stationary(fit, X, y, "elnet", weights=weights)


def test_a_sample_of_rows_finds_what_all_rows_do(monkeypatch):
    X, y = simulate(4100, 5)
    X[:700] += 5
    sampled = call("pense", X, y, crit=None).path["objective"]
    monkeypatch.setattr(strategy, "_SAMPLE", len(y))
    np.testing.assert_allclose(sampled, call("pense", X, y, crit=None).path["objective"], 1e-8)


@pytest.mark.parametrize("name", FAMILY)
@pytest.mark.parametrize("p", [6, 45])
def test_units_do_not_matter(name, p):
    X, y = simulate(35, p)
    expected = call(name, X, y).params.to_numpy()
    for x_unit, y_unit in [(np.resize([1e6, 1e-6], p), 1e-6), (1e-120, 1e120)]:
        params = call(name, (X + 3) * x_unit, y * y_unit, y_unit).params.to_numpy()
        np.testing.assert_allclose(params[1:] * x_unit / y_unit, expected[1:], atol=1e-5)


@pytest.mark.parametrize("name", ["pense", "adapense", "pensem", "regmest"])
@pytest.mark.parametrize("where", ["y", "X", "both"])
def test_gross_outliers(name, where):
    X, y = simulate(80, 6)
    rng = np.random.default_rng(1)
    if where != "X":
        y[:14] = 1e12 * rng.normal(size=14)
    if where != "y":
        X[:14] = 1e12 * rng.normal(size=(14, 6))
    fit = call(name, X, y)
    np.testing.assert_allclose(fit.params, [1, 2, 2, 2, 0, 0, 0], atol=0.5)


@pytest.mark.parametrize("size", [1e3, 1e6, 1e100])
def test_one_wild_predictor_value_does_not_lift_the_grid(size):
    X, y = simulate(50, 70)
    X[np.argsort(y)[30], 0] = size
    np.testing.assert_allclose(call("pense", X, y, nlambda=20).params[1:4], 2, atol=0.8)


def test_the_path_on_heavy_tailed_genes_starts_from_a_sparse_fit(nci):
    fit = call("pense", nci.gene.iloc[:, ::5], nci.protein["KRT18"], crit=None)
    assert fit.path["df"].iloc[0] <= 3


def test_a_cluster_of_leverage_points_does_not_hide_the_better_minimum():
    X, y = simulate(100, 25)
    X[:15] = 5 + X[:15]
    y[:15] = -10
    clean = rhd.elnet(X[15:], y[15:], crit=None, nlambda=5)
    helped = rhd.pense(X, y, crit=None, other_starts=clean)
    alone = rhd.pense(X, y, crit=None)
    assert (alone.path["objective"] <= helped.path["objective"] * (1 + 1e-6)).all()


@pytest.mark.parametrize("alpha", [0, 0.75])
def test_zero_and_infinite_loadings(alpha):
    X, y = simulate(30, 40)
    loadings = np.r_[0, np.inf, np.ones(38)]
    fit = call("pense", X, y, alpha=alpha, penalty_loadings=loadings, crit=None)
    path = fit.coef_path()
    assert (path["x1"] != 0).all() and (path["x2"] == 0).all()
    X, loadings = np.delete(X, 1, axis=1), np.delete(loadings, 1)
    without = call("pense", X, y, alpha=alpha, penalty_loadings=loadings, crit=None)
    np.testing.assert_allclose(path.drop(columns="x2"), without.coef_path(), atol=1e-7)
    assert_stationary(without, X, y, S_LOSS, loadings)


def test_loadings_and_weights_are_matched_by_label():
    X, y = simulate()
    frame = pd.DataFrame(X, index=[f"r{i}" for i in range(60)]).add_prefix("v").assign(y=y)
    loadings = pd.Series(np.arange(1, 9), frame.columns[:-1])
    weights = pd.Series(np.arange(60) % 4, frame.index)
    ours = rhd.elnet("y ~ .", frame, penalty_loadings=loadings[::-1], weights=weights[::-1])
    plain = rhd.elnet(X, y, penalty_loadings=loadings.to_numpy(), weights=weights.to_numpy())
    np.testing.assert_allclose(ours.params, plain.params)
    assert ours.penalty_loadings.tolist() == loadings.tolist()


def test_dummies_integers_and_few_predictors():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"k": rng.integers(0, 5, 90), "g": np.repeat([*"abc"], [70, 19, 1])})
    frame["y"] = 10 * frame["k"] + 30 * (frame["g"] == "b") + rng.integers(-2, 3, 90)
    fit = rhd.pense("y ~ .", frame)
    assert fit.params[["k", "g[T.b]"]].tolist() == pytest.approx([10, 30], abs=1.5)
    assert fit.standardization.loc["g[T.b]", "scale"] == pytest.approx((frame["g"] == "b").std())
    assert rhd.pense("y ~ k", frame).params["k"] == pytest.approx(10, abs=1)
    assert rhd.pense("k ~ 1", frame).params["Intercept"] == pytest.approx(2, abs=0.5)


@pytest.mark.parametrize("name", FAMILY)
def test_three_rows(name):
    fit = call(name, [[1, 5], [2, 3], [4, 4]], [1, 2, 5])
    assert np.isfinite(fit.coef_path()).all(axis=None)


def test_an_exact_fit_is_found():
    X, _ = simulate()
    y = X[:, 0] - X[:, 1]
    y[:8] = 9
    fit = rhd.pense(X, y, lambda_=0)
    np.testing.assert_allclose(fit.params, [0, 1, -1, 0, 0, 0, 0, 0, 0], atol=1e-10)
    assert fit.scale < 1e-10 and fit.weights.round().tolist() == [0] * 8 + [1] * 52


def test_every_form_of_start_reaches_the_basin_it_lies_in():
    X, y = simulate(p=3)
    y += 30 * X[:, 0]
    options = {"scale": 0.5, "lambda_": 1e-3, "crit": None}
    good = rhd.pense(X, y)
    best = rhd.regmest(X, y, starting_points=good, **options).objective
    forms = [
        good.params,
        good.params.to_numpy(),
        good.coef(zeros=False).to_dict(),
        good.coef_path(),
        [np.zeros(3), rhd.starting_point(good.params[1:], good.params.iloc[0], lambda_=1e-3)],
    ]
    for start in forms:
        assert rhd.regmest(X, y, starting_points=start, **options).objective <= best * (1 + 1e-9)


def test_starts_lead_the_search_when_it_has_no_others():
    X, y = simulate(50, 80)
    X[:8] += 3
    options = {"alpha": 0.75, "nlambda": 10, "crit": None}
    full = rhd.pense(X, y, **options)
    bare = rhd.pense(X, y, nlambda_enpy=0, **options).path["objective"]
    led = rhd.pense(X, y, nlambda_enpy=0, other_starts=full, **options).path["objective"]
    assert (led <= full.path["objective"] * (1 + 1e-9)).all() and (led < 0.999 * bare).any()


def test_sensitivity_components_are_those_of_leave_one_out_fits():
    X, y = simulate(20, 3)
    options = {"lambda_": 0.3, "alpha": 0.5, "y_scale": 1, "standardize": False}
    whole = rhd.elnet(X, y, **options).fittedvalues
    without = [rhd.elnet(np.delete(X, i, 0), np.delete(y, i), **options) for i in range(20)]
    vectors = np.linalg.svd(np.transpose([whole - fit.predict(X) for fit in without]))[0]
    pscs = rhd.prinsens(X, y, **options)
    np.testing.assert_allclose(np.abs(vectors[:, :4].T @ pscs), np.eye(4), atol=1e-7)


def test_initial_estimates_resist_outliers_and_serve_as_starts():
    X, y = simulate()
    starts = rhd.enpy_initial_estimates(X, y, lambda_=[0.05, 1])
    np.testing.assert_allclose(starts.loc[0.05].iloc[0], [1, 2, 2, 2, 0, 0, 0, 0, 0], atol=0.6)
    fit = rhd.pense(X, y, lambda_=0.05, standardize=False, nlambda_enpy=0, other_starts=starts)
    assert fit.objective < starts.loc[0.05].index.min()


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pense", {"alpha": 1.5}, "alpha"),
        ("pense", {"bdp": 0.6}, "bdp"),
        ("pense", {"rho": "huber"}, "rho"),
        ("pense", {"lambda_": -1}, "lambda_"),
        ("pense", {"y_scale": 0}, "y_scale"),
        ("pense", {"cost": "wrmspe"}, "cv_type='ris'"),
        ("pense", {"penalty_loadings": [1, 2]}, "each of the 8 predictors"),
        ("pense", {"penalty_loadings": -np.ones(8)}, "-1.0 for 'x1'"),
        ("pense", {"penalty_loadings": {"x1": 1}}, "lacks the labels"),
        ("pense", {"other_starts": {"z": 1}}, "no predictor for"),
        ("pense", {"other_starts": np.full(8, np.nan)}, "finite"),
        ("regmest", {}, "scale is required"),
        ("elnet", {"weights": -np.ones(60)}, "weights"),
        ("elnet", {"weights": np.zeros(60)}, "weights"),
        ("prinsens", {}, "lambda_"),
        ("enpy_initial_estimates", {}, "lambda_"),
    ],
)
def test_bad_arguments(name, options, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(rhd, name)(*simulate(), **options)
