"""Kernels compiled once per instruction set.

Importing this package points its ``__path__`` at the widest build that the processor runs, so
``from robusthd._cext.simd.linalg cimport dot`` binds to that build with no dispatch code.
``ROBUSTHD_SIMD`` names a narrower one.
"""

import os
from pathlib import Path

from robusthd._cext.runtime import instruction_sets

_HERE = Path(__file__).parent
AVAILABLE = [name for name in instruction_sets() if (_HERE / name).is_dir()]
CHOSEN = os.environ.get("ROBUSTHD_SIMD") or AVAILABLE[-1]
if CHOSEN not in AVAILABLE:
    raise ImportError(f"ROBUSTHD_SIMD={CHOSEN!r} cannot run here; choose one of {AVAILABLE}.")
__path__ = [str(_HERE / CHOSEN)]
