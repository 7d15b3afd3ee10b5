"""A verdict on a packet alone, with no issue and no queue."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import ValidationError

from repacket_packets.context import Context
from repacket_packets.decide import decide
from repacket_packets.own_task import own_task
from repacket_packets.plan import Defect, Plan, Question
from repacket_packets.policy import Policy
from repacket_packets.reader.base import Reader
from repacket_packets.reader.offline import offline_reader
from repacket_packets.reading import read_facts
from repacket_packets.scope import read_scope, read_scopes_ahead
from repacket_packets.task import Task
from repacket_packets.text.criteria import split_list
from repacket_packets.values import at, texts

_DEFAULT_POLICY = Policy()
_OFFLINE = Context()
_UNFILED = Task(id=0, status="queued")


def check_packet(
    packet: Mapping[str, Any], policy: Policy | None = None, model: Reader | None = None
) -> Plan:
    """Judge a packet as a queued task. It may also be a whole task row, or bare criteria."""
    given, policy, reader = dict(packet), policy or _DEFAULT_POLICY, model or offline_reader()
    row = task_row(given, policy)
    if "payload" not in given and "acceptance" in given and not (row and row.own_fields):
        return _criteria_only(given["acceptance"], reader)
    if policy.table:
        policy = policy.with_kinds(())
    if row:
        return decide(read_facts(row, _OFFLINE, policy, reader), policy)
    return decide(read_facts(_UNFILED, _OFFLINE, policy, reader, packet=given), policy)


def read_criteria_ahead(packets: Iterable[Mapping[str, Any]]) -> None:
    """Read many packets' criteria in one batch. The reader remembers them for `check_packet`."""
    lists = (texts(at(each.get("payload", each), "acceptance")) for each in packets)
    read_scopes_ahead(lists, offline_reader())


def task_row(given: Mapping[str, Any], policy: Policy) -> Task | None:
    """The task, if this is a row of the queue's table or a line of `tasks --json`."""
    table, is_listed = policy.table, given.keys() >= {"task", "payload"}
    columns = {name: value for name, value in given.items() if value is not None}
    try:
        if table and table.paths["kind"][0] in given and not is_listed:
            fields = table.fields_of(given)
            if fields["status"] is None:
                fields["status"] = table.queued[0]
            return own_task(fields, table)
        if "status" not in given:
            return None
        return Task.model_validate({"id": given.get("task", 0), **columns})
    except ValidationError:
        return None


def _criteria_only(acceptance: Any, reader: Reader) -> Plan:
    criteria = split_list(acceptance) if isinstance(acceptance, str) else texts(acceptance)
    return Plan(
        action="escalate",
        scope=read_scope(criteria, reader).answer or "unclear",
        defects=(Defect(kind="missing_field", detail="payload is missing."),),
        reason="These are criteria with no packet around them, so only their scope was judged.",
        question=Question(
            text="Where is the rest? Put the criteria in the payload of a packet.",
            command="repacket check FILE",
        ),
    )
