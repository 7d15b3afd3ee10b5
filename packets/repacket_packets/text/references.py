"""The issues, repositories and files that keys, addresses and prose name."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from repacket_packets.issue import IssueRef
from repacket_packets.plan import Retype
from repacket_packets.values import REPO

_NUMBER = r"([0-9]{1,18})(?![0-9])"
_URL = re.compile(rf"https?://[^/\s]+/(?:repos/)?({REPO})/(?:issues|pulls?)/{_NUMBER}")
_KEY_REPO = re.compile(rf":({REPO})(?=:|\Z)")
_KEY_ISSUE = re.compile(rf":issue:{_NUMBER}|:{_NUMBER}:pass-")
_KEY_PULL = re.compile(rf":pr:{_NUMBER}")
_KEY_PULL_SET = re.compile(r":pr-set:[^:]+:([0-9]{1,18}(?:-[0-9]{1,18})*)\Z")
_KEY_PARTS = {
    "slice.number": re.compile(rf":slice-{_NUMBER}"),
    "review.pass": re.compile(rf":pass-{_NUMBER}"),
    "set.origin_issue": re.compile(rf":set:{_NUMBER}:owed"),
}
_REPO_IN_PROSE = re.compile(rf"(?:(?<![\w./-])|(?<=github\.com/))({REPO})(?![\w-]|/\w)")
_REPO_FIELD = re.compile(
    rf"^(?:implementation|target|fix)[ _-]repo(?:sitory)?(?::? ?\n|: ?)"
    rf"(?:https://[^/\s]+/)?({REPO})/?$",
    re.IGNORECASE | re.MULTILINE,
)
_CITATION = re.compile(r"(?<![\w./-])[\w./-]{1,300}\.\w{1,10}:\d+")
_VERSIONED_SCHEMA = re.compile(r"[a-z0-9_-]+/v[0-9]+")
_TITLE_VERBS = {"triage": "Triage", "implementation": "Fix"}
_TITLE_OPENINGS = {
    "triage": re.compile(r"\A(\W?)(?:triage|investigate)\b", re.IGNORECASE),
    "implementation": re.compile(r"\A(\W?)(?:small[ _-]?fix|fix|implement)\b", re.IGNORECASE),
}


class KeyNames(NamedTuple):
    """What a dedupe key names, even one that fits no family."""

    repo: str | None
    issue: int | None
    pull: int | None
    pull_set: frozenset[int]
    parts: dict[str, int]  # by their paths in the payload


def named_by_key(key: Any) -> KeyNames:
    key = key if isinstance(key, str) else ""
    repo, issue = _KEY_REPO.search(key), _KEY_ISSUE.search(key)
    pull, pulls = _KEY_PULL.search(key), _KEY_PULL_SET.search(key)
    return KeyNames(
        repo[1] if repo else None,
        int(issue[1] or issue[2]) if issue else None,
        int(pull[1]) if pull else None,
        frozenset(map(int, pulls[1].split("-")) if pulls else ()),
        {path: int(found[1]) for path, part in _KEY_PARTS.items() if (found := part.search(key))},
    )


def issue_url(url: Any) -> IssueRef | None:
    found = _URL.match(url.strip()) if isinstance(url, str) else None
    return IssueRef(found[1], int(found[2])) if found else None


def repos_named(words: str) -> Iterator[str]:
    """Everything that has the form owner/name, which a short path has too."""
    return (found[1].rstrip(".") for found in _REPO_IN_PROSE.finditer(words))


def repos_declared(words: str) -> Iterator[str]:
    """The values of fields such as `Implementation repo: owner/name`, or under such a heading."""
    return (found[1].rstrip(".") for found in _REPO_FIELD.finditer(words))


def cited_lines(words: str) -> list[str]:
    """Each `path:line`."""
    return _CITATION.findall(words)


def mentions_number(words: str, number: int) -> bool:
    return bool(re.search(rf"(?:#|/pull/){number}(?!\d)", words))


def without_mentions(words: str, issue: IssueRef) -> str:
    mention = rf"(?:issue |{re.escape(issue.repo)}|(?<![\w/-]))#{issue.number}(?!\d)"
    return re.sub(mention, "the report", words, flags=re.IGNORECASE)


def is_versioned_schema(name: Any) -> bool:
    return isinstance(name, str) and bool(_VERSIONED_SCHEMA.fullmatch(name))


def with_issue_renamed(title: str, old: str, new: IssueRef) -> str:
    return re.sub(rf"{re.escape(old)}\b", str(new), title)


def retitled(title: str, scope: Retype, issue: IssueRef | None) -> str:
    """The title with the verb of its new kind in front."""
    if _TITLE_OPENINGS[scope].match(title):
        return title
    for opening in _TITLE_OPENINGS.values():
        if opening.match(title):
            return opening.sub(rf"\1{_TITLE_VERBS[scope]}", title)
    return f"{_TITLE_VERBS[scope]}{'' if title.startswith(str(issue)) else ':'} {title}"
