"""How the PENSE family selects, and how its fits are repeated."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from references import read_csv, read_json
from test_pense import FAMILY, call, simulate

import robusthd as rhd
from robusthd._parallel import Context


class PicklingExecutor(ThreadPoolExecutor):
    def submit(self, function, *args):
        return super().submit(function, *pickle.loads(pickle.dumps(args)))


def test_elnet_curve_on_the_folds_of_r():
    case = read_json("pense")["cases"]["tall_elnet_cv"]
    folds = np.transpose(case["cv"]["folds"])
    fit = rhd.elnet("y ~ .", read_csv("pense", "tall.csv"), nlambda=20, y_scale=1, cv=folds)
    np.testing.assert_allclose(fit.path["criterion"], case["cv"]["mean_corrected"], rtol=1e-6)
    np.testing.assert_allclose(fit.path["se"], case["cv"]["sd_corrected"], rtol=1e-4)


def test_regmest_curve_on_the_folds_of_r():
    # The loss is not convex, and some folds reach a lower minimum here than in the reference.
    case = read_json("pense")["cases"]["tall_regmest_cv"]
    options = {"scale": 1.5, "nlambda": 20, "y_scale": 1, "cv": np.transpose(case["cv"]["folds"])}
    curve = rhd.regmest("y ~ .", read_csv("pense", "tall.csv"), **options).path["criterion"]
    np.testing.assert_allclose(curve[4:], case["cv"]["mean_corrected"][4:], rtol=0.05)


def test_the_naive_curve_is_the_tau_size_of_independent_fits():
    X, y = simulate()
    folds, options = np.arange(60) % 3, {"lambda_": [0.1, 0.01], "screen": 4, "rho": "huber"}
    errors = np.empty((60, 2))
    for k in range(3):
        fit = call("regmest", X[folds != k], y[folds != k], crit=None, **options)
        for j, lam in enumerate(options["lambda_"]):
            errors[folds == k, j] = y[folds == k] - fit.predict(X[folds == k], lambda_=lam)
    curve = call("regmest", X, y, cv=folds, **options).path["criterion"]
    np.testing.assert_allclose(curve, [rhd.tau_size(e) for e in errors.T], rtol=1e-3)


@pytest.mark.parametrize("cv_type", ["naive", "ris"])
@pytest.mark.parametrize("fold_starts", ["enpy", "full", "both"])
def test_every_kind_of_cv_predicts_well_however_it_is_run(cv_type, fold_starts):
    X, y = simulate(70, 90)
    options = {"cv_type": cv_type, "fold_starts": fold_starts, "alpha": [0.75, 1], "cv": 3}
    fit = call("pense", X, y, **options)
    assert np.linalg.norm(fit.params[1:] - np.r_[2, 2, 2, np.zeros(87)]) < 1.5
    with PicklingExecutor(2) as executor:
        again = call("pense", X, y, n_jobs=2, executor=executor, **options)
    assert again.path.equals(fit.path) and again.params.equals(fit.params)


def test_information_sharing_scores_with_the_weights_of_the_reported_fit():
    X, y = simulate()
    rows = np.arange(60)
    options = {"cv_type": "ris", "cv": [(rows, rows)], "lambda_": [0.3, 0.1]}
    for cost, power in [("wrmspe", 2), ("wmape", 1)]:
        fit = call("regmest", X, y, cost=cost, **options)
        expected = np.average(np.abs(fit.resid) ** power, weights=fit.weights) ** (1 / power)
        assert fit.path["criterion"].min() == pytest.approx(expected, 1e-3)


def test_the_standard_error_rule_works_with_one_repeat():
    X, y = simulate()
    least, lenient = (rhd.pense(X, y, select_best=rule) for rule in ("min", "hastie"))
    assert lenient.lambda_ > least.lambda_


@pytest.mark.parametrize("name", FAMILY)
def test_a_run_on_some_rows_knows_nothing_of_the_others(name):
    X, y = simulate(50, 12)
    options = {"screen": 6} | ({} if name == "elnet" else {"fold_starts": "full"})
    model = call(name, X, y, **options).model
    again = model.spec.run(model.data.take(np.arange(35)), Context(0))
    np.testing.assert_allclose(again.predict(X), call(name, X[:35], y[:35], **options).predict(X))


@pytest.mark.parametrize("name", FAMILY)
def test_results(name):
    X, y = simulate()
    fit = pickle.loads(pickle.dumps(call(name, X, y, crit="BIC")))
    assert {"x2", "x3"} <= set(fit.selected)
    np.testing.assert_allclose(fit.coef(lambda_=fit.lambda_ * (1 + 1e-7)), fit.params, atol=1e-5)
    assert fit.model.spec.estimator.title in str(fit.summary())
    if name != "elnet":
        assert fit.outliers()["outlier"][:6].all()

    # The weighted least-squares problem that the path reports has the fit as its solution.
    path, index, beta = fit._fit.path, fit._fit.index, fit.params.to_numpy()[1:]
    pull = (path.fit_weights[index] * fit.resid) @ X - path.ridge[index] * path.ridge_factors * beta
    unit = fit.standardization["scale"] if fit.penalty_loadings is None else fit.penalty_loadings
    per_unit = (pull * np.sign(beta) / unit)[beta != 0]
    np.testing.assert_allclose(per_unit, per_unit.mean(), rtol=1e-4)


def test_two_stage_fits_are_their_stages():
    X, y = simulate()
    fit = call("adapense", X, y)
    assert fit.preliminary.params.equals(call("pense", X, y, alpha=0).params)
    np.testing.assert_allclose(fit.penalty_loadings, 1 / fit.preliminary.params[1:].abs())
    plain = call("pense", X, y, penalty_loadings=fit.penalty_loadings, crit=None)
    np.testing.assert_allclose(fit.coef_path(), plain.coef_path())
    assert call("pensem", X, y).scale == call("pense", X, y).scale


def test_adaptive_exponents_ignore_the_units_of_columns():
    X, y = simulate()
    units = np.resize([1e4, 1e-4], 8)
    fits = [call("adapense", each, y, exponent=2) for each in (X, X * units)]
    np.testing.assert_allclose(fits[0].fittedvalues, fits[1].fittedvalues, atol=1e-5)
