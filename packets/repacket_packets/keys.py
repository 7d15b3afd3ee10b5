"""Dedupe keys: which ones a packet may carry, and which one it should."""

import re
from typing import Any

from repacket_packets.policy import Policy
from repacket_packets.values import at, is_number

_DISPATCH = re.compile(r":dispatch:(?:[0-9a-f]{16}|[0-9a-f]{8})\Z")
_WEEK = re.compile(r"[a-z0-9][a-z0-9_-]*:[0-9]{4}-W(?:0[1-9]|[1-4][0-9]|5[0-3])")
_PULL_SET = re.compile(r"[1-9][0-9]{0,17}(?:-[1-9][0-9]{0,17})+")
# Any other family, one of another fleet's too, is `<family>:<repo>:issue:<n>`.
_SPECIAL_FAMILIES = frozenset({"maintenance", "pr", "pr-set", "set", "slice", "second-pass"})


def pull_numbers(payload: Any) -> list[int]:
    pulls = at(payload, "prs")
    numbers = (at(pull, "number") for pull in pulls) if isinstance(pulls, list) else ()
    return [number for number in numbers if is_number(number)]


def split_key(key: str, policy: Policy) -> tuple[str, str, str]:
    """The family, what follows it, and the suffix that marks a deliberate second run."""
    suffix = found[0] if ":dispatch:" in key and (found := _DISPATCH.search(key)) else ""
    family, _, rest = key.removeprefix(policy.key_prefix).removesuffix(suffix).partition(":")
    return family, rest, suffix


def names_issue_only(family: str) -> bool:
    return family not in _SPECIAL_FAMILIES


def key_fits(key: str, payload: dict[str, Any], policy: Policy) -> bool:
    """Whether the fleet accepts this key. With an unknown kind, any family may fit."""
    family, rest, suffix = split_key(key, policy)
    name = payload.get("kind")
    kind = policy.kinds.get(name) if isinstance(name, str) else None
    kinds = (kind,) if kind else policy.kinds.values()
    return (
        key.startswith(policy.key_prefix)
        and any(family in kind.families for kind in kinds)
        and (not suffix or names_issue_only(family))
        and rest in _endings(family, payload, rest)
    )


def build_key(old_key: str, payload: dict[str, Any], policy: Policy) -> str | None:
    """The key for a payload of a known kind, as near to the old one as the rules allow."""
    if key_fits(old_key, payload, policy):
        return old_key
    old_family, old_rest, suffix = split_key(old_key.strip().lower(), policy)
    choices = [
        (family, ending)
        for family in policy.kinds[payload["kind"]].families
        for ending in _endings(family, payload, old_rest)
    ]
    if not choices:
        return None
    family, ending = max(
        choices, key=lambda choice: (old_rest.endswith(choice[1].lower()), choice[0] == old_family)
    )
    return f"{policy.key_prefix}{family}:{ending}{suffix if names_issue_only(family) else ''}"


def _endings(family: str, payload: dict[str, Any], given: str) -> list[str]:
    """What may follow the family. `given` supplies the parts that no payload field holds."""
    repo = payload.get("repo")
    if not isinstance(repo, str):
        return []
    issue = at(payload, "issue", "number")
    if names_issue_only(family):
        return [f"{repo}:issue:{issue}"] if is_number(issue) else []
    if family == "slice":
        part = at(payload, "slice", "number")
        return [f"{repo}:issue:{issue}:slice-{part}"] * (is_number(issue) and is_number(part))
    if family == "second-pass":
        turn = at(payload, "review", "pass")
        return [f"{repo}:{issue}:pass-{turn}"] * (is_number(issue) and is_number(turn))
    if family == "set":
        origin = at(payload, "set", "origin_issue")
        return [f"{origin}:owed:{repo}"] * is_number(origin)
    after_repo = given.partition(":")[2]
    if family == "maintenance":
        return [f"{repo}:{after_repo}"] * bool(_WEEK.fullmatch(after_repo))
    pulls = sorted(set(pull_numbers(payload)))
    source = at(payload, "source", "pr")
    if not pulls and is_number(source) and issue is None and not payload.get("set"):
        listed = after_repo.split("-") if _PULL_SET.fullmatch(after_repo) else []
        pulls = sorted(set(map(int, listed))) if str(source) in listed else [source]
    if family == "pr":
        return [f"{repo}:pr:{number}" for number in pulls]
    return [f"{repo}:{'-'.join(map(str, pulls))}"] * (len(pulls) > 1)
