"""A plan, as a person reads it on a terminal."""

from typing import TYPE_CHECKING

import click

from repacket.report.text import quote

if TYPE_CHECKING:
    from repacket_packets.plan import Plan

_COLOURS = {
    "keep": "green",
    "relabel": "cyan",
    "requeue": "blue",
    "retire": "magenta",
    "escalate": "yellow",
}


def verdict_lines(heading: str, plan: "Plan") -> list[str]:
    """One line for a sound packet; below it, what is wrong and what follows from that."""
    action = click.style(plan.action, fg=_COLOURS[plan.action], bold=True)
    lines = [f"{click.style(_safe(heading), bold=True)}: {action}. {_safe(plan.reason)}".rstrip()]
    lines += [
        f"  {click.style(_safe(defect.kind), fg='red')}: {_safe(defect.detail)}"
        for defect in plan.defects
    ]
    if plan.repaired:
        lines.append(f"  new title: {_safe(plan.repaired.get('title'))}")
        lines.append(f"  new key: {_safe(plan.repaired.get('dedupe_key'))}")
    if plan.labels:
        changes = [f"+{name}" for name in plan.labels.add]
        changes += [f"-{name}" for name in plan.labels.remove]
        lines.append(f"  labels: {_safe(' '.join(changes))}")
    if plan.question:
        lines.append(f"  question: {_safe(plan.question.text)}")
        lines.append(f"  then run: {click.style(_safe(plan.question.command), bold=True)}")
    return lines


def _safe(text: object) -> str:
    return quote(" ".join(str(text).split()), "terminal")
