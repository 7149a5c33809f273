"""Numbers and labels as the summary and the plots show them."""

from collections.abc import Hashable
from typing import Any

import numpy as np
import pandas as pd


def number(value: Any) -> str:
    """Four significant digits, so that 1e-7 does not pass for zero. Other values as they are."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | np.integer):
        return f"{value:,}"
    if not isinstance(value, float | np.floating):
        return name(value)
    value = float(value)
    if np.isnan(value):
        return ""
    return f"{value:.0f}" if 9999.5 <= abs(value) < 1e7 else f"{value + 0.0:.4g}"


def name(label: Hashable, width: int = 120) -> str:
    """A label on one line. A long one loses its middle, since names often differ at the end."""
    if isinstance(label, tuple):
        label = ", ".join(name(part, width) for part in label)
    elif isinstance(label, pd.Timestamp) and label == label.normalize():
        label = label.date()
    text = "".join(c if c.isprintable() else " " for c in str(label))
    if len(text) <= width:
        return text
    tail = (width - 3) // 2
    return f"{text[: width - 3 - tail]}...{text[-tail:]}"


def count(n: int, noun: str) -> str:
    return f"{n:,} {noun}{'' if n == 1 else 's'}"
