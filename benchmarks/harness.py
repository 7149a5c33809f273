"""Time one job in robusthd and in its peer, on the same data, one thread each."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from robusthd._parallel import usable_cores

ENOUGH = 2.0  # Seconds of repeats; the fastest one counts, on both sides.

_READ = """
read_frame <- function(name) {
  meta <- jsonlite::fromJSON(file.path(folder, paste0(name, ".json")), simplifyMatrix = FALSE)
  values <- readBin(file.path(folder, paste0(name, ".bin")), "double", meta$n * length(meta$names))
  frame <- as.data.frame(matrix(values, meta$n, dimnames = list(NULL, meta$names)))
  for (column in names(meta$levels))
    frame[[column]] <- factor(meta$levels[[column]][frame[[column]] + 1], meta$levels[[column]])
  frame
}
"""


def run_r(code: str, limit: float | None = None, **frames: pd.DataFrame) -> Any:
    """Run R code on one thread, with each frame as a variable; its last value comes back.

    Raises RuntimeError if R fails, or takes over ``limit`` seconds.
    """
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        lines = ["folder <- commandArgs(TRUE)", _READ]
        for variable, frame in frames.items():
            factors = frame.select_dtypes(exclude="number").astype("category")
            coded = frame.assign(**{c: factors[c].cat.codes for c in factors})
            coded.to_numpy(float).T.tofile(folder / f"{variable}.bin")
            levels = {c: list(map(str, factors[c].cat.categories)) for c in factors}
            meta = {"n": len(frame), "names": list(map(str, frame.columns)), "levels": levels}
            (folder / f"{variable}.json").write_text(json.dumps(meta))
            lines.append(f"{variable} <- read_frame('{variable}')")
        lines.append(f"answer <- suppressWarnings(suppressMessages({{\n{code}\n}}))")
        lines.append(
            "jsonlite::write_json(answer, file.path(folder, 'out'), digits = NA, auto_unbox = TRUE)"
        )
        (folder / "job.R").write_text("\n".join(lines))
        env = os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = ["Rscript", folder / "job.R", folder]
        try:
            done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=limit)
        except subprocess.TimeoutExpired:
            raise RuntimeError(f"over {limit:g}") from None
        except FileNotFoundError:
            raise RuntimeError("R failed: Rscript is not on the PATH") from None
        if done.returncode:
            raise RuntimeError(f"R failed:\n{done.stderr}")
        return json.loads((folder / "out").read_text())


def fastest(call: Callable[[], Any]) -> tuple[float, Any]:
    """The least time of repeated calls, and the result."""
    times: list[float] = []
    while sum(times) < ENOUGH and len(times) < 200:
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_table(rows: Iterable[dict[str, Any]]) -> None:
    """As Markdown, each row as soon as it is ready."""
    for number, row in enumerate(rows):
        if number == 0:
            print("\n| " + " | ".join(row) + " |\n" + "|---" * len(row) + "|")
        print("| " + " | ".join(map(str, row.values())) + " |", flush=True)


def figure(value: float) -> str:
    """Three digits, without an exponent."""
    return np.format_float_positional(value, 3, fractional=False, trim="-")


@dataclass(frozen=True)
class R:
    """A peer in R. Its code sees the job's frame as ``d``, and from it ``y`` and matrix ``x``."""

    package: str
    call: str  # This alone is timed; its value is `fit`.
    quality: str  # An expression in `fit`.
    setup: str = ""
    limit: float | None = None  # Seconds.

    def __call__(self, frame: pd.DataFrame) -> tuple[float, Any]:
        answer = run_r(
            f"""library({self.package})
            y <- d$y; x <- data.matrix(d[names(d) != "y"])
            {self.setup}
            times <- c()
            while (sum(times) < {ENOUGH} && length(times) < 200) {{
              set.seed(1); start <- Sys.time()
              fit <- {self.call}
              times <- c(times, as.numeric(Sys.time() - start, units = "secs"))
            }}
            list(seconds = min(times), quality = {self.quality})""",
            self.limit,
            d=frame,
        )
        return answer["seconds"], answer["quality"]


@dataclass(frozen=True)
class Job:
    name: str
    target: float  # The ratio to reach.
    data: Callable[[], pd.DataFrame]  # With the response in the column "y".
    ours: Callable[[pd.DataFrame, int], Any]  # (frame, n_jobs): the call as a user types it.
    peer: Callable[[pd.DataFrame], tuple[float, Any]]  # Seconds and quality.
    measure: str  # What the quality figure is.
    quality: Callable[[Any, pd.DataFrame], Any]  # Of our result; lower is better.

    def run(self) -> dict[str, str]:
        """One row of the table. Quality figures that are vectors are reported by their mean."""
        frame = self.data()
        with threadpool_limits(1):
            try:
                peer_seconds, peer_quality = self.peer(frame)
                peer = figure(peer_seconds)
            except RuntimeError as error:
                print(error, file=sys.stderr)
                peer_seconds, peer_quality, peer = 0, None, str(error).partition(":")[0]
            seconds, result = fastest(lambda: self.ours(frame, 1))
            threaded = None
            if seconds > 0.2 and usable_cores() > 1:
                threaded = seconds / fastest(lambda: self.ours(frame, 2))[0]
        return {
            "Job": self.name,
            "Peer, s": peer,
            "robusthd, s": figure(seconds),
            "Ratio": figure(peer_seconds / seconds) if peer_seconds else "",
            "Target": f"{self.target:g}",
            "Two threads": f"{threaded:.2f}" if threaded else "",
            "Quality": self.measure,
            "Peer": f"{np.mean(peer_quality):.6g}" if peer_seconds else "",
            "robusthd": f"{np.mean(self.quality(result, frame)):.6g}",
        }


def run_jobs(jobs: Iterable[Job], words: list[str]) -> None:
    """Those whose names hold all the words."""
    print_table(job.run() for job in jobs if all(word in job.name for word in words))
