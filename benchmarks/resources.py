"""Growth, memory, import time and Ctrl-C: ``python -m benchmarks.resources [ESTIMATOR ...]``.

Each figure comes from a process of its own. Peak memory is read from Linux's /proc.
"""

import _thread
import contextlib
import functools
import multiprocessing
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import robusthd as rhd
from benchmarks.harness import fastest, figure, print_table
from benchmarks.problems import simulated

# Options that keep the size of the model the same as the data grow.
FIXED_SIZE: dict[str, dict[str, Any]] = {
    "sparse_lts": {"lambda_": 0.3, "mode": "fraction"},
    "rlars": {"s_max": 10},
    "lasso": {"lambda_": [0.8, 0.5, 0.3], "mode": "fraction"},
    "pense": {"nlambda": 10, "lambda_min_ratio": 0.2, "crit": None},
    "enet_lts": {"alpha": [0.75, 1], "nlambda": 5},
}
GROWTH = {"rows": [(10_000, 30), (100_000, 30)], "columns": [(200, 5_000), (200, 50_000)]}


def megabytes(field: str) -> float:
    return int(re.findall(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[0]) / 1000


def time_and_memory(name: str, n: int, p: int) -> tuple[float, float, float]:
    frame, estimator = simulated(n, p), getattr(rhd, name)
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = megabytes("VmRSS")
    estimator("y ~ .", frame, n_jobs=1, **FIXED_SIZE[name])
    peak = megabytes("VmHWM") - before
    fit = functools.partial(estimator, "y ~ .", frame, **FIXED_SIZE[name])
    one, two = (fastest(functools.partial(fit, n_jobs=n_jobs))[0] for n_jobs in (1, 2))
    return one, one / two, peak


def slowest_interrupt(name: str) -> float:
    """Seconds from Ctrl-C to the prompt, over shapes, moments and numbers of threads."""
    worst = 0.0
    for shape in [(100_000, 30), (200, 50_000), (1000, 1000)]:
        frame = simulated(*shape)
        for delay, n_jobs in [(0.1, 1), (0.5, 2), (1.5, 1)]:
            timer = threading.Timer(delay, _thread.interrupt_main)
            pressed = time.perf_counter() + delay
            with contextlib.suppress(KeyboardInterrupt):
                timer.start()
                while True:
                    getattr(rhd, name)("y ~ .", frame, n_jobs=n_jobs)
            worst = max(worst, time.perf_counter() - pressed)
    return worst


def alone(function: Any, *args: Any) -> Any:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *args).result()


def row(name: str) -> dict[str, str]:
    cells = {"Estimator": f"`{name}`"}
    for what, (small, large) in GROWTH.items():
        before = alone(time_and_memory, name, *small)[0]
        after, threads, peak = alone(time_and_memory, name, *large)
        limit = 5 * 8 * large[0] * large[1] / 1e6 + 100
        cells[f"Time for 10 × the {what}"] = f"{after / before:.1f} × ({figure(after)} s)"
        size = f"{large[0]:,} × {large[1]:,}"
        cells[f"Two threads at {size}"] = f"{threads:.2f}"
        cells[f"Peak MB at {size} (target {limit:.0f})"] = f"{peak:.0f}"
    return cells | {"Slowest Ctrl-C, s": f"{alone(slowest_interrupt, name):.2f}"}


def import_seconds(modules: str) -> float:
    code = f"import time; t = time.perf_counter(); import {modules}; print(time.perf_counter() - t)"
    return min(float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(10))


if __name__ == "__main__":
    print_table(map(row, sys.argv[1:] or FIXED_SIZE))
    ours, theirs = import_seconds("robusthd"), import_seconds("pandas, formulaic")
    print(f"\nimport robusthd: {figure(ours)} s, {ours / theirs:.2f} × pandas and formulaic")
