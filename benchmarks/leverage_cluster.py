"""What a cluster of leverage points does to rlars: ``python -m benchmarks.leverage_cluster``."""

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks import problems

N, P, BAD, RUNS = 100, 50, 10, 30
TRUE = {f"x{j + 1}" for j in np.linspace(0, P - 1, 5).astype(int)}
# Name: (the centre of the bad rows in every predictor, their spread there, their response).
OUTLIERS = {
    "None": None,
    "Vertical outliers": (0, 1, -20),
    "Scattered leverage points": (0, 5, -20),
    "A tight cluster": (5, 0.1, -20),
}
METHODS = {
    "`rlars`": rhd.rlars,
    "`rlars(winsorize=True)`": lambda formula, data: rhd.rlars(formula, data, winsorize=True),
    "`sparse_lts`": rhd.sparse_lts,
}


def training_set(seed: int, outliers: tuple[float, float, float] | None) -> pd.DataFrame:
    frame = problems.simulated(N, P, seed, outliers=0)
    if outliers:
        center, spread, response = outliers
        noise = np.random.default_rng([seed, 1]).standard_normal((BAD, P + 1))
        frame.iloc[:BAD] = np.c_[response + noise[:, 0], center + spread * noise[:, 1:]]
    return frame


def main() -> None:
    test = problems.simulated(2000, P, RUNS, outliers=0)
    print("| Outliers | " + " | ".join(METHODS) + " |\n" + "|---" * (len(METHODS) + 1) + "|")
    for name, outliers in OUTLIERS.items():
        cells = []
        for method in METHODS.values():
            fits = [method("y ~ .", training_set(seed, outliers)) for seed in range(RUNS)]
            error = np.mean([np.sqrt(np.mean((test["y"] - f.predict(test)) ** 2)) for f in fits])
            found = np.mean([len(TRUE.intersection(f.selected)) for f in fits])
            cells.append(f"{error:.2f} ({found:.1f})")
        print(f"| {name} | " + " | ".join(cells) + " |")


if __name__ == "__main__":
    main()
