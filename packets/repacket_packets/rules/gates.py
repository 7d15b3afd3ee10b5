"""What must hold before any repair: the task is ours, nobody holds it, and work remains."""

from repacket_packets.draft import Draft
from repacket_packets.facts import Facts
from repacket_packets.keys import pull_numbers
from repacket_packets.policy import Policy
from repacket_packets.text.references import is_versioned_schema
from repacket_packets.values import is_repo, quoted


def foreign_repo(facts: Facts, policy: Policy) -> str | None:
    """The repository that is not allowed, if the packet or its issue is in one."""
    issue = facts.context.issue
    repos = (
        facts.filed.get("payload.repo"),
        facts.packet.get("payload.repo"),
        issue.ref.repo if issue else None,
    )
    named = (str(repo) for repo in repos if is_repo(repo))
    return next((repo for repo in named if not policy.allows(repo)), None)


def foreign_packet(packet: Draft, policy: Policy) -> str | None:
    """Why a packet of this kind or schema is not reviewed, if it is not."""
    if policy.spell_kind(packet.kind) in policy.ignored_kinds:
        return f"Packets of kind {quoted(packet.kind)} are not reviewed."
    schema = packet.get("payload.schema")
    if schema != policy.packet_schema and is_versioned_schema(schema):
        return f"Packets of schema {quoted(schema)} are not reviewed."
    return None


def not_ours(facts: Facts, policy: Policy) -> str | None:
    """Why a task in this state is left alone, if it is."""
    task = facts.task
    if task.is_ours(policy):
        return (
            "A worker has just claimed the issue by comment." if facts.claimed_by_comment else None
        )
    if task.status == "claimed":
        return "A worker holds the task."
    if task.status != "blocked":
        return f"The task is {task.status}; only queued and blocked tasks are repaired."
    if task.reason_class and task.reason_class != "packet_defect":
        return f"The task is blocked as {quoted(task.reason_class)}, and not for its packet."
    return "The task is blocked for something other than its packet."


def already_done(packet: Draft, facts: Facts, policy: Policy) -> str | None:
    """What shows that no work is left, if anything does."""
    issue, pulls, payload = facts.context.issue, facts.context.pulls, packet.payload
    closing = issue.standing_pulls if issue else ()
    own = {number: pulls.get(number) for number in (*pull_numbers(payload), *pulls)}
    # A pull request that could not be read may still be open.
    states = {pull.state if pull else "open" for pull in own.values()}
    if "open" in states or any(pull.state == "open" for pull in closing):
        return None
    # These outlive their issue, and a second pass starts from a merged pull request.
    outlives = bool(payload.get("slice") or payload.get("dedupe_override"))
    if issue and issue.state != "open" and not outlives:
        return f"{issue.ref} is {issue.state}."
    is_about_pulls = bool(own) and not policy.retypes(packet.kind)
    if payload.get("review") or (facts.after_merge and not is_about_pulls):
        return None
    if states == {"merged"}:
        return f"Every pull request of the packet is merged: {', '.join(map(str, own))}."
    merged = [pull.ref for pull in closing if pull.state == "merged"]
    if merged and not (outlives or facts.after_merge):
        return f"{merged[0]} closes the issue, and is merged."
    return None
