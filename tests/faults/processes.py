"""Real bot processes, forked from one that has done the imports, so that many are affordable."""

import multiprocessing
import os
import signal
import sys
from contextlib import suppress
from itertools import count

_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload(
    [
        *("repacket.cli.session", "repacket.connect", "repacket.tracker.github"),
        *("repacket.queue.postgres", "repacket.queue.supabase", "repacket_packets.reader.encoder"),
        __name__,
    ]
)


def _run(environment, arguments, start, stop):
    from repacket.cli import main

    os.environ.clear()
    os.environ.update(environment)
    sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115, PTH123
    start.wait()
    while True:
        code = main(["run", *arguments], standalone_mode=False)
        if code or stop is None or stop.is_set():
            sys.exit(code)


class BotProcess:
    """`repacket run`: once, or with `again` until it is stopped. It begins at `go()`."""

    def __init__(self, bot, *arguments, again=False):
        self._start, self._stop = _CONTEXT.Event(), _CONTEXT.Event() if again else None
        given = (os.environ | bot.environment, list(map(str, arguments)), self._start, self._stop)
        self._process = _CONTEXT.Process(target=_run, args=given, daemon=True)
        self._process.start()

    def go(self):
        self._start.set()
        return self

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.kill(self._process.pid, number)

    def wait(self, seconds=120):
        """The exit code, or None if it is still running."""
        if self._stop:
            self._stop.set()
        self._process.join(seconds)
        return self._process.exitcode


def run_killed_at(step, bot, api, github):
    """Run a bot, and SIGKILL it just before or after a request to the queue or to GitHub.

    Returns what that step was, or None if the run ended first.
    """
    process = BotProcess(bot)
    steps, struck = count(), []

    def strike(moment, name):
        if next(steps) != step:
            return None
        struck.append(f"{moment} {name}")
        process.signal(signal.SIGKILL)
        return github.DROP

    api.before = lambda function: strike("before", function)
    api.after = lambda function: strike("after", function)
    github.before = lambda request: strike("before", request.operation)
    github.after = lambda request: strike("after", request.operation)
    code = process.go().wait()
    api.before = api.after = lambda function: None
    github.before = github.after = None
    assert code == -signal.SIGKILL if struck else code is not None
    return struck[0] if struck else None
