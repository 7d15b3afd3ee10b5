"""Which issue a packet is about: its fields must agree, and follow the issue when it moves."""

from collections.abc import Iterator
from typing import Any

from repacket_packets.draft import Draft, Patch
from repacket_packets.facts import Facts
from repacket_packets.issue import IssueRef
from repacket_packets.keys import build_key, pull_numbers
from repacket_packets.plan import DefectKind
from repacket_packets.policy import Policy
from repacket_packets.rules.finding import Ask, Finding, setting
from repacket_packets.task import issue_ref
from repacket_packets.text.references import issue_url, named_by_key, with_issue_renamed
from repacket_packets.values import is_number, is_repo, quoted


def two_identities(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """Nobody but the feeder's owner can say which is meant."""
    if conflict := identity_conflict(packet, facts, policy):
        answers = setting("dedupe_key", "payload.issue")
        ask = Ask("The packet names two different pieces of work.", "Which is meant?", answers)
        yield Finding(DefectKind.IDENTITY_CONFLICT, conflict, ask=ask)


def identity_conflict(packet: Draft, facts: Facts, policy: Policy) -> str | None:
    """How the packet's fields name different work, if they do."""
    in_url = _url_conflict(packet, facts, policy)
    return in_url or (None if facts.well_formed else _key_conflict(packet, policy))


def _url_conflict(packet: Draft, facts: Facts, policy: Policy) -> str | None:
    repo, number = packet.get("payload.repo"), packet.get("payload.issue.number")
    linked = issue_url(packet.get("payload.issue.url"))
    if linked is None or not is_number(number) or not isinstance(repo, str):
        return None
    places = [IssueRef(repo, number), *([now.ref] if (now := facts.context.issue) else [])]
    named = policy.canonical(linked.repo), linked.number
    if any(named == (policy.canonical(place.repo), place.number) for place in places):
        return None
    return f"The packet is for {places[0]}, but issue.url names {linked}."


def _key_conflict(packet: Draft, policy: Policy) -> str | None:
    repo, number = packet.get("payload.repo"), packet.get("payload.issue.number")
    parent, key = packet.get("payload.slice.parent_issue"), named_by_key(packet.get("dedupe_key"))
    if is_number(number) and is_number(parent) and parent != number:
        return f"issue.number is {number}, but slice.parent_issue is {parent}."
    if key.repo and is_repo(repo) and policy.canonical(key.repo) != policy.canonical(repo):
        return f"The key names {key.repo}, but repo is {repo}."
    if key.issue and is_number(number) and key.issue != number:
        return f"The key names issue {key.issue}, but issue.number is {number}."
    for path, in_key in key.parts.items():
        if is_number(given := packet.get(f"payload.{path}")) and in_key != given:
            return f"The key has {in_key} where {path} is {given}."
    pulls = set(pull_numbers(packet.payload))
    if pulls and (key.pull not in (None, *pulls) or key.pull_set not in (frozenset(), pulls)):
        return (
            f"The key {quoted(packet.get('dedupe_key'))} names other pull requests than prs does."
        )
    return None


def unread_issue(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """If only the repair shows which issue it is, nobody has looked at that issue's labels."""
    ref, filed_for = issue_ref(packet.payload, None), facts.filed.issue_ref
    if ref and filed_for is None and facts.context.peers is not None and not facts.edited:
        reason = "The issue could not be checked, as repo and issue.number do not name it."
        ask = Ask(reason, f"Is this work for {ref}?", setting("payload.issue.number"))
        yield Finding(DefectKind.MISSING_FIELD, ask=ask)


def transferred_issue(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """After a transfer the old number names nothing, so the task is filed again."""
    issue, payload = facts.context.issue, packet.payload
    number, repo = packet.get("payload.issue.number"), "".join(packet.texts("payload.repo"))
    if issue is None or not is_number(number) or issue.ref.number == number:
        return
    on_pulls = any(payload.get(name) for name in ("prs", "set", "source"))  # which stay put
    is_elsewhere = number != facts.filed.get("payload.issue.number") and facts.edited
    if on_pulls or is_elsewhere or identity_conflict(packet, facts, policy):
        return
    old = f"{repo}#{number}"
    patch: dict[str, Any] = {"payload.issue.number": issue.ref.number}
    if isinstance(payload.get("slice"), dict):
        patch["payload.slice.parent_issue"] = issue.ref.number
    if isinstance(title := packet.get("title"), str):
        patch["title"] = with_issue_renamed(title, old, issue.ref)
    queue = policy.queue_for(issue.ref.repo)
    if packet.get("queue") == policy.queue_for(repo) and queue != policy.default_queue:
        patch["queue"] = queue
    patch |= _moved(packet.patched(patch), issue.ref.repo, policy)
    yield Finding(DefectKind.TRANSFERRED_ISSUE, f"{old} was transferred to {issue.ref}.", patch)


def renamed_repo(packet: Draft, facts: Facts, policy: Policy) -> Iterator[Finding]:
    """A successor uses the repository's new name. A rename alone is not worth one."""
    repo, context = packet.get("payload.repo"), facts.context
    if not isinstance(repo, str):
        return
    name = policy.current_name(repo) if policy.old_names_refused or context.repo_refused else repo
    issue = context.issue
    if issue and issue.ref.number == packet.get("payload.issue.number"):
        unknown_rename = policy.canonical(issue.ref.repo) != policy.canonical(repo)
        if unknown_rename or (context.repo_refused and name == repo):
            name = issue.ref.repo
    if name != repo:
        patch = _moved(packet, name, policy)
        yield Finding(DefectKind.RENAMED_REPO, f"{repo} is now {name}.", patch)
    elif context.repo_refused:
        ask = Ask(
            "The queue refuses the repository's name, and no other is known.",
            f"What is {repo} called now? Add it to renamed_repos in the policy.",
        )
        yield Finding(DefectKind.RENAMED_REPO, f"The queue refuses packets for {repo}.", ask=ask)


def _moved(packet: Draft, repo: str, policy: Policy) -> Patch:
    patch = {"payload.repo": repo}
    if issue_url(url := packet.get("payload.issue.url")):
        host = "/".join(url.strip().split("/")[:3])
        patch["payload.issue.url"] = f"{host}/{repo}/issues/{packet.get('payload.issue.number')}"
    return {**patch, **rekeyed(packet.patched(patch), policy)}


def rekeyed(packet: Draft, policy: Policy) -> Patch:
    """The key of the packet's kind and identity, if those are known."""
    old = "".join(packet.texts("dedupe_key")[:1])
    key = build_key(old, packet.payload, policy) if packet.kind in policy.kinds else None
    return {"dedupe_key": key} if key else {}
