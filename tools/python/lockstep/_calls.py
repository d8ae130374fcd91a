"""This module calls the library so that Ctrl-C can stop it and its warnings become Python's."""

import os
import re
import sys
import threading
import warnings
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import closing
from queue import SimpleQueue
from typing import Any, TypeVar

from . import _core

Result = TypeVar("Result")

_POLL_SECONDS = 0.05


class LockstepWarning(UserWarning):
    """This carries what the command would print after "warning:"."""


def _with_keywords(message: str) -> str:
    """Names the keyword in place of each flag. Quoted text is the user's own, and stays."""
    flags = "target|task|signal|weight|features|cut|labels|ignore|categorical|types|test|group"
    flags += (
        "|quantile|time|folds|seconds|trials|encoding|device-memory|device|write-study|for tmva"
    )
    flags += "|independent-of|parameters|event-number|quantiles"
    return re.sub(
        rf'"[^"]*"|(?<![\w-])--({flags})(?![\w-])',
        lambda found: re.sub("[- ]", "_", found[1]) + "=" if found[1] else found[0],
        message,
    )


def warn(message: str) -> None:
    """Attributes the warning to the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(_with_keywords(message), LockstepWarning, stacklevel=level)


class Worker:
    """A Worker is a thread for library calls. Unlike an executor, it does not delay exit."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(
            target=self._serve, args=(self._tasks,), name="lockstep", daemon=True
        )
        try:
            self._thread.start()
        except RuntimeError:  # Python is exiting, so the caller must do the work itself.
            self.close()

    @staticmethod
    def _run_task(work: Callable[[], Result], future: Future[Result]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    @staticmethod
    def _serve(tasks: "SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]") -> None:
        for task in iter(tasks.get, None):
            Worker._run_task(*task)

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        if os.getpid() != self._process:
            raise RuntimeError("this was opened in another process. Open one in each process.")
        future: Future[Result] = Future()
        if self._thread.is_alive():
            self._tasks.put((work, future))
        else:
            self._run_task(work, future)
        return future

    def close(self) -> None:
        self._tasks.put(None)
        if self._thread.is_alive():
            self._thread.join()

    def __del__(self) -> None:
        self._tasks.put(None)


def call(work: Callable[[_core.CallContext], Result], worker: Worker | None = None) -> Result:
    """Does the work on another thread, since only a waiting thread sees a signal.

    That thread's OpenMP threads end with it, so a process may fork afterwards.
    """
    if worker is None:
        with closing(Worker()) as own:
            return call(work, own)
    context = _core.CallContext()
    future = worker.submit(lambda: work(context))
    try:
        is_done = False
        while not is_done:
            is_done = bool(wait([future], _POLL_SECONDS).done)
            for message in context.take_warnings():
                warn(message)
    except BaseException:
        context.stop()
        wait([future])
        raise
    if isinstance(error := future.exception(), _core.InputError):
        raise _core.InputError(_with_keywords(str(error))) from None
    return future.result()
