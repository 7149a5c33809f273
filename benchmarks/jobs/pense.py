"""PENSE beside pense::pense.

R's printed objective is often too high, so its coefficients are scored with the exact M-scale.
"""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks import problems
from benchmarks.harness import Job, R
from robusthd.estimators.pense.robust import adjusted_bdp

ALPHA = 0.75
SHAPES = [(60, 25), (120, 25), (100, 50), (120, 60), (80, 80), (60, 110)]
MEASURE = "mean objective"

# A row per solution: lambda, the intercept and the slopes.
SOLUTIONS = """{
  e <- fit$estimates
  while (is.null(e[[1]]$beta)) e <- unlist(e, recursive = FALSE)
  t(sapply(e, function(s) unname(c(s$lambda, s$intercept, as.numeric(s$beta)))))
}"""


def objectives(frame: pd.DataFrame, solutions: Any) -> pd.Series:
    """The least objective at each lambda."""
    X, y, table = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy(), np.array(solutions)
    cc = rhd.consistency_const(0.25)
    slopes = table[:, 2:] * [rhd.mlocscale(x, location_cc=cc)["scale"] for x in X.T]
    penalty = np.sum(ALPHA * np.abs(slopes) + (1 - ALPHA) * slopes**2 / 2, axis=1)
    bdp = adjusted_bdp(len(y), 0.25)
    scales = np.array([rhd.mscale(y - row[1] - X @ row[2:], bdp, cc=cc) for row in table])
    return pd.Series(scales**2 / 2 + table[:, 0] * penalty).groupby(table[:, 0]).min()


def job(
    name: str, target: float, frames: Callable[[], list[pd.DataFrame]], call: str, **options: Any
) -> Job:
    """The total time over several sets."""
    frames = functools.cache(frames)

    def peer(_: pd.DataFrame) -> tuple[float, list[float]]:
        runs = [(frame, *R("pense", call, SOLUTIONS)(frame)) for frame in frames()]
        return sum(run[1] for run in runs), [objectives(run[0], run[2]).mean() for run in runs]

    return Job(
        f"`pense`, {name}",
        target,
        lambda: frames()[0],
        lambda _, n_jobs: [
            rhd.pense("y ~ .", data=d, alpha=ALPHA, y_scale=1, n_jobs=n_jobs, **options)
            for d in frames()
        ],
        peer,
        MEASURE,
        lambda fits, _: [fit.path["objective"].mean() for fit in fits],
    )


JOBS = [
    job(
        "NCI-100, 50 λ, path only",
        30,
        lambda: [problems.nci100()],
        f"pense(x, y, alpha = {ALPHA}, explore_solutions = 10)",
        crit=None,
    ),
    job(
        f"{len(SHAPES)} paths, n from 60 to 120 and p from 25 to 110",
        50,
        lambda: [problems.simulated(n, p, seed) for seed, (n, p) in enumerate(SHAPES)],
        f"pense(x, y, alpha = {ALPHA})",
        crit=None,
    ),
    job(
        "NCI-100, 5-fold CV",
        10,
        lambda: [problems.nci100()],
        f"pense_cv(x, y, alpha = {ALPHA}, cv_k = 5, explore_solutions = 10)",
    ),
]
