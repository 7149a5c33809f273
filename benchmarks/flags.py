"""Level and power of the outlier flags under default settings: python -m benchmarks.flags"""

import math
import sys

import numpy as np
import pandas as pd

import robusthd as rhd
from benchmarks.harness import print_table, run_r
from benchmarks.problems import simulated
from benchmarks.simulation import ROBUST, options

# Rows, columns, the share of outliers, and their shift in noise standard deviations.
CASES = [
    (50, 20, 0, 0),
    (50, 2000, 0, 0),
    (60, 100, 0, 0),
    (100, 300, 0, 0),
    (200, 1000, 0, 0),
    (500, 20, 0, 0),
    (500, 2000, 0, 0),
    (100, 300, 0.1, 6),
    (100, 100, 0.25, 20),
]
R_CELLS = 30_000  # Larger designs take R too long.


def frames(n: int, p: int, share: float, shift: float, count: int) -> list[pd.DataFrame]:
    sets = [simulated(n, p, 1000 + seed, outliers=0) for seed in range(count)]
    return [d.assign(y=d["y"] + shift * (np.arange(n) < share * n)) for d in sets]


def flags_of_r(sets: list[pd.DataFrame]) -> np.ndarray:
    """The rows of weight 0 in robustHD's sparse LTS, at its default penalty."""
    code = f"""library(robustHD); set.seed(1)
    unname(lapply(split(d, rep(1:{len(sets)}, each = {len(sets[0])})), function(s)
      1 - weights(sparseLTS(data.matrix(s[-1]), s$y, lambda = 0.05, mode = "fraction"))))"""
    return np.array(run_r(code, d=pd.concat(sets))) > 0


def rates(flags: np.ndarray, bad: int) -> str:
    clean = f"{100 * flags[:, bad:].mean():.1f}"
    return f"{clean} / {100 * flags[:, :bad].mean():.0f}" if bad else clean


def main() -> None:
    args = options(__doc__, 20, ROBUST)
    rows = []
    for n, p, share, shift in CASES:
        # Long data give a precise rate from few sets, and large ones are slow.
        count = math.ceil(args.sets * min(1, 60 / n, 100_000 / (n * p)))
        sets = frames(n, p, share, shift, count)
        bad = round(share * n)
        row = {"n × p": f"{n} × {p:,}", "Outliers": f"{share:.0%} at {shift}σ" if bad else "none"}
        row["Sets"] = str(len(sets))
        for method in args.methods:
            fits = (getattr(rhd, method)("y ~ .", d, n_jobs=1, progress=False) for d in sets)
            row[f"`{method}`"] = rates(np.array([fit.outliers()["outlier"] for fit in fits]), bad)
        if not args.no_r:
            row["R's `sparseLTS`"] = rates(flags_of_r(sets), bad) if n * p <= R_CELLS else ""
        rows.append(row)
        print(*row.values(), sep="  ", file=sys.stderr)
    print("Per cent of clean rows flagged / of outliers found\n")
    table = pd.DataFrame(rows)
    print_table(table.to_dict("records"))


if __name__ == "__main__":
    main()
