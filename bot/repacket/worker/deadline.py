"""When a run must end, and how one task is kept from taking all of its time."""

import ctypes
import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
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


@contextmanager
def deadline(seconds: float) -> Iterator[None]:
    """Raise OutOfTime within the block once it has run for this long."""
    if threading.current_thread() is threading.main_thread() and hasattr(signal, "setitimer"):
        yield from _by_signal(seconds)
    else:
        yield from _by_timer(seconds)


def _by_signal(seconds: float) -> Iterator[None]:
    """A signal also ends a wait for a child process, and a search by a regular expression."""
    if signal.getsignal(signal.SIGALRM) is not _interrupt:
        signal.signal(signal.SIGALRM, _interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)


def _interrupt(*_: object) -> None:
    raise OutOfTime


def _by_timer(seconds: float) -> Iterator[None]:
    """Other threads get no signals. They are interrupted when they next run Python code."""
    thread, raise_in = (
        ctypes.c_ulong(threading.get_ident()),
        ctypes.pythonapi.PyThreadState_SetAsyncExc,
    )
    timer = threading.Timer(seconds, raise_in, (thread, ctypes.py_object(OutOfTime)))
    timer.daemon = True
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()  # so that an interrupt which was on its way lands here, and no later
