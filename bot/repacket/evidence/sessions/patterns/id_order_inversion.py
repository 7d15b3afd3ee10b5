"""A prompt whose id sorts after its answer's looks unanswered, so the agent answers it again."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from repacket.evidence.sessions.events import Prompt, Reply
from repacket.evidence.sessions.findings import StallFinding, safe_id
from repacket.evidence.sessions.patterns.base import Episode, StallPattern, episode
from repacket.evidence.sessions.progress import Progress, Threshold

SELF_REPLIES = Threshold("self_replies", 1, least=1)

# An id holds 48 bits of (milliseconds * 4096 + counter), so only the low 36 bits of the time.
_ID_TIME = re.compile(r"msg_([0-9a-f]{9})[0-9a-f]{3}")
_WRAP = 2**36


@dataclass(slots=True)
class Turn:
    """A prompt and the replies to it, in a store that orders messages by id."""

    prompt: Prompt
    replies: list[Reply]

    @property
    def inverted(self) -> bool:
        return self.prompt.id > self.replies[0].id

    @property
    def self_replies(self) -> list[Reply]:
        """Those after the one that should have been the last."""
        for place, reply in enumerate(self.replies, 1):
            if not reply.called and reply.ending == "stop":
                return self.replies[place:]
        return []


def turns(progress: Progress) -> list[Turn]:
    replies: dict[str | None, list[Reply]] = {}
    for reply in progress.replies:
        replies.setdefault(reply.prompt, []).append(reply)
    return [Turn(prompt, replies[prompt.id]) for prompt in progress.prompts if prompt.id in replies]


def skew_ms(prompt: Prompt) -> int | None:
    """How far the time in the id is ahead of the time of storing; None if the id holds none."""
    if found := _ID_TIME.match(prompt.id):
        return (int(found[1], 16) - prompt.at + _WRAP // 2) % _WRAP - _WRAP // 2
    return None


def detect(progress: Progress) -> Iterator[Episode]:
    for turn in turns(progress):
        if turn.inverted and len(turn.self_replies) >= progress.limit(SELF_REPLIES):
            pair = (safe_id(turn.prompt.id), safe_id(turn.replies[0].id))
            skew = skew_ms(turn.prompt)
            yield episode(progress, turn.self_replies, inverted_pair=pair, skew_ms=skew)


def wording(finding: StallFinding) -> str:
    replies = "reply" if finding.count == 1 else "replies"
    return f"{{count}} more {replies} to a prompt that was already answered"


PATTERN = StallPattern("id_order_inversion", detect, wording, (SELF_REPLIES,))
