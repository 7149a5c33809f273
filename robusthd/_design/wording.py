"""Pieces that the design's messages share."""

from collections.abc import Callable, Hashable, Iterable
from typing import Any

import numpy as np


def show(value: Any) -> str:
    """A label or value as the user would type it in Python, cut short if long."""
    text = repr(value.item() if isinstance(value, np.generic) else value)
    return text if len(text) <= 80 else f"{text[:76]}...{text[-1]}"


def listing(values: Iterable[Any], limit: int = 8, text: Callable[[Any], str] = show) -> str:
    """The first few values, and a count of the rest."""
    values = list(values)
    rest = f" and {len(values) - limit:,} more" if len(values) > limit else ""
    return ", ".join(map(text, values[:limit])) + rest


def quote(label: Hashable) -> str:
    """A column label as the user would type it in a formula. Never parsed by us."""
    text = str(label)
    if text.isidentifier():
        return text
    return "`" + text.replace("\\", "\\\\").replace("`", "\\`") + "`"
