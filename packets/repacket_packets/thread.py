"""Reads what bears on leave to change code: who took which side, and what the subject is."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from repacket_packets.facts import Facts, Remark, SensitiveSubject, Thread
from repacket_packets.issue import Issue
from repacket_packets.labels import find_label
from repacket_packets.plan import Scope
from repacket_packets.policy import Policy
from repacket_packets.reader.base import OFFLINE, SCOPE, STANCE, SUBJECT, Reader, Reading, Stance
from repacket_packets.record import without_our_evidence
from repacket_packets.scope import as_text
from repacket_packets.text.details import missing_details
from repacket_packets.text.issue_form import report_of
from repacket_packets.text.markdown import own_words
from repacket_packets.text.notes import Note, note_in, prose_of
from repacket_packets.text.provenance import Text
from repacket_packets.text.redact import redact
from repacket_packets.text.references import without_mentions
from repacket_packets.text.stop_rules import matching_rule
from repacket_packets.values import moment, texts

MOST_CHARACTERS = 60_000  # of trusted prose; a thread with more counts as not read whole

HEADER = "a note's header"

_OPENING = 1_500  # characters of a report that tell its subject
# Their names in a question, and in `policy.stop_rules`, where an empty pattern turns one off.
_SUBJECTS = {
    "security": "security",
    "secrets": "secrets",
    "approvals": "approval or permission routing",
}


def trusted_texts(issue: Issue) -> list[Text]:
    """The comments of trusted authors, less our own; oldest first."""
    return [comment.text for comment in issue.comments if comment.trusted and not comment.ours]


def read_thread(facts: Facts, policy: Policy, reader: Reader) -> Thread:
    issue = facts.context.issue
    comments = trusted_texts(issue) if issue else []
    notes = [note_in(text.words) for text in comments]
    headers = [_header_stance(note, policy) for note in notes]
    unheaded = [
        _prose(text, note)
        for text, note, header in zip(comments, notes, headers, strict=True)
        if header is None
    ]
    report = [_prose(issue.report)] if issue and issue.trusted else []
    in_packet = _packet_words(facts)
    prose = [*unheaded, *report, _ours(*in_packet)]
    if (issue and issue.older_comments) or sum(len(t.words) for t in prose) > MOST_CHARACTERS:
        return Thread(whole=False)

    stances = reader.read(STANCE, prose, for_promotion=True)
    read = iter(stances)
    seen = _seen(facts, comments, notes)
    remarks = tuple(
        Remark(_who(text, note), header or next(read), note is not None, place < seen)
        for place, (text, note, header) in enumerate(zip(comments, notes, headers, strict=True))
    )
    sensitive, subjects = _subject(facts, prose, policy, reader)
    scopes = _checked_scope(facts, reader)
    readings: list[Reading[Any]] = [*stances, *subjects, *scopes]
    failures = {reading.failure for reading in readings if reading.failure}
    is_disputed = any(scope.guess != "implementation" for scope in scopes)
    everyone = (
        [issue.title, issue.body, *(c.body for c in issue.comments if not c.ours)] if issue else []
    )
    return Thread(
        whole=True,
        comments=remarks,
        report=Remark("the issue's body", next(read), seen=True) if report else None,
        packet=Remark("the packet", _packet_stance(next(read), facts, reader), True, seen=True),
        sensitive=sensitive,
        missing_details=missing_details([*in_packet, *everyone]),
        readers=tuple(dict.fromkeys(reading.reader for reading in readings if reading.reader)),
        failure=max(failures, default="disputed" if is_disputed else None),
    )


def _packet_words(facts: Facts) -> list[str]:
    """What the packet says of the defect, less the evidence that we added ourselves."""
    evidence = texts(without_our_evidence(facts.packet.payload))
    words = [*facts.packet.texts("payload.problem", "body"), *evidence]
    # A pointer to another issue reads as "tracked elsewhere"; one to its own must not.
    ref = facts.packet.issue_ref
    return [without_mentions(text, ref) for text in words] if ref else words


def _findings(facts: Facts) -> list[Text]:
    """The packet's body and lines of evidence, one by one, for the offline reader alone."""
    problem = facts.packet.texts("payload.problem")
    return [Text(_ours(words).words) for words in _packet_words(facts) if words not in problem]


def _packet_stance(whole: Reading[Stance], facts: Facts, reader: Reader) -> Reading[Stance]:
    """One line may confirm or deny a defect, though the packet as a whole only tells it."""
    if whole.answer in STANCE.stops:
        return whole
    lines = reader.read(STANCE, _findings(facts))
    by_answer = {line.answer: line for line in lines if line.answer != "neutral"}
    confirming = by_answer.get("confirms") if whole.reader == OFFLINE or not whole.leaning else None
    return by_answer.get("against") or by_answer.get("doubts") or confirming or whole


def _ours(*fields: str) -> Text:
    """The own words of fields of the task, which is the fleet's and so trusted."""
    return Text("\n".join(own_words(redact(field)) for field in fields), trusted=True)


def _checked_scope(facts: Facts, reader: Reader) -> list[Reading[Scope]]:
    """The criteria that a fix would have, read once more for a reader that checks promotions."""
    lists = (facts.criteria, facts.offered)
    change = next((each for each in lists if each.reading.guess == "implementation"), None)
    criteria = as_text(change.items) if change else None
    return reader.read(SCOPE, [criteria] if criteria else [], for_promotion=True)


def _header_stance(note: Note | None, policy: Policy) -> Reading[Stance] | None:
    """None if the header does not tell, and the note's words must be read."""
    if note is None:
        return None
    verdict = note.fields.get("verdict", "")
    if side := policy.verdict(verdict):
        return Reading(side, 1.0, HEADER, f"verdict={verdict}")
    if note.state == "pr-opened":
        return Reading("against", 1.0, HEADER, f"state={note.fields['state']}")
    return Reading("neutral", 1.0, HEADER) if note.is_bookkeeping else None


def _prose(text: Text, note: Note | None = None) -> Text:
    """It is redacted first, as a secret that is cut into sentences can no longer be told."""
    words = prose_of(redact(note.body if note else text.words))
    if verdict := note.fields.get("verdict") if note else None:
        words = f"Verdict: {redact(verdict).replace('_', ' ').replace('-', ' ')}\n{words}"
    return replace(text, words=words)


def _who(text: Text, note: Note | None) -> str:
    what = "an agent's note" if note else "a comment"
    return f"{what} by {text.author}" if text.author else what


def _seen(facts: Facts, comments: Sequence[Text], notes: Sequence[Note | None]) -> int:
    """How many of the comments the worker had before it when it asked for this repair."""
    if facts.blocker.answer not in ("kind", "criteria", "exclusion"):
        return 0
    worked_at = facts.task.worked_at
    count = 0
    for place, (text, note) in enumerate(zip(comments, notes, strict=True), 1):
        if (written := moment(text.written_at)) and worked_at:
            count = place if written <= worked_at else count
        elif note and note.state == "blocked" and note.fields.get("task") == str(facts.task.id):
            count = place
    return count


def _subject(
    facts: Facts, prose: Sequence[Text], policy: Policy, reader: Reader
) -> tuple[SensitiveSubject | None, list[Reading[Any]]]:
    """A label or a stop rule decides first. Also returns the readings that were made."""
    packet, issue = facts.packet, facts.context.issue
    marks = [*sorted(facts.labels), *packet.texts("payload.risk.flags")]
    if mark := find_label(marks, policy.sensitive_labels):
        return SensitiveSubject("a subject that is marked as sensitive", mark), []
    claim = packet.texts("payload.issue.title", "payload.problem") or packet.texts("title")
    demands = packet.texts("title", "payload.acceptance", "payload.tests", "payload.scope.include")
    reported = [redact(issue.title), redact(issue.body)] if issue else []
    searched = [*claim, *demands, *marks, *reported, facts.task.blocker, *(t.words for t in prose)]
    if found := matching_rule(policy.stop_rules, searched):
        return SensitiveSubject(*found), []

    work = [_ours(words) for words in dict.fromkeys(claim)]
    work += filter(None, (as_text(each.items) for each in (facts.criteria, facts.offered)))
    if issue:
        work.append(replace(issue.report, words=report_of(*reported)[:_OPENING]))
    work += [_ours(*flags)] if (flags := packet.texts("payload.risk.flags")) else []
    # A thread wanders, so there and in the evidence a mere leaning does not count.
    asides = [*prose[:-1], *_findings(facts), Text(redact(facts.task.blocker)[:_OPENING])]
    asides += map(Text, packet.texts("payload.scope.include"))
    of_work = reader.read(SUBJECT, work, for_promotion=True)
    sure = [reading for reading in reader.read(SUBJECT, asides) if reading.answer]
    for reading in (*of_work, *sure):
        name = _SUBJECTS.get(reading.guess or "")
        if name and policy.stop_rules.get(name) != "":
            return SensitiveSubject(name, reading.quote, reading.reader), of_work
    return None, of_work
