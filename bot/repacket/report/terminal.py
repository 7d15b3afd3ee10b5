"""A task's result, for a terminal."""

import click

from repacket.report.text import quote
from repacket.report.verdict import inline, verdict_lines
from repacket.results import Result


def result_lines(result: Result) -> list[str]:
    task = f"task {result.task}" if result.task else None
    heading = ", ".join(str(part) for part in (task, result.issue) if part)
    if result.fate == "failed":
        why = quote(f"{heading}: left as it is: {result.why}", "terminal")
        return [f"{click.style('failed', fg='red', bold=True)} {why}"]
    notes = [f"{item.source}: {item.summary}" for item in result.evidence]
    if result.successor:
        notes.append(f"queued as task {result.successor}")
    if not result.stands:
        notes.append(f"not applied: {result.why}")
    lines = verdict_lines(heading, result.plan, result.before)
    if len(lines) > 1 and result.before and (title := result.before.get("title")):
        lines.insert(0, click.style(inline(title, 200), dim=True))
    lines += (f"  {inline(note)}" for note in notes)
    return [*lines, ""] if len(lines) > 1 else lines
