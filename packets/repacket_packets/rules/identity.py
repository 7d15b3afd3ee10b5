"""Which issue a packet is about: its fields must agree, and follow the issue when it moves."""

import re
from typing import Any

from repacket_packets.issue import IssueRef
from repacket_packets.keys import build_key, pull_numbers
from repacket_packets.rules.review import REFILE, Review
from repacket_packets.task import issue_ref
from repacket_packets.values import REPO, at, is_number, is_repo, quoted

_NUMBER = r"([0-9]{1,18})(?![0-9])"
_URL = re.compile(rf"https?://[^/\s]+/(?:repos/)?({REPO})/(?:issues|pulls?)/{_NUMBER}")
_KEY_REPO = re.compile(rf":({REPO})(?=:|\Z)")
_KEY_ISSUE = re.compile(rf":issue:{_NUMBER}|:{_NUMBER}:pass-")
_KEY_PULL = re.compile(rf":pr:{_NUMBER}")
_KEY_PULL_SET = re.compile(r":pr-set:[^:]+:([0-9]{1,18}(?:-[0-9]{1,18})*)\Z")
_KEY_PARTS = {
    ("slice", "number"): re.compile(rf":slice-{_NUMBER}"),
    ("review", "pass"): re.compile(rf":pass-{_NUMBER}"),
    ("set", "origin_issue"): re.compile(rf":set:{_NUMBER}:owed"),
}


def issue_url(url: Any) -> IssueRef | None:
    found = _URL.match(url.strip()) if isinstance(url, str) else None
    return IssueRef(found[1], int(found[2])) if found else None


def named_by_key(key: Any) -> tuple[str | None, int | None]:
    """The repository and the issue in a key, even in one that fits no family."""
    if not isinstance(key, str):
        return None, None
    repo, issue = _KEY_REPO.search(key), _KEY_ISSUE.search(key)
    return repo[1] if repo else None, int(issue[1] or issue[2]) if issue else None


def check_identity(review: Review, *, key_is_sound: bool) -> bool:
    """Whether every field names the same work. Nobody else can say which is meant."""
    conflict = _url_conflict(review) or (None if key_is_sound else _key_conflict(review))
    if conflict:
        review.note("identity_conflict", conflict)
        review.ask("The packet names two different pieces of work.", f"Which is meant? {REFILE}")
    return conflict is None


def _url_conflict(review: Review) -> str | None:
    repo, issue = review.payload.get("repo"), review.payload.get("issue")
    number, url = at(issue, "number"), at(issue, "url")
    if not isinstance(url, str) or not is_number(number) or not isinstance(repo, str):
        return None
    if url.endswith(f"/{repo}/issues/{number}") or (linked := issue_url(url)) is None:
        return None
    places = [IssueRef(repo, number), *([now.ref] if (now := review.context.issue) else [])]
    if any(_same_issue(review, linked, place) for place in places):
        return None
    return f"The packet is for {places[0]}, but issue.url names {linked}."


def _key_conflict(review: Review) -> str | None:
    payload, key = review.payload, review.packet.get("dedupe_key")
    number, parent = at(payload, "issue", "number"), at(payload, "slice", "parent_issue")
    if is_number(number) and is_number(parent) and parent != number:
        return f"issue.number is {number}, but slice.parent_issue is {parent}."
    if not isinstance(key, str):
        return None
    repo, (key_repo, key_number) = payload.get("repo"), named_by_key(key)
    canonical = review.policy.canonical
    if key_repo and is_repo(repo) and canonical(key_repo) != canonical(str(repo)):
        return f"The key names {key_repo}, but repo is {repo}."
    if key_number and is_number(number) and key_number != number:
        return f"The key names issue {key_number}, but issue.number is {number}."
    for path, pattern in _KEY_PARTS.items():
        found, given = pattern.search(key), at(payload, *path)
        if found and is_number(given) and int(found[1]) != given:
            return f"The key has {found[1]} where {'.'.join(path)} is {given}."
    pulls = set(pull_numbers(payload))
    one, several = _KEY_PULL.search(key), _KEY_PULL_SET.search(key)
    if pulls and (
        (one and int(one[1]) not in pulls)
        or (several and set(map(int, several[1].split("-"))) != pulls)
    ):
        return f"The key {quoted(key)} names other pull requests than prs does."
    return None


def _same_issue(review: Review, one: IssueRef, other: IssueRef) -> bool:
    canonical = review.policy.canonical
    return one.number == other.number and canonical(one.repo) == canonical(other.repo)


def ask_if_issue_unread(review: Review) -> None:
    """If only the repair shows which issue it is, nobody has looked at that issue's labels."""
    ref = issue_ref(review.payload, None)
    if ref and review.filed_for is None and review.context.peers is not None:
        review.ask(
            "The issue could not be checked, as repo and issue.number do not name it.",
            f"Is this work for {ref}? {REFILE}",
        )


def follow_transfer(review: Review) -> None:
    """After a transfer the old number names nothing, so the task is filed again."""
    issue, payload = review.context.issue, review.payload
    number = at(payload, "issue", "number")
    if issue is None or not is_number(number) or issue.ref.number == number:
        return
    if any(payload.get(name) for name in ("prs", "set", "source")):
        return  # the work is on pull requests, which stay where they are
    old = f"{payload.get('repo')}#{number}"
    review.edit()
    review.payload["issue"]["number"] = issue.ref.number
    if isinstance(review.payload.get("slice"), dict):
        review.payload["slice"]["parent_issue"] = issue.ref.number
    if isinstance(title := review.packet.get("title"), str):
        review.packet["title"] = re.sub(rf"{re.escape(old)}\b", str(issue.ref), title)
    queues = (
        review.policy.queue_for(str(payload.get("repo"))),
        review.policy.queue_for(issue.ref.repo),
    )
    if review.packet.get("queue") == queues[0] and queues[1] != review.policy.default_queue:
        review.packet["queue"] = queues[1]
    _move(review, issue.ref.repo)
    review.mended("transferred_issue", f"{old} was transferred to {issue.ref}.")


def follow_rename(review: Review) -> None:
    """Use the repository's new name in a successor. A rename alone is not worth one."""
    repo, policy, context = review.payload.get("repo"), review.policy, review.context
    if not isinstance(repo, str):
        return
    refused = policy.old_names_refused or context.repo_refused
    name = policy.current_name(repo) if refused else repo
    issue = context.issue
    if issue and issue.ref.number == at(review.payload, "issue", "number"):
        unknown_rename = policy.canonical(issue.ref.repo) != policy.canonical(repo)
        if unknown_rename or (context.repo_refused and name == repo):
            name = issue.ref.repo
    if name != repo:
        review.edit()
        _move(review, name)
        review.note("renamed_repo", f"{repo} is now {name}.")
    elif context.repo_refused:
        review.note("renamed_repo", f"The queue refuses packets for {repo}.")
        review.ask(
            "The queue refuses the repository's name, and no other is known.",
            f"What is {repo} called now? Add it to renamed_repos in the policy.",
        )


def _move(review: Review, repo: str) -> None:
    review.payload["repo"] = repo
    issue = review.payload.get("issue")
    if isinstance(issue, dict) and issue_url(issue.get("url")):
        host = "/".join(issue["url"].strip().split("/")[:3])
        issue["url"] = f"{host}/{repo}/issues/{issue.get('number')}"
    rekey(review)


def rekey(review: Review) -> bool:
    """Give the draft the key of its kind and identity, if those are known."""
    old = review.packet.get("dedupe_key")
    old = old if isinstance(old, str) else ""
    key = (
        build_key(old, review.payload, review.policy)
        if review.kind in review.policy.kinds
        else None
    )
    if key:
        review.packet["dedupe_key"] = key
    return key is not None
