"""The words of `repacket report`, laid out for a terminal or as Markdown."""

import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime
from math import ceil, inf
from typing import NamedTuple

import click

from repacket.report.overview import BLOCKED_AGAIN, Listing, Overview
from repacket.report.text import quote
from repacket.report.verdict import decided_by, inline, overruling, reason
from repacket_packets.plan import Plan
from repacket_packets.values import one_line, quoted

_MOST_ENTRIES = 20
_MARKDOWN_ROOM = 58_000  # an issue holds 65,536 characters
_LINE = 400
_BAR = 30
_HOW_COUNTED = (
    "Earlier counts are of the tasks that are still blocked or that repacket cleared, each from"
    " when it was blocked. Tasks that someone else unblocked leave no record, and are missing."
)


class _ListItem(NamedTuple):
    """Plain text, which the layout makes safe."""

    head: str
    details: Sequence[str] = ()
    command: str = ""
    warning: str = ""


def terminal_report(summed: Overview, *, whole: bool, width: int | None) -> str:
    """Return the report, with the entries of its lists wrapped if a width is given."""

    def indented(text: str, depth: int) -> str:
        line, hanging = " " * depth + inline(text, _LINE), " " * (depth + 2)
        if width:
            line = textwrap.fill(line, width, subsequent_indent=hanging, break_on_hyphens=False)
        return quote(line, "terminal")  # a wrapped line has a new start

    lines = [
        f"{click.style(f'{name}:'.ljust(12), bold=True)}{inline(told)}"
        for name, told in _headlines(summed).items()
    ]
    for title, entries in _lists(summed).items():
        lines += ["", click.style(title, bold=True)]
        shown = entries if whole else entries[:_MOST_ENTRIES]
        for entry in shown:
            lines.append(indented(entry.head, 2))
            lines += (indented(detail, 6) for detail in entry.details if detail)
            if entry.command:
                lines.append(click.style(f"      {inline(entry.command)}", fg="cyan"))
            if entry.warning:
                lines.append(click.style(indented(entry.warning, 6), fg="yellow"))
        lines += (f"  {line}" for line in _more(len(entries) - len(shown)))
    if chart := _chart(summed):
        lines += ["", click.style("Blocked, by day", bold=True), *(f"  {bar}" for bar in chart)]
        lines.append(click.wrap_text(_HOW_COUNTED, initial_indent="  ", subsequent_indent="  "))
    if remarks := _remarks(summed):
        lines += ["", inline(remarks)]
    return "\n".join(lines)


def markdown_report(summed: Overview, *, whole: bool) -> str:
    told = _headlines(summed).items()
    blocks = ["\n".join(f"- **{name}:** {quote(words, limit=_LINE)}" for name, words in told)]
    lists = _lists(summed)
    for title, entries in lists.items():
        room, items = inf if whole else _MARKDOWN_ROOM / len(lists), []
        for item in map(_markdown_item, entries if whole else entries[:_MOST_ENTRIES]):
            if (room := room - len(item) - 1) < 0:
                break
            items.append(item)
        blocks += [f"### {title}", "\n".join(items), *_more(len(entries) - len(items))]
    if chart := _chart(summed):
        blocks += ["### Blocked, by day", "\n".join(["```text", *chart, "```"]), _HOW_COUNTED]
    footer = f"<sub>repacket report, {summed.now:%Y-%m-%d %H:%M} UTC</sub>"
    return "\n\n".join(filter(None, [*blocks, quote(_remarks(summed), limit=_LINE), footer]))


def _markdown_item(entry: _ListItem) -> str:
    lines = [f"- {quote(entry.head, limit=_LINE)}"]
    lines += (f"  - {quote(detail, limit=_LINE)}" for detail in entry.details if detail)
    if entry.command:
        warning = f" ({entry.warning})" if entry.warning else ""
        lines.append(f"  - {quote(entry.command, 'code', limit=_LINE)}{warning}")
    return "\n".join(lines)


def _more(count: int) -> list[str]:
    return [f"And {count} more, which --all lists."] if count else []


def _headlines(summed: Overview) -> dict[str, str]:
    return {
        "Blocked": _blocked(summed),
        "Repaired": _repaired(summed),
        "Successors": _successors(summed),
        "Waiting": _waiting(summed),
        "Top feeder": _top_feeder(summed),
    }


def _blocked(summed: Overview) -> str:
    told = f"{summed.blocked_now} now"
    if summed.since:
        before = f"at least {summed.blocked_before}" if summed.blocked_before else "none known"
        told = f"{before} on {summed.since:%Y-%m-%d %H:%M} UTC, {told}"
    if summed.not_ours:
        told += f"; {len(summed.not_ours)} not ours"
    met = sum(listing.has_met_dependency for listing in summed.not_ours)
    return f"{told}, {met} with a dependency met" if met else told


def _repaired(summed: Overview) -> str:
    repaired, retired = (
        sum(listing.fate != "undone" for listing in listings)
        for listings in (summed.repaired, summed.retired)
    )
    undone = len(summed.repaired) + len(summed.retired) - repaired - retired
    told = f"{repaired} back in line, {retired} retired"
    return f"{told}; {undone} more undone" if undone else told


def _successors(summed: Overview) -> str:
    fates = Counter(str(listing.fate) for listing in summed.repaired if listing.fate != "undone")
    first = {"done": fates.pop("done", 0), "blocked again": fates.pop(BLOCKED_AGAIN, 0)}
    return ", ".join(f"{count} {fate}" for fate, count in [*first.items(), *fates.most_common()])


def _waiting(summed: Overview) -> str:
    times = [listing.since for listing, _ in summed.questions if listing.since]
    oldest = f", the oldest for {_age(min(times), summed.now)}" if times else ""
    return f"{len(summed.questions)} for an answer{oldest}"


def _top_feeder(summed: Overview) -> str:
    if not summed.worst_feeders:
        return "none wrote a defect"
    worst, *others = summed.worst_feeders
    total = sum(feeder.packets for feeder in summed.worst_feeders)
    ties = sum(feeder.packets == worst.packets for feeder in others)
    told = f"{worst.name} wrote {worst.packets} of {total} defective packets"
    told += f", most often {next(iter(worst.defects))}"
    return f"{told}; {ties} more wrote as many" if ties else told


def _lists(summed: Overview) -> dict[str, list[_ListItem]]:
    """What needs a person comes first."""
    now = summed.now
    again = [listing for listing in summed.repaired if listing.fate == BLOCKED_AGAIN]
    repaired = (listing for listing in summed.repaired if listing.fate != BLOCKED_AGAIN)
    lists: dict[str, Iterable[_ListItem]] = {
        "Waiting for an answer": (_question(*asked, now) for asked in summed.questions),
        "Repaired, and blocked again": (_change(listing, now) for listing in again),
        "Blocked for something that is not ours": (_block(one, now) for one in summed.not_ours),
        "Blocked, with no open question": (_block(one, now) for one in summed.other_blocked),
        "Issues not yet updated": map(_undelivered, summed.undelivered),
        "Repaired": (_change(listing, now) for listing in repaired),
        "Retired": (_change(listing, now) for listing in summed.retired),
        "Defects by feeder": (
            _ListItem(f"{feeder.name}: {_counts(feeder.defects)}")
            for feeder in summed.worst_feeders
        ),
    }
    filled = ((title, list(entries)) for title, entries in lists.items())
    return {f"{title} ({len(entries)})": entries for title, entries in filled if entries}


def _head(listing: Listing, verb: str, now: datetime) -> str:
    age = f"{verb} {_age(listing.since, now)} ago" if listing.since else None
    title = one_line(listing.title, 120)
    is_named = listing.issue in title.replace(":", " ").split()
    about = ", ".join(filter(None, (None if is_named else listing.issue, age)))
    return f"Task {listing.task}: {title}" + (f" ({about})" if about else "")


def _question(listing: Listing, plan: Plan, now: datetime) -> _ListItem:
    assert plan.question
    words, readers = plan.question.quote, decided_by(plan)
    details = [
        reason(plan) + (f" Decided by {readers}." if readers else ""),
        quoted(words, 300) if words else "",
        *(f"Also in the way: {other}" for other in plan.question.also),
        plan.question.text,
    ]
    return _ListItem(_head(listing, "asked", now), details, plan.question.command, overruling(plan))


def _change(listing: Listing, now: datetime) -> _ListItem:
    fate = (listing.fate or "").replace("_", " ")
    if listing.successor not in (None, listing.task) and fate != "undone":
        fate = f"now task {listing.successor}, {fate}"
    head = _head(listing, "changed", now) + (f": {fate}" if fate else "")
    return _ListItem(head, [": ".join(filter(None, (listing.kind, listing.reason)))])


def _block(listing: Listing, now: datetime) -> _ListItem:
    words = quoted(listing.reason, 300) if listing.reason else "no reason was recorded"
    details = [f"{listing.kind}: {words}", listing.review, *_dependencies(listing)]
    return _ListItem(_head(listing, "blocked", now), details)


def _dependencies(listing: Listing) -> Iterator[str]:
    known = [one for one in listing.dependencies if one.state != "unknown"]
    for label, met in (("Met", True), ("Not met", False)):
        if told := [f"{one.name} is {one.state}" for one in known if one.met == met]:
            yield f"{label}: {', '.join(told)}."
    if unknown := [one.name for one in listing.dependencies if one.state == "unknown"]:
        yield f"Could not be looked up: {', '.join(unknown)}."


def _undelivered(entry: Mapping[str, object]) -> _ListItem:
    head = f"{entry['issue']}: {'set aside' if entry['set_aside'] else 'waiting'}"
    return _ListItem(head, [str(entry["error"] or "")])


def _remarks(summed: Overview) -> str:
    return f"Remarks on other tasks: {_counts(summed.remarks)}." if summed.remarks else ""


def _counts(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count}" for name, count in counts.items())


def _chart(summed: Overview) -> list[str]:
    if not any(day.blocked or day.cleared for day in summed.by_day):
        return []
    most = max(1, *(day.blocked for day in summed.by_day))
    bars = []
    for day in summed.by_day:
        bar = "█" * ceil(day.blocked * min(_BAR, most) / most)
        cleared = f"({day.cleared} cleared)" if day.cleared else ""
        bars.append(
            f"{day.date} {day.blocked:>5} {' '.join(filter(None, (bar, cleared)))}".rstrip()
        )
    return bars


def _age(since: datetime, now: datetime) -> str:
    minutes = max(0, int((now - since).total_seconds() // 60))
    if minutes < 120:
        return f"{minutes} min" if minutes else "under a minute"
    return f"{minutes // 60} h" if minutes < 48 * 60 else f"{minutes // (24 * 60)} d"
