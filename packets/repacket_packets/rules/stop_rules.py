"""Subjects on which the bot alone never gives an agent leave to change code."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain, filterfalse

from repacket_packets.issue import Issue
from repacket_packets.policy import Policy
from repacket_packets.prose import own_clauses
from repacket_packets.sensitive import is_look_alike, may_match
from repacket_packets.values import quoted

# A bare negation rules nothing out: "never checks the password" is the defect itself.
_SET_ASIDE = re.compile(
    r"(?:\b(?:unlike|unrelated to|nothing to do with|ruled? out|no (?:pending|open|outstanding))"
    r"|(?:\bnot|n['’]t|\bnever|\bnothing(?: here)?|\bwithout)"
    r" (?:touch\w*|affect\w*|involv\w+|chang\w+|related to|about|caused by|waiting (?:on|for))"
    r")(?:,? [\w-]+){0,4} $",
    re.IGNORECASE,
)
_NOT_A = re.compile(r"(?:\bno|(?:\bnot|n['’]t)(?: an?)?)(?:,? [\w-]+){0,3}[ -]$", re.IGNORECASE)
_AT_STAKE = re.compile(
    r"(?:^|(?:,? [\w-]+){0,4}[ -])(?:impact|implications?|risk|concerns?|issue|problem|bug|related"
    r"|relevant|sensitive|angle|vulnerability|involved|pending|touched|affected)\b",
    re.IGNORECASE,
)
_CLEARED = re.compile(
    r"(?: \w+){0,2} (?:is|are|was|were)"
    r"(?: unaffected| untouched| unrelated| ruled out"
    r"|(?: not|n['’]t) (?:involved|affected|touched))"
    r"|(?: impact| risk)?: (?:none|no|n/a)\W*$",
    re.IGNORECASE,
)
_TOUCHES = re.compile(
    r"\b(?:touch|chang|modif|affect|involv|fix|rout(?:ing|ed|es)\b|leak|expos|bypass|skip|grant"
    r"|vulnerab|exploit|attack|security|plain ?text|logged|print|dump|echo|writ(?:es|ten)|visible"
    r"|contain|includ|ends? up|shows? up|rotat|careful|sensitive|injection|traversal|xss|cve-"
    r"|cause|culprit|lives in|code path|never|forward|drop)",
    re.IGNORECASE,
)
_WORD_BREAK = re.compile(r"_|(?<=[a-z]{2})(?=[A-Z][a-z])")
_SYMPTOM_WORDS = 4  # so long a match describes a fault, and does not just name a subject


def stop_rule(
    work: Iterable[str], findings: Iterable[str], issue: Issue | None, policy: Policy
) -> str | None:
    """The subject that the work touches, and the words that show it.

    Any mention counts in what describes the `work`. Among `findings` a subject may also be named
    to rule it out, and a thread wanders, so there the sentence must say that it is touched.
    """
    work, findings = [*work, *([issue.title] if issue else [])], list(findings)
    for subject, pattern in policy.stop_rules.items():
        if not pattern:
            continue
        rule = re.compile(pattern, re.IGNORECASE)
        named = (found for text in work for found in _mentions(rule, text))
        noted = (found for text in findings for found in _mentions(rule, text))
        standing = filterfalse(_ruled_out, chain(noted, _in_thread(issue, rule)))
        if found := next(chain(named, standing), None):
            return f"{subject} ({_around(found)})"
    return None


def _mentions(rule: re.Pattern[str], text: str) -> Iterator[re.Match[str]]:
    """In the text as it is, and with its identifiers cut into words."""
    for spelling in dict.fromkeys((text, _WORD_BREAK.sub(" ", text))):
        if may_match(rule, spelling):
            yield from filterfalse(is_look_alike, rule.finditer(spelling))


def _in_thread(issue: Issue | None, rule: re.Pattern[str]) -> Iterator[re.Match[str]]:
    if issue is None:
        return
    for text in (issue.body, *(comment.body for comment in issue.trusted_comments)):
        for clause in own_clauses(text) if any(_mentions(rule, text)) else ():
            touches = _TOUCHES.search(clause)
            for found in _mentions(rule, clause):
                if touches or len(found[0].split()) >= _SYMPTOM_WORDS:
                    yield found


def _ruled_out(found: re.Match[str]) -> bool:
    before = found.string[max(0, found.start() - 80) : found.start()]
    after = found.string[found.end() : found.end() + 80]
    return bool(
        _SET_ASIDE.search(before)
        or _CLEARED.match(after)
        or (_NOT_A.search(before) and (_AT_STAKE.match(after) or _AT_STAKE.match(found[0])))
    )


def _around(found: re.Match[str]) -> str:
    start = found.string.rfind(" ", 0, max(0, found.start() - 40)) + 1
    start = max(start, found.start() - 60)
    return quoted(("…" if start else "") + found.string[start : start + 400], 100)
