"""The trimmed elastic net beside enetLTS, whose default grids are no larger than ours."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks import problems
from benchmarks.harness import Job, R, run_r

SETS = Path(__file__).parents[2] / "tests" / "fixtures" / "enet_lts"
FEW_ALPHAS = np.linspace(0, 1, 5)


def nci_peer(frame: pd.DataFrame) -> tuple[float, float]:
    """There is no test set, so each fifth is predicted from the rest, with five alphas."""
    seconds, _ = R("enetLTS", "enetLTS(x, y, family = 'gaussian', seed = 1)", "0")(frame)
    predicted = run_r(
        """library(enetLTS)
        y <- d$y; x <- data.matrix(d[names(d) != "y"])
        for (k in 0:4) {
          out <- (seq_along(y) - 1) %% 5 == k
          fit <- enetLTS(x[!out, ], d$y[!out], alphas = seq(0, 1, 0.25), seed = 1)
          y[out] <- cbind(1, x[out, ]) %*% coef(fit)
        }
        y""",
        d=frame,
    )
    return seconds, rhd.rtmspe(frame["y"], predicted)


def nci_error(_: Any, frame: pd.DataFrame) -> float:
    fold = np.arange(len(frame)) % 5
    fits = (rhd.enet_lts("y ~ .", data=frame[fold != k], alpha=FEW_ALPHAS) for k in range(5))
    predicted = pd.concat(fit.predict(frame[fold == k]) for k, fit in enumerate(fits))
    return rhd.rtmspe(frame["y"], predicted[frame.index])


def classifier(family: str, classes_in_r: str) -> Job:
    test = SETS / f"{family}_test.csv"

    def error(fit: Any, _: pd.DataFrame) -> float:
        frame = pd.read_csv(test)
        return float((fit.predict(frame, type="class") != frame["y"]).mean())

    return Job(
        f"`enet_lts`, {family} reference set, default grid",
        20,
        lambda: pd.read_csv(SETS / f"{family}_train.csv"),
        lambda d, n_jobs: rhd.enet_lts("y ~ .", data=d, family=family, n_jobs=n_jobs),
        R(
            "enetLTS",
            f"enetLTS(x, y, family = '{family}', seed = 1)",
            f"mean({classes_in_r} != test$y)",
            f"test <- read.csv('{test.as_posix()}'); new <- cbind(1, as.matrix(test[colnames(x)]))",
        ),
        "test error",
        error,
    )


JOBS = [
    Job(
        "`enet_lts`, NCI-100, 41 × 41 grid",
        40,
        problems.nci100,
        lambda d, n_jobs: rhd.enet_lts("y ~ .", data=d, n_jobs=n_jobs),
        nci_peer,
        "rtmspe of held-out fifths",
        nci_error,
    ),
    classifier("binomial", "(new %*% coef(fit) > 0)"),
    classifier("multinomial", "max.col(new %*% coef(fit)[[1]])"),
]
