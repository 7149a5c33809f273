import numpy as np
import pandas as pd
import pytest
from design_cases import frame

import robusthd as rhd
from robusthd._design import build_design

DESIGN = build_design("y ~ .", frame())


@pytest.mark.parametrize(
    "row",
    [
        lambda d: d.iloc[1],
        lambda d: d.iloc[[1]].T,
        lambda d: d.iloc[1].to_frame().T,
        lambda d: d.iloc[1].to_dict(),
        lambda d: [d.iloc[1].to_dict()],
        lambda d: d.iloc[[1], :0:-1].assign(extra="?"),
        lambda d: d.iloc[[1]].astype({"g": pd.CategoricalDtype(list("zwvu"))}),
        lambda d: d.iloc[[1]].add_suffix(" "),
    ],
)
def test_one_row_in_any_form(row):
    np.testing.assert_array_equal(DESIGN.transform(row(frame()))[0], DESIGN.X[[1]])


def test_incomplete_rows_stay():
    new = pd.DataFrame({"a": [1, None, 3], "b": 0, "k": 1, "g": ["v", "new", None]}, list("rrs"))
    X, index = DESIGN.transform(new)
    nan = np.nan
    np.testing.assert_array_equal(X, [[1, 0, 1, 1, 0], [nan, 0, 1, nan, nan], [3, 0, 1, nan, nan]])
    assert index.equals(new.index)
    assert np.isnan(DESIGN.transform(new.assign(g=nan))[0][:, 3:]).all()
    assert DESIGN.transform(new[:0])[0].shape == (0, 5)


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (frame().assign(g="z"), "'g' of newdata has levels that the fit has not seen: 'z'"),
        (frame().assign(g=1), "'g' of newdata holds numbers.*factor of text"),
        (frame().assign(a="1.5"), "'a' of newdata.*numbers as text"),
        (frame().assign(a=np.inf), "'a' of newdata is infinite"),
        (frame()[["a", "k"]], "lacks columns that the fit uses: 'b', 'g'"),
        (frame().rename(columns={"y": "a"}), "duplicate column names: 'a'"),
        (np.ones((2, 3)), "needs 4 columns"),
    ],
)
def test_bad_new_data_name_the_cause(new, message):
    with pytest.raises(ValueError, match=message):
        DESIGN.transform(new)


def test_arrays_go_by_position_only_where_that_is_clear():
    x = frame()[["a", "b"]]
    for design in (build_design(x, frame().y), build_design(x.to_numpy(), frame().y)):
        np.testing.assert_array_equal(design.transform([3, 4])[0], [[3, 4]])
        np.testing.assert_array_equal(design.transform(x)[0], x)
    numbered = build_design(x.set_axis([1, 0], axis=1), frame().y)
    np.testing.assert_array_equal(numbered.transform(pd.Series([3, 4]))[0], [[4, 3]])
    with pytest.raises(TypeError, match="no column names"):
        build_design("y ~ b + a", frame()).transform(x.to_numpy())


@pytest.mark.parametrize(
    "term", ["I(a - a.mean())", "I(a / np.max(a))", "I(a - a.iloc[0])", "I(a > a[b > 0].median())"]
)
def test_summaries_are_those_of_the_training_rows(term):
    design = build_design(f"y ~ {term}", frame())
    np.testing.assert_array_equal(design.transform(frame()[["a"]][3:9])[0], design.X[3:9])


@pytest.mark.parametrize("term", ["a.rank()", "zscore(a)", "pd.qcut(a, 3)"])
def test_terms_that_pool_rows_have_no_value_for_new_ones(term):
    def zscore(x):
        return (x - x.mean()) / x.std()

    design = build_design(f"y ~ {term}", frame())
    np.testing.assert_array_equal(design.transform(frame())[0], design.X)
    with pytest.raises(ValueError, match="depends on the other rows"):
        design.transform(frame()[:5])


def test_lags_apply_to_the_new_rows():
    X, _ = build_design("y ~ lag(a) + a.diff()", frame()).transform({"a": [1, 4]})
    np.testing.assert_array_equal(X, [[np.nan, np.nan], [1, 3]])


def test_an_outside_vector_serves_the_training_rows_only():
    w = np.arange(24.0)
    design = build_design("y ~ a + w", frame())
    w[:] = 0
    np.testing.assert_array_equal(design.transform(frame())[0][:, 1], np.arange(24))
    np.testing.assert_array_equal(design.transform({"a": 1, "w": 2})[0], [[1, 2]])
    with pytest.raises(ValueError, match="'w' from outside"):
        design.transform(frame().assign(a=0.0))


@pytest.mark.filterwarnings("ignore::robusthd.exceptions.DataWarning")
def test_through_an_estimator():
    """A level in one row only, a constant, a duplicate and a missing value, in fit and predict."""
    data = frame(60, one=1.0).set_axis(range(100, 160))
    data = data.assign(y=data.y / 10 + 2 * data.a + 3 * (data.g == "v"), twin=data.a)
    data.loc[100, "g"], data.loc[101, "b"] = "x", np.nan
    fit = rhd.sparse_lts("y ~ .", data=data, n_jobs=1)
    assert (fit.nobs, fit.params["one"]) == (59, 0)
    assert fit.params[["a", "twin"]].sum() == pytest.approx(2, abs=0.2)
    new = data.drop(columns="y").astype({"g": pd.CategoricalDtype(list("xwvu"))}).iloc[::-1, ::-1]
    expected = fit.fittedvalues.reindex(new.index)
    pd.testing.assert_series_equal(fit.predict(new), expected, check_names=False)
