"""The summary and the notebook display."""

import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from statsmodels.iolib import summary2

import robusthd as rhd
from robusthd.results.wording import name, number

NAMES = ["<b>", "a_b%", "$x$", "[1]", "a&b#^~{\\", "TNF-α"]


def flat(summary):
    return " ".join(str(summary).split())


def head(summary):
    cells = summary.tables[0].to_numpy().reshape(-1, 2)
    return {label.rstrip(":"): value for label, value in cells}


@pytest.fixture(scope="module")
def tutorial(nci100):
    return rhd.sparse_lts("y ~ .", nci100, lambda_=0.0448151412422958)


@pytest.fixture(scope="module")
def awkward():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 6)), [f"<i>${i}$" for i in range(40)], NAMES)
    y = (X.sum(axis=1) + 0.1 * rng.normal(size=40)).rename("<y>_")
    y.iloc[3] += 50
    return rhd.sparse_lts(X, y, lambda_=0.001).summary()


def test_tutorial(tutorial):
    summary = tutorial.summary()
    assert isinstance(summary, summary2.Summary)
    assert summary.title == "Sparse LTS (reweighted fit)"
    expected = {"Selected": "17", "Scale": "0.6275", "Objective": "54.58", "Weight 0": "12 (20.3%)"}
    assert expected.items() <= head(summary).items()
    coef = summary.tables[1]["coef"].astype(float)
    assert list(coef.index) == list(tutorial.coef(zeros=False).index)
    np.testing.assert_allclose(coef, tutorial.coef(zeros=False), rtol=1e-3)
    assert tutorial.summary(fit="raw").title == "Sparse LTS (raw fit)"
    assert repr(tutorial).endswith("59 rows, 17 of 100 predictors, lambda=0.04482>")


def test_flags_are_those_of_outliers_and_not_the_weights(tutorial):
    summary, outliers = tutorial.summary(), tutorial.outliers()
    flagged = outliers.index[outliers["outlier"]]
    assert set(summary.tables[2].index) == set(flagged)
    assert head(summary)["Outliers flagged"].startswith(f"{len(flagged)} ")
    both = (tutorial.weights[flagged] == 0).sum()
    assert f"gave 12 rows a weight of 0 ({both} flagged)" in flat(summary)


def test_names_stay_text_in_html(awkward):
    page = ElementTree.fromstring(awkward.as_html())
    assert {*NAMES, "<y>_", "<i>$3$"} <= {cell.text for cell in page.iter("td")}
    assert "mathjax_ignore" in page.get("class")


def test_names_stay_text_in_latex(awkward):
    latex = awkward.as_latex(label="tab:fit")
    for row in (
        r"\textless{}b\textgreater{} &",
        r"a\_b\% &",
        r"\$x\$ &",
        r"{[}1{]} &",
        r"a\&b\#\textasciicircum{}\textasciitilde{}\{\textbackslash{} &",
        r"TNF-\ensuremath{\alpha} &",
    ):
        assert f"\n{row}" in latex
    assert r"\label{tab:fit}" in latex
    assert not re.search(r"(?<!\\)[%$_#^~<>]", latex)


def test_a_table_can_be_added(tutorial):
    summary = tutorial.summary()
    summary.add_df(pd.DataFrame({"a<b": [0.5]}, ["r_1"]))
    assert "r_1 0.5000" in flat(summary)
    assert "a&lt;b" in summary.as_html()
    assert r"r\_1 & 0.5000" in summary.as_latex()


def test_long_tables_keep_the_largest_effects():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(200, 60))
    y = X @ np.r_[np.ones(58), 9, 9] + rng.normal(size=200)
    X[:, -1] *= 1e6  # Its slope is now the smallest, and its effect is as large as before.
    fit = rhd.lasso(X, y, lambda_=1e-4)
    assert list(fit.summary(max_rows=2).tables[1].index) == ["Intercept", "x59", "x60"]
    assert len(fit.summary(max_rows=None).tables[1]) == 61
    assert "20 of 60 non-zero slopes" in fit._repr_html_()


def test_display_is_short_for_all_genes(nci):
    fit = rhd.lasso(nci.gene, nci.protein["KRT18"], lambda_=0.05)
    assert "22,283" in repr(fit)
    assert fit._repr_html_().count("<tr>") < 45
    assert len(str(fit).splitlines()) < 60


def test_nothing_selected(nci100):
    fit = rhd.lars("y ~ .", nci100, s_max=4, crit=None)
    assert repr(fit).endswith("5 points, none selected>")
    assert list(fit.summary().tables[1]["step"]) == list("01234")
    assert "at(s=...)" in fit._repr_html_()
    assert head(fit.summary(s=2))["Selected"] == "2"


def test_sequence_and_the_points_ruled_out(nci100):
    fit = rhd.rlars("y ~ .", nci100)
    steps = fit.path["step"][fit._fit.selection.excluded]
    assert f"Order of entry: {', '.join(fit.sequence)}." in flat(fit.summary())
    assert re.search(rf"BIC ruled out {len(steps)} of 30 .*: step {steps.iloc[0]}\b", flat(fit))
    assert head(fit.summary())["Selected by"] == "BIC"
    assert head(fit.summary(s=2))["Selected by"] == "the caller"


def test_a_choice_at_the_end_of_the_grid_is_pointed_out(cars):
    assert "smallest tried" in flat(rhd.lasso("MPG ~ Weight", cars, lambda_=[9, 0.01], crit="BIC"))
    assert "smallest tried" not in flat(rhd.lasso("MPG ~ Weight", cars, lambda_=[9, 0], crit="BIC"))


def test_what_was_done_to_the_data():
    cars = rhd.datasets.load_topgear()
    fit = rhd.rlars("MPG ~ Weight + BHP + Fuel", cars)
    assert head(fit.summary())["Dropped (missing)"] == f"{len(cars) - fit.nobs} rows"
    assert "Baseline levels: Fuel = Diesel." in flat(fit)
    assert "scale of zero in Fuel[T.Petrol]." in flat(fit)


def test_rows_lost_to_lags_are_not_missing():
    frame = pd.DataFrame(np.random.default_rng(2).normal(size=(50, 3)), columns=list("aby"))
    lines = head(rhd.tslars("y ~ .", frame, p=2).summary())
    assert lines["Dropped (lags)"] == "2 rows"
    assert "Dropped (missing)" not in lines


def test_classifier():
    x = np.random.default_rng(3).normal(size=(60, 2))
    y = np.where(x.sum(axis=1) > 0, "<ill>", "well")
    fit = rhd.enet_lts(x, y, family="binomial", alpha=1, lambda_=0.05)
    summary = fit.summary()
    assert head(summary)["Log odds of"] == "well"
    assert "Scale" not in head(summary)
    assert list(summary.tables[2].index) == list(summary.tables[2]) == ["<ill>", "well"]
    np.testing.assert_array_equal(summary.tables[2].astype(int), fit.confusion())


def test_inference_table(cars):
    fit = rhd.lmrob("MPG ~ Weight + BHP", cars)
    table = fit.summary(level=0.9).tables[1].astype(float)
    assert list(table) == ["coef", "std err", "t", "P>|t|", "[0.05", "0.95]"]
    expected = np.column_stack([fit.params, fit.bse, fit.tvalues, fit.pvalues, fit.conf_int(0.1)])
    np.testing.assert_allclose(table, expected, rtol=1e-3)


@pytest.mark.parametrize(
    ("value", "text"),
    [(1e-7, "1e-07"), (-0.0, "0"), (123456.7, "123457"), (22283, "22,283"), (np.nan, "")],
)
def test_numbers(value, text):
    assert number(value) == text


def test_labels():
    assert name(("a", pd.Timestamp("2020-03-01"))) == "a, 2020-03-01"
    assert name("two\nlines") == "two lines"
    assert name("abcdefghijklmnop", 9) == "abc...nop"


@pytest.mark.parametrize("bad", [{"max_rows": 0}, {"max_outliers": 1.5}, {"level": 95}])
def test_bad_arguments(tutorial, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        tutorial.summary(**bad)


def test_a_fit_and_its_repr_import_no_display_library():
    code = (
        "import sys, robusthd; repr(robusthd.lasso([[1], [2], [4], [3]], [1, 2, 3, 5], lambda_=1));"
        "print({'matplotlib', 'statsmodels'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
