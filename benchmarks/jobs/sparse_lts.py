"""Sparse LTS beside robustHD::sparseLTS, at R's faster setting of use.Gram."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks import problems
from benchmarks.harness import Job, R

FRACTIONS = np.linspace(0.01, 0.5, 10)


def one_lambda(
    name: str, target: float, data: Callable[[], pd.DataFrame], gram: bool, fraction: float = 0.05
) -> Job:
    """Both sides get the same lambda, so neither spends time on lambda0."""

    @functools.cache
    def prepared() -> tuple[pd.DataFrame, float]:
        frame = data()
        return frame, fraction * rhd.lambda0(frame.drop(columns="y"), frame["y"])

    def peer(frame: pd.DataFrame) -> tuple[float, float]:
        call = f"sparseLTS(x, y, lambda = {float(prepared()[1])!r}, use.Gram = {str(gram).upper()})"
        return R("robustHD", call, "fit$objective")(frame)

    return Job(
        f"`sparse_lts`, {name}",
        target,
        lambda: prepared()[0],
        lambda d, n_jobs: rhd.sparse_lts("y ~ .", data=d, lambda_=prepared()[1], n_jobs=n_jobs),
        peer,
        "objective",
        lambda fit, d: fit.objective,
    )


def simulated(n: int, p: int, target: float) -> Job:
    data = functools.partial(problems.simulated, n, p)
    return one_lambda(f"{n:,} × {p:,}, one λ", target, data, gram=n > p)


_TUTORIAL_FRACTION = float(FRACTIONS[1])
JOBS = [
    one_lambda("NCI-100, one λ", 30, problems.nci100, False, _TUTORIAL_FRACTION),
    Job(
        "`sparse_lts`, NCI-100, 10 λ, 5-fold CV",
        100,
        problems.nci100,
        lambda d, n_jobs: rhd.sparse_lts(
            "y ~ .",
            data=d,
            lambda_=FRACTIONS,
            mode="fraction",
            cv=rhd.fold_control(5, type="interleaved"),
            n_jobs=n_jobs,
        ),
        R(
            "robustHD",
            "sparseLTS(x, y, lambda = seq(0.01, 0.5, length.out = 10), mode = 'fraction', "
            "crit = 'PE', splits = foldControl(5, type = 'interleaved'), use.Gram = FALSE)",
            "fit$pe$reweighted",
        ),
        "mean CV loss, same folds",
        lambda fit, d: fit.path["criterion"],
    ),
    one_lambda("all 22,283 genes, one λ", 100, problems.nci_all, False, _TUTORIAL_FRACTION),
    simulated(100, 1000, 100),
    simulated(1000, 100, 20),
    simulated(10000, 50, 20),
]
