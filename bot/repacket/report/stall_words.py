"""Findings in plain words, for the terminal, the packet and the comment alike."""

from collections.abc import Callable
from datetime import datetime

from repacket.evidence.sessions.figures import Figures
from repacket.evidence.sessions.findings import RecordKind, Route, StallFinding
from repacket.evidence.sessions.patterns import PATTERNS
from repacket.evidence.sessions.reports import SessionReport, State

Mark = Callable[[str], str]  # sets off an id or a name that came from a store

LEGEND = "= activity   ~ recovered   ! stalled   . quiet"
_RECORDS: dict[RecordKind, str] = {
    "route_attempt": "route_attempt row",
    "message": "message",
    "tool_call": "tool call",
    "compaction": "compaction",
}
_OTHERS: dict[State, str] = {
    "recovered": "recovered",
    "working": "at work",
    "unknown": "unknown",
    "healthy": "healthy",
}
_SHORTEST_KEEP_ALIVE_MS = 60_000


def what(finding: StallFinding, mark: Mark = str) -> str:
    words, tools = PATTERNS[finding.pattern].wording(finding), ", ".join(map(mark, finding.tools))
    if not tools:
        words = words.replace(" ({tools})", "")
    words = words.format(count=f"{finding.count:,}", tools=tools or "tool")
    return f"in child session {mark(finding.child)}, {words}" if finding.child else words


def facts(finding: StallFinding, mark: Mark = str) -> list[str]:
    """What proves a finding, and what the store cannot tell, as whole sentences."""
    return [_when(finding), *_records(finding, mark), *_cost(finding, mark), *_notes(finding, mark)]


def _when(finding: StallFinding) -> str:
    if finding.since == finding.until:
        return f"At {time(finding.since)}."
    gap = f", median gap {_duration(finding.median_gap_ms)}" if finding.median_gap_ms else ""
    return f"From {time(finding.since)} to {time(finding.until)}{gap}."


def _records(finding: StallFinding, mark: Mark) -> list[str]:
    if not (ids := list(map(mark, finding.record_ids))):
        return []
    if finding.count > len(ids):
        ids.insert(len(ids) // 2, "…")
    kind = _RECORDS[finding.record_kind] + "s" * (finding.count > 1)
    said = [f"Records: {kind} {', '.join(ids)}."]
    if finding.last_productive:
        said.append(f"Last productive record: {mark(finding.last_productive)}.")
    return said


def _cost(finding: StallFinding, mark: Mark) -> list[str]:
    route = f" on {mark(route_name(finding.route))}" if finding.route != Route() else ""
    if not finding.spend.tokens:
        return [f"No tokens recorded{route}."]
    each = ""
    if finding.count > 1 and finding.input_range and finding.output_range:
        each = f"; {_range(finding.input_range)} in and {_range(finding.output_range)} out each"
    return [f"Cost: {_spent(finding.spend.tokens, finding.spend.usd)}{route}{each}."]


def _notes(finding: StallFinding, mark: Mark) -> list[str]:
    notes = []
    if finding.no_message:
        notes.append(
            "The session's messages show work waiting."
            if finding.work_waiting
            else "The store has no messages for that time, so an idle session kept warm cannot "
            "be ruled out."
        )
        if finding.regular and (finding.median_gap_ms or 0) >= _SHORTEST_KEEP_ALIVE_MS:
            notes.append(
                "Rows so evenly spaced look like cache keep-alives: if so, they show that the "
                "session took no real step, and are not the reason why."
            )
    if finding.inverted_pair:
        prompt, reply = map(mark, finding.inverted_pair)
        notes.append(f"The prompt's id {prompt} sorts after its answer's, {reply}.")
        if finding.skew_ms is None:
            notes.append("That id holds no time, so there is no skew to give.")
        else:
            way = "behind" if finding.skew_ms < 0 else "ahead of"
            notes.append(f"Its id is {abs(finding.skew_ms):,} ms {way} the time it was stored.")
    if finding.restarts:
        notes.append(f"Restarted {counted(finding.restarts, 'time')} with no new user message.")
    if finding.replayed_calls:
        notes.append(f"{counted(finding.replayed_calls, 'tool call')} replayed after the break.")
    if finding.open_call:
        tools = f" ({', '.join(map(mark, finding.tools))})" if finding.tools else ""
        notes.append(
            f"A call{tools} has no result; the store does not show whether it hung, waits for a "
            "permission, or lost its process."
        )
    if finding.state == "background":
        notes.append("The parent session went on without it.")
    return notes


def state(report: SessionReport) -> str:
    if since := report.stalled_since:
        words = f"stalled since {time(since)}: {', '.join(report.patterns)}"
    else:
        words = {
            "recovered": f"recovered from {', '.join(report.recovered)}",
            "working": "still at work",
            "unknown": "the store cannot tell how it ended",
        }.get(report.state, "no stall found")
    if report.damaged_records:
        words += f" ({counted(report.damaged_records, 'record')} could not be read)"
    return words


def timeline(report: SessionReport) -> str:
    if not (report.timeline and report.first_at and report.last_at):
        return ""
    span = between(report.first_at, report.last_at)
    return f"{time(report.first_at)} [{report.timeline}] +{span}"


def totals(figures: Figures) -> list[str]:
    states = figures.states
    rest = "".join(f", {states[each]:,} {label}" for each, label in _OTHERS.items() if states[each])
    said = [f"{states['stalled']:,} of {counted(states.total(), 'session')} stalled{rest}."]
    if figures.tokens:
        said.append(f"Burnt while stalled: {_spent(figures.tokens, figures.usd)}.")
    if figures.inverted_pairs or figures.orphan_continuations:
        pairs = counted(figures.inverted_pairs, "inverted id pair")
        said.append(f"{pairs}, {counted(figures.orphan_continuations, 'orphan continuation')}.")
    return said


ROUTE_HEADINGS = ("provider/model", "sessions", "stalled", "rate", "recovered", "tokens burnt")


def route_rows(figures: Figures) -> list[tuple[str, ...]]:
    return [
        (
            route_name(route),
            *(f"{tally.sessions:,}", f"{tally.stalled:,}", f"{tally.stalled / tally.sessions:.1%}"),
            *(f"{tally.recovered:,}", f"{tally.tokens:,}"),
        )
        for route, tally in figures.worst_routes()
    ]


def route_name(route: Route) -> str:
    return "/".join(filter(None, (route.provider, route.model))) or "unrecorded"


def _spent(tokens: int, usd: float | None) -> str:
    return counted(tokens, "token") + (f" ({usd:,.2f} USD)" if usd and usd >= 0.005 else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + "s" * (count != 1)


def time(moment: datetime) -> str:
    return f"{moment:%Y-%m-%d %H:%M:%S} UTC"


def between(start: datetime, end: datetime) -> str:
    return _duration(max(0, (end - start).total_seconds() * 1000))


def _duration(millis: float) -> str:
    for unit, size in (("d", 86_400_000), ("h", 3_600_000), ("min", 60_000), ("s", 1000)):
        if millis >= size:
            return f"{round(millis / size, 1):g} {unit}"
    return f"{millis:.0f} ms"


def _range(bounds: tuple[int, int]) -> str:
    return " to ".join(f"{bound:,}" for bound in dict.fromkeys(bounds))
