"""Listing the issues of a repository that were updated since a given time."""

from datetime import datetime

from repacket.errors import Refused
from repacket.tracker.github.client import GitHubClient, Json
from repacket.tracker.github.reader import BATCH
from repacket_packets.values import is_repo

# Only issues have a filter by time; pull requests are read, newest first, until one is too old.
UPDATES = """query Updates(
  $owner: String!, $name: String!, $since: DateTime!,
  $issues: Boolean!, $issuesAfter: String, $pulls: Boolean!, $pullsAfter: String
) {
  repository(owner: $owner, name: $name) {
    issues(
      first: 100, after: $issuesAfter, filterBy: {since: $since},
      orderBy: {field: CREATED_AT, direction: ASC}
    ) @include(if: $issues) {
      pageInfo { hasNextPage endCursor }
      nodes { number }
    }
    pullRequests(
      first: 50, after: $pullsAfter, orderBy: {field: UPDATED_AT, direction: DESC}
    ) @include(if: $pulls) {
      pageInfo { hasNextPage endCursor }
      nodes {
        number updatedAt
        closingIssuesReferences(first: 20) { pageInfo { hasNextPage } nodes { number } }
      }
    }
  }
}"""


def updated_since(
    client: GitHubClient, repo: str, since: datetime, at_most: int
) -> set[int] | None:
    """Return the numbers that changed, or None if listing them would cost as much as reading."""
    if not is_repo(repo):
        return None
    owner, name = repo.split("/")
    variables: Json = {"owner": owner, "name": name, "issues": True, "pulls": True}
    variables["since"] = f"{since:%Y-%m-%dT%H:%M:%SZ}"
    numbers: set[int] = set()
    for _ in range(max(1, at_most // BATCH // 2)):
        try:
            found = client.with_retries(client.query, UPDATES, variables)["repository"]
        except Refused:
            return None  # reading the issues themselves tells what is wrong
        if not found or not all(map(_has_every_node, found.values())):
            return None
        if issues := found.get("issues"):
            numbers.update(node["number"] for node in issues["nodes"])
            variables["issues"] = issues["pageInfo"]["hasNextPage"]
            variables["issuesAfter"] = issues["pageInfo"]["endCursor"]
        if pulls := found.get("pullRequests"):
            recent = [p for p in pulls["nodes"] if datetime.fromisoformat(p["updatedAt"]) >= since]
            # A pull request's change need not touch the issues that it closes.
            closed = [pull["closingIssuesReferences"] for pull in recent]
            if not all(_has_every_node(c) and not c["pageInfo"]["hasNextPage"] for c in closed):
                return None
            numbers.update(pull["number"] for pull in recent)
            numbers.update(node["number"] for issues in closed for node in issues["nodes"])
            variables["pulls"] = pulls["pageInfo"]["hasNextPage"] and recent == pulls["nodes"]
            variables["pullsAfter"] = pulls["pageInfo"]["endCursor"]
        if not (variables["issues"] or variables["pulls"]):
            return numbers
    return None


def _has_every_node(connection: Json | None) -> bool:
    return bool(connection and connection["nodes"] is not None and all(connection["nodes"]))
