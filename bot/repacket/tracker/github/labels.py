"""Changing labels: one GraphQL request when their ids are known, REST when they are not."""

from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from urllib.parse import quote

from repacket.errors import Refused
from repacket.tracker.github import documents
from repacket.tracker.github.client import GitHubClient, Json, NotFound
from repacket_packets.issue import Issue
from repacket_packets.plan import LabelChange


class LabelWriter:
    def __init__(self, client: GitHubClient, names: Collection[str]) -> None:
        self.names = sorted(set(names))  # those that we may add
        self._client = client
        self._ids: dict[str, dict[str, str]] = {}  # by repository, then by folded name

    def learn(self, repo: str, labels: Iterable[Json], id_key: str = "id") -> None:
        ids = self._ids.setdefault(repo, {})
        for label in labels:
            ids[label["name"].casefold()] = label[id_key]

    def learn_ours(self, repo: str, labels: Sequence[Json | None]) -> None:
        """Take what the repository has under each of `names`. An id outlives a label's renaming."""
        for name in self.names:
            self._ids.get(repo, {}).pop(name.casefold(), None)
        self.learn(repo, filter(None, labels))

    def change(self, issue: Issue, change: LabelChange) -> None:
        try:
            self._client.with_retries(self._change, issue, change)
        except NotFound:
            # A label may have been deleted since we learnt its id. Names cannot go stale.
            self._ids.pop(issue.ref.repo, None)
            self._client.with_retries(self._change, issue, change)

    def _change(self, issue: Issue, change: LabelChange) -> None:
        ids = self._ids.get(issue.ref.repo, {})
        add = {name.casefold(): name for name in change.add}
        remove = {name.casefold() for name in change.remove} - add.keys()
        if add.keys() - ids.keys():
            self._add_by_name(issue, list(add.values()))
            add = {}
            ids = self._ids[issue.ref.repo]
        add_ids = [ids[key] for key in add]
        remove_ids = [ids[key] for key in sorted(remove) if key in ids]
        if add_ids or remove_ids:
            variables = {"id": issue.node_id, "add": add_ids, "remove": remove_ids}
            switches = {"adding": bool(add_ids), "removing": bool(remove_ids)}
            self._client.query(documents.CHANGE_LABELS, variables | switches)
        for name in issue.labels:
            if name.casefold() in remove - ids.keys():
                with suppress(NotFound):
                    self._client.rest("DELETE", f"{_path(issue)}/{quote(name, safe='')}")

    def _add_by_name(self, issue: Issue, names: list[str]) -> None:
        """REST creates a label that the repository lacks."""
        labels = self._client.rest("POST", _path(issue), {"labels": names})
        self.learn(issue.ref.repo, labels, "node_id")
        present = {label["name"].casefold() for label in labels}
        if missing := [name for name in names if name.casefold() not in present]:
            raise Refused(f"GitHub did not add {', '.join(missing)}. Create it in the repository.")


def _path(issue: Issue) -> str:
    return f"/repos/{issue.ref.repo}/issues/{issue.ref.number}/labels"
