"""What a rule returns: a defect, and with it a patch that mends it or a question about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from repacket_packets.draft import Draft, Patch
from repacket_packets.facts import Facts
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy

FIX_OR_NOT = ("fix", "triage", "retire", "leave")
AS_IT_IS = ("unblock", "retire", "leave")
GIVE_UP = ("retire", "leave")


@dataclass(frozen=True, slots=True)
class Ask:
    """Something that the bot may not decide."""

    reason: str
    question: str
    answers: tuple[str, ...] = GIVE_UP  # the replies that may end it, the likeliest first
    quote: str = ""
    cause: DefectKind | None = None  # if it is not the finding's own kind
    waits: bool = False  # nobody need answer: the obstacle passes by itself


@dataclass(frozen=True, slots=True)
class Finding:
    kind: DefectKind
    detail: str = ""  # empty if another finding tells the defect
    patch: Patch | None = None  # an empty one puts the packet back in line as it is
    ask: Ask | None = None
    retires: bool = False
    superseded: Mapping[str, Any] = field(default_factory=dict)  # what the patch replaces
    readers: tuple[str, ...] = ()  # those whose readings it rests on


# A rule gets the packet with the patches of the rules before it.
Rule = Callable[[Draft, Facts, Policy], Iterable[Finding]]


def going_ahead(packet: Draft, policy: Policy) -> str:
    """The reply that puts the packet in line as the kind that it has."""
    return {policy.triage_kind: "triage", policy.fix_kind: "fix"}.get(packet.kind, "unblock")


def setting(*paths: str) -> tuple[str, ...]:
    """The replies to a question about these fields."""
    return (*(f"set {path}=VALUE" for path in paths), *GIVE_UP)
