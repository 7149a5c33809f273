"""The warnings that robusthd gives. Errors are plain ``ValueError`` and ``TypeError``."""

import sys
import warnings
from types import FrameType

__all__ = ["ConvergenceWarning", "DataWarning", "RobustHDWarning"]


class RobustHDWarning(UserWarning):
    """Base class of every warning from robusthd."""


class DataWarning(RobustHDWarning):
    """The data were usable, but something in them deserves a look."""


class ConvergenceWarning(RobustHDWarning):
    """An iteration reached its limit before it converged."""


def user_frame() -> tuple[FrameType, int]:
    """The nearest calling frame outside robusthd, and its ``stacklevel`` seen from the caller."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "robusthd":
        frame, level = frame.f_back, level + 1
    return frame, level


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Warn, pointing at the user's line."""
    warnings.warn(message, category, stacklevel=user_frame()[1])
