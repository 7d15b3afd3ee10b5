"""Read: turn the text of a task and its issue into the facts that the rules see."""

from collections.abc import Sequence
from typing import NamedTuple

from repacket.scope_model import OfflineModel
from repacket_packets import stall_text
from repacket_packets.context import Context
from repacket_packets.decide import RULES_VERSION
from repacket_packets.issue import Issue
from repacket_packets.policy import Policy
from repacket_packets.task import Task

Reader = OfflineModel


class Facts(NamedTuple):
    task: Task
    context: Context
    reader: Reader


def version(reader: Reader) -> str:
    """A name for the rules and the reader, which changes whenever a verdict may."""
    return f"{RULES_VERSION} {stall_text.VERSION} {reader.name}"


def read_ahead(tasks: Sequence[Task], reader: Reader) -> None:
    """Let the reader take a page of tasks in one batch. This one reads each as it is asked."""


def read_facts(task: Task, context: Context, policy: Policy, reader: Reader) -> Facts:
    return Facts(task, context, reader)


def reports_stall(issue: Issue | None, reader: Reader) -> bool:
    return issue is not None and stall_text.is_stall(issue.title, issue.body)
