"""What the simulation studies share: their command line and their methods."""

import argparse
import warnings
from collections.abc import Iterable

from robusthd.exceptions import ConvergenceWarning

ROBUST = ("sparse_lts", "rlars", "pense", "enet_lts")


def options(description: str | None, sets: int, methods: Iterable[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--sets", type=int, default=sets, help="data sets per case")
    parser.add_argument("--methods", nargs="+", default=list(methods))
    parser.add_argument("--no-r", action="store_true", help="leave out the columns that need R")
    warnings.simplefilter("ignore", ConvergenceWarning)
    return parser.parse_args()
