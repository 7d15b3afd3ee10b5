"""The questions that a reader answers about a text, and the form of its answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar, get_args

from repacket_packets.plan import Scope
from repacket_packets.text.provenance import Text

Stance = Literal["confirms", "doubts", "against", "lifts", "neutral"]
Subject = Literal["security", "secrets", "approvals", "ordinary"]
Request = Literal["kind", "cancel", "smaller", "criteria", "repository", "exclusion", "other"]

T = TypeVar("T", bound=str)

OFFLINE = "the offline reader"


@dataclass(frozen=True, slots=True)
class Topic(Generic[T]):
    """One question, with its possible answers."""

    name: str
    answers: tuple[T, ...]
    stops: tuple[T, ...] = ()  # the answers that keep an agent from changing code


SCOPE: Topic[Scope] = Topic(
    "scope", ("implementation", "triage", "mixed", "unclear"), ("triage", "mixed", "unclear")
)
STANCE: Topic[Stance] = Topic("stance", get_args(Stance), ("doubts", "against"))
SUBJECT: Topic[Subject] = Topic(
    "sensitive", get_args(Subject), ("security", "secrets", "approvals")
)
REQUEST: Topic[Request] = Topic("blocker", get_args(Request), ("cancel",))


@dataclass(frozen=True, slots=True)
class Reading(Generic[T]):
    """What a reader made of one text."""

    answer: T | None = None  # None if it abstains
    confidence: float = 0.0  # in the answer, or else in the leaning
    reader: str = ""
    quote: str = ""  # the words that it went by
    leaning: T | None = None  # of a reader that abstains, and has a best guess
    # An endpoint had to be asked, and gave no reply, or none that could be believed.
    failure: Literal["unavailable", "invalid"] | None = None

    @property
    def guess(self) -> T | None:
        return self.answer or self.leaning


class Reader(Protocol):
    @property
    def version(self) -> str:
        """Changes whenever the same text may be read differently."""

    def read(
        self, topic: Topic[T], texts: Sequence[Text], *, for_promotion: bool = False
    ) -> list[Reading[T]]:
        """One reading for each text. `for_promotion` says that leave to change code may follow."""
