"""Code-read evidence, as lines for the next agent's packet and as Markdown for the comment."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, replace
from urllib.parse import quote as url_quote

from repacket.evidence.code.checked import (
    CheckedCitation,
    CheckedClaim,
    CodeReading,
    Commit,
    Lead,
    Place,
)
from repacket.report.text import quote
from repacket_packets.context import Evidence
from repacket_packets.text.provenance import Computed, PacketLine, Text

MAX_LINES = 20
# Characters of Markdown for each section; with the opening lines they stay under 12,000.
_ROOM = {"Claims": 2500, "Citations": 5500, "Leads": 3000}
SHOWN_LEADS = 5
_EXCERPTS = 3
_COMMITS = 3
_REPORTER = "From a reporter"
_STATUSES = ("gone", "changed", "moved", "ambiguous", "intact", "not found", "not followed")
_VERDICTS = {
    "no_longer_holds": "no longer holds",
    "holds": "holds",
    "unchecked": "could not be checked",
}


class _PlainStyle:
    """How names, words, places and commits are written on a terminal and in a packet."""

    def code(self, text: str) -> str:
        return " ".join(quote(text, "terminal", limit=200).split())

    words = strong = code

    def place(self, place: Place) -> str:
        return self.code(str(place))

    def commit(self, commit: str) -> str:
        return commit[:10]


class _MarkdownStyle(_PlainStyle):
    """The same in a comment, where places and commits are links."""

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


_PLAIN = _PlainStyle()


def code_evidence(reading: CodeReading, *, repo_url: str) -> Evidence | None:
    """`repo_url` must be that of the repository that was read."""
    citations = _worth_showing(reading.citations)
    if not reading.commit or not (citations or reading.claims or reading.leads):
        return None
    claims = sorted(reading.claims, key=lambda claim: list(_VERDICTS).index(claim.verdict))
    tally = _tally(citations, claims, len(reading.leads[:SHOWN_LEADS]))
    cited = [(one, name) for one in citations if (name := _name_in_packet(one))]
    moved = (PacketLine.of(*_citation_parts(*pair)) for pair in cited if pair[0].status == "moved")
    gone = (PacketLine.of(name) for one, name in cited if _status(one) == "gone")
    files = [(one.then.path, one) for one in citations if one.then]
    surviving = {path for path, one in files if _status(one) != "gone" or one.file_now}
    return Evidence(
        source="code",
        summary=f"Static read at {reading.commit[:10]}: {tally}.",
        lines=_packet_lines(reading, cited, claims),
        markdown=_markdown(reading, citations, claims, _MarkdownStyle(repo_url, reading.commit)),
        moved=_first_distinct(moved),
        gone=_first_distinct(gone),
        renamed={
            path: one.file_now for path, one in files if one.file_now and one.file_now != path
        },
        deleted=tuple(sorted({path for path, _ in files} - surviving)),
    )


def _packet_lines(
    reading: CodeReading,
    cited: Sequence[tuple[CheckedCitation, Text | Computed]],
    claims: Sequence[CheckedClaim],
) -> tuple[PacketLine, ...]:
    """News first. Of what a stranger wrote, only the places that git confirms are here."""
    assert reading.commit
    trusted = [claim for claim in claims if claim.text.trusted]
    news = sum(_status(one) in ("gone", "changed", "moved") for one, _ in cited)
    leads = [_lead_parts(lead, reading.leads_for) for lead in reading.leads[:SHOWN_LEADS]]
    found = [
        *(_claim_parts(claim) for claim in trusted if claim.verdict == "no_longer_holds"),
        *(_citation_parts(*pair) for pair in cited[:news]),
        *(_claim_parts(claim) for claim in trusted if claim.verdict == "holds"),
        *(_citation_parts(*pair) for pair in cited[news:]),
    ][: MAX_LINES - len(leads)]
    opening = Computed(f"Code read at {reading.commit[:12]}: ")
    nothing: list[Text | Computed] = [Computed("no citation or claim can be passed on as checked.")]
    return _first_distinct(PacketLine.of(opening, *parts) for parts in found + leads or [nothing])


def _name_in_packet(checked: CheckedCitation) -> Text | Computed | None:
    """A trusted author's citation as it was written; another's as far as git confirms it."""
    if checked.written.trusted:
        return _plain_text(checked.written, checked.written.words)
    if checked.then and _status(checked) != "not found":
        return Computed(_PLAIN.place(checked.then))
    return None


def _citation_parts(checked: CheckedCitation, name: Text | Computed) -> list[Text | Computed]:
    return [name, Computed(f" {_fate(checked, _PLAIN)}")]


def _claim_parts(claim: CheckedClaim) -> list[Text | Computed]:
    words = _plain_text(claim.text, claim.text.words.replace("`", ""))
    return [Computed("“"), words, Computed(f"” {_verdict(claim, _PLAIN)}")]


def _lead_parts(lead: Lead, issue: Text | None) -> list[Text | Computed]:
    """A lead's reason repeats words of the issue, so it is as trusted as the issue's author."""
    place = Computed(f"Lead, not a cause: {_PLAIN.place(Place(lead.path, lead.start, lead.end))}")
    why = [_plain_text(issue, f": {lead.why}")] if issue and issue.trusted else []
    return [place, *why, Computed(_nearest_tests(lead, _PLAIN))]


def _plain_text(source: Text, words: str) -> Text:
    return replace(source, words=_PLAIN.words(words))


def _first_distinct(lines: Iterable[PacketLine]) -> tuple[PacketLine, ...]:
    return tuple(dict.fromkeys(lines))[:MAX_LINES]


def terminal_lines(reading: CodeReading) -> Iterator[str]:
    if reading.commit:
        yield f"  Static read at {_PLAIN.commit(reading.commit)}"
        citations = [_citation(one, _PLAIN) for one in reading.citations]
        claims = [_claim(one, _PLAIN) for one in reading.claims]
    else:
        yield "  No code was read. Add --checkout DIR to check citations and to find leads."
        citations = [_PLAIN.code(str(one.citation)) for one in reading.citations]
        claims = [_PLAIN.words(one.text.words) for one in reading.claims]
    leads = [_lead(lead, _PLAIN) for lead in reading.leads]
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
            "text": one.text.words,
            "verdict": one.verdict,
            "note": one.note,
            "matches": [place._asdict() for place in one.matches],
        }
        for one in reading.claims
    ]
    leads = [asdict(lead) for lead in reading.leads]
    return {"citations": citations, "claims": claims, "leads": leads, "commit": reading.commit}


def _worth_showing(citations: Iterable[CheckedCitation]) -> list[CheckedCitation]:
    """Once each, as a trusted author's if one made it; news first; none that is outside."""
    shown = {
        (str(one.citation), one.status, one.now, one.written.trusted): one
        for one in citations
        if (one.status != "unchecked" or one.now or one.origin_missing)
    }
    kept = (one for key, one in shown.items() if key[3] or (*key[:3], True) not in shown)
    return sorted(kept, key=lambda one: (_STATUSES.index(_status(one)), not one.citation.start))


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


def _citation(checked: CheckedCitation, style: _PlainStyle) -> str:
    return f"{style.code(checked.written.words)} {_fate(checked, style)}"


def _fate(checked: CheckedCitation, style: _PlainStyle) -> str:
    """What git says of a citation, with no word of its author's."""
    line = style.strong(_status(checked))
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


def _commit(commit: Commit, style: _PlainStyle) -> str:
    subject = quote(commit.subject, "terminal", limit=70)
    return f"{style.commit(commit.id)} ({commit.date}, {style.words(subject)})"


def _claim(claim: CheckedClaim, style: _PlainStyle) -> str:
    return f"“{style.words(claim.text.words.replace('`', ''))}” {_verdict(claim, style)}"


def _verdict(claim: CheckedClaim, style: _PlainStyle) -> str:
    line = style.strong(_VERDICTS[claim.verdict])
    line += f" ({claim.note})" if claim.note else ""
    return line + (": " + ", ".join(map(style.place, claim.matches)) if claim.matches else "")


def _lead(lead: Lead, style: _PlainStyle) -> str:
    place = style.place(Place(lead.path, lead.start, lead.end))
    return f"{place}: {style.words(lead.why)}{_nearest_tests(lead, style)}"


def _nearest_tests(lead: Lead, style: _PlainStyle) -> str:
    tests = ", ".join(style.place(Place(test)) for test in lead.tests[:2])
    return f"; nearest tests: {tests}" if tests else ""


def _item(line: str, source: Text) -> str:
    """A list item, which says so if it holds the words of someone who is not trusted."""
    return f"- {line}" if source.trusted else f"- {_REPORTER}: {line}"


def _markdown(
    reading: CodeReading,
    citations: list[CheckedCitation],
    claims: list[CheckedClaim],
    style: _MarkdownStyle,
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
        "Claims": [_item(_claim(claim, style), claim.text) for claim in claims],
        "Citations": list(_citation_items(citations, style)),
        "Leads": [f"- {_lead(lead, style)}" for lead in reading.leads[:SHOWN_LEADS]],
    }
    is_trusted = reading.leads_for and reading.leads_for.trusted
    for title, items in sections.items():
        if items:
            whose = " (by the reporter's words)" if title == "Leads" and not is_trusted else ""
            parts += [f"**{title}**{whose}", "\n".join(_fitting(items, _ROOM[title]))]
    return "\n\n".join(parts)


def _citation_items(citations: list[CheckedCitation], style: _MarkdownStyle) -> Iterator[str]:
    excerpts = 0
    for checked in citations:
        item = _item(_citation(checked, style), checked.written)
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
