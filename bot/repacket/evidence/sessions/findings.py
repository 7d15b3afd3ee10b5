"""Puts the figures to an episode: ids, times, spacing and cost."""

from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from itertools import pairwise, takewhile
from statistics import median_low
from typing import Any

from repacket.evidence.sessions.detectors.attempts import is_productive
from repacket.evidence.sessions.detectors.episode import Episode
from repacket.evidence.sessions.events import (
    Attempt,
    Call,
    Compaction,
    Event,
    Prompt,
    Session,
    Usage,
    is_work,
)
from repacket.evidence.sessions.names import safe_id, safe_name, safe_route
from repacket.evidence.sessions.reports import (
    EARLIEST,
    MOST_IDS,
    MOST_NAMES,
    Finding,
    RecordKind,
    Spend,
)
from repacket.evidence.sessions.thresholds import Thresholds

_KINDS: dict[type, RecordKind] = {
    Attempt: "route_attempt",
    Call: "tool_call",
    Compaction: "compaction",
}


def finding(session: Session, episode: Episode, limits: Thresholds) -> Finding:
    records = episode.records
    usages = usages_of(records)
    half = MOST_IDS // 2
    shown = records if len(records) <= MOST_IDS else [*records[:half], *records[-half:]]
    tools = dict.fromkeys(safe_name(call.tool) for call in records if isinstance(call, Call))
    facts = {**_spacing(records), **_token_ranges(usages), **episode.facts}
    if pair := facts.get("inverted_pair"):
        facts["inverted_pair"] = tuple(map(safe_id, pair))
    named = next((usage for usage in reversed(usages) if usage.model), Usage())
    return Finding(
        pattern=episode.pattern,
        state="recovered" if episode.recovered else "stalled",
        since=moment(records[0].at),
        until=moment(records[-1].at),
        count=len(records),
        record_kind=_KINDS.get(type(records[0]), "message"),
        record_ids=tuple(safe_id(record.id) for record in shown),
        tools=tuple(tools)[:MOST_NAMES],
        route=safe_route(named.provider, named.model),
        spend=spend(usages),
        last_productive=_last_productive(session, records[0], limits),
        **facts,
    )


def moment(millis: int) -> datetime:
    return EARLIEST + timedelta(milliseconds=millis)


def usages_of(records: Iterable[Event | Attempt]) -> list[Usage]:
    return list(dict.fromkeys(r.usage for r in records if not isinstance(r, Prompt)))


def spend(usages: Sequence[Usage]) -> Spend:
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Spend(
        input_tokens=int(sum(usage.input for usage in usages)),
        output_tokens=int(sum(usage.output for usage in usages)),
        usd=round(sum(costs), 6) if costs else None,
    )


def _spacing(records: Sequence[Event | Attempt]) -> dict[str, Any]:
    gaps = [abs(later.at - earlier.at) for earlier, later in pairwise(records)]
    if len(gaps) < 2:
        return {}
    median = median_low(gaps)
    near = sum(abs(gap - median) <= median / 5 for gap in gaps)
    return {"median_gap_ms": median, "regular": near >= 0.8 * len(gaps)}


def _token_ranges(usages: list[Usage]) -> dict[str, Any]:
    if not (known := [usage for usage in usages if usage.input or usage.output]):
        return {}
    inputs, outputs = [int(u.input) for u in known], [int(u.output) for u in known]
    return {"input_range": (min(inputs), max(inputs)), "output_range": (min(outputs), max(outputs))}


def _last_productive(session: Session, first: Event | Attempt, limits: Thresholds) -> str | None:
    if isinstance(first, Attempt):
        rows = takewhile(lambda row: row is not first, session.attempts)
        ids = [row.id for row in rows if is_productive(row, limits)]
    else:
        events = takewhile(lambda event: event is not first, session.events)
        ids = [event.id for event in events if is_success(event)]
    return safe_id(ids[-1]) if ids else None


def is_success(event: Event) -> bool:
    return is_work(event) and (not isinstance(event, Call) or event.outcome == "ok")
