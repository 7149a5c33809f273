"""Our matrices against R's ``model.matrix``, and against the algebra of terms."""

import numpy as np
import pandas as pd
import pytest
from design_cases import frame
from references import read_csv, read_json

from robusthd._design import build_design

pytestmark = pytest.mark.filterwarnings("ignore::robusthd.exceptions.DataWarning")


@pytest.fixture(scope="module")
def data():
    data = read_csv("design", "frame.csv")
    return data.assign(
        f=pd.Categorical(data["f"], ["lo", "unused", "hi"]),
        o=pd.Categorical(data["o"], ["s", "m", "l", "xl"], ordered=True),
    )


@pytest.mark.parametrize("case", read_json("design"), ids=lambda case: case["formula"])
def test_matrix_is_rs_and_new_rows_get_the_same(case, data):
    design = build_design(case["formula"], data.drop(columns="probe"))
    assert (len(design.y), design.intercept) == (case["rows"], case["intercept"])
    assert sorted(np.bincount(design.groups)) == case["sizes"]
    sums = np.sort(data["probe"].to_numpy()[design.kept] @ design.X)
    np.testing.assert_allclose(sums, case["sums"], rtol=1e-8, atol=1e-8)  # R's 10 digits
    for rows in ([2], slice(None, None, -3)):
        X, _ = design.transform(data.iloc[design.kept[rows]].iloc[:, :0:-1])
        np.testing.assert_allclose(X, design.X[rows], atol=1e-12)


@pytest.mark.parametrize("seed", range(25))
def test_names_and_row_order_do_not_matter(seed):
    rng = np.random.default_rng(seed)
    odd = ["1", "class", "a b", "HLA-A", "x`y", "log(a)", "a:b", "Intercept", "é/ü", "~", "."]
    names = dict(zip("abkg", rng.choice(odd, 4, replace=False).tolist(), strict=True))
    terms = ["{a}", "{b}", "{g}", "log({a})", "factor({k})", "poly({b}, 2)", "I({a}^2)"]
    text = "y ~ " + "".join(rng.choice(terms) + rng.choice(list("+:*/")) for _ in range(3))[:-1]
    quoted = {old: "`" + new.replace("`", r"\`") + "`" for old, new in names.items()}
    data, order = frame(), rng.permutation(24)
    plain = build_design(text.format(a="a", b="b", k="k", g="g"), data)
    other = build_design(text.format(**quoted), data.rename(columns=names).iloc[order])
    np.testing.assert_allclose(other.X, plain.X[order], atol=1e-12)
    assert other.columns.is_unique
    assert "Intercept" not in other.columns


@pytest.mark.parametrize(
    "right",
    [
        "a * g",
        "a:g",
        "0 + g + b",
        "(a + b + g)^2",
        "C(k) * g",
        "poly(a, 2) + bs(b, df=4) + cr(a, df=3)",
        "C(g, contr.sum) + C(k, Treatment(2))",
        "center(a) + standardize(b) + np.log(a)",
    ],
)
def test_labels_and_values_are_formulaics(right):
    from formulaic import model_matrix

    expected = model_matrix(right, frame()).drop(columns="Intercept", errors="ignore")
    design = build_design(f"y ~ {right}", frame())
    assert design.columns.tolist() == expected.columns.tolist()
    np.testing.assert_allclose(design.X, expected, atol=1e-12)
