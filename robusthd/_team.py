"""Threads that share nested lists of tasks, so that none idles while another has work to spare."""

import contextlib
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from dataclasses import dataclass, field
from typing import Any, TypeVar

from robusthd._cext import runtime
from robusthd._progress import Progress

Result = TypeVar("Result")

WAIT = 0.1  # Seconds; the main thread must wake up to see Ctrl-C.


@dataclass(eq=False)
class _Batch:
    calls: Sequence[Callable[[], Any]]
    started: int = 0
    results: dict[int, Any] = field(default_factory=dict)
    errors: dict[int, BaseException] = field(default_factory=dict)

    @property
    def open(self) -> bool:
        return self.started < len(self.calls) and not self.errors

    @property
    def over(self) -> bool:
        return not self.open and len(self.results) + len(self.errors) == self.started


class Team:
    """The calling thread and up to ``size - 1`` helpers, which start when there is work for them.

    A thread takes the tasks of its own batch first, and then those of the oldest batch, which are
    the largest. It only ever waits for tasks that began after its own, so waits form no circle.
    """

    def __init__(self, size: int) -> None:
        self._size, self._owner = size, threading.current_thread()
        self._helpers: list[threading.Thread] = []
        self._batches: list[_Batch] = []
        self._lock = threading.Lock()
        self._changed = threading.Condition(self._lock)
        self._cancelled = threading.Event()
        self.idle = size - 1  # Threads that have no task, or have not been started.

    def run(self, calls: Sequence[Callable[[], Result]], progress: Progress) -> list[Result]:
        """The results in order, or the error that a serial run would raise."""
        batch = _Batch(calls)
        with self._lock:
            self._batches.append(batch)
            self._changed.notify(len(calls) - 1)
            unstarted = self._size - 1 - len(self._helpers)
            for _ in range(min(unstarted, len(calls) - 1 - (self.idle - unstarted))):
                helper = threading.Thread(target=self._help, name="robusthd")
                helper.start()
                self._helpers.append(helper)
        while self._work(batch):
            progress.advance(len(batch.results) - progress.done)
        with self._lock:
            self._batches.remove(batch)
        if batch.errors:
            raise batch.errors[min(batch.errors)]
        return [batch.results[index] for index in range(len(calls))]

    def _help(self) -> None:
        runtime.current.team, runtime.current.cancelled = self, self._cancelled
        with self._lock:
            self.idle -= 1
        with contextlib.suppress(CancelledError):
            while self._work(None):
                pass

    def _work(self, own: _Batch | None) -> bool:
        """Run one task, or wait a while for one; False once the batch ``own`` is over."""
        with self._lock:
            if self._cancelled.is_set():
                raise CancelledError
            if own and own.over:
                return False
            batch = own if own and own.open else next((b for b in self._batches if b.open), None)
            if batch is None:
                self.idle += 1
                self._changed.wait(WAIT)
                self.idle -= 1
                return True
            index, batch.started = batch.started, batch.started + 1
        try:
            batch.results[index] = batch.calls[index]()
        except BaseException as error:
            batch.errors[index] = error
            if not isinstance(error, Exception) and threading.current_thread() is self._owner:
                raise  # Ctrl-C does not wait for the other tasks.
        finally:
            with self._lock:
                if batch is not own and batch.over:
                    self._changed.notify_all()
        return True

    def _disband(self) -> None:
        with self._lock:
            self._cancelled.set()
            self._changed.notify_all()
        for helper in self._helpers:
            helper.join()


@contextlib.contextmanager
def team(size: int) -> Iterator[Team]:
    """The team that this thread works in; or else a new one, whose threads end with the block."""
    if present := getattr(runtime.current, "team", None):
        yield present
        return
    runtime.current.team = new = Team(size)
    try:
        yield new
    finally:
        runtime.current.team = None
        new._disband()
