"""Labels follow the queue."""

import re
from collections.abc import Iterable, Iterator, Sequence, Set

from repacket_packets.context import Peer
from repacket_packets.issue import Issue
from repacket_packets.plan import LabelChange
from repacket_packets.policy import Policy

ENDED = frozenset({"done", "failed", "cancelled"})
NO_CHANGE = LabelChange()

_STATES = ("claimed", "queued", "parked", "blocked")  # the liveliest first


def managed_labels(policy: Policy) -> frozenset[str]:
    """Every label that the bot may add or remove."""
    return frozenset(name for _, name in policy.labels if name)


def label_change(labels: Set[str], tasks: Sequence[Peer], policy: Policy) -> LabelChange:
    """What moves an issue's labels to the state of all its live tasks.

    A label stays while any task bears it out, and the liveliest task's label is added.
    """
    live = {t.status for t in tasks if t.status not in ENDED and not policy.is_rehearsal(t.queue)}
    leading = next((state for state in _STATES if state in live), None)
    if live and leading is None:
        return NO_CHANGE
    if live.difference(_STATES):
        live.add("claimed")  # a status that we do not know: someone may hold the task
    present = {label.lower(): label for label in labels}  # GitHub ignores letter case
    if policy.table and present.keys().isdisjoint(map(str.lower, managed_labels(policy))):
        return NO_CHANGE  # the workers of a team's own table might never take a label off again
    stale = (name.lower() for name in _stale(live, present.keys(), policy))
    remove = [present[name] for name in stale if name in present]
    names = policy.labels
    wanted = {
        "queued": (names.queued,),
        "claimed": (names.claimed, names.assigned),
        "parked": () if names.parked.lower() in present else (names.parked, names.status_parked),
        # These are added only to replace a label that says otherwise.
        "blocked": (names.blocked, names.status_blocked) if remove else (),
    }.get(leading or "", ())
    add = [name for name in wanted if name and name.lower() not in present]
    return LabelChange(add=tuple(sorted(add)), remove=tuple(sorted(remove)))


def _stale(live: Set[str], present: Set[str], policy: Policy) -> Iterator[str]:
    """The labels that no live task bears out."""
    names = policy.labels
    if "queued" not in live:
        yield names.queued
    if "claimed" not in live:
        yield from (names.claimed, names.assigned)
    # A status label without its queue label was put there by a person, for reasons of their own.
    if "parked" not in live and names.parked.lower() in present:
        yield from (names.parked, names.status_parked)
    if "blocked" not in live and names.blocked.lower() in present:
        yield names.blocked
        ours = {name.lower() for name in managed_labels(policy)}
        if not find_label(present - ours, policy.blocker_labels):
            yield names.status_blocked


def hard_stop(labels: Iterable[str], policy: Policy) -> str | None:
    """The label that forbids every write, if there is one."""
    stops = [stop.lower() for stop in policy.hard_stops]
    return min((label for label in labels if label.lower() in stops), default=None)


def may_write(issue: Issue, policy: Policy) -> bool:
    return issue.state == "open" and hard_stop(issue.labels, policy) is None


def find_label(labels: Iterable[str], names: Sequence[str]) -> str | None:
    """The first label that is one of `names`, or has one as its family or its last part."""
    wanted = {name.lower() for name in names}
    for label in sorted(labels):
        parts = [re.sub(r"[\s_]+", "-", part.strip()) for part in re.split("[/:]", label.lower())]
        if wanted & {label.lower(), parts[0], parts[-1]}:
            return label
    return None
