"""When a run must end, and how one task is kept from taking all of its time."""

import ctypes
import math
import signal
import threading
import time
from contextlib import AbstractContextManager
from dataclasses import dataclass, field


class OutOfTime(BaseException):
    """A task's deadline has passed. It is no `Exception`, so that no handler within takes it."""


@dataclass(frozen=True)
class Budget:
    """A run's time, counted from when this is made."""

    seconds: float = math.inf
    began: float = field(default_factory=time.monotonic)

    @property
    def left(self) -> float:
        return self.began + self.seconds - time.monotonic()

    def spent(self, share: float = 1) -> bool:
        return time.monotonic() - self.began > share * self.seconds


def deadline(seconds: float) -> AbstractContextManager[None]:
    """Raise OutOfTime within a block once it has run for this long. It may be used again."""
    in_main = threading.current_thread() is threading.main_thread()
    return _Alarm(seconds) if in_main and hasattr(signal, "setitimer") else _Timer(seconds)


class _Alarm:
    """A signal, which also ends a wait for a child process and a search by a regular expression."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        signal.signal(signal.SIGALRM, _interrupt)

    def __enter__(self) -> None:
        signal.setitimer(signal.ITIMER_REAL, self._seconds)

    def __exit__(self, *_: object) -> None:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _interrupt(*_: object) -> None:
    raise OutOfTime


class _Timer:
    """Other threads get no signals, so they are interrupted when they next run Python code."""

    def __init__(self, seconds: float) -> None:
        self._seconds = seconds

    def __enter__(self) -> None:
        interrupt = ctypes.pythonapi.PyThreadState_SetAsyncExc
        arguments = ctypes.c_ulong(threading.get_ident()), ctypes.py_object(OutOfTime)
        self._timer = threading.Timer(self._seconds, interrupt, arguments)
        self._timer.daemon = True
        self._timer.start()

    def __exit__(self, *_: object) -> None:
        self._timer.cancel()
        self._timer.join()  # so that an interrupt which was on its way lands here, and no later
