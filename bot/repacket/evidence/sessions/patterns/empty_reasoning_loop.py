"""The model keeps talking or thinking, calls no tool, and no person asks it anything."""

from collections.abc import Iterator

from repacket.evidence.sessions.events import Event, Reply
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode
from repacket.evidence.sessions.progress import Progress, Threshold, runs

IDLE_TURNS = Threshold("idle_turns", 6)


def detect(progress: Progress) -> Iterator[Episode]:
    least = progress.limit(IDLE_TURNS)
    if "-" * least not in "".join(["c" if reply.called else "-" for reply in progress.replies]):
        return

    def belongs(event: Event) -> bool | None:
        if type(event) is not Reply or event.called:
            return None if event in progress.nudges else False
        broken = event.ending == "length" or (event.ending == "cut" and not event.usage.output)
        piece = broken and event.said  # of one answer
        unfinished = event.ending in ("open", "aborted", "error")
        return None if event.is_blank or piece or unfinished else True

    for run in runs(progress.events, belongs, least):
        *before, last = (reply for reply in run if isinstance(reply, Reply))
        stopped = last.ending == "stop" and before[-1].ending != "stop"
        if last in progress.answers and (stopped or not any(reply.said for reply in before)):
            run.pop()  # it came to an answer in the end
        if len(run) >= least:
            yield episode(progress, run)


PATTERN = StallPattern(
    "empty_reasoning_loop",
    detect,
    lambda _: "{count} assistant turns with no tool call and no person's message between",
    (IDLE_TURNS,),
    by_absence=True,
)
