"""The one way to run tasks: in turn, on threads, or on the user's executor.

A task's random numbers depend on its place in the tree of tasks alone, and results come back in
task order, so the answer is the same however the tasks are run.
"""

import contextlib
import functools
import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from robusthd import _validate
from robusthd._cext import runtime
from robusthd._progress import Progress
from robusthd._team import WAIT, team
from robusthd._typing import Seed

Item = TypeVar("Item")
Result = TypeVar("Result")

_IN_FLIGHT = 64  # Tasks on the user's executor at a time; each carries a copy of the data.
_BLOCK = 100_000  # Values that one task standardises.


def column_blocks(n: int, p: int, cells: int = _BLOCK) -> list[slice]:
    """Runs of p columns of n rows, each within ``cells``; by default they stay in the cache."""
    step = max(cells // max(n, 1), 1)
    return [slice(first, min(first + step, p)) for first in range(0, p, step)]


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@functools.cache
def _blas(with_scipy: bool) -> Any:
    """The libraries in the process. SciPy has its own, and loads it late; looking is slow."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


class _BlasLimit:
    """Holds BLAS to one thread while any fit runs; the limit is shared by the whole process.

    Code that imports ``scipy.linalg`` during a fit must then enter this again.
    """

    def __init__(self) -> None:
        self.lock, self.users = threading.Lock(), 0
        self.limits: dict[bool, Any] = {}

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if (with_scipy := hasattr(sys.modules.get("scipy.linalg"), "qr")) not in self.limits:
                self.limits[with_scipy] = _blas(with_scipy).limit(limits=1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if self.users == 0:
                    self._lift()

    def _lift(self) -> None:
        while self.limits:
            self.limits.popitem()[1].restore_original_limits()

    def after_fork(self) -> None:
        """The threads that held the lock or the limit do not exist in the child."""
        self._lift()
        self.lock, self.users = threading.Lock(), 0


one_blas_thread = _BlasLimit()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_blas_thread.after_fork)


@dataclass(frozen=True)
class Context:
    """Where a piece of work gets its random numbers, and how it may spread out."""

    entropy: int
    key: tuple[int, ...] = ()
    n_jobs: int = 1
    executor: Executor | None = None
    progress: bool = False

    @classmethod
    def from_arguments(
        cls, seed: Seed, n_jobs: int | None, executor: Any, progress: bool
    ) -> "Context":
        """From what a user typed. Negative ``n_jobs`` count back from all cores, as in joblib."""
        jobs = -1 if n_jobs is None else _validate.integer(n_jobs, "n_jobs")
        if jobs == 0:
            raise ValueError("n_jobs cannot be 0; give a number of threads, or None for all cores.")
        if hasattr(executor, "get_executor"):  # A Dask client.
            executor = executor.get_executor(pure=False)
        if executor is not None and not isinstance(executor, Executor):
            raise TypeError(f"executor must be a concurrent.futures.Executor; got {executor!r}.")
        return cls(
            _validate.entropy(seed),
            n_jobs=jobs if jobs > 0 else max(usable_cores() + 1 + jobs, 1),
            executor=executor,
            progress=_validate.flag(progress, "progress"),
        )

    @contextlib.contextmanager
    def at_work(self) -> Iterator[None]:
        """Around a fit: its maps share their threads, and BLAS has none of its own."""
        with one_blas_thread(), team(self.n_jobs) if self.n_jobs > 1 else contextlib.nullcontext():
            yield

    def branch(self, *key: int | str) -> "Context":
        """The same resources with random numbers of their own."""
        codes = (zlib.crc32(part.encode()) if isinstance(part, str) else part for part in key)
        return Context(self.entropy, (*self.key, *codes), self.n_jobs, self.executor, self.progress)

    def rng(self, *key: int | str) -> np.random.Generator:
        """A generator; the same key always gives the same stream."""
        spawn_key = self.branch(*key).key
        return np.random.default_rng(np.random.SeedSequence(self.entropy, spawn_key=spawn_key))

    def map(
        self,
        task: Callable[[Item, "Context"], Result],
        items: Sequence[Item],
        label: str,
        *,
        coarse: bool = False,
        parallel: bool = True,
    ) -> list[Result]:
        """``task(item, context)`` for every item.

        ``label`` names the progress bar and the tasks' random streams. ``coarse`` tasks (folds,
        subsamples) must pickle, and go to the executor if there is one. ``parallel=False`` says
        that the work is too small for threads. Tasks may map in turn: idle threads then help.
        """
        if len(items) == 1:
            return [task(items[0], self.branch(label, 0))]
        base = self.branch(label)
        remote = self.executor if coarse else None
        n_jobs = self.n_jobs if remote is None else 1
        calls = [
            functools.partial(task, item, Context(self.entropy, (*base.key, number), n_jobs))
            for number, item in enumerate(items)
        ]
        with Progress(label, len(calls), self.progress) as progress:
            if remote is not None:
                return _gather(remote, calls, progress)
            if parallel and n_jobs > 1:
                with team(n_jobs) as threads:
                    return threads.run(calls, progress)
            results = []
            for call in calls:
                runtime.poll()
                results.append(call())
                progress.advance(1)
            return results

    def by_columns(self, task: Callable[[slice], Result], n: int, p: int) -> list[Result]:
        """``task`` for each block of columns. A block has 8 or more, as each may also read y."""
        blocks = column_blocks(min(n, _BLOCK // 8), p) or [slice(0, 0)]
        if len(blocks) == 1:
            return [task(blocks[0])]
        return self.map(lambda block, _: task(block), blocks, "columns")


SERIAL = Context(0)  # For work that draws no random numbers, and stays on one thread.


def _run_remotely(call: Callable[[], Result]) -> Result:
    with one_blas_thread():
        return call()


def _gather(
    executor: Executor, calls: Sequence[Callable[[], Result]], progress: Progress
) -> list[Result]:
    futures: list[Future[Result]] = []
    pending: set[Future[Result]] = set()
    try:
        while pending or len(futures) < len(calls):
            for call in calls[len(futures) : len(futures) + _IN_FLIGHT - len(pending)]:
                futures.append(executor.submit(_run_remotely, call))
                pending.add(futures[-1])
            done, pending = wait(pending, WAIT, FIRST_COMPLETED)
            progress.advance(len(done))
            if any(future.exception() for future in done):
                break
        # In task order, so that the error raised is the one a serial run would raise.
        return [future.result() for future in futures]
    finally:
        for future in futures:
            future.cancel()
