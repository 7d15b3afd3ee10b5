"""What a token may do in a repository, as far as GitHub tells without a write."""

from repacket.errors import BadInput, Refused
from repacket.tracker.base import RepoAccess
from repacket.tracker.github import documents
from repacket.tracker.github.client import GitHubClient, GraphqlReply, Json
from repacket_packets.values import is_repo


def inspect(client: GitHubClient, repo: str) -> RepoAccess:
    if not is_repo(repo):
        raise BadInput(f"{repo!r} is not a repository's name, which has the form OWNER/REPO.")
    owner, name = repo.split("/")

    def ask(after: str | None) -> GraphqlReply:
        reply = client.graphql(documents.INSPECT, {"owner": owner, "name": name, "after": after})
        reply.whole()
        return reply

    labels: set[str] = set()
    cursor = None
    while True:
        try:
            reply = client.with_retries(ask, cursor)
        except Refused as error:
            raise BadInput(
                f"The token cannot see {repo}: check the name, and give the token access. {error}"
            ) from None
        found = reply.data["repository"]
        labels.update(label["name"] for label in found["labels"]["nodes"])
        if not found["labels"]["pageInfo"]["hasNextPage"]:
            break
        cursor = found["labels"]["pageInfo"]["endCursor"]
    can_write, note = _can_write(found, reply.headers.get("x-oauth-scopes"))
    remaining = (reply.data["rateLimit"] or {}).get("remaining")
    return RepoAccess(found["nameWithOwner"], can_write, frozenset(labels), remaining, note)


def _can_write(repo: Json, scopes: str | None) -> tuple[bool | None, str]:
    """Only a classic token lists its scopes. An App's has no role in the repository either."""
    if repo["isArchived"]:
        return False, "The repository is archived."
    if not repo["hasIssuesEnabled"]:
        return False, "The repository has issues turned off."
    if repo["viewerPermission"] == "READ":
        return False, "The token's account may only read the repository; give it write access."
    if not scopes:  # GitHub may send the header empty for an App's token
        return None, "This kind of token does not list its permissions; it needs `issues: write`."
    enough = {"repo"} if repo["isPrivate"] else {"repo", "public_repo"}
    if enough.isdisjoint(scope.strip() for scope in scopes.split(",")):
        return False, "The token lacks the `repo` scope."
    return True, ""
