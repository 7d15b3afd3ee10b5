"""The verdict on one session, from its events alone. Pure."""

from collections.abc import Sequence
from typing import Any

from repacket.evidence.sessions.detectors import DETECTORS
from repacket.evidence.sessions.detectors.attempts import is_productive
from repacket.evidence.sessions.detectors.episode import Episode
from repacket.evidence.sessions.detectors.ordering import turns
from repacket.evidence.sessions.detectors.waiting import is_at_work, last_activity, running_calls
from repacket.evidence.sessions.events import Attempt, Call, Event, Reply, Session, ended
from repacket.evidence.sessions.findings import finding, is_success, moment, spend, usages_of
from repacket.evidence.sessions.names import safe_file_name, safe_id, safe_route
from repacket.evidence.sessions.reports import (
    MOST_FINDINGS,
    MOST_NAMES,
    TIMELINE_CELLS,
    Finding,
    SessionReport,
    Spend,
    State,
)
from repacket.evidence.sessions.thresholds import Thresholds

_BY_ABSENCE = ("empty_completion_loop", "empty_reasoning_loop", "orphan_ask", "no_terminal_event")


def judge(session: Session, store: str, limits: Thresholds, now: int) -> SessionReport:
    at_work = is_at_work(session, limits, now)
    episodes = _sifted(session, [e for d in DETECTORS for e in d(session, limits, now)], at_work)
    records: list[Event | Attempt] = [*session.events, *session.attempts]
    first = min((each[0].at for each in (session.events, session.attempts) if each), default=0)
    last = max([last_activity(session), *(row.ended for row in session.attempts[-1:])])
    used = [r.usage for r in records if type(r) is Reply or type(r) is Attempt]
    routes = dict.fromkeys(safe_route(*pair) for pair in {(u.provider, u.model): 0 for u in used})
    id_turns = turns(session)
    quiet: State = "working" if at_work else "healthy"
    if session.damaged >= max(len(records), 1) or not (used or at_work):
        quiet = "unknown"
    return SessionReport(
        store=safe_file_name(store),
        session=safe_id(session.id),
        format=session.format,
        parent=safe_id(session.parent) if session.parent else None,
        tool_calls=sum(type(event) is Call for event in session.events),
        first_at=moment(first) if records else None,
        last_at=moment(last) if records else None,
        last_progress_at=moment(at) if (at := _last_progress(session, limits)) else None,
        routes=tuple(route for route in routes if route.provider or route.model)[:MOST_NAMES],
        burnt=_burnt(episodes),
        inverted_pairs=sum(turn.inverted for turn in id_turns),
        orphan_continuations=sum(len(turn.self_replies) for turn in id_turns),
        damaged_records=session.damaged,
        timeline=_timeline(records, episodes, first, last) if episodes else "",
        **verdict([finding(session, e, limits) for e in _kept(episodes)], quiet),
    )


def verdict(findings: Sequence[Finding], otherwise: State) -> dict[str, Any]:
    """The fields of a report that follow from its findings."""
    kept = sorted(findings, key=lambda each: each.state != "stalled")[:MOST_FINDINGS]
    patterns = dict.fromkeys(each.pattern for each in kept if each.state == "stalled")
    recovered = dict.fromkeys(
        each.pattern for each in kept if each.state == "recovered" and each.pattern not in patterns
    )
    if recovered and otherwise == "healthy":
        otherwise = "recovered"
    return {
        "state": "stalled" if patterns else otherwise,
        "stalled": bool(patterns),
        "patterns": tuple(patterns),
        "recovered": tuple(recovered),
        "findings": tuple(kept),
    }


def _sifted(session: Session, episodes: list[Episode], at_work: bool) -> list[Episode]:
    """Drop what only restates another episode, and what a running call may yet end."""
    if not episodes:
        return episodes
    episodes = [each for each in episodes if not _may_be_damage(session, each)]
    stalls = [episode for episode in episodes if not episode.recovered]
    loops = [each for each in stalls if each.pattern not in ("orphan_ask", "no_terminal_event")]
    tried = {call.request for each in loops for call in each.records if isinstance(call, Call)}
    trying_anew = any(call.request not in tried for call in running_calls(session))
    dropped: set[str] = set()
    if trying_anew and at_work:
        dropped.update(each.pattern for each in loops)
    if loops and not trying_anew:
        dropped.add("no_terminal_event")
    if any(each.pattern == "empty_completion_loop" for each in loops):
        dropped.add("incomplete_stream")
    return [each for each in episodes if each.recovered or each.pattern not in dropped]


def _may_be_damage(session: Session, episode: Episode) -> bool:
    """What a pattern misses (a call, a result, a turn's end) may be in an unreadable record."""
    first = episode.records[0]
    by_absence = episode.pattern in _BY_ABSENCE and not isinstance(first, Attempt)
    return by_absence and session.damaged > 0 and first.at <= session.damaged_at


def _kept(episodes: list[Episode]) -> list[Episode]:
    """For each pattern, the longest episode that holds and the longest that ended."""
    longest: dict[tuple[str, bool], Episode] = {}
    for episode in episodes:
        key = (episode.pattern, episode.recovered)
        best = longest.setdefault(key, episode)
        same_source = type(best.records[0]) is type(episode.records[0])
        if same_source and len(episode.records) >= len(best.records):
            longest[key] = episode
    return list(longest.values())


def _last_progress(session: Session, limits: Thresholds) -> int:
    event = next(filter(is_success, reversed(session.events)), None)
    row = next((row for row in reversed(session.attempts) if is_productive(row, limits)), None)
    return max(ended(event) if event else 0, row.ended if row else 0)


def _burnt(episodes: list[Episode]) -> Spend:
    """An attempt and a message may be one request, so the two are never added."""
    records = [record for e in episodes if not e.recovered for record in e.records]
    if not records:
        return Spend()
    rows = spend(usages_of(record for record in records if isinstance(record, Attempt)))
    messages = spend(usages_of(record for record in records if not isinstance(record, Attempt)))
    return max(rows, messages, key=lambda each: each.tokens)


def _timeline(
    records: list[Event | Attempt], episodes: list[Episode], first: int, last: int
) -> str:
    cells = ["."] * TIMELINE_CELLS

    def cell(at: int) -> int:
        return max(0, min((at - first) * len(cells) // max(last - first, 1), len(cells) - 1))

    for record in records:
        cells[cell(record.at)] = "="
    for episode in sorted(episodes, key=lambda each: not each.recovered):
        start = cell(episode.records[0].at)
        stop = cell(ended(episode.records[-1])) + 1 if episode.recovered else len(cells)
        cells[start:stop] = ("~" if episode.recovered else "!") * (stop - start)
    return "".join(cells)
