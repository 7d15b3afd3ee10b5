"""The verdict on one session, with the ids, times and cost that prove it. Pure."""

from collections.abc import Iterable, Sequence
from itertools import pairwise, takewhile
from statistics import median_low
from typing import Any

from repacket.evidence.sessions.events import Attempt, Call, Compaction, Event, Prompt, Usage, ended
from repacket.evidence.sessions.findings import (
    MOST_IDS,
    MOST_NAMES,
    RecordKind,
    Route,
    Spend,
    StallFinding,
    moment,
    safe_file_name,
    safe_id,
    safe_name,
    safe_project,
    safe_route,
)
from repacket.evidence.sessions.patterns import PATTERNS
from repacket.evidence.sessions.patterns.base import Episode, StallPattern
from repacket.evidence.sessions.patterns.id_order_inversion import turns
from repacket.evidence.sessions.progress import Progress
from repacket.evidence.sessions.reports import TIMELINE_CELLS, SessionReport, State, verdict

_Found = tuple[StallPattern, Episode]
_KINDS: dict[type, RecordKind] = {
    Attempt: "route_attempt",
    Call: "tool_call",
    Compaction: "compaction",
}


def judge(progress: Progress, store: str) -> SessionReport:
    session = progress.session
    seen = [(pattern, each) for pattern in PATTERNS.values() for each in pattern.detect(progress)]
    sure = [each for each in seen if not _may_be_damage(progress, *each)]
    in_doubt = any(not e.recovered and _may_be_damage(progress, p, e) for p, e in seen)
    found = _sifted(progress, sure)
    episodes = [episode for _, episode in found]
    starts = [each[0].at for each in (session.events, session.attempts) if each]
    first = min(starts, default=0)
    last = max([progress.last_activity, *(row.ended for row in session.attempts[-1:])])
    id_turns = turns(progress)
    findings = [_finding(progress, *each) for each in _longest(found)]
    return SessionReport(
        store=safe_file_name(store),
        session=safe_id(session.id),
        format=session.format,
        project=safe_project(session.folder) if session.folder else None,
        parent=safe_id(session.parent) if session.parent else None,
        tool_calls=len(progress.calls),
        first_at=moment(first) if starts else None,
        last_at=moment(last) if starts else None,
        last_progress_at=moment(at) if (at := _last_progress(progress)) else None,
        routes=_routes(progress),
        burnt=_burnt(episodes),
        inverted_pairs=sum(turn.inverted for turn in id_turns),
        orphan_continuations=sum(len(turn.self_replies) for turn in id_turns),
        damaged_records=session.damaged,
        timeline=_timeline(progress, episodes, first, last) if episodes else "",
        **verdict(findings, _state_without_a_stall(progress, in_doubt=in_doubt)),
    )


def is_mostly_damaged(progress: Progress) -> bool:
    session = progress.session
    return session.damaged >= max(len(session.events) + len(session.attempts), 1)


def _state_without_a_stall(progress: Progress, *, in_doubt: bool) -> State:
    session = progress.session
    if is_mostly_damaged(progress):
        return "unknown"
    if progress.at_work:
        return "working"
    last = progress.last_word
    may_be_a_call = last and last.written_call and not last.called
    unfinished = session.turn_open or progress.cut_off or may_be_a_call
    unsure = in_doubt or unfinished or not (progress.replies or session.attempts)
    return "unknown" if unsure else "healthy"


def _sifted(progress: Progress, found: list[_Found]) -> list[_Found]:
    """Drop what only restates another episode, and what a running call may yet end."""
    loops = [(p, episode) for p, episode in found if not (episode.recovered or p.is_silence)]
    tried = {call.request for _, each in loops for call in each.records if isinstance(call, Call)}
    trying_anew = any(
        call.request not in tried and not progress.is_waiting(call)
        for call in progress.running_calls
    )
    dropped = {name for pattern, _ in loops for name in pattern.explains}
    if trying_anew and progress.at_work:
        dropped.update(pattern.name for pattern, _ in loops)
    if loops and not trying_anew:
        dropped.add("no_terminal_event")
    return [(p, episode) for p, episode in found if episode.recovered or p.name not in dropped]


def _may_be_damage(progress: Progress, pattern: StallPattern, episode: Episode) -> bool:
    """What a pattern misses (a call, a result, a turn's end) may be in an unreadable record."""
    session, first = progress.session, episode.records[0]
    by_absence = (pattern.by_absence or "lost_call" in episode.facts) and type(first) is not Attempt
    return by_absence and session.damaged > 0 and first.at <= session.damaged_at


def _longest(found: list[_Found]) -> list[_Found]:
    """For each pattern, the longest episode that holds and the longest that ended."""
    longest: dict[tuple[str, bool], _Found] = {}
    for pattern, episode in found:
        key = (pattern.name, episode.recovered)
        _, best = longest.setdefault(key, (pattern, episode))
        same_source = type(best.records[0]) is type(episode.records[0])
        if same_source and len(episode.records) >= len(best.records):
            longest[key] = (pattern, episode)
    return list(longest.values())


def _finding(progress: Progress, pattern: StallPattern, episode: Episode) -> StallFinding:
    records = episode.records
    usages = _usages(records)
    half = MOST_IDS // 2
    shown = records if len(records) <= MOST_IDS else [*records[:half], *records[-half:]]
    tools = dict.fromkeys(safe_name(call.tool) for call in records if isinstance(call, Call))
    return StallFinding(
        pattern=pattern.name,
        state="recovered" if episode.recovered else "stalled",
        since=moment(records[0].at),
        until=moment(records[-1].at),
        count=len(records),
        record_kind=_KINDS.get(type(records[0]), "message"),
        record_ids=tuple(safe_id(record.id) for record in shown),
        tools=tuple(tools)[:MOST_NAMES],
        route=_route_in_use(progress, usages, records[-1].at),
        spend=_spend(usages),
        last_productive=_last_productive(progress, records[0]),
        **{**_spacing(records), **_token_ranges(usages), **episode.facts},
    )


def _routes(progress: Progress) -> tuple[Route, ...]:
    used = {(r.usage.provider, r.usage.model): 0 for r in progress.replies}
    used |= {(r.usage.provider, r.usage.model): 0 for r in progress.session.attempts}
    named = [pair for pair in used if pair[1]] or [pair for pair in used if pair[0]]
    return tuple(dict.fromkeys(safe_route(*pair) for pair in named))[:MOST_NAMES]


def _route_in_use(progress: Progress, usages: list[Usage], at: int) -> Route:
    """A request that failed or never came back may name no model; the one before it does."""
    before = [reply.usage for reply in progress.replies if reply.at <= at]
    known = (usage for usage in reversed([*before, *usages]) if usage.model)
    usage = next(known, Usage())
    return safe_route(usage.provider, usage.model)


def _usages(records: Iterable[Event | Attempt]) -> list[Usage]:
    return list(dict.fromkeys(r.usage for r in records if not isinstance(r, Prompt)))


def _count(tokens: float) -> int:
    """Some releases of opencode store a negative count, where cached tokens were taken twice."""
    return max(0, min(int(tokens), 10**15))


def _spend(usages: Sequence[Usage]) -> Spend:
    costs = [usage.cost for usage in usages if usage.cost is not None]
    return Spend(
        input_tokens=_count(sum(usage.input for usage in usages)),
        output_tokens=_count(sum(usage.output for usage in usages)),
        usd=max(0.0, min(round(sum(costs), 6), 1e9)) if costs else None,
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
    inputs, outputs = [_count(u.input) for u in known], [_count(u.output) for u in known]
    return {"input_range": (min(inputs), max(inputs)), "output_range": (min(outputs), max(outputs))}


def _last_productive(progress: Progress, first: Event | Attempt) -> str | None:
    last: Event | Attempt | None
    if isinstance(first, Attempt):
        rows = list(takewhile(lambda row: row is not first, progress.session.attempts))
        last = next(filter(progress.is_productive, reversed(rows)), None)
    else:
        last = progress.last_success(before=first)
    return safe_id(last.id) if last else None


def _last_progress(progress: Progress) -> int:
    event = progress.last_success()
    row = next(filter(progress.is_productive, reversed(progress.session.attempts)), None)
    return max(event.ended if event else 0, row.ended if row else 0)


def _burnt(episodes: list[Episode]) -> Spend:
    """An attempt and a message may be one request, so the two are never added."""
    records = [record for e in episodes if not e.recovered for record in e.records]
    if not records:
        return Spend()
    rows = _spend(_usages(record for record in records if isinstance(record, Attempt)))
    messages = _spend(_usages(record for record in records if not isinstance(record, Attempt)))
    return max(rows, messages, key=lambda each: each.tokens)


def _timeline(progress: Progress, episodes: list[Episode], first: int, last: int) -> str:
    cells = ["."] * TIMELINE_CELLS

    def cell(at: int) -> int:
        return max(0, min((at - first) * len(cells) // max(last - first, 1), len(cells) - 1))

    for at in {e.at for e in progress.events} | {row.at for row in progress.session.attempts}:
        cells[cell(at)] = "="
    for episode in sorted(episodes, key=lambda each: not each.recovered):
        start = cell(episode.records[0].at)
        stop = cell(ended(episode.records[-1])) + 1 if episode.recovered else len(cells)
        cells[start:stop] = ("~" if episode.recovered else "!") * (stop - start)
    return "".join(cells)
