"""Refuse work that cannot fit in memory before it starts."""

import contextlib
import functools
import os
from pathlib import Path

_CGROUP_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
_UNKNOWN = 2**40


@functools.cache
def memory_limit() -> int:
    """Bytes this process may hold: the machine's memory, or its container's limit if lower."""
    limit = _UNKNOWN
    with contextlib.suppress(AttributeError, ValueError):
        limit = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    for path in _CGROUP_LIMITS:
        with contextlib.suppress(OSError, ValueError):
            limit = min(limit, int(Path(path).read_text()))
    return limit


def require_memory(n_floats: float, what: str, remedy: str) -> None:
    """Raise a ``ValueError`` with the size if ``n_floats`` doubles exceed the limit."""
    need, have = 8 * n_floats, memory_limit()
    if need > have:
        raise ValueError(
            f"{what} needs about {need / 1e9:,.1f} GB of memory, "
            f"and this machine has {have / 1e9:,.1f} GB. {remedy}"
        )
