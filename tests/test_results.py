"""The result object that all estimators share."""

import pickle

import numpy as np
import pandas as pd
import pytest

import robusthd as rhd

GRID = [0.2, 0.05, 0.01]


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.standard_normal((50, 12)), index=[f"r{i}" for i in range(50)])
    frame = frame.add_prefix("v")
    return frame.assign(y=frame["v0"] - 2 * frame["v3"] + 0.3 * rng.standard_normal(50))


@pytest.fixture
def fit(frame):
    return rhd.sparse_lts("y ~ .", data=frame, lambda_=GRID)


def test_the_attributes_agree_with_each_other(fit, frame):
    assert list(fit.params.index) == ["Intercept", *frame.columns[:-1]] == fit.model.exog_names
    np.testing.assert_allclose(fit.fittedvalues, fit.model.exog @ fit.params)
    pd.testing.assert_series_equal(fit.resid, frame["y"] - fit.predict(frame), check_names=False)
    assert fit.df_model == len(fit.selected) == len(fit.tidy()) - 1 == fit.nobs - fit.df_resid - 1
    assert fit.bic - fit.aic == pytest.approx((np.log(50) - 2) * (fit.df_model + 1))
    assert (fit.sresid.abs() <= 2.2414).equals(fit.weights == 1)
    row = fit.path["criterion"].idxmin()
    assert (fit.lambda_, fit.scale) == tuple(fit.path.loc[row, ["lambda", "scale"]])
    np.testing.assert_array_equal(fit.coef_path().loc[row], fit.params)


def test_arrays_and_keywords_give_the_formulas_fit(fit, frame):
    X, y = frame.drop(columns="y"), frame["y"]
    for other in (
        rhd.sparse_lts(X=X, y=y, lambda_=GRID),
        rhd.sparse_lts(X.values, y, lambda_=GRID),
    ):
        np.testing.assert_array_equal(other.params, fit.params)


@pytest.mark.parametrize("version", ["raw", "reweighted"])
def test_a_penalty_off_the_grid_is_fitted(fit, frame, version):
    direct = rhd.sparse_lts("y ~ .", data=frame, lambda_=0.1)
    pd.testing.assert_series_equal(fit.coef(lambda_=0.1, fit=version), direct.coef(fit=version))


def test_the_raw_fit_has_its_own_best_penalty(fit):
    assert fit.raw.lambda_ == GRID[fit.raw.path["criterion"].idxmin()]
    assert not fit.raw.path["criterion"].equals(fit.path["criterion"])


def test_without_a_criterion_a_point_must_be_named(fit, frame):
    path = rhd.sparse_lts("y ~ .", data=frame, lambda_=GRID, crit=None)
    with pytest.raises(ValueError, match="lambda_="):
        path.coef()
    pd.testing.assert_series_equal(path.coef(lambda_=fit.lambda_), fit.params)


def test_a_result_is_a_snapshot(fit, frame):
    before, new = fit.predict(frame), frame.copy()
    frame.iloc[:, :] = 0.0
    for handed_out in (fit.params, fit.weights, fit.path, fit.coef_path()):
        handed_out.iloc[0] = 99
    pd.testing.assert_series_equal(fit.fittedvalues, before)
    pd.testing.assert_series_equal(pickle.loads(pickle.dumps(fit)).predict(new), before)
    assert fit.path["lambda"].tolist() == GRID


@pytest.mark.parametrize("name", ["bse", "pvalues", "conf_int"])
def test_invalid_inference_is_refused_with_the_reason(fit, name):
    assert not hasattr(fit, name)
    with pytest.raises(ValueError, match="stability"):
        getattr(fit, name)


@pytest.mark.parametrize("point", [{"s": 2}, {"alpha": 0.5}, {"lambda_": -1}, {"fit": "best"}])
def test_points_that_do_not_exist_are_named(fit, point):
    with pytest.raises(ValueError, match=next(iter(point))):
        fit.coef(**point)


def test_the_seed_decides(frame):
    def losses(seed):
        return rhd.lasso("y ~ .", data=frame, seed=seed).path["criterion"].tolist()

    assert losses(np.random.default_rng(3)) == losses(np.random.default_rng(3))
    assert losses(0) == losses(0) != losses(1)
    assert losses(None) != losses(None)
