"""The trimmed elastic net, against R's test errors and against its own definition."""

import functools
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json
from scipy.special import logsumexp, softmax
from scipy.stats import median_abs_deviation, norm

import robusthd as rhd
from robusthd.estimators.enet_lts import net

CASES = read_json("enet_lts")["cases"]
FAMILIES = ["gaussian", "binomial", "multinomial"]
QUICK = {"alpha": [0, 0.5, 1], "nlambda": 8, "nsamp": (64, 5), "n_jobs": 1}


def simulate(family, n=90, p=6, seed=0, bad=0):
    """The first ``bad`` rows are leverage points with a wrong response."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n, p))
    if family == "gaussian":
        y = X[:, :3] @ [2, -1.5, 1] + rng.standard_normal(n)
    elif family == "binomial":
        y = (X[:, :3] @ [3, -2, 2] + rng.logistic(size=n) > 0).astype(int)
    else:
        y = (3 * X[:, :3] + rng.gumbel(size=(n, 3))).argmax(axis=1)
    X[:bad, :3] = 0.5 * X[:bad, :3] + [5, -3, 1]
    y[:bad] = {"gaussian": -10, "binomial": 0, "multinomial": 1 + np.arange(bad) % 2}[family]
    return X, y


def quick(family, X, y, **options):
    return rhd.enet_lts(X, y, family=family, **(QUICK | options))


def error(fit, X, y):
    if hasattr(fit, "confusion"):
        return np.mean(fit.predict(X, type="class") != y)
    return rhd.rmspe(y, fit.predict(X))


def mad(x):
    return median_abs_deviation(x, scale="normal")


def check_optimal(fit, X, y, rows, lambda_, s, s_y, grouped=False, intercept=True):
    """Assert the optimality conditions on these rows, and return the objective."""
    coef = fit.params.to_numpy().reshape(len(fit.params), -1)
    c, K, alpha = coef[int(intercept) :] * s[:, None], coef.shape[1], fit.alpha
    scores = X @ coef[int(intercept) :] + coef[0] * intercept
    if hasattr(fit, "confusion"):
        every = scores if K > 1 else np.column_stack([0 * y, scores])
        member = y[:, None] == np.arange(every.shape[1])
        residuals = (member - softmax(every, axis=1))[:, -K:]
        losses = logsumexp(every, axis=1) - every[member]
    else:
        residuals = y[:, None] - scores
        losses = residuals[:, 0] ** 2 / 2
    size = np.hypot.reduce(c, axis=1, keepdims=True) if grouped else np.abs(c)
    pull = (X / s)[rows].T @ residuals[rows] / rows.sum() - lambda_ * (1 - alpha) * c / s_y
    pull -= lambda_ * alpha * c / np.where(size > 0, size, 1)
    excess = np.hypot.reduce(pull, axis=1, keepdims=True) if grouped else np.abs(pull)
    assert (excess <= lambda_ * alpha * (size == 0) + 2e-6).all()
    assert not intercept or np.abs(residuals[rows].mean(axis=0)).max() < 1e-6
    return losses[rows].mean() + lambda_ * np.sum(alpha * size + (1 - alpha) * size**2 / 2 / s_y)


@pytest.mark.parametrize("name", CASES)
def test_reference_cases(name):
    case = CASES[name]
    train, test = (read_csv("enet_lts", case[part]) for part in ("train", "test"))
    options = {"family": case["family"], "alpha": np.linspace(0, 1, 5), "n_jobs": 1}
    fits = [rhd.enet_lts("y ~ .", train, seed=seed, **options) for seed in (1, 2, 3)]
    limit = 1.3 if name == "gaussian_wide" else np.median(case["test_error"]["by_seed"])
    assert np.mean([error(fit, test, test["y"]) for fit in fits]) <= limit
    for fit in fits:
        assert fit.subset.sum() == case["h"]
        assert not fit.weights.iloc[case["planted_leverage"]].any()
        assert (fit.weights.drop(case["planted_outliers"]) == 0).mean() < 0.07
        assert set(case["true_support"]) <= set(fit.selected)


@pytest.mark.parametrize("name", ["binomial", "binomial_unbalanced"])
def test_lambda00(name):
    frame = read_csv("enet_lts", CASES[name]["train"])
    X, y = frame.drop(columns="y"), frame["y"].map({0: "no", 1: "yes"})
    assert rhd.lambda00(X, y) == pytest.approx(CASES[name]["lambda00"], 1e-6)
    if name == "binomial":
        assert rhd.lambda00(X, y, const=0.5) == pytest.approx(0.00614419670212, 1e-6)  # From R.


@pytest.mark.parametrize("family", FAMILIES)
def test_bad_leverage_points_cost_little(family):
    gaps, missed = [], []
    for seed in range(4):
        X, y = simulate(family, 150, 10, seed, bad=12)
        new = simulate(family, 2000, 10, 100 + seed)
        fit, told = quick(family, X, y), quick(family, X[12:], y[12:], hsize=1).raw
        missed.append(fit.weights[:12].mean())
        gaps.append(error(fit, *new) / error(told, *new))
    assert np.mean(gaps) < 1.15 and np.mean(missed) < 0.1


@pytest.mark.parametrize("seed", range(3))
def test_leverage_points_that_a_shrunken_fit_prefers(seed):
    X, _ = simulate("gaussian", 100, 200, seed)
    rng = np.random.default_rng(seed + 10)
    y = X[:, :5] @ [1.5, 0.5, 1, 1.5, 1] + 0.5 * rng.standard_normal(100)
    X[:10], y[:10] = X[:10] + 50, y[:10] + 20
    fit = quick("gaussian", X, y)
    assert not fit.weights[:10].any() and fit.scale < 0.7


def test_a_mislabelled_cluster_that_many_columns_can_fit():
    X, y = simulate("binomial", 120, 100)
    X[:10], y[:10] = X[:10] + 4 * np.sign([3, -2, 2, *X[0, 3:]]), 0
    fit = quick("binomial", X, y)
    assert not fit.raw.weights[:10].any()
    assert error(fit, *simulate("binomial", 1000, 100, seed=1)) < 0.25
    y[:10], y[10:] = 0, 1  # A class of its own is no cluster of outliers.
    assert quick("binomial", X, y).raw.weights.all()


@pytest.mark.parametrize("alpha", [0, 0.3, 1])
@pytest.mark.parametrize("p", [6, 300])
@pytest.mark.parametrize("family", [*FAMILIES, "grouped"])
def test_both_fits_solve_their_stated_problems(family, p, alpha):
    grouped, family = family == "grouped", family.replace("grouped", "multinomial")
    X, y = simulate(family, 45, p, bad=3)
    X = X * np.geomspace(0.1, 10, p) + 3
    whole = quick(family, X, y, alpha=alpha, nlambda=4, typegrouped=grouped)
    for fit in (whole, whole.at(lambda_=whole.path["lambda"][2]), whole.at(lambda_=0.0321)):
        subset, kept = fit.subset.to_numpy(), fit.raw.weights.to_numpy() > 0
        s_y = (mad(y), y[kept].std()) if family == "gaussian" else (1, 1)
        objective = check_optimal(fit.raw, X, y, subset, fit.lambda_, mad(X), s_y[0], grouped)
        assert fit.objective == pytest.approx(objective, 1e-5)
        check_optimal(fit, X, y, kept, fit.lambdaw, X[kept].std(axis=0, ddof=1), s_y[1], grouped)
        assert fit.lambdaw / fit.lambda_ == pytest.approx(whole.lambdaw / whole.lambda_)


@pytest.mark.parametrize("family", FAMILIES)
def test_without_intercept_or_scaling(family):
    X, y = simulate(family)
    X = X * [1, 2, 3, 4, 5, 6] + 1
    fit = quick(family, X, y, alpha=0.5, lambda_=0.05, lambdaw=0.02, scal=False, intercept=False)
    s_y = mad(y) if family == "gaussian" else 1
    check_optimal(fit.raw, X, y, fit.subset.to_numpy(), 0.05, np.ones(6), s_y, intercept=False)
    assert "Intercept" not in fit.params.index and fit.lambdaw == 0.02


@pytest.mark.parametrize("family", FAMILIES)
def test_the_subset_holds_each_class_least_losses(family):
    X, y = simulate(family, bad=6)
    raw = quick(family, X, y, alpha=0.5, lambda_=0.03).raw
    strata = 0 * y if family == "gaussian" else y
    for _, rows in pd.DataFrame({"loss": raw.resid.abs(), "in": raw.subset}).groupby(strata):
        assert rows["loss"][rows["in"]].max() <= rows["loss"][~rows["in"]].min()
        assert abs(rows["in"].sum() - 0.75 * len(rows)) <= 1.5


def test_weights_follow_their_rules():
    q = norm.ppf(1 - 0.0125)
    fit = quick("binomial", *simulate("binomial", bad=6))
    for each in (fit, fit.raw):
        assert each.weights.eq(each.sresid.abs() <= q).all()
    fit = quick("gaussian", *simulate("gaussian", bad=6))
    assert fit.weights.eq(fit.sresid.abs() <= q).all()


@pytest.mark.parametrize("unit", [1e-140, 1e-4, 1e140])
@pytest.mark.parametrize("family", FAMILIES)
def test_units_do_not_matter(family, unit):
    X, y = simulate(family, bad=5)
    fit, size = quick(family, X, y), unit if family == "gaussian" else 1
    moved = quick(family, (X + 100) * unit, (y + 1000) * size)
    np.testing.assert_allclose(moved.params[1:] * unit / size, fit.params[1:], atol=1e-4)
    np.testing.assert_allclose(moved.path["criterion"] / size, fit.path["criterion"], 1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_gross_outliers_leave_the_fit_alone(family):
    X, y = simulate(family, 120)
    new = simulate(family, 1000, seed=1)
    clean = error(quick(family, X, y), *new)
    X[:8] *= 1e12  # For classes most of these stay on their own side, and so are kept.
    X[8:12, 0] = -1e12
    fit = quick(family, X, y)
    assert error(fit, *new) < 1.25 * clean
    assert fit.converged and np.isfinite([fit.resid, fit.sresid]).all()


@pytest.mark.parametrize("family", FAMILIES)
def test_threads_and_blocks_change_nothing(family, monkeypatch):
    X, y = simulate(family, 40, 260, bad=3)
    fit = quick(family, X, y, nlambda=4)
    with ThreadPoolExecutor(2) as pool:
        for how in ({"n_jobs": 3}, {"executor": pool}):
            assert quick(family, X, y, nlambda=4, **how).coef_path().equals(fit.coef_path())
    monkeypatch.setattr(net, "CELLS", 700)
    np.testing.assert_allclose(quick(family, X, y, nlambda=4).params, fit.params, atol=1e-5)


def test_grids_and_criteria():
    X, y = simulate("gaussian")
    fit = rhd.enet_lts(X, y, n_jobs=1)
    assert fit.path[["alpha", "lambda"]].nunique().tolist() == [41, 41]
    assert fit.path["lambda"].min() == pytest.approx(0.01 * fit.path["lambda"].max())
    best = fit.path.loc[fit.path["criterion"].idxmin()]
    assert (
        (fit.alpha, fit.lambda_)
        == (best["alpha"], best["lambda"])
        == (fit.raw.alpha, fit.raw.lambda_)
    )
    assert quick("gaussian", X, y, lambdaw=[0.01, 5]).lambdaw == pytest.approx(0.01)
    assert quick("gaussian", X, y, select_best="hastie").lambda_ > quick("gaussian", X, y).lambda_
    assert quick("gaussian", X, y, hsize=1).subset.all()
    unselected = quick("gaussian", X, y, crit=None)
    with pytest.raises(ValueError, match="No point"):
        unselected.coef()
    assert unselected.at(alpha=0.5, lambda_=0.1).lambdaw == 0.1


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    "options",
    [
        {"crit": "BIC"},
        {"screen": 4},
        {"cv": rhd.fold_control(3, R=2)},
        {"cv": rhd.split_control(30, R=2)},
        {"cv": rhd.boot_control(2)},
    ],
)
def test_ways_to_select(family, options):
    fit = quick(family, *simulate(family, 120, bad=6), **options)
    assert {"x1", "x2"} <= set(fit.selected) and not fit.weights[:6].any()
    assert np.isfinite(fit.path["criterion"]).all()


def test_own_costs():
    X, y = simulate("gaussian", bad=5)
    fit = quick("gaussian", X, 10 * y + 50, cost="rmspe")
    assert 5 < fit.path["criterion"].min() < 12
    X, y = simulate("binomial")
    fit = quick("binomial", X, y, cost=lambda y, link: np.mean((link > 0) != y))
    assert fit.path["criterion"].min() < 0.1


LABELS = {
    "text": lambda y: np.array(["b", "a", "c"])[y],
    "integers": lambda y: 7 - 10 * y,
    "categorical": lambda y: pd.Categorical.from_codes(y, ["z", "m", "a", "unused"]),
    "bool": lambda y: y > 0,
}


@pytest.mark.parametrize("kind", LABELS)
@pytest.mark.parametrize("family", FAMILIES[1:])
def test_labels_come_back(family, kind):
    X, y = simulate(family)
    frame = pd.DataFrame(X, [f"r{i}" for i in range(90)], list("abcdef")).assign(y=LABELS[kind](y))
    fit = pickle.loads(pickle.dumps(rhd.enet_lts("y ~ .", frame, family=family, **QUICK)))
    guesses, chances = fit.predict(type="class"), fit.predict()
    assert guesses.dtype == frame["y"].dtype and (guesses == frame["y"]).mean() > 0.7
    assert np.trace(fit.confusion()) == (guesses == frame["y"]).sum()
    assert fit.confusion().sum(axis=1).to_dict() == dict(frame["y"].astype(object).value_counts())
    link = fit.predict(type="link")
    if family == "binomial":
        np.testing.assert_allclose(chances, 1 / (1 + np.exp(-link)))
        assert ((link > 0) == (guesses == fit.classes[1])).all()
    else:
        np.testing.assert_allclose(chances, softmax(link, axis=1))
        assert chances.idxmax(axis=1).tolist() == guesses.tolist()
        own = chances.to_numpy()[np.arange(90), fit.classes.get_indexer(frame["y"])]
        np.testing.assert_allclose(fit.resid, -np.log(own), atol=1e-12)
        assert fit.params.loc["Intercept"].sum() == pytest.approx(0, abs=1e-12)
    gap = frame[:3].assign(a=[0, np.nan, 0])
    assert fit.predict(gap, type="class").isna().tolist() == [False, True, False]
    assert fit.predict(gap[2:], type="class").iloc[0] == fit.predict(gap, type="class").iloc[2]


@pytest.mark.parametrize("family", FAMILIES[1:])
def test_separable_classes(family):
    X, _ = simulate(family)
    y = np.arange(90) % (2 if family == "binomial" else 3)
    X[:, 0] += 50 * y
    fit = quick(family, X, y)
    assert fit.converged and error(fit, X, y) == 0
    assert np.isfinite(fit.predict(X * 1e200)).all(axis=None)
    with pytest.warns(rhd.ConvergenceWarning):
        fit = quick(family, X, y, alpha=1, lambda_=0, lambdaw=0)
    assert np.isfinite(fit.params).all(axis=None) and error(fit, X, y) == 0


def test_a_rare_class_is_not_taken_for_outliers():
    X = np.random.default_rng(0).standard_normal((300, 4))
    y = np.arange(300) < 9
    fit = quick("binomial", X, y)
    assert fit.weights[:9].sum() >= 5 and 0.015 < fit.predict().mean() < 0.04


def test_grouped_slopes_enter_together():
    fit = quick("multinomial", *simulate("multinomial", p=20), alpha=1, typegrouped=True)
    assert set((fit.params[1:] != 0).sum(axis=1)) == {0, 3}


@pytest.mark.filterwarnings("ignore::robusthd.DataWarning")
@pytest.mark.parametrize("family", FAMILIES)
def test_awkward_designs(family):
    X, y = simulate(family)
    frame = pd.DataFrame({"a": X[:, 0], "twin": X[:, 0], "same": 2.0, "y": y})
    frame["dummy"], frame["level"] = X[:, 1] > 0.8, ["rare"] + ["u", "v"] * 44 + ["u"]
    fit = functools.partial(rhd.enet_lts, data=frame, family=family, **QUICK)
    assert not np.any(fit("y ~ .").params.loc["same"]) and "a" in fit("y ~ a").selected
    assert fit("y ~ dummy").weights.mean() > 0.7
    assert fit("y ~ 1").df_model == 0


def test_exact_fit_and_three_rows():
    X, _ = simulate("gaussian")
    y = 1 + X[:, 0]
    y[:10] += 5
    fit = quick("gaussian", X, y, alpha=1, lambda_=0, lambdaw=0)
    np.testing.assert_allclose(fit.params, [1, 1, 0, 0, 0, 0, 0], atol=1e-9)
    assert fit.weights.tolist() == [0] * 10 + [1] * 80
    assert np.isfinite(quick("gaussian", X[:3], y[:3]).params).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"family": "poisson"}, "family must be one of"),
        ({"family": "binomial"}, "needs two classes.*multinomial"),
        ({"family": "gaussian", "typegrouped": True}, "typegrouped"),
        ({"alpha": [0.5, 2]}, "alpha"),
        ({"hsize": 0.3}, "hsize"),
        ({"lambdaw": -1}, "lambdaw"),
        ({"cost": "rtmspe"}, "classes do not have"),
        ({"nlambda": 10**12}, "memory"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        rhd.enet_lts(*simulate("multinomial"), **({"family": "multinomial"} | options))


def test_penalties_that_cannot_determine_a_fit():
    X, y = simulate("binomial", 30, 40)
    for name in ("lambda_", "lambdaw"):
        with pytest.raises(ValueError, match=f"{name}=0 needs more rows"):
            quick("binomial", X, y, **{name: [0, 0.1]})
    with pytest.raises(ValueError, match="scal=False"):
        quick("binomial", X * 1e150, y, scal=False)


def test_a_regression_predicts_no_classes():
    fit = quick("gaussian", *simulate("gaussian"))
    assert fit.predict(type="link").equals(fit.fittedvalues)
    with pytest.raises(ValueError, match="for a regression"):
        fit.predict(type="class")


def test_a_class_too_small_for_the_folds():
    X, y = simulate("binomial")
    y = np.array(["a", "b", "tiny"])[np.where(np.arange(90) < 3, 2, y)]
    with pytest.raises(ValueError, match=r"'tiny' of 'y' has only 3 rows.*cv=3"):
        quick("multinomial", X, y)
    for remedy in ({"cv": 3}, {"alpha": 1, "lambda_": 0.05, "lambdaw": 0.05}):
        assert np.isfinite(quick("multinomial", X, y, **remedy).params).all(axis=None)


@pytest.mark.parametrize("family", FAMILIES)
def test_assessment_and_summary(family):
    X, y = simulate(family, bad=5)
    fit = quick(family, X, y)
    assert fit.outliers()["outlier"][:5].all()
    assert float(rhd.prediction_error(fit)) < (1.2 if family == "gaussian" else 0.4)
    assert fit.aic < fit.bic < fit.at(lambda_=100).bic
    assert family in str(fit.summary())
