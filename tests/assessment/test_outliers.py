"""Level and power of the flags, and the robust distances."""

import numpy as np
import pytest
from assessment_cases import ALL, ROBUST, linear
from references import read_csv, read_json

import robusthd as rhd
from benchmarks.methods import BAD, training_set
from robusthd.assessment.distances import robust_distances
from robusthd.assessment.forward import FOLDS, forward_predictions


def flags(fit):
    return fit.outliers()["outlier"].to_numpy()


@pytest.mark.parametrize("name", ROBUST)
def test_level_on_clean_wide_data(name):
    assert 0.005 <= np.mean([flags(ROBUST[name](*linear(60, 100, s))) for s in range(8)]) <= 0.05


@pytest.mark.parametrize("name", ROBUST)
def test_power_at_six_sigma(name):
    found = []
    for seed in range(2):
        X, y = linear(100, 300, seed)
        y[:10] += 6
        found.append(flags(ROBUST[name](X, y)))
    assert np.mean(np.array(found)[:, :10]) >= 0.85
    assert np.mean(np.array(found)[:, 10:]) <= 0.05


def test_long_data_are_not_fitted_again():
    table = rhd.sparse_lts(*linear(2000, 5), lambda_=0.001).outliers()
    assert table.attrs["correction"] == "leverage"
    assert table["outlier"].mean() == pytest.approx(0.025, abs=0.01)


def test_as_many_gross_outliers_as_the_fit_withstands():
    X, y = linear(80, 40)
    X[:10] *= 1e12
    y[5:20] = 1e12
    found = flags(ROBUST["sparse_lts"](X, y))
    assert found[:20].all()
    assert found[20:].sum() <= 4


def test_a_cluster_that_the_fit_rejects_is_flagged():
    fit = rhd.sparse_lts("y ~ .", training_set("Dense cluster", 2), lambda_=0.1, mode="fraction")
    assert (fit.outliers()["kind"].iloc[:BAD] == "bad leverage").all()


def test_the_four_kinds():
    X, y = linear(200, 3, noise=0.5)
    X[0], y[0] = 0, 8
    X[1], y[1] = 8, 16
    X[2], y[2] = -8, 16
    X[3], y[3] = 0, 0
    kinds = rhd.rlars(X, y).outliers()["kind"].iloc[:4].tolist()
    assert kinds == ["vertical outlier", "good leverage", "bad leverage", "regular"]


@pytest.mark.parametrize("name", ROBUST)
def test_exact_fit_flags_only_the_rows_off_it(name):
    X, y = linear(80, 20, noise=0)
    y[:8] += 10
    found = flags(ROBUST[name](X, y))
    assert found[:8].all()
    assert found[8:].sum() <= (0 if name == "rlars" else 3)


def test_step_zero_judges_the_response_alone():
    X, y = linear(60, 100)
    table = rhd.rlars(X, y).outliers(s=0)
    assert np.corrcoef(table["sresid"], y)[0, 1] > 0.999
    assert (table["distance"] == 0).all()


@pytest.mark.filterwarnings("ignore::robusthd.exceptions.DataWarning")
@pytest.mark.parametrize("name", ALL)
def test_few_rows_and_ties_give_a_whole_table(name):
    X, y = linear(40, 6)
    for data in (X[:5], y[:5]), (X[:9], y[:9]), (X > 0, np.where(np.arange(40) < 28, 0, y)):
        assert ALL[name](*data).outliers().notna().all(axis=None)


def test_units_and_threads_do_not_matter():
    X, y = linear(50, 60)
    one, other = rhd.rlars(X, y, n_jobs=1), rhd.rlars(1e8 * X + 1e8, 1e-8 * y, n_jobs=2)
    columns = ["sresid", "distance"]
    np.testing.assert_allclose(one.outliers()[columns], other.outliers()[columns], atol=1e-4)


@pytest.mark.parametrize("case", ["binomial", "binomial_unbalanced", "multinomial"])
def test_mislabelled_rows(case):
    expected = read_json("enet_lts")["cases"][case]
    frame = read_csv("enet_lts", expected["train"])
    found = flags(ROBUST["enet_lts"]("y ~ .", frame, family=expected["family"]))
    assert found[expected["planted_outliers"]].mean() >= 0.85
    assert np.delete(found, expected["planted_outliers"]).mean() <= 0.08


def test_a_rare_class_without_signal_is_not_flagged():
    X, _ = linear(150, 20)
    assert flags(ROBUST["enet_lts"](X, np.arange(150) < 20, family="binomial")).mean() <= 0.05


def test_forward_predictions_are_least_squares_on_the_other_clean_rows():
    X, y = linear(60, 30, noise=0.1)
    clean = np.arange(60) < 50
    y[~clean] = 1e12
    test = np.arange(60) % FOLDS == 4
    design = np.column_stack([np.ones(60), X[:, :3]])
    expected = design[test] @ np.linalg.lstsq(design[clean & ~test], y[clean & ~test])[0]
    np.testing.assert_allclose(forward_predictions(X, y, clean, True, 5)[3, test], expected)


@pytest.mark.parametrize(("n", "k"), [(200, 5), (60, 20), (60, 200)])
def test_distances_hold_their_level_and_unmask_a_cluster(n, k):
    root, far = np.linalg.cholesky(0.7 ** np.abs(np.subtract.outer(range(k), range(k)))), []
    for seed in range(8):
        X = np.random.default_rng(seed).standard_normal((n, k)) @ root.T
        far.append(np.greater(*robust_distances(X)))
        X[: n // 5] = 5 + X[: n // 5] / 10
        assert np.greater(*robust_distances(X))[: n // 5].all()
    assert 0.01 <= np.mean(far) <= 0.07


@pytest.mark.parametrize("k", [1, 2, 5, 80])
def test_a_level_of_a_dummy_is_no_leverage_point(k):
    X = (np.random.default_rng(0).random((60, k)) < 0.2).astype(float)
    assert np.greater(*robust_distances(X)).mean() <= 0.05
