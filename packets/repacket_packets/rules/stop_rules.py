"""Subjects on which the bot alone never gives an agent leave to change code."""

import re
from collections.abc import Iterable, Iterator

from repacket_packets.issue import Issue
from repacket_packets.policy import Policy
from repacket_packets.prose import own_clauses
from repacket_packets.values import quoted

_RULED_OUT = re.compile(
    r"\b(?:no|not|never|nor|without|unlike|unrelated|\w+n['’]t)\b(?:\W+\w+){0,4}\W*$", re.IGNORECASE
)
_TOUCHES = re.compile(
    r"\b(?:touch|chang|modif|affect|involv|fix|rout(?:ing|ed|es)\b|leak|expos|bypass|skip|grant"
    r"|vulnerab|exploit|security|plain ?text|logged)",
    re.IGNORECASE,
)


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
        for text in work:
            if found := rule.search(text.replace("_", " ")) or ("_" in text and rule.search(text)):
                return f"{subject} ({_around(found)})"
        for text in (*findings, *_thread_clauses(issue, rule)):
            for found in rule.finditer(text):
                if not _RULED_OUT.search(text[max(0, found.start() - 80) : found.start()]):
                    return f"{subject} ({_around(found)})"
    return None


def _thread_clauses(issue: Issue | None, rule: re.Pattern[str]) -> Iterator[str]:
    if issue:
        comments = (c.body for c in issue.comments if c.trusted and not c.ours)
        for text in filter(rule.search, (issue.body, *comments)):
            yield from filter(_TOUCHES.search, own_clauses(text))


def _around(found: re.Match[str]) -> str:
    start = found.string.rfind(" ", 0, max(0, found.start() - 40)) + 1
    start = max(start, found.start() - 60)
    return quoted(("…" if start else "") + found.string[start : start + 400], 100)
