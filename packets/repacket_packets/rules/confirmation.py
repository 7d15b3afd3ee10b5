"""Whether a defect is confirmed. Only the packet and people with write access have a say."""

import re
from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache
from typing import Literal, NamedTuple

from repacket_packets.issue import Issue
from repacket_packets.labels import find_label
from repacket_packets.policy import Policy
from repacket_packets.prose import is_agent_note, own_clauses
from repacket_packets.rules.assent import confirms, goes_ahead
from repacket_packets.rules.clauses import plain
from repacket_packets.rules.dissent import Objection, objection
from repacket_packets.rules.reservations import reconsiders, reservation
from repacket_packets.values import quoted

Standing = Literal["confirmed"] | Objection


class Stance(NamedTuple):
    standing: Standing
    shown_by: str


_BUT_NOT = re.compile(r"not (?:the|this|that|your) ")  # "the warning, but not the crash"
_CODE_READ = re.compile(r"\b(?:code|read|reading|inspection)\b")
_DETAILS = {
    "the version": re.compile(r"\bv?\d+\.\d+\.\d+\b|\bv\d+\.\d|\b(?:version|commit|build)\W+\w*\d"),
    "steps to reproduce": re.compile(r"\bsteps\b|\bto reproduce\b|^ {0,3}1[.)] ", re.MULTILINE),
    "the session id": re.compile(r"\bses_\w{6}|\b[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-"),
    "logs": re.compile(r"```|~~~|\.log\b|\btraceback\b|\bstack trace\b"),
}


def issue_stance(issue: Issue | None, labels: Collection[str], policy: Policy) -> Stance | None:
    """The last word on an issue that has no packet."""
    return reply(issue, labels, policy) or as_reported(issue, labels, policy)


def packet_stance(texts: Iterable[str]) -> Stance | None:
    """A packet's fields have no order, so any outright doubt in them prevails."""
    in_packet = [said for text in texts if (said := last_word(text))]
    for standing in ("withdrawn", "unconfirmed", "confirmed", "doubted"):
        if said := next((each for each in in_packet if each.standing == standing), None):
            return said
    return None


def as_reported(issue: Issue | None, labels: Collection[str], policy: Policy) -> Stance | None:
    """A label that confirms the defect, or else the issue's own body."""
    if label := find_label(labels, policy.confirmed_labels):
        return Stance("confirmed", f"the label {quoted(label)}")
    return last_word(issue.body) if issue and issue.trusted else None


def reply(issue: Issue | None, labels: Collection[str], policy: Policy) -> Stance | None:
    """What those with write access made of the report."""
    if label := find_label(labels, policy.unconfirmed_labels):
        return Stance("unconfirmed", f"the label {quoted(label)}")
    bodies = [comment.body for comment in issue.trusted_comments] if issue else []
    newest, cleared, answered = None, False, False
    for body in reversed(bodies):
        by_person = not is_agent_note(body)
        said = last_word(body, by_person=by_person)
        standing = said.standing if said else None
        # No confirmation answers "not now", and no agent overrules a person's "not a bug".
        if (standing == "declined" and not cleared) or (
            standing == "withdrawn" and by_person and not answered
        ):
            return said
        if not (cleared and standing in ("declined", "doubted")):
            newest = newest or said
        cleared = cleared or (by_person and gives_leave(body))
        answered = answered or (by_person and standing == "confirmed")
    return newest


def gives_leave(markdown: str) -> bool:
    return any(goes_ahead(plain(clause)) for clause in own_clauses(markdown))


@lru_cache(maxsize=32)  # `unclear_reply` goes over the comments that `reply` has read
def last_word(markdown: str, *, by_person: bool = False) -> Stance | None:
    """A code read confirms a defect even where nobody could reproduce it."""
    said: list[Stance] = []
    second_thoughts = False
    for clause in own_clauses(markdown):
        text = plain(clause)
        standing = _standing(text, by_person)
        # A doubt that follows "actually" takes back what came before it.
        if standing == "doubted" and (second_thoughts or (reconsiders(text) and objection(text))):
            standing = "unconfirmed"
        if said and said[-1].standing == "confirmed" and _BUT_NOT.match(text):
            standing = "unconfirmed"
        second_thoughts = second_thoughts or (by_person and reconsiders(text))
        if standing:
            said.append(Stance(standing, quoted(clause)))
    return _weightiest(said)


def _weightiest(said: Sequence[Stance]) -> Stance | None:
    declined = [each for each in said if each.standing == "declined"]
    firm = [each for each in said if each.standing != "doubted"]
    return (declined or firm or said)[-1] if said else None


def _standing(text: str, by_person: bool) -> Standing | None:
    against, hinted = objection(text), reservation(text) if by_person else None
    if against == "withdrawn" or hinted == "declined":
        return against if against == "withdrawn" else hinted
    if against == "unconfirmed" or not confirms(text):
        return against or hinted
    return "doubted" if (against or hinted) and not _CODE_READ.search(text) else "confirmed"


def missing_details(packet_texts: Iterable[str], issue: Issue | None) -> list[str]:
    """What a reproduction needs and nobody has given. Anyone may supply these."""
    texts = list(packet_texts)
    if issue:
        texts += issue.title, issue.body, *(c.body for c in issue.comments if not c.ours)
    # Asking for a thing is not giving it.
    told = "\n".join(
        line
        for text in texts
        for line in text.lower().splitlines()
        if not re.search(r"\b(?:please|needs?|no|missing|without|awaiting|waiting)\b|\?$", line)
        or re.search(r"\d", line)
    )
    about_sessions = any("session" in text.lower() for text in texts)
    return [
        name
        for name, given in _DETAILS.items()
        if not given.search(told) and (about_sessions or name != "the session id")
    ]
