"""Seconds for each way in, and for each method of the result: ``python -m benchmarks.interfaces``.

Fits have the default options, apart from those in OPTIONS, and use all cores.
"""

import io
import sys
import time
from collections.abc import Callable
from typing import Any

import matplotlib.pyplot as plt

import robusthd as rhd
from benchmarks.harness import figure, print_table
from benchmarks.problems import simulated

WRAPPERS = {"sparse_lts": "SparseLTS", "rlars": "RLARS", "pense": "PENSE", "enet_lts": "EnetLTS"}
OPTIONS: dict[str, dict[str, Any]] = {"rlars": {"s_max": 25}, "enet_lts": {"alpha": [0.5, 1]}}
SHAPES = [(20, 3), (150, 400), (20_000, 30), (100, 20_000)]


def drawn(plot: Callable[[], Any]) -> None:
    plot().savefig(io.BytesIO())
    plt.close("all")


def row(name: str, n: int, p: int) -> dict[str, str]:
    frame, options = simulated(n, p, seed=3), OPTIONS.get(name, {})
    X, y = frame.drop(columns="y").to_numpy(), frame["y"].to_numpy()
    cells = {"Estimator": f"`{name}`", "Data": f"{n:,} × {p:,}"}

    def timed(label: str, call: Callable[[], Any]) -> Any:
        start = time.perf_counter()
        result = call()
        cells[label] = figure(time.perf_counter() - start)
        return result

    fit = timed("Formula", lambda: getattr(rhd, name)("y ~ .", frame, **options))
    timed("Arrays", lambda: getattr(rhd, name)(X, y, **options))
    timed("scikit-learn", lambda: getattr(rhd.sklearn, WRAPPERS[name])(**options).fit(X, y))
    timed("`predict`", lambda: fit.predict(frame))
    timed("`outliers`", fit.outliers)
    timed("then `summary`", lambda: fit.summary().as_html())
    plots = [fit.plot_path, fit.plot_crit, fit.plot_weights, fit.plot_diagnostics]
    timed("Four plots", lambda: [drawn(plot) for plot in plots])
    timed("`stability(4)`", lambda: fit.stability(4))
    return cells


if __name__ == "__main__":
    plt.switch_backend("agg")
    row("sparse_lts", 20, 3)  # Pays for the imports.
    print_table(row(name, *shape) for name in sys.argv[1:] or WRAPPERS for shape in SHAPES)
