"""Test errors of PENSE under each kind of cross-validation, beside R's pense_cv.

Run ``python -m benchmarks.pense_cv``; R needs about four minutes.
"""

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import run_r

SHAPES = [(100, 25), (60, 100)]
SETS = 20
VARIANTS = {
    "default": {},
    '`fold_starts="full"`': {"fold_starts": "full"},
    '`cv_type="ris"`': {"cv_type": "ris"},
    '`cv_type="ris", fold_starts="full"`': {"cv_type": "ris", "fold_starts": "full"},
}


def simulate(n: int, p: int, seed: int) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """A training frame with 10% to 20% outliers of one of four kinds, and a clean test set."""
    rng = np.random.default_rng([seed, p > n])
    beta = np.zeros(p)
    beta[[0, 1, 3, 6, 10]] = [1.5, 0.5, 1, 1.5, 1]

    def draw(rows: int) -> tuple[np.ndarray, np.ndarray]:
        X = rng.normal(size=(rows, p))
        for j in range(1, p):
            X[:, j] = 0.5 * X[:, j - 1] + 0.75**0.5 * X[:, j]
        return X, X @ beta + rng.normal(size=rows)

    X, y = draw(n)
    m, kind = int(n * [0.1, 0.15, 0.2][seed % 3]), seed % 4
    if kind == 0:
        y[:m] += rng.normal(15, 1, m)
    elif kind == 1:
        X[:m], y[:m] = rng.normal(5, 1, (m, p)), rng.normal(-10, 1, m)
    elif kind == 2:
        X[:m, :10] += 3
        y[:m] -= 8
    else:
        y[:m] += rng.choice([-1, 1], m) * rng.uniform(6, 12, m)
    return pd.DataFrame(X).add_prefix("x").assign(y=y), *draw(2000)


def errors(n: int, p: int, seed: int) -> dict[str, float]:
    frame, X, y = simulate(n, p, seed)
    code = f"""set.seed({seed})
        fit <- pense::pense_cv(data.matrix(d[names(d) != "y"]), d$y, alpha = 0.75, cv_k = 5)
        as.numeric(coef(fit))"""
    fits = {name: rhd.pense("y ~ .", frame, **options).params for name, options in VARIANTS.items()}
    fits["R's `pense_cv`"] = run_r(code, d=frame)
    coefficients = {name: np.asarray(each) for name, each in fits.items()}
    return {name: rhd.rmspe(y, b[0] + X @ b[1:]) for name, b in coefficients.items()}


if __name__ == "__main__":
    means = {
        f"{n} × {p}": pd.DataFrame([errors(n, p, seed) for seed in range(SETS)]).mean()
        for n, p in SHAPES
    }
    print(pd.DataFrame(means).round(2))
