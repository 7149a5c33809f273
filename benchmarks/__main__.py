"""Time robusthd beside its peers: ``python -m benchmarks [WORD ...]``.

With words, only the jobs whose names hold them all are run.
"""

import importlib
import pkgutil
import sys

from benchmarks import jobs
from benchmarks.harness import run_jobs

modules = (f"{jobs.__name__}.{module.name}" for module in pkgutil.iter_modules(jobs.__path__))
run_jobs((job for name in modules for job in importlib.import_module(name).JOBS), sys.argv[1:])
