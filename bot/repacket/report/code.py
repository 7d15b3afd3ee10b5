"""Code-read evidence, as lines for the next agent's packet and as Markdown for the comment."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Protocol
from urllib.parse import quote as url_quote

from repacket.evidence.code.reading import CheckedCitation, CheckedClaim, CodeReading, Commit, Place
from repacket.report.text import quote
from repacket_packets.context import Evidence

if TYPE_CHECKING:
    from repacket.evidence.code.leads import Lead

MAX_LINES = 20
# Characters of Markdown for each section; with the opening lines they stay under 12,000.
_ROOM = {"Claims": 2500, "Citations": 5500, "Leads": 3000}
_LEADS = 5
_EXCERPTS = 3
_COMMITS = 3
_STATUSES = ("gone", "changed", "moved", "ambiguous", "intact", "not found", "not followed")
_VERDICTS = {
    "no_longer_holds": "no longer holds",
    "holds": "holds",
    "unchecked": "could not be checked",
}


class _Style(Protocol):
    def code(self, text: str) -> str: ...
    def words(self, text: str) -> str: ...
    def strong(self, text: str) -> str: ...
    def place(self, place: Place) -> str: ...
    def commit(self, commit: str) -> str: ...


class _Plain:
    def code(self, text: str) -> str:
        return " ".join(quote(text, "terminal", limit=200).split())

    words = strong = code

    def place(self, place: Place) -> str:
        return self.code(str(place))

    def commit(self, commit: str) -> str:
        return commit[:10]


class _Markdown:
    def __init__(self, repo_url: str, commit: str) -> None:
        self._url = repo_url.rstrip("/")
        self._commit = commit

    def code(self, text: str) -> str:
        return quote(text, "code", limit=200)

    def words(self, text: str) -> str:
        return quote(text, limit=200)

    def strong(self, text: str) -> str:
        return f"**{text}**"

    def place(self, place: Place) -> str:
        url = f"{self._url}/blob/{self._commit}/{url_quote(place.path)}"
        if place.start:
            # GitHub renders these files, and a rendered file has no line anchors.
            is_rendered = re.search(r"\.(?:md|mdx|markdown|rst|adoc|csv|tsv)$", place.path, re.I)
            url += f"{'?plain=1' if is_rendered else ''}#L{place.start}"
            url += f"-L{place.end}" if place.end and place.end != place.start else ""
        return f"[{self.code(str(place))}]({url})"

    def commit(self, commit: str) -> str:
        return f"[`{commit[:10]}`]({self._url}/commit/{commit})"


def code_evidence(reading: CodeReading, *, repo_url: str) -> Evidence | None:
    """`repo_url` must be that of the repository that was read."""
    citations = _worth_showing(reading.citations)
    if not reading.commit or not (citations or reading.claims or reading.leads):
        return None
    plain = _Plain()
    claims = sorted(reading.claims, key=lambda claim: list(_VERDICTS).index(claim.verdict))
    leads = reading.leads[:_LEADS]
    news = [one for one in citations if _status(one) in ("gone", "changed", "moved")]
    lines = [
        *(_claim(one, plain) for one in claims if one.verdict == "no_longer_holds"),
        *(_citation(one, plain) for one in news),
        *(_claim(one, plain) for one in claims if one.verdict == "holds"),
        *(_citation(one, plain) for one in citations[len(news) :]),
    ][: MAX_LINES - len(leads)]
    lines += (f"Lead, not a cause: {_lead(lead, plain)}" for lead in leads)
    summary = f"Static read at {reading.commit[:10]}: {_tally(citations, claims, len(leads))}."
    return Evidence(
        source="code",
        summary=summary,
        lines=tuple(f"Code read at {reading.commit[:12]}: {line}" for line in lines),
        markdown=_markdown(reading, citations, claims, _Markdown(repo_url, reading.commit)),
        moved=tuple(_citation(one, plain) for one in news if one.status == "moved")[:MAX_LINES],
        gone=tuple(plain.code(str(one.citation)) for one in news if one.status == "gone")[
            :MAX_LINES
        ],
    )


def terminal_lines(reading: CodeReading) -> Iterator[str]:
    plain = _Plain()
    if reading.commit:
        yield f"  Static read at {plain.commit(reading.commit)}"
        citations = [_citation(one, plain) for one in reading.citations]
        claims = [_claim(one, plain) for one in reading.claims]
    else:
        yield "  No code was read. Add --checkout DIR to check citations and to find leads."
        citations = [plain.code(str(one.citation)) for one in reading.citations]
        claims = [plain.words(one.text) for one in reading.claims]
    leads = [_lead(lead, plain) for lead in reading.leads]
    for title, items in (("Citations", citations), ("Claims", claims), ("Leads", leads)):
        yield f"  {title}:" if items else f"  {title}: none"
        yield from (f"    {item}" for item in items)


def json_fields(reading: CodeReading) -> dict[str, object]:
    citations = [
        {
            **Place(one.citation.path, one.citation.start, one.citation.end)._asdict(),
            "status": one.status,
            "now": one.now._asdict() if one.now else None,
            "note": one.note,
            "cited_at": one.cited_at,
            "candidates": [place._asdict() for place in one.candidates],
            "commits": [commit._asdict() for commit in one.commits],
        }
        for one in reading.citations
    ]
    claims = [
        {
            "text": one.text,
            "verdict": one.verdict,
            "note": one.note,
            "matches": [place._asdict() for place in one.matches],
        }
        for one in reading.claims
    ]
    leads = [
        {"path": one.path, "start": one.start, "end": one.end, "why": one.why, "tests": one.tests}
        for one in reading.leads
    ]
    return {"citations": citations, "claims": claims, "leads": leads, "commit": reading.commit}


def _worth_showing(citations: Iterable[CheckedCitation]) -> list[CheckedCitation]:
    """Once each, news first, and none that is outside the repository."""
    shown = {
        (str(one.citation), one.status, one.now): one
        for one in citations
        if (one.status != "unchecked" or one.now or one.origin_missing)
    }
    return sorted(
        shown.values(), key=lambda one: (_STATUSES.index(_status(one)), not one.citation.start)
    )


def _status(checked: CheckedCitation) -> str:
    if checked.status == "gone" and not checked.existed:
        return "not found"
    return "not followed" if checked.status == "unchecked" else checked.status


def _tally(citations: list[CheckedCitation], claims: list[CheckedClaim], leads: int) -> str:
    parts = []
    for name, words in (
        ("citations", map(_status, citations)),
        ("claims", (_VERDICTS[claim.verdict] for claim in claims)),
    ):
        if counts := Counter(words):
            parts.append(f"{name} ({', '.join(f'{word}: {n}' for word, n in counts.items())})")
    if leads:
        parts.append("1 lead" if leads == 1 else f"{leads} leads")
    return "; ".join(parts)


def _citation(checked: CheckedCitation, style: _Style) -> str:
    line = f"{style.code(str(checked.citation))} {style.strong(_status(checked))}"
    if checked.now:
        joiner = {"moved": " to", "changed": ", now", "intact": " at"}
        line += f"{joiner.get(checked.status, ', in')} {style.place(checked.now)}"
    if checked.note:
        line += f" ({checked.note})"
    if checked.candidates:
        line += ": " + " or ".join(map(style.place, checked.candidates[:3]))
        line += " or another" if len(checked.candidates) > 3 else ""
    if checked.commits:
        line += "; touched by " + ", ".join(_commit(c, style) for c in checked.commits[-_COMMITS:])
        if (earlier := len(checked.commits) - _COMMITS) > 0:
            line += f" and {earlier} earlier"
    return line


def _commit(commit: Commit, style: _Style) -> str:
    subject = quote(commit.subject, "terminal", limit=70)
    return f"{style.commit(commit.id)} ({commit.date}, {style.words(subject)})"


def _claim(claim: CheckedClaim, style: _Style) -> str:
    words = style.words(claim.text.replace("`", ""))
    line = f"“{words}” {style.strong(_VERDICTS[claim.verdict])}"
    line += f" ({claim.note})" if claim.note else ""
    return line + (": " + ", ".join(map(style.place, claim.matches)) if claim.matches else "")


def _lead(lead: "Lead", style: _Style) -> str:
    line = f"{style.place(Place(lead.path, lead.start, lead.end))}: {style.words(lead.why)}"
    tests = ", ".join(style.place(Place(test)) for test in lead.tests[:2])
    return f"{line}; nearest tests: {tests}" if tests else line


def _markdown(
    reading: CodeReading,
    citations: list[CheckedCitation],
    claims: list[CheckedClaim],
    style: _Markdown,
) -> str:
    assert reading.commit
    parts = [
        f"A static read of the code at {style.commit(reading.commit)}. "
        "Nothing was run or reproduced" + (", and a lead is not a cause." if reading.leads else ".")
    ]
    if reading.shallow and any(one.origin_missing for one in citations):
        parts.append(
            "The clone is shallow, so some citations could not be followed. "
            "Check out with `fetch-depth: 0` to follow them."
        )
    sections = {
        "Claims": [f"- {_claim(claim, style)}" for claim in claims],
        "Citations": list(_citation_items(citations, style)),
        "Leads": [f"- {_lead(lead, style)}" for lead in reading.leads[:_LEADS]],
    }
    for title, items in sections.items():
        if items:
            parts += [f"**{title}**", "\n".join(_fitting(items, _ROOM[title]))]
    return "\n\n".join(parts)


def _citation_items(citations: list[CheckedCitation], style: _Markdown) -> Iterator[str]:
    excerpts = 0
    for checked in citations:
        item = f"- {_citation(checked, style)}"
        if checked.excerpt.strip() and (excerpts := excerpts + 1) <= _EXCERPTS:
            block = quote(checked.excerpt, "block", limit=700)
            item += "".join(f"\n  {line}" for line in block.split("\n"))
        yield item


def _fitting(items: list[str], room: int) -> list[str]:
    """Whole items only: a cut could leave a fence or a link open."""
    kept = []
    for item in items:
        if len(item) < room:
            room -= len(item) + 1
            kept.append(item)
    left_out = len(items) - len(kept)
    return [*kept, f"- and {left_out} more"] if left_out else kept
