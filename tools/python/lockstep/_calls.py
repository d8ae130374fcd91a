"""Calls into the library, which Ctrl-C can stop and whose warnings are Python's."""

import os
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

_SECONDS_BETWEEN_LOOKS = 0.05


class LockstepWarning(UserWarning):
    """What the command would print after "warning:"."""


def warn(message: str) -> None:
    """In the name of the first caller outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(message, LockstepWarning, stacklevel=level)


class Worker:
    """A thread that calls the library. Unlike an executor's, it does not hold up Python's exit."""

    def __init__(self) -> None:
        self._process = os.getpid()
        self._tasks: SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None] = SimpleQueue()
        self._thread = threading.Thread(
            target=self._serve, args=(self._tasks,), name="lockstep", daemon=True
        )
        try:
            self._thread.start()
        except RuntimeError:  # at exit, where the caller must do the work itself
            self.close()

    @staticmethod
    def _carry_out(work: Callable[[], Result], future: Future[Result]) -> None:
        try:
            future.set_result(work())
        except Exception as error:
            future.set_exception(error)

    @staticmethod
    def _serve(tasks: "SimpleQueue[tuple[Callable[[], Any], Future[Any]] | None]") -> None:
        for task in iter(tasks.get, None):
            Worker._carry_out(*task)

    def submit(self, work: Callable[[], Result]) -> Future[Result]:
        if os.getpid() != self._process:
            raise RuntimeError("this was opened in another process. Open one in each process.")
        future: Future[Result] = Future()
        if self._thread.is_alive():
            self._tasks.put((work, future))
        else:
            self._carry_out(work, future)
        return future

    def close(self) -> None:
        self._tasks.put(None)
        if self._thread.is_alive():
            self._thread.join()

    def __del__(self) -> None:
        self._tasks.put(None)


def call(work: Callable[[_core.Channel], Result], worker: Worker | None = None) -> Result:
    """Does the work on another thread, since only a waiting thread sees a signal.

    That thread's OpenMP threads end with it, so a process may fork afterwards.
    """
    if worker is None:
        with closing(Worker()) as own:
            return call(work, own)
    channel = _core.Channel()
    future = worker.submit(lambda: work(channel))
    try:
        is_done = False
        while not is_done:
            is_done = bool(wait([future], _SECONDS_BETWEEN_LOOKS).done)
            for message in channel.take_warnings():
                warn(message)
    except BaseException:
        channel.stop()
        wait([future])
        raise
    if isinstance(error := future.exception(), _core.InputError):
        raise error.with_traceback(None)  # the other thread's frames say nothing of the cause
    return future.result()
