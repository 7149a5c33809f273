"""Outer cross-validation: nothing leaks, and noise earns no skill."""

import pickle

import numpy as np
import pandas as pd
import pytest
from assessment_cases import ALL, ROBUST, linear

import robusthd as rhd


def held_out(fit, **options):
    """The outer predictions, in the order of the splits."""
    seen = []

    def record(y, y_hat):
        seen.append(y_hat)
        return 1.0

    rhd.prediction_error(fit, cost=record, n_jobs=1, **options)
    return seen[0]


@pytest.mark.parametrize(
    ("name", "point"),
    [(name, {}) for name in ALL]
    + [(name, {"lambda_": 0.1, "alpha": 0.75}) for name in ("adapense", "enet_lts")],
)
def test_test_rows_decide_nothing(name, point):
    X, y = linear(40, 30)
    other_X, other_y = X.copy(), y.copy()
    other_X[31:], other_y[30:] = 3 * X[31:, ::-1], 5 * X[30:, 9]
    split = [(np.arange(30), np.arange(30, 40))]
    fits = (ALL[name](*data, screen=10).at(**point) for data in ((X, y), (other_X, other_y)))
    first, second = (held_out(fit, cv=split)[0] for fit in fits)
    assert first == second


@pytest.mark.parametrize("name", ROBUST)
def test_noise_has_no_skill_unless_it_is_screened_beforehand(name, nci):
    y = pd.Series(np.random.default_rng(1).standard_normal(59), nci.gene.index)
    top = rhd.cor_huber(nci.gene, y).abs().nlargest(50).index
    inside = rhd.prediction_error(ROBUST[name](nci.gene, y, screen=50), n_jobs=1)
    before = rhd.prediction_error(ROBUST[name](nci.gene[top], y), n_jobs=1)
    assert inside.skill < 0.05
    assert before.skill > max(inside.skill + 0.1, 0)


def test_it_is_the_loss_of_fits_made_by_hand():
    X, y = linear(50, 10)
    fold, predicted = np.arange(50) % 5, np.empty(50)
    for k in range(5):
        predicted[fold == k] = rhd.grplars(X[fold != k], y[fold != k]).predict(X[fold == k])
    error = pickle.loads(pickle.dumps(rhd.prediction_error(rhd.grplars(X, y), cv=fold)))
    assert (error, error.se) == pytest.approx(rhd.rmspe(y, predicted, include_se=True))


def test_groups_of_the_fit_stay_together():
    rng = np.random.default_rng(0)
    X, y = rng.standard_normal((20, 60)).repeat(3, axis=0), rng.standard_normal(20).repeat(3)
    fit = rhd.lasso(X, y, lambda_=0.01, cv=rhd.fold_control(grouping=np.arange(60) // 3))
    assert rhd.prediction_error(fit).skill < 0.2
    assert rhd.prediction_error(fit, cv=5).skill > 0.5


def test_a_time_series_is_predicted_from_its_past():
    X, y = linear(80, 3)
    later = np.where(np.arange(80) < 60, y, 9 * y)
    first, second = (held_out(rhd.tslars(X, each, h=2)) for each in (y, later))
    np.testing.assert_array_equal(first[:15], second[:15])


def test_compare_uses_the_same_splits_and_rows():
    X, y = linear(60, 10)
    y[:6] += 40
    fits = {name: ALL[name](X, y) for name in ("lasso", "rlars")}
    table = rhd.compare(fits)
    assert table["error"].idxmin() == "rlars"
    assert table.loc["rlars", "error"] == rhd.prediction_error(fits["rlars"])
    with pytest.raises(ValueError, match="differ in rows or response"):
        rhd.compare(fits | {"short": rhd.lasso(X[1:], y[1:])})


def test_any_loss_gets_a_standard_error():
    fit = rhd.lasso(*linear(80, 10))
    own = rhd.prediction_error(fit, cost=lambda errors: np.abs(errors).mean())
    assert own.se == pytest.approx(rhd.prediction_error(fit, cost="mape").se, rel=0.25)
