"""The remaining estimators beside R: ``python -m benchmarks.others [WORD ...]``.

Quality is the error on clean test rows: of the selected fit, or of a path's best point.
"""

import functools
import sys
from typing import Any

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import Job, R, run_jobs
from benchmarks.jobs.pense import SOLUTIONS
from benchmarks.problems import simulated
from benchmarks.sweep import LIMIT, TARGET, TEST_ROWS

PATH, CHOSEN = f"({SOLUTIONS})[, -1]", "unname(as.numeric(coef(fit)))"
LEAST_SQUARES = ("elnet", "grplars", "lars")  # They get data without outliers.
SEARCH = "alpha = 0.75, nlambda = 20, cv_k = 5, explore_solutions = 10"

# Name: our options, the peer's package, its call, its coefficients, and the shapes of the data.
CASES: dict[str, tuple[dict[str, Any], str, str, str, list[tuple[int, int]]]] = {
    "`regmest`, path": (
        {"scale": 1.5, "crit": None},
        "pense",
        "regmest(x, y, alpha = 0.75, scale = 1.5)",
        PATH,
        [(80, 200), (1000, 40), (10_000, 20)],
    ),
    "`regmest`, CV": (
        {"scale": 1.5},
        "pense",
        "regmest_cv(x, y, alpha = 0.75, scale = 1.5, cv_k = 5)",
        CHOSEN,
        [(100, 40), (1000, 40)],
    ),
    "`pense`, CV": (
        {"nlambda": 20},
        "pense",
        f"pense_cv(x, y, {SEARCH})",
        CHOSEN,
        [(30, 5), (100, 40)],
    ),
    "`adapense`, CV": (
        {"nlambda": 20},
        "pense",
        f"adapense_cv(x, y, {SEARCH})",
        CHOSEN,
        [(100, 40)],
    ),
    "`elnet`, CV": (
        {"alpha": 0.75},
        "pense",
        "elnet_cv(x, y, alpha = 0.75, cv_k = 5)",
        CHOSEN,
        [(100, 300), (5000, 40)],
    ),
    "`lmrob`": ({}, "robustbase", "lmrob(y ~ ., d)", CHOSEN, [(500, 40), (20_000, 20)]),
    "`rgrplars`, 10 steps": (
        {"s_max": 10},
        "robustHD",
        "rgrplars(y ~ ., data = d, sMax = 10)",
        CHOSEN,
        [(100, 300), (2000, 30)],
    ),
    "`grplars`, 10 steps": (
        {"s_max": 10},
        "robustHD",
        "grplars(y ~ ., data = d, sMax = 10)",
        CHOSEN,
        [(200, 1000)],
    ),
    "`lars`, path": (
        {"crit": None},
        "lars",
        "lars(x, y, use.Gram = ncol(x) <= 500)",
        "unname(cbind(fit$mu - coef(fit) %*% fit$meanx, coef(fit)))",
        [(300, 300), (100, 5000)],
    ),
}


def job(name: str, n: int, p: int) -> Job:
    options, package, call, coefficients, _ = CASES[name]
    function = name.split("`")[1]
    estimator = getattr(rhd, function)
    make = functools.partial(simulated, p=p, outliers=0.1 * (function not in LEAST_SQUARES))

    def test_error(fits: Any) -> float:
        test, fits = make(TEST_ROWS, seed=8, outliers=0), np.atleast_2d(fits)
        X = test.drop(columns="y").to_numpy()
        return min(rhd.rmspe(test["y"], b[0] + X @ b[1:]) for b in fits)

    def peer(frame: pd.DataFrame) -> tuple[float, float]:
        seconds, fits = R(package, call, coefficients, "", LIMIT)(frame)
        return seconds, test_error(fits)

    return Job(
        f"{name}, {n:,} × {p:,}",
        TARGET,
        functools.partial(make, n, seed=7),
        lambda d, n_jobs: estimator("y ~ .", data=d, n_jobs=n_jobs, **options),
        peer,
        "test error",
        lambda fit, d: test_error(fit.coef_path() if "crit" in options else fit.params),
    )


if __name__ == "__main__":
    run_jobs((job(name, *shape) for name in CASES for shape in CASES[name][-1]), sys.argv[1:])
