"""A plan as a person reads it, on a terminal or in Markdown: the same facts in both."""

from collections.abc import Mapping
from typing import Any

import click

from repacket.report.diff import diff_lines, diff_markdown, packet_diff
from repacket.report.text import quote
from repacket_packets.plan import DefectKind, Plan

_COLOURS = {
    "keep": "green",
    "relabel": "cyan",
    "requeue": "blue",
    "retire": "magenta",
    "escalate": "yellow",
}
_SHOWN_ELSEWHERE = (DefectKind.LABEL_DRIFT, DefectKind.STALE_EVIDENCE)  # in labels and evidence
_BY_THE_WAY = (*_SHOWN_ELSEWHERE, DefectKind.PRIORITY_INVERTED)
_ENDINGS = (DefectKind.ALREADY_DONE, DefectKind.DUPLICATE, DefectKind.NOTHING_TO_DO)
_MOST_DEFECTS = 4
_LINE = 400


def reason(plan: Plan) -> str:
    """Return why, less the quoted words. The first release kept both in the plan's reason."""
    return (plan.question and plan.question.reason) or plan.reason


def main_defect(plan: Plan) -> str:
    """Return the kind of the defect that best explains the plan's action, if it has any."""
    first = _ENDINGS if plan.action == "retire" else ()
    kinds = [defect.kind for defect in plan.defects]
    return min(kinds, key=lambda kind: (kind not in first, kind in _BY_THE_WAY), default="")


def decided_by(plan: Plan) -> str:
    """Return the readers, or nothing for a plan that may be too old to name them."""
    # A reader that another has checked is named with it, and not once more alone.
    names = [one for one in plan.readers if sum(one in other for other in plan.readers) == 1]
    return "; ".join(names) or ("the rules" if plan.question and plan.question.cause else "")


def overruling(plan: Plan) -> str:
    """Return what someone should know before running a command that lets an agent change code."""
    if not plan.question or "--as implementation" not in plan.question.command:
        return ""
    cause, also = plan.question.cause, plan.question.also
    if cause == DefectKind.OBJECTION:
        return f"This overrules the objection{', and all else above' if also else ''}."
    if also:
        return "This overrules all that stands in the way above."
    # The first release did not record what an answer would overrule.
    is_unseen = cause in ("", DefectKind.UNREAD_THREAD)
    return "An answer outranks the issue's thread, so read that first." if is_unseen else ""


def verdict_lines(heading: str, plan: Plan, before: Mapping[str, Any] | None = None) -> list[str]:
    """Return one line for a sound packet; below it, what is wrong and what follows from that."""
    action = click.style(plan.action, fg=_COLOURS[plan.action], bold=True)
    lines = [f"{click.style(inline(heading), bold=True)}: {action}. {inline(reason(plan))}".strip()]
    if words := _words_behind(plan):
        lines.append(f"  > {inline(words)}")
    lines += [
        f"  {click.style(inline(defect.kind), fg='red')}: {inline(defect.detail)}"
        for defect in plan.defects
    ]
    if readers := decided_by(plan):
        lines.append(f"  decided by: {inline(readers)}")
    if plan.repaired:
        lines += diff_lines(packet_diff(before or {}, plan.repaired)) or ["  no field changes"]
    if plan.labels:
        changes = [f"+{name}" for name in plan.labels.add]
        changes += [f"-{name}" for name in plan.labels.remove]
        lines.append(f"  labels: {inline(' '.join(changes))}")
    if plan.question:
        lines += (f"  also in the way: {inline(other)}" for other in plan.question.also)
        lines.append(f"  question: {inline(plan.question.text)}")
        lines.append(f"  then run: {click.style(inline(plan.question.command), bold=True)}")
    if warning := overruling(plan):
        lines.append(f"  {click.style(warning, fg='yellow')}")
    return lines


def inline(text: object, limit: int | None = None) -> str:
    """Return other people's text as a part of one line on a terminal."""
    return quote(" ".join(str(text).split()), "terminal", limit=limit)


def question_markdown(plan: Plan) -> list[str]:
    """Return the lines of a list that gives a question, its grounds and its answer."""
    assert plan.question
    words, command = _words_behind(plan), quote(plan.question.command, "code", limit=_LINE)
    return [
        *found_markdown(plan),
        f"- **Why it asks:** {quote(reason(plan), limit=_LINE)}",
        *([f"  > {quote(words, limit=_LINE)}"] if words else ()),
        *(f"- **Also in the way:** {quote(other, limit=_LINE)}" for other in plan.question.also),
        *_readers_markdown(plan),
        f"- **Question:** {quote(plan.question.text, limit=2 * _LINE)}",
        f"- **To answer:** {command}",
        *([f"  - {warning}"] if (warning := overruling(plan)) else ()),
    ]


def change_markdown(plan: Plan, before: Mapping[str, Any]) -> list[str]:
    """Return the lines of a list that gives a repair or a retirement, and its grounds."""
    changes = packet_diff(before, plan.repaired) if plan.repaired else []
    done = [f"- **Done:** {quote(plan.reason, limit=_LINE)}"]
    if changes:
        done = ["- **Changed:**", *(f"  {line}" for line in diff_markdown(changes))]
    return [*found_markdown(plan), *done, *_readers_markdown(plan)]


def found_markdown(plan: Plan) -> list[str]:
    return [f"- **Found:** {quote(detail, limit=_LINE)}" for detail in _details(plan)]


def _details(plan: Plan) -> list[str]:
    defects = [defect for defect in plan.defects if defect.kind not in _SHOWN_ELSEWHERE]
    return [defect.detail for defect in (defects or plan.defects)[:_MOST_DEFECTS]]


def _words_behind(plan: Plan) -> str:
    """The question's quote, unless a defect's detail gives it already."""
    words = plan.question.quote if plan.question else ""
    return "" if any(f'"{words}"' in detail[: _LINE - 1] for detail in _details(plan)) else words


def _readers_markdown(plan: Plan) -> list[str]:
    readers = decided_by(plan)
    return [f"- **Decided by:** {quote(readers, limit=_LINE)}"] if readers else []
