"""A progress bar that appears only for long work, and only where someone is watching."""

import sys
import time
from typing import Any, Self

PATIENCE = 1.5  # Seconds before a bar appears.


def _watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


class Progress:
    def __init__(self, label: str, total: int, wanted: bool) -> None:
        self.label, self.total, self.wanted = label, total, wanted
        self.done, self.started = 0, time.monotonic()
        self.bar: Any = None

    def advance(self, count: int) -> None:
        self.done += count
        if self.bar is not None:
            self.bar.update(count)
        elif self.wanted and self.done < self.total and time.monotonic() - self.started > PATIENCE:
            self.wanted = _watched()
            if self.wanted:
                from tqdm import tqdm

                self.bar = tqdm(desc=self.label, total=self.total, initial=self.done, leave=False)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self.bar is not None:
            self.bar.close()
