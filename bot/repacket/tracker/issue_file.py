"""The format of `gh issue view --json`, and of the same file typed by hand."""

import re
from datetime import UTC, datetime
from typing import Annotated, Any, ClassVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
    model_validator,
)
from pydantic.alias_generators import to_camel

from repacket.tracker.base import WRITER_ASSOCIATIONS, has_marker
from repacket_packets.issue import IssueRef, State

_URL = re.compile(r"(?:^|/)([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d{1,10})(?:[/?#]|$)")

Word = Annotated[str, StringConstraints(strip_whitespace=True)]
AnyCaseState = Annotated[State, BeforeValidator(lambda state: str(state).strip().lower())]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class _Part(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)

    shorthand: ClassVar[str] = ""  # the field that a bare value stands for

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: item for key, item in value.items() if item not in (None, "")}
        return {cls.shorthand: value} if cls.shorthand else value


class Label(_Part):
    shorthand = "name"

    name: Word


class _Author(_Part):
    shorthand = "login"

    login: Word = ""


class _Post(_Part):
    body: str = ""
    author: _Author = _Author()
    author_association: Word = ""
    created_at: Moment | None = None

    @property
    def by_writer(self) -> bool:
        return self.author_association.upper() in WRITER_ASSOCIATIONS


class FileComment(_Post):
    shorthand = "body"

    id: str = ""
    viewer_did_author: bool = False

    @property
    def ours(self) -> bool:
        return self.viewer_did_author and has_marker(self.body)


class _Numbered(_Part):
    number: int | None = None
    url: Word = ""
    state: AnyCaseState | None = None
    closed: bool = False
    merged_at: Moment | None = None

    @property
    def linked(self) -> IssueRef | None:
        match = _URL.search(self.url)
        return IssueRef(match[1], int(match[2])) if match else None

    @property
    def known_state(self) -> State | None:
        if self.merged_at:
            return "merged"
        return self.state or ("closed" if self.closed else None)


class _Repository(_Part):
    shorthand = "name"

    name: Word = ""
    owner: _Author = _Author()


class FilePull(_Numbered):
    shorthand = "number"

    repository: _Repository = _Repository()

    def ref(self, default_repo: str) -> IssueRef:
        if self.linked:
            return self.linked
        if self.number is None:
            raise ValueError("a closing pull request has neither a number nor a url")
        name, owner = self.repository.name, self.repository.owner.login
        repo = f"{owner}/{name}" if owner and name else name
        return IssueRef(repo if "/" in repo else default_repo, self.number)


class IssueFile(_Post, _Numbered):
    id: str = ""
    title: str = ""
    locked: bool = False
    labels: list[Label] = []
    comments: list[FileComment] = []
    pulls: list[FilePull] = Field([], alias="closedByPullRequestsReferences")

    @model_validator(mode="after")
    def _name_comments(self) -> "IssueFile":
        for place, comment in enumerate(self.comments, 1):
            comment.id = comment.id or f"comment-{place}"
        return self
