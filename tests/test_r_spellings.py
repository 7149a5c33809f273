"""Every name in robustHD, pense and enetLTS works here, or raises an error that says what does."""

import inspect
import re
from pathlib import Path

import pytest
from references import read_json

import robusthd as rhd
from robusthd import _spellings

R_FUNCTIONS = [
    (name, arguments)
    for package in read_json("r_names", "names.json").values()
    for name, arguments in package.items()
]
ELSEWHERE = {
    "tslarsP": "tslars",
    "rtslarsP": "rtslars",
    "perry": "prediction_error",
    "cv.enetLTS": "enet_lts",
}
METHODS = {
    "coef": "coef",
    "predict": "predict",
    "summary": "summary",
    "coefPlot": "plot_path",
    "plotCoef": "plot_coef",
    "critPlot": "plot_crit",
    "diagnosticPlot": "plot_diagnostics",
    "plotDiagnostic": "plot_diagnostics",
    "plotResid": "plot_diagnostics",
}


@pytest.fixture(scope="module")
def fit(cars):
    return rhd.sparse_lts("MPG ~ BHP + Weight", cars, lambda_=[0.1, 0.2], crit="BIC")


def counterpart(name, fit):
    if method := METHODS.get(name.removesuffix(".enetLTS")):
        return getattr(fit, method)
    by_letters = {each.replace("_", ""): each for each in rhd.__all__}
    ours = ELSEWHERE.get(name) or by_letters.get(name.removesuffix("_cv").replace("_", "").lower())
    return ours and getattr(rhd, ours)


def test_every_function_exists_or_names_its_replacement():
    names = {name for name, _ in R_FUNCTIONS} | {"foldControl", "TopGear", "pensem_cv"}
    for name in sorted(names - set(rhd.__all__)):
        with pytest.raises(AttributeError, match=r"\. Use \w"):
            getattr(rhd, name)


def test_every_argument_exists_or_names_its_replacement(fit):
    unhelpful, checked = [], 0
    for name, arguments in R_FUNCTIONS:
        if not (function := counterpart(name, fit)):
            continue
        known = set(inspect.signature(function).parameters)
        if "point" in known:
            known |= set(inspect.signature(fit.at).parameters)
        if inspect.ismethod(function) or name == "perry":
            arguments = [each for each in arguments if each != "object"]
        for argument in set(arguments) - known:
            with pytest.raises(TypeError) as caught:
                function(**{argument: 1})
            message, checked = str(caught.value), checked + 1
            if f"no argument {argument!r}" not in message or "Its arguments are" in message:
                unhelpful.append(f"{name}: {message[:70]}")
    assert not unhelpful, "\n".join(unhelpful)
    assert checked > 200


@pytest.mark.parametrize(
    ("name", "ours"),
    [
        ("sparseLTS", "sparse_lts"),
        ("enetLTS", "enet_lts"),
        ("pense_cv", "pense"),
        ("corHuber", "cor_huber"),
        ("tslarsP", "tslars"),
        ("sprase_lts", "sparse_lts"),
    ],
)
def test_a_function_is_named_also_on_import(name, ours):
    with pytest.raises(AttributeError, match=rf"robusthd\.{ours}\b"):
        getattr(rhd, name)
    with pytest.raises(ImportError, match=rf"robusthd\.{ours}\b"):
        exec(f"from robusthd import {name}")


@pytest.mark.parametrize(
    ("function", "argument", "ours"),
    [
        ("rlars", "sMax", "s_max="),
        ("rlars", "ncores", "n_jobs="),
        ("rlars", "s_mx", "s_max="),
        ("sparse_lts", "lambda", "lambda_="),
        ("sparse_lts", "selectBest", "select_best="),
        ("sparse_lts", "use_gram", "solver"),
        ("pense", "cv_repl", "fold_control"),
        ("enet_lts", "nCsteps", "n_csteps="),
        ("enet_lts", "xx", "X="),
        ("rtmspe", "includeSE", "include_se="),
    ],
)
def test_an_argument_is_named(function, argument, ours):
    with pytest.raises(TypeError, match=ours):
        getattr(rhd, function)(**{argument: 1})


def test_a_result_names_its_members(fit):
    with pytest.raises(AttributeError, match=r"Use fit\.resid\."):
        fit.residuals  # noqa: B018


def test_the_advice_points_to_names_that_exist(fit):
    text = " ".join([*_spellings.FUNCTIONS.values(), *_spellings.ADVICE.values()])
    text += " ".join(_spellings.METHOD_ADVICE.values())
    assert set(re.findall(r"robusthd\.(\w+)", text)) <= set(rhd.__all__)
    for member in set(re.findall(r"fit\.(\w+)", text)) - {"sequence", "at_lag", "standardization"}:
        assert hasattr(fit, member), member


def test_the_page_for_r_users_has_every_name():
    page = (Path(__file__).parents[1] / "docs" / "from_r.md").read_text(encoding="utf-8")
    tables = "\n".join(re.findall(r"^(?:\||R's `).*", page, re.MULTILINE))
    code = set(re.findall(r"[\w.]+", " ".join(re.findall(r"`([^`]+)`", tables))))
    for name, arguments in R_FUNCTIONS:
        generic = name if name == "cv.enetLTS" else name.removesuffix(".enetLTS")
        assert {generic, *arguments} <= code, name
