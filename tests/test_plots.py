"""The plots show the result's own numbers, under names that can be read."""

import io
import itertools
import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.text import Text

import robusthd as rhd
from robusthd.plotting import plot_comparison, plot_stability

PLOTS = ["plot_path", "plot_crit", "plot_coef", "plot_weights", "plot_diagnostics"]
NAMES = ["<b>", "a_b%", "$x$", r"$\frac{$", "_u"]


@pytest.fixture(autouse=True)
def _no_windows():
    plt.switch_backend("agg")
    yield
    plt.close("all")


@pytest.fixture(scope="module")
def fit(nci100):
    return rhd.sparse_lts("y ~ .", nci100, lambda_=[0.5, 0.2, 0.1, 0.045, 0.02], nsamp=(50, 5))


def drawn(figure):
    figure.canvas.draw()
    return figure.axes[0]


def names_on(ax):
    """The visible names, which must lie within the axes and clear of each other."""
    texts = [text for text in ax.texts if text.get_visible()]
    boxes = [text.get_window_extent() for text in texts]
    assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2))
    room = ax.bbox.padded(4)
    assert all(room.contains(*box.min) and room.contains(*box.max) for box in boxes)
    return {text.get_text() for text in texts}


def line(ax, label):
    (found,) = (each for each in ax.lines if each.get_label().startswith(label))
    return found


def marks(ax):
    """The points of a plot of rows, from left to right."""
    points = np.vstack([each.get_xydata() for each in ax.lines if each.get_linestyle() == "None"])
    return points[np.argsort(points[:, 0])]


@pytest.mark.parametrize("method", PLOTS)
def test_draws_on_the_axes_given(fit, method):
    figure = Figure()
    ax = figure.subfigures(1, 2)[0].subplots()
    assert getattr(fit, method)(ax=ax) is figure
    assert ax.get_xlabel() and ax.get_ylabel() and ax.lines
    assert not plt.get_fignums()
    figure.savefig(io.BytesIO(), format="pdf")


def test_path_names_the_selected_and_marks_the_choice(fit):
    ax = drawn(fit.plot_path())
    assert names_on(ax) == set(fit.selected)
    for column in fit.selected:
        expected = np.column_stack([fit.path["lambda"], fit.coef_path()[column]])
        np.testing.assert_array_equal(line(ax, column).get_xydata(), expected)
    assert line(ax, "Selected").get_xdata()[0] == fit.lambda_


def test_axes_of_a_lars_path():
    # With orthonormal columns the fit moves as far as its coefficients do.
    noise = np.random.default_rng(0).normal(size=(20, 3))
    X = np.linalg.qr(noise - noise.mean(axis=0))[0]
    path = rhd.lars(X, X @ [3, -2, 1], crit=None)
    expected = {
        "step": [0, 1, 2, 3],
        "df": [0, 1, 2, 3],
        "lambda": path.path["lambda"],
        "norm": [0, 1, 3, 6],
        "length": np.cumsum(np.sqrt([0, 1, 2, 3])),
    }
    for x, values in expected.items():
        np.testing.assert_allclose(line(path.plot_path(x).axes[0], "x1").get_xdata(), values)


def test_criterion(fit):
    ax = fit.plot_crit().axes[0]
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), fit.path[["lambda", "criterion"]])
    assert list(line(ax, "Selected").get_xydata()[0]) == [fit.lambda_, fit.path["criterion"].min()]


def test_points_ruled_out_do_not_flatten_the_curve(nci100):
    fit = rhd.lars("y ~ .", nci100, crit="BIC")
    eligible = fit.path["criterion"][~fit._fit.selection.excluded]
    ax = fit.plot_crit().axes[0]
    assert np.ptp(ax.get_ylim()) < 3 * np.ptp(eligible)
    assert any(text.get_text().startswith("Ruled out") for text in ax.get_legend().get_texts())


def test_grid_of_alphas(nci100):
    fit = rhd.elnet("y ~ .", nci100, alpha=[0.2, 0.9], nlambda=6)
    ax = drawn(fit.plot_crit())
    for mesh, (_, curve) in zip(ax.collections, fit.path.groupby("alpha"), strict=True):
        curve, edges = curve.sort_values("lambda"), np.asarray(mesh.get_coordinates())[0, :, 0]
        np.testing.assert_array_equal(mesh.get_array()[0], curve["criterion"])
        assert (edges[:-1] < curve["lambda"]).all() and (curve["lambda"] < edges[1:]).all()
    assert list(line(ax, "Selected").get_xydata()[0]) == [fit.lambda_, fit.alpha == 0.9]

    ax, rows = fit.plot_path(alpha=0.9).axes[0], fit.path["alpha"] == 0.9
    column = ax.texts[0].get_text()
    np.testing.assert_array_equal(line(ax, column).get_ydata(), fit.coef_path()[column][rows])
    curve = line(fit.plot_crit("curve").axes[0], "α = 0.9")
    np.testing.assert_array_equal(curve.get_ydata(), fit.path["criterion"][rows])


def test_a_ridge_path_of_many_columns_is_thinned(nci):
    fit = rhd.elnet(nci.gene.iloc[:, :3000], nci.protein["KRT18"], alpha=0, nlambda=3, crit=None)
    ax = drawn(fit.plot_path())
    assert len(ax.collections[0].get_segments()) == 1000
    assert len(names_on(ax)) == 25


def test_weights(fit):
    ax = drawn(fit.plot_weights())
    np.testing.assert_array_equal(marks(ax)[:, 1], fit.weights)
    assert set(fit.weights.index[fit.weights == 0]) <= names_on(ax)


def test_diagnostics_name_the_flagged_rows(fit):
    outliers, figure = fit.outliers(), fit.plot_diagnostics()
    drawn(figure)
    _, by_row, by_fit, by_distance = figure.axes
    np.testing.assert_array_equal(marks(by_row)[:, 1], outliers["sresid"])
    np.testing.assert_array_equal(marks(by_fit)[:, 0], np.sort(fit.fittedvalues))
    np.testing.assert_array_equal(marks(by_distance)[:, 0], np.sort(outliers["distance"]))
    for ax in figure.axes:
        assert set(outliers.index[outliers["outlier"]]) <= names_on(ax)


@pytest.mark.parametrize("method", ["plot_path", "plot_weights"])
def test_names_stay_apart_in_a_smaller_figure(fit, method):
    figure = pickle.loads(pickle.dumps(getattr(fit, method)()))
    figure.set_size_inches(6.4, 2.2)
    assert len(names_on(drawn(figure))) >= 5


def test_names_stay_text():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(40, 5)), [f"$_{i}^$" for i in range(40)], NAMES)
    y = (X.sum(axis=1) + 0.1 * rng.normal(size=40)).rename("$y_$")
    y.iloc[3] += 50
    fit = rhd.lasso(X, y, lambda_=[0.01, 0.001], crit="BIC")
    table = pd.DataFrame({"error": range(1, 6), "se": 0.1}, NAMES)
    for figure, expected in [
        (fit.plot_path(), NAMES),
        (fit.plot_coef(), NAMES),
        (fit.plot_diagnostics("response"), ["$y_$", "$_3^$"]),
        (plot_stability(pd.Series(0.5, NAMES)), NAMES),
        (plot_comparison(table, "$_$"), NAMES),
    ]:
        drawn(figure)
        plain = {text.get_text() for text in figure.findobj(Text) if not text.get_parse_math()}
        assert set(expected) <= plain


@pytest.mark.parametrize(("family", "count"), [("binomial", 2), ("multinomial", 3)])
def test_classifiers(family, count):
    codes, classes = np.arange(90) % count, ["$_$", "<b>", "_c"][:count]
    X = np.random.default_rng(0).normal(size=(90, 3)) + 4 * np.eye(3)[codes]
    codes[0] = 1
    y = np.take(classes, codes)
    fit = rhd.enet_lts(X, y, family=family, alpha=1, lambda_=[0.1, 0.02], crit="BIC")
    figure = fit.plot_diagnostics()
    drawn(figure)
    assert [text.get_text() for text in figure.legends[0].get_texts()] == [*classes, "Outlier"]
    assert all("0" in names_on(ax) for ax in figure.axes)
    fitted = fit.predict(type="link") if count == 2 else fit.predict()["<b>"]
    np.testing.assert_allclose(line(figure.axes[1], "<b>").get_xdata(), fitted[codes == 1])
    if count == 3:
        panels, bars = fit.plot_path().axes, drawn(fit.plot_coef())
        assert [ax.get_title() for ax in panels] == classes
        expected = fit.coef_path()["x2"].xs("<b>", level=1)
        np.testing.assert_array_equal(line(panels[1], "x2").get_ydata(), expected)
        assert fit.params.loc["x2", "<b>"] in line(bars, "<b>").get_xdata()


def test_step_zero(nci100):
    fit = rhd.rlars("y ~ .", nci100, s_max=2)
    figure = fit.plot_diagnostics(s=0)
    drawn(figure)
    assert [len(marks(ax)) for ax in figure.axes] == [59] * 4
    assert drawn(fit.plot_coef(s=0)).texts[0].get_text() == "No variable is selected"


@pytest.mark.parametrize("noise", [0, 0.1])
def test_wild_and_infinite_residuals_leave_the_rest_readable(noise):
    x = np.arange(30.0)
    y = 2 * x + noise * np.random.default_rng(0).normal(size=30)
    y[:3] += [1e12, -1e6, 50]
    ax = drawn(rhd.sparse_lts(x[:, None], y, lambda_=0).plot_diagnostics("index"))
    assert {"0", "1", "2"} <= names_on(ax)
    band = ax.transData.transform([(0, -2.24), (0, 2.24)])[:, 1]
    assert np.ptp(band) > 0.08 * ax.bbox.height


def test_many_rows_make_a_small_file():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 2))
    figure = rhd.lasso(X, X[:, 0] + rng.normal(size=len(X)), lambda_=0).plot_diagnostics("fitted")
    assert len(names_on(drawn(figure))) == 5
    figure.savefig(file := io.BytesIO(), format="svg")
    assert file.tell() < 400_000


def test_intervals_of_lmrob(cars):
    fit = rhd.lmrob("MPG ~ Weight + BHP", cars)
    ax = fit.plot_coef().axes[0]
    order = [label.get_text() for label in ax.get_yticklabels()]
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, fit.conf_int().loc[order])


def test_small_axes_list_fewer_coefficients_rather_than_tiny_ones(fit):
    ax = drawn(fit.plot_coef(ax=Figure((4, 1.8)).subplots()))
    labels = ax.get_yticklabels()
    assert labels[0].get_fontsize() >= 6.5
    assert ax.get_ylabel() == f"Predictor (top {len(labels)} of {fit.df_model})"


def test_stability_shows_the_most_frequent():
    ax = plot_stability(pd.Series([0, 0.2, 0.9, 0.5], list("abcd")), max_labels=2).axes[0]
    assert [label.get_text() for label in ax.get_yticklabels()] == ["c", "d"]
    assert [bar.get_width() for bar in ax.patches] == [0.9, 0.5]
    assert ax.get_ylabel() == "Predictor (top 2 of 3)"


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda fit: fit.plot_path("step"), "x, for this fit, must be one of 'lambda'"),
        (lambda fit: fit.plot_path(alpha=0.5), "alpha= does not apply"),
        (lambda fit: fit.plot_crit("heatmap"), "several alphas"),
        (lambda fit: fit.at(lambda_=0.3).plot_crit(), "single point"),
        (lambda fit: fit.plot_diagnostics("resid"), "which must be one of 'qq'"),
        (lambda fit: fit.plot_diagnostics("all", ax=Figure().subplots()), "must hold 4 Axes"),
        (lambda fit: fit.plot_weights(ax=Figure()), "ax must be matplotlib Axes"),
    ],
)
def test_errors_leave_no_figure_behind(fit, call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call(fit)
    assert not plt.get_fignums()


def test_each_plot_shows_once_in_a_notebook():
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    cells = {
        "%matplotlib inline\nimport robusthd as rhd\n"
        "fit = rhd.lars([[1], [2], [4], [3]], [1, 2, 3, 5], crit=None)": 0,
        "fit.plot_path()": 1,
        "figure = fit.plot_path()": 1,
        "fit.plot_path()\nfit.plot_path('norm')": 2,
    }
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
    nbclient.NotebookClient(notebook).execute()
    shown = [sum("image/png" in o.get("data", ()) for o in c.outputs) for c in notebook.cells]
    assert shown == list(cells.values())
