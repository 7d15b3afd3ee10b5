"""A prompt whose id sorts after its answer's looks unanswered, so the agent answers it again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from repacket.evidence.sessions.detectors.episode import Episode, episode
from repacket.evidence.sessions.events import Prompt, Reply, Session
from repacket.evidence.sessions.thresholds import Thresholds

# An id holds 48 bits of (milliseconds * 4096 + counter), so only the low 36 bits of the time.
_ID_TIME = re.compile(r"msg_([0-9a-f]{9})[0-9a-f]{3}")
_WRAP = 2**36


@dataclass(slots=True)
class Turn:
    """A prompt and the replies to it, in a store that orders messages by id."""

    prompt: Prompt
    first_reply: Reply
    stopped: Reply | None = None  # the reply that should have been the last
    self_replies: list[Reply] = field(default_factory=list)

    @property
    def inverted(self) -> bool:
        return self.prompt.id > self.first_reply.id


def turns(session: Session) -> list[Turn]:
    prompts: dict[str | None, Prompt] = {}
    found: dict[str | None, Turn] = {}
    for event in session.events:
        if type(event) is Prompt:
            prompts[event.id] = event
        elif type(event) is Reply and event.prompt in prompts:
            turn = found.get(event.prompt)
            if turn is None:
                turn = found[event.prompt] = Turn(prompts[event.prompt], event)
            if turn.stopped:
                turn.self_replies.append(event)
            elif event.ending == "stop" and not event.called:
                turn.stopped = event
    return list(found.values())


def skew_ms(prompt: Prompt) -> int | None:
    """How far the time in the id is ahead of the time of storing; None if the id holds none."""
    if found := _ID_TIME.match(prompt.id):
        return (int(found[1], 16) - prompt.at + _WRAP // 2) % _WRAP - _WRAP // 2
    return None


def id_order_inversion(session: Session, limits: Thresholds, now: int) -> Iterator[Episode]:
    for turn in turns(session):
        if turn.inverted and len(turn.self_replies) >= limits.self_replies:
            yield episode(
                session,
                "id_order_inversion",
                turn.self_replies,
                inverted_pair=(turn.prompt.id, turn.first_reply.id),
                skew_ms=skew_ms(turn.prompt),
            )
