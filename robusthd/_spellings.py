"""Errors that turn R's names, and near misses, into ours."""

import difflib
import re
from collections.abc import Collection

# Where snake case is not enough.
FUNCTIONS = {
    "pense_cv": "pense",
    "adapense_cv": "adapense",
    "regmest_cv": "regmest",
    "adamest_cv": "adamest",
    "elnet_cv": "elnet",
    "pensem_cv": "pensem",
}
ARGUMENTS = {
    "x": "X",
    "lambda": "lambda_",
    "lambdas": "lambda_",
    "alphas": "alpha",
    "ncores": "n_jobs",
    "cl": "executor",
    "splits": "cv",
    "cv_k": "cv",
    "nfold": "cv",
    "random_state": "seed",
}


def python_spelling(name: str, known: Collection[str], table: dict[str, str]) -> str | None:
    snake = re.sub(r"(?<=[a-z])(?=[A-Z])|\.", "_", name).lower()
    guesses = [table.get(name), snake, *difflib.get_close_matches(snake, known, 1, 0.75)]
    return next((guess for guess in guesses if guess in known), None)


def unknown_argument(function: str, name: str, known: Collection[str]) -> TypeError:
    ours = python_spelling(name, known, ARGUMENTS)
    remedy = f"Write {ours}= instead." if ours else f"Its arguments are {', '.join(known)}."
    return TypeError(f"{function}() has no argument {name!r}. {remedy}")


def unknown_function(name: str, known: Collection[str]) -> AttributeError:
    ours = python_spelling(name, known, FUNCTIONS)
    remedy = f" Write robusthd.{ours} instead." if ours else ""
    return AttributeError(f"module 'robusthd' has no attribute {name!r}.{remedy}")
