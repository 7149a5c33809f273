"""Selection frequencies, and BIC on wide data."""

import numpy as np
import pandas as pd
import pytest
from assessment_cases import ALL, linear

import robusthd as rhd


@pytest.mark.parametrize("name", ALL)
def test_true_variables_are_the_stable_ones(name):
    fit = ALL[name](*linear(80, 100))
    frequencies = fit.stability(12, n_jobs=1)
    assert frequencies[["x1", "x2", "x3"]].min() >= 0.8
    assert frequencies.drop(["x1", "x2", "x3"]).mean() < 0.5


def test_adaptive_loadings_come_from_each_subsample():
    X, y = linear(60, 40)
    fit = rhd.adapense(X, y, alpha_preliminary=1, nlambda=6, lambda_=1e-4)
    first = fit._fit.path.extras["first"]
    assert (fit.stability(10) > 0).sum() > first.path.df(False)[first.index]


def test_groups_are_counted_as_groups():
    X, y = linear(90, 3)
    frame = pd.DataFrame(X, columns=list("abc")).assign(f=list("uvw") * 30)
    fit = rhd.grplars("y ~ .", frame.assign(y=y + 4 * (frame["f"] == "w")))
    assert fit.stability(5).to_dict() == dict.fromkeys("abcf", 1.0)
    assert len(fit.stability(5, groups=False)) == 5


def test_threads_do_not_matter_and_retuning_works():
    fit = rhd.lasso(*linear(60, 20))
    one, two = (fit.stability(8, retune=True, n_jobs=jobs) for jobs in (1, 2))
    assert one.equals(two)
    assert set(one.index[:3]) == {"x1", "x2", "x3"}


@pytest.mark.parametrize("name", ALL)
def test_bic_never_selects_a_near_exact_fit(name):
    options = {"s_max": 28} if name.endswith("lars") else {}
    fit = ALL[name](*linear(30, 120), crit="BIC", **options)
    path, selection = fit._fit.path, fit._fit.selection
    assert 2 * (fit.df_model + 1) <= np.count_nonzero(path.fit_weights[selection.index])
    assert ("ruled out" in " ".join(str(fit.summary()).split())) == selection.excluded.any()
