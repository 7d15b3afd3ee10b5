"""The files that `repacket read` takes: text, issues from `gh`, packets, and lists of them."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import IO, Any

from repacket.errors import BadInput
from repacket_packets.issue import COMMENT_MARKER
from repacket_packets.text.provenance import Text
from repacket_packets.text.references import issue_url
from repacket_packets.values import at

MAX_BYTES = 64 * 2**20

_JSON_START = re.compile(r'\s*+(?:(?:\[\s*+)?\{\s*+["}]|\[\s*+\]\s*+$)')
_NEXT = re.compile(r"\S")


@dataclass(frozen=True, slots=True)
class IssueText:
    title: str
    body: str
    written_at: datetime | None = None
    comments: tuple[Text, ...] = ()
    repo: str | None = None

    @property
    def passages(self) -> list[Text]:
        opening = f"{self.title}\n\n{self.body}".strip()
        return [Text(opening, written_at=self.written_at), *self.comments]

    @property
    def thread_text(self) -> str:
        """Everything but the title."""
        return "\n\n".join([self.body, *(comment.words for comment in self.comments)])


def read_documents(name: str, file: IO[bytes]) -> Iterator[IssueText | BadInput]:
    """An entry that cannot be read gives its error in its place, and the rest still follow."""
    data = file.read(MAX_BYTES + 1)
    if len(data) > MAX_BYTES:
        raise BadInput(f"{name} is over {MAX_BYTES >> 20} MiB. Split it.")
    text = data.decode(json.detect_encoding(data), "replace")
    if "\0" in text:
        raise BadInput(f"{name} is not text. Give Markdown, an issue as JSON, or a packet.")
    is_named_json = name.lower().endswith((".json", ".jsonl", ".ndjson"))
    if not text.strip():
        raise BadInput(f"{name} is empty.")
    if name.lower().endswith(".md") or not (is_named_json or _JSON_START.match(text)):
        yield IssueText("", text)
        return
    for number, value in enumerate(_values(text), 1):
        try:
            yield _document(value)
        except ValueError as error:
            yield BadInput(f"{name}, entry {number}: {error}")


def _values(text: str) -> Iterator[Any]:
    """The items of each JSON value in turn; a line that is not JSON gives a ValueError."""
    decoder, offset = json.JSONDecoder(strict=False), 0
    while start := _NEXT.search(text, offset):
        try:
            value, offset = decoder.raw_decode(text, start.start())
        except RecursionError:
            yield ValueError("nested too deeply")
            return
        except ValueError as error:
            yield ValueError(f"not valid JSON: {error}")
            if not (offset := text.find('\n{"', start.start()) + 1):
                return
        else:
            yield from value if isinstance(value, list) else [value]


def _document(value: Any) -> IssueText:
    if isinstance(value, ValueError):
        raise value
    if not isinstance(value, dict):
        raise ValueError("expected an issue, a packet, or an object with `text`")
    payload = value.get("payload") if "payload" in value else "problem" in value and value
    if isinstance(payload, dict):
        return _packet(value, payload)
    if not value.keys() & {"title", "body", "text", "comments"}:
        raise ValueError("it has none of `title`, `body`, `text` and `payload`")
    comments = value.get("comments") or []
    if isinstance(comments, int):  # the REST API gives only their number
        comments = []
    if not isinstance(comments, list):
        raise ValueError("`comments` is not a list")
    posts = (post if isinstance(post, dict) else {"body": post} for post in comments)
    passages = (Text(_text(post, "body"), written_at=_date(post)) for post in posts)
    issue = issue_url(value.get("html_url") or value.get("url"))
    return IssueText(
        _text(value, "title"),
        _text(value, "body") or _text(value, "text"),
        _date(value),
        tuple(passage for passage in passages if COMMENT_MARKER not in passage.words),
        issue.repo if issue else None,
    )


def _packet(envelope: dict[str, Any], payload: dict[str, Any]) -> IssueText:
    """One passage, so that a commit named in one line of evidence holds for the next."""
    fields = [envelope.get("body"), at(payload, "issue", "title")]
    fields += (payload.get(name) for name in ("problem", "evidence", "context_refs"))
    lines = [line for field in fields for line in (field if isinstance(field, list) else [field])]
    repo = payload.get("implementation_repo") or payload.get("repo")
    return IssueText(
        _text(envelope, "title"),
        "\n\n".join(line for line in lines if isinstance(line, str)),
        _date(envelope) or _date({"created_at": at(payload, "issue", "state_checked_at")}),
        repo=repo if isinstance(repo, str) else None,
    )


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if isinstance(value, list | dict):
        raise ValueError(f"`{key}` is not text")
    return "" if value is None else str(value)


def _date(entry: dict[str, Any]) -> datetime | None:
    written = entry.get("createdAt") or entry.get("created_at")
    try:
        return datetime.fromisoformat(str(written).strip().upper()) if written else None
    except ValueError:
        raise ValueError(f"{written!r} is not a time such as 2026-11-14T09:30:00Z") from None
