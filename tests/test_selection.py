"""Losses, splits, the cross-validation loop and the rules of choice."""

import functools

import numpy as np
import pandas as pd
import pytest
from references import read_csv, read_json
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, RepeatedKFold

import robusthd as rhd

RNG = np.random.default_rng(0)
X = RNG.standard_normal((40, 8))
Y = X[:, 0] - X[:, 1] + 0.5 * RNG.standard_normal(40)
GRID = [0.3, 0.1, 0.03, 0.01]
LABELS = np.arange(40) % 4
DATA = rhd.lasso(X, Y, lambda_=0.1).model.data


def curve(**options):
    return rhd.lasso(X, Y, lambda_=GRID, **options).path


@pytest.mark.parametrize("name", ["mspe", "rmspe", "mape", "tmspe", "rtmspe"])
def test_losses_equal_rs(name):
    expected = read_json("lars")["cases"]["losses"]["outputs"][name]
    frame = read_csv("lars", "small.csv")
    found = getattr(rhd, name)(frame["y"], frame["x1"], include_se=True)
    assert found == pytest.approx((expected["value"], expected["se"]), rel=1e-9)


@pytest.mark.parametrize("size", [1e-200, 1e200])
def test_root_losses_neither_overflow_nor_underflow(size):
    assert rhd.rtmspe(Y * size, 0 * Y) / size == pytest.approx(rhd.rtmspe(Y, 0 * Y))


def test_a_missing_prediction_is_not_trimmed_away():
    assert np.isnan(rhd.rtmspe(Y, np.r_[np.nan, Y[1:]]))


def test_the_errors_of_the_folds_are_pooled():
    predictions = np.empty((40, len(GRID)))
    for fold in range(4):
        test = fold == LABELS
        for j, value in enumerate(GRID):
            predictions[test, j] = rhd.lasso(X[~test], Y[~test], lambda_=value).predict(X[test])
    loss, se = rhd.rmspe(Y, predictions, include_se=True)
    np.testing.assert_allclose(curve(cv=LABELS)[["criterion", "se"]].T, [loss, se])


@pytest.mark.parametrize(
    "cv",
    [
        rhd.fold_control(4, type="interleaved"),
        list("abcd") * 10,
        pd.Categorical(LABELS),
        [(np.flatnonzero(k != LABELS), np.flatnonzero(k == LABELS)) for k in range(4)],
        rhd.fold_control(4, grouping=LABELS),
    ],
)
def test_ways_to_name_the_same_folds(cv):
    pd.testing.assert_frame_equal(curve(cv=cv), curve(cv=LABELS))


def test_scikit_learn_splitters():
    pd.testing.assert_frame_equal(
        curve(cv=KFold(3)), curve(cv=rhd.fold_control(3, type="consecutive"))
    )
    splitter = RepeatedKFold(n_splits=4, n_repeats=2, random_state=0)
    splits = list(splitter.split(X))
    repeats = [curve(cv=part)["criterion"] for part in (splits[:4], splits[4:])]
    np.testing.assert_allclose(curve(cv=splitter)["criterion"], np.mean(repeats, axis=0))
    np.testing.assert_allclose(curve(cv=splitter)["se"], np.std(repeats, axis=0, ddof=1))


def test_fold_labels_follow_dropped_rows_and_their_own_index():
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y).set_axis([f"r{i}" for i in range(40)])
    frame.iloc[3, 0] = np.nan
    expected = rhd.lasso("y ~ .", frame.dropna(), lambda_=GRID, cv=np.delete(LABELS, 3)).path
    for cv in (LABELS, pd.Series(LABELS, frame.index)[::-1]):
        pd.testing.assert_frame_equal(rhd.lasso("y ~ .", frame, lambda_=GRID, cv=cv).path, expected)


@pytest.mark.parametrize(
    "scheme", [rhd.fold_control(3, R=2), rhd.split_control(5, R=3), rhd.boot_control(3)]
)
def test_no_test_row_trains_not_even_as_a_bootstrap_copy(scheme):
    data = DATA.take(np.r_[np.arange(40), np.arange(20)])
    for repeat in scheme.draw(data, np.random.default_rng(0)).repeats:
        for train, test in repeat:
            assert len(test) and not set(data.rows[train]) & set(data.rows[test])


def test_the_0632_bootstrap_mixes_in_the_training_error():
    mixed, outside = (curve(cv=rhd.boot_control(4, type=t)) for t in ("0.632", "out-of-bag"))
    inside = [rhd.rmspe(Y, rhd.lasso(X, Y, lambda_=value).fittedvalues) for value in GRID]
    expected = 0.632 * outside["criterion"] + 0.368 * np.array(inside)
    np.testing.assert_allclose(mixed["criterion"], expected)


def test_the_one_standard_error_rule_works_with_one_repeat():
    fit = rhd.lasso(X, Y, select_best="hastie")
    best = fit.path.loc[fit.path["criterion"].idxmin()]
    near = fit.path[fit.path["criterion"] < best["criterion"] + best["se"]]
    assert fit.lambda_ == near["lambda"].max() > best["lambda"]


@pytest.mark.parametrize(
    "cost",
    [
        "mape",
        functools.partial(rhd.mape),
        lambda y, y_hat: np.abs(y - y_hat).mean(),
        lambda errors: np.abs(errors).mean(),
    ],
)
def test_ways_to_give_a_loss(cost):
    np.testing.assert_allclose(curve(cost=cost)["criterion"], curve(cost=rhd.mape)["criterion"])


def test_screening_is_redone_in_every_training_set():
    rng = np.random.default_rng(1)
    wide, noise = rng.standard_normal((40, 3000)), rng.standard_normal(40)
    honest = rhd.lasso(wide, noise, screen=20).path["criterion"].min()
    kept = np.argsort(-np.abs(rhd.cor_huber(wide, noise)))[:20]
    assert (
        honest > 0.9 * noise.std() > 1.3 * rhd.lasso(wide[:, kept], noise).path["criterion"].min()
    )


def test_a_series_per_row_is_matched_or_refused():
    frame = pd.DataFrame(X).add_prefix("x").assign(y=Y)
    weights = pd.Series(np.linspace(0.1, 2, 40))
    order = RNG.permutation(40)
    shuffled = frame.iloc[order]

    def params(*data, weights):
        return rhd.elnet(*data, lambda_=0.1, weights=weights).params.to_numpy()

    expected = params(X, Y, weights=weights.to_numpy())
    for data, given in [
        (("y ~ .", frame), weights[::-1]),
        (("y ~ .", shuffled), weights.iloc[order]),
        ((X[order], Y[order]), weights.iloc[order]),  # Arrays have no labels to match.
        (("y ~ .", frame.rename(index=str)), weights),
        (("y ~ .", frame.set_axis(LABELS)), weights.set_axis(LABELS)),
    ]:
        np.testing.assert_allclose(params(*data, weights=given), expected, atol=1e-9)
    for data, given in [(shuffled, weights), (frame, weights.set_axis(np.arange(1, 41)))]:
        with pytest.raises(ValueError, match="data and weights have different indexes"):
            params("y ~ .", data, weights=given)
    with pytest.raises(ValueError, match="data and cv have different indexes"):
        rhd.lasso("y ~ .", shuffled, cv=pd.Series(LABELS))


def test_a_predefined_split_counts_incomplete_rows():
    y = np.where(np.arange(40) == 2, np.nan, Y)
    paths = [rhd.lasso(X, y, lambda_=GRID, cv=cv).path for cv in (PredefinedSplit(LABELS), LABELS)]
    pd.testing.assert_frame_equal(*paths)


def test_a_splitter_that_needs_groups_is_told_how_to_get_them():
    with pytest.raises(ValueError, match=r"GroupKFold.*grouping="):
        curve(cv=GroupKFold(4))


def test_folds_that_the_default_criterion_would_ignore_are_pointed_out():
    with pytest.warns(rhd.RobustHDWarning, match="crit='CV'"):
        rhd.grplars(X, Y, cv=3)


def test_many_predictions_are_scored_in_blocks_as_if_at_once():
    rng = np.random.default_rng(0)
    X = rng.standard_normal((12_000, 3))
    y, folds = X[:, 0] + rng.standard_normal(len(X)), np.arange(len(X)) % 2
    grid, predictions = np.geomspace(1e-2, 1e-5, 100), np.empty((len(X), 100))
    for test in (folds == 0, folds == 1):
        b = rhd.lasso(X[~test], y[~test], lambda_=grid, crit=None).coef_path().to_numpy()
        predictions[test] = b[:, 0] + X[test] @ b[:, 1:].T
    found = rhd.lasso(X, y, lambda_=grid, cv=folds).path["criterion"]
    np.testing.assert_allclose(found, np.sqrt(np.mean((y[:, None] - predictions) ** 2, axis=0)))
