"""Prediction and selection under contamination, by method: python -m benchmarks.methods

The design is in the style of Alfons, Croux and Gelper (2013).
"""

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import print_table, run_r
from benchmarks.simulation import ROBUST, options

N, P, N_TEST, BAD, NOISE = 100, 200, 1000, 10, 0.5
SLOPES = np.zeros(P)
SLOPES[[0, 1, 3, 6, 10]] = 1.5, 0.5, 1, 1.5, 1
SCHEMES = ("No outliers", "Vertical outliers", "Leverage points", "Dense cluster")

# Each gives the intercept and the slopes. R's pense and enetLTS are too slow for so many sets.
PEERS = {
    "R: `cv.glmnet`": "as.numeric(coef(glmnet::cv.glmnet(x, y, nfolds = 5), s = 'lambda.min'))",
    "R: `sparseLTS`": "coef(robustHD::sparseLTS(x, y, lambda = 0.05, mode = 'fraction'))",
    "R: `rlars`": "coef(robustHD::rlars(x, y, sMax = 25))",
}


def predictors(rng: np.random.Generator, n: int) -> np.ndarray:
    correlations = 0.5 ** np.abs(np.subtract.outer(np.arange(P), np.arange(P)))
    return rng.standard_normal((n, P)) @ np.linalg.cholesky(correlations).T


def training_set(scheme: str, seed: int) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    X = predictors(rng, N)
    y = X @ SLOPES + NOISE * rng.standard_normal(N)
    if scheme in ("Vertical outliers", "Leverage points"):
        y[:BAD] += 20
    if scheme == "Leverage points":
        X[:BAD] = rng.normal(50, 1, (BAD, P))
    if scheme == "Dense cluster":
        X[:BAD] = rng.normal(10, 0.1, (BAD, P))
        y[:BAD] = -X[:BAD].sum(axis=1) / P * 2
    return pd.DataFrame(X).add_prefix("x").assign(y=y)


def coefficients_of_r(call: str, sets: list[pd.DataFrame]) -> np.ndarray:
    code = f"""set.seed(1)
    unname(lapply(split(d, rep(1:{len(sets)}, each = {N})), function(s) {{
      y <- s$y; x <- data.matrix(s[names(s) != "y"]); unname({call}) }}))"""
    return np.array(run_r(code, d=pd.concat(sets)))


def summary(coefficients: np.ndarray) -> str:
    """Mean test error on clean rows, and mean counts of false positives and false negatives."""
    rng = np.random.default_rng(12345)
    X = predictors(rng, N_TEST)
    y = X @ SLOPES + NOISE * rng.standard_normal(N_TEST)
    error = rhd.rmspe(y, coefficients[:, 0] + X @ coefficients[:, 1:].T).mean()
    chosen = coefficients[:, 1:] != 0
    extra, missed = chosen[:, SLOPES == 0].sum(axis=1), (~chosen[:, SLOPES != 0]).sum(axis=1)
    return f"{error:.2f} / {extra.mean():.0f} / {missed.mean():.1f}"


def main() -> None:
    args = options(__doc__, 10, ["lasso", *ROBUST, "adapense", "pensem"])
    columns = {}
    for scheme in SCHEMES:
        sets = [training_set(scheme, seed) for seed in range(args.sets)]
        column = {}
        for method in args.methods:
            fits = (getattr(rhd, method)("y ~ .", d, n_jobs=1, progress=False) for d in sets)
            column[f"`{method}`"] = summary(np.array([fit.params for fit in fits]))
        for name, call in {} if args.no_r else PEERS.items():
            column[name] = summary(coefficients_of_r(call, sets))
        columns[scheme] = column
    print(f"Test RMSE (the noise is {NOISE}) / false positives / false negatives\n")
    table = pd.DataFrame(columns).rename_axis("Method").reset_index()
    print_table(table.to_dict("records"))


if __name__ == "__main__":
    main()
