"""Calls into the library, which Ctrl-C can stop and whose warnings are Python's."""

import sys
import warnings
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from typing import TypeVar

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


def call(work: Callable[[_core.Channel], Result], thread: Executor | None = None) -> Result:
    """Does the work on another thread, since only a waiting thread sees a signal.

    That thread's OpenMP threads end with it, so a process may fork afterwards.
    """
    if thread is None:
        with ThreadPoolExecutor(1, "lockstep") as own:
            return call(work, own)
    channel = _core.Channel()
    future = thread.submit(work, channel)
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
