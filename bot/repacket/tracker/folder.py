"""Issues as a folder of N.json files, updated in place."""

import fcntl
import json
import os
import shutil
import uuid
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from repacket.errors import BadInput, Refused, Unavailable
from repacket.tracker.authorship import is_repackets
from repacket.tracker.base import RepoAccess, Unknown, is_owner, trusts_nobody
from repacket.tracker.issue_file import FilePost, FilePull, IssueFile, key_in
from repacket_packets.issue import ClosingPull, Comment, Issue, IssueRef
from repacket_packets.plan import LabelChange

MAX_FILE_BYTES = 16 * 2**20


class FolderTracker:
    requests = 0

    def __init__(
        self,
        folder: Path,
        same_repo: Callable[[str, str], bool],
        trusts: Callable[[str], bool] = trusts_nobody,
    ) -> None:
        if not folder.is_dir():
            raise BadInput(f"{folder} is not a folder. --issues takes a folder of N.json files.")
        self._folder = folder
        self._same_repo = same_repo
        self._trusts = trusts

    def fetch(self, refs: Collection[IssueRef]) -> dict[IssueRef, Issue | Unknown]:
        found: dict[IssueRef, Issue | Unknown] = {}
        for ref in refs:
            try:
                found[ref] = self._issue(ref)
            except Refused as error:
                found[ref] = Unknown(str(error), permanent=True)
        return found

    def updated_since(self, repo: str, since: datetime, at_most: int) -> set[int] | None:
        return None  # a copied file keeps its old time, and reading them all costs little

    def complete(self, issue: Issue) -> Issue:
        return issue

    def put_comment(self, issue: Issue, body: str, comment_id: str | None) -> str:
        with self._editing(issue.ref) as (raw, file):
            if file.locked:
                raise Refused(f"{issue.ref} is locked. Unlock it to let repacket comment.")
            key = key_in(raw, "comments")
            comments = raw[key] = raw.get(key) or []
            places = _places(file, comment_id) or [
                place for place, comment in enumerate(file.comments) if comment.ours
            ]
            if places:
                edited = comments[places[0]]
                edited[key_in(edited, "body")] = body
                return file.comments[places[0]].id
            comments.append(created := _new_comment(body))
            return str(created["id"])

    def delete_comment(self, issue: Issue, comment_id: str) -> None:
        with self._editing(issue.ref) as (raw, file):
            if places := _places(file, comment_id):
                del raw[key_in(raw, "comments")][places[-1]]

    def change_labels(self, issue: Issue, change: LabelChange) -> None:
        add = {name.casefold(): name for name in change.add}
        remove = {name.casefold() for name in change.remove} - add.keys()
        with self._editing(issue.ref) as (raw, file):
            before = raw.get(key_in(raw, "labels")) or []
            names = [label.name.casefold() for label in file.labels]
            as_strings = any(isinstance(label, str) for label in before)
            after = [label for label, name in zip(before, names, strict=True) if name not in remove]
            after += [
                n if as_strings else {"name": n} for key, n in add.items() if key not in names
            ]
            if after != before:
                raw[key_in(raw, "labels")] = after

    def count_writes(self, times: Iterable[float]) -> None:
        """A folder has no limit on writes."""

    def inspect(self, repo: str) -> RepoAccess:
        stems = (path.stem for path in self._folder.glob("*.json"))
        issues = self.fetch([IssueRef(repo, int(stem)) for stem in stems if stem.isdecimal()])
        labels = (name for i in issues.values() if isinstance(i, Issue) for name in i.labels)
        writable = os.access(self._folder, os.W_OK)
        note = "" if writable else f"{self._folder} is read-only."
        return RepoAccess(repo, writable, frozenset(labels), note=note)

    def close(self) -> None:
        """Nothing stays open between calls."""

    def _path(self, ref: IssueRef) -> Path:
        return self._folder / f"{ref.number:d}.json"

    def _read(self, ref: IssueRef) -> tuple[dict[str, Any], IssueFile]:
        path = self._path(ref)
        try:
            if path.stat().st_size > MAX_FILE_BYTES:
                raise Refused(f"{path} is over the limit of {MAX_FILE_BYTES >> 20} MiB.")
            raw = json.loads(path.read_bytes())
            if not isinstance(raw, dict):
                raise Refused(f"{path} is not an issue: it must hold one JSON object.")
            file = IssueFile.model_validate(raw)
        except OSError as error:
            raise Refused(f"{ref} cannot be read from {path}: {error.strerror}.") from None
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "its object"
            problem = first["msg"].removeprefix("Value error, ")
            raise Refused(f"{path} is not an issue, at {where}: {problem}.") from None
        except (ValueError, RecursionError) as error:
            raise Refused(f"{path} is not valid JSON: {error}.") from None
        holds = file.linked or IssueRef(ref.repo, file.number or ref.number)
        if holds.number != ref.number or not self._same_repo(holds.repo, ref.repo):
            raise Refused(f"{path} holds {holds}, not {ref}.")
        return raw, file

    def _issue(self, ref: IssueRef) -> Issue:
        _, file = self._read(ref)
        # gh gives no association for the issue's own author, but does for their comments.
        writers = {c.author.login.casefold() for c in file.comments if c.by_writer} - {""}

        def trusted(post: FilePost) -> bool:
            if (login := post.author.login) and self._trusts(login):
                return True
            if post.author_association:
                return post.by_writer
            return login.casefold() in writers or is_owner(login, ref.repo)

        comments = tuple(
            Comment(
                id=c.id,
                body=c.body,
                author=c.author.login,
                trusted=trusted(c),
                ours=c.ours,
                created_at=c.created_at,
            )
            for c in file.comments
        )
        return Issue(
            ref=ref,
            title=file.title,
            body=file.body,
            state=file.known_state or "open",
            labels=frozenset(label.name for label in file.labels),
            author=file.author.login,
            trusted=trusted(file),
            created_at=file.created_at,
            comments=comments,
            older_comments=file.older_comments,
            closing_pulls=tuple(self._closing_pull(ref, pull) for pull in file.pulls),
            is_pull="/pull/" in file.url or file.known_state == "merged",
            locked=file.locked,
            node_id=file.id,
            reopened=(file.state_reason or "").lower() == "reopened",
        )

    def _closing_pull(self, issue: IssueRef, pull: FilePull) -> ClosingPull:
        try:
            ref = pull.ref(issue.repo)
        except ValueError as error:
            raise Refused(f"{self._path(issue)} is not an issue: {error}.") from None
        state, merged_at = pull.known_state, pull.merged_at
        incomplete = state in (None, "merged") and not merged_at
        if incomplete and self._same_repo(ref.repo, issue.repo) and self._path(ref).exists():
            own_file = self._read(ref)[1]
            state, merged_at = state or own_file.known_state, own_file.merged_at
        return ClosingPull(ref, state or "open", merged_at)

    @contextmanager
    def _editing(self, ref: IssueRef) -> Iterator[tuple[dict[str, Any], IssueFile]]:
        """Yield the file as it is now, and save what the caller changes in its raw form."""
        path = self._path(ref)
        try:
            with _locked(self._folder):
                before, file = self._read(ref)
                yield (raw := deepcopy(before)), file
                if raw != before:
                    _save(path.resolve(), raw)
        except PermissionError as error:
            raise Refused(f"{path} cannot be written: {error.strerror}.") from None
        except OSError as error:
            raise Unavailable(f"{path} could not be written: {error.strerror}.") from None


def _places(file: IssueFile, comment_id: str | None) -> list[int]:
    """Ids may be typed or stand for a position, so an id alone does not make a comment ours."""
    return [
        place
        for place, comment in enumerate(file.comments)
        if comment.id == comment_id
        and is_repackets(comment.body)
        and (comment.viewer_did_author or comment.author.login)
    ]


def _new_comment(body: str) -> dict[str, Any]:
    return {
        "id": f"IC_{uuid.uuid4().hex}",
        "author": {"login": "repacket"},
        "authorAssociation": "NONE",
        "body": body,
        "createdAt": f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ}",
        "viewerDidAuthor": True,
    }


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Lock the folder itself, so that no lock file is left in it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _save(path: Path, raw: dict[str, Any]) -> None:
    # One name for every draft: the next write clears away what a killed one left.
    draft = path.with_name(".repacket.tmp")
    text = json.dumps(raw, indent=2, ensure_ascii=False) + "\n"
    try:
        with draft.open("w", encoding="utf-8", errors="backslashreplace") as out:
            out.write(text)
            out.flush()
            os.fsync(out.fileno())
        shutil.copymode(path, draft)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
