"""What the double holds, and the rules that its two APIs share."""

import itertools
from dataclasses import dataclass, field
from datetime import UTC, datetime

MAX_BODY = 65_536

_serial = itertools.count(1)


def now():
    return f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}"


class ApiError(Exception):
    """`kind` is GraphQL's error type, and `status` what REST answers."""

    def __init__(self, kind, message, status=None):
        super().__init__(message)
        self.kind = kind
        self.status = status or {"NOT_FOUND": 404, "FORBIDDEN": 403}.get(kind, 422)


@dataclass(eq=False, kw_only=True)
class Node:
    serial: int = field(default_factory=lambda: next(_serial))

    @property
    def id(self):
        return f"{type(self).__name__}_{self.serial}"


@dataclass(eq=False)
class Label(Node):
    name: str


@dataclass(eq=False)
class Repo(Node):
    name: str
    labels: dict = field(default_factory=dict)  # by name in lower case
    items: dict = field(default_factory=dict)  # by number
    moved: dict = field(default_factory=dict)  # number -> the item elsewhere, or None if deleted
    roles: dict = field(default_factory=dict)  # by login
    associations: dict = field(default_factory=dict)
    archived: bool = False
    private: bool = True
    has_issues: bool = True
    lists_collaborators: bool = True  # in GraphQL
    unlisted: set = field(default_factory=set)  # private members, whom that list leaves out
    tells_permissions: bool = True  # in REST

    def association(self, login):
        return self.associations.get(login) or ("COLLABORATOR" if login in self.roles else "NONE")


@dataclass(eq=False)
class Comment(Node):
    item: "Item" = field(repr=False)
    body: str
    author: str | None
    created_at: str = field(default_factory=now)
    editor: str | None = None


@dataclass(eq=False)
class Item(Node):
    """An issue or a pull request."""

    repo: Repo = field(repr=False)
    number: int
    title: str = ""
    body: str = ""
    state: str = "open"
    author: str | None = None
    created_at: str = field(default_factory=now)
    updated_at: str = field(default_factory=now)  # a closing pull request's change leaves it be
    merged_at: str | None = None  # of a merged pull request; its last update unless given
    is_pull: bool = False
    locked: bool = False
    reopened: bool = False
    labels: list = field(default_factory=list)
    comments: list = field(default_factory=list)
    closed_by: list = field(default_factory=list)
    broken: dict = field(default_factory=dict)  # GraphQL field -> error type, or None for a null


@dataclass(frozen=True)
class Account:
    login: str
    can_write: bool = True
    edits_others: bool = True
    scopes: str | None = None  # only a classic token has them

    @property
    def is_app(self):
        return self.login.endswith("[bot]")


class State:
    def __init__(self):
        self.repos = {}  # by every name, past and present, in lower case
        self.nodes = {}

    def keep(self, node):
        self.nodes[node.id] = node
        return node

    def node(self, node_id, kind=Node):
        if not isinstance(node := self.nodes.get(node_id), kind):
            message = f"Could not resolve to a node with the global id of '{node_id}'"
            raise ApiError("NOT_FOUND", message)
        return node

    def label(self, repo, name):
        """The repository's label, created if need be."""
        if name.lower() not in repo.labels:
            repo.labels[name.lower()] = self.keep(Label(name))
        return repo.labels[name.lower()]

    def add_comment(self, item, body, author, created_at=None):
        item.updated_at = now()
        item.comments.append(comment := self.keep(Comment(item, body, author, created_at or now())))
        return comment

    def delete_comment(self, comment):
        comment.item.updated_at = now()
        comment.item.comments.remove(comment)
        del self.nodes[comment.id]

    def remove_item(self, item, moved_to=None):
        del item.repo.items[item.number]
        item.repo.moved[item.number] = moved_to
        for node in (item, *item.comments):
            del self.nodes[node.id]


def add_labels(item, labels):
    item.updated_at = now()
    item.labels += [label for label in dict.fromkeys(labels) if label not in item.labels]


def remove_labels(item, labels):
    item.updated_at = now()
    item.labels = [label for label in item.labels if label not in labels]


def check_write(account, item):
    if not account.can_write:
        raise ApiError("FORBIDDEN", "Resource not accessible by integration")
    if item.repo.archived:
        raise ApiError("FORBIDDEN", "Repository was archived so is read-only")


def check_comment(account, item, body):
    check_write(account, item)
    if item.locked:
        raise ApiError("UNPROCESSABLE", "Unable to create comment because issue is locked")
    if len(body) > MAX_BODY:
        raise ApiError("UNPROCESSABLE", f"Body is too long (maximum is {MAX_BODY} characters)")
