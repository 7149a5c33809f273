"""Robust location and scale, against R and their defining equations."""

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json

import robusthd as rhd
from robusthd.estimators.pense.robust import adjusted_bdp

EXPECTED = read_json("pense")
CALLS = {
    "mscale(v)": rhd.mscale,
    "mscale(v, bdp = 0.5)": lambda v: rhd.mscale(v, 0.5),
    "mscale(v, bdp = 0.1)": lambda v: rhd.mscale(v, 0.1),
    "mscale(v, opts = mscale_algorithm_options(rho = 'mopt'))": lambda v: rhd.mscale(v, rho="mopt"),
    "mloc(v)": rhd.mloc,
    "mloc(v, rho = 'huber', eff = 0.95)": lambda v: rhd.mloc(v, rho="huber", eff=0.95),
    "mloc(v, scale = 2, rho = 'mopt')": lambda v: rhd.mloc(v, 2, rho="mopt"),
    "mlocscale(v)": rhd.mlocscale,
    "mlocscale(v, bdp = 0.5, eff = 0.95)": lambda v: rhd.mlocscale(v, 0.5, eff=0.95),
    "tau_size(v)": rhd.tau_size,
}
FUNCTIONS = [rhd.mscale, rhd.mloc, rhd.mlocscale, rhd.tau_size]


def test_values_match_r():
    frame = read_csv("pense", "tall.csv")
    for case in EXPECTED["univariate"]:
        value = CALLS[case["call"]](frame[case["column"]])
        np.testing.assert_allclose(value, case["value"], rtol=1e-6, err_msg=str(case))


def test_constants_match_r():
    for row in EXPECTED["consistency_constants"]:
        for rho in ("bisquare", "mopt"):  # R solves for them to about 1e-4.
            assert rhd.consistency_const(row["bdp"], rho) == pytest.approx(row[rho], rel=2e-4)
            assert rhd.consistency_const(row["bdp"] - 1e-9, rho) == pytest.approx(row[rho], 5e-4)
    for row in EXPECTED["efficiency_constants"]:
        for rho in ("bisquare", "mopt", "huber"):
            assert rhd.efficiency_const(row["eff"], rho) == row[rho]
            assert rhd.efficiency_const(row["eff"] + 1e-9, rho) == pytest.approx(row[rho], 2e-3)


def test_adjusted_breakdown_points_match_r():
    for n, requested, used in EXPECTED["adjusted_bdp"]:
        assert adjusted_bdp(n, requested) == pytest.approx(used)


def test_mscale_solves_its_equation_on_integers():
    x = np.arange(1, 11)
    u = np.minimum((x / (rhd.mscale(x) * rhd.consistency_const(0.25))) ** 2, 1)
    assert np.mean(1 - (1 - u) ** 3) == pytest.approx(0.25, 1e-12)


def test_tied_samples():
    rare, common = np.repeat([0, 1], [80, 20]), np.repeat([0, 1], [60, 40])
    assert rhd.mscale(rare) == rhd.mloc(rare) == rhd.tau_size(rare) == 0
    assert rhd.mlocscale(rare).tolist() == [0, 0]
    assert rhd.mlocscale(common).tolist() == pytest.approx([0.3709296, 0.5446924])  # From R.
    assert rhd.mlocscale([7]).tolist() == [7, 0]


@pytest.mark.parametrize("function", FUNCTIONS)
def test_equivariance_and_resistance(function):
    x = np.random.default_rng(0).normal(1, size=40)
    x[:6] = 1e3
    for factor in (1e-150, 1e150):
        np.testing.assert_allclose(function(factor * x), factor * function(x), rtol=1e-9)
    np.testing.assert_allclose(function(np.where(x == 1e3, 1e300, x)), function(x), rtol=1e-9)


@pytest.mark.parametrize("function", FUNCTIONS)
def test_missing_and_bad_values(function):
    for x in ([1, None, 2, 4], pd.Series([1, None, 2, 4], dtype="Int64")):
        with pytest.warns(rhd.DataWarning, match="1 of 4"):
            np.testing.assert_equal(np.array(function(x)), np.array(function([1, 2, 4])))
    for bad, message in [([], "no values"), ([1, np.inf], "infinite"), (np.eye(2), "one vector")]:
        with pytest.raises(ValueError, match=message):
            function(bad)
    with pytest.raises(TypeError, match="real numbers"):
        function(["1", "2"])


def test_an_efficiency_that_huber_cannot_have():
    with pytest.raises(ValueError, match=r"eff must be between 0\.637"):
        rhd.efficiency_const(0.5, "huber")


@pytest.mark.parametrize("bdp", [0.25, 0.5])
def test_many_columns_get_the_location_and_scale_that_each_gets_alone(bdp):
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 300))
    X += rng.uniform(2, 8, 300) * (rng.random(X.shape) < np.linspace(0, 0.4, 300))
    fit = rhd.pense(X, X[:, 0], bdp=bdp, lambda_=1e3, nlambda_enpy=0)
    alone = [rhd.mlocscale(x, bdp, location_cc=rhd.consistency_const(bdp)) for x in X.T]
    np.testing.assert_allclose(fit.standardization, alone, atol=1e-6)
