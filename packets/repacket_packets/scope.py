"""What acceptance criteria demand: a finding, a change, both, or nothing that can be told."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

from repacket_packets.facts import Criteria
from repacket_packets.plan import Scope
from repacket_packets.reader.base import SCOPE, Reader, Reading
from repacket_packets.reader.offline import offline_reader
from repacket_packets.text.criteria import demands
from repacket_packets.text.provenance import Text

# Past these nothing is read, since the part left out could turn the verdict.
MAX_CRITERIA = 40
MAX_TOTAL_CHARS = 8000


@dataclass(frozen=True, slots=True)
class ScopeVerdict:
    scope: Scope
    quotes: tuple[str, ...] = ()  # the criteria that decide it, verbatim
    explicit: bool = False  # the reading is near certain
    judged_by_model: bool = False


def judge_scope(
    acceptance: Sequence[str],
    *,
    tests: Sequence[str] = (),
    include: Sequence[str] = (),
    model: Reader | None = None,
) -> ScopeVerdict:
    """What the criteria demand, by the offline reader unless another is given as `model`.

    Feeders fill `tests` and `include` with boilerplate, so these never change the scope. They
    only keep a verdict from being `explicit` if they read as its opposite.
    """
    reader = model or offline_reader()
    found = Criteria(tuple(acceptance), read_scope(acceptance, reader))
    others = read_scope([*tests, *include], reader).answer if found.near_certain else None
    is_opposed = {found.scope, others} == {"implementation", "triage"}
    return ScopeVerdict(
        found.scope,
        deciding_criteria(acceptance, found.scope, reader),
        explicit=found.near_certain and not is_opposed,
        judged_by_model=bool(found.reading.reader),
    )


def as_text(criteria: Sequence[str]) -> Text | None:
    """The criteria as a reader takes them; None if there are none, or they are past a limit."""
    if sum(map(len, criteria)) > MAX_TOTAL_CHARS:
        return None
    return _joined(tuple(criteria))


@lru_cache(maxsize=256)  # one review comes back to its criteria several times
def _joined(criteria: tuple[str, ...]) -> Text | None:
    own = demands(criteria)
    return Text("\n".join(own.values()), trusted=True) if 0 < len(own) <= MAX_CRITERIA else None


def read_scope(criteria: Sequence[str], reader: Reader) -> Reading[Scope]:
    text = as_text(criteria)
    return reader.read(SCOPE, [text])[0] if text else Reading()


def read_scopes_ahead(lists: Iterable[Sequence[str]], reader: Reader) -> None:
    """Read many lists of criteria in one batch. A reader remembers them for `read_scope`."""
    # Not marked as trusted, so that an endpoint is asked only within a task's own deadline.
    reader.read(SCOPE, [Text(text.words) for criteria in lists if (text := as_text(criteria))])


def deciding_criteria(criteria: Sequence[str], scope: Scope, reader: Reader) -> tuple[str, ...]:
    """Those that have this scope when each is read alone, or all if none has."""
    if scope == "unclear":
        return ()
    own = demands(criteria)
    # Not marked as trusted, so that no endpoint is paid for the choice of a quote.
    alone = zip(own, reader.read(SCOPE, [Text(words) for words in own.values()]), strict=True)
    return tuple(item for item, reading in alone if reading.guess == scope) or tuple(own)
