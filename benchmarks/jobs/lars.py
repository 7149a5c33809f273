"""Robust correlation and the LARS family beside robustHD, and the lasso beside scikit-learn."""

import functools
from collections.abc import Callable

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks import problems
from benchmarks.harness import Job, R, fastest


def topgear() -> pd.DataFrame:
    """The complete rows, without the three names, with log Price and with MPG as the response."""
    cars = rhd.datasets.load_topgear().dropna().drop(columns=["Maker", "Model", "Type"])
    return cars.assign(Price=np.log(cars["Price"])).rename(columns={"MPG": "y"})


def rlars(name: str, data: Callable[[], pd.DataFrame], steps: int) -> Job:
    return Job(
        f"`rlars`, {name}, {steps} steps",
        10,
        data,
        lambda d, n_jobs: rhd.rlars("y ~ .", data=d, s_max=steps, n_jobs=n_jobs),
        R("robustHD", f"rlars(x, y, sMax = {steps})", "fit$scale"),
        "mean scale of the steps",
        lambda fit, d: fit.path["scale"],
    )


def lasso(frame: pd.DataFrame, n_jobs: int) -> object:
    """With scikit-learn's grid, folds and loss."""
    return rhd.lasso(
        "y ~ .",
        data=frame,
        lambda_=np.geomspace(1, 1e-3, 100),
        mode="fraction",
        normalize=False,
        cv=rhd.fold_control(5, type="consecutive"),
        n_jobs=n_jobs,
    )


def lasso_cv(frame: pd.DataFrame) -> tuple[float, list[float]]:
    import warnings

    from sklearn.linear_model import LassoCV, lasso_path
    from threadpoolctl import threadpool_limits

    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        seconds, fit = fastest(lambda: LassoCV(cv=5).fit(X, y))
        X, y = X - X.mean(axis=0), y - y.mean()
        alphas, slopes, _ = lasso_path(X, y, alphas=fit.alphas_)
    squares = np.sum((y[:, None] - X @ slopes) ** 2, axis=0)
    return seconds, squares + 2 * len(y) * alphas * np.abs(slopes).sum(axis=0)


JOBS = [
    Job(
        "`cor_huber`, 22,283 genes",
        50,
        problems.nci_all,
        lambda d, n_jobs: rhd.cor_huber(d.iloc[:, :-1], d["y"], n_jobs=n_jobs),
        R("robustHD", "apply(x, 2, corHuber, y)", "abs(unname(fit))"),
        "mean size of the correlations (equal)",
        lambda r, d: r.abs(),
    ),
    rlars("NCI-100", problems.nci100, 28),
    rlars("all 22,283 genes", problems.nci_all, 25),
    rlars("10,000 × 50", functools.partial(problems.simulated, 10000, 50), 25),
    Job(
        "`rgrplars`, Top Gear, 15 steps",
        10,
        topgear,
        lambda d, n_jobs: rhd.rgrplars("y ~ .", data=d, s_max=15, n_jobs=n_jobs),
        R("robustHD", "rgrplars(y ~ ., data = d, sMax = 15)", "fit$scale"),
        "mean scale of the steps",
        lambda fit, d: fit.path["scale"],
    ),
    Job(
        "`lasso`, NCI-100, 100 λ, 5-fold CV, beside `LassoCV`",
        2,
        problems.nci100,
        lasso,
        lasso_cv,
        "mean objective",
        lambda fit, d: fit.path["objective"],
    ),
]
