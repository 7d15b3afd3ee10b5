"""A session as a list of steps, which the writers beside this file put into each format."""

from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from itertools import accumulate

from repacket.evidence.sessions.examine import examine
from repacket.evidence.sessions.thresholds import Thresholds

START = 1_790_000_000_000
STEP = 10_000
SECRET = "hunter2"  # in every prompt, argument and output; it must never come out


def moment(millis):
    return datetime.fromtimestamp(millis / 1000, UTC)


def iso(millis):
    return moment(millis).isoformat(timespec="milliseconds").replace("+00:00", "Z")


SOON = moment(START) + timedelta(minutes=10)
LATER = moment(START) + timedelta(days=2)


@dataclass(frozen=True)
class Run:
    """A shell command. `outcome` is ok, failed, denied, open, or question (asked, and open)."""

    command: str
    output: str = "same"
    outcome: str = "ok"

    @property
    def printed(self):
        return self.output and f"{self.output} {SECRET}"


@dataclass(frozen=True)
class Step:
    kind: str  # prompt, nudge, reply, compaction or abort
    text: str = ""
    thinks: bool = False
    runs: tuple = field(default=())
    finish: str = "stop"  # stop, continues, length, cut or error
    pause: int = 0  # milliseconds before it, beyond the usual


def run(command, output="same", outcome="ok"):
    return together(Run(command, output, outcome))


def together(*runs):
    return Step("reply", runs=runs, finish="continues")


def fail(command):
    return run(command, f"{command}: not found", "failed")


def deny(command):
    return run(command, outcome="denied")


PROMPT = Step("prompt", f"Fix it, {SECRET}.")
CONTINUE = Step("prompt", "Continue.")
NUDGE = Step("nudge", "The tests are not green.")
ANSWER = Step("reply", f"Done, {SECRET}.")
EMPTY = Step("reply")
THINK = Step("reply", thinks=True, finish="continues")
TOO_LONG = Step("reply", "The first half", finish="length")
CUT = Step("reply", "The first ha", finish="cut")
ERROR = Step("reply", finish="error")
COMPACTION = Step("compaction")
ABORT = Step("abort")
HANG = run("make", outcome="open")
QUESTION = run("which?", outcome="question")


def timed(steps, start=START):
    pauses = accumulate(step.pause for step in steps)
    return [(n, start + n * STEP + next(pauses), step) for n, step in enumerate(steps)]


def reports(store, now=LATER, thresholds=None, **filters):
    return list(examine(str(store), now=now, thresholds=thresholds or Thresholds(), **filters))


def report(store, **options):
    (only,) = reports(store, **options)
    return only
