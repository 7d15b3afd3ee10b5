"""Store evidence for the packet and the issue comment."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from datetime import datetime
from typing import Literal

from repacket.evidence.sessions.family import one_each
from repacket.evidence.sessions.figures import Figures
from repacket.evidence.sessions.findings import Route, StallFinding, is_random_id, safe_id
from repacket.evidence.sessions.reports import SessionReport
from repacket.queue.base import WorkerClaim
from repacket.report import stall_words as words
from repacket.report.text import quote
from repacket_packets.context import Evidence
from repacket_packets.text.provenance import Computed, PacketLine
from repacket_packets.text.redact import redact

RELEASE_COMMAND = "repacket run --release-stalled"

_MOST_CHARACTERS = 7_900
_MOST_SESSIONS, _MOST_FINDINGS, _MOST_ROUTES, _MOST_ABSENT = 5, 3, 8, 5
_REPORTER = "Reporter-supplied: pasted output of repacket stall, not checked against the store."
_UNNAMED = {
    "store": "The issue names no session. These were picked by time window only, and may not be "
    "the ones that it is about.",
    "reporter": "The issue names no session, so these may not be the ones that it is about.",
}
# The letters that end an id of opencode's could spell something; its start is a time.
_TIME_AND_LETTERS = re.compile(r"((?:ses|msg|prt)_[0-9a-f]{12})[0-9A-Za-z]{14}")
_HIDDEN = "[id not shown]"
_NO_CAUSE = "This is what the records show; it names no cause."


def store_evidence(
    reports: Sequence[SessionReport],
    *,
    source: Literal["store", "reporter"],
    named: Collection[str] = (),
) -> Evidence | None:
    """What the reports show. `named` are the session ids that the issue gave."""
    if not reports:
        return None
    latest = one_each(reports)
    ids = sorted(map(safe_id, named))
    absent = [id for id in ids if id not in latest]
    notable = sorted(
        (
            report
            for report in reversed(latest.values())
            if report.findings or report.session in ids
        ),
        key=lambda report: (report.session not in ids, not report.stalled),
    )
    figures = Figures.of(latest.values())

    def preface(mark: words.Mark) -> list[str]:
        said = [_REPORTER] if source == "reporter" else []
        if not ids:
            said.append(_UNNAMED[source])
        elif any(report.session not in ids for report in notable):
            said.append(f"The issue names only {_listed(ids, mark)}; the others may be unrelated.")
        if absent:
            said.append(
                f"Absent from the records read: {_listed(absent, mark)}. That is no evidence, "
                "either of health or of a stall."
            )
        return said

    shown = figures if len(latest) > 1 or not notable else None
    return Evidence(
        source=source,
        summary=_summary(notable, figures, source, ids, absent),
        lines=_packet_lines(preface(_wordless), notable[:_MOST_SESSIONS], shown),
        markdown=_markdown(preface(_code), notable, shown),
    )


def held_task_detail(
    claim: WorkerClaim, report: SessionReport, now: datetime, mark: words.Mark = redact
) -> str:
    """Who holds a task, how its session has stalled and at what cost, and how long it can go on."""
    lane = f", lane {mark(claim.lane)}," if claim.lane else ""
    stalled = words.between(report.stalled_since or now, now)
    lease = "Its lease has no recorded end."
    if claim.until:
        left = f"{words.between(now, claim.until)} left" if claim.until > now else "run out"
        lease = f"Its lease has {left}."
    return (
        f"Worker {mark(claim.worker or 'unnamed')}{lane} holds task {claim.task}, and its session "
        f"{mark(report.session)} has been stalled for {stalled}: {', '.join(report.patterns)}, "
        f"{words.counted(report.burnt.tokens, 'token')} burnt. {lease}"
    )


def held_task_evidence(
    claim: WorkerClaim, report: SessionReport, now: datetime, *, freed: bool
) -> Evidence:
    since = words.time(report.stalled_since or now)
    outcome = "was released" if freed else "was left with it"
    remedy = "repacket released the claim." if freed else f"To free it: `{RELEASE_COMMAND}`"
    detail = f"At {words.time(now)}: {held_task_detail(claim, report, now, _code)} {remedy}"
    return Evidence(
        source="worker",
        summary=f"Session {report.session} stalled at {since}, and task {claim.task} {outcome}",
        lines=_packet_lines(["A worker stalled while it held this issue's task."], [report], None),
        markdown=_markdown([detail], [report], None),
    )


def _summary(
    notable: list[SessionReport], figures: Figures, source: str, ids: list[str], absent: list[str]
) -> str:
    own = [report for report in notable if report.session in ids]
    if len(own) == 1:
        id = _wordless(own[0].session) if source == "reporter" else own[0].session
        said = f"Session {id}: {words.state(own[0])}"
    elif ids and not own:
        said = "The sessions that the issue names are absent from the records read"
    else:
        stalled = [report for report in own or notable if report.stalled]
        patterns = ", ".join(dict.fromkeys(p for report in stalled for p in report.patterns))
        count = words.counted(len(own) or len(figures.counted), "session")
        window = "" if ids or source == "reporter" else " picked by time window"
        said = f"{len(stalled)} of {count}{window} stalled" + (f": {patterns}" if patterns else "")
    if own and absent:
        said += f"; {words.counted(len(absent), 'named session')} absent"
    return f"Reporter-supplied: {said}" if source == "reporter" else said


def _packet_lines(
    preface: Iterable[str], reports: Iterable[SessionReport], figures: Figures | None
) -> tuple[PacketLine, ...]:
    """Our own words, numbers, times, and ids that have no room for words.

    No name goes into the next agent's prompt, whatever its source: a model makes up the names of
    tools and the ids of calls, and a store may be a file that a stranger sent.
    """
    lines = [*preface, *(line for report in reports for line in _lines(report))]
    if figures:
        lines.append(" ".join(words.totals(figures)))
    return tuple(PacketLine.of(Computed(line)) for line in lines)


def _lines(report: SessionReport) -> Iterator[str]:
    yield f"Session {_wordless(report.session)} ({report.format}): {words.state(report)}."
    for finding in map(_nameless, report.findings[:_MOST_FINDINGS]):
        heading = f"{finding.pattern} ({finding.state}): {words.what(finding, _wordless)}."
        yield " ".join((heading, *words.facts(finding, _wordless)))


def _nameless(finding: StallFinding) -> StallFinding:
    """Without what would only read as hidden."""
    left_out: dict[str, object] = {"tools": (), "route": Route()}
    if _HIDDEN in map(_wordless, finding.record_ids):
        left_out |= {"record_ids": (), "last_productive": None}
    return finding.model_copy(update=left_out)


def _wordless(id: str) -> str:
    if timed := _TIME_AND_LETTERS.fullmatch(id):
        return f"{timed[1]}…"
    return id if is_random_id(id) else _HIDDEN


def _markdown(preface: list[str], notable: list[SessionReport], figures: Figures | None) -> str:
    closing = [*_figures(figures), _NO_CAUSE] if figures else [_NO_CAUSE]
    room = _MOST_CHARACTERS - len("\n\n".join([*preface, *closing])) - 100
    blocks: list[str] = []
    for report in notable[:_MOST_SESSIONS]:
        # Fewer findings rather than no session.
        sizes = range(_MOST_FINDINGS, -1, -1)
        fitting = (text for most in sizes if len(text := _session(report, most)) < room)
        if not (block := next(fitting, "")):
            break
        blocks.append(block)
        room -= len(block) + 2
    if left := len(notable) - len(blocks):
        blocks.append(f"And {words.counted(left, 'more session')}, not shown.")
    return "\n\n".join([*preface, *blocks, *closing])


def _session(report: SessionReport, most_findings: int) -> str:
    lines = [f"**Session** {_code(report.session)} ({report.format}): {words.state(report)}.", ""]
    for finding in report.findings[:most_findings]:
        lines.append(f"- `{finding.pattern}` ({finding.state}): {words.what(finding, _code)}.")
        lines.extend(f"  - {fact}" for fact in words.facts(finding, _code))
    if timeline := words.timeline(report):
        lines += ["", quote(f"{timeline}\n{words.LEGEND}", "block")]
    return "\n".join(lines).rstrip()


def _figures(figures: Figures) -> list[str]:
    said = [" ".join(words.totals(figures))]
    if len(figures.counted) > 1 and (rows := words.route_rows(figures)[:_MOST_ROUTES]):
        table = [words.ROUTE_HEADINGS, ("---", *["--:"] * (len(words.ROUTE_HEADINGS) - 1))]
        table += [(_code(name), *numbers) for name, *numbers in rows]  # a name holds no "|"
        said.append("\n".join(f"| {' | '.join(row)} |" for row in table))
    return said


def _listed(ids: list[str], mark: words.Mark) -> str:
    more = len(ids) - _MOST_ABSENT
    return ", ".join(map(mark, ids[:_MOST_ABSENT])) + (f" and {more} more" if more > 0 else "")


def _code(text: str) -> str:
    return quote(text, "code")
