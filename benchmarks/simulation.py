"""What the simulation studies share: their command line, their methods and their tables."""

import argparse
import warnings
from collections.abc import Iterable

import pandas as pd

from robusthd.exceptions import ConvergenceWarning

ROBUST = ("sparse_lts", "rlars", "pense", "enet_lts")


def options(description: str | None, sets: int, methods: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--sets", type=int, default=sets, help="data sets per case")
    parser.add_argument("--methods", nargs="+", default=list(methods))
    parser.add_argument("--no-r", action="store_true", help="leave out the columns that need R")
    warnings.simplefilter("ignore", ConvergenceWarning)
    return parser.parse_args()


def print_table(table: pd.DataFrame) -> None:
    """As Markdown, without the index."""
    rows = [list(table.columns), ["---"] * table.shape[1], *table.to_numpy().tolist()]
    print(
        "\n".join("| " + " | ".join(map(str, row)) + " |" for row in rows), end="\n\n", flush=True
    )
