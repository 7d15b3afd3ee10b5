"""The format of `gh issue view --json`, and of the same file typed by hand."""

import re
from datetime import UTC, datetime
from functools import cache
from typing import Annotated, Any, ClassVar, Literal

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

from repacket.tracker.authorship import is_repackets
from repacket.tracker.base import WRITER_ASSOCIATIONS
from repacket_packets.issue import IssueRef, State

_URL = re.compile(r"(?:^|/)([\w.-]+/[\w.-]+)/(?:issues|pull)/(\d{1,10})(?:[/?#]|$)")

Word = Annotated[str, StringConstraints(strip_whitespace=True)]
AnyCaseState = Annotated[State, BeforeValidator(lambda state: str(state).strip().lower())]
# A misspelt one is refused: taken for a stranger's, a maintainer's objection would go unheard.
Association = Annotated[
    Literal[
        "OWNER",
        "MEMBER",
        "COLLABORATOR",
        "CONTRIBUTOR",
        "FIRST_TIME_CONTRIBUTOR",
        "FIRST_TIMER",
        "MANNEQUIN",
        "NONE",
    ],
    BeforeValidator(lambda association: str(association).strip().upper()),
]
Moment = Annotated[datetime, AfterValidator(lambda at: at if at.tzinfo else at.replace(tzinfo=UTC))]


class _TypedObject(BaseModel):
    """An object of the file, whose keys may be typed in any case and whose blanks are absent."""

    model_config = ConfigDict(alias_generator=to_camel, coerce_numbers_to_str=True)

    shorthand: ClassVar[str] = ""  # the field that a bare value stands for

    @model_validator(mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return {cls.shorthand: value} if cls.shorthand else value
        # Passed over as an unknown field, "Labels" would hide a hard stop.
        known = _field_names(cls)
        fields = {}
        for key, item in value.items():
            if name := known.get(_plain(key)):
                if name in fields:
                    raise ValueError(f"{name} is given twice, once as {key}")
                fields[name] = item
        return {name: item for name, item in fields.items() if item not in (None, "")}


def key_in(raw: dict[str, Any], name: str) -> str:
    """The file's own spelling of a field."""
    return next((key for key in raw if _plain(key) == name), name)


def _plain(key: str) -> str:
    return key.strip().replace("_", "").lower()


@cache
def _field_names(model: type[BaseModel]) -> dict[str, str]:
    return {
        _plain(field.alias): field.alias for field in model.model_fields.values() if field.alias
    }


class FileLabel(_TypedObject):
    shorthand = "name"

    name: Word


class _FileAuthor(_TypedObject):
    shorthand = "login"

    login: Word = ""
    is_bot: bool = False

    @model_validator(mode="after")
    def _name_app(self) -> "_FileAuthor":
        """gh writes an App as `app/NAME`, and a person may be called NAME."""
        if self.login.startswith("app/") or (self.is_bot and self.login):
            self.login = f"{self.login.removeprefix('app/').removesuffix('[bot]')}[bot]"
        return self


class FilePost(_TypedObject):
    body: str = ""
    author: _FileAuthor = _FileAuthor()
    author_association: Association | None = None
    created_at: Moment | None = None

    @property
    def by_writer(self) -> bool:
        return self.author_association in WRITER_ASSOCIATIONS


class FileComment(FilePost):
    shorthand = "body"

    id: str = ""
    viewer_did_author: bool = False

    @property
    def ours(self) -> bool:
        return self.viewer_did_author and is_repackets(self.body)


class _IssueOrPull(_TypedObject):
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


class _FileRepository(_TypedObject):
    shorthand = "name"

    name: Word = ""
    owner: _FileAuthor = _FileAuthor()


class FilePull(_IssueOrPull):
    repository: _FileRepository = _FileRepository()

    def ref(self, default_repo: str) -> IssueRef:
        if self.linked:
            return self.linked
        if self.number is None:
            raise ValueError("a closing pull request has neither a number nor a url")
        name, owner = self.repository.name, self.repository.owner.login
        repo = f"{owner}/{name}" if owner and name else name
        return IssueRef(repo if "/" in repo else default_repo, self.number)


def _bare_pull(value: Any) -> Any:
    if isinstance(value, int | str):
        return {"url": value} if "/" in str(value) else {"number": str(value).lstrip("#")}
    return value


class IssueFile(FilePost, _IssueOrPull):
    id: str = ""
    title: str = ""
    locked: bool = False
    state_reason: str | None = Field(None, alias="stateReason")
    labels: list[FileLabel] = []
    comments: list[FileComment] = []
    older_comments: bool = False  # the file has only the end of the thread
    pulls: list[Annotated[FilePull, BeforeValidator(_bare_pull)]] = Field(
        [], alias="closedByPullRequestsReferences"
    )

    @model_validator(mode="after")
    def _name_comments(self) -> "IssueFile":
        for place, comment in enumerate(self.comments, 1):
            comment.id = comment.id or f"comment-{place}"
        return self
