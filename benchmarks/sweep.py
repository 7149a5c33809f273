"""The four robust estimators beside R on other kinds of data: ``python -m benchmarks.sweep``.

Words after the command pick jobs by name. R gets LIMIT seconds for each.
"""

import functools
import sys
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import Job, R, run_jobs
from benchmarks.jobs import pense
from benchmarks.problems import simulated

LIMIT = 40
TARGET = 5
TEST_ROWS = 300


def with_factors(n: int, **options: Any) -> pd.DataFrame:
    """10 numbers and 15 factors of 5 levels, as dummies, so that both sides see one matrix."""
    frame = simulated(n, 10, **options)
    levels = np.random.default_rng(n).integers(5, size=(n, 15))
    frame["y"] += 2 * (levels[:, 0] == 1) - 2 * (levels[:, 1] == 2)
    factors = pd.DataFrame(levels).add_prefix("f").astype("category")
    return frame.join(pd.get_dummies(factors, drop_first=True, dtype=float))


def shape(n: int, p: int, **options: Any) -> tuple[int, Callable[..., pd.DataFrame]]:
    return n, functools.partial(simulated, p=p, **options)


KINDS = {
    "20 × 3": shape(20, 3),
    "100,000 × 30": shape(100_000, 30),
    "200 × 50,000": shape(200, 50_000),
    "1,000 × 1,000": shape(1000, 1000),
    "300 rows, 15 factors": (300, with_factors),
    "200 × 60, all true": shape(200, 60, n_true=60),
    "80 × 150, correlation 0.98": shape(80, 150, rho=0.98),
    "120 × 80, no outliers": shape(120, 80, outliers=0),
    "120 × 80, 25% outliers": shape(120, 80, outliers=0.25),
}


def jobs_for(kind: str, n: int, make: Callable[..., pd.DataFrame]) -> Iterator[Job]:
    data = functools.partial(make, n, seed=7)

    def job(name: str, ours: Any, peer: Any, measure: str, quality: Any) -> Job:
        def call(d: pd.DataFrame, n_jobs: int) -> Any:
            return ours("y ~ .", data=d, n_jobs=n_jobs)

        return Job(f"{name}, {kind}", TARGET, data, call, peer, measure, quality)

    for fraction in (0.05, 0.002):
        options = f"lambda = {fraction}, mode = 'fraction', use.Gram = ncol(x) < nrow(x)"
        yield job(
            f"`sparse_lts`, λ = {fraction} λ₀",
            functools.partial(rhd.sparse_lts, lambda_=fraction, mode="fraction"),
            R(
                "robustHD",
                f"sparseLTS(x, y, {options}, fallback = TRUE)",
                "fit$objective",
                "",
                LIMIT,
            ),
            "objective",
            lambda fit, d: fit.objective,
        )
    steps = min(n // 5, 20)
    yield job(
        "`rlars`",
        functools.partial(rhd.rlars, s_max=steps),
        R("robustHD", f"rlars(x, y, sMax = {steps}, fallback = TRUE)", "fit$scale", "", LIMIT),
        "mean scale",
        lambda fit, d: fit.path["scale"],
    )

    def pense_peer(d: pd.DataFrame) -> tuple[float, Any]:
        call = f"pense(x, y, alpha = {pense.ALPHA}, nlambda = 20, explore_solutions = 10)"
        seconds, solutions = R("pense", call, pense.SOLUTIONS, "", LIMIT)(d)
        return seconds, pense.objectives(d, solutions)

    yield job(
        "`pense`",
        functools.partial(rhd.pense, alpha=pense.ALPHA, nlambda=20, y_scale=1, crit=None),
        pense_peer,
        "mean objective",
        lambda fit, d: fit.path["objective"],
    )

    def test_error(coefficients: Any) -> float:
        test = make(TEST_ROWS, seed=8, outliers=0)
        b = np.ravel(coefficients)
        return rhd.rmspe(test["y"], b[0] + test.drop(columns="y").to_numpy() @ b[1:])

    def enet_peer(d: pd.DataFrame) -> tuple[float, float]:
        call = "enetLTS(x, y, alphas = c(0.5, 0.75, 1), seed = 1)"
        seconds, coefficients = R("enetLTS", call, "unname(coef(fit))", "", LIMIT)(d)
        return seconds, test_error(coefficients)

    yield job(
        "`enet_lts`",
        functools.partial(rhd.enet_lts, alpha=[0.5, 0.75, 1]),
        enet_peer,
        "test error",
        lambda fit, d: test_error(fit.params),
    )


if __name__ == "__main__":
    run_jobs((job for kind in KINDS for job in jobs_for(kind, *KINDS[kind])), sys.argv[1:])
