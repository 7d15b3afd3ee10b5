"""A person's answer: the fields that it sets, and whether a plan carries it out."""

import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any, get_args, get_origin

import msgspec
from pydantic import BaseModel

from repacket.errors import BadInput
from repacket.packet_files import read_packets
from repacket.queue.base import REPAIRS, Ruling
from repacket_packets.facts import Facts
from repacket_packets.mapping import WRITTEN, TableMapping
from repacket_packets.models import Packet
from repacket_packets.plan import Answer, Plan
from repacket_packets.policy import Policy
from repacket_packets.record import OURS
from repacket_packets.task import Task
from repacket_packets.validator import faults
from repacket_packets.values import at, is_number, is_repo, quoted, storable, texts

_PATH = re.compile(r"[A-Za-z_][\w-]*(\.[A-Za-z_][\w-]*){0,7}", re.ASCII)
_MOST_BRACKETS = 100


def ruling_of(answer: Answer | None, edits: Mapping[str, Any]) -> Ruling:
    if edits and answer in ("retire", "leave"):
        raise BadInput(f"A field cannot be set along with the answer {answer}.")
    return Ruling(answer or "edit", edits)


def parse_edits(assignments: Iterable[str]) -> dict[str, Any]:
    """Each PATH=VALUE, by its path from the envelope."""
    edits = {}
    for assignment in assignments:
        path, equals, text = (part.strip() for part in storable(assignment).partition("="))
        if not (equals and _PATH.fullmatch(path)):
            raise BadInput("Write a field as PATH=VALUE, such as risk.level=low.")
        if path.partition(".")[0] not in Packet.model_fields:
            path = f"payload.{path}"
        if path.split(".")[:2] == ["payload", OURS]:
            raise BadInput(f"{path} is repacket's own record, and cannot be set.")
        if text == "VALUE":
            raise BadInput(f"Put the value of {path} in place of the word VALUE.")
        edits[path] = _value(path, text)
    return edits


def packet_edits(file: str) -> dict[str, Any]:
    """The file's packet, or row. What its envelope leaves out stays as it is."""
    entry, *more = islice(read_packets([file]), 2)
    if (packet := entry.packet) is None:
        raise BadInput(f"{entry.where}: {entry.error}")
    if more or not isinstance(packet.get("payload"), dict):
        raise BadInput(f"{file} must hold one packet, with a `payload` object.")
    return {name: packet[name] for name in Packet.model_fields if packet.get(name) is not None}


def _value(path: str, text: str) -> Any:
    """JSON, unless the field takes text and the JSON is none."""
    types = _types_at(path)
    try:
        value = msgspec.json.decode(text)
    except (ValueError, RecursionError):
        if list in types and text.startswith(('["', '[ "')):
            raise BadInput(f"The list for {path} is not valid JSON.") from None
        value = text
    if isinstance(value, list | dict) and text.count("[") + text.count("{") > _MOST_BRACKETS:
        raise BadInput(f"The value of {path} has over {_MOST_BRACKETS} lists and objects.")
    if list in types and not isinstance(value, list | dict | None):
        return [value if isinstance(value, str) else text] if text else []
    return text if str in types and not isinstance(value, str | None) else value


def _types_at(path: str) -> set[Any]:
    """What the fleet takes in that field, such as `list`; none for an unknown field."""
    types: set[Any] = {Packet}
    for name in path.split("."):
        models = (one for one in types if isinstance(one, type) and issubclass(one, BaseModel))
        field = next((model.model_fields.get(name) for model in models), None)
        types = _alternatives(field.annotation) if field else set()
    return types


def _alternatives(annotation: Any) -> set[Any]:
    if get_origin(annotation) is list:
        return {list}
    inner = [one for one in get_args(annotation) if isinstance(one, type) or get_origin(one)]
    return set().union(*map(_alternatives, inner)) if inner else {annotation}


def wrong_values(facts: Facts, plan: Plan, policy: Policy) -> str:
    """What the fleet would refuse in the fields that were set just now, if that stops a repair."""
    if policy.table:
        return "; ".join(_own_faults(facts, policy.table))
    edited = tuple(f"{path}." for path in facts.context.edits)
    if plan.action != "escalate" or not edited:
        return ""
    found = faults(facts.packet.fields, policy)
    return "; ".join(str(fault) for fault in found if f"{fault.path}.".startswith(edited))


def _own_faults(facts: Facts, table: TableMapping) -> Iterator[str]:
    """A whole packet may hold more than the table does; a single field must have a place."""
    settable = list(filter(table.can_write, WRITTEN))
    for path in facts.context.edits:
        if (
            path not in settable
            and facts.packet.get(path) != facts.filed.get(path)
            and path != "payload"
        ):
            yield f"[table] has no place for {path}, only for {', '.join(settable)}"
    for path in settable:
        value = facts.packet.get(path)
        if value == facts.filed.get(path) or (value is None and path not in facts.context.edits):
            continue
        is_valid = {
            "payload.issue.number": is_number(value),
            "payload.repo": is_repo(value),
            "payload.acceptance": value and texts(value) == value,
            "payload.evidence": texts(value) == value,
        }.get(path, isinstance(value, str) and value.strip())
        if not is_valid:
            yield f"{path} cannot be {quoted(value)}"


def refusal(ruling: Ruling, task: Task, plan: Plan, policy: Policy) -> str:
    """Why the plan does not carry out the answer, or nothing if it does."""
    if plan.question:
        return f"The answer is kept, but a question is left. {plan.reason} {plan.question.text}"
    if plan.action in REPAIRS:
        is_done = (plan.action == "retire") == (ruling.answer == "retire")
        return "" if is_done else f"The task was retired instead. {plan.reason}"
    if ruling.answer == "leave":
        return plan.reason if plan.revisit else ""  # such a review is not stored
    if ruling.answer == "implementation" or ruling.answer == "triage":
        kind = at(task.payload, "kind")
        is_so = kind == policy.for_kind(kind).kind_for(ruling.answer)
    else:
        is_so = ruling.answer == "unblock"
    is_in_line = task.status == "queued" and not ruling.edits
    return "" if is_so and is_in_line else plan.reason
