"""Labels follow the queue."""

import re
from collections.abc import Iterable, Sequence, Set

from repacket_packets.context import Peer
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
    names = policy.labels
    present = {label.lower(): label for label in labels}  # GitHub ignores letter case
    if live == {"queued"} and names.queued.lower() in present:
        others = (names.claimed, names.assigned, names.parked, names.blocked)
        if present.keys().isdisjoint(map(str.lower, others)):
            return NO_CHANGE  # the usual case, which a large queue meets thousands of times
    leading = next((state for state in _STATES if state in live), None)
    if live and leading is None:
        return NO_CHANGE
    if live.difference(_STATES):
        live.add("claimed")  # a status that we do not know: someone may hold the task

    stale = []
    if "queued" not in live:
        stale.append(names.queued)
    if "claimed" not in live:
        stale += names.claimed, names.assigned
    # A status label without its queue label was put there by a person, for reasons of their own.
    if "parked" not in live and names.parked.lower() in present:
        stale += names.parked, names.status_parked
    if "blocked" not in live and names.blocked.lower() in present:
        stale.append(names.blocked)
        ours = {name.lower() for name in managed_labels(policy)}
        if not find_label(present.keys() - ours, policy.blocker_labels):
            stale.append(names.status_blocked)
    remove = [present[name.lower()] for name in stale if name.lower() in present]

    wanted: tuple[str, ...] = ()
    if leading == "queued":
        wanted = (names.queued,)
    elif leading == "claimed":
        wanted = names.claimed, names.assigned
    elif leading == "parked" and names.parked.lower() not in present:
        wanted = names.parked, names.status_parked
    elif leading == "blocked" and remove:  # only to replace a label that says otherwise
        wanted = names.blocked, names.status_blocked
    add = [name for name in wanted if name and name.lower() not in present]
    if not add and not remove:
        return NO_CHANGE
    return LabelChange(add=tuple(sorted(add)), remove=tuple(sorted(remove)))


def find_label(labels: Iterable[str], names: Sequence[str]) -> str | None:
    """The first label that is one of `names`, or has one as its family or its last part."""
    wanted = {name.lower() for name in names}
    for label in sorted(labels):
        parts = [re.sub(r"[\s_]+", "-", part.strip()) for part in re.split("[/:]", label.lower())]
        if wanted & {label.lower(), parts[0], parts[-1]}:
            return label
    return None
