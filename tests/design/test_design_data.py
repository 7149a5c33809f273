import io
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from design_cases import frame
from scipy import sparse

from robusthd._design import as_matrix, as_vector, build_design
from robusthd.exceptions import DataWarning

pytestmark = pytest.mark.filterwarnings("error")
X, Y = frame()[["a", "b", "k"]].to_numpy(), frame()["y"].to_numpy()


def arrow(values):
    return pd.arrays.ArrowExtensionArray(values)


def read(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


CONTAINERS = {
    "object": lambda d: d.astype(object),
    "nullable": lambda d: d.convert_dtypes(),
    "arrow": lambda d: d.convert_dtypes(dtype_backend="pyarrow"),
    "arrow NaN": lambda d: d.assign(b=arrow(pa.array(d.b.to_numpy()))),
    "dictionary": lambda d: d.assign(g=arrow(pa.array(d.g).dictionary_encode())),
    "category": lambda d: d.assign(g=pd.Categorical(d.g, ["none", "u", "v", "w"])),
    "decimal": lambda d: d.assign(a=d.a.map(Decimal)),
    "sparse": lambda d: d.assign(b=pd.arrays.SparseArray(d.b)),
    "repeated index": lambda d: d.set_axis([0, 1] * 12),
    "padded levels": lambda d: d.assign(g=d.g.fillna("") + np.resize(["", " ", " "], 24)),
    "polars": lambda d: pl.from_pandas(d, nan_to_null=False),
    "pyarrow": pa.table,
    "dict": lambda d: d.to_dict("list"),
    "records": lambda d: d.to_records(index=False),
}


@pytest.mark.parametrize("formula", ["y ~ .", "y ~ log(a) * g + I(b > 0) + factor(k) + I(t * a)"])
@pytest.mark.parametrize("container", CONTAINERS)
def test_every_container_gives_the_same_design(container, formula):
    data = frame(t=np.arange(24) % 5 == 0)
    data.loc[2, "b"] = data.loc[7, "g"] = None
    expected, other = build_design(formula, data), CONTAINERS[container](data)
    design = build_design(formula, other)
    assert design.columns.tolist() == expected.columns.tolist()
    assert (design.n_input, sorted(set(range(24)) - set(design.kept))) == (24, [2, 7])
    np.testing.assert_array_equal(design.X, expected.X)
    np.testing.assert_array_equal(expected.transform(other)[0], expected.transform(data)[0])


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        np.ma.array,
        np.ndarray.tolist,
        lambda x: np.repeat(x, 2, axis=1)[:, ::2],
        *(lambda x, t=t: x.astype(t) for t in ("i1", "u8", "f2", ">f4", "g", "O")),
    ],
)
def test_every_array_gives_the_same_design(convert):
    whole = np.abs(10 * X).round()
    design = build_design(convert(whole), Y[:, None])
    assert design.columns.tolist() == ["x1", "x2", "x3"]
    np.testing.assert_array_equal(design.X, whole)
    np.testing.assert_array_equal(as_matrix(convert(whole), "x")[0], whole)


@pytest.mark.parametrize("p", [3, 600])
@pytest.mark.parametrize("as_frame", [False, True])
def test_a_design_is_a_snapshot(p, as_frame):
    x, y = np.random.default_rng(0).normal(size=(p, 24)).T, Y.copy()
    design = build_design(pd.DataFrame(x, copy=False) if as_frame else x, y)
    assert not np.shares_memory(design.X, x)
    assert not np.shares_memory(design.y, y)
    assert design.X.flags.f_contiguous
    assert not design.X.flags.writeable
    assert x.flags.writeable


@pytest.mark.parametrize("at", [0, 300, 700])
@pytest.mark.parametrize("convert", [pd.DataFrame, lambda d: d.astype(object), pl.from_pandas])
def test_wide_frames_with_the_response_anywhere(at, convert):
    x = pd.DataFrame(np.random.default_rng(0).integers(0, 99, (24, 700)) / 4).add_prefix("c")
    data = x.copy()
    data.insert(at, "y", Y)
    np.testing.assert_array_equal(build_design("y ~ .", convert(data)).X, x)
    mixed = build_design("y ~ .", convert(data.assign(g=frame().g)))
    np.testing.assert_array_equal(mixed.X[:, :-2], x)


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["1,5", "2,25"], "'1,5'.*decimal=','"),
        (["1", "2", "?"], r"'\?' in row 2.*na_values"),
        (["1", "2", " "], "' ' in row 2"),
        ([1.5, 2.5, "n.d."], "'n.d.' in row 2"),
        (["1.5", "2.5"], "numbers as text"),
        ([f"{i}.5 kg" for i in range(12)], "unit 'kg'"),
        (["12%", "$1,000"], "'12%'"),
        ([f"s{i}" for i in range(24)], "looks like an ID.*- z.*category"),
        ([pd.Timestamp("2020-01-01")], "dates.*dt.days"),
        ([pd.Timedelta(1, "D")], "durations.*total_seconds"),
        ([1j], "complex"),
        ([1.0, -np.inf], "infinite.*row 1"),
        ([10**400], "too large"),
    ],
)
def test_unusable_columns_are_named(values, message):
    dtype = object if isinstance(values[0], int) else None
    data = frame(z=pd.Series(values * (24 // len(values)), dtype=dtype))
    with pytest.raises((ValueError, TypeError), match=f"'z' of data.*{message}"):
        build_design("y ~ .", data)
    assert build_design("y ~ . - z", data).X.shape == (24, 5)


def test_factor_overrides_and_codes_are_labels():
    data = frame(z=["1,5", "2,25"] * 12, code=frame().k.astype("string"))
    design = build_design("y ~ factor(z) + code", data)
    assert design.columns.tolist() == ["factor(z)[T.2,25]", "code[T.2]", "code[T.3]"]


def test_order_of_levels():
    data = frame(c=list("aAb") * 8, o=pd.Categorical(list("lms") * 8, list("sml"), ordered=True))
    design = build_design("y ~ c + o", data)
    assert design.columns.tolist() == ["c[T.a]", "c[T.b]", "o[.L]", "o[.Q]"]
    assert design.baselines == {"c": "A"}
    np.testing.assert_allclose(design.X[:3, 2], [0.5**0.5, 0, -(0.5**0.5)], atol=1e-15)
    enum = pl.from_pandas(data).with_columns(pl.col("g").cast(pl.Enum(list("wvu"))))
    assert build_design("y ~ g", enum).baselines == {"g": "w"}


@pytest.mark.parametrize("k", [2, 7, 30, 95])
def test_polynomial_contrasts_are_orthonormal(k):
    X = build_design("y ~ ordered(o)", frame(2 * k, o=np.arange(2 * k) % k)).X[:k]
    np.testing.assert_allclose(X.T @ X, np.eye(k - 1), atol=1e-10)
    assert np.abs(X.sum(axis=0)).max() < 1e-10


def test_levels_are_those_of_the_complete_rows():
    data = frame().set_axis(list("abcdefghijkl") * 2)
    design = build_design("y ~ b + g", data.assign(b=data.b.where(data.g != "u")))
    assert design.columns.tolist() == ["b", "g[T.w]"]
    assert design.index.equals(data.index[data.g != "u"])


@pytest.mark.parametrize(
    ("change", "message", "p"),
    [
        ({"z": "same"}, "only one level.*'z'", 5),
        ({"z": list("ab?") * 8}, r"'z'.*level '\?'.*na_values", 7),
        ({"z": 1.0, "zz": 0}, "constant.*'z', 'zz'", 7),
        ({"y": [1] * 16 + list(range(2, 10))}, "67% of the rows", 5),
        ({"patient_id": np.arange(100, 124)}, "'patient_id'.*looks like an ID", 6),
        ({"z": pd.Categorical(range(24))}, "'z'.*24 different labels", 28),
    ],
)
def test_doubtful_data_warn_once(change, message, p):
    with pytest.warns(DataWarning, match=message) as caught:
        assert build_design("y ~ .", frame().assign(**change)).X.shape == (24, p)
    assert len(caught) == 1


def test_without_an_intercept_only_a_zero_column_is_idle():
    with pytest.warns(DataWarning, match="coefficient 0: 'zero'"):
        build_design("y ~ 0 + one + zero", frame(one=1, zero=0))


def test_the_response_among_the_columns_of_x():
    with pytest.warns(DataWarning, match="also a column of X"):
        design = build_design(frame(), frame().y)
    assert design.group_names.tolist() == ["a", "b", "k", "g"]
    assert design.groups.tolist() == [0, 1, 2, 3, 3]


@pytest.mark.parametrize(
    ("first", "second", "message"),
    [
        ("y ~ .", frame(z=np.nan), r"No rows are left.*'z' \(24\)"),
        ("y ~ .", frame()[:0], "no rows"),
        ("y ~ .", frame()[:1], "only 1 row"),
        ("y ~ .", frame().assign(y=2), "constant"),
        ("y ~ .", frame().assign(y=np.inf), "response 'y' is infinite"),
        ("y ~ scale(z)", frame(z=[np.inf, 1, 2] * 8), "'z' is infinite"),
        ("y ~ a:z", frame(z=[1e308, 1] * 12), "'a:z'.*infinite"),
        ("y ~ .", frame().rename(columns={"a": "b"}), "duplicate column names: 'b'"),
        ("y ~ .", frame().rename(columns={"a": None, "k": (1, 2)}), "positions 1, 3"),
        ("y ~ .", read(frame().to_csv()), "'Unnamed: 0'.*index_col=0"),
        ("y ~ .", read(frame().to_csv(index=False).replace("\n", ",\n")), "'Unnamed: 5'.*empty"),
        ("y ~ .", read(frame().to_csv(sep=";", index=False)), "sep=';'"),
        ("y ~ .", pl.from_pandas(frame()).lazy(), r"collect\(\)"),
        ("y ~ .", {"y": [1, 2], "a": [1]}, "differ in length"),
        ("y ~ .", X, "needs column names"),
        ("y ~ .", None, "needs data"),
        (frame(), "y", "values of the response"),
        (sparse.csr_array(X), Y, r"toarray\(\)"),
        (X, Y[:5], "differ in length: 24 and 5"),
        (frame()[["a"]], frame().y[::-1], "different indexes"),
        (X, X, "one column"),
        (X[None], Y, r"shape \(1, 24, 3\)"),
        ([[1, 2], [3]], [1, 2], "rows of X differ"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_data_name_the_cause(first, second, message):
    with pytest.raises((ValueError, TypeError), match=message):
        build_design(first, second)


def test_untidy_files_give_the_clean_design():
    clean = frame().round(3).to_csv(index=False)
    untidy = " " + clean.replace(",", " , ").replace("\n", "\n,,,,\n", 3)
    np.testing.assert_array_equal(
        build_design("y ~ a * g", read(untidy)).X, build_design("y ~ a * g", read(clean)).X
    )
    indexed = read(frame().to_csv())
    assert build_design("y ~ . - `Unnamed: 0`", indexed).X.shape == (24, 5)
    assert build_design("y ~ . + `Unnamed: 0`", indexed).X.shape == (24, 6)


def test_missing_values():
    masked = np.ma.masked_equal(X, X[4, 1])
    assert 4 not in build_design(masked, Y).kept
    with pytest.raises(ValueError, match="first row 4, in 'x2'"):
        build_design(masked, Y, missing="raise")
    with pytest.raises(ValueError, match="missing must be"):
        build_design(X, Y, missing="omit")


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["no", "yes ", "no"], ["no", "yes "]),
        ([True, False, True], [False, True]),
        ([7, -1, 2**62 + 1], [-1, 7, 2**62 + 1]),
        (pd.Categorical(list("bab"), list("bca")), ["b", "a"]),
    ],
)
def test_classes_keep_their_labels(y, classes):
    y = pd.Series(y)
    design = build_design([1, 2, 4], y, response="classes")
    assert design.classes.tolist() == classes
    pd.testing.assert_series_equal(pd.Series(design.classes[design.y.astype(int)]), y)


@pytest.mark.parametrize(("y", "message"), [(Y, "continuous"), (["a"] * 24, "only one class")])
def test_bad_classes(y, message):
    with pytest.raises(ValueError, match=message):
        build_design(X, y, response="classes")


def test_as_matrix_and_as_vector():
    data = frame()[["a", "k"]].astype({"k": "Int64"}).set_axis(range(5, 29))
    data.loc[5, "k"] = None
    values, rows, names = as_matrix(data, "x")
    assert (np.isnan(values).sum(), rows[0], list(names)) == (1, 5, ["a", "k"])
    assert as_matrix(X, "x")[1:] == (None, None)
    assert as_vector(data[["a"]], "x")[1].equals(data.index)
    np.testing.assert_array_equal(as_vector([1, None], "x")[0], [1, np.nan])
    with pytest.raises(ValueError, match="'g' of x must be numeric"):
        as_matrix(frame(), "x")
    with pytest.raises(ValueError, match=r"w is infinite \(inf\) in row 1"):
        as_vector([1, np.inf], "w")
