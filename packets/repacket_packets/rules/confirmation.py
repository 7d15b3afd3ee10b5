"""Whether a defect is confirmed. Only the packet and people with write access have a say."""

import re
from collections.abc import Collection, Iterable, Iterator
from typing import Literal, NamedTuple

from repacket_packets.issue import Issue
from repacket_packets.labels import find_label
from repacket_packets.policy import Policy
from repacket_packets.prose import own_clauses
from repacket_packets.values import quoted

Standing = Literal["confirmed", "not reproduced", "unconfirmed", "withdrawn"]


class Stance(NamedTuple):
    standing: Standing
    shown_by: str


def _words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})\b", re.IGNORECASE)


_NOT = r"(?:not|never|no longer|cannot|unable to|failed to|\w+n['’]t|nobody|no one)"
_DEFECT = r"(?:bug|defect|report|claim|stall|crash|fault)"
_CONFIRMS = _words(
    r"confirm(?:ed|s|ing)(?! with)|(?:i|we|can) confirm|repro['’]?e?d"
    r"|(?<!that )(?<!which )reproduc(?:ed|es|ible)|bisected to|root.caused"
    rf"|verified(?= (?:by|on|in|at|against|it|this|the {_DEFECT})\b|[.:]|$)"
    r"|(?:can|could|able to|managed to) (?:\w+ )?repro(?:duce)?|traced (?:it|this) to"
    r"|root cause(?=: )|root cause (?:is|was|found|identified)"
    r"|(?:real|valid|genuine) (?:bug|defect)|(?:found|identified) the (?:root )?cause"
    r"|bestätigt|confirmée?|confirmad[oa]|confermat[oa]"
)
_WITHDRAWS = _words(
    r"withdr(?:aw|awn|awing|ew)(?= (?:my|the|this|that|it|by)\b|\W*$)|retract(?:ed|ing)?"
    r"|(?:take|taking) (?:that |it )?back(?= my|\W*$)|disregard my|mis(?:read|diagnos\w+)"
    r"|false (?:alarm|positive)|not (?:a|an actual|a real) (?:bug|defect|stall)|never ?mind"
    r"|there(?: is|['’]s) no (?:bug|defect)|user error|already (?:fixed|handles|handled)"
    r"|work(?:s|ing) as (?:intended|designed)|(?:i|we) (?:was|were) (?:wrong|mistaken)"
    r"|(?:confirmed|verified) (?:as |that it is |it is |it's )?(?:fixed|resolved|gone)"
    r"|no longer (?:reproduc\w+|happens|occurs)"
    r"|(?:is|are|was) (?:the )?(?:expected|intended) behav\w+"
)
_DOUBTS = _words(
    rf"un(?:confirmed|verified)|{_NOT} (?:\w+ ){{0,3}}?(?:confirm(?:ed)?|verified)"
    r"|(?:yet|still|remains|needs?) to be (?:confirmed|verified|reproduced)"
)
_AWAITS = re.compile(
    r"\b(?:need(?:s|ing)?|await(?:s|ing)?|wait(?:s|ing)? (?:for|on)|pending|please"
    r"|(?:can|could) you)[ -](?:\w+ ){0,4}?(?:repro|reproduction|reproducer|confirmation"
    r"|more (?:info\w*|details)|steps to reproduce)\b"
    r"|\b(?:(?:we|i|still) need|awaiting|waiting (?:for|on)|please (?:attach|provide|send|share))"
    r" (?:\w+ ){0,2}?(?:logs?|session id|version|steps)\b",
    re.IGNORECASE,
)
# An attempt that failed. "Not reproduced" says only that none was made.
_FAILED = _words(
    r"(?:cannot|can ?not|could not|unable to|not able to|failed to|does not|nobody|no one"
    r"|(?:ca|could|does)n['’]?t) (?:\w+ ){0,3}?repro(?:duced?)?|(?:un|not )reproducible"
    r"|does(?: not|n['’]t) happen (?:for me|here)"
)
# Words before a statement that make it a wish, a condition or its own opposite.
_UNSAID = _words(
    rf"{_NOT}|no|none|nothing|neither|if|once|until|unless|when|whether|before|should|must|will"
    r"|would|may|might|to be|needs?|please|allegedly|supposedly|reportedly|nicht|pas|non|não"
)
_NEGATED = _words(rf"{_NOT}|no")
# What was confirmed is not the defect, or it was confirmed by someone who has no say.
_BESIDE_THE_POINT = _words(
    r"reporters?|customers?|users? (?:has |have )?(?:say|said|claim|confirm)\w*"
    r"|(?:is|still|verified|confirmed|no) open|duplicates?(?! \w)|no (?:duplicate|live task)s?"
    r"|by (?:a |the )?users?|receipt|likely|probably|possibly|suspected"
)
_DETAIL = _words(r"cause|hypothes[ie]s|theory|whether|why|mechanism|trigger|fix|patch")
_ABOUT_DEFECT = _words(rf"(?<!of )the {_DEFECT}")
_CODE_READ = _words(r"code|read(?:ing)?|inspection")
_DENIED = re.compile(
    r"\W{0,3}(?:(?:no|false|not yet)\W*$|(?:still )?(?:unknown|unclear|tbd|not (?:yet )?\w+\W*$))",
    re.IGNORECASE,
)
_QUOTATION = re.compile(r'"[^"]{0,400}"|“[^”]{0,400}”')
_DETAILS = {
    "the version": re.compile(r"\bv?\d+\.\d+\.\d+\b|\bv\d+\.\d|\b(?:version|commit|build)\W+\w*\d"),
    "steps to reproduce": re.compile(r"\bsteps\b|\bto reproduce\b|^ {0,3}1[.)] ", re.MULTILINE),
    "the session id": re.compile(r"\bses_\w{6}|\b[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-"),
    "logs": re.compile(r"```|~~~|\.log\b|\btraceback\b|\bstack trace\b"),
}


def stance(
    packet_texts: Iterable[str], issue: Issue | None, labels: Collection[str], policy: Policy
) -> Stance | None:
    """The last word: a label of doubt, else the newest comment, the packet, the issue's body."""
    if label := find_label(labels, policy.unconfirmed_labels):
        return Stance("unconfirmed", f"the label {quoted(label)}")
    for comment in reversed(issue.comments if issue else ()):
        if comment.trusted and not comment.ours and (said := _last_word(comment.body)):
            return said
    # A packet's fields have no order, so any outright doubt in them prevails.
    in_packet = [said for text in packet_texts if (said := _last_word(text))]
    for standing in ("withdrawn", "unconfirmed", "confirmed", "not reproduced"):
        if said := next((each for each in in_packet if each.standing == standing), None):
            return said
    if label := find_label(labels, policy.confirmed_labels):
        return Stance("confirmed", f"the label {quoted(label)}")
    return _last_word(issue.body) if issue and issue.trusted else None


def _last_word(markdown: str) -> Stance | None:
    """A code read confirms a defect even where nobody could reproduce it."""
    said = list(_stances(markdown))
    firm = [each for each in said if each.standing != "not reproduced"]
    return (firm or said)[-1] if said else None


def _stances(markdown: str) -> Iterator[Stance]:
    for clause in own_clauses(markdown):
        if standing := _standing(_QUOTATION.sub("", clause)):
            yield Stance(standing, quoted(clause))


def _standing(clause: str) -> Standing | None:
    if _asserted(_WITHDRAWS, clause):
        return "withdrawn"
    if (found := _DOUBTS.search(clause)) and not _doubts_a_detail(clause, found.end()):
        return "unconfirmed"
    if (found := _AWAITS.search(clause)) and not _NEGATED.search(clause, 0, found.start()):
        return "unconfirmed"
    confirms = _asserted(_CONFIRMS, clause) and not _BESIDE_THE_POINT.search(clause)
    if _FAILED.search(clause) and not (confirms and _CODE_READ.search(clause)):
        return "not reproduced"
    return "confirmed" if confirms else None


def _doubts_a_detail(clause: str, end: int) -> bool:
    """An unverified cause, or a check not run locally, leaves the defect itself standing."""
    subject = clause[:end] + clause[end:].partition(",")[0]
    if _ABOUT_DEFECT.search(subject):
        return False
    return bool(_DETAIL.search(subject)) or "verified locally" in subject.lower()


def _asserted(statement: re.Pattern[str], clause: str) -> bool:
    found = statement.search(clause)
    return bool(
        found
        and not clause.endswith("?")
        and not _UNSAID.search(clause, 0, found.start())
        and not _DENIED.match(clause[found.end() : found.end() + 40])
    )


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
