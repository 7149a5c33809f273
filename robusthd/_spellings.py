"""Errors that turn R's names, and near misses, into ours.

The tables hold the names of robustHD, pense and enetLTS for which snake case is not enough. A
message points only to a name that exists, so one table serves every function.
"""

import difflib
import functools
import inspect
import re
import sys
from collections.abc import Callable, Collection
from importlib.util import find_spec
from typing import Any, ParamSpec, TypeVar

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")


def _each(table: dict[str, str]) -> dict[str, str]:
    return {name: value for names, value in table.items() for name in names.split()}


_SOLVER = "R's solver settings have no counterpart: there is one solver, with relative tolerances"

# R's generics and exported methods, and what a result offers in their place.
MEMBERS = _each(
    {
        "AIC": "fit.aic",
        "BIC": "fit.bic",
        "coef coefficients": "fit.coef() or fit.params",
        "coefPlot": "fit.plot_path()",
        "critPlot": "fit.plot_crit()",
        "diagnosticPlot plotDiagnostic plotResid": "fit.plot_diagnostics()",
        "fitted": "fit.fittedvalues",
        "getScale": "fit.scale",
        "nonzeroCoef": "fit.selected",
        "plot": "fit.plot_path(), fit.plot_crit() or fit.plot_diagnostics()",
        "plotCoef": "fit.plot_coef()",
        "predict": "fit.predict(newdata)",
        "print": "print(fit)",
        "residuals": "fit.resid",
        "rstandard": "fit.sresid",
        "setupCoefPlot": "fit.coef_path()",
        "setupCritPlot": "fit.path",
        "setupDiagnosticPlot": "fit.outliers()",
        "summary": "fit.summary()",
        "weightPlot": "fit.plot_weights()",
        "weights wt": "fit.weights",
    }
)
FUNCTIONS = MEMBERS | _each(
    {
        "as_starting_point c": "a fit, or a list of starts, as other_starts= or starting_points=",
        "cd_algorithm_options en_admm_options en_cd_options en_dal_options en_lars_options "
        "enpy_options mm_algorithm_options": f"the defaults. {_SOLVER}",
        "change_cv_measure": "robusthd.pense(..., cv_type='ris', cost=...), which fits again",
        "cv.enetLTS cv_enetLTS": "robusthd.enet_lts(...).path, or robusthd.prediction_error(fit)",
        "mscale_algorithm_options rho_function": "the name itself, as in rho='bisquare'",
        "nci60 gene protein geneInfo proteinInfo cellLineInfo": "robusthd.datasets.load_nci60()",
        "partialOrder": "pandas' x.nsmallest(h).index or x.nlargest(h).index",
        "perry": "robusthd.prediction_error(fit)",
        "prediction_performance": "robusthd.compare({'name': fit, ...})",
        "rtslarsP": "robusthd.rtslars(..., p=...)",
        "TopGear": "robusthd.datasets.load_topgear()",
        "tslarsP": "robusthd.tslars(..., p=...)",
    }
)

# Another name for an argument, where the function has ours.
RENAMED = _each(
    {
        "abscissa": "x",
        "alpha": "hsize",
        "alphas": "alpha",
        "cl": "executor",
        "cv_k nfold splits": "cv",
        "cv_metric": "cost",
        "del": "delta",
        "fit_intercept": "intercept",
        "intercept": "fit_intercept",
        "lambda lambdas": "lambda_",
        "mscale_bdp": "bdp",
        "nCsteps ncstep": "n_csteps",
        "ncores": "n_jobs",
        "random_state": "seed",
        "return": "return_",
        "seed": "random_state",
        "vers": "fit",
        "x xx": "X",
        "X": "x",
        "yy": "y",
    }
)
# Arguments that need more than another name, or that have no counterpart; some, of one function.
ADVICE = _each(
    {
        "add_zero_based carry_forward enpy_specific explore_it explore_solutions explore_tol "
        "comparison_tol ncstep nCsteps": "The search has no such setting: it carries good "
        "solutions along the path, and iterates the best until they converge",
        "algorithm_opts cv_algorithm_opts en_algorithm_opts enpy_opts eps max_it tol "
        "use.Gram": _SOLVER,
        "cl": "This runs in one process, and needs no cluster",
        "costArgs": "Bind them to the loss, as in cost=functools.partial(rtmspe, trim=0.1)",
        "crit.plot plot": "Call plot_crit() on the result",
        "cv_repl repl": "Write cv=fold_control(K=5, R=...) instead",
        "elnet:cv_type": "Its one minimum per penalty leaves nothing to share between folds",
        "enpy_lambda": "Write nlambda_enpy= instead, or give enpy_initial_estimates(...) at "
        "those penalties as other_starts=",
        "fit": "Of a result, fit.raw is the raw fit; for an order without its fits, write s=0 and "
        "read fit.sequence",
        "fit_all": "The whole path is always fitted",
        "index": "The subsets are found by the fit, and the chosen one is fit.subset",
        "lambda00:intercept lambda00:normalize lambda00:prob": "It has no effect in R either",
        "model": "A result always keeps its data, in fit.model",
        "mscale_opts opts": "Give the loss as rho=; the iteration has no settings",
        "ncores": "This is quick on one thread, and uses no more",
        "regArgs": "Bind them to the regression, as in reg_fun=functools.partial(f, ...)",
        "ris_min_similarity": "It has no effect in R either: the most similar solution is taken",
        "se_mult": "Give select_best='hastie' and se_factor= when fitting",
        "sparse": "Paths are always stored sparsely; fit.coef(zeros=False) leaves out the zeros",
        "type.response": "Give type= to fit.predict() instead",
        "use.correction": "R never implemented it; fit.outliers() corrects for small samples",
    }
)
METHOD_ADVICE = _each(
    {
        "ask colors facets offset size": "Pass ax=, or change the Figure that is returned",
        "covArgs": "The robust distances have no settings; they are in fit.outliers()",
        "drop": "A result describes one point; fit.coef_path() has them all",
        "id.n": "Write max_labels= instead",
        "labels": "The labels are those of your data; rename its columns",
        "newX": "Give the new data first, or as newdata=",
        "p": "Call fit.at_lag(p) first",
        "standardized": "See fit.sresid for residuals, and fit.standardization for pense's units",
        "type": "Only a classifier's predict() has types; this is the response",
        "which": "fit.plot_crit() chooses the kind of plot; to override that, write kind=",
        "zeros": "Predictors that never enter are left out; max_labels= limits the names",
    }
)


def _bare(name: str) -> str:
    """Without what differs between ``use.Gram``, ``useGram`` and ``use_gram``."""
    return re.sub(r"[._]", "", name).lower()


def _look_up(name: str, table: dict[str, str]) -> str | None:
    return table.get(name) or {_bare(key): table[key] for key in table}.get(_bare(name))


def _same(name: str, known: Collection[str]) -> str | None:
    return _look_up(name, {each: each for each in known})


def _near(name: str, known: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(name.lower(), known, 1, 0.75)), None)


def unknown_argument(function: str, name: str, known: Collection[str]) -> TypeError:
    """The error for a keyword that ``function``, whose arguments are ``known``, does not take."""
    renamed = _look_up(name, RENAMED)
    advice = ADVICE.get(f"{function}:{name}") or _look_up(name, ADVICE)
    if "." in function:  # A method, by its qualified name.
        advice = _look_up(name, METHOD_ADVICE) or advice
    if ours := _same(name, known) or (renamed in known and renamed):
        remedy = f"Write {ours}= instead"
    elif advice:
        remedy = advice
    else:
        guess = f"Did you mean {near}=? " if (near := _near(name, known)) else ""
        remedy = f"{guess}Its arguments are {', '.join(known)}"
    return TypeError(f"{function}() has no argument {name!r}. {remedy}.")


def r_spellings(function: Callable[Arguments, Returned]) -> Callable[Arguments, Returned]:
    """Answer an unknown keyword with the right one."""
    known = [name for name in inspect.signature(function).parameters if name != "self"]
    title = function.__qualname__.removesuffix(".__init__")

    @functools.wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Returned:
        for name in kwargs:
            if name not in known:
                raise unknown_argument(title, name, known)
        return function(*args, **kwargs)

    return wrapper


def unknown_function(name: str, known: Collection[str]) -> Exception:
    """The error for the package's ``__getattr__`` to raise."""
    stem = re.sub(r"(?<=.)[._]enetLTS$|_cv$", "", name)
    ours = _same(name, known) or (None if _look_up(name, FUNCTIONS) else _same(stem, known))
    use = f"robusthd.{ours}" if ours else _look_up(name, FUNCTIONS) or _look_up(stem, FUNCTIONS)
    remedy = f" Use {use}." if use else ""
    if not use and not name.startswith("_") and (near := _near(name, known)):
        remedy = f" Did you mean robusthd.{near}?"
    # `from robusthd import name` replaces an AttributeError with a message of its own, but lets an
    # ImportError through. It must still get the former for a submodule that is yet to be loaded.
    importing = sys._getframe(2).f_code.co_name == "_handle_fromlist"
    if remedy and importing and find_spec(f"robusthd.{name}") is None:
        return ImportError(f"cannot import name {name!r} from 'robusthd'.{remedy}")
    return AttributeError(f"module 'robusthd' has no attribute {name!r}.{remedy}")


def unknown_member(owner: object, name: str) -> AttributeError:
    """The error for a result's ``__getattr__`` to raise."""
    use = None if name.startswith("_") else _look_up(name, MEMBERS)
    remedy = f". Use {use}." if use else ""
    message = f"{type(owner).__name__!r} object has no attribute {name!r}{remedy}"
    return AttributeError(message, name=name, obj=owner)
