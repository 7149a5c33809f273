import copy
import pickle
from math import log  # noqa: F401  (must not hide the formula's own log)

import numpy as np
import pandas as pd
import pytest
from design_cases import frame

from robusthd._design import build_design
from robusthd.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error")
DUMMIES = ["g[T.v]", "g[T.w]"]


def labels(formula, data):
    return build_design(formula, data).columns.tolist()


def cube(x):
    return x**3


@pytest.mark.parametrize(
    "left", ["y", "scale(y)", "center(y)", "exp(`y`)", "I(y * 2)", "-y", "data$y", "data['y']", "t"]
)
def test_the_dot_leaves_out_the_response(left):
    data = frame()
    t = data["y"]  # noqa: F841
    assert labels(f"{left} ~ .", data) == ["a", "b", "k", *DUMMIES]


def test_dotted_names():
    data = frame().rename(columns={"a": "Sepal.Length", "b": "Sepal"})
    design = build_design("log(Sepal.Length) ~ . - g + I(Sepal.Length.abs())", data)
    assert design.columns.tolist() == ["y", "Sepal", "k", "I(Sepal.Length.abs())"]
    np.testing.assert_array_equal(design.y, np.log(data["Sepal.Length"]))


@pytest.mark.parametrize(
    ("formula", "message"), [("y ~ y + a", "response y is also"), ("y ~ a^2", r"Write I\(a\^2\)")]
)
def test_terms_that_add_nothing_warn_at_the_users_line(formula, message):
    with pytest.warns(DataWarning, match=message) as caught:
        assert labels(formula, frame()) == ["a"]
    assert [w.filename for w in caught] == [__file__]


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("y ~ . - dosee", "'dosee' is not a column.*Did you mean dose"),
        ("y ~ . - id", "'id' is not a column"),
        ("y ~ . - log(a)", "cannot be removed"),
        ("y ~ . - HLA-A", "backticks: `HLA-A`"),
        ("y ~ . - a-b", "backticks: `a-b`"),
        ("HLA-A ~ .", "backticks: `HLA-A`"),
        ("y ~ . - 8502", "backticks: `8502`"),
        ("y ~ log(8502)", "backticks: `8502`"),
        ("y ~ log(209008_x_at)", "backticks: `209008_x_at`"),
        ("y ~ Weight (kg)", r"backticks: `Weight \(kg\)`"),
        ("y ~ 'a'", "backticks: `a`"),
        ("y + a ~ b", "one response"),
        ("cbind(y, a) ~ b", "must be one column"),
        ("g ~ a", "response 'g' must be numeric"),
        ("~ .", "no response"),
        ("y ~", "term is missing"),
        ("y ~ 0", "neither predictors nor an intercept"),
        ("y ~ a | b", "one design"),
        ("y ~ a + (1 | g)", "one design"),
        ("y ~ a * 2", r"inside I\(\)"),
        ("y ~ log(a", "never closed"),
        ("y ~ I(a +)", "cannot read"),
        ("y ~ offset(a)", r"offset\(\) is not supported"),
        ("y ~ poly(a, b, degree=2)", "several variables is not supported"),
        ("y ~ poly(k, 3)", "distinct values"),
        ("y ~ np.log(a, b)", r"log\(x, base\)"),
        ("y ~ I(g * 2)", "column 'g' must be numeric"),
        ("y ~ I(k == '2')", "compares column 'k'"),
        ("y ~ relevel(factor(k + 1), 2)", "a level or a position"),
        ("y ~ log(a - a)", r"'log\(a - a\)'.*infinite.*row 0"),
        ("y ~ " + "(" * 900 + "a" + ")" * 900, "too deeply"),
    ],
    ids=lambda text: text[:30],
)
def test_bad_formulas_name_the_cause(formula, message):
    odd = ["dose", "HLA-A", "a-b", "8502", "209008_x_at", "Weight (kg)"]
    with pytest.raises(ValueError, match=message):
        build_design(formula, frame(**dict.fromkeys(odd, np.arange(24.0))))


def test_odd_labels_come_back_unchanged(tmp_path):
    code = f"a` + open({str(tmp_path / 'ran')!r}, 'w') + `b"
    odd = ["1", "0", "a.b", "a-b", "a/b", "a b", "2x", "class", 7, 1100.5, code, "<b>"]
    data = pd.DataFrame(np.random.default_rng(1).normal(size=(9, 13)), columns=[*odd, "y"])
    design = build_design("y ~ .", data)
    assert design.columns.tolist() == odd
    assert build_design("y ~ .^2", data).transform(data)[0].shape == (9, 78)
    assert labels("y ~ `1` + `7` + abs(class)", data) == ["1", 7, "abs(class)"]
    assert not list(tmp_path.iterdir())


def test_clashing_labels_stay_apart():
    data = frame(Intercept=np.arange(24.0)).rename(columns={"k": "a:b"})
    design = build_design("y ~ Intercept + `a:b` + a:b", data)
    assert design.columns.tolist() == ["`Intercept`", "`a:b`", "a:b"]
    assert design.group_names.equals(design.columns)
    np.testing.assert_array_equal(design.X.T, [data.Intercept, data["a:b"], data.a * data.b])


def test_a_called_name_is_the_function():
    data = frame().rename(columns={"a": "scale", "b": "C"})
    assert labels("y ~ C + C(k) + scale(scale)", data) == [
        "C",
        "C(k)[T.2]",
        "C(k)[T.3]",
        "scale(scale)",
    ]


@pytest.mark.parametrize("term", ["i:j", "I(i^2)", "I(i**2)", "{i * j}", "np.square(i)"])
@pytest.mark.parametrize(("dtype", "top"), [("int8", 100), ("int32", 50_000), ("UInt8", 200)])
def test_integers_do_not_wrap(term, dtype, top):
    values = pd.Series([top, 1, 2] * 8, dtype=dtype)
    assert build_design(f"y ~ {term}", frame(i=values, j=values)).X[0, 0] == top**2


@pytest.mark.parametrize(
    ("term", "expected"),
    [
        ("log(a, k + 1)", lambda d: np.log(d.a) / np.log(d.k + 1)),
        ("I(2 * k % 4)", lambda d: 2 * d.k % 4),
        ("I(2 * k %% 2)", lambda d: 2 * (d.k % 2)),
        ("I((a > 2) & ~(b > 0))", lambda d: (d.a > 2) & (d.b <= 0)),
        ("(2 < a < 3)", lambda d: d.a.between(2, 3)),
        ("g.map({'u': 1, 'v': 2, 'w': 5})", lambda d: np.resize([1, 2, 5, 5], 24)),
        ("a.map(lambda v: v + 1)", lambda d: d.a + 1),
        ("I(g in ['u', 'v'])", lambda d: d.g != "w"),
        ("log(Q('a'))", lambda d: np.log(d.a)),
    ],
)
def test_python_and_r_spellings(term, expected):
    np.testing.assert_allclose(build_design(f"y ~ {term}", frame()).X[:, 0], expected(frame()))


@pytest.mark.parametrize(
    "term", ["b", "scale(b)", "center(b)", "I(b > 0)", "np.where(b > 0, 1, 0)"]
)
def test_a_missing_value_costs_one_row(term):
    data = frame()
    data.loc[3, "b"] = np.nan
    assert build_design(f"y ~ {term}", data).kept.tolist() == [0, 1, 2, *range(4, 24)]
    assert len(build_design("y ~ . - b", data).y) == 24


def test_groups_follow_terms():
    design = build_design("y ~ a:g + poly(b, 2) + g + a", frame())
    assert design.group_names.tolist() == ["poly(b, 2)", "g", "a", "a:g"]
    assert design.groups.tolist() == [0, 0, 1, 1, 2, 3, 3]
    assert design.baselines == {"g": "u"}


def test_intercept():
    assert build_design("y ~ 1", frame(), intercept=True).X.shape == (24, 0)
    assert not build_design("y ~ -1 + a", frame()).intercept
    assert not build_design(frame()[["a"]], frame().y, intercept=False).intercept
    with pytest.raises(ValueError, match="intercept=False contradicts"):
        build_design("y ~ a", frame(), intercept=False)


def test_wide_formulas(nci):
    data = nci.gene.assign(y=nci.protein["KRT18"])
    np.testing.assert_array_equal(build_design("y ~ .", data).X, nci.gene)
    some = nci.gene.columns[:4000:2]
    design = build_design("y ~ " + " + ".join(f"`{name}`" for name in some), data)
    np.testing.assert_array_equal(design.transform(data.iloc[5])[0], nci.gene[some][5:6])
    for right in (".^3", ". * . * ."):
        with pytest.raises(ValueError, match=r"terms, needs about [\d,.]+ GB"):
            build_design(f"y ~ {right}", data)


def test_many_dummies_are_refused_with_their_size():
    ids = pd.Categorical(np.arange(20_000) % 10_000)
    with pytest.raises(ValueError, match="20,000 rows and 1,000,000,000,000 columns"):
        build_design("y ~ p:q:r", frame(20_000, p=ids, q=ids, r=ids))


def test_the_callers_names_are_captured_and_only_those():
    def wrapper(*arguments):
        return build_design(*arguments)

    knots, unused = [2.0, 3.0], np.zeros(10**6)  # noqa: F841
    design = wrapper("y ~ cube(a) + bs(a, knots=knots) + np.sin(b) + scale(b)", frame())
    knots[0] = 1.5
    stored = pickle.dumps(design)
    assert len(stored) < 20_000
    restored = pickle.loads(stored)
    np.testing.assert_allclose(restored.transform(frame()[:2])[0], design.X[:2])
    assert not restored.X.flags.writeable


def test_an_unpicklable_function_is_named():
    def double(x):
        return 2 * x

    design = build_design("y ~ double(a)", frame())
    assert copy.deepcopy(design).transform({"a": 4})[0] == 8
    with pytest.raises(TypeError, match="Cannot pickle 'double'"):
        pickle.dumps(design)


@pytest.mark.parametrize("term", ["w", "I(a + w)", "ifelse(w > 0, a, b)"])
def test_outside_series_must_have_the_same_rows(term):
    w = frame().b[::-1]
    with pytest.raises(ValueError, match="different indexes"):
        build_design(f"y ~ {term}", frame())
    w = w[:5]
    with pytest.raises(ValueError, match="differ in length"):
        build_design(f"y ~ {term}", frame())


def test_a_function_cannot_change_the_callers_data():
    def spoil(x):
        x.iloc[:] = x * 2
        return x

    data = frame()
    design = build_design("y ~ spoil(a) + a", data)
    pd.testing.assert_frame_equal(data, frame())
    np.testing.assert_array_equal(design.X.T, [2 * data.a, data.a])
