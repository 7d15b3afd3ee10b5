"""Reading issues in batches. An issue is read whole, or it is Unknown."""

from collections.abc import Collection
from datetime import datetime

from repacket.errors import BadInput, Refused, Unavailable
from repacket.tracker.authorship import is_repackets
from repacket.tracker.base import Unknown
from repacket.tracker.github import documents
from repacket.tracker.github.client import GitHubClient, GraphqlReply, Json, failure, sentence
from repacket.tracker.github.labels import LabelWriter
from repacket.tracker.github.trust import Permissions
from repacket_packets.issue import ClosingPull, Comment, Issue, IssueRef
from repacket_packets.values import is_repo

BATCH = 50
MAX_COMMENTS = 1000

_PULLS = "closedByPullRequestsReferences"

Found = dict[IssueRef, Issue | Unknown]


class _Absent(Unknown):
    """The repository has no such number, which is also how a transferred issue looks."""


class IssueReader:
    def __init__(self, client: GitHubClient, labels: LabelWriter, permissions: Permissions) -> None:
        self._client = client
        self._labels = labels
        self._permissions = permissions
        self.with_hidden_pulls: set[str] = set()  # the node ids of issues
        self._moved: dict[IssueRef, IssueRef] = {}

    def fetch(self, refs: Collection[IssueRef]) -> Found:
        found = self._read(refs)
        moved = []
        outage = None
        for ref, result in found.items():
            if not isinstance(result, _Absent):
                continue
            try:
                if outage:
                    raise outage
                self._moved[ref] = self._locate(ref)
                moved.append(ref)
            except Refused as error:
                found[ref] = Unknown(f"{ref} does not exist or is hidden. {error}", permanent=True)
            except Unavailable as error:
                outage = Unavailable(str(error))
                found[ref] = Unknown(f"{ref} may have moved. {error}", permanent=False)
        for ref, result in self._read(moved).items():
            found[ref] = Unknown(result.reason, False) if isinstance(result, _Absent) else result
        return found

    def thread(self, issue: Issue) -> tuple[tuple[Comment, ...], bool]:
        """The latest MAX_COMMENTS comments, oldest first, and whether there are more."""
        comments: tuple[Comment, ...] = ()
        variables = {"id": issue.node_id, "before": None}
        while True:
            node = self._client.query(documents.THREAD, variables)["node"]
            if not node or not _is_whole(node["comments"]):
                raise Unavailable(f"GitHub left out comments of {issue.ref}.")
            comments = self._comments(issue.ref.repo, node["comments"]) + comments
            page = node["comments"]["pageInfo"]
            if not page["hasPreviousPage"] or len(comments) >= MAX_COMMENTS:
                return comments, page["hasPreviousPage"]
            variables["before"] = page["startCursor"]

    def _locate(self, ref: IssueRef) -> IssueRef:
        """Only REST redirects from where an issue was to where it is."""
        path = f"/repos/{ref.repo}/issues/{ref.number}"
        issue = self._client.with_retries(self._client.rest, "GET", path)
        return IssueRef("/".join(issue["repository_url"].split("/")[-2:]), issue["number"])

    def _read(self, refs: Collection[IssueRef]) -> Found:
        places = {ref: self._moved.get(ref, ref) for ref in refs}
        found: Found = {}
        wanted = []
        for place in sorted(set(places.values())):
            # One value that GraphQL cannot take would fail the whole batch.
            if is_repo(place.repo) and 0 < place.number < 2**31:
                wanted.append(place)
            else:
                found[place] = Unknown(f"{place} is not of the form OWNER/REPO#N.", permanent=True)
        for start in range(0, len(wanted), BATCH):
            found |= self._read_batch(wanted[start : start + BATCH])
        return {ref: found[place] for ref, place in places.items()}

    def _read_batch(self, refs: list[IssueRef]) -> Found:
        """GitHub gives up on a query that takes it too long, so each retry asks for less."""
        found: Found = {}
        size = len(refs)

        def attempt() -> None:
            nonlocal size
            while rest := refs[len(found) :]:
                try:
                    found.update(self._ask(rest[:size]))
                except Unavailable as error:
                    if error.retry_after is None:
                        size = max(size // 2, 1)
                    raise

        try:
            self._client.with_retries(attempt)
        except Refused as error:
            raise BadInput(f"Issues cannot be read with this token. {error}") from None
        return found

    def _ask(self, refs: list[IssueRef]) -> Found:
        numbers: dict[str, list[int]] = {}
        for ref in refs:
            numbers.setdefault(ref.repo, []).append(ref.number)
        reply = self._client.graphql(*documents.issues_query(numbers, self._labels.names))
        errors = _errors_by_place(reply, can_split=len(refs) > 1)
        found: Found = {}
        for r, (asked, wanted) in enumerate(numbers.items()):
            repo = reply.data.get(f"repo{r}")
            if repo:
                self._learn(repo)
            for i, number in enumerate(wanted):
                ref = IssueRef(asked, number)
                error = errors.get((f"repo{r}",)) or errors.get((f"repo{r}", f"item{i}"))
                node = repo.get(f"item{i}") if repo else None
                if error:
                    found[ref] = _unknown(ref, error)
                elif not repo or not node or not _has_every_part(node):
                    found[ref] = Unknown(f"GitHub left out all or part of {ref}.", permanent=False)
                else:
                    found[ref] = self._issue(IssueRef(repo["nameWithOwner"], number), node)
        return found

    def _learn(self, repo: Json) -> None:
        name = repo["nameWithOwner"]
        self._permissions.learn(name, repo["collaborators"])
        self._labels.learn_ours(name, [repo[f"label{i}"] for i in range(len(self._labels.names))])

    def _issue(self, ref: IssueRef, node: Json) -> Issue:
        labels = node["labels"]["nodes"]
        self._labels.learn(ref.repo, labels)
        is_pull = "pullState" in node
        pulls = [] if is_pull else node[_PULLS]["nodes"]
        (self.with_hidden_pulls.discard if all(pulls) else self.with_hidden_pulls.add)(node["id"])
        author = _login(node["author"])
        return Issue(
            ref=ref,
            title=node["title"],
            body=node["body"],
            state=node["pullState" if is_pull else "state"].lower(),
            labels=frozenset(label["name"] for label in labels),
            author=author,
            trusted=self._permissions.guess(ref.repo, author, node["authorAssociation"]),
            created_at=datetime.fromisoformat(node["createdAt"]),
            comments=self._comments(ref.repo, node["comments"]),
            older_comments=node["comments"]["pageInfo"]["hasPreviousPage"],
            closing_pulls=tuple(_closing_pull(pull) for pull in pulls if pull),
            is_pull=is_pull,
            locked=node["locked"],
            node_id=node["id"],
            reopened=node.get("stateReason") == "REOPENED",
        )

    def _comments(self, repo: str, connection: Json) -> tuple[Comment, ...]:
        return tuple(
            Comment(
                id=node["id"],
                body=node["body"],
                author=(author := _login(node["author"])),
                trusted=self._permissions.guess(repo, author, node["authorAssociation"]),
                ours=node["viewerDidAuthor"] and is_repackets(node["body"]),
                created_at=datetime.fromisoformat(node["createdAt"]),
                untrusted_editor=editor if (editor := _login(node["editor"])) != author else "",
            )
            for node in connection["nodes"]
        )


def _errors_by_place(reply: GraphqlReply, *, can_split: bool) -> dict[tuple[str, ...], Json]:
    """Errors by the first two steps of their path. Raises if the query failed as a whole."""
    for error in reply.errors:
        if not reply.data or not error.get("path"):
            raise failure(error)
    if can_split and any(e.get("type") == "RESOURCE_LIMITS_EXCEEDED" for e in reply.errors):
        raise Unavailable("GitHub found the query too costly.")
    return {tuple(e["path"][:2]): e for e in reply.errors if not _is_hidden_pull(e)}


def _is_hidden_pull(error: Json) -> bool:
    """Whether the error is about one closing pull request, in a repository closed to the token."""
    at_one_pull = error["path"][2:4] == [_PULLS, "nodes"]
    return at_one_pull and error.get("type") in ("FORBIDDEN", "NOT_FOUND")


def _unknown(ref: IssueRef, error: Json) -> Unknown:
    kind, path = error.get("type"), error["path"]
    reason = f"{ref} could not be read. GitHub answered: {sentence(error)}"
    if kind == "NOT_FOUND" and len(path) == 2:
        return _Absent(reason, permanent=True)
    if kind == "FORBIDDEN":
        reason += f" The token needs to read {'pull requests' if _PULLS in path else 'issues'}."
    return Unknown(reason, permanent=kind in ("NOT_FOUND", "FORBIDDEN") and len(path) <= 2)


def _has_every_part(node: Json) -> bool:
    if (pulls := node.get(_PULLS)) and pulls["nodes"]:
        node = node | {_PULLS: pulls | {"nodes": list(filter(None, pulls["nodes"]))}}
    return all(_is_whole(node[part]) for part in ("labels", "comments", _PULLS) if part in node)


def _is_whole(connection: Json | None) -> bool:
    if not connection or connection["nodes"] is None:
        return False
    return all(connection["nodes"]) and not connection["pageInfo"].get("hasNextPage")


def _closing_pull(node: Json) -> ClosingPull:
    ref = IssueRef(node["repository"]["nameWithOwner"], node["number"])
    merged_at = datetime.fromisoformat(node["mergedAt"]) if node["mergedAt"] else None
    return ClosingPull(ref, node["state"].lower(), merged_at)


def _login(author: Json | None) -> str:
    """GraphQL names an App without its suffix, and a person may hold that same name."""
    if not author:
        return ""
    return f"{author['login']}[bot]" if author["__typename"] == "Bot" else str(author["login"])
