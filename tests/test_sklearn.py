"""The scikit-learn wrappers: its own checks, and the same answers as the functions."""

import inspect
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import robusthd as rhd

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks

from robusthd.sklearn import (
    PENSE,
    RLARS,
    EnetLTS,
    EnetLTSClassifier,
    RobustScreen,
    SparseLTS,
    Winsorizer,
)

# Small searches keep the several hundred fits quick.
NET = {"alpha": 0.5, "nlambda": 4, "nsamp": (20, 2), "n_jobs": 1}
WRAPPED = {
    SparseLTS: (rhd.sparse_lts, {"nsamp": (20, 2), "n_jobs": 1}),
    RLARS: (rhd.rlars, {"n_jobs": 1}),
    PENSE: (rhd.pense, {"nlambda": 5, "nlambda_enpy": 1, "n_jobs": 1}),
    EnetLTS: (rhd.enet_lts, NET),
    EnetLTSClassifier: (rhd.enet_lts, NET),
}
REGRESSORS = [SparseLTS, RLARS, PENSE, EnetLTS]
ALL = [cls(**options) for cls, (_, options) in WRAPPED.items()] + [Winsorizer(), RobustScreen(2)]


def named(estimator):
    return type(estimator).__name__


@pytest.fixture
def frame(nci100):
    return nci100.iloc[:, :12], nci100["y"]


@pytest.mark.filterwarnings("ignore::robusthd.RobustHDWarning")
@pytest.mark.parametrize("estimator", ALL, ids=named)
def test_check_estimator(estimator):
    estimator_checks.check_estimator(estimator, on_skip=None)
    estimator_checks.check_dataframe_column_names_consistency(named(estimator), estimator)


@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize("estimator", ALL[-2:], ids=named)
def test_transformers_name_their_output(estimator):
    estimator_checks.check_transformer_get_feature_names_out_pandas(named(estimator), estimator)
    estimator_checks.check_set_output_transform_pandas(named(estimator), estimator)


@pytest.mark.parametrize("cls", WRAPPED)
def test_parameters_and_defaults_are_the_functions(cls):
    theirs = {k: p.default for k, p in inspect.signature(WRAPPED[cls][0]).parameters.items()}
    for name in ("formula", "data", "X", "y", "missing", "executor", "progress", "intercept"):
        del theirs[name]
    theirs.pop("family", None)
    if cls is EnetLTS:
        del theirs["typegrouped"]
    if cls is SparseLTS:
        theirs["hsize"] = theirs.pop("alpha")
    theirs |= {"random_state": theirs.pop("seed"), "fit_intercept": True}
    assert cls().get_params() == theirs


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("cls", REGRESSORS)
def test_regressors_give_the_functions_fit(cls, intercept, frame):
    X, y = frame
    function, options = WRAPPED[cls]
    model = cls(**options, random_state=3, fit_intercept=intercept).fit(X, y)
    fit = function(X, y, **options, seed=3, intercept=intercept)
    pd.testing.assert_series_equal(model.result_.params, fit.params)
    assert model.result_.weights.index.equals(X.index)
    assert_array_equal(model.coef_, fit.params[model.feature_names_in_])
    assert_allclose(model.predict(X), fit.predict(X), atol=1e-12)


@pytest.mark.parametrize("labels", [["low", "high"], ["low", "mid", "high"]])
def test_classifier_gives_the_functions_fit(labels, frame):
    X, y = frame[0], pd.qcut(frame[1], len(labels), labels).astype(str)
    model = EnetLTSClassifier(**NET).fit(X, y)
    fit = rhd.enet_lts(X, y, family="binomial" if len(labels) == 2 else "multinomial", **NET)
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).tolist() == fit.predict(X, type="class").tolist()
    assert_allclose(model.decision_function(X), fit.predict(X, type="link"), atol=1e-10)
    chances = model.predict_proba(X)
    assert_allclose(chances[:, 1] if len(labels) == 2 else chances, fit.predict(X), atol=1e-10)


def test_sparse_lts_takes_the_share_of_rows_as_hsize(frame):
    assert SparseLTS(0.1, hsize=0.9).fit(*frame).result_.subset.sum() == 54
    with pytest.raises(TypeError, match="Write hsize="):
        SparseLTS(alpha=0.9)


def test_a_penalty_does_not_pass_for_a_fit(frame):
    with pytest.raises(NotFittedError):
        SparseLTS(lambda_=0.1).predict(frame[0])


def test_rows_are_matched_by_position(frame):
    X, y = frame
    model = SparseLTS(0.1)
    assert_array_equal(clone(model).fit(X, y.reset_index(drop=True)).coef_, model.fit(X, y).coef_)


def test_text_is_refused_by_name(frame):
    with pytest.raises((TypeError, ValueError), match="tissue"):
        SparseLTS().fit(frame[0].assign(tissue="skin"), frame[1])


def test_grid_search_over_a_pipeline_keeps_names(nci):
    X, y = nci.gene.iloc[:, 8000:9000], nci.protein["KRT18"]
    pipeline = make_pipeline(Winsorizer(3), RobustScreen(), SparseLTS(n_jobs=1))
    grid = {"robustscreen__k": [5, 20], "sparselts__lambda_": [0.05, 50.0]}
    search = GridSearchCV(pipeline.set_output(transform="pandas"), grid, cv=3).fit(X, y)
    assert search.best_params_["sparselts__lambda_"] == 0.05
    assert "209008_x_at" in search.best_estimator_[-1].result_.selected


def test_screen_keeps_the_tutorials_probes(nci, nci100):
    screen = RobustScreen(100).fit(nci.gene, nci100["y"])
    assert set(screen.get_feature_names_out()) == set(nci100.columns[:-1])


@pytest.mark.parametrize("labels", [[0, 1, 2], [0.0, 1.0, 2.0], ["a", "b", "c"]])
def test_screen_finds_a_class_in_the_middle(labels):
    codes = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 40))
    X[:, 7] += 3 * (codes == 1)
    assert RobustScreen(1).fit(X, np.array(labels)[codes]).get_support(True).tolist() == [7]


def test_winsorizer_is_winsorize_by_column_with_the_training_limits(frame):
    X = frame[0].copy()
    X.iloc[3, 2] = np.nan
    before, model = X.copy(), Winsorizer().fit(X)
    assert_allclose(model.transform(X), X.apply(rhd.winsorize))
    assert_allclose(model.transform(X.iloc[:1] + 1e6)[0], model.upper_)
    pd.testing.assert_frame_equal(X, before)


def test_scikit_learn_is_loaded_on_use_and_its_absence_names_the_extra():
    script = """
import sys
import robusthd as rhd
assert "sklearn" not in sys.modules
sys.modules["sklearn"] = None
try:
    rhd.sklearn
except ImportError as error:
    print(error)
del sys.modules["sklearn"]
print(rhd.sklearn.SparseLTS(0.5))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "robusthd[sklearn]" in done.stdout, done.stderr
    assert "SparseLTS(lambda_=0.5)" in done.stdout
