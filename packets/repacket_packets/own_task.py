"""A row of a team's own table as a task, and a change to that task as writes to the row."""

import json
import re
from collections.abc import Mapping
from typing import Any

from repacket_packets.draft import Draft
from repacket_packets.mapping import WRITTEN, TableMapping, parts_of
from repacket_packets.plan import Plan
from repacket_packets.record import OURS
from repacket_packets.task import Task
from repacket_packets.text.criteria import split_list
from repacket_packets.values import at, is_blank, moment, texts

# The SQL in own_table/ has the same patterns.
_ISSUE = re.compile(
    r"(?:#|(?P<short>[^/#]+/[^/#]+)#"
    r"|https?://[^/]+/(?:repos/)?(?P<linked>[^/#]+/[^/#]+)/(?:issues|pulls?)/)?"
    r"(?P<number>[1-9][0-9]{0,17})(?:[/?#].*)?"
)
_AROUND_REPO = re.compile(r"^(https?://[^/]+/|git@[^:]+:)|([.]git)?/?$")


def own_task(fields: Mapping[str, Any], table: TableMapping) -> Task:
    """`fields` are the values that the mapping picks, with our `record` of the last repair."""
    word, criteria = text_of(fields.get("status")), fields.get("criteria")
    status, issue = table.status_of(word), _issue(fields)
    linked = issue and (issue["short"] or issue["linked"])
    repo = _AROUND_REPO.sub("", (text_of(fields.get("repo")) or "").strip())
    payload: dict[str, Any] = {
        "kind": text_of(fields.get("kind")),
        "repo": repo or linked or table.default_repo,
        "issue": issue and {"number": int(issue["number"])},
        "acceptance": split_list(criteria) if isinstance(criteria, str) else criteria,
        "evidence": _lines(fields.get("evidence")) if table.evidence else None,
    }
    if issue and linked and repo and linked.lower() != repo.lower():
        payload["issue"]["url"] = f"https://github.com/{linked}/issues/{issue['number']}"
    if at(fields.get("record"), "kind") == payload["kind"]:
        payload[OURS] = fields.get("record")
    return Task(
        id=fields.get("id") or 0,
        status=status,
        title=text_of(fields.get("title")) or "",
        body=body if isinstance(body := fields.get("body"), str) else None,
        payload={name: value for name, value in payload.items() if value is not None},
        result={"reason_class": word} if status == "blocked" else None,
        last_error=_blocker(fields.get("blocker")),
        created_at=moment(fields.get("created_at")),
        updated_at=fields.get("updated_at"),
        own_fields=dict(fields),
    )


def text_of(value: Any) -> str | None:
    return str(value) if isinstance(value, str | int) else None


def _issue(fields: Mapping[str, Any]) -> re.Match[str] | None:
    given = at(fields.get("issue"), "number") or fields.get("issue")
    return _ISSUE.fullmatch((text_of(given) or "").strip())


def _blocker(value: Any) -> str | None:
    """A JSON column may keep a worker's words beside a code. A code alone is a reason too."""
    if is_blank(value):
        return None
    return "\n".join(_words_in(value)).strip() or json.dumps(value)


def _words_in(value: Any, depth: int = 4) -> list[str]:
    if isinstance(value, dict | list) and depth:
        parts = value.values() if isinstance(value, dict) else value
        return [words for part in parts for words in _words_in(part, depth - 1)]
    return texts(value)


def _lines(evidence: Any) -> list[str] | None:
    """None for a value that we cannot add to."""
    if not evidence:
        return []
    lines = evidence.split("\n") if isinstance(evidence, str) else evidence
    return lines if isinstance(lines, list) and all(isinstance(x, str) for x in lines) else None


def row_writes(task: Task, plan: Plan, table: TableMapping) -> dict[str, dict[str, Any]]:
    """By field, the edits for `repacket.edit` that carry out a repair or a retirement."""
    fields = task.own_fields or {}
    word = fields["status"]
    if plan.action == "retire" or task.status != "queued":
        word = type(word)((table.cancelled if plan.action == "retire" else table.queued)[0])
    writes = {"status": {"path": table.paths["status"], "value": word}}
    if task.status == "blocked":
        wiped = dict.fromkeys(table.clear) | (table.reset if plan.action == "requeue" else {})
        writes |= {f"wipe {p}": {"path": parts_of(p), "value": new} for p, new in wiped.items()}
    old, new = Draft(task.packet()), Draft(plan.repaired or task.packet())
    for path in filter(table.can_write, WRITTEN):
        key, value = WRITTEN[path], new.get(path)
        if value == old.get(path):
            continue
        place, stored, text = table.paths[key], fields.get(key), value
        if key == "issue" and isinstance(stored, dict):
            place = [*place, "number"]
        elif key == "issue":
            found = _issue(fields)
            text = f"{found.string[: found.start('number')] if found else ''}{value}"
        elif isinstance(value, list):
            text = "\n".join(f"- {line}" if key == "criteria" else line for line in value)
        # A value keeps its form. Where there was none, the column's type decides.
        value = text if isinstance(stored, str) else value
        writes[key] = {"path": place, "value": value, "text": text}
    return writes
